"""Every real x in a range at which a polynomial takes given values. The arguments are as in series.py.

Between its turning points a polynomial is monotonic, so each piece holds at most one solution, found by
Newton's method inside a bracket. The turning points are the derivative's roots, found the same way.
Eigenvalue methods cannot tell a tangency from a near miss, and need one solve for each value.
"""

import math
import sys

import numpy as np

from polyfitd.numerics.arrays import EPSILON, Array, Mask
from polyfitd.numerics.kernels.compiler import (
    Integers,
    Matrix,
    OutFlags,
    OutIntegers,
    OutMatrix,
    OutVector,
    Vector,
    kernel,
    routine,
)
from polyfitd.numerics.kernels.series import (
    CONSTANT,
    EMPTY_RANGE,
    OUTSIDE,
    OVERFLOW,
    UNSOLVED,
    copy_trimmed,
    differentiate,
    is_outside,
    to_local,
)

MARGIN = 0.1  # of the domain, on each side: how far to look by default
_LARGEST = sys.float_info.max
_TANGENCY = 4  # in roundings of y
_MOST_STEPS = 300
_PLACE, _HEIGHT, _SLACK = range(3)  # the rows of `edges`, whose columns are the ends of the monotonic pieces


@routine
def probe(c: Array, terms: int, is_powers: bool, t: float) -> tuple[float, float, float]:
    """The value at t, the slope by t, and about how far rounding can move the value.

    That counts the coefficients' own rounding, and that of each partial sum, which can be far larger than they are.
    """
    value, slope, rounding = c[terms - 1], 0.0, EPSILON * abs(c[terms - 1])
    last_value = last_slope = last_rounding = 0.0
    reach = abs(t) if is_powers or abs(t) > 1 else 1.0
    for k in range(terms - 2, -1, -1):
        twice = 2.0 if k and not is_powers else 1.0
        value, slope, rounding, last_value, last_slope, last_rounding = (
            (c[k] - last_value) + value * (twice * t),
            (twice * value - last_slope) + slope * t * twice,
            (EPSILON * abs(c[k]) + EPSILON / _TANGENCY * abs(value * t) - last_rounding) + rounding * (twice * reach),
            0.0 if is_powers else value,
            0.0 if is_powers else slope,
            0.0 if is_powers else rounding,
        )
    return value, slope, rounding


@routine
def _halfway(low: float, high: float, is_stubborn: bool) -> float:
    """For a wide or stubborn bracket, the middle of the exponents, so that about 64 halvings close any."""
    if is_stubborn or high - low > 16:
        if low < 0 < high:
            return 0.0
        near, far = max(min(abs(low), abs(high)), 5e-324), max(abs(low), abs(high))
        if far > 4 * near:
            return math.copysign(math.sqrt(near) * math.sqrt(far), low + high)
    return low + (high - low) / 2


@routine
def _bracketed(c: Array, terms: int, is_powers: bool, y: float, edges: Array, edge: int) -> float:
    """The t at which the piece that ends at this edge takes the value y."""
    low, high, below, above = (
        edges[_PLACE, edge - 1],
        edges[_PLACE, edge],
        edges[_HEIGHT, edge - 1],
        edges[_HEIGHT, edge],
    )
    # Newton's method would only creep towards a root at 0.
    t = 0.0 if low < 0 < high else low + (high - low) * ((y - below) / (above - below))
    if not low < t < high:
        t = _halfway(low, high, math.isnan(t))
    last_step = math.inf
    for step in range(_MOST_STEPS):
        value, slope, rounding = probe(c, terms, is_powers, t)
        miss = value - y
        if (miss > 0) == (above > below):
            high = t
        else:
            low = t
        newton = t - miss / slope
        is_inside = low <= newton <= high
        if (abs(miss) <= rounding and abs(miss) < math.inf) or high - low <= 2 * EPSILON * abs(t) + 1e-323:
            return newton if is_inside else t
        if newton == t and abs(slope) < math.inf:  # no float64 is nearer
            break
        following = newton if is_inside and 0 < abs(newton - t) < last_step / 4 else _halfway(low, high, step > 11)
        t, last_step = following, abs(following - t)
    return t


@routine
def _measure(c: Array, terms: int, is_powers: bool, edges: Array, count: int) -> bool:
    """Set the height at each edge, and how near a y must be to count as that height. False if one overflows."""
    for edge in range(count):
        t = edges[_PLACE, edge]
        height, slope, rounding = probe(c, terms, is_powers, t)
        if height != height:
            return False
        slack = _TANGENCY * rounding + abs(EPSILON * t * slope)
        edges[_HEIGHT, edge], edges[_SLACK, edge] = height, slack if slack < math.inf and abs(t) < _LARGEST else 0.0
    return True


