"""Values, derivatives, integrals and bands of S polynomials.

A row of `coefficients` (S, terms) may end in zeros. It is a Chebyshev series in t, which is x mapped from its row of
`domains` (S, 2) to [-1, 1]; or with `is_powers`, a sum of powers of t = x - domain[0].

`x` is (S, k), or (1, k) to ask all the same. A call answers questions `start` to `stop`, where question j of series s
is number s * k + j, so that the caller can look at the clock in between. What it notices goes into `flags[s]`.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import (
    Cube,
    Matrix,
    OutCube,
    OutIntegers,
    OutMatrix,
    OutVector,
    Vector,
    kernel,
    routine,
)

OVERFLOW = 1  # an answer is not finite
OUTSIDE = 2  # an x is outside the domain
CONSTANT = 4  # so it has no inverse
EMPTY_RANGE = 8  # x_min is above x_max
UNSOLVED = 16  # a y has no solution
UNBOUNDED = 32  # an interval has an open side
BAND_OVERFLOW = 64
NO_WEIGHT = 128  # a new measurement has none that is positive and finite

_BLOCK = 256  # points at a time: the recurrences then run in vector registers, from the nearest cache


@routine
def to_local(x: float, low: float, high: float, is_powers: bool) -> float:
    """Subtracting before scaling keeps every digit of an x that is far from zero."""
    return x - low if is_powers else ((x - low) - (high - x)) / (high - low)


@routine
def is_outside(x: float, low: float, high: float) -> bool:
    slack = 1e-12 * (high - low)
    return (x < low - slack) | (x > high + slack)


@routine
def copy_trimmed(source: Matrix, row: int, c: Array) -> int:
    """Copy a row, and count its terms without the zeros at its end, which would make NaN of an infinite t."""
    terms = 1
    for k in range(source.shape[1]):
        c[k] = source[row, k]
        if c[k] != 0:
            terms = k + 1
    return terms


@routine
def differentiate(c: Array, terms: int, is_powers: bool, x_per_t: float) -> int:
    """In place; returns the terms that are left."""
    above, carried, next_carried = c[terms - 1], 0.0, 0.0
    c[terms - 1] = 0.0
    for k in range(terms - 1, 0, -1):
        slope = k * above if is_powers else 2 * k * above + carried
        above, carried, next_carried = c[k - 1], next_carried, slope
        c[k - 1] = (slope / 2 if k == 1 and not is_powers else slope) / x_per_t
    return terms - 1 if terms > 1 else 1


@routine
def _sum_block(c: Array, terms: int, is_powers: bool, t: Array, size: int, y: Array, before: Array) -> None:
    """Set y[:size] to the values at t, by Horner's rule or Clenshaw's."""
    top = c[terms - 1]
    for j in range(size):
        y[j], before[j] = top, 0.0
    for k in range(terms - 2, -1, -1):
        term, twice = c[k], 2.0 if k else 1.0
        if is_powers:
            for j in range(size):
                y[j] = term + y[j] * t[j]
        else:
            for j in range(size):
                y[j], before[j] = (term - before[j]) + y[j] * (twice * t[j]), y[j]


@routine
def _next_block(x: Matrix, domains: Matrix, is_powers: bool, at: int, stop: int, t: Array) -> tuple[int, int, int, int]:
    """Fill t for a run of questions to one series. Returns that series, the first question, how many, and flags."""
    s = at // x.shape[1]
    first = at - s * x.shape[1]
    size, low, high, outside = min(_BLOCK, x.shape[1] - first, stop - at), domains[s, 0], domains[s, 1], 0
    points = x[s if len(x) > 1 else 0, first:]
    for j in range(size):
        t[j] = to_local(points[j], low, high, is_powers)
        outside |= is_outside(points[j], low, high)
    return s, first, size, OUTSIDE if outside and not is_powers else 0


@routine
def _store(y: Array, size: int, out: Array) -> bool:
    """Returns whether any overflowed; those become NaN. Adding 0 turns -0 into 0."""
    overflowed = 0
    for j in range(size):
        is_finite = abs(y[j]) < math.inf
        out[j] = y[j] + 0.0 if is_finite else math.nan
        overflowed |= not is_finite
    return overflowed != 0


@kernel
def fill_values(
    coefficients: Matrix,
    domains: Matrix,
    is_powers: bool,
    x: Matrix,
    derivative: int,
    out: OutMatrix,
    flags: OutIntegers,
    start: int,
    stop: int,
) -> None:
    c, t, y, before = np.empty(coefficients.shape[1]), np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    while start < stop:
        s, first, size, noticed = _next_block(x, domains, is_powers, start, stop, t)
        terms = copy_trimmed(coefficients, s, c)
        for _ in range(derivative):
            terms = differentiate(c, terms, is_powers, 1.0 if is_powers else (domains[s, 1] - domains[s, 0]) / 2)
        _sum_block(c, terms, is_powers, t, size, y, before)
        flags[s] |= noticed | OVERFLOW * _store(y, size, out[s, first:])
        start += size


@kernel
def fill_integrals(
    coefficients: Matrix,
    domains: Matrix,
    is_powers: bool,
    x: Matrix,
    x_from: Matrix,
    rule: Matrix,
    out: OutMatrix,
    flags: OutIntegers,
    start: int,
    stop: int,
) -> None:
    """By the Gauss-Legendre `rule` of (node, weight) on [0, 1]: exact, and no cancellation over a short interval."""
    c, t, y, before = np.empty(coefficients.shape[1]), np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    nodes, means = np.empty(_BLOCK), np.empty(_BLOCK)
    while start < stop:
        s, first, size, noticed = _next_block(x, domains, is_powers, start, stop, t)
        terms, begin = copy_trimmed(coefficients, s, c), x_from[s if len(x_from) > 1 else 0, 0]
        t_begin = to_local(begin, domains[s, 0], domains[s, 1], is_powers)
        if is_outside(begin, domains[s, 0], domains[s, 1]) and not is_powers:
            noticed = OUTSIDE
        for i in range(len(rule)):
            for j in range(size):
                nodes[j] = t_begin + (t[j] - t_begin) * rule[i, 0]
            _sum_block(c, terms, is_powers, nodes, size, y, before)
            for j in range(size):
                means[j] = (means[j] if i else 0.0) + rule[i, 1] * y[j]
        for j in range(size):
            means[j] *= x[s if len(x) > 1 else 0, first + j] - begin
        flags[s] |= noticed | OVERFLOW * _store(means, size, out[s, first:])
        start += size


@routine
def largest_entry(factors: Cube, s: int) -> float:
    largest = 0.0
    for k in range(factors.shape[1]):
        for column in range(factors.shape[2]):
            largest = max(largest, abs(factors[s, k, column]))
    return largest


@routine
def in_quadrature(a: float, b: float) -> float:
    """hypot, which is slow, only where the squares leave the range of float64."""
    root = math.sqrt(a * a + b * b)
    return root if 1e-150 < root < 1e150 else math.hypot(a, b)


@kernel
def fill_bands(
    factors: Cube,
    domains: Matrix,
    quantiles: Vector,
    noise_scales: Vector,
    noise: Matrix,
    x: Matrix,
    y: Matrix,
    out: OutCube,
    flags: OutIntegers,
    start: int,
    stop: int,
) -> None:
    """Set out (5, S, k) to the confidence band's low and high, the prediction band's, and the standard error.

    The coefficients' covariance is factors[s] times its transpose. A new measurement has the standard deviation
    noise_scales[s] * noise[s, j], where either axis of `noise` may have one entry for all. NaN stands for none.
    """
    c, t, part, before = np.empty(factors.shape[1]), np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    errors, margins = np.empty(_BLOCK), np.empty(_BLOCK)
    while start < stop:
        s, first, size, _ = _next_block(x, domains, np.bool_(False), start, stop, t)  # type: ignore[arg-type]
        unit = max(largest_entry(factors, s), 1e-300)  # keeps the squares in range
        for j in range(size):
            errors[j] = 0.0
        for column in range(factors.shape[2]):
            terms = 1
            for k in range(len(c)):
                c[k] = factors[s, k, column] / unit
                if c[k] != 0:
                    terms = k + 1
            _sum_block(c, terms, np.bool_(False), t, size, part, before)  # type: ignore[arg-type]
            for j in range(size):
                errors[j] += part[j] * part[j]
        values, quantile, scatter = y[s, first:], quantiles[s], noise[s if len(noise) > 1 else 0]
        for j in range(size):
            errors[j] = math.sqrt(errors[j]) * unit if quantile == quantile else math.nan
        _store(errors, size, out[4, s, first:])
        is_known = quantile == quantile
        for side in range(4):
            if side == 2:
                for j in range(size):
                    new = noise_scales[s] * scatter[first + j if len(scatter) > 1 else 0]
                    errors[j] = in_quadrature(errors[j], new) if new == new else new
                    is_known &= new == new
            signed = quantile if side % 2 else -quantile
            for j in range(size):
                margins[j] = values[j] + signed * errors[j]
            if _store(margins, size, out[side, s, first:]) and is_known:
                flags[s] |= BAND_OVERFLOW
        start += size


@kernel
def fill_evenly(low: float, high: float, endpoint: bool, x: OutVector) -> None:
    """The values of numpy.linspace."""
    step = (high - low) / max(1, len(x) - endpoint)
    for j in range(len(x)):
        x[j] = j * step + low
    if endpoint and len(x) > 1:
        x[-1] = high
