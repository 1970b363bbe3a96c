"""All that least squares needs to know of the points."""

from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.records import Records
from polyfitd.numerics.kernels.sums import accumulate
from polyfitd.numerics.linear.design import Design


@dataclass(slots=True)
class Summary:
    """For each series, its frame and the pairs `sums` (S, 2, 3T) that `accumulate` describes."""

    frames: Records
    sums: Array

    @classmethod
    def of(cls, design: Design) -> "Summary":
        sums = np.zeros((len(design.frames), 2, 3 * design.terms))
        for first, last in design.slices():
            accumulate.compiled(design.x, design.y, design.weights, design.frames, first, last, sums)
        return cls(design.frames, sums)
