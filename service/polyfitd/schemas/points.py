"""The three shapes of points, all read into one set of columns."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from polyfitd.numerics.arrays import Array
from polyfitd.schemas.base import FieldError, Schema, require_known
from polyfitd.schemas.columns import (
    GappyNumbers,
    GappyPositions,
    Piece,
    Pieces,
    Positions,
    each_piece,
    join,
    to_numbers,
    to_positions,
)
from polyfitd.schemas.scalars import Time

_WEIGHTS = "Relative weights, 0 or more, on the squared residual. A point of weight 0 is not used, but gets a residual."
_SIGMA = "Known standard deviations of y, above 0. The weights are 1 / sigma², and errors are not rescaled."
_BOTH = "`weights` and `sigma` do not combine. Remove one of them"


@dataclass(slots=True)
class PointSet:
    """Columns of one length, as sent: NaN or NaT where a value is missing."""

    x: Positions
    y: Array
    weights: Array | None = None
    sigma: Array | None = None
    are_rows: bool = False


class PointColumns(Schema):
    """Points as lists of one length. `null` or `NaN` marks a missing value."""

    x: GappyPositions = Field(
        description="Numbers, or ISO 8601 times (UTC where no zone is given). Any order; repeats are fine."
    )
    y: GappyNumbers = Field(description="The value at each x.")
    weights: GappyNumbers | None = Field(None, description=_WEIGHTS)
    sigma: GappyNumbers | None = Field(None, description=_SIGMA)

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.weights is not None and self.sigma is not None:
            raise FieldError(("sigma",), _BOTH)
        for name, column in ("y", self.y), ("weights", self.weights), ("sigma", self.sigma):
            if column is not None and len(column) != len(self.x):
                raise FieldError(
                    (name,),
                    f"`{name}` has {len(column)} values and `x` has {len(self.x)}. "
                    "Send one for each x, null where it is missing",
                )
        return self


class Point(Schema):
    """One point. Give `weights` or `sigma` for every point or for none."""

    x: float | Time | None = Field(description="A number, or an ISO 8601 time.")
    y: float | None = Field(description="The value at x.")
    weights: float | None = Field(None, description=_WEIGHTS)
    sigma: float | None = Field(None, description=_SIGMA)


_KEYS = frozenset(Point.model_fields)
Pair = Annotated[list[float | Time | None], Field(min_length=2, max_length=2, description="[x, y]")]


class _Rows:
    """Turns pieces of a list of points into columns."""

    def __init__(self) -> None:
        self.shape: type | None = None
        self.count = 0
        self.first_without: dict[str, int] = {}

    def __call__(self, piece: Piece) -> dict[str, Positions]:
        self.shape = self.shape or (dict if len(piece) and isinstance(piece[0], dict) else list)
        lists = self._from_objects(piece) if self.shape is dict else self._from_pairs(piece)
        self.count += len(piece)
        columns = {}
        for key, values in lists.items():
            name = key if isinstance(key, str) else "xy"[key]
            try:
                columns[name] = to_positions(values) if name == "x" else to_numbers(values)
            except FieldError as error:
                location, detail = error.problems[0]
                raise FieldError((*location, key), detail) from None
        return columns

    def _from_pairs(self, piece: Piece) -> dict[str | int, Any]:
        if not isinstance(piece, list):
            return {0: piece[:, 0].copy(), 1: piece[:, 1].copy()}
        for index, row in enumerate(piece):
            if type(row) is not list or len(row) != 2:
                raise FieldError(
                    (index,), 'Should be a pair [x, y]. For lists of x and y, send {"x": [...], "y": [...]}'
                )
        return {0: [row[0] for row in piece], 1: [row[1] for row in piece]}

    def _from_objects(self, piece: Piece) -> dict[str | int, Any]:
        keys: Any = None
        seen: set[str] = set()
        for index, row in enumerate(piece):
            if type(row) is not dict:
                raise FieldError((index,), 'Should be an object {"x": ..., "y": ...} like the first point')
            if row.keys() != keys:
                keys = row.keys()
                require_known(keys, _KEYS, (index,))
                seen.update(keys)
                for absent in sorted(_KEYS.difference(keys)):
                    if absent in "xy":
                        raise FieldError((index, absent), "This is required. Add it, as null if it is missing")
                    self.first_without.setdefault(absent, self.count + index)
        return {
            key: [row.get(key) for row in piece] if key in seen else np.full(len(piece), np.nan)
            for key in sorted(_KEYS)
        }


def _read_rows(value: object) -> PointSet:
    rows = _Rows()
    parts = list(each_piece(value, rows))
    columns = {name: join([part.pop(name) for part in parts]) for name in list(parts[0])}
    for name in "weights", "sigma":
        if name in columns and np.isnan(columns[name]).all():
            del columns[name]
        elif name in rows.first_without:
            raise FieldError(
                (rows.first_without[name], name), f"Other points have `{name}`. Give it for all or for none"
            )
    if "weights" in columns and "sigma" in columns:
        raise FieldError((), _BOTH)
    return PointSet(columns["x"], columns["y"], columns.get("weights"), columns.get("sigma"), are_rows=True)


def _read_points(value: object) -> PointSet:
    if isinstance(value, dict):
        columns = PointColumns.model_validate(value)
        return PointSet(columns.x, columns.y, columns.weights, columns.sigma)
    if isinstance(value, list | Pieces):
        return _read_rows(value)
    if isinstance(value, str):
        raise FieldError(
            (),
            "Should not be text. Send a CSV as the whole body: curl -H 'Content-Type: "
            "text/csv' --data-binary @data.csv",
        )
    raise ValueError('Should be {"x": [...], "y": [...]}, [[x, y], ...] or [{"x": ..., "y": ...}, ...]')


PointShapes = PointColumns | list[Pair] | list[Point]
Points = Annotated[PointSet, PlainValidator(_read_points, json_schema_input_type=PointShapes)]
