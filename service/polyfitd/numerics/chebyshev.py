"""The working basis: Chebyshev polynomials T_k(t), where t is x mapped from its domain to [-1, 1]."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import BLOCK, Array, overflow, spans

Blocks = Iterator[tuple[slice, Array]]


class Domain(NamedTuple):
    low: float
    high: float

    @classmethod
    def covering(cls, low: float, high: float) -> "Domain":
        if low == high:
            margin = max(1.0, abs(low) * 2.0**-20)
            low, high = low - margin, high + margin
        if not math.isfinite(high - low):
            raise overflow("The range of x", "Send x in larger units.")
        return cls(low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def to_unit(self, x: Array) -> Array:
        """Subtracting before scaling keeps every digit of an x that is far from zero."""
        t = x - self.low
        t -= self.high - x
        t /= self.width
        return t

    def from_unit(self, t: Array) -> Array:
        half = self.width / 2
        return np.where(t < 0, self.low + (1 + t) * half, self.high - (1 - t) * half)


def fill_rows(t: Array, rows: Array) -> Array:
    """Set rows[k] = T_k(t), by T_k = 2 t T_(k-1) - T_(k-2)."""
    rows[0] = 1.0
    if len(rows) > 1:
        rows[1] = t
        twice = t + t
        before, last = rows[0], rows[1]
        for row in rows[2:]:
            np.multiply(twice, last, out=row)
            row -= before
            before, last = last, row
    return rows


def basis_blocks(x: Array, domain: Domain, order: int, deadline: Deadline, length: int = BLOCK) -> Blocks:
    """Yield (span, rows), rows[k] being T_k at x[span]. Each block overwrites the one before."""
    buffer = np.empty((order + 1, min(len(x), length)))
    for span in spans(len(x), deadline, length):
        yield span, fill_rows(domain.to_unit(x[span]), buffer[:, : span.stop - span.start])
