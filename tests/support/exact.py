"""Least squares in rational arithmetic, by the textbook system, which shares nothing with the solver."""

from fractions import Fraction

import numpy as np


def solve(matrix, targets):
    rows = [[*row, target] for row, target in zip(matrix, targets, strict=True)]
    for column in range(len(rows)):
        pivot = next(i for i in range(column, len(rows)) if rows[i][column])
        rows[column], rows[pivot] = rows[pivot], rows[column]
        rows[column] = top = [Fraction(value) / rows[column][column] for value in rows[column]]
        for i, row in enumerate(rows):
            if i != column and row[column]:
                rows[i] = [a - row[column] * b for a, b in zip(row, top, strict=True)]
    return [row[-1] for row in rows]


def exact_fit(
    x, y, order, weights=None, origin=0, fixed=None, through=(), intercept=True, ridge=0, ridge_intercept=False
):
    """sum_j A_ij w_j = T_i with A_ij = sum x^(i+j) and T_i = sum x^i t, bordered by any constraints."""
    powers = range(order + 1)
    sums, targets = [0] * (2 * order + 1), [0] * (order + 1)
    for a, b, weight in zip(x, y, [1] * len(x) if weights is None else weights, strict=True):
        term, shifted, value = Fraction(weight), Fraction(float(a)) - Fraction(origin), Fraction(float(b))
        for k in range(2 * order + 1):
            sums[k] += term
            if k <= order:
                targets[k] += term * value
            term *= shifted
    matrix = [[sums[i + j] + Fraction(ridge) * (i == j and (i > 0 or ridge_intercept)) for j in powers] for i in powers]
    held = {int(power): value for power, value in (fixed or {}).items()} | ({} if intercept else {0: 0})
    borders = [([int(k == power) for k in powers], value) for power, value in held.items()]
    borders += [([(Fraction(a) - Fraction(origin)) ** k for k in powers], b) for a, b in through]
    matrix = [row + [border[i] for border, _ in borders] for i, row in enumerate(matrix)]
    matrix += [border + [0] * len(borders) for border, _ in borders]
    return solve(matrix, targets + [Fraction(value) for _, value in borders])[: order + 1]


def exact_values(coefficients, x, origin=0):
    shifted = [Fraction(float(a)) - Fraction(origin) for a in x]
    return np.array([float(sum(Fraction(c) * a**k for k, c in enumerate(coefficients))) for a in shifted])


def correct_digits(found, expected):
    """In the worst entry, 15 at most, as NIST counts them."""
    errors = [abs(Fraction(a) - Fraction(b)) / (abs(Fraction(b)) or 1) for a, b in zip(found, expected, strict=True)]
    return float(-np.log10(max(1e-15, *map(float, errors))))
