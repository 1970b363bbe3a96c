"""The vector v that descends."""

from decimal import Decimal, localcontext

import numpy as np

from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.failure import Unsolvable
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Parameterisation
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.polynomial.power_basis import DIGITS, Row, chebyshev_matrix, dot


class Coordinates:
    """The reported coefficients that are not held, in scaled y, or else the system's own free parameters.

    offset + directions @ v holds the Chebyshev coefficients for centred y, and then the ridge terms. `indices` gives
    the power or the Chebyshev term that each entry of v stands for. The only constraint here is a constant term of 0.
    """

    def __init__(self, one: Solution, is_monomial: bool) -> None:
        design, subspace = one.design, one.system.subspace
        frame, terms, constraints = design.frame, design.terms, subspace.constraints_of(0)
        self._one, self._is_monomial, self._penalised = one, is_monomial, constraints.penalised(terms)
        self._y_scale, self._centre = float(frame["y_scale"]), float(frame["y_centre"] / frame["y_scale"])
        self._root_ridge = constraints.ridge**0.5 / frame["root_weight_scale"]
        self._free = list(range(terms))
        if subspace is not UNCONSTRAINED:
            self._free = Parameterisation(frame, terms, constraints, design.deadline).free
        self.offset, self.directions = one.system.plain_directions()
        self.indices = [i if i < terms else self._penalised[i - terms] for i in self._free]
        if is_monomial:
            self.indices = [power for power in range(terms) if power not in constraints.fixed]
            to_chebyshev = np.array(self._from_powers, dtype=float)
            self.offset = self._extended(np.zeros(terms))
            to_penalty = self._root_ridge * np.eye(terms)[self._penalised]
            self.directions = np.vstack((to_chebyshev, to_penalty))[:, self.indices]
            if not np.isfinite(to_chebyshev**2).all():
                raise Unsolvable(Status.DESCENT_OVERFLOWS, "A power of x", 'Use `basis: "orthogonal"`, or rescale x.')

    def from_powers(self, powers: Array) -> Array:
        powers = powers / self._y_scale
        return powers[self.indices] if self._is_monomial else self._extended(powers)[self._free]

    def move_solution_to(self, v: Array) -> None:
        z, powers = np.zeros((2, self._one.design.terms))
        powers[self.indices] = v
        z[: len(self._free)] = self._extended(powers)[self._free] if self._is_monomial else v
        self._one.move_to(0, z)
        if self._is_monomial:
            self._one.powers[0] = powers * self._y_scale

    @lazy
    def _from_powers(self) -> list[Row]:
        design = self._one.design
        with localcontext(prec=DIGITS):
            columns = chebyshev_matrix(design.domain, float(design.frame["origin"]), design.terms - 1)
        return [list(row) for row in zip(*columns, strict=True)]

    def _extended(self, powers: Array) -> Array:
        extended = np.concatenate((np.zeros(len(powers)), self._root_ridge * powers[self._penalised]))
        if powers.any():
            with localcontext(prec=DIGITS):
                exact = [Decimal(power) for power in powers.tolist()]
                extended[: len(powers)] = [float(dot(row, exact)) for row in self._from_powers]
        extended[0] -= self._centre
        return extended
