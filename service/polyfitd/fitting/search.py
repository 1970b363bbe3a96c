"""Where to look for the x of a reading. Every x and y here is transformed."""

import math
from collections.abc import Callable

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.roots import MARGIN
from polyfitd.numerics.kernels.series import OUTSIDE, UNSOLVED
from polyfitd.numerics.polynomial.roots import Roots, solve
from polyfitd.numerics.polynomial.series import Series
from polyfitd.schemas.evaluation import Invert

_FAR_MARGIN = 1.0  # of the domain
_MOST_DEVIATIONS = 5  # no least-squares residual is larger, up to 25 degrees of freedom


def search_ranges(series: Series, axes: Axes, margin: float = MARGIN) -> Array:
    """(S, 2): each domain with a margin, as far as the transform of x reaches."""
    if series.is_powers:
        return np.tile([-math.inf, math.inf], (len(series.domains), 1))
    with np.errstate(all="ignore"):
        ranges: Array = series.domains + np.diff(series.domains) * [-margin, margin]
        if axes.x_transform == "reciprocal":  # 0 stands for an infinite x
            is_positive, nearest = series.domains[:, 1:] > 0, series.domains / (1 + 10 * margin)
            return np.where(is_positive, np.maximum(ranges, nearest), np.minimum(ranges, nearest))
    return np.maximum(ranges, 0) if axes.x_transform == "sqrt" else ranges


def search(
    series: Series,
    axes: Axes,
    question: Invert,
    y: Array,
    scatter_at_ends: Callable[[Array, Deadline], Array],
    flags: Indices,
    deadline: Deadline,
    place: str,
    add_solutions: Callable[[int], None] | None,
) -> Roots:
    """The solutions in the range asked for, or else in the usual one.

    Noise can put the reading of a calibration's own first or last standard beyond the usual range. So a reading that
    has no solution there, but is within the scatter of the curve's end, gets the nearest one past that end.
    """
    if axes.y_transform:
        y = np.where(np.isfinite(y), y, math.nan)  # which no curve reaches
    if axes.x_transform:
        ranges = search_ranges(series, axes)
    else:  # `solve` fills in the same, and sooner
        ranges = np.empty((len(flags), 2))
        ranges.fill(math.nan)
    roots = solve(series, y, _as_asked(ranges, axes, question, place), flags, deadline, add_solutions)
    is_bounded = question.x_min is not None and question.x_max is not None
    if is_bounded or question.mean_response or series.is_powers or axes.origins is not None:
        return roots
    if not (flags.item() & UNSOLVED if len(flags) == 1 else (flags & UNSOLVED).any()):
        return roots

    is_unsolved = np.bincount(roots.owners, minlength=len(flags) * len(y)).reshape(len(flags), -1) == 0
    is_unsolved &= (flags & UNSOLVED != 0)[:, None]
    heights = series.at(series.domains, deadline)
    with np.errstate(all="ignore"):
        reach = _MOST_DEVIATIONS * scatter_at_ends(heights, deadline)
        is_near = is_unsolved & (np.abs(y - heights.T[:, :, None]) <= reach.T[:, :, None])  # (2, S, k)
    rows, readings = np.flatnonzero(is_near.any(axis=(0, 2))), np.flatnonzero(is_near.any(axis=(0, 1)))
    if not len(rows):
        return roots
    ranges = _as_asked(search_ranges(series, axes, _FAR_MARGIN), axes, question, place)[rows]
    far = solve(series.rows(rows), y[readings], ranges, np.zeros(len(rows), np.int64), deadline, add_solutions)
    s, j = rows[far.owners // len(readings)], readings[far.owners % len(readings)]
    side = (far.x > series.domains[s, 1]).astype(np.intp)
    kept = np.flatnonzero(is_near[side, s, j])
    kept = kept[np.abs(far.x - series.domains[s, side])[kept].argsort()]
    owners, firsts = np.unique((s * len(y) + j)[kept], return_index=True)
    kept, places = kept[firsts], roots.owners.searchsorted(owners)
    is_unsolved[s[kept], j[kept]] = False
    flags[s[kept]] |= OUTSIDE
    flags[~is_unsolved.any(axis=1)] &= ~UNSOLVED
    return Roots(
        np.insert(roots.owners, places, owners),
        np.insert(roots.x, places, far.x[kept]),
        np.insert(roots.tangent, places, far.tangent[kept]),
    )


def _as_asked(ranges: Array, axes: Axes, question: Invert, place: str) -> Array:
    """Put in the ends that the question gives."""
    if question.x_min is None is question.x_max:
        return ranges
    is_falling = axes.x_transform == "reciprocal"
    for name, end, column in ("x_min", question.x_min, is_falling), ("x_max", question.x_max, not is_falling):
        if end is not None:
            ranges[:, int(column)] = axes.one_x_in(end, f"{place}/{name}")[:, 0]
    if is_falling:
        ranges[(ranges[:, 0] < 0) != (ranges[:, 1] < 0)] = 1, 0  # empty, as x would pass 0
    return ranges
