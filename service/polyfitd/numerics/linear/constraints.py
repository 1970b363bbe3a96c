"""How every solver sees constraints and ridge: u = u0 + N z, with z free.

u starts with the Chebyshev coefficients c. Ridge appends s = sqrt(ridge) * (each penalised reported
coefficient), so that its penalty is |s|² and its definition is one more linear constraint. u0 and N are
found in decimal arithmetic: a float64 null space can be wrong in its first digit when x is far from 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from functools import cached_property
from itertools import pairwise

import numpy as np

from polyfitd.numerics import double_double as dd
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.elimination import Contradiction, Equation, eliminate
from polyfitd.numerics.polynomial.power_basis import (
    DIGITS,
    ONE,
    ZERO,
    Row,
    chebyshev_values,
    decimal_power_matrix,
    dot,
    unit_value,
)
from polyfitd.refusal import Refusal

_MOST_CANCELLED_DIGITS = 2000


@dataclass(slots=True)
class Constraints:
    """In the caller's units, about the coefficients of powers of x - origin."""

    origin: float = 0.0
    fixed: Mapping[int, float] = field(default_factory=dict)
    through: Sequence[tuple[float, float]] = ()
    ridge: float = 0.0
    ridge_intercept: bool = False

    def penalised(self, order: int) -> list[int]:
        powers = range(0 if self.ridge_intercept else 1, order + 1) if self.ridge else ()
        return [power for power in powers if power not in self.fixed]


class Parameterisation:
    """`free` lists the entries of u that z consists of. With nothing to impose, u = c = z."""

    def __init__(self, design: Design, order: int, constraints: Constraints) -> None:
        self.order, self.constraints = order, constraints
        self.penalised = constraints.penalised(order)
        self.is_identity = not (constraints.fixed or constraints.through or self.penalised)
        self.free = list(range(order + 1))
        self._y_scale, self._domain, self._digits = design.y_scale, design.domain, DIGITS
        self._power_offset = [ZERO] * (order + 1)
        if not self.is_identity:
            cancelled = _cancelled_digits(design, order, constraints)
            self._digits += 2 * cancelled
            with localcontext(prec=self._digits):
                self._impose(design, ONE.scaleb(-cancelled - DIGITS // 2))

    @cached_property
    def _power_rows(self) -> list[Row]:
        """The reported coefficients are _power_offset + _power_rows z, in scaled y."""
        with localcontext(prec=self._digits):
            return decimal_power_matrix(self._domain, self.constraints.origin, self.order)

    def expand(self, z: dd.Pair) -> dd.Pair:
        """u0 + N z"""
        return z if self.is_identity else dd.add(self.directions.times(z), self.offset)

    def chebyshev_directions(self, columns: Array) -> Array:
        """The changes in c that these changes in z make."""
        return columns if self.is_identity else self.directions.high[: self.order + 1] @ columns

    def power_directions(self, columns: Array) -> Array:
        """The changes in the reported coefficients, in scaled y, that these changes in z make."""
        rows: Array = np.array([[float(term) if term else 0.0 for term in row] for row in self._power_rows])
        return rows @ columns

    def powers(self, z: dd.Pair) -> Row:
        """The reported coefficients, not yet rounded to float64."""
        with localcontext(prec=self._digits):
            exact = [Decimal(high) + Decimal(low) for high, low in zip(z[0].tolist(), z[1].tolist(), strict=True)]
            y_scale = Decimal(self._y_scale)
            rows = zip(self._power_offset, self._power_rows, strict=True)
            powers = [(offset + dot(row, exact)) * y_scale for offset, row in rows]
        for power, value in self.constraints.fixed.items():
            powers[power] = Decimal(value)
        return powers

    def _impose(self, design: Design, negligible: Decimal) -> None:
        try:
            solved = eliminate(self._equations(design), negligible, design.deadline)
        except Contradiction as contradiction:
            raise Refusal(
                "conflicting_constraints",
                f"No polynomial of order {self.order} meets {contradiction.name} together with the "
                "constraints before it. Remove one; if they are at different x, a higher order may do.",
            ) from None
        unknowns = range(self.order + 1 + len(self.penalised))
        self.free = [unknown for unknown in unknowns if unknown not in solved]
        rows = [  # [N | u0]
            [*(-solved[i].terms[j] for j in self.free), solved[i].value]
            if i in solved
            else [*(ONE if i == j else ZERO for j in self.free), ZERO]
            for i in unknowns
        ]
        high = np.array(rows, dtype=float)
        if not np.abs(high).max() < 1e120:
            raise Refusal(
                "ill_conditioned",
                "The constraints force the curve so far from the points that float64 cannot hold both. "
                "Check the values in `fixed` and `through`, and `origin`.",
            )
        low = np.array([[float(value - Decimal(float(value))) for value in row] for row in rows])
        self.directions = dd.Matrix(high[:, :-1], low[:, :-1])
        self.offset: dd.Pair = (high[:, -1], low[:, -1])

        columns = list(zip(*rows[: self.order + 1], strict=True))
        for power, row in enumerate(self._power_rows):
            design.deadline.check()
            products = [_clean_dot(row, column, negligible) for column in columns]
            self._power_rows[power], self._power_offset[power] = products[:-1], products[-1]

    def _equations(self, design: Design) -> list[Equation]:
        y_scale, padding = Decimal(design.y_scale), [ZERO] * len(self.penalised)
        equations = [
            Equation(f"`fixed` power {power}", self._power_rows[power] + padding, Decimal(value) / y_scale)
            for power, value in self.constraints.fixed.items()
        ]
        for index, (x, y) in enumerate(self.constraints.through):
            terms = chebyshev_values(unit_value(x, design.domain), self.order)
            equations.append(Equation(f"`through` point {index}", terms + padding, Decimal(y) / y_scale))
        root_ridge = Decimal(self.constraints.ridge).sqrt() / Decimal(design.root_weight_scale)
        for power in self.penalised:
            terms = [root_ridge * term for term in self._power_rows[power]]
            terms += [-ONE if other == power else ZERO for other in self.penalised]
            equations.append(Equation("`ridge`", terms, ZERO))
        return equations


def _clean_dot(left: Sequence[Decimal], right: Sequence[Decimal], negligible: Decimal) -> Decimal:
    products = [a * b for a, b in zip(left, right, strict=True) if a and b]
    total = sum(products, ZERO)
    return total if total and abs(total) > negligible * max(map(abs, products)) else ZERO


def _cancelled_digits(design: Design, order: int, constraints: Constraints) -> int:
    """A bound on the digits that elimination cancels: far points make huge terms, close ones alike rows."""
    places = {x for x, _ in constraints.through}
    if constraints.fixed or constraints.ridge:
        places.add(constraints.origin)
    with localcontext(prec=DIGITS):
        t = sorted(unit_value(x, design.domain) for x in places)
        far = (2 + 2 * max(-t[0], t[-1])).adjusted() + 1
        close = sum(max(0, -(b - a).adjusted()) for a, b in pairwise(t))
    digits = order * far + close * max(1, len(constraints.fixed))
    if digits > _MOST_CANCELLED_DIGITS:
        raise Refusal(
            "ill_conditioned",
            f"`origin` or a `through` point is too far from the data, or too near another, for order {order}. "
            "Move it, or lower the order.",
        )
    return digits
