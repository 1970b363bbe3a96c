"""From a design and a method to a fit in the caller's units."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array, overflow, require_finite
from polyfitd.numerics.inference.statistics import summarise
from polyfitd.numerics.inference.uncertainty import CoefficientErrors, Spread, coefficient_errors, error_scale
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.formula import write_formula
from polyfitd.numerics.polynomial.series import chebyshev_values, power_values
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.solvers.absolute import absolute
from polyfitd.numerics.solvers.descent.run import descend
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.least_squares import least_squares
from polyfitd.numerics.solvers.monotonic import monotonic
from polyfitd.numerics.solvers.robust import ROBUST_LOSSES, robust
from polyfitd.refusal import Refusal

_THROUGH_TOLERANCE = 1e-6  # of the size of y


@dataclass(slots=True)
class Method:
    loss: str = "squared"
    monotonic: str | None = None
    descent: DescentSettings | None = None


def solve(design: Design, system: System, method: Method) -> Solution:
    if method.descent:
        return descend(design, system, method.loss, method.descent)
    if method.monotonic:
        return monotonic(design, system, 1.0 if method.monotonic == "increasing" else -1.0)
    if method.loss == "squared":
        return least_squares(design, system)
    if method.loss == "absolute":
        return absolute(design, system)
    return robust(design, system, ROBUST_LOSSES[method.loss])


class Fit:
    def __init__(self, design: Design, system: System, solution: Solution, known_sigma: bool) -> None:
        self.design, self.system, self.solution = design, system, solution
        self.origin = system.parameterisation.constraints.origin
        self.coefficients = [float(power) + 0.0 for power in solution.powers]
        if not all(map(math.isfinite, self.coefficients)):
            raise overflow("A coefficient", "Set `origin` near x, rescale x or y, or lower the order.")
        self.chebyshev = require_finite(solution.chebyshev * design.y_scale, "The fit", "Send y in larger units.")
        self.statistics = summarise(design, system.parameterisation, solution, known_sigma)
        self.residuals = self._unscaled(solution.residuals)
        self._require_through_points()
        fitted = self._unscaled(design.y - solution.residuals)
        self.formula = write_formula(self.chebyshev, design.domain, self.coefficients, self.origin, fitted)

        self._error_scale = error_scale(design, solution, self.statistics, known_sigma)
        self.spread = None
        if self._error_scale is not None and self.statistics.residual_sd is not None:
            factor = system.covariance_factor * self._error_scale
            if known_sigma and not solution.robustness:
                self.spread = Spread(factor, 1.0, None)
            else:
                self.spread = Spread(factor, self.statistics.residual_sd, self.statistics.dof)

    @property
    def has_underflow(self) -> bool:
        pairs = zip(self.coefficients, self.solution.powers, strict=True)
        return any(abs(rounded) < sys.float_info.min and exact != rounded for rounded, exact in pairs)

    def coefficient_errors(self, confidence: float) -> CoefficientErrors | None:
        if self.spread is None or self._error_scale is None:
            return None
        factor = self.solution.power_covariance_factor(self.system)
        factor = factor * self._error_scale if self._error_scale else np.zeros_like(factor)
        return coefficient_errors(np.array(self.coefficients), factor, self.spread, confidence)

    def _unscaled(self, values: Array) -> Array:
        return values if self.design.y_scale == 1 else values * self.design.y_scale

    def _require_through_points(self) -> None:
        """The exact fit meets them, but its rounded coefficients may not, at a point far from the data."""
        through = self.system.parameterisation.constraints.through
        if not through:
            return
        x, y = np.array(through).T
        allowed = _THROUGH_TOLERANCE * max(np.abs(y).max(), self.design.largest_y * self.design.y_scale)
        forms = (
            chebyshev_values(self.chebyshev, self.design.domain, x, self.design.deadline),
            power_values(self.coefficients, self.origin, x, self.design.deadline),
        )
        is_met = np.any([np.abs(form - y) <= allowed for form in forms], axis=0)
        if not is_met.all():
            raise Refusal(
                "ill_conditioned",
                f"No float64 coefficients of order {self.design.order} pass through `through` point "
                f"{is_met.argmin()}: it is too far from the data. Lower the order, or move the point.",
            )
