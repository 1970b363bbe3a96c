"""The first look at the points: their ranges, and the centring and scaling that keep later sums in range."""

import math

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import Integers, OutFlags, OutVector, Vector, kernel, routine
from polyfitd.numerics.kernels.double_double import larger, power_of_two_below, smaller, tally
from polyfitd.numerics.kernels.records import Frames, OutFrames, Record, Status

READY, NEEDS_SCALING, HAS_GAPS = range(3)
_SAFE = 2.0**100  # y within this factor of 1 can be squared and summed as it is
_SMALLEST_UNIT = 2.0**-1022


@routine
def _extremes(values: Array) -> tuple[float, float, bool]:
    """The least, the greatest, and whether all are finite; if not, the first two mean nothing."""
    low = high = values[0]
    zero = 0.0
    for i in range(len(values)):
        low, high, zero = smaller(low, values[i]), larger(high, values[i]), tally(zero, values[i] * 0.0)
    return low, high, zero == 0


@routine
def set_domain(frame: Record, low: float, high: float) -> None:
    margin = max(1.0, abs(low) * 2.0**-20) if low == high else 0.0
    frame.x_low, frame.x_high, frame.low, frame.high = low, high, low - margin, high + margin
    if not math.isfinite(frame.high - frame.low):
        frame.status = Status.X_RANGE_OVERFLOWS.value


@routine
def set_scales(frame: Record, lowest: float, highest: float) -> None:
    frame.y_low, frame.y_high, size = lowest, highest, max(-lowest, highest)
    frame.y_scale = 1.0 if 1 / _SAFE < size < _SAFE or size == 0 else max(power_of_two_below(size), _SMALLEST_UNIT)
    frame.y_size, frame.height = size / frame.y_scale, highest / frame.y_scale - lowest / frame.y_scale
    # Numbers within a factor of two subtract exactly. Where y is wider than that, its offset does no harm.
    is_narrow = highest / 2 <= lowest or highest <= lowest / 2
    frame.y_centre = lowest + (highest - lowest) / 2 if is_narrow else 0.0


@kernel
def survey(
    x: Vector,
    y: Vector,
    weights: Vector,
    are_sigma: bool,
    offsets: Integers,
    terms: int,
    origin: float,
    frames: OutFrames,
) -> int:
    """Fill `frames`, and say what the points need before they can be summed. `weights` is empty if there are none."""
    verdict = NEEDS_SCALING if len(weights) else READY
    for s in range(len(frames)):
        frame, start, stop = frames[s], offsets[s], offsets[s + 1]
        frame.start, frame.stop, frame.count, frame.terms, frame.origin = start, stop, stop - start, terms, origin
        frame.y_scale = frame.root_weight_scale = frame.least_weight = frame.high = 1.0
        if start == stop:
            frame.status = Status.NO_POINTS.value
            continue
        low, high, is_x_finite = _extremes(x[start:stop])
        lowest, highest, is_y_finite = _extremes(y[start:stop])
        if not (is_x_finite and is_y_finite):
            return HAS_GAPS
        set_domain(frame, low, high)
        set_scales(frame, lowest, highest)
        if frame.y_centre != 0 or frame.y_scale != 1:
            verdict = NEEDS_SCALING
        if len(weights):
            least, most, is_finite = _extremes(weights[start:stop])
            if not is_finite or least <= 0:
                return HAS_GAPS
            root_most, root_least = (1 / least, 1 / most) if are_sigma else (math.sqrt(most), math.sqrt(least))
            frame.root_weight_scale = max(power_of_two_below(min(root_most, 1 / _SMALLEST_UNIT)), _SMALLEST_UNIT)
            frame.least_weight = (root_least / frame.root_weight_scale) ** 2
    return verdict


@kernel
def scale_points(
    y: Vector, weights: Vector, are_sigma: bool, frames: Frames, new_y: OutVector, new_weights: OutVector
) -> None:
    """Write y and the weights in the units of their frames."""
    for frame in frames:
        source, target = y[frame.start : frame.stop], new_y[frame.start : frame.stop]
        centre, shrink, root_shrink = frame.y_centre, 1 / frame.y_scale, 1 / frame.root_weight_scale
        for i in range(len(source)):
            target[i] = (source[i] - centre) * shrink
        source, target = weights[frame.start : frame.stop], new_weights[frame.start : frame.stop]
        for i in range(len(source)):
            target[i] = (root_shrink / source[i]) ** 2 if are_sigma else source[i] * root_shrink * root_shrink


@kernel
def find_lopsided(y: Vector, frames: Frames, ratio: float, lopsided: OutFlags) -> int:
    """Mark and count the series in which most |y|, not all of them 0, are below the largest by this ratio."""
    found = 0
    for s in range(len(frames)):
        values, limit, small, zeros = y[frames[s].start : frames[s].stop], frames[s].y_size / ratio, 0, 0
        for i in range(0 if frames[s].y_centre else len(values)):
            small, zeros = small + (abs(values[i]) < limit), zeros + (values[i] == 0)
        lopsided[s] = small > len(values) // 2 and small > zeros
        found += lopsided[s]
    return found
