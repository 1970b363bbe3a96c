"""The least worst error, by Stiefel's exchange (1960) as a dual simplex method, which needs no Haar condition.

A reference is one point more than there are free coefficients. The curve misses each by the same weighted amount, the
level, and no curve can miss them all by less. The point that is missed by most joins the reference, one leaves, and
the level rises. When no point is missed by more than the level, the curve is optimal.

An edge moves the curve at one point of the reference alone. Its price is what that adds to the level, and is never
negative. An edge with no price at the optimum leads to other optima, as with repeated x. The points that such edges
cannot move are then set aside, and the rest are levelled again. That gives Rice's strict fit (1962), which is unique.

Edges and the fit are rows of pairs (2, 2T + 1): Chebyshev coefficients, then the level, then z.
"""

from typing import Annotated

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, OutCube, OutMatrix, OutVector, Vector, array_of, kernel, routine
from polyfitd.numerics.kernels.double_double import Pair, add, at, divide, larger, multiply, put, subtract
from polyfitd.numerics.kernels.exchange import PAIR_NOISE, VALUES_PER_CALL, scatter, swap
from polyfitd.numerics.kernels.normal_equations import dot, total_size
from polyfitd.numerics.kernels.records import REPORT, Columns, Frames, OutStates, Record, Records, Status, record_type
from polyfitd.numerics.kernels.sums import _EVEN, BLOCK, WORK_LENGTH, evaluate_block, project_block

# How many edges are `free` to move the curve, how many points are `placed` in the reference, and how many are on the
# shortlist. No curve has a worst error below `bound`.
PROGRESS = record_type(int64="free placed listed", float64="bound")
OutProgress = Annotated[Records, array_of(PROGRESS, is_written=True)]

_CANCELLED = 2.0**-70  # a price that falls to this share of itself is 0
_MOST_STEPS = 300  # for each term; about five are usual
_NONE = -1
_X, _Y, _ROOT = range(3)  # the rows of the shortlist
_SLACK, _RATE, _PRICE, _TIE_PRICE = range(4)  # the rows of the notes on each edge


@routine
def _noise(row: Array, terms: int) -> float:
    """What the values of a row's polynomial may be off by."""
    total = 0.0
    for k in range(terms):
        total += abs(row[0, k])
    return PAIR_NOISE * total


@routine
def _add_multiple(row: Array, factor: Pair, other: Array) -> None:
    for k in range(row.shape[1]):
        put(row, k, add(at(row, k), multiply(factor, at(other, k))))


@routine
def _worst(
    x: Array, y: Array, roots: Array, y_share: float, frame: Record, row: Array, room: Array, shortlist: Array
) -> tuple[float, float, float, float]:
    """The largest root * |y_share * y - row| beyond noise, with its x, y and root. Lists the worst of each block."""
    work, sizes, noise, worst = room[3], room[2], _noise(row, frame.terms), (0.0, 0.0, 0.0, 0.0)
    for start in range(0, len(x), BLOCK):
        own, largest, place = slice(start, start + BLOCK), 0.0, start
        values, weights = y[own], roots[own]
        evaluate_block(x[own], frame, row, work, sizes)
        for i in range(len(values)):
            sizes[i] = weights[i] * (abs(y_share * values[i] - work[_EVEN + i] - work[_EVEN + BLOCK + i]) - noise)
            largest = larger(largest, sizes[i])
        while place < start + len(values) - 1 and sizes[place - start] < largest:
            place += 1
        if largest > worst[0]:
            worst = largest, x[place], y[place], roots[place]
        if start // BLOCK < shortlist.shape[1]:
            entry = start // BLOCK
            shortlist[_X, entry], shortlist[_Y, entry], shortlist[_ROOT, entry] = x[place], y[place], roots[place]
    return worst


