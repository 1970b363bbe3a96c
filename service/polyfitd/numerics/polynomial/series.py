"""Polynomials to evaluate, differentiate or integrate. One polynomial is a batch of one; see kernels/series.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.series import fill_integrals, fill_values

_STEPS_IN_A_SLICE = 2**22  # multiplications between looks at the clock: a few milliseconds


def in_slices(
    fill: Callable[..., object], arguments: tuple[object, ...], count: int, steps: int, deadline: Deadline
) -> None:
    """Run a kernel over `count` items that take about `steps` multiplications each."""
    start, length = 0, _STEPS_IN_A_SLICE // (steps + 16) + 1
    while start < count:
        deadline.check()
        stop = count if count - start < length else start + length
        fill(*arguments, start, stop)
        start = stop


@dataclass(slots=True)
class Series:
    """S Chebyshev series, or sums of powers. x is (S, k) or (1, k); an answer is (S, k), NaN if it overflows."""

    coefficients: Array  # (S, terms)
    domains: Array  # (S, 2); for powers, the origin twice
    is_powers: bool = False

    def rows(self, chosen: Indices) -> "Series":
        return Series(self.coefficients[chosen], self.domains[chosen], self.is_powers)

    def at(self, x: Array, deadline: Deadline, derivative: int = 0) -> Array:
        """`values`, for a caller with no use for the flags."""
        return self.values(np.ascontiguousarray(x), derivative, np.zeros(len(self.domains), np.int64), deadline)

    def values(self, x: Array, derivative: int, flags: Indices, deadline: Deadline) -> Array:
        count, terms = self.coefficients.shape
        out, derivative = np.empty((count, x.shape[1])), derivative if derivative < terms else terms
        arguments = (self.coefficients, self.domains, self.is_powers, x, derivative, out, flags)
        in_slices(fill_values.compiled, arguments, out.size, terms * (1 + derivative), deadline)
        return out

    def integrals(self, x_from: Array, x: Array, flags: Indices, deadline: Deadline) -> Array:
        count, terms = self.coefficients.shape
        out, rule = np.empty((count, x.shape[1])), _gauss_legendre((terms + 1) // 2)
        arguments = (self.coefficients, self.domains, self.is_powers, x, x_from, rule, out, flags)
        in_slices(fill_integrals.compiled, arguments, out.size, terms * len(rule), deadline)
        return out


def chebyshev_values(coefficients: Array, domain: tuple[float, float], x: Array, deadline: Deadline) -> Array:
    """Of one series; NaN where it overflows."""
    return _values(coefficients, domain, False, x, deadline)


def power_values(coefficients: Array | list[float], origin: float, x: Array, deadline: Deadline) -> Array:
    """Of one sum of powers of x - origin; NaN where it overflows."""
    return _values(coefficients, (origin, origin), True, x, deadline)


def _values(
    coefficients: Array | list[float], domain: tuple[float, float], is_powers: bool, x: Array, deadline: Deadline
) -> Array:
    series = Series(np.array([coefficients], float), np.array([domain], float), is_powers)
    values: Array = series.at(x[None], deadline)[0]
    return values


@cache
def _gauss_legendre(count: int) -> Array:
    with np.errstate(all="ignore"):
        nodes, weights = legendre.leggauss(count)
    return np.column_stack(((1 + nodes) / 2, weights / 2))
