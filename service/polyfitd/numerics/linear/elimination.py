"""Solve linear equations for some of their unknowns in terms of the rest, in decimal arithmetic.

Gauss-Jordan elimination on each row's largest entry, then exchanges until no multiplier exceeds 2.
The free unknowns are thus a well-conditioned basis however badly the equations are scaled.
"""

from dataclasses import dataclass
from decimal import Decimal

from polyfitd.deadline import Deadline
from polyfitd.numerics.failure import Unsolvable
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.polynomial.power_basis import ZERO, Row

_AGREEMENT = Decimal("1e-14")  # repeated equations may differ by the rounding of their float64 values


@dataclass
class Equation:
    """terms . u = value. `size` is the scale against which a leftover value counts as rounding."""

    name: str
    terms: Row
    value: Decimal
    size: Decimal


def eliminate(equations: list[Equation], negligible: Decimal, deadline: Deadline) -> dict[int, Equation]:
    """For each unknown solved for, an equation in which it has the term 1 and the other such have 0.

    A difference that cancels to below `negligible` of its operands is taken as exactly zero.
    """
    solved: dict[int, Equation] = {}

    def pivot(equation: Equation, unknown: int) -> None:
        deadline.check()
        divisor = equation.terms[unknown]
        equation.terms = [term / divisor for term in equation.terms]
        equation.value /= divisor
        equation.size /= abs(divisor)
        for other in solved.values():
            _remove(other, equation, unknown, negligible)
        solved[unknown] = equation

    for equation in equations:
        for unknown, known in solved.items():
            _remove(equation, known, unknown, negligible)
        if any(equation.terms):
            pivot(equation, _largest(equation))
        elif abs(equation.value) > _AGREEMENT * equation.size:
            raise Unsolvable(Status.CONSTRAINTS_CONFLICT, equation.name)
    while solved:
        worst = max(solved, key=lambda unknown: max(map(abs, solved[unknown].terms)))
        better = _largest(solved[worst])
        if abs(solved[worst].terms[better]) <= 2:
            break
        pivot(solved.pop(worst), better)
    return solved


def _largest(equation: Equation) -> int:
    sizes = [abs(term) for term in equation.terms]
    return sizes.index(max(sizes))


def _remove(equation: Equation, known: Equation, unknown: int, negligible: Decimal) -> None:
    multiple = equation.terms[unknown]
    if not multiple:
        return

    def less(value: Decimal, other: Decimal) -> Decimal:
        difference = value - multiple * other
        return difference if abs(difference) > negligible * abs(value) else ZERO

    equation.terms = [less(a, b) if b else a for a, b in zip(equation.terms, known.terms, strict=True)]
    equation.value = less(equation.value, known.value)
    equation.size += abs(multiple) * known.size
