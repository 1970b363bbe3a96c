"""For errors in x: the point of a curve nearest to each measured one, and how the distances vary with the curve.

x is t, on the domain [-1, 1]. `vx` and `vy` are variances, and a `shift` is the true t less the measured one.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Matrix, OutCube, OutMatrix, Vector, kernel, routine

_MOST_STEPS = 100
_RESTARTS = 12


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
    work, sizes, total = np.zeros((4, terms + 1)), np.empty(terms), 0.0
    basis, basis_slopes, row, row_slopes = work[0], work[1], work[2], work[3]
    basis[0] = basis_slopes[1] = 1.0
    for k in range(terms):
        sizes[k] = abs(chebyshev[k])
    inner_bend = _curve(sizes, 1.0)[2]
    for i in range(first, min(last, points.shape[1])):
        t, y, vx, vy = points[0, i], points[1, i], points[2, i], points[3, i]
        shift, miss, slope, bend = _slide(chebyshev, t, y, vx, vy, found[0, i])
        least = (miss + slope * shift) ** 2 / (vy + vx * slope * slope)
        # Any nearer point lies within this reach. A bound on the bend there nearly always proves that there is none.
        reach = math.sqrt(vx * least)
        most_bend = inner_bend if abs(t) + reach <= 1 else _curve(sizes, abs(t) + reach)[2]
        if vx * (abs(miss) * most_bend - max(0.0, abs(slope) - most_bend * reach) ** 2) > vy:
            shift, miss, slope, bend = _slide(chebyshev, t, y, vx, vy, _search(chebyshev, t, y, vx, vy, reach, shift))
        residual, variance = miss + slope * shift, vy + vx * slope * slope
        found[0, i], found[1, i], found[2, i] = shift, residual, variance
        weight = 1 / variance
        pull = residual * weight
        total += pull * residual

        basis[1] = place = t + shift
        for k in range(2, terms):
            basis[k] = 2 * place * basis[k - 1] - basis[k - 2]
            basis_slopes[k] = 2 * (basis[k - 1] + place * basis_slopes[k - 1]) - basis_slopes[k - 2]
        stiffness = 1 - pull * bend * vx
        shrink = 1 / (stiffness * vy + vx * slope * slope)
        direct, mixed, sloped = stiffness * shrink, slope * pull * vx * shrink, pull * vy * pull * vx * shrink
        for j in range(free):
            along = turn = 0.0
            for k in range(terms):
                along, turn = along + directions[j, k] * basis[k], turn + directions[j, k] * basis_slopes[k]
            row[j], row_slopes[j] = along, turn
            sums[2, 0, j] += pull * along
            of_row, of_slopes = direct * along + mixed * turn, mixed * along - sloped * turn
            for k in range(j + 1):
                sums[0, j, k] += of_row * row[k] + of_slopes * row_slopes[k]
                sums[1, j, k] += weight * along * row[k]
    return total
