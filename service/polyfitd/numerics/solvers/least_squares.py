"""Minimise sum(w r²), and any ridge penalty, exactly: the answer is that of rational arithmetic on the float64 input.

One pass of sums gives it, with a bound on its error. Where the bound proves fewer than 14 digits, the answer is
corrected against the points themselves until it stops changing.
"""

import numpy as np

from polyfitd.numerics.failure import Figures
from polyfitd.numerics.kernels.normal_equations import correct
from polyfitd.numerics.kernels.records import DONE, INTERPOLATE, REFINE, REFLECT, Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Subspace
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.interpolation import interpolate_exactly
from polyfitd.numerics.linear.reflections import solve_by_reflections
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.linear.system import System


def least_squares(design: Design, summary: Summary, subspace: Subspace, figures: dict[int, Figures]) -> Solution:
    solution = Solution.blank(design, System.of(summary, subspace), figures)
    if solution.report() or not solution.system.is_determined:
        _refine(solution)
    return solution


def _refine(solution: Solution) -> None:
    system, needs = solution.system, solution.system.states["needs"]
    if not system.is_determined:
        if system.subspace is UNCONSTRAINED and len(solution.design.x):
            _fail_short_series(solution)
        solution.for_each(lambda one: solve_by_reflections(one.design, one.system), np.flatnonzero(needs == REFLECT))
        system.expand()
    sums, frames, directions, unfinished = system.summary.sums, solution.design.frames, system.subspace.directions, 1
    while unfinished:  # each step shrinks the error by at least 0.7, or is the last
        solution.find_residuals(REFINE, gradients := np.zeros_like(system.z))
        unfinished = correct(sums, frames, directions, system.states, gradients, system.inverse, system.u, system.z)
        system.expand()
    if solution.report():
        solution.for_each(_interpolate, np.flatnonzero(needs == INTERPOLATE))


def _fail_short_series(solution: Solution) -> None:
    """A fleet may hold a million of these, which would take too long one at a time."""
    x, frames, states = solution.design.x, solution.design.frames, solution.system.states
    short = np.flatnonzero((states["needs"] == REFLECT) & (frames["count"] < frames["terms"]))
    states["needs"][short], states["status"][short] = DONE, Status.TOO_FEW_X
    for s, (start, stop) in zip(short.tolist(), frames[["start", "stop"]][short].tolist(), strict=True):
        solution.figures[s] = (distinct := len(set(x[start:stop].tolist()))), distinct - 1


def _interpolate(one: Solution) -> None:
    one.system.states["needs"] = DONE
    if exact := interpolate_exactly(one.design):
        one.powers[0, : len(exact)] = exact
    if not np.isfinite(one.powers).all():
        raise OverflowError
