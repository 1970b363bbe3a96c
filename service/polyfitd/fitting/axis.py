"""The caller's x, numbers or times, to and from the numbers that a polynomial is in."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from polyfitd.numerics.arrays import Array, every
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.columns import TIME, Positions
from polyfitd.schemas.scalars import TimeUnit

_MICROSECONDS: dict[TimeUnit, float] = {"second": 1e6, "minute": 6e7, "hour": 3.6e9, "day": 8.64e10, "year": 3.15576e13}
_EARLIEST, _LATEST = np.datetime64(datetime.min), np.datetime64("9999-12-30", "us")  # orjson writes none later


@dataclass(slots=True)
class Axis:
    """With an origin, x is times, counted in `unit`s since it. Without, x is numbers and stays as it is."""

    origin: datetime | None = None
    unit: TimeUnit = "day"

    def numbers(self, positions: Positions, pointer: str) -> Array:
        if not len(positions):
            return np.empty(0)
        if (positions.dtype == TIME) != (self.origin is not None):
            sent, wanted = ("a number", "an ISO 8601 time") if self.origin else ("a time", "a number")
            raise invalid(pointer, f"This is {sent}, but the polynomial's x is {wanted}. Send {wanted}.")
        if self.origin is None:
            return positions
        return (positions - np.datetime64(self.origin)) / np.timedelta64(1, "us") / _MICROSECONDS[self.unit]

    def number(self, position: float | datetime, pointer: str) -> float:
        return float(self.numbers(np.array([position], TIME if isinstance(position, datetime) else float), pointer)[0])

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
        """Times outside the years 1 to 9999 come back missing."""
        if self.origin is None:
            return numbers
        microseconds = np.rint(numbers * _MICROSECONDS[self.unit])
        offsets = np.where(np.abs(microseconds) < 4e17, microseconds, np.nan).astype("timedelta64[us]")
        times = np.datetime64(self.origin) + offsets
        return np.where((times >= _EARLIEST) & (times <= _LATEST), times, np.datetime64("NaT", "us"))

    def positions(self, numbers: Array) -> Positions:
        positions = self.optional_positions(numbers)
        if not every(np.isfinite(positions)):
            what = "A time would fall outside 0001-01-01 to 9999-12-30" if self.origin else "An x would pass 1.8e308"
            raise Refusal("overflow", f"{what}. Narrow `x_min` and `x_max`.")
        return positions

    def text(self, number: float) -> str:
        return (
            f"{self.optional_positions(np.array([number]))[0]}Z".replace(".000000Z", "Z")
            if self.origin
            else repr(number)
        )
