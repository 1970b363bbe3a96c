"""Between Chebyshev coefficients and powers of x - origin, in decimal arithmetic of many digits.

In float64 this change of basis loses up to 7 digits on NIST's data, and all of them on Unix times.
Callers set the precision, with `decimal.localcontext`.
"""

from collections.abc import Iterable
from decimal import Decimal, localcontext
from operator import mul
from typing import TypeVar

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.chebyshev import Domain

Row = list[Decimal]
_Precise = TypeVar("_Precise", Decimal, np.longdouble)

DIGITS = 76
ZERO, ONE = Decimal(0), Decimal(1)


def unit_value(x: float, domain: Domain) -> Decimal:
    """t at x."""
    exact = Decimal(x)
    return ((exact - Decimal(domain.low)) - (Decimal(domain.high) - exact)) / Decimal(domain.width)


def chebyshev_values(t: _Precise, order: int) -> list[_Precise]:
    values, twice = [type(t)(1), t], t + t
    for _ in range(order - 1):
        values.append(twice * values[-1] - values[-2])
    return values[: order + 1]


def power_matrix(shift: _Precise, slope: _Precise, order: int) -> list[list[_Precise]]:
    """M, where M[j][k] is the coefficient of u^j in T_k(shift + slope * u)."""
    matrix = [chebyshev_values(shift, order)]
    twice_shift, twice_slope, zero = shift + shift, slope + slope, slope - slope
    for power in range(1, order + 1):
        above, row = matrix[-1], [zero] * power
        row.append(slope if power == 1 else twice_slope * above[power - 1])
        for k in range(power, order):
            row.append(twice_shift * row[k] + twice_slope * above[k] - row[k - 1])
        matrix.append(row)
    return matrix


def decimal_power_matrix(domain: Domain, origin: float, order: int) -> list[Row]:
    """M for u = x - origin."""
    return power_matrix(unit_value(origin, domain), 2 / Decimal(domain.width), order)


def dot(left: Iterable[Decimal], right: Iterable[Decimal]) -> Decimal:
    return sum(map(mul, left, right), ZERO)


def to_powers(chebyshev: Array, domain: Domain, origin: float) -> list[float]:
    with localcontext(prec=DIGITS):
        exact = [Decimal(value) for value in chebyshev.tolist()]
        return [float(dot(row, exact)) for row in decimal_power_matrix(domain, origin, len(exact) - 1)]


def chebyshev_matrix(domain: Domain, origin: float, order: int) -> list[Row]:
    """The inverse of M, transposed: row j holds the Chebyshev coefficients of (x - origin)^j."""
    half_width = Decimal(domain.width) / 2
    middle = -unit_value(origin, domain) * half_width
    rows = [[ONE] + [ZERO] * order]
    for power in range(order):
        row = [middle * value for value in rows[-1]]
        for k, value in enumerate(rows[-1][: power + 1]):  # t T_k = (T_(k+1) + T_|k-1|) / 2
            row[k + 1] += half_width * value / 2
            row[abs(k - 1)] += half_width * value / 2
        rows.append(row)
    return rows
