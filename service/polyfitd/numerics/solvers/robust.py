"""Huber and bisquare fits by iteratively reweighted least squares, with statsmodels' RLM conventions.

The start is the least-squares fit. The scale is median(|r|) / 0.6745, taken afresh at each step, and
the standard errors are Huber's "H1", widened where the points are few.
Residuals here are multiplied by the root of their weight.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfitd.numerics.arrays import EPSILON, Array, Mask
from polyfitd.numerics.factor import Factor, factorise, norm
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solution import Robustness, Solution
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.numerics.solvers.least_squares import least_squares, reduce
from polyfitd.refusal import Refusal

_NORMAL_MEDIAN = 0.6744897501960817  # of |r|, for unit normal r
_TOLERANCE = 1e-10  # on the change in the fit, in scales
_MOST_STEPS = 2000
_PATIENCE = 40  # steps between attempts to hasten a slow run
_NEARLY_ZERO = 1e5  # roundings of y: a scale that is creeping towards 0 stops below this

# Chosen by simulation, so that 95% intervals cover at least 92% on normal noise.
_POINTS_PER_COEFFICIENT = 5
_INEFFICIENCY = 1.08  # of a robust fit's errors, beside those of least squares
_FALSE_ALARM = 0.005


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
    return resist_fill_values(design, system, partial(_reweight, loss=loss))


def _reweight(design: Design, system: System, far: Mask | None, loss: RobustLoss) -> Solution:
    start = system
    if far is not None:
        rest = design.subset(~far)
        start = _determined(rest, factorise(rest), system)
    chebyshev = start.chebyshev(start.solve())
    residuals, last_move = design.residuals(chebyshev), 0 * chebyshev
    # Where the curve is 0 its own size says nothing of rounding, so the smallest y stands in.
    smallest_y = float(np.abs(design.y).min(where=design.y != 0, initial=max(design.largest_y, EPSILON)))
    typical_root_weight = 1.0 if design.weights is None else math.sqrt(median(design.weights))
    weighted, current, scale, converged, steps = design, system, 0.0, False, 0
    while not converged and steps < _MOST_STEPS:
        sizes = np.abs(design.root_weighted(residuals))
        rounding = 4 * EPSILON * max(float(np.abs(chebyshev).sum()), smallest_y)
        estimate, is_slow = median(sizes) / _NORMAL_MEDIAN, steps >= _PATIENCE
        if estimate <= rounding * typical_root_weight:
            scale, converged = estimate, True
            break
        # A median can flip between two values for ever; averaging settles on the same fixed point.
        last_scale, scale = scale, (scale + estimate) / 2 if is_slow and steps % _PATIENCE else estimate
        weighted = design.reweighted(design.weighted(loss.weight(sizes / scale)))
        current, move = _step(weighted, system, chebyshev, residuals)
        change = max(norm(current.factor.triangle @ move) / math.sqrt(design.size), abs(scale - estimate) / 4)
        converged = change <= max(_TOLERANCE * scale, rounding / 4 * math.sqrt(weighted.total_weight / design.size))
        steps += 1
        leap = 1.0 if steps % _PATIENCE else _remaining_moves(last_move, move, scale / abs(last_scale - scale + 1e-300))
        chebyshev = chebyshev + leap * move
        residuals, last_move = design.residuals(chebyshev), move

    solution = None
    if scale <= _NEARLY_ZERO * rounding * typical_root_weight:
        solution = _on_exact_curve(design, system, residuals, scale / typical_root_weight, rounding)
    if solution is None:
        fit = least_squares(weighted, current)
        robustness = _robustness(design.root_weighted(fit.residuals), loss, len(system.target))
        solution = Solution(fit.chebyshev, fit.powers, fit.residuals, converged=converged, robustness=robustness)
    solution.iterations = steps
    return solution


def _remaining_moves(before: Array, last: Array, moves_to_zero_scale: float) -> float:
    """Aitken's extrapolation: moves that shrink by a steady ratio have a known sum."""
    ratio = float(last @ before / (before @ before))
    return max(1.0, min(0.99 / (1 - ratio), 0.9 * moves_to_zero_scale, 1e4)) if 0.5 < ratio < 1 else 1.0


