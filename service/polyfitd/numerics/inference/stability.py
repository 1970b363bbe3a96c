"""Whether the points pin a curve down between them, and whether the residuals look independent."""

import math
from functools import cache

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.chebyshev import fill_rows
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System

_MOST_WOBBLE = 2.5  # the curve's largest standard error, in those of one reading
_MOST_SWING = 0.25  # of the height of the data
_BEYOND_DOUBT = 3.1  # standard deviations: once in a thousand


@cache
def _grid_rows(terms: int) -> Array:
    return fill_rows(np.cos(np.linspace(0, np.pi, 8 * terms + 1)), np.empty((terms, 8 * terms + 1)))


def is_pinned_down(design: Design, system: System, chebyshev: Array) -> bool:
    """Either the curve is nowhere much less certain than a reading, or the readings are too good for that to matter."""
    if design.order < 2:
        return True
    factor = system.covariance_factor
    largest_error = math.sqrt(np.square(factor.T @ _grid_rows(len(factor))).sum(axis=0).max())
    if largest_error * math.sqrt(design.total_weight / design.size) <= _MOST_WOBBLE:
        return True
    leverage, residuals = design.weighted(design.variances(factor)), np.abs(design.residuals(chebyshev))
    wobble = largest_error
    if design.weights is not None:  # the least precise reading that has a say in the fit
        wobble *= math.sqrt(design.weights[leverage >= leverage.mean() / 100].min())
    is_exact = design.size > factor.shape[1] and residuals.max() <= 64 * EPSILON * np.abs(chebyshev).sum()
    # Points that the curve must follow have no residual to speak of; their error shows when they are left out.
    left_out = residuals / (1 - leverage) if leverage.max() < 1 - 1e-9 else np.array(math.inf)
    return bool(wobble <= _MOST_WOBBLE or is_exact or wobble * left_out.max() < _MOST_SWING * np.ptp(design.y))


def serial_correlation(design: Design, residuals: Array) -> tuple[float | None, bool]:
    """Durbin and Watson's statistic if x is sorted, and whether neighbours are correlated beyond doubt."""
    steps, errors = np.diff(design.x), design.root_weighted(residuals)
    if not len(steps) or steps.min() < 0 < steps.max() or not (total := float(errors @ errors)):
        return None, False
    products = errors[1:] * errors[:-1] / total * (steps != 0)
    # Its spread is 1 / sqrt(n) for even noise, and the products' own where the noise is uneven.
    spread = max(1 / math.sqrt(design.size), math.sqrt(products @ products))
    return float(np.square(np.diff(errors)).sum() / total), bool(products.sum() > _BEYOND_DOUBT * spread)
