"""Whether powers of x, evaluated by Horner's rule in float64, reproduce a Chebyshev series."""

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Vector, kernel, routine

_SAMPLES = np.cos(np.linspace(0, np.pi, 608))
_CHUNK = 32  # samples at a time: most failures show in the first
_MARGIN = 2  # the samples may miss the worst rounding
WORK_SHAPE = (5, _CHUNK)


@routine
def is_reproduced(
    model: Array, low: float, high: float, powers: Array, centre: float, scale: float, allowed: float, work: Array
) -> bool:
    """Whether `powers` of (x - centre) * scale stay within `allowed` of `model` from `low` to `high`."""
    reach, size, width = max(high - centre, centre - low) * scale, 0.0, high - low
    for k in range(len(powers) - 1, -1, -1):
        size = size * reach + max(abs(powers[k]), 1e-307 if allowed else 0.0)
    # Horner's error bound. It says nothing if a coefficient has underflowed, hence the floor above.
    if len(powers) * 2.0**-51 * size <= allowed and 1e-307 * max(reach, 1.0) ** (len(powers) - 1) <= allowed:
        return True
    t, u, horner, last, before = work[0], work[1], work[2], work[3], work[4]
    for start in range(0, len(_SAMPLES), _CHUNK):
        for i in range(_CHUNK):
            x = low + (1 + _SAMPLES[start + i]) * (width / 2)
            t[i], u[i] = ((x - low) - (high - x)) / width, (x - centre) * scale
            horner[i] = last[i] = before[i] = 0.0
        for k in range(len(powers) - 1, -1, -1):
            for i in range(_CHUNK):
                horner[i] = horner[i] * u[i] + powers[k]
                last[i], before[i] = model[k] + (2 if k else 1) * t[i] * last[i] - before[i], last[i]
        for i in range(_CHUNK):
            if not _MARGIN * abs(horner[i] - last[i]) <= allowed:
                return False
    return True


@kernel
def reproduces(
    model: Vector, low: float, high: float, powers: Vector, centre: float, scale: float, allowed: float
) -> bool:
    return is_reproduced(model, low, high, powers, centre, scale, allowed, np.empty(WORK_SHAPE))
