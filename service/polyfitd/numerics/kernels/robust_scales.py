"""The weights and scales that a robust fit reports: Huber's "H1" standard errors, widened where the points are few."""

import math

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import OutVector, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import larger, smaller, tally
from polyfitd.numerics.kernels.plain_sums import move_to_front, select
from polyfitd.numerics.kernels.records import Frames, OutStates
from polyfitd.numerics.kernels.reweighting import (
    BISQUARE_REACH,
    HUBER_CORNER,
    NORMAL_MEDIAN,
    median_size,
    robust_weight,
)

# Chosen by simulation, so that 95% intervals cover at least 92% on normal noise.
_POINTS_PER_COEFFICIENT = 5
_INEFFICIENCY = 1.08  # of a robust fit's errors, beside those of least squares
_FALSE_ALARM = 0.005


@routine
def _slope(size: float, is_bisquare: bool) -> float:
    """The derivative of psi, for a size in scales."""
    ratio = smaller(size * (1 / BISQUARE_REACH), 1.0)
    return (1 - ratio * ratio) * (1 - 5 * ratio * ratio) if is_bisquare else 1.0 if size <= HUBER_CORNER else 0.0


@routine
def is_in_tail(t: float, dof: float, chance: float) -> bool:
    """Whether Student's t exceeds this value with less than this chance, by the series of the incomplete beta."""
    x, a = dof / (dof + t * t), dof / 2
    term = math.exp(math.lgamma(a + 0.5) - math.lgamma(a + 1) + a * math.log(x)) * math.sqrt((1 - x) / math.pi) / 2
    while True:  # the ratio of terms rises towards x, which bounds the rest of the sum on both sides
        ratio = x * (a + 0.5) / (a + 1)
        if term / (1 - x) < chance:
            return True
        if not term / (1 - ratio) < chance:
            return False
        chance, term, a = chance - term, term * ratio, a + 1


@routine
def _sink(heap: Array, place: int, count: int) -> None:
    """Restore a heap that has its smallest value first."""
    while 2 * place + 1 < count:
        left = 2 * place + 1
        child = left + 1 if left + 1 < count and heap[left + 1] < heap[left] else left
        if heap[place] <= heap[child]:
            break
        heap[place], heap[child], place = heap[child], heap[place], child


@routine
def sd_without_sure_outliers(sizes: Array, free: int) -> float:
    """Take sizes from the smallest up, until Student's t says that the next cannot be noise like them. Reorders."""
    count, taken, squares = len(sizes), 0, 0.0
    chance = _FALSE_ALARM / count / count  # the fit chose these residuals from many, so the test is strict
    end, harmless = (count // 2 if count // 2 > free else free) + 1, math.sqrt(-math.log(chance))
    select(sizes, end - 1)
    for _ in range(6):  # sizes within `harmless` sds pass at any dof, so most need no sorting
        for i in range(taken, end):
            squares = tally(squares, sizes[i] * sizes[i])
        taken, end = end, move_to_front(sizes, end, count, harmless * math.sqrt(squares / (count - free)))
    heap = sizes[taken:]
    for place in range(len(heap) // 2, -1, -1):
        _sink(heap, place, len(heap))
    while taken < count:
        ratio = heap[0] / math.sqrt(squares / (taken - free))
        if ratio > harmless and is_in_tail(ratio, float(taken - free), chance):
            break
        squares, taken = squares + heap[0] * heap[0], taken + 1
        heap[0] = heap[count - taken]
        _sink(heap, 0, count - taken)
    return math.sqrt(squares / (taken - free))


@routine
def _raised(value: float, floor: float, share: float) -> float:
    return math.sqrt(value * value + share * larger(floor * floor - value * value, 0.0))


@kernel
def assess(
    final_residuals: Vector,
    roots: Vector,
    frames: Frames,
    is_bisquare: bool,
    first: int,
    last: int,
    states: OutStates,
    residuals: OutVector,
    robust_weights: OutVector,
    scratch: OutVector,
) -> None:
    """Finish the series that start from point `first` up to `last`.

    One whose `robust_scale` is already 0 keeps its residuals and robust weights. The others take `final_residuals`.
    """
    for s in range(len(frames)):
        frame, state = frames[s], states[s]
        if state.status or not first <= frame.start < last:
            continue
        count, free, own = frame.count, state.free, slice(frame.start, frame.stop)
        r, own_roots, weights, sizes = residuals[own], roots[own], robust_weights[own], scratch[:count]
        scale = squares = largest = 0.0
        if state.robust_scale != 0:
            final = final_residuals[own]
            for i in range(count):
                r[i] = final[i]
            scale = median_size(r, own_roots, 0.0, math.inf, scratch) / NORMAL_MEDIAN
        for i in range(count):
            sizes[i] = size = abs(r[i]) * (own_roots[i] if len(own_roots) else 1.0)
            squares, largest = tally(squares, size * size), larger(largest, abs(r[i]))
        state.weighted_squares, state.largest_residual = squares, largest
        if state.robust_scale == 0:
            continue
        state.robust_scale, slopes, slope_squares, pull_squares = scale, 0.0, 0.0, 0.0
        for i in range(count):
            sizes[i] = size = smaller(sizes[i] / scale, 1e300) if sizes[i] else 0.0
            weight, slope = robust_weight(size, is_bisquare), _slope(size, is_bisquare)
            slopes, slope_squares = tally(slopes, slope), tally(slope_squares, slope * slope)
            weights[i], pull_squares = weight, tally(pull_squares, (weight * size) * (weight * size))
        # A loss that gives some points no weight lets a very supple curve drop its end points and swing far from them.
        can_swing = is_bisquare and free > 12 and count < 4 * free
        if scale == 0 or count <= free or slopes <= 0 or can_swing:
            continue
        correction = 1 + free * (slope_squares / (slopes * slopes) - 1 / count)
        error = correction * math.sqrt(pull_squares / (count - free)) * count / slopes
        # With few points to a coefficient, the curve can hug half of them by chance, and both scales are then far too
        # small. The plain sd is not fooled, so they are raised to it, by a share that fades as the points multiply.
        plain_sd, scarcity = sd_without_sure_outliers(sizes, free), _POINTS_PER_COEFFICIENT * (free + 3) / count
        share = smaller(1.0, scarcity * scarcity)
        state.robust_scale = scale * _raised(1.0, plain_sd, share)
        state.error_scale = scale * _raised(error, _INEFFICIENCY * plain_sd, share)
