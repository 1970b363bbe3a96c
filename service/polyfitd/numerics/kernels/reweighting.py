"""The steps of iteratively reweighted least squares, for Huber's loss and the bisquare.

A step fits the residuals and subtracts that fit from them. So its rounding shrinks as the steps do, however large y
is beside the noise. A "size" is |r| times the root of the caller's weight; `roots` is empty if there are no weights.
"""

import math
from typing import Annotated

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import OutMatrix, OutVector, Vector, array_of, kernel, routine
from polyfitd.numerics.kernels.double_double import larger, smaller
from polyfitd.numerics.kernels.plain_sums import median, middle_of, project, series_values, solve_moments, unit_values
from polyfitd.numerics.kernels.records import Columns, Frames, OutStates, Record, Records, record_type
from polyfitd.numerics.kernels.sums import BLOCK

NORMAL_MEDIAN = 0.6744897501960817  # of |r|, for unit normal r
HUBER_CORNER, BISQUARE_REACH = 1.345, 4.685  # in scales

_EPSILON = 2.0**-52
_TOLERANCE = 1e-10  # on the change in the fit, in scales
_WORST_CONDITION = 1e9  # of the moments: past this, the rounding of a float64 step nears the tolerance
_MOST_STEPS = 2000
_PATIENCE = 40  # steps between attempts to hasten a slow run
_VALUES_PER_CALL = 2**20  # points times terms, over all steps: a few milliseconds

NEW, RUNNING, NEEDS_EXACT_STEP, MAY_BE_EXACT, ENDED = range(5)

# `estimate` is the scale that the latest residuals give, and `scale` the one in use. `rounding` is that of y near the
# curve. `travel` is the total size of the moves since the residuals were last taken from y.
PROGRESS = record_type(
    int64="phase",
    float64="estimate estimate_change scale scale_change rounding smallest_y typical_root travel",
)
OutProgress = Annotated[Records, array_of(PROGRESS, is_written=True)]


@routine
def robust_weight(size: float, is_bisquare: bool) -> float:
    """psi(r) / r, for a size in scales."""
    if is_bisquare:
        ratio = smaller(size * (1 / BISQUARE_REACH), 1.0)
        return (1 - ratio * ratio) * (1 - ratio * ratio)
    return HUBER_CORNER / larger(size, HUBER_CORNER)


@routine
def median_size(residuals: Array, roots: Array, low: float, high: float, scratch: Array) -> float:
    """Quickest if it lies in a narrow range from `low` to `high`."""
    rank, is_even = len(residuals) // 2, len(residuals) % 2 == 0
    while True:
        below = within = 0
        for i in range(len(residuals)):
            scratch[within] = size = abs(residuals[i]) * (roots[i] if len(roots) else 1.0)
            below, within = below + (size < low), within + 1 - (size < low) - (size > high)
        if below + is_even <= rank < below + within:
            return middle_of(scratch[:within], rank - below, is_even)
        low, high = 0.0, math.inf


@routine
def _begin(y: Array, roots: Array, frame: Record, state: Record, run: Record, scratch: Array) -> None:
    run.phase = ENDED
    if state.status:
        return
    state.is_converged, state.is_least_squares, state.iterations = True, False, 0
    if state.largest_residual == 0:
        state.robust_scale = 0.0
        return
    # Where the curve is 0 its own size says nothing of rounding, so the smallest y stands in.
    smallest = largest = larger(frame.y_size, _EPSILON)
    centre = frame.y_centre / frame.y_scale
    for i in range(len(y)):
        smallest = smaller(smallest, abs(y[i] + centre) if y[i] + centre else largest)
    for i in range(len(roots)):
        scratch[i] = roots[i]
    run.typical_root = median(scratch[: len(roots)]) if len(roots) else 1.0
    run.smallest_y, run.estimate_change, run.phase = smallest, math.inf, RUNNING


@routine
def _update_scale(residuals: Array, roots: Array, steps: int, run: Record, scratch: Array) -> None:
    margin = 3 * run.estimate_change + run.estimate * 6 / len(residuals)
    low, high = (run.estimate - margin) * NORMAL_MEDIAN, (run.estimate + margin) * NORMAL_MEDIAN
    estimate = median_size(residuals, roots, low, high, scratch) / NORMAL_MEDIAN
    # A median can flip between two values for ever; averaging settles on the same fixed point.
    scale = (run.scale + estimate) / 2 if steps > _PATIENCE and steps % _PATIENCE else estimate
    run.estimate_change, run.scale_change = abs(estimate - run.estimate), abs(scale - run.scale)
    run.estimate, run.scale = estimate, scale


@routine
def _remaining_moves(before: Array, last: Array, run: Record) -> float:
    """Aitken's extrapolation: moves that shrink by a steady ratio have a known sum. The scale must not pass 0."""
    overlap = squares = 0.0
    for k in range(len(last)):
        overlap, squares = overlap + last[k] * before[k], squares + before[k] * before[k]
    if not 0.5 < overlap / squares < 1:
        return 1.0
    moves_to_zero_scale = run.scale / (run.scale_change + 1e-300)
    return larger(1.0, smaller(smaller(0.99 / (1 - overlap / squares), 0.9 * moves_to_zero_scale), 1e4))


