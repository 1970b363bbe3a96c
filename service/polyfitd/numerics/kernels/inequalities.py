"""Least squares subject to rows @ z >= bounds, by the dual method of Goldfarb and Idnani (1983).

z is always the optimum for the rows taken so far, so stopping early can leave one unmet, but never gives a poor fit
that meets them all. The work is done along the columns of `inverse`, where the objective is a plain distance.
"""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Matrix, OutIntegers, OutVector, Vector, kernel, routine
from polyfitd.numerics.kernels.vectors import dot, orthogonalise

_DEPENDENT = 1e-14  # a row that leaves the span of the active ones by less than this share adds nothing to them
_STEPS_PER_UNKNOWN = 40


@routine
def _move(z: Array, inverse: Array, direction: Array, length: float) -> None:
    for i in range(len(z)):
        z[i] += length * dot(inverse[i], direction)


@kernel
def meet_inequalities(
    rows: Matrix,
    normals: Matrix,
    bounds: Vector,
    inverse: Matrix,
    slack: float,
    z: OutVector,
    active: OutIntegers,
    multipliers: OutVector,
) -> tuple[int, bool]:
    """Move z (F) until no row (P, F) falls short by over `slack`. Return the rows imposed, and if all can be met.

    `normals` is rows @ inverse. `active` (F + 1) lists the rows that hold z, and then -1s. With their `multipliers`,
    it carries over to a later call with more rows.
    """
    free, count, steps, is_feasible = len(z), 0, 0, True
    basis, triangle, rates = np.empty((free + 1, free)), np.empty((free + 1, free + 1)), np.empty(free + 1)
    while active[count] >= 0:
        count += 1
    known = 0  # how many rows of `basis` are up to date
    for _ in range(_STEPS_PER_UNKNOWN * (free + 1)):
        if active[count] < 0:
            worst = slack
            for row in range(len(rows)):
                shortfall = bounds[row] - dot(rows[row], z)
                if shortfall > worst:
                    worst, active[count], multipliers[count] = shortfall, row, 0.0
        new = active[count]
        for k in range(known, count + (new >= 0)):
            orthogonalise(normals[active[k]], k, basis, triangle)
        if new < 0:
            # Undo rounding's drift off the active rows, which is large if the free fit was wild.
            for k in range(count):
                _move(z, inverse, basis[k], (bounds[active[k]] - dot(rows[active[k]], z)) / triangle[k, k])
            break

        across, step, released = triangle[count, count], math.inf, -1
        is_free = count < free and across > _DEPENDENT * math.sqrt(dot(normals[new], normals[new]))
        if is_free:
            step = (bounds[new] - dot(rows[new], z)) / across / across
            step = step if step > 0 else 0.0
        for k in range(count - 1, -1, -1):
            rate = triangle[count, k]
            for j in range(k + 1, count):
                rate -= triangle[j, k] * rates[j]
            rates[k] = rate / triangle[k, k]
            if rates[k] > 0 and multipliers[k] / rates[k] < step:
                step, released = multipliers[k] / rates[k], k
        if not step < math.inf:
            is_feasible = False
            break
        if is_free:
            _move(z, inverse, basis[count], step * across)
        rates[count] = -1.0
        for k in range(count + 1):
            left = multipliers[k] - step * rates[k]
            multipliers[k] = left if left > 0 else 0.0
        if released < 0:
            count, known, steps = count + 1, count + 1, steps + 1
        else:
            for k in range(released, count):
                active[k], multipliers[k] = active[k + 1], multipliers[k + 1]
            active[count], count, known = -1, count - 1, released
    return steps, is_feasible
