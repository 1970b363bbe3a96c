"""The passes over the points, good to about 30 digits: the sums that least squares needs, and the residuals.

Both run Chebyshev's recurrence on a block of points at a time, in loops that vectorise. A value is a pair whose high
part lies on a grid: (v + grid) - grid rounds v to a multiple of one small step, so high parts add with no rounding.
A kernel handles the blocks that start from point `first` up to `last`, so that its caller can mind the deadline.
"""

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, OutCube, OutVector, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import (
    Pair,
    add,
    at,
    divide,
    fma,
    larger,
    multiply,
    power_of_two_below,
    put,
    tally,
    two_sum,
)
from polyfitd.numerics.kernels.records import Frames, OutStates, Record

BLOCK = 256  # the work rows stay in the first-level cache
# Each names two rows of the flat work array, for high and low parts. Fixed places show the compiler that none overlap.
_TWICE_T, _EVEN, _ODD, WORK_LENGTH = 0, 2 * BLOCK, 4 * BLOCK, 6 * BLOCK


@routine
def sums_error(terms: int) -> float:
    """A bound on the error of one sum, as a share of the total size of its terms."""
    return 2.0**-95 * terms * terms


@routine
def unit_map(low: float, high: float) -> tuple[float, Pair, Pair]:
    """t = (x * shrink - middle) * stretch. The first is a power of two, which keeps the other two in range."""
    shrink = 1 / max(power_of_two_below(high - low), 2.0**-1000)
    middle = two_sum(low * shrink / 2, high * shrink / 2)
    return shrink, middle, divide((2.0, 0.0), ((high - low) * shrink, 0.0))


@routine
def _get(work: Array, place: int) -> Pair:
    return work[place], work[place + BLOCK]


@routine
def _set(work: Array, place: int, value: Pair) -> None:
    work[place], work[place + BLOCK] = value


@routine
def _load_block(x: Array, frame: Record, work: Array) -> int:
    """Set 2t, and return the length of the block once it is padded to whole vectors."""
    shrink, middle, stretch = unit_map(frame.low, frame.high)
    for i in range(len(x)):
        high, low = two_sum(x[i] * shrink, -middle[0])
        _set(work, _TWICE_T + i, multiply(two_sum(high, low - middle[1]), (2 * stretch[0], 2 * stretch[1])))
    return min(BLOCK, (len(x) + 7) & ~7)


@routine
def _grid_for(size: float) -> float:
    return 6 * power_of_two_below(1.01 * size)


@routine
def _on_grid(value: Pair, grid: float) -> Pair:
    high = (value[0] + grid) - grid
    return high, (value[0] - high) + value[1]


@routine
def _recur(factor: Pair, last: Pair, before: Pair, grid: float) -> Pair:
    """factor * last - before, for values on the grid."""
    high = fma(factor[0], last[0], grid - before[0]) - grid
    rest = fma(factor[0], last[1], fma(factor[1], last[0], -before[1]))
    return high, fma(factor[0], last[0], -(high + before[0])) + rest


@routine
def _tally(total: Pair, value: Pair) -> Pair:
    return tally(total[0], value[0]), tally(total[1], value[1])


@routine
def _project(work: Array, count: int, padded: int, sums: Array, first: int, number: int) -> None:
    """Add sum(v T_k), for k below `number`, to `sums` (2, length) from `first` on. v starts in the even rows."""
    for i in range(count, padded):
        _set(work, _EVEN + i, (0.0, 0.0))
        _set(work, _TWICE_T + i, (0.0, 0.0))
    size = 0.0
    for i in range(padded):
        size = tally(size, abs(work[_EVEN + i]))
    grid = _grid_for(size)
    for k in range(0, number, 2):
        evens = odds = (0.0, 0.0)
        for i in range(padded):
            twice_t, even = _get(work, _TWICE_T + i), _get(work, _EVEN + i)
            if k:
                odd = _get(work, _ODD + i)
                even = _recur(twice_t, odd, even, grid)
                odd = _recur(twice_t, even, odd, grid)
            else:
                even = _on_grid(even, grid)
                odd = _recur((twice_t[0] / 2, twice_t[1] / 2), even, (0.0, 0.0), grid)
            _set(work, _EVEN + i, even)
            _set(work, _ODD + i, odd)
            evens, odds = _tally(evens, even), _tally(odds, odd)
        put(sums, first + k, add(at(sums, first + k), evens))
        if k + 1 < number:
            put(sums, first + k + 1, add(at(sums, first + k + 1), odds))


@routine
def _first_block(frame: Record, first: int) -> int:
    return frame.start + max(0, first - frame.start + BLOCK - 1) // BLOCK * BLOCK


