"""Huber and bisquare fits by iteratively reweighted least squares, with statsmodels' RLM conventions.

The start is the least-squares fit. The scale is median(|r|) / 0.6745, taken afresh at each step. Compiled float64
steps find the weights, and one exact least-squares fit with those weights gives the coefficients.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.numerics.failure import Unsolvable, for_each
from polyfitd.numerics.kernels.records import DONE, Records, Status
from polyfitd.numerics.kernels.reweighting import (
    ENDED,
    MAY_BE_EXACT,
    NEEDS_EXACT_STEP,
    PROGRESS,
    reweight,
    take_exact_step,
)
from polyfitd.numerics.kernels.robust_scales import assess
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.fill_values import resist_fill_values
from polyfitd.numerics.solvers.least_squares import least_squares


class _Reweighted:
    is_bisquare: ClassVar[bool]

    def minimise(self, solution: Solution) -> None:
        solution.robust_weights = np.ones(len(solution.residuals))
        resist_fill_values(solution, self._minimise)

    def _minimise(self, solution: Solution, far: Mask | None = None) -> None:
        if far is not None and not _move_to_fit_of(~far, solution):
            solution.system.states["status"] = Status.TOO_MANY_OUTLIERS
        run = _Run.starting_at(solution, self.is_bisquare)
        run.advance()
        states = solution.system.states
        if len(rare := (run.progress["phase"] != ENDED).nonzero()[0]):
            for_each(rare, lambda s: run.one(s).end_alone(), states, solution.figures)
        run.finish()


@dataclass(frozen=True, slots=True)
class Huber(_Reweighted):
    """Squares for small residuals and absolute values for large ones, so an outlier's pull is bounded."""

    is_bisquare = False


@dataclass(frozen=True, slots=True)
class Bisquare(_Reweighted):
    """Tukey's loss, under which a far outlier has no pull at all."""

    is_bisquare = True


@dataclass(slots=True)
class _Run:
    """The arrays that the kernel `reweight` describes. It also works on the solution's residuals."""

    solution: Solution
    is_bisquare: bool
    progress: Records
    chebyshev: Array
    last_moves: Array
    roots: Array
    weights: Array
    scratch: Array

    @classmethod
    def starting_at(cls, solution: Solution, is_bisquare: bool) -> "_Run":
        given, count, chebyshev = solution.design.weights, len(solution.residuals), solution.system.u[:, 0].copy()
        of_series = np.zeros(len(chebyshev), PROGRESS), chebyshev, np.zeros(chebyshev.shape)
        weights = given.copy() if len(given) else np.ones(count)
        return cls(solution, is_bisquare, *of_series, np.sqrt(given), weights, np.empty(count))

    def one(self, series: int) -> "_Run":
        own, points = slice(series, series + 1), self.solution.design.points_of(series)
        of_series = self.progress[own], self.chebyshev[own], self.last_moves[own]
        of_points = self.roots[points], self.weights[points], self.scratch
        return _Run(self.solution.one(series), self.is_bisquare, *of_series, *of_points)

    def advance(self) -> None:
        design, system, series = self.solution.design, self.solution.system, 0
        problem = design.x, design.y, self.roots, design.frames, system.subspace.directions, self.is_bisquare
        of_series = system.states, self.progress, self.chebyshev, self.last_moves
        of_points = self.solution.residuals, self.weights, self.scratch
        while series < len(design.frames):
            design.deadline.check()
            series = reweight(*problem, series, *of_series, *of_points)

    def end_alone(self) -> None:
        """For one series that the compiled steps could not end."""
        while self.progress[0]["phase"] == NEEDS_EXACT_STEP:
            self._step_exactly()
            self.advance()
        if self.progress[0]["phase"] == MAY_BE_EXACT:
            self._try_exact_curve()

    def _step_exactly(self) -> None:
        one, fit = self.solution, self.chebyshev[0]
        exact = _refit(one.design.reweighted(self.weights), one)
        if exact.system.states["status"][0]:
            raise Unsolvable(Status.TOO_MANY_OUTLIERS)
        move, shift = exact.system.u[0, 0] - fit, exact.residuals - one.residuals
        change = math.sqrt(self.weights @ shift**2 / len(shift))
        leap = take_exact_step(move, change, one.system.states, self.progress, fit, self.last_moves[0])
        one.residuals[:] = exact.residuals + (leap - 1) * shift

    def _try_exact_curve(self) -> None:
        """Take the curve on which most points lie to rounding, if there is one."""
        one, run = self.solution, self.progress[0]
        near = np.abs(one.residuals) <= 4 * run["scale"] / run["typical_root"] + 64 * run["rounding"]
        if _move_to_fit_of(near, one) and np.median(np.abs(one.residuals)) <= run["rounding"]:
            assert one.robust_weights is not None
            one.robust_weights[:] = np.abs(one.residuals) <= 64 * run["rounding"]
            one.system.states["robust_scale"], one.system.states["is_converged"] = 0.0, True

    def finish(self) -> None:
        """Fit exactly with the last weights, and assess the fits."""
        solution, design, states = self.solution, self.solution.design, self.solution.system.states
        chosen, frames = (states["status"] == Status.OK.value) & (states["robust_scale"] != 0), design.frames.copy()
        frames["status"] = ~chosen  # any status keeps a series out
        final = _refit(replace(design, weights=self.weights, frames=frames), solution)
        _take(final, chosen, solution)
        assert solution.robust_weights is not None
        results = states, solution.residuals, solution.robust_weights, self.scratch
        for first, last in design.slices():
            assess(final.residuals, self.roots, frames, self.is_bisquare, first, last, *results)


def _refit(design: Design, solution: Solution) -> Solution:
    return least_squares(design, Summary.of(design), solution.system.subspace, {})


def _take(fit: Solution, chosen: Mask, solution: Solution) -> None:
    """Copy the coefficients of the chosen series, or their failure."""
    own, other, rows = solution.system, fit.system, slice(None) if chosen.all() else chosen
    own.z[rows], own.u[rows] = other.z[rows], other.u[rows]
    solution.powers[rows], solution.model[rows] = fit.powers[rows], fit.model[rows]
    own.states["has_underflow"][rows] = other.states["has_underflow"][rows]
    if (statuses := other.states["status"][rows]).any():
        is_own_cause = np.isin(statuses, (Status.OK, Status.COEFFICIENT_OVERFLOWS))
        own.states["status"][rows] = np.where(is_own_cause, statuses, Status.TOO_MANY_OUTLIERS)


def _move_to_fit_of(chosen: Mask, one: Solution) -> bool:
    """Move one series to the least-squares fit of some of its points, if they determine it."""
    fit = _refit(one.design.subset(chosen), one) if chosen.any() else None
    if fit is None or fit.system.states["status"][0]:
        return False
    _take(fit, np.ones(1, bool), one)
    one.find_residuals(DONE)
    one.residuals[chosen] = fit.residuals
    return True
