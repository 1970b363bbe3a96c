"""From a solved series to the coefficients that are reported, with the judgement of whether they are good enough.

In float64 this change of basis loses up to 7 digits on NIST's data, and all of them on Unix times.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, Matrix, OutCube, OutMatrix, OutVector, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import add, at, multiply, put, subtract
from polyfitd.numerics.kernels.records import (
    DONE,
    INTERPOLATE,
    REFINE,
    REPORT,
    Columns,
    Frames,
    OutStates,
    Record,
    Status,
)
from polyfitd.numerics.kernels.sums import unit_map

_GOOD_ENOUGH = 1e-14  # a bound on the relative error, which is itself some hundred times too large
_CORRECTLY_ROUNDED = 2.0**-56
_GOOD_ENOUGH_FROM_SUMS = 1e-8
_INVISIBLE = 1e-20  # beside y
_SMALLEST_NORMAL = 2.0**-1022


@routine
def _fill_columns(low: float, high: float, origin: float, terms: int, columns: Array) -> float:
    """Set columns[1 + k] (2, terms) to T_k in powers of (x - origin) * shrink, and return shrink."""
    shrink, middle, slope = unit_map(low, high)
    shift = multiply(subtract((origin * shrink, 0.0), middle), slope)
    columns[: terms + 1] = 0.0
    columns[1, 0, 0] = 1.0
    for k in range(1, terms):
        before, last, column = columns[k - 1], columns[k], columns[k + 1]
        for j in range(k + 1):
            value = add(multiply(shift, at(last, j)), multiply(slope, at(last, j - 1)) if j else (0.0, 0.0))
            put(column, j, subtract((2 * value[0], 2 * value[1]), at(before, j)) if k > 1 else value)
    return shrink


@routine
def _combine(columns: Array, z: Array, count: int, row: int) -> tuple[float, float]:
    """One entry of columns[0] + columns[1:] z, and the total size of its parts."""
    value = at(columns[0], row)
    size = abs(value[0])
    for k in range(count):
        if z[0, k]:  # an entry of the column may be infinite
            part = multiply(at(columns[1 + k], row), at(z, k))
            value, size = add(value, part), size + abs(part[0])
    return value[0], size


@routine
def _reach(row: Array, error: float) -> float:
    """The most that an error in the fitted values can move a quantity with this row of the covariance factor."""
    total = 0.0
    for value in row:
        total += abs(value)
    return total * error


@routine
def _is_noise(value: float, bound: float, frame: Record, state: Record) -> bool:
    return state.is_least_squares and abs(value) <= bound and (state.is_refined or bound <= _INVISIBLE * frame.y_size)


@kernel
def report(
    frames: Frames,
    states: OutStates,
    z: OutCube,
    inverse: Cube,
    u: Cube,
    factor: Cube,
    power_columns: Columns,
    power_exponents: Matrix,
    residuals: OutVector,
    powers: OutMatrix,
    model: OutMatrix,
    power_factor: OutCube,
) -> int:
    """Set `powers` and the Chebyshev `model` (S, T) in the caller's units, and `power_factor` (S, T, T).

    With constraints, power j is (power_columns @ [1, z])[j] * 2 ** power_exponents[j], in scaled y. What is smaller
    than its own error bound is reported as 0. Returns how many series still need refining or interpolating.
    """
    most, unfinished = z.shape[2], 0
    columns, bounds = np.empty((most + 1, 2, most)), np.empty(most)
    for s in range(len(frames)):
        frame, state, free, found = frames[s], states[s], states[s].free, z[s]
        if state.needs != REPORT:
            continue
        error, width = state.error, frame.high - frame.low
        is_exact = _is_noise(state.largest_residual, error / math.sqrt(frame.least_weight), frame, state)
        has_points = frame.start < frame.stop
        is_good = is_exact or not has_points or error <= 10 * _GOOD_ENOUGH * math.sqrt(state.weighted_squares)
        allowed = _GOOD_ENOUGH_FROM_SUMS if not has_points else _CORRECTLY_ROUNDED if is_exact else _GOOD_ENOUGH
        for k in range(frame.terms):
            value = add(at(u[s], k), (0.0 if k else frame.y_centre / frame.y_scale, 0.0))[0]
            model[s, k] = 0.0 if _is_noise(value, _reach(factor[s, k], error), frame, state) else value * frame.y_scale
            if not math.isfinite(model[s, k]):
                state.status = Status.COEFFICIENT_OVERFLOWS.value
        for k in range(free):
            bounds[k] = _reach(inverse[s, k], error)
            if _is_noise(found[0, k], bounds[k], frame, state):
                put(found, k, (0.0, 0.0))

        x_exponent = 0
        if len(power_columns):
            given, copied = power_columns[s].ravel(), columns.ravel()
            for i in range(len(given)):
                copied[i] = given[i]
        else:
            x_exponent = math.frexp(_fill_columns(frame.low, frame.high, frame.origin, frame.terms, columns))[1] - 1
            columns[0, 0, 0] = frame.y_centre / frame.y_scale
        y_exponent = math.frexp(frame.y_scale)[1] - 1
        farthest = max(frame.high - frame.origin, frame.origin - frame.low, width)
        for j in range(frame.terms):
            exponent = int(power_exponents[s, j]) if len(power_columns) else j * x_exponent
            value, size = _combine(columns, found, free, j)
            bound = exact_bound = 0.0
            # Two steps, as the whole power of two may be out of range where the product is not.
            half, rest = math.ldexp(1.0, exponent // 2), math.ldexp(1.0, exponent - exponent // 2)
            for k in range(free):
                total = 0.0
                for i in range(k + 1):
                    total += columns[1 + i, 0, j] * inverse[s, i, k]
                bound += abs(total) * error
                exact_bound += abs(columns[1 + k, 0, j]) * bounds[k] if found[0, k] else 0.0
                power_factor[s, j, k] = total * half * rest if total else 0.0
            bound = 2.0**-100 * size + (exact_bound if is_exact and not bound < exact_bound else bound)
            if not bound <= allowed * abs(value):
                is_zero = state.is_least_squares and abs(value) <= bound < math.inf
                share = bound * half * rest * farthest**j / frame.y_size if frame.y_size else 0.0
                is_good = is_good and (is_zero and share <= _INVISIBLE if has_points else share <= 2.0**-52)
                value = 0.0 if is_zero else value
            powers[s, j] = math.ldexp(value, exponent + y_exponent) + 0.0
            if abs(powers[s, j]) < _SMALLEST_NORMAL and math.ldexp(powers[s, j], -exponent - y_exponent) != value:
                state.has_underflow = True

        if is_exact and (is_good or state.is_refined):
            residuals[frame.start : frame.stop] = 0.0
            state.weighted_squares = state.largest_residual = 0.0
        state.needs = DONE if is_good else REFINE if not state.is_refined else INTERPOLATE if is_exact else DONE
        if not (has_points or is_good):
            state.status, state.needs = Status.SUMMARY_TOO_COARSE.value, DONE
        unfinished += state.needs != DONE
        for j in range(frame.terms if state.needs == DONE else 0):
            if not math.isfinite(powers[s, j]):
                state.status = Status.COEFFICIENT_OVERFLOWS.value
    return unfinished


@kernel
def to_powers(chebyshev: Vector, low: float, high: float, origin: float) -> Array:
    """A series on the domain from `low` to `high`, in powers of x - origin."""
    terms = len(chebyshev)
    columns, pairs, powers = np.empty((terms + 1, 2, terms)), np.zeros((2, terms)), np.empty(terms)
    exponent = math.frexp(_fill_columns(low, high, origin, terms, columns))[1] - 1
    for k in range(terms):
        pairs[0, k] = chebyshev[k]
    for j in range(terms):
        powers[j] = math.ldexp(_combine(columns, pairs, terms, j)[0], j * exponent) + 0.0
    return powers
