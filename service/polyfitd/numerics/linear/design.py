"""The points of one fit, read as blocks of basis rows as often as a solver likes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import BLOCK, Array, Indices, Mask, extremes
from polyfitd.numerics.chebyshev import Blocks, Domain, basis_blocks

_MOST_VALUES_KEPT = 2**17  # a design this small is one block, which is made once
_SAFE_EXPONENT = 100  # y within 2^-100 to 2^100 can be squared and summed as it is


@dataclass(slots=True)
class Design:
    """Finite points with weights >= 0.

    The caller's y is `y * y_scale`, and the caller's weights are `weights * root_weight_scale ** 2`.
    Both scales are powers of two, so they cost no digits; solvers work in the scaled units.
    """

    x: Array
    y: Array
    weights: Array | None
    order: int
    x_range: tuple[float, float]
    domain: Domain
    deadline: Deadline
    y_scale: float
    root_weight_scale: float
    largest_y: float
    constant_y: bool
    _only_block: list[tuple[slice, Array]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        x: Array,
        y: Array,
        order: int,
        deadline: Deadline,
        weights: Array | None = None,
        sigma: Array | None = None,
    ) -> "Design":
        lowest, highest = extremes(y)
        largest = max(-lowest, highest)
        exponent = math.frexp(largest)[1] - 1
        y_scale = root_scale = 1.0
        if abs(exponent) > _SAFE_EXPONENT:
            y_scale = math.ldexp(1.0, exponent)
            y = y / y_scale
        if weights is not None:
            root_scale = math.ldexp(1.0, math.frexp(weights.max())[1] // 2)
            weights = weights / root_scale / root_scale
        elif sigma is not None:
            unit = math.ldexp(0.5, math.frexp(sigma.min())[1])
            weights, root_scale = (unit / sigma) ** 2, 1 / unit
        x_range = extremes(x)
        domain, constant = Domain.covering(*x_range), lowest == highest
        return cls(x, y, weights, order, x_range, domain, deadline, y_scale, root_scale, largest / y_scale, constant)

    @property
    def size(self) -> int:
        return len(self.x)

    @property
    def misfit_scale(self) -> float:
        """Turns sqrt(weight) * residual into the caller's units."""
        return self.y_scale * self.root_weight_scale

    @property
    def total_weight(self) -> float:
        return float(self.size if self.weights is None else self.weights.sum())

    def blocks(self) -> Blocks:
        if self.size > max(BLOCK, _MOST_VALUES_KEPT // (self.order + 1)):
            return basis_blocks(self.x, self.domain, self.order, self.deadline)
        self.deadline.check()
        if not self._only_block:
            self._only_block.extend(basis_blocks(self.x, self.domain, self.order, self.deadline, self.size))
        return iter(self._only_block)

    def reweighted(self, weights: Array | None) -> "Design":
        return replace(self, weights=weights)

    def with_y(self, y: Array) -> "Design":
        return replace(self, y=y)

    def at_order(self, order: int) -> "Design":
        return replace(self, order=order, _only_block=[])

    def subset(self, chosen: Mask | Indices) -> "Design":
        """Some of the points, in the same basis and units."""
        weights = None if self.weights is None else self.weights[chosen]
        return replace(self, x=self.x[chosen], y=self.y[chosen], weights=weights, _only_block=[])

    def weighted(self, values: Array, span: slice = slice(None)) -> Array:
        return values if self.weights is None else values * self.weights[span]

    def root_weighted(self, values: Array, span: slice = slice(None)) -> Array:
        return values if self.weights is None else values * np.sqrt(self.weights[span])

    def sum_about_mean(self) -> float:
        """The weighted sum of squares of y about its weighted mean."""
        if self.constant_y:
            return 0.0
        total_weight = self.total_weight
        centred = self.y - np.add.reduce(self.weighted(self.y)) / total_weight
        weighted = self.weighted(centred)
        # The second term makes up for the rounding of the mean.
        return max(0.0, float(weighted.dot(centred) - np.add.reduce(weighted) ** 2 / total_weight))

    def fitted(self, chebyshev: Array) -> Array:
        """T c"""
        if self._only_block:
            return chebyshev @ self._only_block[0][1]
        values = np.empty(self.size)
        for span, rows in self.blocks():
            np.dot(chebyshev, rows, out=values[span])
        return values

    def residuals(self, chebyshev: Array) -> Array:
        """y - T c"""
        values = self.fitted(chebyshev)
        return np.subtract(self.y, values, out=values)

    def project(self, values: Array) -> Array:
        """T' v"""
        total = np.zeros(self.order + 1)
        for span, rows in self.blocks():
            total += rows @ values[span]
        return total

    def variances(self, covariance_factor: Array) -> Array:
        """The diagonal of (T F)(T F)': times the weights, it is the leverage."""
        values = np.empty(self.size)
        for span, rows in self.blocks():
            whitened = covariance_factor.T @ rows
            np.einsum("ij,ij->j", whitened, whitened, out=values[span])
        return values
