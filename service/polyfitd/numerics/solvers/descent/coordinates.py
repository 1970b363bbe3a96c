"""The vector v that descends: c = to_chebyshev v, and the ridge penalty is |to_penalty v|²."""

from decimal import Decimal, localcontext

import numpy as np

from polyfitd.numerics.arrays import Array, require_finite
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.power_basis import DIGITS, chebyshev_matrix, dot
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.solvers.least_squares import solution_at


class Coordinates:
    """The reported coefficients that are not held, or else the parameterisation's own free parameters.

    The only constraint here is a constant term of 0, so there is no offset.
    """

    def __init__(self, design: Design, system: System, is_monomial: bool) -> None:
        self._design, self._system, self._is_monomial = design, system, is_monomial
        parameterisation, terms = system.parameterisation, design.order + 1
        constraints, penalised = parameterisation.constraints, parameterisation.penalised
        with localcontext(prec=DIGITS):
            self._from_powers = list(
                zip(*chebyshev_matrix(design.domain, constraints.origin, design.order), strict=True)
            )
        self._root_ridge = np.sqrt(constraints.ridge) / design.root_weight_scale
        self.to_chebyshev: Array
        if is_monomial:
            self.indices = [power for power in range(terms) if power not in constraints.fixed]
            self.to_chebyshev = np.array(self._from_powers, dtype=float)[:, self.indices]
            self.to_penalty = self._root_ridge * np.eye(terms)[penalised][:, self.indices]
            require_finite(self.to_chebyshev**2, "A power of x", 'Use `basis: "orthogonal"`, or rescale x.')
        else:
            self.indices = [i if i < terms else penalised[i - terms] for i in parameterisation.free]
            directions = np.eye(terms) if parameterisation.is_identity else parameterisation.directions.high
            self.to_chebyshev, self.to_penalty = directions[:terms], directions[terms:]

    def from_powers(self, powers: Array) -> Array:
        powers = powers / self._design.y_scale
        if self._is_monomial:
            return powers[self.indices]
        parameterisation = self._system.parameterisation
        extended = np.concatenate((self._chebyshev(powers), self._root_ridge * powers[parameterisation.penalised]))
        return extended[parameterisation.free]

    def solution(self, v: Array) -> Solution:
        if not self._is_monomial:
            return solution_at(v, self._design, self._system)
        powers = np.zeros(self._design.order + 1)
        powers[self.indices] = v
        chebyshev = self._chebyshev(powers)
        return Solution(chebyshev, (powers * self._design.y_scale).tolist(), self._design.residuals(chebyshev))

    def _chebyshev(self, powers: Array) -> Array:
        with localcontext(prec=DIGITS):
            exact = [Decimal(power) for power in powers.tolist()]
            return np.array([float(dot(row, exact)) for row in self._from_powers])
