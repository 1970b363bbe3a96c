"""Parsed JSON as a request's options and its datasets."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from pydantic import TypeAdapter

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset, Pointers
from polyfitd.refusal import Fault, Refusal
from polyfitd.schemas.base import Schema, validate
from polyfitd.schemas.fit import BatchRequest, FitRequest
from polyfitd.schemas.points import Points, PointSet

_POINTS: TypeAdapter[PointSet] = TypeAdapter(Points)
_NO_POINTS = PointSet(np.empty(0), np.empty(0))


def read_request(schema: type[Schema], data: object, deadline: Deadline) -> tuple[Schema, list[Dataset]]:
    """A fit of points has one dataset, and a batch one for each run of series that have the same kinds of column."""
    request = validate(schema, data)
    if isinstance(request, FitRequest) and request.points is not None:
        points = validate(_POINTS, request.points, ("points",))
        source = Pointers("/points", points.are_rows)
        return request, [Dataset.of_one(points.x, points.y, points.weights, points.sigma, source)]
    if not isinstance(request, BatchRequest):
        return request, []
    runs: list[list[PointSet | Fault]] = []
    last_kind = None
    for index, series in enumerate(request.series):
        deadline.check()
        try:
            points = validate(_POINTS, series.points, ("series", index, "points"))
        except Refusal as refusal:
            if refusal.code != "invalid_request":
                raise
            runs = runs or [[]]
            runs[-1].append(refusal.fault)
            continue
        if (kind := (points.x.dtype, points.weights is None, points.sigma is None)) != last_kind:
            runs.append([])
        runs[-1].append(points)
        last_kind = kind
    ids, starts = [series.id for series in request.series], accumulate(map(len, runs), initial=0)
    return request, [
        _dataset(run, first, ids[first : first + len(run)]) for run, first in zip(runs, starts, strict=False)
    ]


@dataclass(slots=True)
class _SeriesPointers:
    first: int
    offsets: list[int]
    are_rows: list[bool]

    def blame(self, column: str, row: int, detail: str) -> Fault:
        series = bisect_right(self.offsets, row) - 1
        pointers = Pointers(f"/series/{self.first + series}/points", self.are_rows[series])
        return pointers.blame(column, row - self.offsets[series], detail)


def _dataset(run: list[PointSet | Fault], first: int, ids: list[str]) -> Dataset:
    """`first` is the index of the run's first series in the request."""
    faults = {index: each for index, each in enumerate(run) if isinstance(each, Fault)}
    series = [_NO_POINTS if isinstance(each, Fault) else each for each in run]
    offsets = list(accumulate((len(each.y) for each in series), initial=0))
    read = [each for each in series if each is not _NO_POINTS] or [_NO_POINTS]
    x, y = np.concatenate([each.x for each in read]), np.concatenate([each.y for each in read])
    weights, sigma = (
        None if getattr(read[0], name) is None else np.concatenate([getattr(each, name) for each in read])
        for name in ("weights", "sigma")
    )
    source = _SeriesPointers(first, offsets, [each.are_rows for each in series])
    return Dataset(x, y, weights, sigma, np.array(offsets), source, ids, faults)
