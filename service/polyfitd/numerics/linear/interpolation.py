"""The polynomial through points that lie exactly on one, by Newton's divided differences in fractions."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.polynomial.power_basis import DIGITS, Row

_MOST_BITS = 4000  # fractions that grow past this are not those of exact data, and would take long


def interpolate_exactly(design: Design, origin: float) -> Row | None:
    """Coefficients of powers of x - origin, in the caller's y, through order + 1 well-spread points."""
    first_of_each = np.unique(design.x, return_index=True)[1]
    if len(first_of_each) <= design.order:
        return None
    chosen = first_of_each[np.linspace(0, len(first_of_each) - 1, design.order + 1).round().astype(int)]
    nodes = [Fraction(x) - Fraction(origin) for x in design.x[chosen].tolist()]
    differences = [Fraction(y) * Fraction(design.y_scale) for y in design.y[chosen].tolist()]
    for gap in range(1, len(nodes)):
        for i in range(len(nodes) - 1, gap - 1, -1):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - gap])
        if max(value.denominator.bit_length() for value in differences) > _MOST_BITS:
            return None
    powers: list[Fraction] = []
    for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
        powers = [a - node * b for a, b in zip([difference, *powers], [*powers, Fraction(0)], strict=True)]
    with localcontext(prec=DIGITS):
        return [Decimal(power.numerator) / power.denominator for power in powers]
