"""Parsed lists as columns, and the three shapes of points as one."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from polyfitd.formats.json.reader import LongList, Piece
from polyfitd.schemas.base import FieldError, require_known
from polyfitd.schemas.columns import EXPECTED_LIST, Positions, concatenate, join, listed_numbers, listed_positions
from polyfitd.schemas.points import BOTH_WEIGHINGS, COLUMN_NAMES, PointSet, point_columns

_Result = TypeVar("_Result")


def read_points(value: object) -> PointSet:
    if isinstance(value, dict):
        return point_columns(value, _read_column)
    if isinstance(value, list | LongList):
        return _read_rows(value)
    if isinstance(value, str):
        raise FieldError(
            (),
            "Should not be text. Send a CSV as the whole body: curl -H 'Content-Type: "
            "text/csv' --data-binary @data.csv",
        )
    raise FieldError.expected('{"x": [...], "y": [...]}, [[x, y], ...] or [{"x": ..., "y": ...}, ...]', value)


def read_long_list(name: str, values: LongList) -> Positions:
    """A list that is no column of points, such as the x to evaluate at."""
    return concatenate(list(_each_piece(values, lambda piece: _convert(name, piece))))


def _read_column(name: str, value: object) -> Positions:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list):
        return join([listed_positions(value)]) if name == "x" else listed_numbers(value)
    if isinstance(value, LongList):
        return join(list(_each_piece(value, lambda piece: _convert(name, piece))))
    raise FieldError.expected(EXPECTED_LIST, value)


def _convert(name: str, piece: Piece) -> Positions:
    if not isinstance(piece, list):
        return piece
    return listed_positions(piece) if name == "x" else listed_numbers(piece)


def _each_piece(value: list[Any] | LongList, convert: Callable[[Piece], _Result]) -> Iterator[_Result]:
    """Convert a list or its pieces, counting the index in any error from the start of the whole."""
    offset = 0
    for piece in value.pieces() if isinstance(value, LongList) else [value]:
        try:
            yield convert(piece)
        except FieldError as error:
            (index, *rest), detail = error.problems[0]
            raise FieldError((int(index) + offset, *rest), detail) from None
        offset += len(piece)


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
                columns[name] = _convert(name, values)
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
                require_known(keys, COLUMN_NAMES, (index,))
                seen.update(keys)
                for absent in sorted(COLUMN_NAMES.difference(keys)):
                    if absent in "xy":
                        raise FieldError((index, absent), "This is required. Add it, as null if it is missing")
                    self.first_without.setdefault(absent, self.count + index)
        return {
            key: [row.get(key) for row in piece] if key in seen else np.full(len(piece), np.nan)
            for key in sorted(COLUMN_NAMES)
        }


def _read_rows(value: list[Any] | LongList) -> PointSet:
    rows = _Rows()
    parts = list(_each_piece(value, rows))
    columns = {name: join([part.pop(name) for part in parts]) for name in list(parts[0])}
    for name in "weights", "sigma", "x_sigma":
        if name in columns and np.isnan(columns[name]).all():
            del columns[name]
        elif name in rows.first_without:
            raise FieldError(
                (rows.first_without[name], name), f"Other points have `{name}`. Give it for all or for none"
            )
    if "weights" in columns and "sigma" in columns:
        raise FieldError((), BOTH_WEIGHINGS)
    return PointSet(**columns, are_rows=True)
