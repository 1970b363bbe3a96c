"""The statistics, standard errors and tests of a batch of fits. NaN stands for undefined."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.inference.leverage import score
from polyfitd.numerics.kernels.records import Records
from polyfitd.numerics.kernels.statistics import STATISTICS, Concern, describe
from polyfitd.numerics.linear.solution import Solution

_POOR_FIT = 0.001


@dataclass
class Description:
    """A STATISTICS record for each series, and `errors` (S, 2, T): each coefficient's standard error and -abs(t)."""

    solution: Solution
    figures: Records
    errors: Array
    chi_squared_p_values: Array | None = None

    @classmethod
    def of(cls, solution: Solution, is_sigma: bool) -> "Description":
        design, system, constraints = solution.design, solution.system, solution.system.subspace.constraints_of(0)
        figures, errors = np.zeros(len(design.frames), STATISTICS), np.zeros(system.z.shape)
        is_about_zero = constraints.fixed.get(0) == 0
        contains_baseline = not constraints.through and len(constraints.fixed) == is_about_zero
        points = design.x, design.y, design.weights, solution.residuals, design.frames, system.states
        fits = system.summary.sums, system.factor, solution.powers, solution.model, solution.power_factor
        described = cls(solution, figures, errors)
        if describe(*points, *fits, is_about_zero, contains_baseline, constraints.ridge > 0, is_sigma, figures, errors):
            described._clear_those_pinned_down()
        if is_sigma:
            p_values = special.chdtrc(figures["dof"], figures["rss"])
            p_values[~system.states["is_least_squares"] | (figures["dof"] == 0)] = np.nan
            figures["concerns"][p_values < _POOR_FIT] |= Concern.POOR_FIT.value
            described.chi_squared_p_values = p_values
        return described

    @lazy
    def f_p_values(self) -> Array:
        return special.fdtrc(self.figures["f_dof"], self.figures["dof"], self.figures["f_statistic"])

    @lazy
    def p_values(self) -> Array:
        """(S, T), two-sided."""
        return 2 * special.stdtr(self.figures["t_dof"][:, None], self.errors[:, 1])

    def _clear_those_pinned_down(self) -> None:
        concerns, free = self.figures["concerns"], self.solution.system.states["free"]
        is_unsure = (concerns & Concern.UNSTABLE_BETWEEN_POINTS.value).astype(bool)
        is_pinned_down = score(self.solution, is_unsure)["is_pinned_down"][np.arange(len(free)), free]
        concerns[is_pinned_down] -= Concern.UNSTABLE_BETWEEN_POINTS.value
