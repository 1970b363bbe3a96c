"""The parts of a reply that come from a polynomial alone: warnings, values, bands and solutions."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, overload

from polyfitd.numerics.arrays import Array, Indices
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.part import Part, about, optional, part, written_as

X = Annotated[float | datetime, written_as(float | datetime)]
Xs = Annotated[Positions, written_as(list[float | datetime])]
Gappy = Annotated[Array, written_as(list[float | None])]  # NaN is written as null
Numbers = Annotated[Array, written_as(list[float])]
NumbersOrNulls = Annotated[Array, written_as(list[float | None])]

ABOUT_WARNINGS = "What to know before you use the answer; usually empty."
_LISTS_AT_A_TIME = 1024

WarningCode = Literal[
    "points_dropped",
    "not_converged",
    "coefficients_lose_precision",
    "no_degrees_of_freedom",
    "extrapolation",
    "no_solution",
    "no_uncertainty",
    "unbounded_interval",
    "unstable_between_points",
    "correlated_residuals",
    "poor_fit",
    "no_float32",
    "ragged_header",
]


@part
class Notice(Part):
    """A warning: the answer is right, but may not be what you wanted."""

    code: WarningCode = about("Stable, for programs. The section Warnings explains each.")
    message: str = about("The cause and the fix, for people.")


@part
class Bands(Part):
    """Pointwise limits around values. A limit that has no finite value is null, with a warning."""

    confidence_low: NumbersOrNulls | None = optional(
        "With `bands`: the lower pointwise limit for the true curve.", nullable=True
    )
    confidence_high: NumbersOrNulls | None = optional(
        "With `bands`: the upper pointwise limit for the true curve.", nullable=True
    )
    prediction_low: NumbersOrNulls | None = optional(
        "With `bands`: the lower limit for a new measurement; null if its weight is unknown.", nullable=True
    )
    prediction_high: NumbersOrNulls | None = optional(
        "With `bands`: the upper limit for a new measurement; null if its weight is unknown.", nullable=True
    )
    standard_error: NumbersOrNulls | None = optional(
        "With `bands`: the standard uncertainty of the curve's value, derivative or integral.", nullable=True
    )


@part
class SampledCurve(Bands):
    """The fit at evenly spaced x."""

    x: Xs = about("Ascending.")
    y: Numbers = about("The fit at each x.")
    truth: Numbers | None = optional("With a generator: its curve without noise.")


@part
class EvaluateReply(Bands):
    """Values, derivatives or integrals."""

    y: Numbers = about("The answer at each x.")
    warnings: list[Notice] = about(ABOUT_WARNINGS)


@part
class Crossing(Part):
    """An x at which the polynomial takes the value."""

    x: X = about("The solution.")
    low: X | None = about("The lower end of its interval; null where there is none, with a warning.")
    high: X | None = about("The upper end of its interval; null where there is none, with a warning.")
    standard_error: float | None = about(
        "Of x, to first order: that of the curve and the new measurement, over the slope."
    )


class Solutions(Sequence[list[Crossing]]):
    """A list with the solutions of each y. It holds flat arrays, and builds only the crossings that are read.

    `owners` holds the index of each solution's y, ascending. In the arrays, NaN and NaT stand for null.
    """

    def __init__(
        self, length: int, owners: Indices, x: Positions, low: Positions, high: Positions, standard_error: Array
    ) -> None:
        self._length, self.owners = length, owners
        self.x, self.low, self.high, self.standard_error = x, low, high, standard_error

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> list[Crossing]: ...

    @overload
    def __getitem__(self, index: slice) -> list[list[Crossing]]: ...

    def __getitem__(self, index: int | slice) -> list[Crossing] | list[list[Crossing]]:
        chosen = range(self._length)[index]
        if not isinstance(chosen, range):
            return self._lists(chosen, chosen + 1)[0]
        return self._lists(chosen.start, chosen.stop) if chosen and chosen.step == 1 else [self[k] for k in chosen]

    def __iter__(self) -> Iterator[list[Crossing]]:
        for start in range(0, self._length, _LISTS_AT_A_TIME):
            yield from self[start : start + _LISTS_AT_A_TIME]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Solutions) and self[:] == other[:]

    def __repr__(self) -> str:
        return repr(self[:]) if self._length <= 20 else f"{repr(self[:10])[:-1]}, ... {self._length - 10:,} more]"

    def _lists(self, start: int, stop: int) -> list[list[Crossing]]:
        starts = self.owners.searchsorted(range(start, stop + 1)).tolist()
        span, first = slice(starts[0], starts[-1]), starts[0]
        columns = [column[span].tolist() for column in (self.x, self.low, self.high, self.standard_error)]
        flat = [
            Crossing(x=x, low=a if a == a else None, high=b if b == b else None, standard_error=e if e == e else None)
            for x, a, b, e in zip(*columns, strict=True)
        ]
        return [flat[begin - first : end - first] for begin, end in pairwise(starts)]


@part
class InvertReply(Part):
    """The x of each y."""

    solutions: Annotated[Solutions, written_as(list[list[Crossing]])] = about(
        "For each y, every solution in the range, ascending."
    )
    warnings: list[Notice] = about(ABOUT_WARNINGS)