@routine
def _leaving(edges: Array, count: int, basis: Array, terms: int, notes: Array) -> int:
    """The edge whose price runs out first as the point of `basis` joins. Made-up prices settle ties at 0."""
    level, best, least, least_tie = edges.shape[2] // 2, _NONE, (0.0, 0.0), 0.0
    for j in range(count):
        rate, price = dot(edges[j], basis, level + 1), at(edges[j], level)
        notes[_RATE, j], notes[_PRICE, j] = rate[0] if abs(rate[0]) > _noise(edges[j], terms) else 0.0, price[0]
        if notes[_RATE, j] > 0:
            ratio, tie = divide(price, rate), notes[_TIE_PRICE, j] / rate[0]
            lead = subtract(least, ratio)[0]
            if best == _NONE or lead > 0 or (lead == 0 and tie < least_tie):
                best, least, least_tie = j, ratio, tie
    for j in range(count):
        if least[0]:  # the level rises, so no earlier reference can come back
            notes[_TIE_PRICE, j] = _noise(edges[j], terms) * (2 + scatter(j))
        else:
            notes[_TIE_PRICE, j] = least_tie if j == best else abs(notes[_TIE_PRICE, j] - least_tie * notes[_RATE, j])
    return best


@routine
def _join(edges: Array, run: Record, y: float, root: float, terms: int, notes: Array) -> bool:
    """Take the point, whose T_k are in the last row, into the reference. False if rounding leaves no way to."""
    level, fit, basis, free, leaving = edges.shape[2] // 2, edges[-2], edges[-1], run.free, run.placed
    miss = subtract((y, 0.0), dot(fit, basis, terms))
    if leaving < free:  # the first points are passed through
        notes[_SLACK, leaving], notes[_TIE_PRICE, leaving] = 1 / root, 2 + scatter(leaving)
    else:
        sign = 1.0 if miss[0] > 0 else -1.0
        for k in range(terms):
            put(basis, k, multiply(at(basis, k), (sign, 0.0)))
        basis[0, level] = 1 / root
        miss = subtract(multiply(miss, (sign, 0.0)), multiply(at(fit, level), at(basis, level)))
        if leaving == free:  # each of those goes to the side that gives it a price above 0
            edges[free, 0, level], notes[_RATE, free], notes[_PRICE, free] = 1.0, 1.0, 0.0
            for j in range(free):
                rate = dot(edges[j], basis, terms)[0]
                _add_multiple(edges[j], (-2.0 if rate > 0 else 0.0, 0.0), edges[j])
                _add_multiple(edges[free], (-notes[_SLACK, j], 0.0), edges[j])
                notes[_RATE, j], notes[_PRICE, j] = abs(rate) > _noise(edges[j], terms), 0.0
        else:
            leaving = _leaving(edges, free + 1, basis, terms, notes)
    if leaving == _NONE:
        return False
    swap(edges, free + (run.placed >= free), leaving, basis, level + 1)
    for j in range(free + 1 if run.placed >= free else 0):
        if edges[j, 0, level] <= _CANCELLED * notes[_PRICE, j] or not (notes[_PRICE, j] or notes[_RATE, j]):
            put(edges[j], level, (0.0, 0.0))
    _add_multiple(fit, miss, edges[leaving])
    run.placed = min(run.placed, free) + 1
    return True


@routine
def _keep_free_edges(edges: Array, run: Record, x: Array, roots: Array, frame: Record, room: Array) -> None:
    """Start afresh with the edges that have no price, and zero the roots of the points that they cannot move."""
    level, blend, kept = edges.shape[2] // 2, edges[-1], 0
    _add_multiple(blend, (-1.0, 0.0), blend)
    for j in range(run.free + 1 if run.placed > run.free else 0):
        if not edges[j, 0, level]:
            _add_multiple(blend, (scatter(j + 1) * PAIR_NOISE / _noise(edges[j], frame.terms), 0.0), edges[j])
            for k in range(edges.shape[2]):
                put(edges[kept], k, at(edges[j], k))
            kept += 1
    for k in range(edges.shape[2]):
        put(edges[kept], k, (0.0, 0.0))
    for start in range(0, len(x) if kept else 0, BLOCK):
        own = roots[start : start + BLOCK]
        evaluate_block(x[start : start + BLOCK], frame, blend, room[3], room[2])
        for i in range(len(own)):
            own[i] = own[i] if abs(room[2, i]) > PAIR_NOISE * kept else 0.0
    run.free, run.placed, run.listed, run.bound = kept, 0, 0, max(run.bound, edges[-2, 0, level])
    put(edges[-2], level, (0.0, 0.0))


