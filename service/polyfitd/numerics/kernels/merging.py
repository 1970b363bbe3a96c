"""Sums over different points add, once they are moved to one domain and one scale of y and of the weights."""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Cube, Integers, OutCube, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import Pair, add, at, divide, multiply, put, subtract, two_sum
from polyfitd.numerics.kernels.records import Frames, OutFrames, Record, Status
from polyfitd.numerics.kernels.sums import unit_map
from polyfitd.numerics.kernels.survey import set_domain, set_scales


@routine
def _substitution(part: Record, shift: float, whole: Record) -> tuple[Pair, Pair]:
    """a and b, where the whole's t is a * the part's t + b."""
    shrink, middle, stretch = unit_map(whole.low, whole.high)
    slope, centre = (0.0, 0.0), (part.x_low * shrink, 0.0)
    if part.x_low < part.x_high:
        own_shrink, own_middle, own_stretch = unit_map(part.x_low, part.x_high)
        ratio = (shrink / own_shrink, 0.0)
        slope, centre = multiply(divide(stretch, own_stretch), ratio), multiply(own_middle, ratio)
    return slope, multiply(add(subtract(centre, middle), (shift * shrink, 0.0)), stretch)


@routine
def _add_moved(source: Array, part: Record, shift: float, whole: Record, rows: Array, target: Array) -> None:
    """Row k is the whole's T_k as a series in the part's. It is at most 1 there, so no digits are lost."""
    terms, (slope, offset) = target.shape[1] // 3, _substitution(part, shift, whole)
    weight = ((part.root_weight_scale / whole.root_weight_scale) ** 2, 0.0)
    stretch = (part.y_scale / whole.y_scale, 0.0)
    rise = two_sum(part.y_centre / whole.y_scale, -whole.y_centre / whole.y_scale)
    rows[:] = 0.0
    rows[0, 0, 0] = 1.0
    for k in range(2 * terms - 1):
        row, last, before, moment, product = rows[k % 3], rows[(k + 2) % 3], rows[(k + 1) % 3], (0.0, 0.0), (0.0, 0.0)
        for j in range(k + 1):
            if k:  # by 2t T_j = T_(j+1) + T_|j-1|
                below = multiply(at(last, j - 1), (2.0 if j == 1 else 1.0, 0.0)) if j else (0.0, 0.0)
                twice = add(multiply(slope, add(below, at(last, j + 1))), multiply(add(offset, offset), at(last, j)))
                put(row, j, subtract(twice, at(before, j)) if k > 1 else (twice[0] / 2, twice[1] / 2))
            moment = add(moment, multiply(at(row, j), at(source, j)))
            if k < terms:
                product = add(product, multiply(at(row, j), at(source, 2 * terms + j)))
        put(target, k, add(at(target, k), multiply(weight, moment)))
        if k < terms:
            product = multiply(stretch, product)
            raised = add(product, multiply(rise, moment))
            put(target, 2 * terms + k, add(at(target, 2 * terms + k), multiply(weight, raised)))
            if not k:
                squares = multiply(stretch, multiply(stretch, at(source, 2 * terms - 1)))
                squares = add(squares, multiply(rise, add(product, raised)))
                put(target, 2 * terms - 1, add(at(target, 2 * terms - 1), multiply(weight, squares)))


@kernel
def merge(parts: Frames, part_sums: Cube, shifts: Vector, owners: Integers, frames: OutFrames, sums: OutCube) -> None:
    """Add each part (P) to the series that owns it, with `shifts` added to its x. The results start as zeros."""
    terms = sums.shape[2] // 3
    for p in range(len(parts)):
        part, whole = parts[p], frames[owners[p]]
        if part.count:
            if not whole.count:
                whole.x_low, whole.x_high, whole.y_low, whole.y_high = np.inf, -np.inf, np.inf, -np.inf
            whole.x_low, whole.x_high = (
                min(whole.x_low, part.x_low + shifts[p]),
                max(whole.x_high, part.x_high + shifts[p]),
            )
            whole.y_low, whole.y_high = min(whole.y_low, part.y_low), max(whole.y_high, part.y_high)
            whole.root_weight_scale = max(whole.root_weight_scale, part.root_weight_scale)
            whole.count += part.count
    for whole in frames:
        whole.terms, whole.least_weight, whole.status = terms, 4.0, 0 if whole.count else Status.NO_POINTS.value
        set_domain(whole, whole.x_low, whole.x_high)
        set_scales(whole, whole.y_low, whole.y_high)
    rows = np.empty((3, 2, 2 * terms))
    for p in range(len(parts)):
        part, whole = parts[p], frames[owners[p]]
        if part.count:
            ratio = part.root_weight_scale / whole.root_weight_scale
            whole.least_weight = min(whole.least_weight, part.least_weight * ratio**2)
            whole.log_weights += part.log_weights + 2 * part.count * math.log(ratio)
            _add_moved(part_sums[p], part, shifts[p], whole, rows, sums[owners[p]])
