"""The small problem of each series, in pairs: solve it from the sums, and correct the answer from a gradient.

Constraints come as `directions` (S, 1 + T, 2, U), or empty for none: the columns of [u0 | N], where u = u0 + N z
holds the T Chebyshev coefficients and then any ridge terms, and z is free.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, Integers, OutCube, OutMatrix, kernel, routine
from polyfitd.numerics.kernels.double_double import Pair, add, at, divide, multiply, put, subtract
from polyfitd.numerics.kernels.records import (
    DONE,
    REFINE,
    REFLECT,
    REPORT,
    Columns,
    Frames,
    OutStates,
    Record,
    States,
    Status,
)
from polyfitd.numerics.kernels.sums import sums_error

_EPSILON = 2.0**-52
_WORST_WITHOUT_POINTS = 1e9  # where nothing can be refined
_WORST_CONDITION = 1e12  # the sums square it, and must keep a few digits for refinement to work with


@routine
def dot(left: Array, right: Array, count: int) -> Pair:
    total = (0.0, 0.0)
    for k in range(count):
        total = add(total, multiply(at(left, k), at(right, k)))
    return total


@routine
def total_size(pairs: Array) -> float:
    total = 0.0
    for k in range(pairs.shape[1]):
        total += abs(pairs[0, k])
    return total


@routine
def _fill_equations(sums: Array, terms: int, rows: Array) -> float:
    """Set rows (terms, 2, terms + 1) to [T'WT | T'Wy], by T_i T_j = (T_(i+j) + T_|i-j|) / 2. Return the trace."""
    trace = 0.0
    for i in range(terms):
        for j in range(terms):
            high, low = add(at(sums, i + j), at(sums, abs(i - j)))
            put(rows[i], j, (high / 2, low / 2))
        put(rows[i], terms, at(sums, sums.shape[1] // 3 * 2 + i))
        trace += rows[i, 0, i]
    return trace


@routine
def _restrict(full: Array, terms: int, directions: Array, free: int, image: Array, rows: Array) -> None:
    """From the equations of the coefficients, make those of z. The ridge terms have the identity matrix."""
    length = directions.shape[2]
    for column in range(free + 1):
        for i in range(length):
            value = dot(full[i], directions[column], terms) if i < terms else at(directions[column], i)
            put(image, i, value if column else subtract(at(full[i], terms) if i < terms else (0.0, 0.0), value))
        for i in range(free):
            put(rows[i], column - 1 if column else free, dot(directions[1 + i], image, length))


@routine
def _eliminate(rows: Array, free: int, trace: float, frame: Record, inverse: Array, state: Record) -> int:
    """Reduce to a unit triangle U with pivots D, and set `inverse` to U⁻¹ / sqrt(D). Return how many columns hold."""
    squares = own_trace = 0.0
    for k in range(free):
        own_trace += rows[k, 0, k]
    for k in range(free):
        row, pivot = rows[k], at(rows[k], k)
        if not pivot[0] > 0:
            return k
        inverse[k, k] = 1 / math.sqrt(pivot[0])
        for i in range(k - 1, -1, -1):
            for j in range(i + 1, k + 1):
                inverse[i, k] -= rows[i, 0, j] * inverse[j, k]
        for i in range(k + 1):
            squares += inverse[i, k] ** 2
        condition = math.sqrt(max(trace, own_trace) * squares / frame.terms)
        if not condition < (_WORST_CONDITION if frame.start < frame.stop else _WORST_WITHOUT_POINTS):
            inverse[:, k] = 0.0
            return k
        state.condition, reciprocal = condition, divide((1.0, 0.0), pivot)
        for i in range(k + 1, free):
            ratio, below = multiply(at(row, i), reciprocal), rows[i]
            for j in range(i, free + 1):
                put(below, j, subtract(at(below, j), multiply(ratio, at(row, j))))
        for j in range(k + 1, free + 1):
            put(row, j, multiply(at(row, j), reciprocal))
    return free


@routine
def _norm(matrix: Array) -> float:
    total = 0.0
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            total += matrix[i, j] ** 2
    return math.sqrt(total)


@kernel
def solve(
    sums: Cube,
    frames: Frames,
    directions: Columns,
    free_counts: Integers,
    may_truncate: bool,
    states: OutStates,
    z: OutCube,
    inverse: OutCube,
    steps: OutMatrix,
) -> int:
    """Set z (S, 2, T), and the triangle `inverse` (S, T, T) whose square is z's covariance for unit variance.

    With `may_truncate`, a series keeps as many leading unknowns as it determines, and `steps` (S, T) gets the fit's
    coefficients along the columns of `inverse`. Returns the number of series that the sums do not determine.
    """
    most, undetermined = z.shape[2], 0
    full = rows = np.empty((most, 2, most + 1))
    image = np.empty((2, directions.shape[3]))
    if len(directions):
        rows = np.empty((most, 2, most + 1))
    for s in range(len(frames)):
        frame, state, terms = frames[s], states[s], frames[s].terms
        state.status, state.robust_scale, state.error_scale, state.last_change = frame.status, np.nan, np.nan, np.inf
        if state.status:
            continue
        free, trace, size = terms, _fill_equations(sums[s], terms, full), frame.height
        if len(directions):
            free, size = free_counts[s], size + total_size(directions[s, 0])
            _restrict(full, terms, directions[s], free, image, rows)
        state.free, state.needs, state.is_converged = free, REPORT, True
        state.is_least_squares = directions.shape[3] <= most
        held = _eliminate(rows, free, trace, frame, inverse[s], state)
        if held < free and not may_truncate:
            state.needs, undetermined = REFLECT, undetermined + 1
            continue
        state.free, found = held, z[s]
        for k in range(held - 1, -1, -1):
            value = at(rows[k], free)
            for j in range(k + 1, held):
                value = subtract(value, multiply(at(rows[k], j), at(found, j)))
            put(found, k, value)
            if may_truncate:
                steps[s, k] = rows[k, 0, free] / inverse[s, k, k]
        # An error d in the right-hand side moves the weighted fitted values by |inverse' d|.
        each_equation = sums_error(terms) * max(sums[s, 0, 0], 1.0) * (2 * size + total_size(found))
        state.error = each_equation * math.sqrt(terms) * _norm(inverse[s])
    return undetermined


@kernel
def expand(directions: Columns, states: States, z: Cube, inverse: Cube, u: OutCube, factor: OutCube) -> None:
    """Set u (S, 2, U) = u0 + N z, and `factor` (S, T, T), the rows of N @ inverse for the Chebyshev coefficients."""
    for s in range(len(states)):
        for i in range(u.shape[2]):
            value = at(directions[s, 0], i)
            for k in range(states[s].free):
                value = add(value, multiply(at(directions[s, 1 + k], i), at(z[s], k)))
            put(u[s], i, value)
        for i in range(factor.shape[1]):
            for j in range(states[s].free):
                total = 0.0
                for k in range(j + 1):
                    total += directions[s, 1 + k, 0, i] * inverse[s, k, j]
                factor[s, i, j] = total


@kernel
def correct(
    sums: Cube,
    frames: Frames,
    directions: Columns,
    states: OutStates,
    gradients: Cube,
    inverse: Cube,
    u: Cube,
    z: OutCube,
) -> int:
    """One step of refinement, z += inverse inverse' N'(T'W r, -ridge terms). Returns how many series need another."""
    most, unfinished = z.shape[2], 0
    pull, whitened = np.empty((2, u.shape[2])), np.empty(most)
    for s in range(len(frames)):
        frame, state, free = frames[s], states[s], states[s].free
        if state.needs != REFINE:
            continue
        for i in range(u.shape[2]):
            put(pull, i, at(gradients[s], i) if i < most else (-u[s, 0, i], -u[s, 1, i]))
        whitened[:] = 0.0
        for k in range(free):
            slope = dot(directions[s, 1 + k], pull, u.shape[2]) if len(directions) else at(pull, k)
            for j in range(k, free):
                whitened[j] += (slope[0] + slope[1]) * inverse[s, k, j]
        size, change = total_size(u[s]), 0.0
        for k in range(free):
            step = 0.0
            for j in range(k, free):
                step += inverse[s, k, j] * whitened[j]
            put(z[s], k, add(at(z[s], k), (step, 0.0)))
            change += whitened[k] ** 2

        # Sizes here are of changes to the weighted fitted values, so they do not depend on the basis.
        change, misfit, root_weight = math.sqrt(change), math.sqrt(state.weighted_squares), math.sqrt(sums[s, 0, 0])
        condition, unit_error = state.condition, sums_error(frame.terms)
        shrinkage = min(0.5, frame.terms * condition * (4 * _EPSILON + condition * unit_error))
        rounding = 4 * _EPSILON**2 * frame.terms * root_weight * size + unit_error * condition * misfit
        has_stalled = not change <= 0.7 * state.last_change
        error = change if has_stalled else change * shrinkage
        state.error, state.last_change, state.is_refined = 4 * (error + rounding), change, True
        if not has_stalled and error > rounding / 16:
            unfinished += 1
        elif error <= 1e-13 * root_weight * max(frame.y_size, _EPSILON * size):
            state.needs = REPORT
        else:
            state.needs, state.status = DONE, Status.ILL_CONDITIONED.value
    return unfinished


@kernel
def find_misfits(sums: Cube, frames: Frames, states: OutStates, needs: int, u: Cube) -> None:
    """With no points to take residuals of, sum(w r²) = sum(w y²) - 2 c'T'Wy + c'T'WTc."""
    rows = np.empty((u.shape[2], 2, u.shape[2] + 1))
    for s in range(len(frames)):
        frame, state, terms, weight = frames[s], states[s], frames[s].terms, sums[s, 0, 0]
        if state.needs != needs:
            continue
        _fill_equations(sums[s], terms, rows)
        squares = at(sums[s], sums.shape[2] // 3 * 2 - 1)
        for i in range(terms):
            pull = at(rows[i], terms)
            squares = add(squares, multiply(at(u[s], i), subtract(dot(rows[i], u[s], terms), add(pull, pull))))
        error = sums_error(terms) * weight * (2 * frame.height + total_size(u[s, :, :terms])) ** 2
        if not error <= max(1e-6 * squares[0], weight * (1e-11 * frame.y_size) ** 2):
            state.status, state.needs = Status.SUMMARY_TOO_COARSE.value, DONE
        state.weighted_squares = squares[0] if squares[0] > error / 16 else 0.0
        state.largest_residual = math.sqrt(state.weighted_squares / weight)
