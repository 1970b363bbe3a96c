"""The float64 steps that iterative solvers share: passes over a block of points, a small solve, and the median.

A block is at most BLOCK points, given by their t. `work` is any array of 2 * BLOCK floats.
"""

import math

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import routine
from polyfitd.numerics.kernels.double_double import fma, larger, tally
from polyfitd.numerics.kernels.records import Record
from polyfitd.numerics.kernels.sums import BLOCK, unit_map


@routine
def unit_values(x: Array, frame: Record, t: Array) -> None:
    """Set the first len(x) entries of t. There may be any number."""
    shrink, middle, stretch = unit_map(frame.low, frame.high)
    for i in range(len(x)):
        t[i] = ((x[i] * shrink - middle[0]) - middle[1]) * stretch[0]


@routine
def series_values(t: Array, chebyshev: Array, terms: int, values: Array, work: Array) -> None:
    """Set the first len(t) `values` to those of a Chebyshev series, by Clenshaw's recurrence."""
    for i in range(len(t)):
        values[i] = work[i] = 0.0
    for k in range((terms - 1) & ~1, -1, -2):  # two terms at a time halves the loads and stores
        upper, lower, factor = chebyshev[k + 1] if k + 1 < terms else 0.0, chebyshev[k], 2.0 if k else 1.0
        for i in range(len(t)):
            place, even = t[i], values[i]
            odd = fma(2 * place, even, upper - work[i])
            values[i], work[i] = fma(factor * place, odd, lower - even), odd


@routine
def project(t: Array, values: Array, number: int, sums: Array, work: Array) -> None:
    """Add sum(values T_k) to sums[k], for k below `number`. The moments are those of the weights, to 2 * terms - 1."""
    for i in range(len(t)):
        work[i], work[BLOCK + i] = values[i], values[i] * t[i]
    for k in range(0, number, 2):
        evens = odds = 0.0
        for i in range(len(t)):
            twice_t, even, odd = 2 * t[i], work[i], work[BLOCK + i]
            evens, odds = tally(evens, even), tally(odds, odd)
            work[i] = even = fma(twice_t, odd, -even)
            work[BLOCK + i] = fma(twice_t, even, -odd)
        sums[k] += evens
        if k + 1 < number:
            sums[k + 1] += odds


@routine
def solve_moments(
    moments: Array, pull: Array, terms: int, directions: Array, series: int, free: int, work: Array, move: Array
) -> float:
    """Set `move` (terms) to N (N'GN)⁻¹ N' pull, where G = T'WT has these moments and N is from a Subspace's directions.

    `work` is (terms + 1, terms) at least. Returns about the condition number of N'GN; if that is infinite, `move` is
    unfinished. Ridge terms are ignored.
    """
    # Cholesky's method in the form of Gram-Schmidt: the directions are made orthonormal under G, one after another.
    squares, image = 0.0, work[terms]
    for i in range(terms):
        move[i] = 0.0
    for k in range(free):
        for i in range(terms):
            work[k, i] = directions[series, 1 + k, 0, i] if len(directions) else 1.0 if i == k else 0.0
        length, slope, reach = 0.0, 0.0, terms if len(directions) else k + 1
        for i in range(reach):
            total = 0.0
            for j in range(0 if len(directions) else k, reach):
                total += (moments[i + j] + moments[abs(i - j)]) * work[k, j]
            image[i] = total / 2
            length += image[i] * work[k, i]
        for j in range(k):
            overlap = 0.0
            for i in range(reach):
                overlap += image[i] * work[j, i]
            for i in range(reach):
                work[k, i] -= overlap * work[j, i]
            length -= overlap * overlap
        if not length > 0:
            return math.inf
        shrink = 1 / math.sqrt(length)
        for i in range(reach):
            work[k, i] *= shrink
            slope, squares = slope + work[k, i] * pull[i], squares + work[k, i] * work[k, i]
        for i in range(reach):
            move[i] += slope * work[k, i]
    return moments[0] * squares


@routine
def move_to_front(values: Array, start: int, stop: int, limit: float) -> int:
    """Reorder values[start:stop] so that those below the limit come first, and return where they end."""
    part, end = values[start:stop], 0
    for i in range(len(part)):  # with no branch to mispredict
        value = part[i]
        part[i], part[end] = part[end], value
        end += value < limit
    return start + end


@routine
def select(values: Array, rank: int) -> float:
    """The value with this rank, from 0. Reorders `values` so that none before it is larger, and none after smaller."""
    start, stop, seed = 0, len(values), 1
    while stop - start > 1:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF  # so that no pattern in the data makes every pivot a bad one
        place = start + (seed * (stop - start) >> 31)
        pivot = values[place]
        values[place], values[stop - 1] = values[stop - 1], pivot
        end = move_to_front(values, start, stop - 1, pivot)
        values[stop - 1], values[end] = values[end], pivot
        if rank < end:
            stop = end
        else:
            start = move_to_front(values, end + 1, stop, math.nextafter(pivot, math.inf)) if end == start else end + 1
            if rank < start:
                break
    return float(values[rank])


@routine
def middle_of(values: Array, rank: int, is_even: bool) -> float:
    """The value with this rank, or if `is_even` its mean with the one before. Reorders `values`."""
    upper, lower = select(values, rank), -math.inf
    if not is_even:
        return upper
    for i in range(rank):
        lower = larger(lower, values[i])
    return (lower + upper) / 2


@routine
def median(values: Array) -> float:
    """Reorders `values`, of which there is at least one."""
    return middle_of(values, len(values) // 2, len(values) % 2 == 0)
