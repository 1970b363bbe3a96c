"""The array types and constants that all the numerics share."""

from collections.abc import Iterator
from typing import Any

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


class ExtremeValues(np.errstate):
    """Within this, numpy overflows quietly, since results are checked; where Python raises instead, it is a refusal."""

    def __init__(self) -> None:
        super().__init__(all="ignore")

    def __exit__(self, *failure: Any) -> None:
        super().__exit__(*failure)
        if isinstance(failure[1], ArithmeticError | np.linalg.LinAlgError):
            raise overflow("A step of the computation", "Bring x, y and the settings nearer to 1.") from failure[1]


def overflow(what: str, fix: str) -> Refusal:
    return Refusal("overflow", f"{what} would pass 1.8e308, the largest float64. {fix}")


# On a hundred values, numpy's min, max and all spend five times as long in their wrappers as these take.
def extremes(values: Array) -> tuple[float, float]:
    return values.item(values.argmin()), values.item(values.argmax())


def every(mask: Mask) -> bool:
    return bool(np.count_nonzero(mask) == mask.size)


def evenly_spaced(low: float, high: float, count: int, endpoint: bool) -> Array:
    """The values of numpy.linspace."""
    x = np.arange(float(count))
    x *= (high - low) / max(1, count - endpoint)
    x += low
    if endpoint and count > 1:
        x[-1] = high
    return x


def require_finite(values: Array, what: str, fix: str) -> Array:
    if not every(np.isfinite(values)):
        raise overflow(what, fix)
    return values
