"""About 32 digits from pairs of float64: a value is high + low (Dekker 1971; Rump, Ogita and Oishi 2008).

numpy.longdouble would be simpler, but holds 19 digits at best and only 16 on Windows and Apple silicon.
"""

import math
from typing import TypeVar

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.chebyshev import Domain

Pair = tuple[Array, Array]
_Number = TypeVar("_Number", float, Array)

_SPLITTER = 2.0**27 + 1


def two_sum(a: Array, b: Array | float) -> Pair:
    """a + b and its rounding error."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def add(a: Pair, b: Pair) -> Pair:
    total, error = two_sum(a[0], b[0])
    return two_sum(total, error + (a[1] + b[1]))


def scale(a: Pair, b: Array) -> Pair:
    product = a[0] * b
    return product, _product_error(product, _halves(a[0]), _halves(b)) + a[1] * b


class Matrix:
    """A matrix of pairs, no entry much above 1 in size, split once for many products."""

    def __init__(self, high: Array, low: Array, halves: Pair | None = None) -> None:
        self.high, self.low = high, low
        self._halves = halves or _halves(high)

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.high.T, self.low.T, (self._halves[0].T, self._halves[1].T))

    def times(self, vector: Pair) -> Pair:
        """The product, as a pair whose parts may overlap: `add` or a plain sum tidies it."""
        high, low = vector
        products = self.high * high
        errors = _product_error(products, self._halves, _halves(high))
        # Adding and removing a power of two above the sum cuts every product at the same bit,
        # so the leading parts add up with no rounding at all.
        pivot = math.ldexp(8.0, math.frexp(np.abs(high).sum())[1])
        leading = (products + pivot) - pivot
        errors += products - leading
        ones = np.ones(len(high))
        return leading.dot(ones), errors.dot(ones) + (self.high.dot(low) + self.low.dot(high))


def chebyshev_rows(x: Array, domain: Domain, order: int) -> Matrix:
    """Rows T_0 to T_order at x, with the mapping of x to t carried in pairs too."""
    high, low, upper, lower = np.zeros((4, order + 1, len(x)))
    high[0] = upper[0] = 1.0
    if order:
        high[1], low[1] = t = _to_unit(x, domain)
        upper[1], lower[1] = halves = _halves(t[0])
        twice, twice_low, twice_halves = 2 * t[0], 2 * t[1], (2 * halves[0], 2 * halves[1])
        last = t
        for k in range(2, order + 1):
            product = twice * last[0]
            small = _product_error(product, twice_halves, halves) + (twice * last[1] + twice_low * last[0])
            total, error = two_sum(product, -high[k - 2])
            high[k], low[k] = last = _tidy(total, error + (small - low[k - 2]))
            upper[k], lower[k] = halves = _halves(last[0])
    return Matrix(high, low, (upper, lower))


def _to_unit(x: Array, domain: Domain) -> Pair:
    """(x - middle) / (width / 2), after an exact scaling that keeps the products in range."""
    width, exponent = math.frexp(domain.width)
    low, high = math.ldexp(domain.low, -exponent), math.ldexp(domain.high, -exponent)
    ends = low + high
    offset, offset_low = two_sum(np.ldexp(x, 1 - exponent), -ends)
    offset, offset_low = two_sum(offset, offset_low - math.fsum((low, high, -ends)))
    quotient = offset / width
    product = quotient * width
    remainder = (offset - product) - _product_error(product, _halves(quotient), _halves(width))
    return _tidy(quotient, (remainder + offset_low) / width)


def _tidy(large: Array, small: Array) -> Pair:
    total = large + small
    return total, small - (total - large)


def _halves(a: _Number) -> tuple[_Number, _Number]:
    """Two parts of 26 bits each, whose products are exact."""
    stretched = a * _SPLITTER
    upper = stretched - (stretched - a)
    return upper, a - upper


def _product_error(product: Array, a: Pair, b: Pair | tuple[float, float]) -> Array:
    error = a[0] * b[0]
    error -= product
    error += a[0] * b[1]
    error += a[1] * b[0]
    error += a[1] * b[1]
    return error
