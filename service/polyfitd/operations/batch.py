"""/v1/fit/batch: many series with the same options, each failing alone."""

from collections.abc import Callable

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset
from polyfitd.operations.fit import fit_series
from polyfitd.refusal import Refusal
from polyfitd.schemas.fit import FitOptions
from polyfitd.schemas.problem import to_problem
from polyfitd.schemas.replies import BatchReply, BatchResult


def fit_batch(
    options: FitOptions, datasets: list[Dataset], deadline: Deadline, add_solutions: Callable[[int], None]
) -> BatchReply:
    results = []
    for dataset in datasets:
        for series, name in enumerate(dataset.ids):
            deadline.check()
            try:
                report = fit_series(dataset, series, options, deadline, add_solutions)
                results.append(BatchResult(id=name, fit=report.reply))
            except Refusal as refusal:
                if refusal.code in ("too_large", "too_much_work"):
                    raise
                results.append(BatchResult(id=name, error=to_problem(refusal)))
    return BatchReply(results=results)
