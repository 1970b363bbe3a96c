"""The exact interval of an unknown: how far x can move before the prediction band no longer holds the reading.

The band holds it where g = (curve - reading)² - (half-width of the band)² is negative, and g is a polynomial.
Each step expands g about the present place, and goes as far as an upper bound on g stays negative. So no
crossing is skipped, however narrow, and near one the steps are Newton's.
"""

import math

import numpy as np
from numba import njit

from polyfitd.numerics.arrays import Array

compiled = njit(cache=True, nogil=True, error_model="numpy")

_MOST_STEPS = 20_000


@compiled
def _expand(series: Array, t: float, direction: float, rows: Array, part: Array, g: Array) -> None:
    """Set g to the powers of h in series[0]² - sum(series[1:]²), at t + direction * h."""
    terms = series.shape[1]
    rows[0, 0], rows[1, 0], rows[1, 1] = 1.0, t, direction
    for k in range(2, terms):
        rows[k, 0] = 2 * t * rows[k - 1, 0] - rows[k - 2, 0]
        for j in range(1, k + 1):
            rows[k, j] = 2 * (t * rows[k - 1, j] + direction * rows[k - 1, j - 1]) - rows[k - 2, j]
    for j in range(len(g)):
        g[j] = 0.0
    for s in range(len(series)):
        for j in range(terms):
            total = 0.0
            for k in range(j, terms):
                total += series[s, k] * rows[k, j]
            part[j] = total
        for i in range(terms):
            signed = -part[i] if s else part[i]
            for j in range(terms):
                g[i + j] += signed * part[j]


@compiled
def _safe_step(g: Array) -> float:
    """The positive root of g without its negative terms above the first power, which is convex; or infinity."""
    h = math.sqrt(-g[0] / abs(g[2])) if g[2] else 1.0
    while 0 < h < math.inf:
        value = slope = 0.0
        for k in range(len(g) - 1, -1, -1):
            slope = slope * h + value
            value = value * h + (g[k] if k < 2 else max(g[k], 0.0))
        if not slope > 0:
            h *= 4
        elif abs(value) <= 1e-9 * slope * h:
            return h - value / slope
        else:
            h = min(h - value / slope, 4 * h)
    return h if h <= 0 else math.inf


@compiled
def band_edges(series: Array, t: Array, readings: Array, margins: Array) -> Array:
    """The ends (2, solutions) of the stretch around each t, infinite where it never closes.

    Row 0 of `series` (1 + free, terms) holds the curve's Chebyshev coefficients. The band's half-width is the
    root of the sum of the squares of the other rows' values, and of the reading's own margin.
    """
    terms, series, constant = series.shape[1], series.copy(), series[0, 0]
    edges, rows, part, g = np.empty((2, len(t))), np.zeros((terms, terms)), np.empty(terms), np.empty(2 * terms - 1)
    for i in range(len(t)):
        series[0, 0] = constant - readings[i]
        for side in range(2):
            direction, gone = 2.0 * side - 1, 0.0
            for _ in range(_MOST_STEPS):
                _expand(series, t[i] + direction * gone, direction, rows, part, g)
                g[0] -= margins[i] * margins[i]
                step = 0.0 if g[0] >= 0 else _safe_step(g)
                gone += step
                if not step > 1e-9 * gone:
                    break
            else:
                gone = math.inf
            edges[side, i] = t[i] + direction * gone
    return edges
