"""What every solver returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.linear.system import System


@dataclass(frozen=True, slots=True)
class History:
    epochs: list[int]
    mean_losses: list[float]


@dataclass(frozen=True, slots=True)
class Robustness:
    weights: Array
    scale: float  # the sd of a new point of weight 1
    error_scale: float | None  # takes the place of the residual sd in the standard errors


@dataclass(slots=True)
class Solution:
    """`powers` and `history` are in the caller's units, the rest in the design's scaled units."""

    chebyshev: Array
    powers: Sequence[Decimal | float]
    residuals: Array
    is_least_squares: bool = False  # the plain optimum, for which the textbook statistics hold
    converged: bool = True
    iterations: int = 0
    power_factor: Array | None = None
    robustness: Robustness | None = None
    history: History | None = None

    def power_covariance_factor(self, system: System) -> Array:
        """G, where G G' is the covariance of the reported coefficients for unit variance."""
        if self.power_factor is None:
            self.power_factor = system.parameterisation.power_directions(system.inverse)
        return self.power_factor
