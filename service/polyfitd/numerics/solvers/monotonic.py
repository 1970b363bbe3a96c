"""Least squares with a slope of one sign over the whole domain, by the exchange method.

Find where the slope is most wrong, require the right sign there, and repeat.
"""

import numpy as np
from numpy.polynomial import chebyshev

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.chebyshev import fill_rows
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.solvers.inequalities import ActiveSet
from polyfitd.numerics.solvers.least_squares import least_squares, solution_at
from polyfitd.refusal import Refusal

_TOLERANCE = 1e-13  # on the wrong slope, relative to the size of the curve's slope
_ACCEPTED = 1e-9
_MOST_ROUNDS = 200
_STEPS_PER_ROUND = 10  # for each coefficient


def monotonic(design: Design, system: System, sign: float) -> Solution:
    """`sign` is 1 for increasing and -1 for decreasing."""
    free_fit = least_squares(design, system)
    if design.order == 0:
        return free_fit
    to_slope = np.asarray(chebyshev.chebder(sign * np.eye(design.order + 1)), float)
    slope_size = float(np.abs(to_slope @ free_fit.chebyshev).sum())
    if _lowest_slopes(to_slope @ free_fit.chebyshev)[1].min() >= -8 * EPSILON * slope_size:
        return free_fit

    z, steps = _exchange(design, system, to_slope, sign)
    if system.parameterisation.is_identity:  # T_1 has a constant slope, which lifts the last of the error
        z[1] -= sign * min(0.0, _lowest_slopes(to_slope @ z)[1].min())
    solution = solution_at(z, design, system)
    solution.iterations = steps
    return solution


def _exchange(design: Design, system: System, to_slope: Array, sign: float) -> tuple[Array, int]:
    """The best z whose slope, to_slope c, is nowhere negative, and the number of constraints imposed."""
    active, steps, is_feasible = ActiveSet(system), 0, True
    spread, offset = float(np.ptp(design.y)), system.chebyshev(0 * active.z)
    directions = system.parameterisation.chebyshev_directions(np.eye(len(active.z)))
    places = np.cos(np.linspace(0, np.pi, 4 * design.order + 1))
    for round_number in range(_MOST_ROUNDS + 1):
        slope = to_slope @ system.chebyshev(active.z)
        minima, values = _lowest_slopes(slope)
        size = float(np.abs(slope).sum()) + spread
        cancelling = np.abs(to_slope) @ (np.abs(offset) + np.abs(directions) @ np.abs(active.z))
        allowed = _TOLERANCE * size + 4 * EPSILON * float(cancelling.sum()) + EPSILON**2 * design.largest_y
        if values.min() >= -allowed or not is_feasible or round_number == _MOST_ROUNDS:
            break
        places = np.concatenate((places, minima[values < -allowed]))
        slopes = fill_rows(places, np.empty((design.order, len(places)))).T @ to_slope
        rows, bounds = slopes @ directions, -slopes @ offset
        rows[np.abs(rows).sum(axis=1) <= 64 * EPSILON * np.abs(slopes).sum(axis=1)] = 0.0  # held by other constraints
        for _ in range(_STEPS_PER_ROUND * (design.order + 1)):
            design.deadline.check()
            shortfalls = bounds - rows @ active.z
            worst = shortfalls.argmax()
            if shortfalls[worst] <= max(allowed / 2, -values.min() / 100) or not is_feasible:
                break
            is_feasible, steps = active.impose(rows[worst], bounds[worst]), steps + 1
        active.settle()
    if not values.min() >= -_ACCEPTED * size - 2 * allowed:
        raise _failure(system, sign, is_feasible)
    return np.where(np.abs(active.z) <= _TOLERANCE * size / system.condition, 0.0, active.z), steps


def _lowest_slopes(slope: Array) -> tuple[Array, Array]:
    """Places in [-1, 1] among which are all the minima of a Chebyshev series, and its values there."""
    curvature = chebyshev.chebder(slope)
    roots = np.asarray(chebyshev.chebroots(chebyshev.chebtrim(curvature, 1e-14 * np.abs(curvature).max())))
    places = np.concatenate(([-1.0, 1.0], roots.real[(np.abs(roots.real) < 1) & (np.abs(roots.imag) < 1e-3)]))
    return places, np.asarray(chebyshev.chebval(places, slope))


def _failure(system: System, sign: float, is_feasible: bool) -> Refusal:
    constraints, order = system.parameterisation.constraints, system.parameterisation.order
    shape = "increasing" if sign > 0 else "decreasing"
    names = ["`through`"] * bool(constraints.through) + ["`fixed`"] * any(constraints.fixed.values())
    if names and not is_feasible:
        return Refusal(
            "conflicting_constraints",
            f"No {shape} polynomial of order {order} meets {' and '.join(names)}. "
            "Remove `monotonic` or that constraint; a higher order may also do.",
        )
    return Refusal(
        "ill_conditioned", f"float64 cannot find the {shape} fit of order {order} to these points. Lower the order."
    )