@kernel
def level_errors(
    first: int,
    x: Vector,
    y: Vector,
    frames: Frames,
    directions: Columns,
    u: Cube,
    states: OutStates,
    z: OutCube,
    roots: OutVector,
    progress: OutProgress,
    edges: OutCube,
    notes: OutMatrix,
    shortlist: OutMatrix,
) -> int:
    """Move `z` to the optimum, for the series from `first` on. Returns the series to go on from in the next call.

    `roots` (N) are those of the weights, and are spoilt. `progress` (S) and the iterations start at 0. The rest holds
    the series in hand between calls: `edges` (T + 3, 2, 2T + 1) ends with the fit and a spare row, `notes` is
    (4, T + 1), and `shortlist` (3, blocks) has the worst point of each block, which spares most passes over them all.
    """
    most, effort, room, unlisted = z.shape[2], 0, np.zeros((4, WORK_LENGTH)), np.zeros((4, 0))
    fit, basis = edges[-2], edges[-1]
    for s in range(first, len(frames)):
        frame, state, run, terms = frames[s], states[s], progress[s], frames[s].terms
        own = slice(frame.start, frame.stop)
        if state.status or not state.free or not state.largest_residual:
            continue
        if not state.iterations:
            edges[:], run.free = 0.0, state.free
            for k in range(terms):
                put(fit, k, at(u[s], k))
                put(fit, most + 1 + k, at(z[s], k))
            for j in range(state.free):
                edges[j, 0, j] = edges[j, 0, most + 1 + j] = 1.0
                for k in range(terms if len(directions) else 0):
                    put(edges[j], k, at(directions[s, 1 + j], k))
        while run.free and not state.status:
            # The first points are those where an edge is largest, which spreads them well.
            is_placing, listed = run.placed < run.free, run.listed
            row, y_share = (edges[run.placed], 0.0) if is_placing else (fit, 1.0)
            some_x = shortlist[_X][:listed] if listed else x[own]
            some_y = shortlist[_Y][:listed] if listed else y[own]
            some_roots, to_list = (shortlist[_ROOT][:listed], unlisted) if listed else (roots[own], shortlist)
            size, place, value, root = _worst(some_x, some_y, some_roots, y_share, frame, row, room, to_list)
            run.listed = 0 if is_placing else frame.count // BLOCK
            state.iterations += 1
            if size > fit[0, most] * (1 + 2.0**-50):
                basis[:], room[0, 0], room[1, 0], room[2, 0] = 0.0, 1.0, 0.0, place
                project_block(room[2][:1], frame, room, room[3], basis)
                is_stuck = not _join(edges, run, value, root, terms, notes)
            elif listed:
                run.listed, is_stuck = 0, False
            else:
                _keep_free_edges(edges, run, x[own], roots[own], frame, room)
                is_stuck = is_placing
            if is_stuck or state.iterations > _MOST_STEPS * terms:
                state.status = Status.OPTIMUM_NOT_REACHED.value
            effort += ((listed or frame.count) + BLOCK + terms * terms) * terms
            if effort > VALUES_PER_CALL:
                return s
        for k in range(state.free):
            reach = total_size(directions[s, 1 + k]) if len(directions) else 1.0
            is_zero = abs(fit[0, most + 1 + k]) * reach < _noise(fit, terms) / 256
            put(z[s], k, (0.0, 0.0) if is_zero else at(fit, most + 1 + k))
        state.needs, state.error, state.is_refined, state.has_underflow = REPORT, 0.0, True, False
    return len(frames)
