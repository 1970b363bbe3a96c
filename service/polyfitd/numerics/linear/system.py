"""The small least-squares problem of each series, solved."""

from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.normal_equations import expand, solve
from polyfitd.numerics.kernels.records import STATE, Records
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Subspace
from polyfitd.numerics.linear.summary import Summary

_NO_STEPS = np.empty((0, 0))


@dataclass(slots=True)
class System:
    """The free parameters `z` (S, 2, T) and the extended coefficients `u` (S, 2, U), as pairs in scaled units.

    For unit variance, z has the covariance inverse @ inverse' and the Chebyshev coefficients factor @ factor', each
    (S, T, T) and padded with zeros. Without constraints, `u` is `z` and `factor` is `inverse`.
    """

    summary: Summary
    subspace: Subspace
    states: Records
    z: Array
    inverse: Array
    u: Array
    factor: Array
    is_determined: bool = True  # if not, some series need more than the sums

    @classmethod
    def of(cls, summary: Summary, subspace: Subspace, steps: Array = _NO_STEPS) -> "System":
        """Given `steps` (S, T) to fill, each series keeps only the leading unknowns that it determines."""
        count, terms = len(summary.sums), summary.sums.shape[2] // 3
        states, z, inverse = np.zeros(count, STATE), np.zeros((count, 2, terms)), np.zeros((count, terms, terms))
        directions, free_counts, may_truncate = subspace.directions, subspace.free_counts, steps is not _NO_STEPS
        sums, frames = summary.sums, summary.frames
        left = solve.compiled(sums, frames, directions, free_counts, may_truncate, states, z, inverse, steps)
        system = cls(summary, subspace, states, z, inverse, z, inverse, not left)
        if subspace is not UNCONSTRAINED:
            system.u, system.factor = np.zeros((count, 2, directions.shape[3])), np.zeros_like(inverse)
            system.expand()
        return system

    def expand(self) -> None:
        """Bring `u` and `factor` up to date with `z` and `inverse`."""
        if self.subspace is not UNCONSTRAINED:
            expand(self.subspace.directions, self.states, self.z, self.inverse, self.u, self.factor)

    def one(self, series: int, frames: Records) -> "System":
        """Views of that series, so that a change to them changes this."""
        own = slice(series, series + 1)
        summary, arrays = Summary(frames, self.summary.sums[own]), (self.z, self.inverse, self.u, self.factor)
        z, inverse, u, factor = (array[own] for array in arrays)
        return System(summary, self.subspace.one(series), self.states[own], z, inverse, u, factor)

    def plain_directions(self) -> tuple[Array, Array]:
        """For a system of one series: u0 (U) and N (U, free) in float64."""
        if self.subspace is UNCONSTRAINED:
            return np.zeros(self.z.shape[2]), np.eye(self.z.shape[2])[:, : self.states["free"][0]]
        columns = self.subspace.directions[0, : 1 + self.states["free"][0], 0]
        return columns[0], columns[1:].T
