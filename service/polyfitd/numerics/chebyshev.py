"""The working basis: Chebyshev polynomials T_k(t), where t is x mapped from its domain to [-1, 1]."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, spans

Blocks = Iterator[tuple[slice, Array]]


class Domain(NamedTuple):
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


def basis_blocks(x: Array, domain: Domain, terms: int, deadline: Deadline) -> Blocks:
    """Yield (span, rows), rows[k] being T_k at x[span]."""
    for span in spans(len(x), deadline):
        # Subtracting before scaling keeps every digit of an x that is far from zero.
        t = ((x[span] - domain.low) - (domain.high - x[span])) / domain.width
        yield span, np.asarray(chebvander(t, terms - 1), float).T