@kernel
def accumulate(x: Vector, y: Vector, weights: Vector, frames: Frames, first: int, last: int, sums: OutCube) -> None:
    """Add to `sums` (S, 2, 3T): sum(w T_k) for k below 2T - 1, then sum(w y²), then sum(w y T_k) for k below T."""
    work, terms = np.empty(WORK_LENGTH), sums.shape[2] // 3
    for s in range(len(frames)):
        frame = frames[s]
        for start in range(_first_block(frame, first), 0 if frame.status else min(frame.stop, last), BLOCK):
            stop = min(start + BLOCK, frame.stop)
            values, block_weights, padded = y[start:stop], weights[start:stop], _load_block(x[start:stop], frame, work)
            for power, (place, number) in enumerate(((0, 2 * terms - 1), (2 * terms, terms), (2 * terms - 1, 1))):
                for i in range(len(values)):
                    weight = block_weights[i] if len(weights) else 1.0
                    value = multiply((weight, 0.0), (values[i] if power else 1.0, 0.0))
                    _set(work, _EVEN + i, multiply(value, (values[i] if power == 2 else 1.0, 0.0)))
                _project(work, len(values), padded, sums[s], place, number)


@routine
def _evaluate(work: Array, padded: int, chebyshev: Array, terms: int) -> None:
    """Leave the values of a series (2, terms) in the even rows, by Clenshaw's recurrence."""
    size = 0.0
    for k in range(terms):
        size += (k + 2) * abs(chebyshev[0, k])
    grid, top = _grid_for(size), (terms - 1) & ~1
    for k in range(top, -1, -2):
        upper = _on_grid(at(chebyshev, k + 1), grid) if k + 1 < terms else (0.0, 0.0)
        lower, share = _on_grid(at(chebyshev, k), grid), 1.0 if k else 0.5
        for i in range(padded):
            twice_t, even, odd = _get(work, _TWICE_T + i), (0.0, 0.0), upper
            if k < top:
                even, odd = _get(work, _EVEN + i), _get(work, _ODD + i)
                odd = _recur(twice_t, even, (odd[0] - upper[0], odd[1] - upper[1]), grid)
            factor = (share * twice_t[0], share * twice_t[1])
            _set(work, _EVEN + i, _recur(factor, odd, (even[0] - lower[0], even[1] - lower[1]), grid))
            _set(work, _ODD + i, odd)


@kernel
def find_residuals(
    x: Vector,
    y: Vector,
    weights: Vector,
    frames: Frames,
    states: OutStates,
    needs: int,
    chebyshev: Cube,
    first: int,
    last: int,
    residuals: OutVector,
    gradients: OutCube,
) -> None:
    """Set r = y - fit for the series with these `needs`, and add sum(w r T_k) to `gradients` (S, 2, T) unless empty."""
    work = np.zeros(WORK_LENGTH)
    for s in range(len(frames)):
        frame, state = frames[s], states[s]
        for start in range(_first_block(frame, first), min(frame.stop, last) if state.needs == needs else 0, BLOCK):
            stop = min(start + BLOCK, frame.stop)
            values, block_weights, padded = y[start:stop], weights[start:stop], _load_block(x[start:stop], frame, work)
            _evaluate(work, padded, chebyshev[s], frame.terms)
            found, squares, largest = residuals[start:stop], 0.0, 0.0
            for i in range(len(values)):
                high, low = two_sum(values[i], -work[_EVEN + i])
                residual = two_sum(high, low - work[_EVEN + BLOCK + i])
                weighted = multiply(residual, (block_weights[i] if len(weights) else 1.0, 0.0))
                _set(work, _EVEN + i, weighted)
                found[i] = residual[0]
                squares, largest = tally(squares, weighted[0] * residual[0]), larger(largest, abs(residual[0]))
            if start > frame.start:
                squares, largest = squares + state.weighted_squares, max(largest, state.largest_residual)
            state.weighted_squares, state.largest_residual = squares, largest
            if len(gradients):
                _project(work, len(values), padded, gradients[s], 0, frame.terms)


@routine
def evaluate_block(x: Array, frame: Record, chebyshev: Array, work: Array, values: Array) -> None:
    """Set `values` to a series (2, terms) at up to BLOCK points, rounded once. `work` has WORK_LENGTH."""
    _evaluate(work, _load_block(x, frame, work), chebyshev, frame.terms)
    for i in range(len(x)):
        values[i] = work[_EVEN + i] + work[_EVEN + BLOCK + i]


@routine
def project_block(x: Array, frame: Record, values: Array, work: Array, sums: Array) -> None:
    """Add sum(v T_k) to `sums` (2, terms), for the pairs v in `values` (2, BLOCK) at up to BLOCK points."""
    for i in range(len(x)):
        _set(work, _EVEN + i, at(values, i))
    _project(work, len(x), _load_block(x, frame, work), sums, 0, frame.terms)
