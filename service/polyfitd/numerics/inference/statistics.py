"""The statistics, standard errors and tests of a batch of fits. NaN stands for undefined."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.inference.leverage import score
from polyfitd.numerics.kernels.records import Records
from polyfitd.numerics.kernels.statistics import STATISTICS, Concern, describe, fill_tables
from polyfitd.numerics.linear.solution import Solution

_POOR_FIT = 0.001


@dataclass(slots=True)
class Description:
    """A STATISTICS record for each series, and what its uncertainty consists of, in the caller's units."""

    solution: Solution
    figures: Records
    errors: Array  # (3, S, T): each coefficient's standard error, -abs(t), and the degrees of freedom of t
    readings: Array  # (2, S): the standard deviation of a new measurement of weight 1, and its degrees of freedom
    domains: Array  # (S, 2)
    model_factor: Array  # (S, T, T): F, where F F' is the covariance of the Chebyshev coefficients
    covariance: Array  # (S, T, T), of the reported coefficients
    chi_squared_p_values: Array | None = None

    @classmethod
    def of(cls, solution: Solution, is_sigma: bool) -> "Description":
        design, system, constraints = solution.design, solution.system, solution.system.subspace.constraints_of(0)
        count, shape = len(design.frames), system.inverse.shape
        figures, f_tests, errors = np.zeros(count, STATISTICS), np.zeros((3, count)), np.zeros((3, count, shape[1]))
        arrays = figures, errors, np.empty((2, count)), np.empty((count, 2)), np.zeros(shape), np.zeros(shape)
        is_about_zero = constraints.fixed.get(0) == 0
        contains_baseline = not constraints.through and len(constraints.fixed) == is_about_zero
        points = design.x, design.y, design.weights, solution.residuals, design.frames, system.states
        fits = system.summary.sums, system.factor, solution.powers, solution.model, solution.power_factor
        described = cls(solution, *arrays)
        if describe.compiled(
            *points, *fits, is_about_zero, contains_baseline, constraints.ridge > 0, is_sigma, f_tests, *arrays
        ):
            described._clear_those_pinned_down()
        figures["f_p_value"] = special.fdtrc(f_tests[0], f_tests[1], f_tests[2])
        if is_sigma:
            p_values = special.chdtrc(figures["dof"], figures["rss"])
            p_values[~system.states["is_least_squares"] | (figures["dof"] == 0)] = np.nan
            figures["concerns"][p_values < _POOR_FIT] |= Concern.POOR_FIT.value
            described.chi_squared_p_values = p_values
        return described

    def tabulate(self, quantiles: Array) -> Array:
        """(S, 4, T): each coefficient's standard error, two-sided p-value, and its interval for the quantiles (S)."""
        tails = special.stdtr(self.errors[2], self.errors[1])
        tables = np.empty((len(tails), 4, tails.shape[1]))
        fill_tables.compiled(self.solution.powers, self.errors, tails, quantiles, tables)
        return tables

    def _clear_those_pinned_down(self) -> None:
        concerns, free = self.figures["concerns"], self.solution.system.states["free"]
        is_unsure = (concerns & Concern.UNSTABLE_BETWEEN_POINTS.value).astype(bool)
        is_pinned_down = score(self.solution, is_unsure)["is_pinned_down"][np.arange(len(free)), free]
        concerns[is_pinned_down] -= Concern.UNSTABLE_BETWEEN_POINTS.value
