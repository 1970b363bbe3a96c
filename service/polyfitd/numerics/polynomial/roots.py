"""Every real x in a range at which a polynomial takes given values.

Between its turning points a polynomial is monotonic, so each piece holds at most one solution, found by
Newton's method inside a bracket. The turning points are the derivative's roots, found the same way.
Eigenvalue methods cannot tell a tangency from a near miss, and need one solve for each value.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import EPSILON, Array, Indices, Mask, overflow, spans
from polyfitd.numerics.polynomial.series import Series

_LARGEST = float(np.finfo(float).max)
_TANGENCY = 4  # in roundings of y
_TABLE = 33  # samples of a piece, from which Newton's method starts
_MOST_STEPS = 200


@dataclass(frozen=True)
class Roots:
    """One entry per solution, sorted by the value solved for and then by x."""

    owners: Indices
    x: Array
    tangent: Mask


def solve(
    series: Series,
    values: Array,
    x_range: tuple[float, float],
    deadline: Deadline,
    check_count: Callable[[int], None] = lambda count: None,
) -> Roots:
    """`check_count` is told of each lot of solutions before any is computed. The range may be infinite."""
    low, high = np.clip(series.to_local(np.array(x_range)), -_LARGEST, _LARGEST)
    roots = _solve_locally(_trimmed(series), values, low, high, deadline, check_count)
    return replace(roots, x=np.clip(series.from_local(roots.x), *x_range) + 0.0)


def _trimmed(series: Series) -> Series:
    return replace(series, coefficients=series.coefficients[: np.flatnonzero(series.coefficients).max(initial=0) + 1])


def _solve_locally(
    series: Series,
    values: Array,
    low: float,
    high: float,
    deadline: Deadline,
    check_count: Callable[[int], None] = lambda count: None,
) -> Roots:
    turning = _turning_points(series, low, high, deadline)
    edges = np.unique(np.concatenate(([low, high], turning)))
    heights, slack = series.at_local(edges), _TANGENCY * series.rounding(edges)
    if np.isnan(heights).any():
        raise overflow("The polynomial in this range", "Narrow `x_min` and `x_max`.")
    slack[~np.isfinite(slack) | (np.abs(edges) == _LARGEST)] = 0.0

    touches: list[tuple[int, Indices]] = []
    crossings: list[tuple[int, Indices]] = []
    side = np.full(len(values), np.nan)
    for edge, height in enumerate(heights):
        deadline.check()
        before, side = side, np.where(np.abs(height - values) <= slack[edge], 0.0, np.sign(height - values))
        touches.append((edge, np.flatnonzero((side == 0) & (before != 0))))  # a flat run counts once
        crossings.append((edge, np.flatnonzero(before * side < 0)))
        check_count(len(touches[-1][1]) + len(crossings[-1][1]))

    parts = []
    for (edge, crossing), (_, touching) in zip(crossings, touches, strict=True):
        for span in spans(len(crossing), deadline):
            found = _bracketed(series, values[crossing[span]], edges[edge - 1], edges[edge])
            parts.append((crossing[span], found, np.zeros(len(found), bool)))
        parts.append((touching, np.full(len(touching), edges[edge]), np.full(len(touching), edges[edge] in turning)))
    owners, t, tangent = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    return Roots(owners[order], t[order], tangent[order])


def _turning_points(series: Series, low: float, high: float, deadline: Deadline) -> Array:
    if len(series.coefficients) <= 2:
        return np.empty(0)
    # Differentiating multiplies by up to 2 * order², which must not overflow.
    size = np.abs(series.coefficients).max()
    derivative = replace(series, coefficients=series.coefficients / (2.0**13 if size > 1e300 else 1)).local_derivative()
    return _solve_locally(_trimmed(derivative), np.zeros(1), low, high, deadline).x


def _bracketed(series: Series, values: Array, start: float, end: float) -> Array:
    """The t between start and end at which a monotonic piece takes each value."""
    derivative = series.local_derivative()
    fractions = np.linspace(0, 1, _TABLE)
    table = start * (1 - fractions) + end * fractions
    heights = series.at_local(table)
    sign = 1.0 if heights[-1] > heights[0] else -1.0
    t = np.interp(sign * values, sign * heights, table)
    low, high, last_step = np.full(len(t), start), np.full(len(t), end), np.full(len(t), np.inf)
    t = np.where((low < t) & (t < high), t, _halfway(low, high))
    if start < 0 < end:  # Newton's method would only creep towards a root at 0
        t[values == series.at_local(np.zeros(1))] = 0.0
    roots, pending = np.empty(len(t)), np.arange(len(t))
    for _ in range(_MOST_STEPS):
        miss = series.at_local(t) - values
        past = sign * miss > 0
        low, high = np.where(past, low, t), np.where(past, t, high)
        newton = t - miss / derivative.at_local(t)
        inside = (low <= newton) & (newton <= high)
        roots[pending] = np.where(inside, newton, t)
        settled = np.isfinite(miss) & (np.abs(miss) <= series.rounding(t))
        settled |= high - low <= 2 * EPSILON * np.abs(t) + 1e-323
        if settled.all():
            break
        step = np.abs(newton - t)
        following = np.where(inside & (step > 0) & (step < last_step / 4), newton, _halfway(low, high))
        last_step = np.abs(following - t)
        t, low, high, last_step, values = (array[~settled] for array in (following, low, high, last_step, values))
        pending = pending[~settled]
    return roots


def _halfway(low: Array, high: Array) -> Array:
    """The middle in the ordering of all float64, so that 64 halvings close any bracket."""
    ranks = sum(np.abs(end).view(np.int64) // 2 * np.sign(end).astype(np.int64) for end in (low, high))
    return np.clip(np.copysign(np.abs(ranks).view(np.float64), ranks), low, high)
