"""Numbers that loggers and meters write where they have no reading."""

import numpy as np

from polyfitd.formats.table.groups import Groups
from polyfitd.numerics.arrays import BLOCK, Array, Indices, Mask, extremes

_NINES = [float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 8) for decimals in range(8 - whole)][1:]
_OVERLOADS = [9.9e37, 9.91e37, 9.99999999e37, 9.96921e36, 3.4028234e38]  # SCPI meters, netCDF, float32's largest
# These are seldom readings.
_UNLIKELY = [-7999, -6999, *(-size for size in _NINES + _OVERLOADS if size > 100), *_OVERLOADS]
# These often are, so they must stand further off.
_PLAUSIBLE = [-99, -200, -32767, -32768, 6999, 7999, 32767, 65535, *_NINES, *(-size for size in _NINES if size < 100)]
# Compared in single precision, in which many were once stored.
_MARKERS = np.sort(np.array(_UNLIKELY + _PLAUSIBLE, np.float32))
_SMALLEST = 0.999 * float(np.abs(_MARKERS).min())
_NOWHERE = np.arange(0)


def far_markers(values: Array, groups: Groups, is_x: bool) -> Indices:
    """The places, ascending, of the values (n,) such as -999 that stand far from the rest of their series."""
    if not len(values):
        return _NOWHERE
    # `extremes` starts sooner, but copies a column that is read-only.
    ends = (values.min(), values.max()) if len(values) > BLOCK else extremes(values)
    if all(abs(end) < _SMALLEST for end in ends):
        return _NOWHERE
    starts = groups.offsets[:-1]
    ends_in_marker = _is_marker(np.array(_ends(values, starts))).any(axis=0)
    if not ends_in_marker.any():
        return _NOWHERE
    is_marker = _is_marker(values)
    places = np.flatnonzero(is_marker & ends_in_marker.repeat(np.diff(groups.offsets)))
    markers, series = values[places], groups.series_of(places)
    is_rest = ~is_marker & np.isfinite(values)
    low, high = (end[series] for end in _ends(np.where(is_rest, values, np.nan), starts))
    kinds = np.unique(markers)
    _, kind, counts = np.unique(
        series * len(kinds) + kinds.searchsorted(markers), return_inverse=True, return_counts=True
    )
    is_repeated = (counts[kind] > 1) & (not is_x)
    is_unlikely = np.isin(markers.astype(np.float32), np.array(_UNLIKELY, np.float32))
    with np.errstate(over="ignore"):
        is_far = np.maximum(low - markers, markers - high) > (high - low) * np.where(is_unlikely | is_repeated, 1, 3)
    is_far |= is_repeated & (markers < 0) & (low >= 0)
    return places[np.where(np.add.reduceat(is_rest, starts)[series] < 2, is_unlikely, is_far)]


def describe_markers(markers: Array) -> str:
    listed = ",".join(repr(each).replace("e+", "e").removesuffix(".0") for each in np.unique(markers)[:10].tolist())
    return (
        f"{listed} stands far from the rest, like a marker of a missing value. "
        f"If it is one, add na_values={listed}; if it is data, add markers=keep."
    )


def _ends(values: Array, starts: Indices) -> tuple[Array, Array]:
    return np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def _is_marker(values: Array) -> Mask:
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    is_marker: Mask = _MARKERS.take(_MARKERS.searchsorted(singles), mode="clip") == singles
    return is_marker
