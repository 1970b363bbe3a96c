"""Arithmetic on many Taylor series at once. Each is a column, whose row k is the coefficient of h^k."""

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.polynomial.series import Series


def product(a: Array, b: Array) -> Array:
    return np.array([(a[: k + 1] * b[k::-1]).sum(axis=0) for k in range(len(a))])


def reciprocal(a: Array) -> Array:
    out = np.empty_like(a)
    out[0] = 1 / a[0]
    for k in range(1, len(a)):
        out[k] = -(a[k:0:-1] * out[:k]).sum(axis=0) / a[0]
    return out


def exponential(a: Array) -> Array:
    out, slopes = np.empty_like(a), a * np.arange(len(a))[:, None]
    out[0] = np.exp(a[0])
    for k in range(1, len(a)):
        out[k] = (slopes[k:0:-1] * out[:k]).sum(axis=0) / k
    return out


def chebyshev(series: Series, x: Array, deadline: Deadline) -> Array:
    """Row i of `series` at column i of x, by Clenshaw's recurrence."""
    low, high = series.domains.T
    t = 2 * x / (high - low)
    t[0] = ((x[0] - low) - (high - x[0])) / (high - low)
    last = before = np.zeros_like(x)
    for k in range(series.coefficients.shape[1] - 1, -1, -1):
        deadline.check()
        last, before = (2 if k else 1) * product(t, last) - before, last
        last[0] += series.coefficients[:, k]
    return last
