"""Householder QR, for the rare series whose sums cannot tell if it is determined: they square its condition number."""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.failure import Unsolvable
from polyfitd.numerics.kernels.records import DONE, REFINE, Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System

_WORST_CONDITION = 1e14  # refinement gains digits only while condition * epsilon is well below 1


def factorise(design: Design) -> tuple[Array, Array]:
    """R (T, T) and q (T) of one series, such that |sqrt(W)(T c - y)|² = |R c - q|² + a constant."""
    triangle = np.zeros((design.terms + 1, design.terms + 1))
    for span, rows in design.blocks():
        block = design.root_weighted(np.vstack((rows, design.y[span])), span)
        triangle = np.asarray(np.linalg.qr(np.vstack((block.T, triangle)), mode="r"))
    return triangle[:-1, :-1], triangle[:-1, -1]


def solve_by_reflections(design: Design, system: System) -> None:
    """Give one series an `inverse` and a first z, for refinement to start from."""
    state, terms, free = system.states[0], design.terms, system.states["free"][0]
    state["needs"] = DONE
    if not len(design.x):
        raise Unsolvable(Status.SUMMARY_TOO_COARSE if design.frame["count"] >= free else Status.SUMMARY_TOO_SMALL)
    _require_enough_points(design, system)
    (triangle, target), (offset, directions) = factorise(design), system.plain_directions()
    matrix = np.vstack((triangle @ directions[:terms], directions[terms:], np.zeros((1, free))))
    target = np.concatenate((target - triangle @ offset[:terms], -offset[terms:], [0]))
    reduced = np.asarray(np.linalg.qr(np.column_stack((matrix, target)), mode="r"))[:free]
    inverse = np.triu(np.linalg.inv(reduced[:, :-1])) if reduced.diagonal().all() else np.full((free, free), np.inf)
    size = max(np.linalg.norm(triangle), np.linalg.norm(matrix))
    state["condition"] = size * np.linalg.norm(inverse) / math.sqrt(terms)
    if not state["condition"] < _WORST_CONDITION:
        raise Unsolvable(Status.ILL_CONDITIONED)
    system.inverse[0, :free, :free], system.z[0, 0, :free], state["needs"] = inverse, inverse @ reduced[:, -1], REFINE


def _require_enough_points(design: Design, system: System) -> None:
    constraints = system.subspace.constraints_of(0)
    distinct = np.unique(design.x[design.weights > 0] if len(design.weights) else design.x)
    if constraints.ridge or len(distinct) >= design.terms:
        return
    if system.subspace is UNCONSTRAINED:
        raise Unsolvable(Status.TOO_FEW_X, len(distinct), len(distinct) - 1)
    # The fit is undetermined if some polynomial other than 0 vanishes at every x and in every constraint.
    places = sorted({*distinct.tolist(), *(x for x, _ in constraints.through)})
    vanishing, frames = (
        Constraints(dict.fromkeys(constraints.fixed, 0.0), [(x, 0.0) for x in places]),
        design.frames.copy(),
    )
    frames["y_centre"] = 0.0
    if left := len(Parameterisation(frames[0], design.terms, vanishing, design.deadline).free):
        raise Unsolvable(Status.TOO_FEW_X_FOR_CONSTRAINTS, len(distinct), left)