@routine
def _height(chebyshev: Array, constant: float) -> float:
    """A bound on the size of a series plus a constant."""
    total = abs(chebyshev[0] + constant)
    for k in range(1, len(chebyshev)):
        total += abs(chebyshev[k])
    return float(total)


@routine
def _weigh(r: Array, roots: Array, scale: float, is_bisquare: bool, weights: Array, pulls: Array) -> None:
    shrink = 1 / scale
    for i in range(len(r)):
        root = roots[i] if len(roots) else 1.0
        weights[i] = weight = root * root * robust_weight(abs(r[i]) * root * shrink, is_bisquare)
        pulls[i] = weight * r[i]


@routine
def _subtract(source: Array, multiple: float, values: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i] - multiple * values[i]


@routine
def _take_move(move: Array, last_move: Array, fit: Array, state: Record, run: Record) -> float:
    """Add a multiple of the move to the fit, and return the multiple."""
    state.iterations += 1
    leap = 1.0 if state.iterations % _PATIENCE else _remaining_moves(last_move, move, run)
    for k in range(len(fit)):
        fit[k], last_move[k] = fit[k] + leap * move[k], move[k]
        run.travel += leap * abs(move[k])
    return leap


@routine
def _judge(change: float, state: Record, run: Record) -> None:
    is_converged = change + abs(run.scale - run.estimate) / 4 <= _TOLERANCE * run.scale
    run.phase = RUNNING
    if is_converged or state.iterations == _MOST_STEPS:
        # A scale that is still creeping towards 0 gets the benefit of the doubt from further off.
        is_tiny = run.scale <= (16 if is_converged else 1e5) * run.rounding * run.typical_root
        state.is_converged, run.phase = is_converged, MAY_BE_EXACT if is_tiny else ENDED


@kernel
def reweight(
    x: Vector,
    y: Vector,
    roots: Vector,
    frames: Frames,
    directions: Columns,
    is_bisquare: bool,
    first: int,
    states: OutStates,
    progress: OutProgress,
    chebyshev: OutMatrix,
    last_moves: OutMatrix,
    residuals: OutVector,
    weights: OutVector,
    scratch: OutVector,
) -> int:
    """Take steps from series `first` on, for a short time, and return the series to go on with.

    `chebyshev` (S, T) and `residuals` (N) hold the current fits, and `weights` (N) gets the caller's weights times the
    robust ones.
    """
    terms, budget = chebyshev.shape[1], _VALUES_PER_CALL
    rows, small = np.empty((3, 2 * BLOCK)), np.empty((terms + 4, 2 * terms))
    block, values, work = rows[0], rows[1], rows[2]
    moments, pull, move = small[terms + 1], small[terms + 2], small[terms + 3][:terms]
    for s in range(first, len(frames)):
        frame, state, run, fit = frames[s], states[s], progress[s], chebyshev[s]
        own = slice(frame.start, frame.stop)
        if run.phase == NEW:
            _begin(y[own], roots[own], frame, state, run, scratch)
        while run.phase == RUNNING:
            if budget < 0:
                return s
            budget -= (frame.count + terms * terms) * terms + 100
            run.rounding = 4 * _EPSILON * larger(_height(fit, frame.y_centre / frame.y_scale), run.smallest_y)
            _update_scale(residuals[own], roots[own], state.iterations, run, scratch)
            if run.estimate <= run.rounding * run.typical_root:
                run.scale, run.phase = run.estimate, MAY_BE_EXACT
                break
            for k in range(2 * terms):
                moments[k] = pull[k] = 0.0
            for start in range(frame.start, frame.stop, BLOCK):
                span = slice(start, min(start + BLOCK, frame.stop))
                t, w = block[: span.stop - start], weights[span]
                unit_values(x[span], frame, t)
                _weigh(residuals[span], roots[span], run.scale, is_bisquare, w, values)
                project(t, w, 2 * terms - 1, moments, work)
                project(t, values, terms, pull, work)
            if not solve_moments(moments, pull, terms, directions, s, state.free, small, move) < _WORST_CONDITION:
                run.phase = NEEDS_EXACT_STEP
                break
            leap, squares = _take_move(move, last_moves[s], fit, state, run), 0.0
            # A start that outliers had dragged far away leaves its rounding in the residuals, so take them afresh.
            is_afresh = run.travel > 16 * _height(fit, 0.0)
            for start in range(frame.start, frame.stop, BLOCK):
                span = slice(start, min(start + BLOCK, frame.stop))
                t, r = block[: span.stop - start], residuals[span]
                unit_values(x[span], frame, t)
                series_values(t, fit if is_afresh else move, terms, values, work)
                _subtract(y[span] if is_afresh else r, 1.0 if is_afresh else leap, values, r)
            for k in range(terms):
                squares += move[k] * pull[k]  # the weighted sum of the squared changes of the fitted values
            run.travel = 0.0 if is_afresh else run.travel
            _judge(math.inf if is_afresh else math.sqrt(abs(squares) / frame.count), state, run)
    return len(frames)


@kernel
def take_exact_step(
    move: OutVector, change: float, states: OutStates, progress: OutProgress, fit: OutVector, last_move: OutVector
) -> float:
    """For a lone series that NEEDS_EXACT_STEP: take a move that changes the weighted fitted values by this rms.

    Returns the multiple of the move that was taken.
    """
    leap = _take_move(move, last_move, fit, states[0], progress[0])
    progress[0].travel = 0.0
    _judge(change, states[0], progress[0])
    return leap
