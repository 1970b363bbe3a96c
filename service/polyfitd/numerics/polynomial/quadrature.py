"""Many integrals of smooth functions at once, by halving each piece until its halves agree with it."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.legendre import Legendre

from polyfitd.numerics.arrays import Array, Indices

_NODES = 13
_TOLERANCE = 1e-13
_MOST_PIECES = 512  # of one integral at one time


def integrate(at: Callable[[Indices, Array, Array], Array], cuts: Array, is_geometric: bool) -> Array:
    """The integral over each ascending row of `cuts`; NaN where it does not settle. Callers silence numpy.

    `at(rows, bases, offsets)` gives the functions of those rows (m) at bases (m) + offsets (m, nodes).
    `is_geometric` says that they change by the decade of x.
    """
    count, (nodes, weights) = len(cuts), _lobatto()
    rows, places = np.nonzero(np.diff(cuts) > 0)
    low, high, totals, sizes = cuts[rows, places], cuts[rows, places + 1], np.zeros(count), np.zeros(count)

    def estimate(start: Array, end: Array) -> Array:
        values = at(rows, start, (end - start)[:, None] * nodes)
        return np.array([values @ weights * (end - start), np.abs(values) @ weights * (end - start)])

    while len(rows):
        is_wide = is_geometric & (low != 0) & ((high / low > 4) | (low / high > 4))
        middle = np.where(is_wide, np.sign(low) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)), low / 2 + high / 2)
        halves, size = estimate(low, middle) + estimate(middle, high)
        pieces = np.bincount(rows)[rows]
        # Rounding in the function itself shows as ever more pieces, and no halving cures it.
        allowed = _TOLERANCE * np.maximum(1, pieces / 16) ** 3 * (size + sizes[rows] / 100) + 1e-305
        is_settled = (np.abs(halves - estimate(low, high)[0]) <= allowed) & ~is_wide
        halves[~is_settled & (pieces > _MOST_PIECES)] = np.nan
        is_done = is_settled | ~np.isfinite(halves) | (middle <= low) | (middle >= high)
        totals += np.bincount(rows[is_done], halves[is_done], count)
        sizes += np.bincount(rows[is_done], size[is_done], count)
        is_left = ~is_done & np.isfinite(totals[rows])
        rows, low, middle, high = np.tile(rows[is_left], 2), low[is_left], middle[is_left], high[is_left]
        low, high = np.concatenate((low, middle)), np.concatenate((middle, high))
    return totals


@cache
def _lobatto() -> tuple[Array, Array]:
    """On [0, 1]. Its nodes include the ends, so it sees a peak that lies on a cut."""
    legendre = Legendre.basis(_NODES - 1)
    nodes = np.concatenate(([-1], legendre.deriv().roots(), [1]))
    return (1 + nodes) / 2, 1 / (_NODES * (_NODES - 1) * legendre(nodes) ** 2)
