"""The exact interval of an unknown: how far x can move before the prediction band no longer holds the reading.

The band holds it where g = (curve - reading)² - (half-width of the band)² is negative, and g is a polynomial.
Each step expands g about the present place, and goes as far as an upper bound on g stays negative. So no
crossing is skipped, however narrow, and near one the steps are Newton's.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import (
    Cube,
    Flags,
    Integers,
    Matrix,
    OutIntegers,
    OutMatrix,
    Vector,
    kernel,
    routine,
)
from polyfitd.numerics.kernels.double_double import power_of_two_below
from polyfitd.numerics.kernels.roots import probe
from polyfitd.numerics.kernels.series import UNBOUNDED, in_quadrature, largest_entry, to_local

_MOST_STEPS = 20_000


@routine
def _expand(
    series: Array, terms: int, quantile: float, t: float, direction: float, rows: Array, part: Array, g: Array
) -> None:
    """Set g to the powers of h in series[0]² - quantile² * sum(series[1:]²), at t + direction * h."""
    rows[0, 0], rows[1, 0], rows[1, 1] = 1.0, t, direction
    for k in range(2, terms):
        rows[k, 0] = 2 * t * rows[k - 1, 0] - rows[k - 2, 0]
        for j in range(1, k + 1):
            rows[k, j] = 2 * (t * rows[k - 1, j] + direction * rows[k - 1, j - 1]) - rows[k - 2, j]
    for j in range(2 * terms - 1):
        g[j] = 0.0
    for s in range(len(series)):
        for j in range(terms):
            total = 0.0
            for k in range(j, terms):
                total += series[s, k] * rows[k, j]
            part[j] = total
        for i in range(terms):
            signed = -quantile * quantile * part[i] if s else part[i]
            for j in range(terms):
                g[i + j] += signed * part[j]


@routine
def _safe_step(g: Array, degree: int) -> float:
    """The positive root of g without its negative terms above the first power, which is convex; or infinity."""
    h = math.sqrt(-g[0] / abs(g[2])) if g[2] else 1.0
    if g[1] > 0:  # near a crossing, the root of the first three terms is all but the answer
        h = -2 * g[0] / (g[1] + in_quadrature(g[1], 2 * math.sqrt(-g[0]) * math.sqrt(max(g[2], 0.0))))
    while 0 < h < math.inf:
        value = slope = 0.0
        for k in range(degree, -1, -1):
            slope = slope * h + value
            value = value * h + (g[k] if k < 2 else max(g[k], 0.0))
        if not slope > 0:
            h *= 4
        elif abs(value) <= 1e-9 * slope * h:
            return h - value / slope
        else:
            h = min(h - value / slope, 4 * h)
    return h if h <= 0 else math.inf


@routine
def _load(coefficients: Matrix, factors: Cube, s: int, quantile: float, series: Array) -> tuple[int, float]:
    """Set series[0] to the curve and the other rows to the factor's columns. Returns the terms in use, and the unit."""
    largest, terms = quantile * largest_entry(factors, s), 2
    for k in range(series.shape[1]):
        largest = max(largest, abs(coefficients[s, k]))
    unit = power_of_two_below(max(largest, 1e-300))  # keeps the squares in range
    for k in range(series.shape[1]):
        for row in range(len(series)):
            series[row, k] = (factors[s, k, row - 1] if row else coefficients[s, k]) / unit
            if series[row, k] != 0 and k >= terms:
                terms = k + 1
    return terms, unit


@kernel
def fill_intervals(
    coefficients: Matrix,
    domains: Matrix,
    factors: Cube,
    quantiles: Vector,
    noise_scales: Vector,
    noise: Vector,
    noise_power: int,
    y: Vector,
    owners: Integers,
    x: Vector,
    tangents: Flags,
    is_exact: bool,
    out: OutMatrix,
    flags: OutIntegers,
    start: int,
    stop: int,
) -> None:
    """Set out (3, solutions) to the low end, high end and standard error of solutions `start` to `stop`, or to NaN.

    The other arguments are those of `fill_bands` and `find_solutions`, but `noise` has a value for each solution, or
    one for all. Away from the solution, the variance of the new measurement goes as x to `noise_power`: 0, 1 or 2.
    """
    width = coefficients.shape[1]
    series, rows = np.empty((1 + factors.shape[2], width)), np.empty((width, width))
    part, g = np.empty(width), np.empty(2 * width - 1)
    for k in range(width):
        for j in range(width):
            rows[k, j] = 0.0
    loaded, terms, unit, is_powers = -1, width, 1.0, np.bool_(False)
    for i in range(start, stop):
        s, j = divmod(owners[i], len(y))
        low, high, quantile = domains[s, 0], domains[s, 1], quantiles[s]
        scatter = noise_scales[s] * noise[i if len(noise) > 1 else 0]
        if quantile != quantile or scatter != scatter:
            out[0, i] = out[1, i] = out[2, i] = math.nan
            continue
        if s != loaded:
            loaded, (terms, unit) = s, _load(coefficients, factors, s, quantile, series)
        series[0, 0] = coefficients[s, 0] / unit - y[j] / unit
        t, half = to_local(x[i], low, high, is_powers), (high - low) / 2  # type: ignore[arg-type]
        new = error = scatter / unit
        for row in range(len(series) - 1, -1, -1):
            value, slope, _ = probe(series[row], terms, is_powers, t)  # type: ignore[arg-type]
            error = in_quadrature(error, value) if row else error / abs(slope) * half
        out[2, i] = error if error < math.inf and not tangents[i] else math.nan
        for side in range(2):
            direction, gone = 2.0 * side - 1, 0.0
            for _ in range(_MOST_STEPS if is_exact else 0):
                _expand(series, terms, quantile, t + direction * gone, direction, rows, part, g)
                width_here, growth = quantile * new, direction * half / x[i] if noise_power else 0.0
                if noise_power == 2:
                    width_here, growth = width_here * (1 + growth * gone), width_here * growth
                    g[0] -= width_here**2
                    g[1] -= 2 * width_here * growth
                    g[2] -= growth**2
                else:
                    g[0] -= width_here**2 * (1 + growth * gone)
                    g[1] -= width_here**2 * growth
                step = 0.0 if g[0] >= 0 else _safe_step(g, 2 * terms - 2)
                gone += step
                if not step > 1e-6 * gone:  # the next step would be about its square
                    break
            else:
                gone = math.inf
            end = x[i] + direction * (gone * half if is_exact else quantile * out[2, i])
            if not abs(end) < math.inf:
                end = math.nan
                flags[s] |= UNBOUNDED
            out[side, i] = end
