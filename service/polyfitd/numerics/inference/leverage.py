"""How much say each point has in its fit."""

import numpy as np

from polyfitd.numerics.arrays import Array, Mask
from polyfitd.numerics.kernels.orders import LEVEL, score_levels
from polyfitd.numerics.kernels.records import Records
from polyfitd.numerics.linear.solution import Solution

_NO_STEPS, _NO_LEVERAGE = np.empty((0, 0)), np.empty(0)


def score(solution: Solution, is_chosen: Mask, steps: Array = _NO_STEPS, leverage: Array = _NO_LEVERAGE) -> Records:
    """A LEVEL record (S, T + 1) for each number of directions, as `score_levels` describes."""
    design, system = solution.design, solution.system
    levels = np.zeros((len(design.frames), design.terms + 1), LEVEL)
    given = design.x, design.weights, solution.residuals, design.frames, system.states, system.summary.sums
    for first, last in design.slices():
        score_levels(*given, system.factor, steps, is_chosen, first, last, levels, leverage)
    return levels


def diagnose(one: Solution, reading_sd: float) -> tuple[Array, Array, Array]:
    """For one series: the leverage, studentized residual and Cook's distance of each point. NaN is undefined."""
    design, leverage = one.design, np.empty(len(one.residuals))
    score(one, np.ones(1, bool), leverage=leverage)
    with np.errstate(all="ignore"):
        unit = design.frame["y_scale"] * design.frame["root_weight_scale"] / (reading_sd or np.nan)
        remainder = np.where(leverage < 1, 1 - leverage, np.nan)
        studentized = design.root_weighted(one.residuals) / np.sqrt(remainder) * unit
        return leverage, studentized, studentized**2 * leverage / (remainder * one.system.states["free"][0])
