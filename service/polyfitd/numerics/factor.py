"""Reduce a design to a small triangle R and a vector q, so that |sqrt(W)(T c - y)|² = |R c - q|² + constant.

Two routes give the same factor. Sums of T_k are the fastest but square the condition number, so they are
kept only when it proves small; otherwise the blocks go through Householder QR.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.linear.design import Design

_FEWEST_POINTS_FOR_SUMS = 2001
_WORST_CONDITION_FOR_SUMS = 1e3
_PANEL = 4  # columns that LAPACK reflects at a time


class Factor(NamedTuple):
    triangle: Array
    target: Array

    def leading(self, order: int) -> "Factor":
        """The factor of the same points at a lower order."""
        return Factor(self.triangle[: order + 1, : order + 1], self.target[: order + 1])


def factorise(design: Design) -> Factor:
    return (design.size >= _FEWEST_POINTS_FOR_SUMS and _by_sums(design)) or by_reflections(design)


def by_reflections(design: Design) -> Factor:
    size = design.order + 2
    triangle = np.zeros((size, size), order="F")
    for span, rows in design.blocks():
        columns = np.concatenate((rows, design.y[None, span]))
        triangle = _absorb(triangle, design.root_weighted(columns, span).T)
    return Factor(triangle[:-1, :-1], triangle[:-1, -1])


def factorise_dense(matrix: Array, target: Array) -> Factor:
    size = matrix.shape[1] + 1
    triangle = _absorb(np.zeros((size, size), order="F"), np.column_stack((matrix, target)))
    return Factor(triangle[:-1, :-1], triangle[:-1, -1])


def invert(triangle: Array) -> Array:
    """The inverse, or infinities where there is none."""
    if not triangle.size:
        return triangle
    inverse, singular = lapack.dtrtri(triangle)
    return np.full_like(triangle, np.inf) if singular else inverse


def norm(values: Array) -> float:
    flat = values.ravel("K")
    return math.sqrt(flat.dot(flat))


def row_norms(matrix: Array) -> Array:
    """With no squares, which could overflow."""
    norms: Array = np.hypot.reduce(matrix, axis=1, initial=0.0)
    return norms


def _absorb(triangle: Array, rows: Array) -> Array:
    """The R of [triangle; rows]."""
    panel = min(_PANEL, len(triangle))
    merged: Array = lapack.dtpqrt(0, panel, triangle, rows, overwrite_a=True, overwrite_b=True)[0]
    return merged


def _by_sums(design: Design) -> Factor | None:
    """T_i T_j = (T_(i+j) + T_|i-j|) / 2, so T'WT needs only the sums of T_0 to T_2n."""
    order = design.order
    plain, by_last, by_y = np.zeros((3, order + 1))
    for span, rows in design.blocks():
        plain += rows @ design.weighted(rows[0], span)
        by_last += rows @ design.weighted(rows[-1], span)
        by_y += rows @ design.weighted(design.y[span], span)
    sums = np.concatenate((plain, (2 * by_last - plain[::-1])[1:]))
    i, j = np.indices((order + 1, order + 1))
    triangle, indefinite = lapack.dpotrf((sums[i + j] + sums[abs(i - j)]) / 2)
    if indefinite:
        return None
    inverse = invert(triangle)
    if not norm(triangle) * norm(inverse) <= _WORST_CONDITION_FOR_SUMS * (order + 1):
        return None
    return Factor(triangle, by_y @ inverse)
