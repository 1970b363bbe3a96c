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

Noise = tuple[Array, Array]  # new measurement j of series s has the standard deviation noise[0][s] * noise[1][j]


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
        """(4, S, k): the confidence band's low and high, then the prediction band's. NaN where there is none."""
        out = np.empty((4, *y.shape))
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
    ) -> Array:
        """(3, solutions): the low end, the high end and the standard error. NaN where there is none."""
        out, quantiles = np.empty((3, len(roots.x))), self.quantiles(confidence, deadline)
        known = (series.coefficients, series.domains, self.factors, quantiles, *noise)
        arguments = (*known, y, *roots, is_exact, out, flags)
        in_slices(fill_intervals.compiled, arguments, len(roots.x), 20 * self.factors.shape[1] ** 3, deadline)
        return out

    def quantiles(self, confidence: float, deadline: Deadline) -> Array:
        if len(self.dofs) == 1:
            return np.array([quantile(self.dofs.item(), confidence)])
        deadline.check()
        distinct = np.unique(self.dofs)  # few: series of different lengths soon add up to many points
        return np.array([quantile(dof, confidence) for dof in distinct.tolist()])[distinct.searchsorted(self.dofs)]
