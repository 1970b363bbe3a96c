"""The caller's x, numbers or times, to and from the numbers that a polynomial is in."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from polyfitd.fitting.transforms import forward, inverse
from polyfitd.numerics.arrays import Array, Indices, every
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.columns import TIME, Positions
from polyfitd.schemas.scalars import TimeUnit
from polyfitd.schemas.transform import TransformName

MICROSECONDS: dict[TimeUnit, float] = {"second": 1e6, "minute": 6e7, "hour": 3.6e9, "day": 8.64e10, "year": 3.15576e13}
_EARLIEST, _LATEST = np.datetime64(datetime.min), np.datetime64("9999-12-30", "us")  # orjson writes none later


@dataclass(slots=True)
class Axes:
    """The one way in and out for the x and y of S polynomials.

    With `origins` (S), x is times, counted in `unit`s since each one's origin. Without, x is numbers.
    The polynomials link the transformed x and y.
    """

    origins: Positions | None = None
    unit: TimeUnit = "day"
    x_transform: TransformName | None = None
    y_transform: TransformName | None = None

    def x_in(self, positions: Positions, pointer: str) -> Array:
        """k positions as the polynomials take them: (S, k), or (1, k) where they are the same for every one."""
        numbers = self.x_numbers(positions, pointer)
        if self.x_transform is None:
            return numbers
        if not (is_taken := np.isfinite(inner := forward(self.x_transform, numbers))).all():
            raise self._cannot_take(numbers.item(index := int(is_taken.argmin())), f"{pointer}/{index}")
        return inner

    def x_numbers(self, positions: Positions, pointer: str) -> Array:
        """Like `x_in`, but not transformed."""
        if not len(positions):
            return np.empty((1, 0))
        if (positions.dtype.kind == "M") != (self.origins is not None):
            sent, wanted = ("a time", "a number") if self.origins is None else ("a number", "an ISO 8601 time")
            raise invalid(pointer, f"This is {sent}, but the polynomial's x is {wanted}. Send {wanted}.")
        if self.origins is None:
            return np.ascontiguousarray(positions)[None]
        with np.errstate(all="ignore"):
            microseconds: Array = (positions - self.origins[:, None]) / np.timedelta64(1, "us")
            return microseconds / MICROSECONDS[self.unit]

    def elapsed(self, times: Positions, counts: Indices) -> Array:
        """The times (N) of runs of points, one run for each polynomial, as numbers."""
        assert self.origins is not None
        microseconds: Array = (times - self.origins.repeat(counts)).view(np.int64)
        return microseconds / MICROSECONDS[self.unit]

    def one(self, series: int) -> "Axes":
        return self if self.origins is None else replace(self, origins=self.origins[series : series + 1])

    def one_x_in(self, position: float | datetime, pointer: str) -> Array:
        if (
            self.x_transform
            and isinstance(position, float)
            and not np.isfinite(forward(self.x_transform, np.array(position)))
        ):
            raise self._cannot_take(position, pointer)
        return self.x_in(np.array([position], TIME if isinstance(position, datetime) else float), pointer)

    def x_out(self, numbers: Array, series: Indices | int = 0) -> Positions:
        """`series` says whose each number is. Times outside the years 1 to 9999 come back missing."""
        if self.origins is None:
            return inverse(self.x_transform, numbers)
        with np.errstate(all="ignore"):
            microseconds = np.rint(numbers * MICROSECONDS[self.unit])
            offsets = np.where(np.abs(microseconds) < 4e17, microseconds, np.nan).astype("timedelta64[us]")
        times = self.origins[series] + offsets
        return np.where((times >= _EARLIEST) & (times <= _LATEST), times, np.datetime64("NaT", "us"))

    def y_in(self, y: Array) -> Array:
        """Not finite where the transform cannot take it."""
        return forward(self.y_transform, np.ascontiguousarray(y))

    def y_out(self, y: Array) -> Array:
        return inverse(self.y_transform, y)

    def require_one_side(self, start: float, end: float, pointer: str) -> None:
        """Of a stretch of the caller's x."""
        if self.x_transform == "reciprocal" and (start < 0) != (end < 0):
            raise invalid(
                pointer, f"From {start} to {end}, x passes 0, which has no reciprocal. Stay on one side of 0."
            )

    def _cannot_take(self, x: float, pointer: str) -> Refusal:
        assert self.x_transform
        expected = {"reciprocal": "other than 0", "sqrt": "of 0 or more"}.get(self.x_transform, "above 0")
        return invalid(pointer, f"The fit takes the {self.x_transform} of x, and {x} has none. Send an x {expected}.")


@dataclass(slots=True)
class Axis:
    """The x of one polynomial, before any transform. With an origin, it is times."""

    origin: datetime | None = None
    unit: TimeUnit = "day"

    @property
    def axes(self) -> Axes:
        return Axes(None if self.origin is None else np.array([self.origin], TIME), self.unit)

    def numbers(self, positions: Positions, pointer: str) -> Array:
        numbers: Array = self.axes.x_in(positions, pointer)[0]
        return numbers

    def number(self, position: float | datetime, pointer: str) -> float:
        return self.axes.one_x_in(position, pointer).item()

    def range(
        self, low: float | datetime | None, high: float | datetime | None, default: tuple[float, float], place: str
    ) -> tuple[float, float]:
        """`x_min` and `x_max` of the object at `place`."""
        start = default[0] if low is None else self.number(low, f"{place}/x_min")
        end = default[1] if high is None else self.number(high, f"{place}/x_max")
        if start > end:
            name = "x_max" if low is None else "x_min"
            raise invalid(
                f"{place}/{name}",
                f"`x_min` ({self.text(start)}) is above `x_max` ({self.text(end)}). Set both, in that order.",
            )
        return start, end

    def optional_positions(self, numbers: Array) -> Positions:
        return self.axes.x_out(numbers)

    def positions(self, numbers: Array) -> Positions:
        positions = self.optional_positions(numbers)
        if not every(np.isfinite(positions)):
            raise self.overflow()
        return positions

    def overflow(self) -> Refusal:
        what = "A time would fall outside 0001-01-01 to 9999-12-30" if self.origin else "An x would pass 1.8e308"
        return Refusal("overflow", f"{what}. Narrow `x_min` and `x_max`.")

    def text(self, number: float) -> str:
        return (
            f"{self.optional_positions(np.array([number]))[0]}Z".replace(".000000Z", "Z")
            if self.origin
            else repr(number)
        )
