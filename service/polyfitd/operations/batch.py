"""/v1/fit/batch: many series with the same options, each failing alone."""

from pydantic import TypeAdapter

from polyfitd.operations.budget import Budget
from polyfitd.operations.fit import fit_points, reserve_fit
from polyfitd.refusal import Refusal
from polyfitd.schemas.base import validate
from polyfitd.schemas.fit import BatchRequest
from polyfitd.schemas.points import Points, PointSet
from polyfitd.schemas.problem import to_problem
from polyfitd.schemas.replies import BatchReply, BatchResult

_POINTS: TypeAdapter[PointSet] = TypeAdapter(Points)
_FAULTS_OF_THE_WHOLE = ("too_large", "too_much_work", "malformed_body")


def fit_batch(request: BatchRequest, budget: Budget) -> BatchReply:
    budget.expect_work(len(request.series) * 2e-4)
    results = [BatchResult(id=series.id) for series in request.series]

    def fail(index: int, refusal: Refusal) -> None:
        if refusal.code in _FAULTS_OF_THE_WHOLE:
            raise refusal
        results[index]["error"] = to_problem(refusal)

    valid, work = {}, 0.0
    for index, series in enumerate(request.series):
        budget.deadline.check()
        try:
            valid[index] = validate(_POINTS, series.points, ("series", index, "points"))
            work += reserve_fit(request, len(valid[index].y), budget)
        except Refusal as refusal:
            fail(index, refusal)
    budget.expect_work(work)

    for index, points in valid.items():
        budget.deadline.check()
        try:
            results[index]["fit"] = fit_points(points, request, budget, f"/series/{index}/points").reply
        except Refusal as refusal:
            fail(index, refusal)
    return BatchReply(results=results)
