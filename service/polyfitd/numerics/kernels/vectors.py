"""Routines on short float64 vectors."""

import math

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import routine


@routine
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@routine
def orthogonalise(normal: Array, k: int, basis: Array, triangle: Array) -> None:
    """Set row k of the orthonormal `basis` and of `triangle`, so that normal = triangle[k] @ basis."""
    for i in range(len(normal)):
        basis[k, i] = normal[i]
        triangle[k, i] = 0.0
    for turn in range(2 * k):  # the second pass removes what the first left by rounding
        j = turn % k
        share = dot(basis[j], basis[k])
        triangle[k, j] += share
        for i in range(len(normal)):
            basis[k, i] -= share * basis[j, i]
    triangle[k, k] = math.sqrt(dot(basis[k], basis[k]))
    for i in range(len(normal)):
        basis[k, i] /= triangle[k, k]
