"""All that least squares needs to know of the points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.merging import merge
from polyfitd.numerics.kernels.records import FRAME, Records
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

    @classmethod
    def standing_alone(cls, design: Design) -> "Summary":
        """One that no longer refers to the points."""
        summary, frames = cls.of(design), design.frames
        if len(design.weights):
            with np.errstate(divide="ignore"):  # a weight may have underflowed beside the largest
                totals = np.append(0, np.maximum(np.log(design.weights), -745.0).cumsum())
            frames["log_weights"] = totals[frames["stop"]] - totals[frames["start"]]
        frames["start"] = frames["stop"] = 0
        return summary

    @classmethod
    def merged(cls, parts: Sequence["Summary"], shifts: Array, owners: Indices, count: int) -> "Summary":
        """`count` series, from those of all the parts in turn (P), each with its owner and a shift to add to its x."""
        terms = min(part.terms for part in parts)
        whole = cls(np.zeros(count, FRAME), np.zeros((count, 2, 3 * terms)))
        frames = np.concatenate([part.frames for part in parts], dtype=FRAME)
        sums = np.concatenate(
            [part.sums if part.terms == terms else part.part(slice(None), terms).sums for part in parts]
        )
        merge(frames, sums, shifts, owners, whole.frames, whole.sums)
        return whole

    @property
    def terms(self) -> int:
        return int(self.sums.shape[2]) // 3

    def part(self, series: slice, terms: int) -> "Summary":
        """A copy of some series, for no more than this many terms."""
        kept, frames = np.r_[: 2 * terms - 1, 2 * self.terms - 1 : 2 * self.terms + terms], self.frames[series].copy()
        frames["terms"] = terms
        return Summary(frames, np.ascontiguousarray(self.sums[series][:, :, kept]))
