"""S polynomials that are asked the same questions. Answers are arrays, and trouble in one series stays its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.series import OVERFLOW, UNBOUNDED
from polyfitd.numerics.polynomial.bands import Noise, Spreads
from polyfitd.numerics.polynomial.roots import solve
from polyfitd.numerics.polynomial.series import Series
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.evaluation import Evaluate, Invert, Measurements
from polyfitd.schemas.transform import WeightingRule

Weighting = Literal["none", "weights", "sigma"] | WeightingRule

_UNKNOWN, _ONE = np.empty(0), np.ones(1)


class Evaluations(NamedTuple):
    """NaN stands for none. `flags` (S) holds the bits that kernels/series.py names."""

    y: Array  # (S, k)
    bands: Array | None  # (4, S, k): confidence low and high, then prediction low and high
    flags: Indices


class Inversions(NamedTuple):
    """One entry per solution, where y[j] of series s has the owner s * k + j. NaN and NaT stand for none."""

    owners: Indices
    x: Positions
    low: Positions
    high: Positions
    standard_error: Array
    flags: Indices


@dataclass(slots=True)
class Polynomials:
    """Every array is C-contiguous float64, with a row per series. One whose coefficients are NaN answers NaN."""

    series: Series
    axes: Axes
    spreads: Spreads | None = None
    weighting: Weighting = "none"

    def __len__(self) -> int:
        return len(self.series.domains)

    def take(self, s: int, terms: int) -> "Polynomials":
        """Series s as a batch of one, without what pads its coefficients and its factor past `terms`."""
        series, axes, spreads, one = self.series, self.axes, self.spreads, slice(s, s + 1)
        if series.coefficients.shape == (1, terms):
            return self
        if spreads:
            factors = np.ascontiguousarray(spreads.factors[one, :terms, :terms])
            spreads = Spreads(factors, spreads.residual_sds[one], spreads.dofs[one])
        return Polynomials(
            Series(series.coefficients[one, :terms], series.domains[one], series.is_powers),
            axes.one(s),
            spreads,
            self.weighting,
        )

    def to_model(self, s: int, terms: int) -> dict[str, Any]:
        """Series s as `Polynomial.of` reads it. It holds only what `json.dumps` can write."""
        series, origins, spreads = self.series, self.axes.origins, self.spreads
        domain, coefficients = series.domains[s].tolist(), series.coefficients[s, :terms].tolist()
        model = {"version": 1, "domain": domain, "chebyshev_coefficients": coefficients}
        if origins is not None:
            model |= {"origin": f"{origins.item(s).isoformat()}Z", "time_unit": self.axes.unit}
        if spreads and not math.isnan(dof := spreads.dofs.item(s)):
            model["uncertainty"] = {
                "covariance_factor": spreads.factors[s, :terms, :terms].tolist(),
                "residual_sd": spreads.residual_sds.item(s),
                "dof": None if dof == math.inf else int(dof),
                "weighting": self.weighting,
            }
        return model

    def values(
        self, x: Array, confidence: float | None, deadline: Deadline, new: Measurements | None = None
    ) -> Evaluations:
        """At numbers x, (S, k) or (1, k); with bands if there is a `confidence`."""
        flags = np.zeros(len(self.series.domains), np.int64)
        y, bands = self.series.values(x, 0, flags, deadline), None
        if confidence and self.spreads:
            noise = self._noise(self.spreads, new)
            bands = self.axes.y_out(self.spreads.bands(self.series, x, y, noise, confidence, flags, deadline))
        return Evaluations(self.axes.y_out(y), bands, flags)

    def evaluate(self, question: Evaluate, confidence: float, deadline: Deadline, place: str = "") -> Evaluations:
        """`confidence` serves if the question has none, and `place` is the question's JSON pointer."""
        x = self.axes.x_in(question.x, place + "/x")
        if question.integral_from is None and not question.derivative:
            return self.values(x, (question.confidence or confidence) if question.bands else None, deadline, question)
        flags = np.zeros(len(self), np.int64)
        if question.integral_from is None:
            return Evaluations(self.series.values(x, question.derivative, flags, deadline), None, flags)
        x_from = self.axes.one_x_in(question.integral_from, place + "/integral_from")
        return Evaluations(self.series.integrals(x_from, x, flags, deadline), None, flags)

    def invert(
        self,
        question: Invert,
        confidence: float,
        deadline: Deadline,
        place: str = "",
        add_solutions: Callable[[int], None] | None = None,
    ) -> Inversions:
        """Every solution of each y, ascending. `add_solutions` sees their number before any is computed."""
        series, axes, spreads, y = self.series, self.axes, self.spreads, self.axes.y_in(question.y)
        count = len(self)
        flags, ranges = np.zeros(count, np.int64), np.empty((count, 2))
        ranges.fill(math.nan)
        if question.x_min is not None:
            ranges[:, :1] = axes.one_x_in(question.x_min, place + "/x_min")
        if question.x_max is not None:
            ranges[:, 1:] = axes.one_x_in(question.x_max, place + "/x_max")
        roots = solve(series, y, ranges, flags, deadline, add_solutions)
        if spreads and len(roots.x) and self.knows_noise(question):
            noise, level = self._noise(spreads, question), question.confidence or confidence
            ends = spreads.intervals(series, y, roots, noise, level, question.interval == "exact", flags, deadline)
        else:
            ends = np.empty((3, len(roots.x)))
            ends.fill(math.nan)
        if axes.origins is None:
            return Inversions(
                roots.owners, axes.x_out(roots.x), axes.x_out(ends[0]), axes.x_out(ends[1]), ends[2], flags
            )
        whose = roots.owners // max(1, len(y))
        x, (low, high) = axes.x_out(roots.x, whose), (times := axes.x_out(ends[:2], whose))
        flags[whose[np.isnat(x)]] |= OVERFLOW
        flags[whose[(np.isnat(times) & ~np.isnan(ends[:2])).any(axis=0)]] |= UNBOUNDED
        return Inversions(roots.owners, x, low, high, ends[2], flags)

    def knows_noise(self, new: Measurements | None) -> bool:
        """Whether the scatter of a new measurement is known, in the series that have an uncertainty."""
        return self.weighting == "none" or (new is not None and (new.weights is not None or new.sigma is not None))

    def _noise(self, spreads: Spreads, new: Measurements | None) -> Noise:
        if not self.knows_noise(new):
            return spreads.residual_sds, _UNKNOWN
        if new is None or (new.replicates == 1 and new.sigma is None and new.weights is None):
            return spreads.residual_sds, _ONE
        share = 1 / math.sqrt(new.replicates)
        if new.sigma is not None:
            return np.full(len(self), share), np.ascontiguousarray(new.sigma)
        return spreads.residual_sds, np.array([share]) if new.weights is None else share / np.sqrt(new.weights)
