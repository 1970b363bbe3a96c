"""The simplex method for quantile regression, with the long steps of Barrodale and Roberts (1973).

An optimum lies at a vertex: a curve through as many points as it has free coefficients. Each edge from a vertex lifts
the curve at one of those points and holds it at the others. A step follows the steepest edge for as long as the loss
falls, and the point that stops it takes the place of the one let go. If no edge leads down, the vertex is optimal.

Edges and slopes are pairs, so clustered x and high orders need no other method. Residuals are float64, and exactly 0
only at the vertex. A jitter below their rounding breaks ties, which could otherwise make the steps go in a circle.

Where the curve slides along a smooth row of points, as with y of two levels, each step passes only one of them. Such a
series is blurred: noise is added to its residuals, which leaves few points in the way, and shrinks with each round.
"""

import numpy as np

from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.compiler import (
    Cube,
    OutCube,
    OutFlags,
    OutIntegers,
    OutMatrix,
    OutVector,
    Vector,
    kernel,
    routine,
)
from polyfitd.numerics.kernels.double_double import add, at, divide, fma, multiply, put, subtract, tally, two_sum
from polyfitd.numerics.kernels.normal_equations import dot, total_size
from polyfitd.numerics.kernels.records import REPORT, Columns, Frames, OutStates, Record, Status
from polyfitd.numerics.kernels.sums import BLOCK, WORK_LENGTH, evaluate_block, project_block

_JITTER = 2.0**-60
_LEVEL = 1e-12  # a slope this small beside a point's weight is none
PAIR_NOISE = 2.0**-90  # beside the size of a series, what its values may be off by after many steps
_SLOW_STEPS, _MOST_STEPS = 20, 1000  # for each term; about four are usual
_SHARPENING = 16  # of the blur, from one round to the next
VALUES_PER_CALL = 2**22  # points times terms between two looks at the clock
_UNSET = -1  # the place in a vertex that no point has taken yet


