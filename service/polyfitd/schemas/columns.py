"""Long lists of numbers or times, validated piece by piece into arrays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, Strict, TypeAdapter, ValidationError

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.schemas.base import FieldError, problems
from polyfitd.schemas.scalars import EXPECTED_TIME, Time
from polyfitd.schemas.times.grammar import ISO_8601
from polyfitd.schemas.times.reader import END, NOT_A_TIME, TOO_FINE, is_too_fine, read_cells
from polyfitd.schemas.times.reader import TIME as TIME

Positions = NDArray[Any]  # float64, or TIME in UTC; NaN and NaT are missing
Piece = list[Any] | Array
_Result = TypeVar("_Result")

# Marks a piece that had digits past the microsecond: only the whole column shows whether they mattered.
_CUT_TIME = np.dtype(TIME, metadata={"is_cut": True})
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
            raise FieldError((index,), f"{expected}, not {str(item)[:40]!r}")
    return times.view(_CUT_TIME if is_cut.any() else TIME)


def join(parts: list[Positions]) -> Positions:
    """One column of the points, from its pieces."""
    column = _concatenate(parts)
    if any(part.dtype.metadata for part in parts) and is_too_fine(column):
        raise FieldError((), f"These {TOO_FINE}")
    return column


def _concatenate(parts: list[Positions]) -> Positions:
    if len(parts) == 1:
        return parts[0]
    if any(part.dtype == TIME for part in parts):
        if any(part.dtype != TIME and not np.isnan(part).all() for part in parts):
            raise FieldError((), "x mixes numbers and times. Send one kind")
        parts = [part if part.dtype == TIME else np.full(len(part), "NaT", TIME) for part in parts]
    return np.concatenate(parts)


def _column(
    convert: Callable[[Piece], Positions],
    item: object,
    *checks: tuple[Callable[[Positions], Mask], str],
    combine: Callable[[list[Positions]], Positions] = _concatenate,
) -> PlainValidator:
    def read(value: object) -> Positions:
        column = combine([convert(value)] if isinstance(value, list) else list(each_piece(value, convert)))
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
GappyPositions = Annotated[Positions, _column(to_positions, float | Time | None, combine=join)]
FiniteNumbers = Annotated[Array, _column(to_numbers, float, _FINITE)]
FinitePositions = Annotated[Positions, _column(to_positions, float | Time, _FINITE)]
PositiveNumbers = Annotated[
    Array, _column(to_numbers, Annotated[float, Field(gt=0)], _FINITE, (lambda column: column > 0, "above 0"))
]
