"""Choose the order. One reduction at the highest order holds every lower fit; one more pass scores them all."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.factor import factorise, norm
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference.stability import is_pinned_down
from polyfitd.numerics.inference.statistics import information_criteria
from polyfitd.numerics.inference.uncertainty import leverage_gap
from polyfitd.numerics.linear.constraints import Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System
from polyfitd.numerics.polynomial.series import chebyshev_values
from polyfitd.refusal import Refusal

_FEWEST_POINTS = 5
_FEWEST_DOF = 3
_WORST_CONDITION = 1e12  # past it the scores are noise, and the final solve may fail
_TRUTH_SAMPLES = 1001


class Candidate(NamedTuple):
    order: int
    rmse: float
    aicc: float | None
    bic: float | None
    cv_rmse: float | None
    truth_rmse: float | None
    ruled_out: str | None


@dataclass(frozen=True)
class Selection:
    system: System
    candidates: list[Candidate]


def select_order(
    design: Design, constraints: Constraints, criterion: str, known_sigma: bool, truth: Truth | None
) -> Selection:
    """Try orders up to the design's own."""
    if design.size < _FEWEST_POINTS:
        raise Refusal(
            "too_few_points",
            f'`order: "auto"` needs {_FEWEST_POINTS} points, and {design.size} are used. '
            "Add points, or give the order.",
        )
    systems = _solvable_systems(design, constraints)
    fits = np.zeros((len(systems), design.order + 1))
    for fit, system in zip(fits, systems, strict=True):
        fit[: system.parameterisation.order + 1] = system.chebyshev(system.solve())
    misfits, plain_squares, left_out_squares = _score(design, systems, fits)

    candidates, exact = [], None
    for index, system in enumerate(systems):
        order, free = system.parameterisation.order, len(system.target)
        rounding = 4 * EPSILON * max(design.largest_y, np.abs(fits[index]) @ np.arange(1, design.order + 2) / 2)
        is_exact = exact is None and misfits[index] <= rounding * math.sqrt(design.total_weight)
        if is_exact and (design.size - free >= _FEWEST_DOF or _telling_points(design, constraints) > free):
            exact = system
        elif design.size - free < _FEWEST_DOF:
            continue
        criteria = information_criteria(design, misfits[index], free, known_sigma)
        cv_rmse = math.sqrt(left_out_squares[index] / design.total_weight) * design.y_scale
        candidates.append(
            Candidate(
                order,
                math.sqrt(plain_squares[index] / design.size) * design.y_scale,
                criteria.aicc,
                criteria.bic,
                cv_rmse if math.isfinite(cv_rmse) else None,
                _truth_rmse(design, fits[index], truth) if truth else None,
                None
                if is_exact or is_pinned_down(design.at_order(order), system, fits[index, : order + 1])
                else "unstable_between_points",
            )
        )
    if not candidates:
        raise Refusal(
            "too_few_points",
            f"No order that meets the constraints leaves {_FEWEST_DOF} degrees of freedom. "
            "Add points, or give the order.",
        )
    by_order = {system.parameterisation.order: system for system in systems}
    return Selection(exact or by_order[_best_order(candidates, criterion)], candidates)


def _telling_points(design: Design, constraints: Constraints) -> int:
    """A repeated point, or one where the curve is held, is no evidence that the data is exact."""
    held = [x for x, _ in constraints.through] + [constraints.origin] * (0 in constraints.fixed)
    return len(np.setdiff1d(design.x, held))


def _solvable_systems(design: Design, constraints: Constraints) -> list[System]:
    factor, systems = factorise(design), list[System]()
    lowest = max((power for power, value in constraints.fixed.items() if value), default=0)
    for order in range(lowest, design.order + 1):
        fixed = {power: value for power, value in constraints.fixed.items() if power <= order}
        try:
            parameterisation = Parameterisation(design, order, replace(constraints, fixed=fixed))
            system = System(factor.leading(order), parameterisation).require_determined(design)
        except Refusal as refusal:
            if systems:
                break
            if refusal.code != "conflicting_constraints" or order == design.order:
                raise
            continue
        if systems and (len(system.target) >= design.size or system.condition > _WORST_CONDITION):
            break
        systems.append(system)
    return systems


def _score(design: Design, systems: list[System], fits: Array) -> tuple[list[float], Array, Array]:
    """Per fit: the root of the weighted sum of squares, the plain sum, and the weighted leave-one-out sum."""
    directions, counts = _nested_directions(systems, design.order)
    uses = np.arange(len(directions)) < np.array(counts)[:, None]
    gaps = np.array([[leverage_gap(design, system)] for system in systems])
    weighted_squares, plain_squares, left_out_squares = np.zeros((3, len(systems)))
    gradients = np.zeros(uses.shape)
    for span, rows in design.blocks():
        residuals = design.y[span] - fits @ rows
        weighted, whitened = design.weighted(residuals, span), directions @ rows
        gradients += weighted @ whitened.T
        weighted_squares += np.vecdot(weighted, residuals)
        plain_squares += np.vecdot(residuals, residuals)
        remainder = 1 - design.weighted(uses.astype(float) @ np.square(whitened, out=whitened), span)
        left_out_squares[(remainder.min(axis=1, keepdims=True) < gaps).ravel()] = np.nan
        residuals /= remainder
        left_out_squares += np.vecdot(design.weighted(residuals, span), residuals)
    # What the fit could still remove is the solver's rounding, which would hide that data is exact.
    misfits = np.sqrt(np.maximum(weighted_squares - ((gradients * uses) ** 2).sum(axis=1), 0.0))
    return misfits.tolist(), plain_squares, left_out_squares


def _nested_directions(systems: list[System], order: int) -> tuple[Array, list[int]]:
    """Polynomials orthonormal over the points, and how many of the first of them span each system."""
    directions = np.zeros((len(systems[-1].target), order + 1))
    counts: list[int] = []
    for system in systems:
        factor, count = system.covariance_factor, len(system.target)
        if not counts:
            directions[:count, : len(factor)] = factor.T
        elif count > counts[-1]:  # the new one is orthogonal to all that lack the top term
            directions[count - 1, : len(factor)] = factor @ factor[-1] / norm(factor[-1])
        counts.append(count)
    return directions, counts


def _truth_rmse(design: Design, fit: Array, truth: Truth) -> float:
    x = np.linspace(*design.domain, _TRUTH_SAMPLES)
    errors = chebyshev_values(fit, design.domain, x, design.deadline) - truth(x) / design.y_scale
    return norm(errors) / math.sqrt(len(x)) * design.y_scale


def _best_order(candidates: list[Candidate], criterion: str) -> int:
    candidates = [each for each in candidates if not each.ruled_out] or candidates[:1]

    def best(score: Callable[[Candidate], float | None]) -> int:
        scored = [(value, each.order) for each in candidates if (value := score(each)) is not None]
        return min(scored)[1] if scored else candidates[0].order

    by_aicc, by_bic = best(lambda each: each.aicc), best(lambda each: each.bic)
    orders = {"aicc": by_aicc, "bic": by_bic, "cv": best(lambda each: each.cv_rmse)}
    return orders.get(criterion, min(by_aicc, by_bic))
