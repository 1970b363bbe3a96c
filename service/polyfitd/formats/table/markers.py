"""Numbers that loggers and meters write where they have no reading."""

import numpy as np

from polyfitd.numerics.arrays import Array

_NINES = [float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 8) for decimals in range(8 - whole)][1:]
_OVERLOADS = [9.9e37, 9.91e37, 9.99999999e37, 9.96921e36, 3.4028234e38]  # SCPI meters, netCDF, float32's largest
# These are seldom readings.
_UNLIKELY = [-7999, -6999, *(-size for size in _NINES + _OVERLOADS if size > 100), *_OVERLOADS]
# These often are, so they must stand further off.
_PLAUSIBLE = [-99, -200, -32767, -32768, 6999, 7999, 32767, 65535, *_NINES, *(-size for size in _NINES if size < 100)]
# Compared in single precision, in which many were once stored.
_MARKERS = np.array(_UNLIKELY + _PLAUSIBLE, np.float32)
_IS_UNLIKELY = {marker: index < len(_UNLIKELY) for index, marker in enumerate(_MARKERS.tolist())}


def far_markers(values: Array, is_x: bool) -> list[float]:
    """The values (n,) such as -999 that stand far from the rest."""
    with np.errstate(over="ignore"):
        ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if not any(float(np.float32(end)) in _IS_UNLIKELY for end in ends):
            return []
        is_marker = np.isin(values.astype(np.float32), _MARKERS)
    rest = values[~is_marker & np.isfinite(values)]
    low, high = (float(rest.min()), float(rest.max())) if len(rest) else (0.0, 0.0)

    def is_far(marker: float, count: int) -> bool:
        is_unlikely = _IS_UNLIKELY[float(np.float32(marker))]
        if len(rest) < 2:
            return is_unlikely
        is_repeated = count > 1 and not is_x
        if is_repeated and marker < 0 <= low:
            return True
        return max(low - marker, marker - high) > (high - low) * (1 if is_unlikely or is_repeated else 3)

    markers, counts = np.unique(values[is_marker], return_counts=True)
    return [marker for marker, count in zip(markers.tolist(), counts.tolist(), strict=True) if is_far(marker, count)]
