"""The points of a batch of series, in the units that solvers work in. One fit is a batch of one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.numerics.chebyshev import Blocks, Domain, basis_blocks
from polyfitd.numerics.kernels.records import FRAME, Record, Records
from polyfitd.numerics.kernels.survey import HAS_GAPS, NEEDS_SCALING, scale_points, survey

NO_WEIGHTS = np.empty(0)
_LEAST_ROOT = 1e-170  # for a weight that underflowed when it was scaled
_VALUES_PER_SLICE = 2**20  # points times terms between two looks at the clock: about a millisecond


@dataclass(slots=True)
class Design:
    """Finite points (N), with weights >= 0 or NO_WEIGHTS, and a FRAME record for each series."""

    x: Array
    y: Array
    weights: Array
    frames: Records
    terms: int
    deadline: Deadline

    @classmethod
    def of(
        cls,
        x: Array,
        y: Array,
        weights: Array,
        are_sigma: bool,
        offsets: Indices,
        terms: int,
        origin: float,
        deadline: Deadline,
    ) -> "Design | None":
        """From the caller's columns. None if any value is not finite, or any weight is not above 0."""
        frames = np.zeros(len(offsets) - 1, FRAME)
        verdict = survey.compiled(x, y, weights, are_sigma, offsets, terms, origin, frames)
        if verdict == NEEDS_SCALING:
            given, y, weights = (y, weights), np.empty(len(y)), np.empty(len(weights))
            scale_points(*given, are_sigma, frames, y, weights)
        return None if verdict == HAS_GAPS else cls(x, y, weights, frames, terms, deadline)

    def slices(self) -> Iterator[tuple[int, int]]:
        """Ranges of points, with a look at the clock before each."""
        length = _VALUES_PER_SLICE // self.terms
        for first in range(0, len(self.x) or 1, length):
            self.deadline.check()
            yield first, first + length

    def points_of(self, series: int) -> slice:
        frame = self.frames[series]
        return slice(frame["start"], frame["stop"])

    def one(self, series: int) -> "Design":
        """That series alone. It shares the points."""
        return self._of_points(self.points_of(series), series)

    def root_weights(self) -> Array:
        """A new array, with a value above 0 for every point."""
        return np.maximum(np.sqrt(self.weights), _LEAST_ROOT) if len(self.weights) else np.ones(len(self.x))

    def reweighted(self, weights: Array) -> "Design":
        return replace(self, weights=weights)

    # The rest is for a design of one series.

    @property
    def frame(self) -> Record:
        return self.frames[0]

    @property
    def domain(self) -> Domain:
        return Domain(float(self.frame["low"]), float(self.frame["high"]))

    def subset(self, chosen: Mask | Indices) -> "Design":
        """Some of the points, in the same basis and units."""
        return self._of_points(chosen, 0)

    def blocks(self) -> Blocks:
        """The rows of the basis in float64, a block of points at a time."""
        return basis_blocks(self.x, self.domain, self.terms, self.deadline)

    def root_weighted(self, values: Array, span: slice = slice(None)) -> Array:
        return values * np.sqrt(self.weights[span]) if len(self.weights) else values

    def _of_points(self, chosen: slice | Mask | Indices, series: int) -> "Design":
        frames, x = self.frames[series : series + 1].copy(), self.x[chosen]
        frames["start"], frames["stop"], frames["count"] = 0, len(x), len(x) if len(self.x) else frames["count"]
        weights = self.weights[chosen] if len(self.weights) else NO_WEIGHTS
        return Design(x, self.y[chosen], weights, frames, int(frames["terms"][0]), self.deadline)
