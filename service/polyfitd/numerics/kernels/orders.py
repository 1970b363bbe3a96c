"""Leverage, and the scores of every lower order, from one fit.

The columns of a covariance factor are polynomials that are orthonormal over the points, in order of degree. Level m is
the fit that uses the first m of them, so each level's residuals and leverage follow from those of the level above.
"""

import math
from typing import Annotated

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, Flags, Matrix, OutVector, Vector, array_of, kernel, routine
from polyfitd.numerics.kernels.double_double import larger, smaller, tally
from polyfitd.numerics.kernels.records import Frames, OutFrames, Record, Records, States, Status, record_type
from polyfitd.numerics.kernels.statistics import MOST_WOBBLE, information_criteria, sum_of_logs

# One level, in scaled units. `variance` is the largest of the curve over its range. `least_weight` is of the points
# that have a say in the fit, and `least_remainder` is the least of 1 - leverage.
LEVEL = record_type(
    float64="weighted_squares plain_squares left_out_squares largest_left_out variance least_weight least_remainder",
    bool="is_pinned_down",
)
CANDIDATE = record_type(int64="level", float64="rmse aicc bic cv_rmse", bool="is_listed is_pinned_down")
OutLevels = Annotated[Records, array_of(LEVEL, 2, is_written=True)]
OutCandidates = Annotated[Records, array_of(CANDIDATE, 2, is_written=True)]

CRITERIA = ("parsimonious", "aicc", "bic", "cv")
FEWEST_POINTS, FEWEST_DOF = 5, 3
_MOST_SWING = 0.25  # of the height of the data
_BLOCK = 128
_GRID = np.cos(np.linspace(0, np.pi, 2 * _BLOCK))


@routine
def _fill_directions(x: Array, low: float, high: float, factor: Array, free: int, rows: Array, values: Array) -> None:
    """Set values[j], for j below `free`, to the series factor[:, j] at x."""
    count, t = len(x), rows[1]
    for i in range(count):
        rows[0, i], t[i] = 1.0, ((x[i] - low) - (high - x[i])) / (high - low)
    for k in range(2, len(factor)):
        row, last, before = rows[k], rows[k - 1], rows[k - 2]
        for i in range(count):
            row[i] = 2 * t[i] * last[i] - before[i]
    values[:free] = 0.0
    for j in range(free):
        for k in range(len(factor)):
            value, row, multiple = values[j], rows[k], factor[k, j]
            for i in range(count if multiple else 0):
                value[i] += multiple * row[i]


@routine
def leverage_gap(count: int, condition: float) -> float:
    """A leverage this near to 1 is 1, to the accuracy of the factor."""
    return min(1e-3, max(1e-13 * math.sqrt(count), 2.0**-48 * condition))


@routine
def _judge(level: Record, frame: Record, mean_weight: float, gap: float) -> None:
    """Either the curve is nowhere much less certain than a reading, or the readings are too good for that to matter."""
    wobble = math.sqrt(level.variance * min(mean_weight, level.least_weight))
    if level.least_remainder < gap:
        level.left_out_squares, level.largest_left_out = np.nan, np.inf
    # Points that the curve must follow have no residual to speak of; their error shows when they are left out.
    level.is_pinned_down = wobble <= MOST_WOBBLE or wobble * level.largest_left_out < _MOST_SWING * frame.height


@routine
def _tally_level(level: Record, residuals: Array, leverage: Array, weights: Array, least_say: float) -> None:
    weighted = plain = left_out = largest = 0.0
    least_weight, least_remainder = level.least_weight, level.least_remainder
    for i in range(len(residuals)):
        weight, remainder = weights[i], 1 - weights[i] * leverage[i]
        error = abs(residuals[i]) / larger(remainder, 1e-100)
        weighted, plain = tally(weighted, weight * residuals[i] ** 2), tally(plain, residuals[i] ** 2)
        left_out, largest = tally(left_out, weight * error * error), larger(largest, error)
        least_weight = smaller(least_weight, weight if 1 - remainder >= least_say else 4.0)
        least_remainder = smaller(least_remainder, remainder)
    level.weighted_squares += weighted
    level.plain_squares += plain
    level.left_out_squares += left_out
    level.largest_left_out = max(level.largest_left_out, largest)
    level.least_weight, level.least_remainder = least_weight, least_remainder


