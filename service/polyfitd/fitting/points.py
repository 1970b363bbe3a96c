"""Which of the caller's points the fits use, and the way back to their input order."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.fitting.dataset import Dataset
from polyfitd.numerics.arrays import Indices, Mask
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.refusal import Fault, invalid
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.fit import FitOptions

_NUMBERS = Axes()


@dataclass(slots=True)
class Points:
    """`design` holds the points that are used. Where that is not all of them, the masks (N) are of the dataset's rows.

    `dropped` (S) counts the points with a missing value. A series in `faults` has no points in the design.
    """

    design: Design
    axes: Axes
    faults: dict[int, Fault]
    is_used: Mask | None = None
    is_complete: Mask | None = None
    dropped: Indices | None = None

    @classmethod
    def of(cls, dataset: Dataset, options: FitOptions, deadline: Deadline) -> "Points":
        x, y, offsets, is_sigma = dataset.x, dataset.y, dataset.offsets, dataset.sigma is not None
        weights = dataset.sigma if is_sigma else dataset.weights
        origin, is_times = options.origin if type(options.origin) is float else 0.0, x.dtype.kind == "M"
        settings = options.highest_order + 1, origin, deadline
        mismatch = find_mismatch(is_times, options)
        if not (is_times or mismatch or dataset.faults) and options.x_min is None is options.x_max:
            design = Design.of(x, y, NO_WEIGHTS if weights is None else weights, is_sigma, offsets, *settings)
            if design:
                return cls(design, _NUMBERS, {})

        is_used, is_complete, faults = _sift(dataset, options, mismatch)
        dropped = np.diff(np.flatnonzero(~is_complete).searchsorted(offsets))
        if len(unused := np.flatnonzero(~is_used)):
            x, y, offsets = x[is_used], y[is_used], offsets - unused.searchsorted(offsets)
            weights = None if weights is None else weights[is_used]
        axes = _NUMBERS
        if is_times:
            axes = Axes(_origins(x, offsets, options), options.time_unit)
            x = axes.elapsed(x, np.diff(offsets))
        design = Design.of(x, y, NO_WEIGHTS if weights is None else weights, is_sigma, offsets, *settings)
        assert design
        return cls(design, axes, faults, is_used if len(unused) else None, is_complete, dropped)


def find_mismatch(is_times: bool, options: FitOptions) -> Fault | None:
    if is_times and isinstance(options.origin, float):
        return invalid("/origin", "`origin` is a number, but `x` is times. Send a time such as 2024-01-01.").fault
    if not is_times and isinstance(options.origin, datetime):
        return invalid(
            "/origin", "`origin` is a time, but `x` is numbers. Send a number, or x as ISO 8601 times."
        ).fault
    if not is_times and options.time_unit != "day":
        detail = "`time_unit` has no effect when `x` is numbers. Remove it, or send x as ISO 8601 times."
        return invalid("/time_unit", detail).fault
    places = {f"/through/{index}/0": x for index, (x, _) in enumerate(options.through or ())}
    for pointer, x in (*places.items(), ("/x_min", options.x_min), ("/x_max", options.x_max)):
        if x is not None and isinstance(x, datetime) != is_times:
            sent, wanted = ("a number", "an ISO 8601 time") if is_times else ("a time", "a number")
            return invalid(pointer, f"This is {sent}, but each x is {wanted}. Send {wanted}.").fault
    return None


def _sift(dataset: Dataset, options: FitOptions, mismatch: Fault | None) -> tuple[Mask, Mask, dict[int, Fault]]:
    """The rows to use, those with no missing value, and the fault of each series that has a bad value."""
    faults, offsets = dict(dataset.faults), dataset.offsets

    def refuse(is_bad: Mask, column: str, values: Positions, expected: str) -> None:
        rows = np.flatnonzero(is_bad)
        series, firsts = np.unique(offsets.searchsorted(rows, "right") - 1, return_index=True)
        for s, row in zip(series.tolist(), rows[firsts].tolist(), strict=True):
            found = "missing" if np.isnan(values[row]) else values[row]
            faults.setdefault(
                s, dataset.source.blame(column, dataset.first_row + row, f"{column} is {found}, and {expected}.")
            )

    is_complete = np.ones(len(dataset.y), bool)
    for name, values in ("x", dataset.x), ("y", dataset.y), ("weights", dataset.weights), ("sigma", dataset.sigma):
        if values is not None and not (is_finite := np.isfinite(values)).all():
            refuse(np.isinf(values), name, values, "must be finite. Correct it, or mark it as missing")
            if options.missing == "error":
                refuse(~is_finite, name, values, '`missing` is "error". Fill it in, or use "drop"')
            is_complete &= is_finite
    is_used = is_complete.copy()
    if dataset.sigma is not None:
        refuse(
            dataset.sigma <= 0, "sigma", dataset.sigma, "must be above 0. To pin the curve to a point, use `through`"
        )
    if dataset.weights is not None:
        refuse(dataset.weights < 0, "weights", dataset.weights, "must be 0 or more")
        is_used &= dataset.weights > 0
    if mismatch:
        faults = dict.fromkeys(np.flatnonzero(np.diff(offsets)).tolist(), mismatch) | faults
    for end, is_within in (options.x_min, np.greater_equal), (options.x_max, np.less_equal):
        if end is not None and not mismatch:
            is_used &= is_within(dataset.x, np.array(end, dataset.x.dtype))
    for s in faults:
        is_used[offsets[s] : offsets[s + 1]] = False
    return is_used, is_complete, faults


def _origins(times: Positions, offsets: Indices, options: FitOptions) -> Positions:
    """The given origin, or else the earliest time of each series."""
    is_given, has_points = isinstance(options.origin, datetime), np.diff(offsets) > 0
    origins = np.full(len(has_points), options.origin if is_given else 0, times.dtype)
    if not is_given:
        origins[has_points] = np.minimum.reduceat(times.view(np.int64), offsets[:-1][has_points]).view(times.dtype)
    return origins
