"""Between Chebyshev coefficients and powers of x - origin, in decimal arithmetic, where even pairs are too short.

Callers set the precision, with `decimal.localcontext`.
"""

from collections.abc import Iterable
from decimal import Decimal
from operator import mul

from polyfitd.numerics.chebyshev import Domain

Row = list[Decimal]

DIGITS = 76
ZERO, ONE = Decimal(0), Decimal(1)


def unit_value(x: float, domain: Domain) -> Decimal:
    """t at x."""
    exact = Decimal(x)
    return ((exact - Decimal(domain.low)) - (Decimal(domain.high) - exact)) / Decimal(domain.width)


def chebyshev_values(t: Decimal, terms: int) -> Row:
    values, twice = [ONE, t], t + t
    for _ in range(terms - 2):
        values.append(twice * values[-1] - values[-2])
    return values[:terms]


def power_matrix(domain: Domain, origin: float, terms: int) -> list[Row]:
    """M, where M[j][k] is the coefficient of (x - origin)^j in T_k."""
    shift, slope = unit_value(origin, domain), 2 / Decimal(domain.width)
    matrix = [chebyshev_values(shift, terms)]
    for power in range(1, terms):
        above, row = matrix[-1], [ZERO] * power
        row.append(slope if power == 1 else 2 * slope * above[power - 1])
        for k in range(power, terms - 1):
            row.append(2 * (shift * row[k] + slope * above[k]) - row[k - 1])
        matrix.append(row)
    return matrix


def dot(left: Iterable[Decimal], right: Iterable[Decimal]) -> Decimal:
    return sum(map(mul, left, right), ZERO)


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