@kernel
def score_levels(
    x: Vector,
    weights: Vector,
    residuals: Vector,
    frames: Frames,
    states: States,
    sums: Cube,
    factor: Cube,
    steps: Matrix,
    is_chosen: Flags,
    first: int,
    last: int,
    levels: OutLevels,
    leverage: OutVector,
) -> None:
    """Fill `levels` (S, T + 1) for the chosen series, from the blocks of points that start from `first` up to `last`.

    Without `steps` (S, T), only the top level is scored. `leverage` (N) is filled unless it is empty.
    """
    terms = factor.shape[1]
    rows, values, work = np.empty((terms + 1, _BLOCK)), np.empty((terms, _BLOCK)), np.empty((3, _BLOCK))
    for s in range(len(frames)):
        frame, free, own = frames[s], states[s].free, levels[s]
        if not is_chosen[s] or frame.start < frame.stop <= first or frame.start >= last:
            continue
        mean_weight, gap = sums[s, 0, 0] / frame.count, leverage_gap(frame.count, states[s].condition)
        for start in range(0, len(_GRID) if frame.start >= first else 0, _BLOCK):
            _fill_directions(_GRID[start : start + _BLOCK], -1.0, 1.0, factor[s], free, rows, values)
            work[0] = 0.0
            for m in range(free + 1):
                largest = own[m].variance
                for i in range(_BLOCK if m else 0):
                    work[0, i] += values[m - 1, i] ** 2
                    largest = larger(largest, work[0, i])
                own[m].variance, own[m].least_weight, own[m].least_remainder = largest, 4.0, 1.0
        squares = states[s].weighted_squares
        for m in range(free if frame.start == frame.stop else -1, -1, -1):  # the sums have no leave-one-out errors
            own[m].weighted_squares, own[m].plain_squares = squares, squares / mean_weight
            own[m].least_weight, own[m].least_remainder = frame.least_weight, 0.0
            squares += steps[s, m - 1] ** 2 if m and len(steps) else 0.0
        is_settled = not (len(steps) or len(leverage)) and own[free].variance * mean_weight <= MOST_WOBBLE**2
        skipped = max(0, first - frame.start + _BLOCK - 1) // _BLOCK * _BLOCK
        for start in range(frame.start + skipped, 0 if is_settled else min(frame.stop, last), _BLOCK):
            count = min(_BLOCK, frame.stop - start)
            _fill_directions(x[start : start + count], frame.low, frame.high, factor[s], free, rows, values)
            errors, variances, block_weights = work[0, :count], work[1, :count], work[2, :count]
            for i in range(count):
                errors[i], variances[i] = residuals[start + i], 0.0
                block_weights[i] = weights[start + i] if len(weights) else 1.0
            for j in range(free):
                for i in range(count):
                    variances[i] += values[j, i] ** 2
            for i in range(count if len(leverage) else 0):
                leverage[start + i] = (
                    1.0 if block_weights[i] * variances[i] > 1 - gap else block_weights[i] * variances[i]
                )
            for m in range(free, -1 if len(steps) else free - 1, -1):
                _tally_level(own[m], errors, variances, block_weights, m / frame.count / 100)
                for i in range(count if m and len(steps) else 0):
                    errors[i] += steps[s, m - 1] * values[m - 1, i]
                    variances[i] -= values[m - 1, i] ** 2
        for m in range(free + 1 if frame.stop <= last else 0):
            _judge(own[m], frame, mean_weight, gap)


@routine
def _telling_points(x: Array, held: Array) -> int:
    """A repeated point, or one where the curve is held, is no evidence that the data is exact."""
    count = 0
    for i in range(len(x)):
        is_new = True
        for other in x[:i]:
            is_new &= other != x[i]
        for other in held:
            is_new &= other != x[i]
        count += is_new
    return count


@routine
def _best_order(candidates: Records, criterion: int) -> int:
    """By one of the last three CRITERIA. Where no order has a score, the lowest."""
    best, least = -1, np.inf
    for order in range(len(candidates)):
        each = candidates[order]
        score = each.aicc if criterion == 1 else each.bic if criterion == 2 else each.cv_rmse
        if each.is_listed and (best < 0 or (each.is_pinned_down and score < least)):
            best, least = order, score if score < least else least
    return best


@kernel
def choose_orders(
    x: Vector,
    weights: Vector,
    frames: OutFrames,
    states: States,
    sums: Cube,
    levels: OutLevels,
    held: Matrix,
    criterion: int,
    is_sigma: bool,
    candidates: OutCandidates,
) -> None:
    """Fill `candidates` (S, T), which come with their `level` or -1, and set each frame's `terms` or `status`."""
    for s in range(len(frames)):
        frame, own, exact = frames[s], candidates[s], -1
        if frame.status:
            continue
        points = slice(frame.start, frame.stop)
        log_weights = 0.0 if is_sigma else frame.log_weights + sum_of_logs(weights[points])
        for order in range(len(own)):
            each, free = own[order], own[order].level
            if not 0 <= free <= states[s].free:
                continue
            level, has_dof = levels[s, free], frame.count - free >= FEWEST_DOF
            rmse = math.sqrt(level.plain_squares / frame.count)
            by_x = frame.height * max(-frame.low, frame.high) / (frame.high - frame.low)  # x is rounded too
            rounding = min(2.0**-50 * max(frame.y_size, frame.height * (order + 1) / 2, by_x / 4), 1e-6 * frame.height)
            is_exact = rmse <= max(rounding, 1e-25 * frame.y_size)
            if exact < 0 and is_exact and (has_dof or _telling_points(x[points], held[s]) > free):
                exact = order
            each.is_listed, each.rmse = has_dof or exact == order, rmse * frame.y_scale
            each.is_pinned_down = order < 2 or is_exact or level.is_pinned_down
            each.cv_rmse = math.sqrt(level.left_out_squares / sums[s, 0, 0]) * frame.y_scale
            squares = 0.0 if is_exact and not is_sigma else level.weighted_squares
            _, each.aicc, each.bic = information_criteria(frame, squares, log_weights, free, is_sigma)
        best = _best_order(own, criterion) if criterion else min(_best_order(own, 1), _best_order(own, 2))
        frame.terms = max(0, best if exact < 0 else exact) + 1
        if frame.count < FEWEST_POINTS:
            frame.status = Status.TOO_FEW_TO_CHOOSE.value
        elif best < 0:
            frame.status = Status.NO_ORDER_LEAVES_DOF.value
