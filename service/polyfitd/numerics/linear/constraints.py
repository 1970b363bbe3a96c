"""How every solver sees constraints and ridge: u = u0 + N z, with z free.

u starts with the Chebyshev coefficients c. Ridge appends s = sqrt(ridge) * (each penalised reported
coefficient), so that its penalty is |s|² and its definition is one more linear constraint. u0 and N are
found in decimal arithmetic: a float64 null space can be wrong in its first digit when x is far from 0.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from itertools import pairwise

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.chebyshev import Domain
from polyfitd.numerics.failure import Figures, Unsolvable, for_each
from polyfitd.numerics.kernels.records import Record, Records, Status
from polyfitd.numerics.linear.elimination import Equation, eliminate
from polyfitd.numerics.polynomial.power_basis import DIGITS, ONE, ZERO, Row, chebyshev_values, power_matrix, unit_value

_MOST_CANCELLED_DIGITS = 2000
_LARGEST_DIRECTION = Decimal("1e120")
_BITS_PER_DIGIT = math.log2(10)


@dataclass(frozen=True, slots=True)
class Constraints:
    """In the caller's units, about the coefficients of powers of x - origin."""

    fixed: Mapping[int, float] = field(default_factory=dict)
    through: Sequence[tuple[float, float]] = ()
    ridge: float = 0.0
    ridge_intercept: bool = False

    def penalised(self, terms: int) -> list[int]:
        powers = range(0 if self.ridge_intercept else 1, terms) if self.ridge else ()
        return [power for power in powers if power not in self.fixed]

    def within(self, terms: int) -> "Constraints":
        """Without the powers that a polynomial of this many terms lacks."""
        return replace(self, fixed={power: value for power, value in self.fixed.items() if power < terms})


ConstraintsOf = Callable[[int], Constraints]  # for each series, since times count from its own origin