@routine
def _scan(
    c: Array, terms: int, is_powers: bool, y: float, edges: Array, count: int, solves: int, t: Array, tangent: Mask
) -> int:
    """Count the solutions for one y, and put the first `solves` of them in t."""
    found, before = 0, math.nan
    for edge in range(count):
        miss = edges[_HEIGHT, edge] - y
        side = 0.0 if abs(miss) <= edges[_SLACK, edge] else math.copysign(1.0, miss)
        if side == 0 and before != 0:  # a flat run counts once
            t[found], tangent[found] = edges[_PLACE, edge], False
            found += 1
        elif side * before < 0:
            if found < solves:
                t[found], tangent[found] = _bracketed(c, terms, is_powers, y, edges, edge), False
            found += 1
        if side == 0 and 0 < edge < count - 1:
            tangent[found - 1] = True
        before = side
    return found


@kernel
def find_turns(
    coefficients: Matrix,
    domains: Matrix,
    is_powers: bool,
    ranges: OutMatrix,
    turns: OutMatrix,
    counts: OutIntegers,
    flags: OutIntegers,
    start: int,
    stop: int,
) -> None:
    """For series `start` to `stop`, list in turns (S, terms + 1) the t of the range's ends and of the turns between.

    A NaN in ranges (S, 2) is replaced by the default. A series that cannot be solved gets a flag and a count of 0.
    """
    width = coefficients.shape[1]
    c, t, tangent, edges = np.empty(width), np.empty(width + 1), np.empty(width + 1, np.bool_), np.empty((3, width + 1))
    for s in range(start, stop):
        low, high, varying, counts[s] = domains[s, 0], domains[s, 1], 0.0, 0
        margin = math.inf if is_powers else MARGIN * (high - low)
        for end in range(2):
            if ranges[s, end] != ranges[s, end]:
                ranges[s, end] = high + margin if end else low - margin
            edges[_PLACE, end] = max(-_LARGEST, min(to_local(ranges[s, end], low, high, is_powers), _LARGEST))
        order, count, t_high = copy_trimmed(coefficients, s, c) - 1, ranges.shape[1], edges[_PLACE, 1]
        for k in range(order):
            varying += abs(c[k + 1])
        if varying <= (0.0 if is_powers else 4 * EPSILON * abs(c[0])):
            flags[s] |= CONSTANT
            continue
        if ranges[s, 0] > ranges[s, 1]:
            flags[s] |= EMPTY_RANGE
            continue
        for derivative in range(order - 1, -1, -1):  # from the one that is a line, to the polynomial itself
            terms = copy_trimmed(coefficients, s, c)
            for _ in range(derivative):
                # Differentiating multiplies by up to 2 * order², which must not overflow.
                size = 0.0
                for k in range(terms):
                    size = max(size, abs(c[k]))
                if size > 1e300:
                    for k in range(terms):
                        c[k] /= 2.0**13
                terms = differentiate(c, terms, is_powers, 1.0)
            if not _measure(c, terms, is_powers, edges, count):
                flags[s] |= OVERFLOW
                break
            if derivative:
                count = 2 + _scan(c, terms, is_powers, 0.0, edges, count, width, t, tangent)
                for edge in range(1, count):
                    edges[_PLACE, edge] = t[edge - 1] if edge < count - 1 else t_high
        else:
            counts[s] = count
            for edge in range(count):
                turns[s, edge] = edges[_PLACE, edge]


@kernel
def find_solutions(
    coefficients: Matrix,
    domains: Matrix,
    is_powers: bool,
    ranges: Matrix,
    turns: Matrix,
    counts: Integers,
    y: Vector,
    most: int,
    owners: OutIntegers,
    x: OutVector,
    tangents: OutFlags,
    flags: OutIntegers,
    total: OutIntegers,
    start: int,
    stop: int,
) -> None:
    """Add the first `most` solutions of each question after the total[0] so far. If x is empty, only count them."""
    width = coefficients.shape[1]
    c, t, tangent, edges = np.empty(width), np.empty(width + 1), np.empty(width + 1, np.bool_), np.empty((3, width + 1))
    for s in range(start // len(y), (stop - 1) // len(y) + 1):
        low, high, terms = domains[s, 0], domains[s, 1], copy_trimmed(coefficients, s, c)
        for edge in range(counts[s]):
            edges[_PLACE, edge] = turns[s, edge]
        _measure(c, terms, is_powers, edges, counts[s])
        for question in range(max(start, s * len(y)), min(stop, (s + 1) * len(y))):
            wanted = y[question - s * len(y)]
            found = min(most, _scan(c, terms, is_powers, wanted, edges, counts[s], most if len(x) else 0, t, tangent))
            if counts[s] and not found:
                flags[s] |= UNSOLVED
            for i in range(found if len(x) else 0):
                half = (high - low) / 2
                place = t[i] + low if is_powers else low + (1 + t[i]) * half if t[i] < 0 else high - (1 - t[i]) * half
                if abs(t[i]) < _LARGEST and (t[i] == turns[s, 0] or t[i] == turns[s, counts[s] - 1]):
                    place = ranges[s, 0 if t[i] == turns[s, 0] else 1]  # the way to t and back would round it
                place = max(ranges[s, 0], min(place, ranges[s, 1])) + 0.0
                if not abs(place) < math.inf:
                    flags[s] |= OVERFLOW
                    place = math.nan
                if is_outside(place, low, high) and not is_powers:
                    flags[s] |= OUTSIDE
                at = total[0] + i
                owners[at], x[at], tangents[at] = question, place, tangent[i]
            total[0] += found
