"""The closed form: solve the small system, then correct the answer against the points themselves.

Each correction is z += (R'R)^-1 g, where g = N' [T'W(y - T c); -s] is the gradient. Small or badly
conditioned problems take g in double-double arithmetic and repeat, which reaches the exact least-squares
answer for the float64 input. Large ones take one float64 step during the pass that makes the residuals.
"""

import functools
import math

import numpy as np

from polyfitd.numerics import double_double as dd
from polyfitd.numerics.arrays import BLOCK, EPSILON, Array, spans
from polyfitd.numerics.factor import factorise, norm, row_norms
from polyfitd.numerics.linear.constraints import Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.interpolation import interpolate_exactly
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.long_double import correct_in_long_double
from polyfitd.numerics.polynomial.power_basis import ZERO
from polyfitd.numerics.solution import Solution
from polyfitd.refusal import Refusal

MOST_POINTS_SOLVED_EXACTLY = 2000
_WORST_CONDITION_FOR_FLOAT64 = 1e8
_PAIR_EPSILON = EPSILON**2
_MOST_CORRECTIONS = 30


def reduce(design: Design, parameterisation: Parameterisation) -> System:
    return System(factorise(design), parameterisation).require_determined(design)


def least_squares(design: Design, system: System) -> Solution:
    if design.size <= MOST_POINTS_SOLVED_EXACTLY:
        solution = correct_in_long_double(design, system) or _correct_in_pairs(design, system)
    elif system.condition > _WORST_CONDITION_FOR_FLOAT64:
        solution = _correct_in_pairs(design, system)
    else:
        solution = _correct_once(design, system)
    solution.is_least_squares = not system.parameterisation.constraints.ridge
    return solution


def solution_at(z: Array, design: Design, system: System) -> Solution:
    """The solution that an iterative method ended on, as it stands."""
    chebyshev = system.chebyshev(z)
    return Solution(chebyshev, system.parameterisation.powers((z, 0 * z)), design.residuals(chebyshev))


def _correct_once(design: Design, system: System) -> Solution:
    parameterisation, terms = system.parameterisation, design.order + 1
    z = system.solve()
    u = parameterisation.expand((z, 0 * z))[0]
    residuals, gradient = np.empty(design.size), np.zeros(terms)
    for span, rows in design.blocks():
        part = np.subtract(design.y[span], u[:terms] @ rows, out=residuals[span])
        gradient += rows @ design.weighted(part, span)
    if not parameterisation.is_identity:
        gradient = np.concatenate((gradient, -u[terms:])) @ parameterisation.directions.high
    step = system.inverse @ (gradient @ system.inverse)
    corrected = dd.two_sum(z, step)
    chebyshev = parameterisation.expand(corrected)[0][:terms]
    # A third pass is worth it only if the step shows in the first 13 digits of the residuals.
    rounding, change = EPSILON * np.abs(chebyshev).sum(), np.abs(chebyshev - u[:terms]).sum()
    if change > max(2 * rounding, min(16 * rounding, 1e-13 * norm(residuals) / math.sqrt(design.size))):
        residuals = design.residuals(chebyshev)
    return Solution(chebyshev, parameterisation.powers(corrected), residuals)


def _correct_in_pairs(design: Design, system: System) -> Solution:
    parameterisation, terms = system.parameterisation, design.order + 1
    kept_rows = dd.chebyshev_rows(design.x, design.domain, design.order) if design.size <= BLOCK else None
    z = (system.solve(), np.zeros(len(system.target)))
    root_weight = math.sqrt(design.total_weight)
    shrinkage = min(0.5, 4 * terms * EPSILON * system.condition)
    if design.size > MOST_POINTS_SOLVED_EXACTLY:
        shrinkage = max(shrinkage, 1e-9)  # the factor may have come from sums
    # Sizes below are of changes to the weighted fitted values, so they do not depend on the basis.
    previous = math.inf
    for _ in range(_MOST_CORRECTIONS):
        u = parameterisation.expand(z)
        residuals, gradient = _residuals_and_gradient(design, parameterisation, u, kept_rows)
        whitened = gradient.dot(system.inverse)
        step, change = system.inverse.dot(whitened), norm(whitened)
        z = dd.add(z, (step, 0 * step))
        misfit = norm(design.root_weighted(residuals))
        rounding = _PAIR_EPSILON * (root_weight * terms * norm(u[0]) + system.condition * misfit)
        error = change if change > 0.7 * previous else change * shrinkage
        if error <= max(1e-22 * misfit, rounding) or change > 0.7 * previous:
            break
        previous = change
    if not error <= 1e-13 * root_weight * max(design.largest_y, EPSILON * norm(u[0])):
        raise Refusal(
            "ill_conditioned",
            f"float64 cannot determine order {design.order} from these points: x is too clustered or the "
            "weights too unequal. Lower the order, or use more `ridge`.",
        )
    residuals -= design.fitted(parameterisation.chebyshev_directions(step))
    solution = Solution(parameterisation.expand(z)[0][:terms], parameterisation.powers(z), residuals)
    if not parameterisation.constraints.ridge:
        _clear_noise(solution, design, system, 4 * (error + rounding))
    return solution


def _residuals_and_gradient(
    design: Design, parameterisation: Parameterisation, u: dd.Pair, kept_rows: dd.Matrix | None
) -> tuple[Array, Array]:
    terms = design.order + 1
    negated = (-u[0][:terms], -u[1][:terms])
    residuals, parts = np.empty(design.size), []
    for span in spans(design.size, design.deadline):
        rows = kept_rows or dd.chebyshev_rows(design.x[span], design.domain, design.order)
        high, low = rows.transposed.times(negated)
        high, error = dd.two_sum(high, design.y[span])
        part = dd.two_sum(high, error + low)
        residuals[span] = part[0]
        projected = rows.times(part if design.weights is None else dd.scale(part, design.weights[span]))
        parts.append(projected)
    gradient = functools.reduce(dd.add, parts)
    if not parameterisation.is_identity:
        high, low = (np.concatenate((part, -s[terms:])) for part, s in zip(gradient, u, strict=True))
        gradient = parameterisation.directions.transposed.times(dd.two_sum(high, low))
    return residuals, gradient[0] + gradient[1]


def _clear_noise(solution: Solution, design: Design, system: System, error: float) -> None:
    """Report 0 for what is smaller than its own error bound, so that exact data gets exact answers."""
    is_exact = norm(solution.residuals) <= error * math.sqrt(design.size / design.total_weight)
    if is_exact:
        solution.residuals[:] = 0.0
    chebyshev_bounds = row_norms(system.covariance_factor) * error
    solution.chebyshev[np.abs(solution.chebyshev) <= chebyshev_bounds] = 0.0

    unit_errors = row_norms(solution.power_covariance_factor(system))
    bounds = (unit_errors * (error * design.y_scale)).tolist()
    values = [float(power) for power in solution.powers]
    doubtful = [k for k, bound in enumerate(bounds) if bound > EPSILON / 16 * abs(values[k])]
    if not doubtful:
        return
    # Far from the origin even 32 digits can cancel away; exact data has an exact answer.
    exact = interpolate_exactly(design, system.parameterisation.constraints.origin) if is_exact else None
    if exact and all(abs(float(exact[k]) - values[k]) <= bounds[k] + EPSILON * abs(values[k]) for k in doubtful):
        better = {k: exact[k] for k in doubtful}
    else:
        better = {k: ZERO for k in doubtful if abs(values[k]) <= bounds[k] < math.inf}
    solution.powers = [better.get(k, power) for k, power in enumerate(solution.powers)]
