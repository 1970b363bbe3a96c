"""The small least-squares problem in the free parameters z, and the judgement of whether it has an answer."""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.factor import Factor, factorise_dense, invert, norm
from polyfitd.numerics.linear.constraints import Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.refusal import Refusal

_SUSPECT_CONDITION = 1e8
_WORST_CONDITION = 1e14  # refinement gains digits only while condition * epsilon is well below 1


class System:
    """Minimise |triangle z - target|², which is |R c - q|² + |s|² less a constant."""

    def __init__(self, factor: Factor, parameterisation: Parameterisation) -> None:
        self.factor, self.parameterisation = factor, parameterisation
        self.triangle, self.target = factor
        size = norm(factor.triangle)
        if not parameterisation.is_identity:
            terms = parameterisation.order + 1
            directions, offset = parameterisation.directions.high, parameterisation.offset[0]
            self.triangle, self.target = factorise_dense(
                np.concatenate((factor.triangle @ directions[:terms], directions[terms:])),
                np.concatenate((factor.target - factor.triangle @ offset[:terms], -offset[terms:])),
            )
            size = max(size, norm(self.triangle))
        self.inverse = invert(self.triangle)
        self.condition = size * norm(self.inverse) / math.sqrt(parameterisation.order + 1)

    def solve(self) -> Array:
        return self.inverse @ self.target

    def chebyshev(self, z: Array) -> Array:
        parameterisation = self.parameterisation
        if parameterisation.is_identity:
            return z
        return parameterisation.offset[0][: parameterisation.order + 1] + parameterisation.chebyshev_directions(z)

    @property
    def covariance_factor(self) -> Array:
        """F, where F F' is the covariance of c for unit variance."""
        return self.parameterisation.chebyshev_directions(self.inverse)

    def require_determined(self, design: Design) -> "System":
        if not self.condition < _SUSPECT_CONDITION:
            _require_enough_points(design, self.parameterisation)
        if not self.condition < _WORST_CONDITION:
            raise Refusal(
                "ill_conditioned",
                f"float64 cannot determine order {self.parameterisation.order} from these points (the "
                f"condition number is above {_WORST_CONDITION:.0e}): x is too clustered or the weights too "
                "unequal. Lower the order, fit against a transformed x such as its logarithm, or use more `ridge`.",
            )
        return self


def _require_enough_points(design: Design, parameterisation: Parameterisation) -> None:
    order, constraints = parameterisation.order, parameterisation.constraints
    if constraints.ridge:
        return
    distinct = np.unique(design.x if design.weights is None else design.x[design.weights > 0])
    if len(distinct) > order:
        return
    if parameterisation.is_identity:
        raise Refusal(
            "too_few_points",
            f"Order {order} needs {order + 1} distinct x, and the points used have {len(distinct)}. "
            f"Lower the order to {len(distinct) - 1}, add points, or set `ridge`.",
        )
    # The fit is undetermined if some polynomial other than 0 vanishes at every x and in every constraint.
    places = {*distinct.tolist(), *(x for x, _ in constraints.through)}
    vanishing = Constraints(
        constraints.origin, dict.fromkeys(constraints.fixed, 0.0), [(x, 0.0) for x in sorted(places)]
    )
    if left := len(Parameterisation(design, order, vanishing).free):
        raise Refusal(
            "too_few_points",
            f"{len(distinct)} distinct x and the constraints leave {left} of the {order + 1} coefficients "
            "undetermined. Lower the order, add points at other x, or set `ridge`.",
        )
