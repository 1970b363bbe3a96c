"""Points and options in, fits out: what Python callers, the routes and the command all call."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from numpy.typing import ArrayLike

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset, OwnQuestions, Pointers, to_dataset
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.generator import make_points
from polyfitd.refusal import Refusal
from polyfitd.schemas.fit import FitOptions, fit_options
from polyfitd.schemas.generator import GeneratorSpec
from polyfitd.schemas.problem import to_problem
from polyfitd.schemas.replies import BatchReply, BatchResult, FitReply, GeneratedPoints

_NO_DEADLINE = Deadline()


def fit(
    x: ArrayLike | None,
    y: ArrayLike,
    order: int | Literal["auto"],
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    **options: Any,
) -> Fit:
    """Fit a polynomial to x and y: arrays, lists or series, with NaN or None for a missing value. x may be times.

    By default it minimises sum(weights * residual²). The other options are those of a request to /v1/fit.
    Raises Refusal where there is no right answer to give.
    """
    options["order"] = order
    return Fit(Fits(to_dataset(x, y, weights, sigma, x_sigma), fit_options(options), _NO_DEADLINE), 0)


def fit_generated(
    spec: GeneratorSpec, options: FitOptions, deadline: Deadline, add_solutions: Callable[[int], None]
) -> tuple[FitReply, Fit]:
    made, truth = make_points(spec, deadline)
    dataset = Dataset.of_one(made.x, made.y, None, None, Pointers("/generator"))
    reply = (fitted := Fit(Fits(dataset, options, deadline), 0, truth, add_solutions)).reply()
    if options.residuals:
        reply.points = GeneratedPoints(x=made.x, y=made.y)
        if made.truth_coefficients is not None:
            reply.points.truth_coefficients = made.truth_coefficients
    return reply, fitted


def fit_each(
    datasets: Iterable[Dataset], options: FitOptions, deadline: Deadline, add_solutions: Callable[[int], None] | None
) -> BatchReply:
    """A reply or a problem for every series."""
    reply = BatchReply(results=[])
    for dataset in datasets:
        for fits in Fits.in_parts(dataset, options, deadline):
            reply.results += batch_results(fits, add_solutions, dataset.questions)
        if dataset.columns:
            reply.columns, reply.warnings = dict(dataset.columns), list(dataset.warnings)
    return reply


def batch_results(
    fits: Fits, add_solutions: Callable[[int], None] | None, questions: Mapping[str, OwnQuestions]
) -> Iterator[BatchResult]:
    """`questions` holds those that a series asks for itself."""
    for index, name in enumerate(fits.dataset.ids):
        fits.deadline.check()
        try:
            fitted, own = Fit(fits, index, None, add_solutions), questions.get(name)
            yield (BatchResult(id=name, fit=(fitted.asking(own) if own else fitted).reply()))
        except Refusal as refusal:
            if refusal.code == "too_large":
                raise
            yield (BatchResult(id=name, error=to_problem(refusal)))