def _on_exact_curve(design: Design, system: System, residuals: Array, scale: float, rounding: float) -> Solution | None:
    """The fit, if most points lie on one curve to rounding."""
    near = np.abs(residuals) <= 4 * scale + 64 * rounding
    solution = through_subset(design, system, near)
    if solution is None or median(np.abs(solution.residuals)) > rounding:
        return None
    solution.robustness = Robustness((np.abs(solution.residuals) <= 64 * rounding).astype(float), 0.0, None)
    return solution


def through_subset(design: Design, system: System, chosen: Mask) -> Solution | None:
    """The least-squares fit to some points, with residuals for all; None if they do not determine it."""
    if not chosen.any():
        return None
    subset = design.subset(chosen)
    try:
        fit = least_squares(subset, reduce(subset, system.parameterisation))
    except Refusal:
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
    """The change in the fit. Fitting the residuals, not y, makes the error of the solve shrink with the step."""
    factor = factorise(weighted.with_y(residuals))
    current = _determined(weighted, factor._replace(target=factor.target + factor.triangle @ chebyshev), system)
    directions = current.covariance_factor
    return current, directions @ (factor.target @ (factor.triangle @ directions))


def _determined(weighted: Design, factor: Factor, system: System) -> System:
    try:
        return System(factor, system.parameterisation).require_determined(weighted)
    except Refusal as refusal:
        raise Refusal(
            refusal.code,
            f"The loss sets so many points aside as outliers that the rest do not determine order "
            f"{weighted.order}. Lower the order, or use the loss `absolute`.",
        ) from None


def _robustness(residuals: Array, loss: RobustLoss, free: int) -> Robustness:
    sizes = np.abs(residuals)
    scale, count = median(sizes) / _NORMAL_MEDIAN, len(sizes)
    if not scale:
        return Robustness((sizes == 0) * 1.0, 0.0, None)
    sizes /= scale
    weights, slopes = loss.weight(sizes), loss.slope(sizes)
    mean_slope = float(slopes.mean())
    # A loss that gives some points no weight lets a very supple curve drop its end points and swing far from them.
    can_swing = free > 12 and count < 4 * free and not loss.weight(np.array([1e6])).any()
    if count <= free or mean_slope <= 0 or can_swing:
        return Robustness(weights, scale, None)
    correction = 1 + free / count * float(slopes.var()) / mean_slope**2
    error_scale = correction * scale * norm(weights * sizes) / math.sqrt(count - free) / mean_slope
    # With few points to a coefficient, the curve can hug half of them by chance, and both scales are then far too
    # small. The plain sd is not fooled, so they are raised to it, by a share that fades as the points multiply.
    plain_sd = scale * _sd_without_sure_outliers(sizes, free)
    share = min(1.0, (_POINTS_PER_COEFFICIENT * (free + 3) / count) ** 2)

    def raised(value: float, floor: float) -> float:
        return math.hypot(math.sqrt(1 - share) * value, math.sqrt(share) * max(value, floor))

    return Robustness(weights, raised(scale, plain_sd), raised(error_scale, _INEFFICIENCY * plain_sd))


def _sd_without_sure_outliers(sizes: Array, free: int) -> float:
    """Take residuals from the smallest up, until Student's t says that the next cannot be noise like them."""
    ordered, fewest = np.sort(sizes), max(len(sizes) // 2, free) + 1
    dofs = np.arange(fewest, len(sizes) + 1.0) - free
    sds = np.sqrt(np.cumsum(ordered**2)[fewest - 1 :] / dofs)
    ratios = ordered[fewest:] / sds[:-1]
    tail = _FALSE_ALARM / len(sizes) ** 2  # the fit chose these residuals from many, so the test is strict
    for last in np.flatnonzero(ratios > -special.ndtri(tail)):
        if special.stdtr(dofs[last], -ratios[last]) < tail:
            return float(sds[last])
    return float(sds[-1])
