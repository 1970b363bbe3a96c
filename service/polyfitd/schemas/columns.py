"""Columns of numbers or times as arrays, from lists, tuples, arrays, and the series of pandas and polars."""

import reprlib
import struct
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, Strict, TypeAdapter, ValidationError

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.schemas.base import FieldError, problems
from polyfitd.schemas.scalars import EXPECTED_TIME, Time
from polyfitd.schemas.times.grammar import ISO_8601
from polyfitd.schemas.times.reader import EARLIEST, END, LATEST, NOT_A_TIME, TOO_FINE, is_too_fine, read_cells
from polyfitd.schemas.times.reader import TIME as TIME

Positions = NDArray[Any]  # float64, or TIME in UTC; NaN and NaT are missing
EXPECTED_LIST = "a JSON list such as [0.5, 2] (in a query, run curl with -g)"

# Marks a piece that had digits past the microsecond: only the whole column shows whether they mattered.
_CUT_TIME = np.dtype(TIME, metadata={"is_cut": True})
_JSON_TYPES = frozenset((float, int, str, type(None)))
_GAPS: dict[str, Any] = dict.fromkeys("fiu", np.nan) | dict.fromkeys("OUT") | {"M": np.array("NaT", "datetime64[Y]")}
_NUMBERS = TypeAdapter(Annotated[list[Annotated[float, Strict()] | None], Field(fail_fast=True)])


def to_numbers(values: object) -> Array:
    """A new float64 array (n,), with NaN where a value is None or masked."""
    items = _items(values)
    if isinstance(items, list):
        return listed_numbers(items)
    if items.dtype.kind not in "fiu":
        raise FieldError((), f"Should be real numbers, not values of type {items.dtype}. Convert them")
    return items.astype(float)


def to_positions(values: object) -> Positions:
    """Like `to_numbers`, but times become TIME in UTC."""
    items = _items(values)
    if isinstance(items, list):
        return listed_positions(items)
    if items.dtype.kind != "M":
        return to_numbers(items)
    times = items.astype(TIME)
    is_known, has_changed = ~np.isnat(items), times.astype(items.dtype) != items
    is_outside = (times.view(np.int64) < EARLIEST) | (times.view(np.int64) > LATEST)
    if np.can_cast(items.dtype, TIME):  # from a coarser unit, only an overflow changes a time
        is_outside |= has_changed
    if (is_outside := is_outside & is_known).any():
        raise FieldError((int(is_outside.argmax()),), "Should be a time in the years 1 to 9999")
    return times.view(_CUT_TIME if (has_changed & is_known).any() else TIME)


def _items(values: Any) -> list[Any] | NDArray[Any]:
    """An array (n,) of one machine type, or else a list of what JSON would give."""
    if not isinstance(values, list | tuple | range):
        if not hasattr(values, "__array__"):
            raise FieldError.expected(EXPECTED_LIST, values)
        has_zone = getattr(getattr(values, "dtype", None), "tz", None) is not None  # pandas would make objects of these
        array = np.asarray(values, values.dtype.base if has_zone else None)
        if array.ndim != 1:
            raise FieldError((), f"Should have one dimension, not the shape {array.shape}. Give one column")
        if isinstance(values, np.ma.MaskedArray) and array.dtype.kind in _GAPS:
            array = np.where(np.ma.getmaskarray(values), _GAPS[array.dtype.kind], array)
        if array.dtype.kind not in "OUT":
            return array
        values = array.tolist()
    if _JSON_TYPES.issuperset(map(type, values)):
        return list(values)
    return [_json_value(index, item) for index, item in enumerate(values)]


def _json_value(index: int, item: Any) -> object:
    if item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType"):  # the gaps of numpy and pandas
        return None
    if isinstance(item, date | np.datetime64):
        return iso_time(item)
    if item is None or (isinstance(item, str | Real | Decimal | list | dict) and not isinstance(item, np.timedelta64)):
        return item
    raise FieldError((index,), f"Should be a real number, not a value of type {type(item).__name__}")


def iso_time(time: date | np.datetime64) -> str | None:
    if isinstance(time, date):
        return time.isoformat()
    return None if np.isnat(time) else str(time.astype(np.promote_types(time.dtype, "datetime64[s]")))


def packed(numbers: list[Any]) -> Array:
    """struct unboxes floats three times as fast as numpy does. It takes booleans too, but not None."""
    return np.frombuffer(bytearray(struct.Struct(f"{len(numbers)}d").pack(*numbers)))


def listed_numbers(items: list[Any]) -> Array:
    try:
        numbers = _NUMBERS.validator.validate_python(items)
    except ValidationError as error:
        raise FieldError(*next(problems(error))) from None
    try:
        return packed(numbers)
    except struct.error:
        return np.array(numbers, float)


def listed_positions(piece: list[Any]) -> Positions:
    """The first value that is not missing tells whether these are numbers or times."""
    for item in piece:
        if isinstance(item, str):
            return _listed_times(piece)
        if item is not None and item == item:
            break
    return listed_numbers(piece)


def _listed_times(piece: list[Any]) -> Positions:
    try:
        text = END.join(piece)
    except TypeError:
        text = END.join([item if isinstance(item, str) else "" for item in piece])
    times, is_cut = read_cells((text + END).encode(errors="replace"), ISO_8601)
    if len(times) > len(piece):
        index = next(index for index, item in enumerate(piece) if isinstance(item, str) and END in item)
        raise FieldError((index,), EXPECTED_TIME)
    for index in np.flatnonzero(times == NOT_A_TIME).tolist():
        if (item := piece[index]) is not None and item == item:
            expected = (
                EXPECTED_TIME if isinstance(item, str) else "Should be an ISO 8601 time like the others, and no number"
            )
            found = reprlib.repr(item) if isinstance(item, list | dict) else str(item)  # repr recurses without a bound
            raise FieldError((index,), f"{expected}, not {found[:40]!r}")
    return times.view(_CUT_TIME if is_cut.any() else TIME)


def join(parts: list[Positions]) -> Positions:
    """One column of the points, from its pieces."""
    column = concatenate(parts)
    if column.dtype.kind == "M" and any(part.dtype.metadata for part in parts) and is_too_fine(column):
        raise FieldError((), f"These {TOO_FINE}")
    return column


def concatenate(parts: list[Positions]) -> Positions:
    if len(parts) == 1:
        return parts[0]
    if any(part.dtype == TIME for part in parts):
        if any(part.dtype != TIME and not np.isnan(part).all() for part in parts):
            raise FieldError((), "x mixes numbers and times. Send one kind")
        parts = [part if part.dtype == TIME else np.full(len(part), "NaT", TIME) for part in parts]
    return np.concatenate(parts)


def _column(
    convert: Callable[[object], Positions], item: object, *checks: tuple[Callable[[Positions], Mask], str]
) -> PlainValidator:
    def read(value: object) -> Positions:
        column = convert(value)
        for is_valid, expected in checks:
            if not (valid := is_valid(column)).all():
                index = int(valid.argmin())
                raise FieldError(
                    (index,), f"Should be {expected}, not {'null' if np.isnan(column[index]) else column[index]}"
                )
        return column

    return PlainValidator(read, json_schema_input_type=list[item])  # type: ignore[valid-type]


_FINITE = (np.isfinite, "a finite value")

FiniteNumbers = Annotated[Array, _column(to_numbers, float, _FINITE)]
FinitePositions = Annotated[Positions, _column(to_positions, float | Time, _FINITE)]
PositiveNumbers = Annotated[
    Array, _column(to_numbers, Annotated[float, Field(gt=0)], _FINITE, (lambda column: column > 0, "above 0"))
]
