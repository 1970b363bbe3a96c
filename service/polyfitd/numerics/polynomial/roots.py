"""The x at which each of S polynomials takes each of k values. kernels/roots.py has the method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.numerics.kernels.roots import find_solutions, find_turns
from polyfitd.numerics.polynomial.series import Series, in_slices


class Roots(NamedTuple):
    """One entry per solution, sorted by owner and then by x. Value j of series s is owner s * k + j."""

    owners: Indices
    x: Array
    tangent: Mask


_COUNT_ONLY = Roots(np.empty(0, np.int64), np.empty(0), np.empty(0, bool))


def turning_points(series: Series, ranges: Array, deadline: Deadline) -> Array:
    """(S, terms - 1): the turning points of Chebyshev series within `ranges` (S, 2), padded with NaN."""
    count, terms = series.coefficients.shape
    turns, counts, flags = np.zeros((count, terms + 1)), np.empty(count, np.int64), np.zeros(count, np.int64)
    arguments = (series.coefficients, series.domains, False, ranges, turns, counts, flags)
    in_slices(find_turns.compiled, arguments, count, 20 * terms**3, deadline)
    t = np.where(np.arange(2, terms + 1) < counts[:, None], turns[:, 1:-1], np.nan)
    places: Array = series.domains[:, :1] + (1 + t) * (np.diff(series.domains) / 2)
    return places


def solve(
    series: Series,
    y: Array,
    ranges: Array,
    flags: Indices,
    deadline: Deadline,
    add_solutions: Callable[[int], None] | None = None,
) -> Roots:
    """The solutions of each y. `add_solutions` sees their number before any is computed.

    `ranges` (S, 2) may be infinite, and a NaN in it is replaced by the default.
    """
    count, terms = series.coefficients.shape
    turns, turn_counts = np.empty((count, terms + 1)), np.empty(count, np.int64)
    pieces = (series.coefficients, series.domains, series.is_powers, ranges, turns, turn_counts)
    in_slices(find_turns.compiled, (*pieces, flags), count, 20 * terms**3, deadline)

    total = np.zeros(1, np.int64)
    find, questions = find_solutions.compiled, count * len(y)
    in_slices(find, (*pieces, y, terms, *_COUNT_ONLY, flags, total), questions, 4 * terms**2, deadline)
    if not (size := total.item()):
        return _COUNT_ONLY
    if add_solutions:
        add_solutions(size)
    roots, total[0] = Roots(np.empty(size, np.int64), np.empty(size), np.empty(size, bool)), 0
    in_slices(find, (*pieces, y, terms, *roots, flags, total), questions, 40 * terms**2, deadline)
    return roots
