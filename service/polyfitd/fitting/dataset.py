"""What every reader hands to the library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

from polyfitd.numerics.arrays import Array, Indices
from polyfitd.refusal import Fault, invalid
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.base import FieldError
from polyfitd.schemas.columns import Positions, join, to_numbers, to_positions
from polyfitd.schemas.evaluation import Evaluate, Invert
from polyfitd.schemas.points import point_columns


class Source(Protocol):
    def blame(self, column: str, row: int, detail: str) -> Fault:
        """The fault of one value, given by its row in the dataset, and named as the caller knows it."""


@dataclass(frozen=True, slots=True)
class Pointers:
    """The source of one series that stands at the JSON pointer `place`, as columns or as a list of points."""

    place: str
    are_rows: bool = False

    def blame(self, column: str, row: int, detail: str) -> Fault:
        return invalid(f"{self.place}/{row}" if self.are_rows else f"{self.place}/{column}/{row}", detail).fault


class OwnQuestions(NamedTuple):
    """What the series at the JSON pointer `place` asks in place of the request's questions."""

    place: str = ""
    evaluate: Evaluate | None = None
    invert: Invert | None = None


@dataclass(slots=True)
class Dataset:
    """Contiguous columns of one length, as sent: NaN or NaT where a value is missing.

    Series s is rows offsets[s] to offsets[s + 1], and one fit is a dataset of one series. `faults` holds the series
    that could not be read; their rows, if they have any, are ignored. `columns` and `warnings` describe a table.
    """

    x: Positions
    y: Array
    weights: Array | None
    sigma: Array | None
    offsets: Indices
    source: Source
    ids: Sequence[str] = ()
    faults: Mapping[int, Fault] = field(default_factory=dict)
    columns: Mapping[str, str | int] | None = None
    warnings: Sequence[Notice] = ()
    first_row: int = 0  # in the dataset that this is a part of, which is how `source` counts
    questions: Mapping[str, OwnQuestions] = field(default_factory=dict)  # by id; a part does not hold them
    x_sigma: Array | None = None

    @classmethod
    def of_one(
        cls,
        x: Positions,
        y: Array,
        weights: Array | None,
        sigma: Array | None,
        source: Source,
        x_sigma: Array | None = None,
    ) -> "Dataset":
        return cls(x, y, weights, sigma, np.array((0, len(y))), source, x_sigma=x_sigma)

    @property
    def weighting(self) -> Literal["none", "weights", "sigma"]:
        return "sigma" if self.sigma is not None else "none" if self.weights is None else "weights"

    def part(self, first: int, last: int) -> "Dataset":
        """A run of its series."""
        offsets = self.offsets[first : last + 1]
        rows, faults = slice(offsets[0], offsets[-1]), self.faults
        weights, sigma, x_sigma = (None if c is None else c[rows] for c in (self.weights, self.sigma, self.x_sigma))
        faults = {s - first: faults[s] for s in range(first, last) if s in faults} if faults else {}
        columns = self.x[rows], self.y[rows], weights, sigma, offsets - rows.start
        first_row = self.first_row + int(rows.start)
        return Dataset(*columns, self.source, self.ids[first:last], faults, first_row=first_row, x_sigma=x_sigma)


_ARGUMENTS = Pointers("")
_FLOAT = np.dtype(float)


def to_dataset(x: object, y: object, weights: object = None, sigma: object = None, x_sigma: object = None) -> Dataset:
    """One series from the library's arguments. It owns its columns, so the caller may go on to change theirs."""
    if (
        type(x) is np.ndarray is type(y)
        and weights is None is sigma is x_sigma
        and x.dtype == _FLOAT == y.dtype
        and x.ndim == 1 == y.ndim
        and len(x) == len(y)
    ):  # the usual call, which needs no conversion
        return Dataset.of_one(x.copy(), y.copy(), None, None, _ARGUMENTS)
    try:
        points = point_columns({"x": x, "y": y, "weights": weights, "sigma": sigma, "x_sigma": x_sigma}, _to_column)
    except FieldError as error:
        raise error.refusal() from None
    return Dataset.of_one(points.x, points.y, points.weights, points.sigma, _ARGUMENTS, points.x_sigma)


def _to_column(name: str, values: object) -> Positions:
    if not (isinstance(values, list | tuple | range) or hasattr(values, "__array__")):
        raise FieldError((), f"Should be an array, a list or a series, not a value of type {type(values).__name__}")
    return join([to_positions(values)]) if name == "x" else to_numbers(values)
