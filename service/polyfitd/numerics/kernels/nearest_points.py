"""For errors in x: the point of a curve nearest to each measured one, and how the distances vary with the curve.

x is t, on the domain [-1, 1]. `vx` and `vy` are variances, and a `shift` is the true t less the measured one.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Matrix, OutCube, OutMatrix, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import tally

_MOST_STEPS = 100
_RESTARTS = 12
_BLOCK = 128


@routine
def _curve(chebyshev: Array, t: float) -> tuple[float, float, float]:
    """The value, and the first two derivatives, by Clenshaw's recurrence."""
    value = value_before = slope = slope_before = bend = bend_before = 0.0
    for k in range(len(chebyshev) - 1, 0, -1):
        bend, bend_before = 4 * slope + 2 * t * bend - bend_before, bend
        slope, slope_before = 2 * value + 2 * t * slope - slope_before, slope
        value, value_before = chebyshev[k] + 2 * t * value - value_before, value
    return chebyshev[0] + t * value - value_before, value + t * slope - slope_before, 2 * slope + t * bend - bend_before


@routine
def _slide(
    chebyshev: Array, t: float, y: float, vx: float, vy: float, shift: float
) -> tuple[float, float, float, float]:
    """Newton's method, down to a local minimum of the distance: the shift, miss in y, slope and bend there."""
    step, least = 0.0, math.inf
    for _ in range(_MOST_STEPS):
        value, slope, bend = _curve(chebyshev, t + shift)
        miss = y - value
        distance = vy * shift * shift + vx * miss * miss
        if distance > least and step * step > 1e-12 * vx:
            step /= 2
            shift -= step
            continue
        plain = vy + vx * slope * slope
        curved = plain - vx * miss * bend
        step, least = (vx * slope * miss - vy * shift) / (curved if curved > 0.01 * plain else plain), distance
        shift += step
        if not step * step > 1e-12 * vx + 1e-30:
            return shift, miss - step * slope, slope + step * bend, bend
    return shift, miss, slope, bend


@routine
def _search(chebyshev: Array, t: float, y: float, vx: float, vy: float, reach: float, best: float) -> float:
    """The shift to the nearest of the local minima that starts across the reach lead to, and the `best` so far."""
    least = vy * best * best + vx * (y - _curve(chebyshev, t + best)[0]) ** 2
    for k in range(_RESTARTS):
        shift, miss, _, _ = _slide(chebyshev, t, y, vx, vy, reach * (2 * k / (_RESTARTS - 1) - 1))
        distance = vy * shift * shift + vx * miss * miss
        if distance < least:
            least, best = distance, shift
    return best


@routine
def _fill_rows(t: Array, directions: Array, basis: Array, rows: Array) -> None:
    """Set the values [0] and slopes [1] at each t of the `basis` (2, T, block) and its directions (2, F, block)."""
    free, terms = directions.shape
    for i in range(len(t)):
        basis[0, 0, i], basis[1, 0, i], basis[0, 1, i], basis[1, 1, i] = 1.0, 0.0, t[i], 1.0
    for k in range(2, terms):
        for i in range(len(t)):
            basis[0, k, i] = 2 * t[i] * basis[0, k - 1, i] - basis[0, k - 2, i]
        for i in range(len(t)):
            basis[1, k, i] = 2 * (basis[0, k - 1, i] + t[i] * basis[1, k - 1, i]) - basis[1, k - 2, i]
    for part in range(2):
        for j in range(free):
            row = rows[part, j]
            for i in range(len(t)):
                row[i] = 0.0
            for k in range(terms):
                share, values = directions[j, k], basis[part, k]
                for i in range(len(t) if share else 0):
                    row[i] += share * values[i]


@routine
def _add_products(rows: Array, factors: Array, count: int, sums: Array) -> None:
    weight, pull, direct, mixed, sloped = factors[0], factors[1], factors[2], factors[3], factors[4]
    for j in range(rows.shape[1]):
        along, turn = rows[0, j], rows[1, j]
        for k in range(j + 1):
            other_along, other_turn, curvature, information, descent = rows[0, k], rows[1, k], 0.0, 0.0, 0.0
            for i in range(count):
                of_along, of_turn = direct[i] * along[i] + mixed[i] * turn[i], mixed[i] * along[i] - sloped[i] * turn[i]
                curvature = tally(curvature, of_along * other_along[i] + of_turn * other_turn[i])
                information = tally(information, weight[i] * along[i] * other_along[i])
                descent = tally(descent, pull[i] * along[i])
            sums[0, j, k] += curvature
            sums[1, j, k] += information
        sums[2, 0, j] += descent


@kernel
def measure_distances(
    points: Matrix, chebyshev: Vector, directions: Matrix, first: int, last: int, found: OutMatrix, sums: OutCube
) -> float:
    """Chi squared of these points, where `points` (4, N) holds t, y, vx and vy.

    `found` (3, N) gets each shift, which is also where the search starts, and the residual and variance of the problem
    made linear there. Along the `directions` (F, T) of the coefficients, `sums` (3, F, F) gains the lower triangles of
    half the Hessian and of the inverse covariance, and in [2, 0] minus half the gradient.
    """
    free, terms = directions.shape
    basis, rows, factors = np.empty((2, terms, _BLOCK)), np.empty((2, free, _BLOCK)), np.empty((6, _BLOCK))
    sizes, total, last = np.empty(terms), 0.0, min(last, points.shape[1])
    for k in range(terms):
        sizes[k] = abs(chebyshev[k])
    inner_bend = _curve(sizes, 1.0)[2]
    for start in range(first, last, _BLOCK):
        count = min(_BLOCK, last - start)
        for b in range(count):
            i = start + b
            t, y, vx, vy = points[0, i], points[1, i], points[2, i], points[3, i]
            shift, miss, slope, bend = _slide(chebyshev, t, y, vx, vy, found[0, i])
            # Any nearer point lies within this reach. A bound on the bend there nearly always proves that none does.
            reach = math.sqrt(vx * (miss + slope * shift) ** 2 / (vy + vx * slope * slope))
            most_bend = inner_bend if abs(t) + reach <= 1 else _curve(sizes, abs(t) + reach)[2]
            if vx * (abs(miss) * most_bend - max(0.0, abs(slope) - most_bend * reach) ** 2) > vy:
                nearest = _search(chebyshev, t, y, vx, vy, reach, shift)
                shift, miss, slope, bend = _slide(chebyshev, t, y, vx, vy, nearest)
            residual, variance = miss + slope * shift, vy + vx * slope * slope
            found[0, i], found[1, i], found[2, i] = shift, residual, variance
            factors[0, b] = weight = 1 / variance
            factors[1, b] = pull = residual * weight
            total += pull * residual
            # What is left of the Hessian once the shift is eliminated.
            stiffness = 1 - pull * bend * vx
            shrink = 1 / (stiffness * vy + vx * slope * slope)
            factors[2, b], factors[3, b] = stiffness * shrink, slope * pull * vx * shrink
            factors[4, b], factors[5, b] = pull * vy * pull * vx * shrink, t + shift
        _fill_rows(factors[5][:count], directions, basis, rows)
        _add_products(rows, factors, count, sums)
    return total
