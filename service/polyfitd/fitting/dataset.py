"""What every reader hands to the library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from polyfitd.numerics.arrays import Array, Indices
from polyfitd.refusal import Fault, invalid
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.columns import Positions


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

    @classmethod
    def of_one(cls, x: Positions, y: Array, weights: Array | None, sigma: Array | None, source: Source) -> "Dataset":
        return cls(x, y, weights, sigma, np.array((0, len(y))), source)
