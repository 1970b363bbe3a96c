"""The array types and constants that all the numerics share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from polyfitd.deadline import Deadline
from polyfitd.refusal import Refusal

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

EPSILON = 2.0**-52
BLOCK = 8192  # points at a time: a block of basis rows then stays in the processor's cache


def spans(size: int, deadline: Deadline, length: int = BLOCK) -> Iterator[slice]:
    for start in range(0, size, length):
        deadline.check()
        yield slice(start, min(start + length, size))


def overflow(what: str, fix: str) -> Refusal:
    return Refusal("overflow", f"{what} would pass 1.8e308, the largest float64. {fix}")


def require_finite(values: Array, what: str, fix: str) -> Array:
    if not np.isfinite(values).all():
        raise overflow(what, fix)
    return values
