"""The maxima and minima of S fitted curves, in the caller's units."""

from typing import NamedTuple

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.polynomials import Polynomials
from polyfitd.fitting.transforms import TRANSFORMS, inverse_interval, inverse_slope
from polyfitd.numerics.arrays import Array, Indices, Mask, overflow
from polyfitd.numerics.polynomial.series import Series
from polyfitd.numerics.polynomial.turns import Turns
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.replies import Extremum

UNBOUNDED_EXTREMUM = Notice(
    code="unbounded_interval",
    message="The points do not bound some extremum at this confidence, as the curve may not turn there; that side of "
    "its interval is null. Add points on both sides of it, or lower the order.",
)


class Extrema(NamedTuple):
    """One entry per extremum, sorted by series and then by x. NaN and NaT stand for none."""

    owners: Indices
    is_maximum: Mask
    is_unbounded: Mask
    x: Positions
    y: Array
    standard_error: Array
    low: Positions
    high: Positions

    @classmethod
    def of(cls, polynomials: Polynomials, turns: Turns, deadline: Deadline) -> "Extrema":
        axes, series, (owners, places, _), is_maximum = polynomials.axes, polynomials.series, turns.roots, turns.is_peak
        assert polynomials.spreads
        own = Series(series.coefficients[owners], series.domains[owners])
        y = own.values(places[:, None].copy(), 0, np.zeros(len(owners), np.int64), deadline)[:, 0]
        if name := axes.y_transform:
            is_maximum = is_maximum != (TRANSFORMS[name].is_falling or (name == "sqrt") & (y < 0))
            is_maximum, y = is_maximum & ~turns.is_zero, np.where(turns.is_zero, 0.0, y)
        x, (low, high, errors) = axes.x_out(places, owners), turns.ends
        if name := axes.x_transform:
            ends = (*inverse_interval(name, places, low, high), errors * np.abs(inverse_slope(name, places)))
            low, high, errors = (np.where(np.isinf(each), np.nan, each) for each in ends)
        else:
            low, high = axes.x_out(low, owners), axes.x_out(high, owners)
        y, order = axes.y_out(y), np.lexsort((x, owners))
        is_unbounded = (np.isnan(low) | np.isnan(high)) & ~np.isnan(polynomials.spreads.dofs[owners])
        return cls._make(each[order] for each in (owners, is_maximum, is_unbounded, x, y, errors, low, high))

    def one(self, series: int) -> "Extrema":
        span = slice(*self.owners.searchsorted([series, series + 1]).tolist())
        if not np.isfinite(self.y[span]).all():
            raise overflow("The curve at an extremum", "Lower the order, or leave out `extrema`.")
        return Extrema._make(each[span] for each in self)

    @property
    def columns(self) -> dict[str, Array | Positions]:
        return {"x": self.x, "y": self.y, "standard_error": self.standard_error, "low": self.low, "high": self.high}

    def listed(self) -> list[Extremum]:
        columns = self.columns
        rows = zip(self.is_maximum.tolist(), *(each.tolist() for each in columns.values()), strict=True)
        return [
            Extremum(
                kind="maximum" if is_maximum else "minimum",
                **{name: value if value == value else None for name, value in zip(columns, row, strict=True)},  # type: ignore[arg-type]
            )
            for is_maximum, *row in rows
        ]
