"""The pass over the points that one step of descent needs, in plain float64."""

import numpy as np

from polyfitd.numerics.kernels.compiler import OutVector, Vector, kernel
from polyfitd.numerics.kernels.double_double import fma, tally

_BLOCK = 512
_TWICE_T, _EVEN, _ODD, _END = range(0, 4 * _BLOCK, _BLOCK)  # the rows of the flat work array


@kernel
def add_loss_slopes(
    x: Vector, y: Vector, weights: Vector, low: float, high: float, chebyshev: Vector, is_squared: bool, sums: OutVector
) -> float:
    """Add sum(w s T_k) to `sums`, and return sum(w s r). s is the residual r if `is_squared`, and else its sign."""
    work, terms, total = np.empty(_END), len(sums), 0.0
    for start in range(0, len(x), _BLOCK):
        places, values, block_weights = x[start : start + _BLOCK], y[start:], weights[start:]
        count = len(places)
        for i in range(count):
            work[_TWICE_T + i] = ((places[i] - low) - (high - places[i])) / (high - low) * 2
            work[_EVEN + i] = work[_ODD + i] = 0.0
        for k in range((terms - 1) & ~1, -1, -2):  # Clenshaw's recurrence, two terms at a time
            upper, lower, share = chebyshev[k + 1] if k + 1 < terms else 0.0, chebyshev[k], 1.0 if k else 0.5
            for i in range(count):
                odd = fma(work[_TWICE_T + i], work[_EVEN + i], upper - work[_ODD + i])
                work[_EVEN + i], work[_ODD + i] = fma(share * work[_TWICE_T + i], odd, lower - work[_EVEN + i]), odd
        for i in range(count):
            residual = values[i] - work[_EVEN + i]
            slope = residual if is_squared else (1.0 if residual > 0 else 0.0) - (1.0 if residual < 0 else 0.0)
            slope *= block_weights[i] if len(weights) else 1.0
            work[_EVEN + i], work[_ODD + i] = slope, slope * work[_TWICE_T + i] / 2
            total = tally(total, slope * residual)
        for k in range(0, terms, 2):
            evens = odds = 0.0
            for i in range(count):
                even, odd = work[_EVEN + i], work[_ODD + i]
                evens, odds = tally(evens, even), tally(odds, odd)
                even = fma(work[_TWICE_T + i], odd, -even)
                work[_EVEN + i], work[_ODD + i] = even, fma(work[_TWICE_T + i], even, -odd)
            sums[k] += evens
            if k + 1 < terms:
                sums[k + 1] += odds
    return total
