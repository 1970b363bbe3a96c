"""Long lists of numbers or times, validated piece by piece into arrays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, Strict, TypeAdapter, ValidationError

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.schemas.base import FieldError, problems
from polyfitd.schemas.scalars import Time, parse_time

TIME = np.dtype("datetime64[us]")
NOT_A_TIME = -(2**63)  # NaT, as an integer
Positions = NDArray[Any]  # float64, or TIME in UTC; NaN and NaT are missing
Piece = list[Any] | Array
_Result = TypeVar("_Result")

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_NUMBERS = TypeAdapter(Annotated[list[Annotated[float, Strict()] | None], Field(fail_fast=True)])


@dataclass(frozen=True, slots=True)
class Pieces:
    """A list too long to build at once. A piece that is an array holds only numbers already."""

    read: Callable[[], Iterable[Piece]]


def each_piece(value: object, convert: Callable[[Piece], _Result]) -> Iterator[_Result]:
    """Convert a list or its pieces, counting the index in any error from the start of the whole."""
    if not isinstance(value, list | Pieces):
        raise ValueError("Should be a JSON list such as [0.5, 2] (in a query, run curl with -g)")
    offset = 0
    for piece in value.read() if isinstance(value, Pieces) else [value]:
        try:
            yield convert(piece)
        except FieldError as error:
            (index, *rest), detail = error.problems[0]
            raise FieldError((int(index) + offset, *rest), detail) from None
        offset += len(piece)


def to_numbers(piece: Piece) -> Array:
    try:
        return np.array(_NUMBERS.validator.validate_python(piece), float) if isinstance(piece, list) else piece
    except ValidationError as error:
        raise FieldError(*next(problems(error))) from None


def to_positions(piece: Piece) -> Positions:
    if not isinstance(piece, list) or not isinstance(
        next((item for item in piece if item == item and item is not None), 0), str
    ):
        return to_numbers(piece)
    microseconds: list[int] = []
    try:
        for item in piece:
            if item is not None and item == item and not isinstance(item, str):
                raise ValueError("Should be an ISO 8601 time like the others, and no number")
            is_time = isinstance(item, str)
            microseconds.append((parse_time(item) - _EPOCH) // _MICROSECOND if is_time else NOT_A_TIME)
    except ValueError as error:
        raise FieldError((len(microseconds),), f"{error}, not {str(item)[:40]!r}") from None
    return np.array(microseconds, np.int64).view(TIME)


def join(parts: list[Positions]) -> Positions:
    if len(parts) == 1:
        return parts[0]
    if any(part.dtype == TIME for part in parts):
        if any(part.dtype != TIME and not np.isnan(part).all() for part in parts):
            raise FieldError((), "x mixes numbers and times. Send one kind")
        parts = [part if part.dtype == TIME else np.full(len(part), "NaT", TIME) for part in parts]
    return np.concatenate(parts)


def _column(
    convert: Callable[[Piece], Positions], item: object, *checks: tuple[Callable[[Positions], Mask], str]
) -> PlainValidator:
    def read(value: object) -> Positions:
        column = convert(value) if isinstance(value, list) else join(list(each_piece(value, convert)))
        for is_valid, expected in checks:
            if not (valid := is_valid(column)).all():
                index = int(valid.argmin())
                raise FieldError(
                    (index,), f"Should be {expected}, not {'null' if np.isnan(column[index]) else column[index]}"
                )
        return column

    return PlainValidator(read, json_schema_input_type=list[item])  # type: ignore[valid-type]


_FINITE = (np.isfinite, "a finite value")

GappyNumbers = Annotated[Array, _column(to_numbers, float | None)]
GappyPositions = Annotated[Positions, _column(to_positions, float | Time | None)]
FiniteNumbers = Annotated[Array, _column(to_numbers, float, _FINITE)]
FinitePositions = Annotated[Positions, _column(to_positions, float | Time, _FINITE)]
PositiveNumbers = Annotated[
    Array, _column(to_numbers, Annotated[float, Field(gt=0)], _FINITE, (lambda column: column > 0, "above 0"))
]
