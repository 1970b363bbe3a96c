"""S polynomials that are asked the same questions. Answers are arrays, and trouble in one series stays its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast, get_args

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting import calculus
from polyfitd.fitting.axis import Axes
from polyfitd.fitting.search import search
from polyfitd.fitting.transforms import TRANSFORMS, inverse_interval, inverse_slope, rule_weights
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.series import BAND_OVERFLOW, NO_WEIGHT, OVERFLOW, UNBOUNDED
from polyfitd.numerics.polynomial.bands import Noise, Spreads
from polyfitd.numerics.polynomial.roots import Roots
from polyfitd.numerics.polynomial.series import Series
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.evaluation import Evaluate, Invert, Measurements
from polyfitd.schemas.transform import WeightingRule

Weighting = Literal["none", "weights", "sigma"] | WeightingRule

_RULES = get_args(WeightingRule)
_UNKNOWN, _ZERO, _ONE = (np.full((1, 1), value) for value in (math.nan, 0.0, 1.0))
_NOISE_POWERS = {"1/x": 1, "1/x^2": 2}
_PLAIN = Measurements()
_SCATTER_PER_ERROR = 4  # a guess at the scatter of a point of unknown weight, from the curve's standard error there


class Evaluations(NamedTuple):
    """NaN stands for none. `flags` (S) holds the bits that kernels/series.py names."""

    y: Array  # (S, k)
    bands: Array | None  # (4, S, k): confidence low and high, then prediction low and high
    flags: Indices
    standard_error: Array | None = None  # (S, k), with `bands`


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
        if (axes := self.axes).x_transform or axes.y_transform:
            names = {"x": axes.x_transform, "y": axes.y_transform}
            model |= {"version": 2, "transform": {column: name for column, name in names.items() if name}}
        if spreads and not math.isnan(dof := spreads.dofs.item(s)):
            model["uncertainty"] = {
                "covariance_factor": spreads.factors[s, :terms, :terms].tolist(),
                "residual_sd": spreads.residual_sds.item(s),
                "dof": None if dof == math.inf else int(dof),
                "weighting": self.weighting,
            }
            if self.weighting in _RULES:
                model["version"] = 2
        return model

    def values(
        self, x: Array, confidence: float | None, deadline: Deadline, new: Measurements | None = None
    ) -> Evaluations:
        """At x as `Axes.x_in` gives them, in the caller's y; with bands if there is a `confidence`."""
        flags, name = np.zeros(len(self.series.domains), np.int64), self.axes.y_transform
        y = inner = self.series.values(x, 0, flags, deadline)
        if name:
            y = _finite(self.axes.y_out(inner), flags, OVERFLOW)
        if not (confidence and self.spreads):
            return Evaluations(y, None, flags)
        noise = self._noise(self.spreads, new, x, y, flags)
        found = self.spreads.bands(self.series, x, inner, noise, confidence, flags, deadline)
        if name:
            with np.errstate(all="ignore"):
                found[0:4:2], found[1:4:2] = inverse_interval(name, inner, found[0:4:2], found[1:4:2])
                found[4] *= np.abs(inverse_slope(name, inner))
            found = _finite(found, flags, UNBOUNDED)
        return Evaluations(y, found[:4], flags, found[4])

    def evaluate(self, question: Evaluate, confidence: float, deadline: Deadline, place: str = "") -> Evaluations:
        """`confidence` serves if the question has none, and `place` is the question's JSON pointer."""
        x, level = self.axes.x_in(question.x, place + "/x"), question.confidence or confidence
        if question.integral_from is None and not question.derivative:
            return self.values(x, level if question.bands else None, deadline, question)
        flags, spreads = np.zeros(len(self), np.int64), self.spreads if question.bands else None
        columns = spreads.columns(self.series) if spreads else []
        y, errors = calculus.answer(self.series, columns, self.axes, question, x, flags, deadline, place)
        if spreads is None:
            return Evaluations(y, None, flags)
        bands, quantiles = np.full((4, *y.shape), math.nan), spreads.quantiles(level, deadline)[:, None]
        with np.errstate(all="ignore"):
            bands[:2] = y - quantiles * errors, y + quantiles * errors
        flags[(~np.isfinite(bands[:2]) & ~np.isnan(quantiles)).any(axis=(0, 2))] |= BAND_OVERFLOW
        return Evaluations(y, bands, flags, errors)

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
        flags, level = np.zeros(len(self), np.int64), question.confidence or confidence
        roots = search(series, axes, question, y, self._scatter_at_ends, flags, deadline, place, add_solutions)
        if spreads and len(roots.x) and self.knows_noise(question):
            noise = self._noise(spreads, question, roots.x[None], question.y, flags, roots.owners)
            is_ruled = question.weights is None and question.sigma is None and not question.mean_response
            power = _NOISE_POWERS.get(self.weighting, 0) if is_ruled and not axes.x_transform else 0
            is_exact = question.interval == "exact"
            ends = spreads.intervals(series, y, roots, noise, level, is_exact, flags, deadline, power)
        else:
            ends = np.empty((3, len(roots.x)))
            ends.fill(math.nan)
        if axes.x_transform:
            quantiles = spreads.quantiles(level, deadline) if spreads and question.interval == "wald" else None
            return self._untransformed(question, roots, ends, quantiles, flags)
        if axes.origins is None:
            return Inversions(roots.owners, roots.x, ends[0], ends[1], ends[2], flags)
        whose = roots.owners // max(1, len(y))
        x, (low, high) = axes.x_out(roots.x, whose), (times := axes.x_out(ends[:2], whose))
        flags[whose[np.isnat(x)]] |= OVERFLOW
        flags[whose[(np.isnat(times) & ~np.isnan(ends[:2])).any(axis=0)]] |= UNBOUNDED
        return Inversions(roots.owners, x, low, high, ends[2], flags)

    def knows_noise(self, new: Measurements | None) -> bool:
        """Whether the scatter of a new measurement is known, in the series that have an uncertainty."""
        if self.weighting not in ("weights", "sigma"):
            return True
        return new is not None and (new.weights is not None or new.sigma is not None or new.is_exact)

    def _untransformed(
        self, question: Invert, roots: Roots, ends: Array, wald_quantiles: Array | None, flags: Indices
    ) -> Inversions:
        name, whose = self.axes.x_transform, roots.owners // max(1, len(question.y))
        assert name
        x = self.axes.x_out(roots.x)
        for end, limit in (question.x_min, np.maximum), (question.x_max, np.minimum):
            if isinstance(end, float):  # the way back may round past it
                x = limit(x, end)
        with np.errstate(all="ignore"):
            ends[2] *= np.abs(inverse_slope(name, roots.x))
            if wald_quantiles is None:
                ends[:2] = inverse_interval(name, roots.x, ends[0], ends[1])
            else:
                ends[:2] = x - wald_quantiles[whose] * ends[2], x + wald_quantiles[whose] * ends[2]
        flags[whose[~np.isfinite(x)]] |= OVERFLOW
        flags[whose[np.isinf(ends).any(axis=0)]] |= UNBOUNDED
        order = np.lexsort((x, roots.owners))
        low, high, errors = (np.where(np.isinf(row), math.nan, row)[order] for row in ends)
        return Inversions(roots.owners, x[order], low, high, errors, flags)

    def _scatter_at_ends(self, heights: Array, deadline: Deadline) -> Array:
        """(S, 2): the standard deviation of one transformed reading at each end of the domain, or NaN."""
        if (spreads := self.spreads) is None:
            return heights * math.nan
        flags, ends = np.zeros(len(self), np.int64), self.series.domains
        scales, noise = self._noise(spreads, None, ends, self.axes.y_out(heights), flags)
        errors = spreads.bands(self.series, ends, heights, (scales, noise), 0.5, flags, deadline)[4]
        scatter: Array = np.hypot(scales[:, None] * noise, errors)
        return np.where(np.isnan(scatter), _SCATTER_PER_ERROR * errors, scatter)

    def _noise(
        self,
        spreads: Spreads,
        new: Measurements | None,
        x: Array,
        y: Array,
        flags: Indices,
        owners: Indices | None = None,
    ) -> Noise:
        """Of new measurements at transformed x and the caller's y: one for each value, or else for each of `owners`."""
        new, scales, is_ruled = new or _PLAIN, spreads.residual_sds, self.weighting in _RULES
        if new.is_exact or not self.knows_noise(new):
            return scales, _ZERO if new.is_exact else _UNKNOWN
        if new.replicates == 1 and new.sigma is None and new.weights is None and not is_ruled:
            return scales, _ONE

        def each(values: Array) -> Array:
            return values if owners is None or not values.ndim else values[owners % len(values)]

        with np.errstate(all="ignore"):
            if new.sigma is not None:
                scales, noise = np.ones(len(self)), each(new.sigma)
                if name := self.axes.y_transform:
                    noise = noise * np.abs(TRANSFORMS[name].slope(each(y)))
            elif new.weights is not None:
                noise = 1 / np.sqrt(each(new.weights))
            elif is_ruled:
                noise = 1 / np.sqrt(rule_weights(cast(WeightingRule, self.weighting), self.axes.x_out(x), each(y)))
            else:
                noise = _ONE
            is_bad = ~((noise > 0) & (noise < math.inf))
            noise = np.where(is_bad, math.nan, noise) / np.sqrt(each(np.array(new.replicates, float)))
        if is_bad.any():
            if owners is None:
                flags |= NO_WEIGHT * is_bad.any(axis=-1)
            else:
                flags[owners[is_bad.ravel()] // len(y)] |= NO_WEIGHT
            flags[np.isnan(spreads.dofs)] &= ~NO_WEIGHT
        return scales, np.atleast_2d(noise)


def _finite(values: Array, flags: Indices, flag: int) -> Array:
    """Turn infinities in (..., S, k) to NaN, and flag their series."""
    if (is_infinite := np.isinf(values)).any():
        flags[is_infinite.any(axis=-1).reshape(-1, len(flags)).any(axis=0)] |= flag
        values[is_infinite] = math.nan
    return values