@routine
def scatter(i: int) -> float:
    """A number within 1 of 0, and never 0, that has no pattern in i."""
    mixed = i * 0x2545F4914F6CDD1D
    return ((((mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D) >> 32) + 0.5) * 2.0**-31


@routine
def _is_rounding(y: Array, residuals: Array, frame: Record, state: Record) -> bool:
    """Whether the curve already passes through every point, but for the last digits of y."""
    close = 0
    for i in range(len(y) if state.largest_residual <= 2.0**-48 * frame.height else 0):
        close += abs(residuals[i]) <= 2.0**-44 * abs(y[i])
    return 2 * close > len(y) or state.largest_residual == 0


@routine
def _mean_size(residuals: Array, roots: Array) -> float:
    total = weight = 0.0
    for i in range(len(roots)):
        total, weight = total + roots[i] * abs(residuals[i]), weight + roots[i]
    return total / weight


@routine
def _update_pulls(
    x: Array, roots: Array, residuals: Array, share: float, frame: Record, pulls: Array, room: Array, gradient: Array
) -> None:
    """Set each point's upward pull on the curve, and keep `gradient` at sum(pull T_k). Few pulls change in a step."""
    places, count = room[2], 0
    for i in range(len(x)):
        pull = roots[i] * ((share if residuals[i] > 0 else 0.0) + (share - 1 if residuals[i] < 0 else 0.0))
        if pull != pulls[i]:
            put(room, count, two_sum(pull, -pulls[i]))
            places[count], pulls[i], count = x[i], pull, count + 1
        if count == BLOCK or (count and i == len(x) - 1):
            project_block(places[:count], frame, room, room[3], gradient)
            count = 0


@routine
def _steepest(
    edges: Array, vertex: Indices, gradient: Array, roots: Array, share: float, terms: int
) -> tuple[int, float, float]:
    """Which edge to follow, up (1) or down (-1), and how fast the loss falls along it. The sign is 0 if none does."""
    best, best_sign, best_fall = 0, 0.0, 0.0
    for j in range(len(vertex)):
        slope = dot(edges[j], gradient, terms)[0]
        sign = 1.0 if slope > 0 else -1.0
        if vertex[j] == _UNSET:
            return j, sign, abs(slope)
        resistance = roots[vertex[j]] * (1 - share if slope > 0 else share)
        fall = abs(slope) - resistance
        if fall > best_fall and fall > _LEVEL * resistance + PAIR_NOISE * total_size(edges[j]) * len(roots):
            best, best_sign, best_fall = j, sign, fall
    return best, best_sign, best_fall


@routine
def _stopping_point(distances: Array, brakes: Array, points: Indices, count: int, fall: float) -> int:
    """The nearest point at which the brakes so far add up to `fall`, by a quickselect that spoils the arrays."""
    found = _UNSET
    while count:
        pick = int(abs(scatter(count)) * count)
        pivot, point, nearer, level = distances[pick], points[pick], 0.0, 0.0
        for i in range(count):
            nearer = tally(nearer, brakes[i] if distances[i] < pivot else 0.0)
            level = tally(level, brakes[i] if distances[i] == pivot else 0.0)
        found, side = point, -1.0
        if nearer < fall or not nearer:
            fall, side = fall - nearer - level, 1.0
            if fall <= 0:
                break
        kept = np.uint64(0)
        for i in range(count):
            distance = distances[i]
            distances[kept], brakes[kept], points[kept] = distance, brakes[i], points[i]
            kept += np.uint64(side * distance > side * pivot)
        count = int(np.int64(kept))
    return found


@routine
def _search(
    x: Array,
    roots: Array,
    residuals: Array,
    frame: Record,
    edge: Array,
    sign: float,
    fall: float,
    work: Array,
    scratch: Array,
    points: Indices,
) -> int:
    """Set scratch[0] to the edge's values, and return the point at which the loss stops falling along it."""
    rises, distances, brakes = scratch[0], scratch[1], scratch[2]
    noise, count = PAIR_NOISE * total_size(edge), np.uint64(0)
    for start in range(0, len(x), BLOCK):
        own = slice(start, start + BLOCK)
        block, ahead, weights = rises[own], residuals[own], roots[own]
        evaluate_block(x[own], frame, edge, work, block)
        for i in range(len(ahead)):
            block[i] = block[i] if abs(block[i]) > noise and ahead[i] else 0.0
            work[i] = sign * ahead[i] / block[i] if block[i] else 0.0
        for i in range(len(ahead)):
            distances[count], brakes[count], points[count] = work[i], weights[i] * abs(block[i]), start + i
            count += np.uint64(work[i] > 0)
    # A little less than the whole fall, so that rounding cannot carry a step across a level stretch.
    return _stopping_point(distances, brakes, points, int(np.int64(count)), fall * (1 - _LEVEL))


@routine
def swap(edges: Array, free: int, leaving: int, basis: Array, terms: int) -> None:
    """Make the edges those of the next vertex, whose new point has the values `basis` of the T_k."""
    pivot = edges[leaving]
    shrink = divide((1.0, 0.0), dot(pivot, basis, terms))
    for k in range(pivot.shape[1]):
        put(pivot, k, multiply(at(pivot, k), shrink))
    for j in range(free):
        value = dot(edges[j], basis, terms)
        for k in range(pivot.shape[1] if j != leaving else 0):
            put(edges[j], k, subtract(at(edges[j], k), multiply(value, at(pivot, k))))


@kernel
def exchange(
    first: int,
    x: Vector,
    y: Vector,
    roots: Vector,
    frames: Frames,
    directions: Columns,
    share: float,
    is_open: OutFlags,
    blurs: OutVector,
    states: OutStates,
    z: OutCube,
    residuals: OutVector,
    pulls: OutVector,
    vertices: OutIntegers,
    edges: OutCube,
    scratch: OutMatrix,
    points: OutIntegers,
) -> int:
    """Move the open series from `first` on to their best vertices. Returns the series to go on from in the next call.

    `roots` (N) are those of the weights. `blurs` (S) starts at 0 and lasts through all rounds. In each round `pulls`
    (N) starts at 0, and `vertices` (S * T), which gets the places of points within their series, at -1.
    The rest holds the series in hand between calls: `edges` (T + 2, 2, 2T) has each edge as Chebyshev coefficients and
    then as z, and two rows for sums; `scratch` (3, n) and `points` (n) are as long as the longest series.
    """
    most, effort = z.shape[2], 0
    room, gradient, basis = np.zeros((4, WORK_LENGTH)), edges[most], edges[most + 1]
    for s in range(first, len(frames)):
        frame, state, terms, free = frames[s], states[s], frames[s].terms, states[s].free
        own, vertex = slice(frame.start, frame.stop), vertices[s * most : s * most + free]
        own_x, own_roots, misses = x[own], roots[own], residuals[own]
        if not is_open[s] or not free or (not state.iterations and _is_rounding(y[own], misses, frame, state)):
            is_open[s] = False
            continue
        if vertex[0] == _UNSET:
            edges[:] = 0.0
            for j in range(free):
                edges[j, 0, j] = edges[j, 0, most + j] = 1.0
                for k in range(terms if len(directions) else 0):
                    put(edges[j], k, at(directions[s, 1 + j], k))
            blurs[s] /= _SHARPENING
            for i in range(len(misses)):
                noise = scatter(i + 1)
                misses[i] = (misses[i] + blurs[s] * noise) or _JITTER**3 * state.largest_residual * noise
        while True:
            _update_pulls(own_x, own_roots, misses, share, frame, pulls[own], room, gradient)
            j, sign, fall = _steepest(edges, vertex, gradient, own_roots, share, terms)
            if sign and not blurs[s] and vertex[-1] != _UNSET and state.iterations > _SLOW_STEPS * terms:
                blurs[s], sign = _mean_size(misses, own_roots), 0.0
                pulls[own] = 0.0  # they prove nothing, so the series stays open
            if not sign:
                state.needs, state.error, state.is_refined, state.has_underflow = REPORT, 0.0, True, False
                break
            entering = _search(own_x, own_roots, misses, frame, edges[j], sign, fall, room[3], scratch, points)
            if entering == _UNSET or state.iterations > _MOST_STEPS * terms:
                state.status, is_open[s] = Status.OPTIMUM_NOT_REACHED.value, False
                break
            rises, state.iterations = scratch[0], state.iterations + 1
            step, seed = misses[entering] / rises[entering], state.iterations << 32
            for i in range(len(misses)):
                misses[i] = fma(-step, rises[i], misses[i]) + _JITTER * misses[i] * scatter(seed + i)
            if vertex[j] != _UNSET:
                misses[vertex[j]] = -step
            vertex[j], misses[entering] = entering, 0.0
            for k in range(free):
                put(z[s], k, add(at(z[s], k), multiply(at(edges[j], most + k), (step, 0.0))))
            basis[:], room[0, 0], room[1, 0], room[2, 0] = 0.0, 1.0, 0.0, own_x[entering]
            project_block(room[2][:1], frame, room, room[3], basis)
            swap(edges, free, j, basis, terms)
            effort += (len(misses) + BLOCK + terms * terms) * terms
            if effort > VALUES_PER_CALL:
                return s
    return len(frames)


@kernel
def confirm(y: Vector, frames: Frames, u: Cube, pulls: Vector, residuals: OutVector, is_open: OutFlags) -> int:
    """Close each series whose exact residuals lie on the sides that the steps took them to. Returns how many are left.

    The pulls prove such a vertex optimal, for a y that differs from the real one by no more than its rounding.
    """
    left = 0
    for s in range(len(frames)):
        noise, wrong = PAIR_NOISE * total_size(u[s]), 0
        for i in range(frames[s].start, frames[s].stop if is_open[s] else 0):
            size = abs(residuals[i])
            wrong += size > 2.0**-53 * abs(y[i]) + 2.0**20 * noise and residuals[i] * np.sign(pulls[i]) <= 0
            residuals[i] = residuals[i] if size > noise else 0.0
        is_open[s] = wrong > 0
        left += wrong > 0
    return left
