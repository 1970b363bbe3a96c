"""The pass over the points that one step of descent needs, in plain float64."""

import numpy as np

from polyfitd.numerics.kernels.compiler import OutVector, Vector, kernel
from polyfitd.numerics.kernels.double_double import tally
from polyfitd.numerics.kernels.plain_sums import project, series_values, unit_values
from polyfitd.numerics.kernels.records import Frames
from polyfitd.numerics.kernels.sums import BLOCK


@kernel
def add_loss_slopes(
    x: Vector, y: Vector, weights: Vector, frames: Frames, chebyshev: Vector, is_squared: bool, sums: OutVector
) -> float:
    """Add sum(w s T_k) to `sums`, and return sum(w s r). s is the residual r if `is_squared`, and else its sign."""
    places, slopes, work, total = np.empty(BLOCK), np.empty(BLOCK), np.empty(2 * BLOCK), 0.0
    for start in range(0, len(x), BLOCK):
        t, values, block_weights = places[: len(x) - start], y[start:], weights[start:]
        unit_values(x[start : start + BLOCK], frames[0], t)
        series_values(t, chebyshev, len(sums), slopes, work)
        for i in range(len(t)):
            residual = values[i] - slopes[i]
            slope = residual if is_squared else (1.0 if residual > 0 else 0.0) - (1.0 if residual < 0 else 0.0)
            slopes[i] = slope * (block_weights[i] if len(weights) else 1.0)
            total = tally(total, slopes[i] * residual)
        project(t, slopes, len(sums), sums, work)
    return total
