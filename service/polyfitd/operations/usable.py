"""Which of the caller's points a fit uses, and the way back to their input order."""

from dataclasses import dataclass

import numpy as np

from polyfitd.fitting.dataset import Source
from polyfitd.numerics.arrays import Array, Mask, every
from polyfitd.refusal import Refusal
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.points import PointSet


@dataclass(slots=True)
class Usable:
    """A mask is None where it would be all true."""

    complete: Mask | None
    used: Mask | None
    dropped: int

    @classmethod
    def of(cls, points: PointSet, missing: str, source: Source, first_row: int) -> "Usable":
        def require(valid: Mask, column: str, values: Positions, expected: str) -> None:
            if not valid.all():
                index = int(valid.argmin())
                found = "missing" if np.isnan(values[index]) else values[index]
                raise Refusal(*source.blame(column, first_row + index, f"{column} is {found}, and {expected}."))

        complete = None
        for name, values in (("x", points.x), ("y", points.y), ("weights", points.weights), ("sigma", points.sigma)):
            if values is None or every(finite := np.isfinite(values)):
                continue
            require(~np.isinf(values), name, values, "must be finite. Correct it, or mark it as missing")
            if missing == "error":
                require(finite, name, values, '`missing` is "error". Fill it in, or use "drop"')
            complete = finite if complete is None else complete & finite
        used = complete
        if points.sigma is not None:
            require(
                ~(points.sigma <= 0),
                "sigma",
                points.sigma,
                "must be above 0. To pin the curve to a point, use `through`",
            )
        if points.weights is not None and not (positive := points.weights > 0).all():
            require(~(points.weights < 0), "weights", points.weights, "must be 0 or more")
            used = positive if complete is None else complete & positive
        if not len(points.y) or (used is not None and not used.any()):
            reason = "Each has a missing value or a weight of 0" if len(points.y) else "None were sent"
            raise Refusal("too_few_points", f"There are no points to fit. {reason}; send at least order + 1.")
        return cls(complete, used, 0 if complete is None else len(complete) - int(np.count_nonzero(complete)))

    def take(self, values: Positions) -> Positions:
        return values if self.used is None else values[self.used]

    def in_input_order(self, values: Array) -> Array:
        if self.used is None:
            return values
        spread = np.full(len(self.used), np.nan)
        spread[self.used] = values
        return spread

    @property
    def weightless(self) -> Mask | None:
        """Points that are not used, but have a residual."""
        if self.used is self.complete or self.used is None:
            return None
        return ~self.used if self.complete is None else self.complete & ~self.used
