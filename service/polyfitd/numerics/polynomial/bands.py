"""How far S fitted curves can be trusted: bands around their values, and intervals around their solutions."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.band_edges import fill_intervals
from polyfitd.numerics.kernels.series import fill_bands
from polyfitd.numerics.polynomial.roots import Roots
from polyfitd.numerics.polynomial.series import Series, in_slices

# A new measurement of series s has the standard deviation noise[0][s] times its entry in noise[1]; NaN if unknown.
Noise = tuple[Array, Array]


@lru_cache(maxsize=1024)
def quantile(dof: float, confidence: float) -> float:
    """Two-sided, of Student's t; of the normal law for an infinite dof."""
    tail = (1 - confidence) / 2
    return -float(special.ndtri(tail) if dof == math.inf else special.stdtrit(float(dof), tail))


@dataclass(slots=True)
class Spreads:
    factors: Array  # (S, terms, columns): the Chebyshev coefficients have the covariance F @ F.T
    residual_sds: Array  # (S): of a new measurement of weight 1
    dofs: Array  # (S): infinite for the normal law, and NaN for a series with no uncertainty

    def bands(
        self, series: Series, x: Array, y: Array, noise: Noise, confidence: float, flags: Indices, deadline: Deadline
    ) -> Array:
        """(5, S, k): the confidence band's low and high, the prediction band's, and the standard error, or NaN."""
        out = np.empty((5, *y.shape))
        arguments = (self.factors, series.domains, self.quantiles(confidence, deadline), *noise, x, y, out, flags)
        in_slices(fill_bands.compiled, arguments, y.size, 16 + self.factors.shape[1] ** 2, deadline)
        return out

    def intervals(
        self,
        series: Series,
        y: Array,
        roots: Roots,
        noise: Noise,
        confidence: float,
        is_exact: bool,
        flags: Indices,
        deadline: Deadline,
        noise_power: int = 0,
    ) -> Array:
        """(3, solutions): the low end, the high end and the standard error. NaN where there is none."""
        out, quantiles = np.empty((3, len(roots.x))), self.quantiles(confidence, deadline)
        known = (series.coefficients, series.domains, self.factors, quantiles, noise[0], noise[1].ravel(), noise_power)
        arguments = (*known, y, *roots, is_exact, out, flags)
        in_slices(fill_intervals.compiled, arguments, len(roots.x), 20 * self.factors.shape[1] ** 3, deadline)
        return out

    def columns(self, series: Series) -> list[Series]:
        """The independent ways in which each curve can be off, by one standard deviation each."""
        factors = np.where(np.isnan(self.dofs)[:, None, None], math.nan, self.factors)
        return [Series(np.ascontiguousarray(column), series.domains) for column in factors.transpose(2, 0, 1)]

    def quantiles(self, confidence: float, deadline: Deadline) -> Array:
        if len(self.dofs) == 1:
            return np.array([quantile(self.dofs.item(), confidence)])
        deadline.check()
        distinct = np.unique(self.dofs)  # few: series of different lengths soon add up to many points
        return np.array([quantile(dof, confidence) for dof in distinct.tolist()])[distinct.searchsorted(self.dofs)]
