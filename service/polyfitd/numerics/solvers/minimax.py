"""Minimise max(sqrt(w) |r|). Where several curves share that optimum, the other points' worst error decides."""

from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.exchange import PAIR_NOISE
from polyfitd.numerics.kernels.levelling import PROGRESS, level_errors
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.kernels.sums import BLOCK
from polyfitd.numerics.linear.solution import Solution

_TOLERANCE = 1e-9  # of the worst error


@dataclass(frozen=True, slots=True)
class Minimax:
    def minimise(self, solution: Solution) -> None:
        design, system, states = solution.design, solution.system, solution.system.states
        frames, terms, series = design.frames, design.terms, 0
        states["iterations"], progress = 0, np.zeros(len(frames), PROGRESS)
        problem = design.x, design.y, frames, system.subspace.directions, system.u
        results = states, system.z, design.root_weights(), progress
        blocks = len(design.x) // BLOCK
        room = np.empty((terms + 3, 2, 2 * terms + 1)), np.zeros((4, terms + 1)), np.empty((3, blocks))
        while series < len(frames):
            design.deadline.check()
            series = level_errors(series, *(problem + results + room))
        system.expand()
        solution.report()
        states["is_least_squares"] = False  # only now, so that the report turns mere noise into exact zeros
        _confirm(solution, progress["bound"])


def _confirm(solution: Solution, bounds: Array) -> None:
    """Fail each series whose exact residuals are worse than the least that its steps found possible."""
    design, states = solution.design, solution.system.states
    noise = 16 * PAIR_NOISE * np.abs(solution.system.u[:, 0]).sum(axis=1)
    counts = design.frames["stop"] - design.frames["start"]
    sizes = design.root_weighted(np.abs(solution.residuals) - noise.repeat(counts))
    is_missed = ~(sizes <= (bounds * (1 + _TOLERANCE)).repeat(counts))
    if is_missed.any():
        missed = np.unique(np.arange(len(counts)).repeat(counts)[is_missed])
        was_levelled = (states["status"][missed] == Status.OK) & (states["iterations"][missed] > 0)
        states["status"][missed[was_levelled]] = Status.OPTIMUM_NOT_REACHED