class Parameterisation:
    """The constraints of one series, solved. `free` lists the entries of u that z consists of.

    `rows` (U, 1 + free) is [u0 | N], and `power_rows` (terms, 1 + free) the same for the reported powers in scaled y.
    """

    def __init__(self, frame: Record, terms: int, constraints: Constraints, deadline: Deadline) -> None:
        domain, origin = Domain(float(frame["low"]), float(frame["high"])), float(frame["origin"])
        cancelled = _cancelled_digits(domain, origin, terms, constraints)
        with localcontext(prec=DIGITS + 2 * cancelled):
            negligible, to_powers = ONE.scaleb(-cancelled - DIGITS // 2), power_matrix(domain, origin, terms)
            solved = eliminate(_equations(frame, domain, to_powers, constraints), negligible, deadline)
            unknowns = range(terms + len(constraints.penalised(terms)))
            self.free = [unknown for unknown in unknowns if unknown not in solved]
            self.rows: list[Row] = [
                [solved[i].value, *(-solved[i].terms[j] for j in self.free)]
                if i in solved
                else [ZERO, *(ONE if i == j else ZERO for j in self.free)]
                for i in unknowns
            ]
            columns = [list(column) for column in zip(*self.rows[:terms], strict=True)]
            columns[0][0] += Decimal(frame["y_centre"]) / Decimal(frame["y_scale"])
            self.power_rows = [[_clean_dot(row, column, negligible) for column in columns] for row in to_powers]
            for power, value in constraints.fixed.items():
                self.power_rows[power] = [Decimal(value) / Decimal(frame["y_scale"])] + [ZERO] * len(self.free)


@dataclass(slots=True)
class Subspace:
    """The parameterisations of a batch as pairs, in the shapes that the kernels `solve` and `report` describe."""

    directions: Array
    free_counts: Indices
    power_columns: Array
    power_exponents: Array
    constraints_of: ConstraintsOf

    @classmethod
    def of(
        cls, frames: Records, terms: int, constraints_of: ConstraintsOf, deadline: Deadline, figures: dict[int, Figures]
    ) -> "Subspace":
        """A series whose constraints cannot be met gets a status in its frame."""
        subspace = cls.blank(len(frames), terms, constraints_of)

        def solve(s: int) -> None:
            own_terms = int(frames[s]["terms"])
            solved = Parameterisation(frames[s], own_terms, constraints_of(s).within(own_terms), deadline)
            subspace.set_directions(s, solved.rows)
            with localcontext(prec=DIGITS):
                for j, row in enumerate(solved.power_rows):
                    exponent = int(max(map(abs, row)).adjusted() * _BITS_PER_DIGIT) if any(row) else 0
                    subspace.power_exponents[s, j] = exponent
                    subspace.power_columns[s, : len(row), :, j] = [_pair(value, exponent) for value in row]

        for_each(np.flatnonzero(frames["status"] == Status.OK), solve, frames, figures)
        return subspace

    @classmethod
    def blank(cls, count: int, terms: int, constraints_of: ConstraintsOf) -> "Subspace":
        length = terms + len(constraints_of(0).penalised(terms))
        directions, powers = np.zeros((count, 1 + terms, 2, length)), np.zeros((count, 1 + terms, 2, terms))
        return cls(directions, np.zeros(count, np.int64), powers, np.zeros((count, terms)), constraints_of)

    def set_directions(self, series: int, rows: list[Row]) -> None:
        if max(abs(value) for row in rows for value in row) >= _LARGEST_DIRECTION:
            raise Unsolvable(Status.CONSTRAINTS_TOO_LARGE)
        with localcontext(prec=DIGITS):
            pairs = np.array([[_pair(value) for value in row] for row in rows]).transpose(1, 2, 0)
        self.directions[series, : len(pairs), :, : len(rows)], self.free_counts[series] = pairs, len(pairs) - 1

    def one(self, series: int) -> "Subspace":
        if self is UNCONSTRAINED:
            return self
        arrays = (self.directions, self.free_counts, self.power_columns, self.power_exponents)
        constraints = self.constraints_of(series)
        return Subspace(*(array[series : series + 1] for array in arrays), lambda _: constraints)  # type: ignore[call-arg, arg-type]


_NO_CONSTRAINTS = Constraints()
UNCONSTRAINED = Subspace.blank(0, 0, lambda _: _NO_CONSTRAINTS)


def _pair(value: Decimal, exponent: int = 0) -> tuple[float, float]:
    """Of value / 2**exponent, by way of an integer of 120 bits: Decimal's own conversions go through text."""
    if not value:
        return 0.0, 0.0
    shift = 120 - int(value.adjusted() * _BITS_PER_DIGIT)
    whole = round(value * _power_of_two(shift))
    high = float(whole)
    return math.ldexp(high, -shift - exponent), math.ldexp(whole - int(high), -shift - exponent)


@lru_cache(maxsize=1024)
def _power_of_two(exponent: int) -> Decimal:
    return Context(DIGITS).power(2, exponent)


def _equations(frame: Record, domain: Domain, to_powers: list[Row], constraints: Constraints) -> list[Equation]:
    """In the units of the frame: since y is centred, each value gives up the share that T_0 has of the centre."""
    terms, y_scale, centre = len(to_powers), Decimal(frame["y_scale"]), Decimal(frame["y_centre"])
    penalised = constraints.penalised(terms)
    padding, root_ridge = (
        [ZERO] * len(penalised),
        Decimal(constraints.ridge).sqrt() / Decimal(frame["root_weight_scale"]),
    )
    rows = [(f"`fixed` power {power}", to_powers[power] + padding, value) for power, value in constraints.fixed.items()]
    for index, (x, y) in enumerate(constraints.through):
        rows.append((f"`through` point {index}", chebyshev_values(unit_value(x, domain), terms) + padding, y))
    for power in penalised:
        definition = [-ONE if other == power else ZERO for other in penalised]
        rows.append(("`ridge`", [root_ridge * term for term in to_powers[power]] + definition, 0.0))
    return [
        Equation(name, row, (Decimal(value) - row[0] * centre) / y_scale, abs(Decimal(value)) / y_scale)
        for name, row, value in rows
    ]


def _clean_dot(left: Row, right: Row, negligible: Decimal) -> Decimal:
    products = [a * b for a, b in zip(left, right, strict=True) if a and b]
    total = sum(products, ZERO)
    return total if total and abs(total) > negligible * max(map(abs, products)) else ZERO


def _cancelled_digits(domain: Domain, origin: float, terms: int, constraints: Constraints) -> int:
    """A bound on the digits that elimination cancels: far points make huge terms, close ones alike rows."""
    places = {x for x, _ in constraints.through}
    if constraints.fixed or constraints.ridge or not places:
        places.add(origin)
    with localcontext(prec=DIGITS):
        t = sorted(unit_value(x, domain) for x in places)
        far = (2 + 2 * max(-t[0], t[-1])).adjusted() + 1
        close = sum(max(0, -(b - a).adjusted()) for a, b in pairwise(t))
    digits = (terms - 1) * far + close * max(1, len(constraints.fixed))
    if digits > _MOST_CANCELLED_DIGITS:
        raise Unsolvable(Status.CONSTRAINTS_TOO_FAR)
    return digits
