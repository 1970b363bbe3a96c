"""Standard errors, intervals, bands and per-point diagnostics, in the caller's units. NaN stands for undefined."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfitd.numerics.arrays import EPSILON, Array, require_finite
from polyfitd.numerics.factor import row_norms
from polyfitd.numerics.inference.statistics import Statistics
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.bands import quantile
from polyfitd.numerics.solution import Solution


@dataclass(slots=True)
class Spread:
    """What bands need. The Chebyshev coefficients have the covariance factor @ factor.T."""

    factor: Array
    residual_sd: float  # of a new measurement of weight 1
    dof: int | None  # None for the normal law


class CoefficientErrors(NamedTuple):
    standard_errors: Array
    p_values: Array
    low: Array
    high: Array
    covariance: Array | None


class Diagnostics(NamedTuple):
    leverage: Array
    studentized_residuals: Array
    cooks_distance: Array


def error_scale(design: Design, solution: Solution, statistics: Statistics, known_sigma: bool) -> float | None:
    """What multiplies the unit-variance factors, or None where the textbook formula does not hold."""
    if statistics.residual_sd is None:
        return None
    if solution.robustness and solution.robustness.error_scale:
        return solution.robustness.error_scale * design.y_scale
    return (1.0 if known_sigma else statistics.residual_sd) / design.root_weight_scale


def coefficient_errors(coefficients: Array, factor: Array, spread: Spread, confidence: float) -> CoefficientErrors:
    """`factor` is to the reported coefficients what `spread.factor` is to the Chebyshev ones."""
    errors = row_norms(factor)
    margins = errors * quantile(spread.dof or math.inf, confidence)
    magnitudes, sizes = np.abs(coefficients), errors.tolist()
    require_finite(magnitudes + margins, "A coefficient's interval", "Set `origin` near x, or rescale x.")
    ratios = -magnitudes / errors
    tails = special.ndtr(ratios) if spread.dof is None else special.stdtr(float(spread.dof), ratios)
    p_values = np.asarray(tails + tails, float)
    if 0 in sizes:
        p_values[errors == 0] = np.nan
    is_in_range = all(size == 0 or 1e-153 < size < 1e154 for size in sizes)
    covariance = factor.dot(factor.T) if is_in_range else None
    return CoefficientErrors(errors, p_values, coefficients - margins, coefficients + margins, covariance)


def leverage_gap(design: Design, system: System) -> float:
    """A leverage this near to 1 is 1, to the accuracy of the factor."""
    return min(1e-3, max(1e-13 * math.sqrt(design.size), 16 * EPSILON * system.condition))


def diagnose(design: Design, system: System, solution: Solution, spread: Spread | None) -> Diagnostics:
    leverage = design.weighted(design.variances(system.covariance_factor))
    leverage[leverage > 1 - leverage_gap(design, system)] = 1.0
    if spread is None or not spread.residual_sd:
        return Diagnostics(leverage, np.full(design.size, np.nan), np.full(design.size, np.nan))
    remainder = np.where(leverage < 1, 1 - leverage, np.nan)
    studentized = design.root_weighted(solution.residuals) / np.sqrt(remainder)
    studentized *= design.misfit_scale / spread.residual_sd
    return Diagnostics(leverage, studentized, studentized**2 * leverage / (remainder * len(system.target)))
