"""Least squares with a slope of one sign over the whole domain, by the exchange method.

Find where the slope is most wrong, require the right sign there, solve again, and repeat. Each solve is
a least-distance problem, whose active constraints non-negative least squares picks (Lawson and Hanson).
"""

import numpy as np
from numpy.polynomial import chebyshev

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.chebyshev import fill_rows
from polyfitd.numerics.design import Design
from polyfitd.numerics.factor import norm
from polyfitd.numerics.least_squares import least_squares, solution_at
from polyfitd.numerics.solution import Solution
from polyfitd.numerics.system import System
from polyfitd.refusal import Refusal

_TOLERANCE = 1e-13  # on the wrong slope, relative to the size of the curve's slope
_ACCEPTED = 1e-9
_MOST_ROUNDS = 100


def monotonic(design: Design, system: System, sign: float) -> Solution:
    """`sign` is 1 for increasing and -1 for decreasing."""
    free_fit = least_squares(design, system)
    if design.order == 0:
        return free_fit
    to_slope = sign * np.asarray(chebyshev.chebder(np.eye(design.order + 1)))
    slope_size = float(np.abs(to_slope @ free_fit.chebyshev).sum())
    if _lowest_slopes(to_slope @ free_fit.chebyshev)[1].min() >= -8 * EPSILON * slope_size:
        return free_fit

    spread = float(np.ptp(design.y)) + 64 * EPSILON * design.largest_y
    offset, directions = system.chebyshev(0 * system.target), system.parameterisation.chebyshev_directions
    places = np.cos(np.linspace(0, np.pi, 4 * design.order + 1))
    best_error, best_z, rounds = np.inf, system.solve(), 0
    while rounds < _MOST_ROUNDS and len(system.target):
        design.deadline.check()
        rounds += 1
        slopes = fill_rows(places, np.empty((design.order, len(places)))).T @ to_slope
        z = _solve_with_slopes(system, slopes @ directions(np.eye(len(system.target))), -slopes @ offset)
        if z is None:
            break
        slope = to_slope @ system.chebyshev(z)
        candidates, values = _lowest_slopes(slope)
        size = float(np.abs(slope).sum()) + spread
        error = -values.min() / size
        if error < best_error:
            best_error, best_z = error, z
        new = np.setdiff1d(candidates[values < -_TOLERANCE * size], places)
        if not len(new):
            break
        places = np.concatenate((places, new))
    if not best_error <= _ACCEPTED:
        raise _failure(system, sign)

    best_z[np.abs(best_z) <= _TOLERANCE * spread / system.condition] = 0.0
    if system.parameterisation.is_identity:  # T_1 has a constant slope, which lifts the last of the error
        best_z[1] -= sign * min(0.0, _lowest_slopes(to_slope @ best_z)[1].min())
    solution = solution_at(best_z, design, system)
    solution.iterations = rounds
    return solution


def _lowest_slopes(slope: Array) -> tuple[Array, Array]:
    """Places in [-1, 1] among which are all the minima of a Chebyshev series, and its values there."""
    curvature = chebyshev.chebder(slope)
    roots = np.asarray(chebyshev.chebroots(chebyshev.chebtrim(curvature, 1e-14 * np.abs(curvature).max())))
    places = np.concatenate(([-1.0, 1.0], roots.real[(np.abs(roots.real) < 1) & (np.abs(roots.imag) < 1e-3)]))
    return places, np.asarray(chebyshev.chebval(places, slope))


def _solve_with_slopes(system: System, rows: Array, bounds: Array) -> Array | None:
    """Minimise |R z - q| subject to rows z >= bounds; None if nothing meets them."""
    from scipy.optimize import nnls  # slow to import, and few requests need it

    free_z = system.solve()
    lengths = np.linalg.norm(rows, axis=1)
    movable = lengths > 1e-12 * lengths.max()  # elsewhere the other constraints fix the slope
    rows, bounds = rows[movable] / lengths[movable, None], bounds[movable] / lengths[movable]
    whitened = rows @ system.inverse
    shortfall = bounds - rows @ free_z - 4 * EPSILON * np.abs(bounds)
    problem = np.vstack((whitened.T, shortfall)) / np.linalg.norm(whitened, axis=1)
    if not problem[-1].max(initial=0.0) > 0:
        return free_z
    problem[-1] /= problem[-1].max()
    multipliers, distance = nnls(problem, np.eye(len(problem))[-1], maxiter=100 * len(rows))
    if distance < 1e-13:
        return None
    # Solving the active constraints as equations meets them to rounding, however ill-conditioned R is.
    left, singular, right = np.linalg.svd(rows[multipliers > 0])
    rank = int((singular > 1e-13 * singular[0]).sum())
    z: Array = right[:rank].T @ (bounds[multipliers > 0] @ left[:, :rank] / singular[:rank])
    null = right[rank:].T
    if null.size:
        z += null @ np.linalg.lstsq(system.triangle @ null, system.target - system.triangle @ z, rcond=EPSILON)[0]
    return z if np.isfinite(norm(z)) else None


def _failure(system: System, sign: float) -> Refusal:
    constraints, order = system.parameterisation.constraints, system.parameterisation.order
    shape = "increasing" if sign > 0 else "decreasing"
    names = ["`through`"] * bool(constraints.through) + ["`fixed`"] * any(constraints.fixed.values())
    if names:
        return Refusal(
            "conflicting_constraints",
            f"No {shape} polynomial of order {order} meets {' and '.join(names)}. "
            "Remove `monotonic` or that constraint; a higher order may also do.",
        )
    return Refusal(
        "ill_conditioned", f"float64 cannot find the {shape} fit of order {order} to these points. Lower the order."
    )
