"""Huber and bisquare fits by iteratively reweighted least squares, with statsmodels' RLM conventions.

The start is the least-squares fit. The scale is median(|r|) / 0.6745, taken afresh at each step, and
the standard errors are Huber's "H1". Residuals here are multiplied by the root of their weight.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array, Mask
from polyfitd.numerics.design import Design
from polyfitd.numerics.factor import factorise, norm
from polyfitd.numerics.least_squares import least_squares, reduce
from polyfitd.numerics.solution import Robustness, Solution
from polyfitd.numerics.system import System
from polyfitd.refusal import Refusal

_NORMAL_MEDIAN = 0.6744897501960817  # of |r|, for unit normal r
_TOLERANCE = 1e-10  # on the change in the fit, in scales
_MOST_STEPS = 2000
_STEPS_BEFORE_DAMPING = 50


class RobustLoss(NamedTuple):
    """Functions of |r| / scale: the weight psi(r) / r, and the derivative of psi."""

    weight: Callable[[Array], Array]
    slope: Callable[[Array], Array]


def _bisquare_ratio(size: Array) -> Array:
    return np.minimum(size / 4.685, 1.0) ** 2


ROBUST_LOSSES = {
    "huber": RobustLoss(
        weight=lambda size: 1.345 / np.maximum(size, 1.345), slope=lambda size: np.where(size <= 1.345, 1.0, 0.0)
    ),
    "bisquare": RobustLoss(
        weight=lambda size: (1 - _bisquare_ratio(size)) ** 2,
        slope=lambda size: (1 - _bisquare_ratio(size)) * (1 - 5 * _bisquare_ratio(size)),
    ),
}


def robust(design: Design, system: System, loss: RobustLoss) -> Solution:
    chebyshev = system.chebyshev(system.solve())
    residuals = design.residuals(chebyshev)
    # Where the curve is 0 its own size says nothing of rounding, so the smallest y stands in.
    smallest_y = float(np.abs(design.y).min(where=design.y != 0, initial=max(design.largest_y, EPSILON)))
    typical_root_weight = 1.0 if design.weights is None else math.sqrt(median(design.weights))
    weighted, current, scale, converged, steps = design, system, math.inf, False, 0
    while not converged and steps < _MOST_STEPS:
        sizes = np.abs(design.root_weighted(residuals))
        rounding = 4 * EPSILON * max(float(np.abs(chebyshev).sum()), smallest_y)
        estimate = median(sizes) / _NORMAL_MEDIAN
        if estimate <= rounding * typical_root_weight:
            on_curve = np.abs(residuals) <= 64 * rounding
            solution = through_subset(design, system, on_curve) or _finish(weighted, current)
            solution.robustness, solution.iterations = Robustness(on_curve.astype(float), 0.0, None), steps
            return solution
        # A median can flip between two values for ever; averaging settles on the same fixed point.
        scale = (scale + estimate) / 2 if steps >= _STEPS_BEFORE_DAMPING else estimate
        weighted = design.reweighted(design.weighted(loss.weight(sizes / scale)))
        current, chebyshev = _step(weighted, system, chebyshev, residuals)
        before, residuals = residuals, design.residuals(chebyshev)
        before -= residuals
        change = norm(weighted.root_weighted(before)) / math.sqrt(design.size)
        converged = change <= max(_TOLERANCE * scale, min(rounding * typical_root_weight / 4, scale / 1000))
        steps += 1
    solution = _finish(weighted, current)
    solution.converged, solution.iterations = converged, steps
    solution.robustness = _robustness(design.root_weighted(solution.residuals), loss, len(system.target))
    return solution


def through_subset(design: Design, system: System, chosen: Mask) -> Solution | None:
    """The least-squares fit to some points, with residuals for all; None if they do not determine it."""
    if not chosen.any():
        return None
    subset = design.subset(chosen)
    try:
        fit = least_squares(subset, reduce(subset, system.parameterisation))
    except Refusal:
        design.deadline.check()
        return None
    residuals = design.residuals(fit.chebyshev)
    residuals[chosen] = fit.residuals
    return Solution(fit.chebyshev, fit.powers, residuals)


def median(values: Array) -> float:
    """As numpy.median, which partitions for three ranks and so misses numpy's fast path for one."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def _step(weighted: Design, system: System, chebyshev: Array, residuals: Array) -> tuple[System, Array]:
    """Fit the residuals rather than y, so that the error of the solve shrinks with the step."""
    factor = factorise(weighted.with_y(residuals))
    current = System(factor._replace(target=factor.target + factor.triangle @ chebyshev), system.parameterisation)
    try:
        current.require_determined(weighted)
    except Refusal as refusal:
        weighted.deadline.check()
        raise Refusal(
            refusal.code,
            f"The loss sets so many points aside as outliers that the rest do not determine order "
            f"{weighted.order}. Lower the order, or use the loss `absolute`.",
        ) from None
    directions = current.covariance_factor
    return current, chebyshev + directions @ (factor.target @ (factor.triangle @ directions))


def _finish(weighted: Design, current: System) -> Solution:
    fit = least_squares(weighted, current)
    return Solution(fit.chebyshev, fit.powers, fit.residuals)


def _robustness(residuals: Array, loss: RobustLoss, free: int) -> Robustness:
    sizes = np.abs(residuals)
    scale, count = median(sizes) / _NORMAL_MEDIAN, len(sizes)
    if not scale:
        return Robustness((sizes == 0) * 1.0, 0.0, None)
    sizes /= scale
    weights, slopes = loss.weight(sizes), loss.slope(sizes)
    mean_slope = float(slopes.mean())
    if count <= free or mean_slope <= 0:
        return Robustness(weights, scale, None)
    correction = 1 + free / count * float(slopes.var()) / mean_slope**2
    return Robustness(weights, scale, correction * scale * norm(weights * sizes) / math.sqrt(count - free) / mean_slope)
