"""What every solver returns, and the steps by which least squares makes it exact."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.failure import Figures, for_each
from polyfitd.numerics.kernels.normal_equations import find_misfits
from polyfitd.numerics.kernels.powers import report
from polyfitd.numerics.kernels.records import REPORT, Status
from polyfitd.numerics.kernels.sums import find_residuals
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.system import System

_NO_GRADIENTS = np.empty((0, 0, 0))


@dataclass(frozen=True, slots=True)
class History:
    epochs: list[int]
    mean_losses: list[float]


@dataclass(slots=True)
class Solution:
    """The fits of a batch. `system.states` says how each series fared, and `figures` adds to a failure's status.

    `powers` and the Chebyshev `model` (S, T) are in the caller's units, as are the histories of a descent. The
    residuals (N) are in scaled y. `power_factor` (S, T, T) is to the powers what `system.factor` is to the model.
    """

    design: Design
    system: System
    residuals: Array
    powers: Array
    model: Array
    power_factor: Array
    figures: dict[int, Figures]
    robust_weights: Array | None = None
    histories: dict[int, History] = field(default_factory=dict)

    @classmethod
    def blank(cls, design: Design, system: System, figures: dict[int, Figures]) -> "Solution":
        shape = system.inverse.shape
        residuals, powers, model = np.empty(len(design.x)), np.zeros(shape[:2]), np.zeros(shape[:2])
        return cls(design, system, residuals, powers, model, np.zeros(shape), figures)

    def find_residuals(self, needs: int, gradients: Array = _NO_GRADIENTS) -> None:
        design, system = self.design, self.system
        if not len(design.x):
            return find_misfits(system.summary.sums, design.frames, system.states, needs, system.u)
        x, y, weights, frames = design.x, design.y, design.weights, design.frames
        for first, last in design.slices():
            find_residuals.compiled(
                x, y, weights, frames, system.states, needs, system.u, first, last, self.residuals, gradients
            )

    def report(self) -> int:
        """Work out all the rest from z, for the series that need a REPORT. Returns how many are not good enough."""
        system, subspace = self.system, self.system.subspace
        self.find_residuals(REPORT)
        return report.compiled(
            self.design.frames,
            system.states,
            system.z,
            system.inverse,
            system.u,
            system.factor,
            subspace.power_columns,
            subspace.power_exponents,
            self.residuals,
            self.powers,
            self.model,
            self.power_factor,
        )

    def move_to(self, series: int | Array | slice, z: Array) -> None:
        """Take these z (T, or one row each), on which an iterative method ended, as they stand."""
        system, states = self.system, self.system.states
        system.z[series, 0], system.z[series, 1] = z, 0.0  # type: ignore[index]
        for name, value in ("needs", REPORT), ("error", 0.0), ("is_refined", True), ("is_least_squares", False):
            states[name][series] = value  # type: ignore[index]
        system.expand()
        self.report()

    def one(self, series: int) -> "Solution":
        """Views of that series, so that a change to them changes this."""
        design, own, points = self.design.one(series), slice(series, series + 1), self.design.points_of(series)
        arrays = self.residuals[points], self.powers[own], self.model[own], self.power_factor[own]
        robust_weights = None if self.robust_weights is None else self.robust_weights[points]
        return Solution(design, self.system.one(series, design.frames), *arrays, {}, robust_weights)

    def for_each(self, work: Callable[["Solution"], None], series: Iterable[int] | None = None) -> None:
        """Work on each of these series alone, or else on each that has not failed. It may raise Unsolvable."""
        states = self.system.states

        def work_on(s: int) -> None:
            self.design.deadline.check()
            work(alone := self.one(s))
            if alone.histories:
                self.histories[s] = alone.histories[0]

        chosen = np.flatnonzero(states["status"] == Status.OK) if series is None else series
        for_each(chosen, work_on, states, self.figures)
