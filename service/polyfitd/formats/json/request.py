"""Parsed JSON as a request's options and its datasets."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from polyfitd.fitting.dataset import Dataset, OwnQuestions, Pointers
from polyfitd.formats.json.points import read_long_list, read_points
from polyfitd.formats.json.reader import LongList
from polyfitd.formats.limits import ReadLimits
from polyfitd.refusal import Fault, Refusal
from polyfitd.schemas.base import FieldError, Schema, invalid_fields, validate
from polyfitd.schemas.evaluation import Evaluate, Invert
from polyfitd.schemas.fit import BatchRequest, FitOptions, FitRequest, SummaryRequest, beside_points
from polyfitd.schemas.points import PointSet

_NO_POINTS = PointSet(np.empty(0), np.empty(0))
_SOURCES = {are_rows: Pointers("/points", are_rows) for are_rows in (False, True)}
_QUESTIONS: dict[str, type[Schema]] = {"evaluate": Evaluate, "invert": Invert}
_SERIES_FIELDS = {"id", "points", *_QUESTIONS}


def read_request(
    schema: type[Schema], data: object, long_lists: list[LongList], limits: ReadLimits
) -> tuple[Schema, list[Dataset]]:
    """A fit of points has one dataset, and a batch one for each run of series that have the same kinds of column."""
    try:
        request = _request(schema, data, limits)
    except Refusal as refusal:
        if refusal.code == "invalid_request":
            _require_json(long_lists)
        raise
    _require_json(long_lists)
    return request


def _require_json(long_lists: list[LongList]) -> None:
    """What nothing has read, such as the rest of a list with a bad value, must still be JSON."""
    for long_list in long_lists:
        deque(long_list.pieces(), maxlen=0)


def _request(schema: type[Schema], data: object, limits: ReadLimits) -> tuple[Schema, list[Dataset]]:
    if not isinstance(data, dict):
        return validate(schema, data), []
    if schema not in (FitRequest, BatchRequest, SummaryRequest):
        _read_question(schema, data)
        return validate(schema, data), []
    for name, question in _QUESTIONS.items():
        if name in data and isinstance(data[name], dict):
            _read_question(question, data[name], name)
    if schema is BatchRequest:
        return _batch(data, limits)
    return (validate(schema, data), []) if data.get("points") is None else _with_points(schema, data)


def _read_question(schema: type[Schema], fields: dict[str, Any], *location: str | int) -> None:
    for name, value in fields.items():
        if isinstance(value, LongList) and name in schema.model_fields:
            try:
                fields[name] = read_long_list(name, value)
            except FieldError as error:
                raise error.refusal(*location, name) from None


def _with_points(schema: type[Schema], data: dict[str, Any]) -> tuple[Schema, list[Dataset]]:
    try:
        points = read_points(data["points"])
    except FieldError as error:
        errors = [*error.refusal("points").errors]
        try:
            beside_points(schema, data)
        except Refusal as refusal:
            errors[:0] = refusal.errors
        raise invalid_fields(errors) from None
    dataset = Dataset.of_one(
        points.x, points.y, points.weights, points.sigma, _SOURCES[points.are_rows], points.x_sigma
    )
    return beside_points(schema, data), [dataset]


def _batch(data: dict[str, Any], limits: ReadLimits) -> tuple[FitOptions, list[Dataset]]:
    listed: Any = data.get("series")
    if isinstance(listed, list):
        limits.check_series(len(listed))
    if not _are_series(listed):
        validate(BatchRequest, data)  # which words the refusal
    options = beside_points(BatchRequest, data)
    runs: list[list[PointSet | Fault]] = [[]]
    last_kind, questions = None, {}
    for index, series in enumerate(listed):
        limits.deadline.check()
        try:
            points = read_points(series.pop("points"))
            if len(series) > 1 and (own := _own_questions(series, index)):
                questions[series["id"]] = own
        except FieldError as error:
            runs[-1].append(error.refusal("series", index, "points").fault)
            continue
        except Refusal as refusal:
            if refusal.code != "invalid_request":
                raise
            runs[-1].append(refusal.fault)
            continue
        kind = (points.x.dtype.kind, points.weights is None, points.sigma is None, points.x_sigma is None)
        if last_kind not in (None, kind):
            runs.append([])
        runs[-1].append(points)
        last_kind = kind
    ids, bounds = [series["id"] for series in listed], pairwise(accumulate(map(len, runs), initial=0))
    return options, [
        _dataset(run, start, ids[start:end], questions) for run, (start, end) in zip(runs, bounds, strict=True) if run
    ]


def _own_questions(series: dict[str, Any], index: int) -> OwnQuestions | None:
    asked: dict[str, Any] = {}
    for name, schema in _QUESTIONS.items():
        if (fields := series.get(name)) is not None:
            if isinstance(fields, dict):
                _read_question(schema, fields, "series", index, name)
            asked[name] = validate(schema, fields, "series", index, name)
    return OwnQuestions(f"/series/{index}", **asked) if asked else None


def _are_series(listed: object) -> bool:
    """Whether BatchRequest would accept these, found without making a model of each."""
    return (
        isinstance(listed, list)
        and all(
            isinstance(each, dict)
            and _SERIES_FIELDS.issuperset(each)
            and isinstance(each.get("id"), str)
            and each.get("points") is not None
            for each in listed
        )
        and len({each["id"] for each in listed}) == len(listed)
    )


@dataclass(slots=True)
class _SeriesPointers:
    first: int
    offsets: list[int]
    are_rows: list[bool]

    def blame(self, column: str, row: int, detail: str) -> Fault:
        series = bisect_right(self.offsets, row) - 1
        pointers = Pointers(f"/series/{self.first + series}/points", self.are_rows[series])
        return pointers.blame(column, row - self.offsets[series], detail)


def _dataset(run: list[PointSet | Fault], first: int, ids: list[str], questions: dict[str, OwnQuestions]) -> Dataset:
    """`first` is the index of the run's first series in the request."""
    faults = {index: each for index, each in enumerate(run) if isinstance(each, Fault)}
    series = [_NO_POINTS if isinstance(each, Fault) else each for each in run]
    offsets = list(accumulate((len(each.y) for each in series), initial=0))
    read = [each for each in series if each is not _NO_POINTS] or [_NO_POINTS]
    x, y = np.concatenate([each.x for each in read]), np.concatenate([each.y for each in read])
    weights, sigma, x_sigma = (
        None if getattr(read[0], name) is None else np.concatenate([getattr(each, name) for each in read])
        for name in ("weights", "sigma", "x_sigma")
    )
    source = _SeriesPointers(first, offsets, [each.are_rows for each in series])
    own = {name: questions[name] for name in ids if name in questions}
    return Dataset(x, y, weights, sigma, np.array(offsets), source, ids, faults, questions=own, x_sigma=x_sigma)
