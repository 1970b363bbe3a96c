"""The polynomial through points that lie exactly on one, by Newton's divided differences in fractions.

Far from the origin even 32 digits can cancel away, but exact data has an exact answer.
"""

from fractions import Fraction

import numpy as np

from polyfitd.numerics.linear.design import Design

_MOST_BITS = 4000  # fractions that grow past this are not those of exact data, and would take long


def interpolate_exactly(design: Design) -> list[float] | None:
    """For one series, the caller's coefficients of the polynomial through well-spread points, one for each term."""
    frame, terms, first_of_each = design.frame, design.frame["terms"], np.unique(design.x, return_index=True)[1]
    if len(first_of_each) < terms:
        return None
    chosen = first_of_each[np.linspace(0, len(first_of_each) - 1, terms).round().astype(int)]
    nodes = [Fraction(x) - Fraction(frame["origin"]) for x in design.x[chosen].tolist()]
    differences = [Fraction(y) for y in (design.y[chosen] * frame["y_scale"] + frame["y_centre"]).tolist()]
    for gap in range(1, len(nodes)):
        for i in range(len(nodes) - 1, gap - 1, -1):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - gap])
        if max(value.denominator.bit_length() for value in differences) > _MOST_BITS:
            return None
    powers: list[Fraction] = []
    for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
        powers = [a - node * b for a, b in zip([difference, *powers], [*powers, Fraction(0)], strict=True)]
    return [float(power) for power in powers]
