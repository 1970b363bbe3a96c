"""Least absolute deviations, sum(sqrt(w) |r|), by the Frisch-Newton method (Portnoy and Koenker 1997).

The dual problem is to maximise y'u with T'u = 0 and |u| <= sqrt(w). Each predictor-corrector step of the
interior-point method is one weighted least-squares reduction, so the deadline can stop it and no matrix is
held. The gap between the two problems bounds the distance from the optimal loss.
"""

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.factor import factorise
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.numerics.solvers.least_squares import least_squares, solution_at
from polyfitd.numerics.solvers.robust import median, through_subset
from polyfitd.refusal import Refusal

_GAP_SOUGHT = 1e-11
_GAP_ACCEPTED = 1e-8
_MOST_STEPS = 200
_TO_BOUNDARY = 0.9995


def absolute(design: Design, system: System) -> Solution:
    return resist_fill_values(design, system, lambda design, system, _: least_absolute(design, system))


def least_absolute(design: Design, system: System) -> Solution:
    start = least_squares(design, system)
    start.is_least_squares = False
    if not start.residuals.any() or not len(system.target):
        return start
    del start
    z, steps = _interior_point(design, system)
    solution = _at_vertex(solution_at(z, design, system), design, system)
    solution.iterations = steps
    return solution


def absolute_loss(design: Design, residuals: Array) -> float:
    return float(design.root_weighted(np.abs(residuals)).sum())


class _Iterate:
    """Residuals are above - below, both positive; the dual u is (room_down - room_up) / 2."""

    def __init__(self, design: Design, system: System) -> None:
        self.design, self.parameterisation = design, system.parameterisation
        self.z = system.solve()
        residuals = design.residuals(system.chebyshev(self.z))
        self.room_up = np.maximum(design.root_weighted(np.ones(design.size)), 1e-170)
        self.room_down = self.room_up.copy()
        # Weighted, so that the huge residual of a very light point does not swamp the others.
        margin = self.room_up @ (np.abs(residuals) / 4 + EPSILON * np.abs(design.y)) / design.size / self.room_up
        self.above = np.maximum(residuals, 0) + margin
        self.below = np.maximum(-residuals, 0) + margin

    @property
    def gap(self) -> float:
        return float(self.above @ self.room_up + self.below @ self.room_down)

    def advance(self) -> bool:
        """Take one step, unless rounding has left none to take."""
        above, below, up, down = self.above, self.below, self.room_up, self.room_down
        weights = 1 / (above / up + below / down)
        system = System(factorise(self.design.reweighted(weights)), self.parameterisation)
        if not system.condition < 1 / EPSILON:
            return False
        covariance_factor, gap = system.covariance_factor, self.gap

        def direction(push_above: Array | float, push_below: Array | float) -> tuple[Array, Array, Array, Array]:
            target = above - below
            target += push_below - push_above
            whitened = self.design.project(weights * target + (down - up) / 2) @ covariance_factor
            target -= self.design.fitted(covariance_factor @ whitened)
            dual = np.multiply(target, weights, out=target)
            d_above, d_below = above * (dual / up - 1) + push_above, push_below - below * (dual / down + 1)
            return system.inverse @ whitened, dual, d_above, d_below

        def lengths(dual: Array, d_above: Array, d_below: Array) -> tuple[float, float]:
            dual_fall = max(float((dual / up).max()), -float((dual / down).min()))
            primal_fall = -min(float((d_above / above).min()), float((d_below / below).min()))
            return _TO_BOUNDARY / max(dual_fall, _TO_BOUNDARY), _TO_BOUNDARY / max(primal_fall, _TO_BOUNDARY)

        dz, dual, d_above, d_below = direction(0.0, 0.0)
        dual_length, length = lengths(dual, d_above, d_below)
        predicted = (
            gap
            + length * (d_above @ up + d_below @ down)
            + dual_length * (dual @ below - dual @ above + length * (dual @ d_below - dual @ d_above))
        )
        centre = gap * (max(float(predicted), 0.0) / gap) ** 3 / (2 * self.design.size)
        d_above, d_below = (centre + dual * d_above) / up, (centre - dual * d_below) / down
        dz, dual, d_above, d_below = direction(d_above, d_below)
        dual_length, length = lengths(dual, d_above, d_below)
        if not (np.isfinite(dz).all() and dual_length > 0 and length > 0):
            return False
        self.z = self.z + length * dz
        above += length * d_above
        below += length * d_below
        dual *= dual_length
        up -= dual
        down += dual
        return True


def _interior_point(design: Design, system: System) -> tuple[Array, int]:
    iterate = _Iterate(design, system)
    total_weight = absolute_loss(design, np.ones(design.size))
    for steps in range(_MOST_STEPS + 1):
        residuals, gap = iterate.above - iterate.below, iterate.gap
        loss = absolute_loss(design, residuals)
        rounding = EPSILON * total_weight * float(np.abs(system.chebyshev(iterate.z)).sum())
        # Outliers can make up nearly all of the loss, so the gap must be small beside a typical point too.
        if gap <= max(rounding, EPSILON**2 * loss) or (
            gap <= _GAP_SOUGHT * loss and gap <= _GAP_SOUGHT * total_weight * median(np.abs(residuals))
        ):
            return iterate.z, steps
        del residuals
        if not iterate.advance():
            break
    if not gap <= _GAP_ACCEPTED * loss + 64 * rounding:
        raise Refusal(
            "not_converged",
            f"The absolute loss is still {gap / loss:.1e} from its optimum after {steps} steps, as x is too "
            "clustered for this order. Lower the order, or use the loss `huber`.",
        )
    return iterate.z, steps


def _at_vertex(solution: Solution, design: Design, system: System) -> Solution:
    """An optimum passes through as many points as it has free coefficients: make it do so exactly."""
    sizes, free = np.abs(solution.residuals), len(system.target)
    size_of_curve = float(np.abs(solution.chebyshev).sum())
    nearest = np.partition(sizes, free - 1)[free - 1]
    vertex = through_subset(design, system, sizes <= max(nearest, 1e-12 * size_of_curve))
    allowed = absolute_loss(design, solution.residuals) * (1 + 1e-13) + design.size * EPSILON * size_of_curve
    return vertex if vertex and absolute_loss(design, vertex.residuals) <= allowed else solution
