"""Which of the caller's points the fits use, and the way back to their input order."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.fitting.dataset import Dataset
from polyfitd.fitting.transforms import TRANSFORMS, rule_weights, transformed
from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.refusal import Fault, invalid
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.fit import FitOptions
from polyfitd.schemas.transform import TransformSpec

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
    x_sigma: Array | None = None  # of the points in the design, in the units of its x

    @classmethod
    def of(cls, dataset: Dataset, options: FitOptions, deadline: Deadline) -> "Points":
        x, y, offsets, is_sigma = dataset.x, dataset.y, dataset.offsets, dataset.sigma is not None
        weights = dataset.sigma if is_sigma else dataset.weights
        origin, is_times = options.origin if type(options.origin) is float else 0.0, x.dtype.kind == "M"
        settings = options.highest_order + 1, origin, deadline
        mismatch = find_mismatch(is_times, weights is not None, options)
        if (x_sigma := dataset.x_sigma) is not None:
            mismatch = _find_x_sigma_mismatch(is_sigma, options) or mismatch
        is_restated = bool(options.weighting or options.transform) and not mismatch
        if not (is_times or mismatch or dataset.faults or is_restated) and options.x_min is None is options.x_max:
            design = Design.of(x, y, NO_WEIGHTS if weights is None else weights, is_sigma, offsets, *settings)
            if design and (x_sigma is None or 0 <= x_sigma.min(initial=0) <= x_sigma.max(initial=0) < np.inf):
                return cls(design, _NUMBERS, {}, x_sigma=x_sigma)

        faults = _Faults(dataset)
        is_used, is_complete = _sift(dataset, options, mismatch, faults)
        axes = _NUMBERS
        if is_restated:
            with np.errstate(all="ignore"):
                x, y, weights, x_sigma = _restate(dataset, options, is_used, faults)
            if transform := options.transform:
                axes = Axes(x_transform=transform.x, y_transform=transform.y)
        for s in faults:
            is_used[offsets[s] : offsets[s + 1]] = False
        dropped = np.diff(np.flatnonzero(~is_complete).searchsorted(offsets))
        if len(unused := np.flatnonzero(~is_used)):
            x, y, offsets = x[is_used], y[is_used], offsets - unused.searchsorted(offsets)
            weights = None if weights is None else weights[is_used]
            x_sigma = None if x_sigma is None else x_sigma[is_used]
        if is_times:
            axes = replace(axes, origins=_origins(x, offsets, options), unit=options.time_unit)
            x = axes.elapsed(x, np.diff(offsets))
        design = Design.of(x, y, NO_WEIGHTS if weights is None else weights, is_sigma, offsets, *settings)
        assert design
        return cls(design, axes, dict(faults), is_used if len(unused) else None, is_complete, dropped, x_sigma)


def _find_x_sigma_mismatch(has_sigma: bool, options: FitOptions) -> Fault | None:
    if not has_sigma:
        detail = "`x_sigma` needs `sigma`, the standard deviation of each y. Add it, or remove `x_sigma`."
        return invalid("/points/x_sigma", detail).fault
    if options.order == "auto":
        return invalid(
            "/order", '`order: "auto"` does not combine with `x_sigma`. Fit each order, and compare `aic`.'
        ).fault
    for name in "loss", "method", "ridge", "monotonic":
        if getattr(options, name) != FitOptions.model_fields[name].default:
            return invalid(f"/{name}", f"This `{name}` does not combine with `x_sigma`. Remove one of them.").fault
    return None


def find_mismatch(is_times: bool, has_weights: bool, options: FitOptions) -> Fault | None:
    if options.weighting and has_weights:
        return invalid("/weighting", "`weighting` does not combine with `weights` or `sigma`. Remove one.").fault
    if is_times and "x" in (options.weighting or ""):
        return invalid("/weighting", "Times have no 1/x. Weigh by y, or send x as numbers.").fault
    if is_times and options.transform and options.transform.x:
        return invalid("/transform/x", "Times cannot be transformed. Remove it, or send x as numbers.").fault
    if is_times and isinstance(options.origin, float):
        return invalid("/origin", "`origin` is a number, but `x` is times. Send a time such as 2024-01-01.").fault
    if not is_times and isinstance(options.origin, datetime):
        return invalid(
            "/origin", "`origin` is a time, but `x` is numbers. Send a number, or x as ISO 8601 times."
        ).fault
    if not is_times and options.time_unit != "day":
        detail = "`time_unit` has no effect when `x` is numbers. Remove it, or send x as ISO 8601 times."
        return invalid("/time_unit", detail).fault
    names = (options.transform.x, options.transform.y) if options.transform else ()
    for place, name in enumerate(names):
        for index, point in enumerate(options.through or ()):
            if name and isinstance(value := point[place], float) and not np.isfinite(transformed(name, value)):
                detail = f"`transform` cannot take the {name} of {value}. Choose another point."
                return invalid(f"/through/{index}/{place}", detail).fault
    places = {f"/through/{index}/0": x for index, (x, _) in enumerate(options.through or ())}
    for pointer, x in (*places.items(), ("/x_min", options.x_min), ("/x_max", options.x_max)):
        if x is not None and isinstance(x, datetime) != is_times:
            sent, wanted = ("a number", "an ISO 8601 time") if is_times else ("a time", "a number")
            return invalid(pointer, f"This is {sent}, but each x is {wanted}. Send {wanted}.").fault
    return None


class _Faults(dict[int, Fault]):
    """The first fault of each series that has one."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset.faults)
        self._dataset = dataset

    def refuse(self, is_bad: Mask, column: str, values: Positions, expected: str) -> None:
        rows, dataset = np.flatnonzero(is_bad), self._dataset
        series, firsts = np.unique(dataset.offsets.searchsorted(rows, "right") - 1, return_index=True)
        for s, row in zip(series.tolist(), rows[firsts].tolist(), strict=True):
            detail = f"{column} is {'missing' if np.isnan(values[row]) else values[row]}, and {expected}."
            self.setdefault(s, dataset.source.blame(column, dataset.first_row + row, detail))


def _sift(dataset: Dataset, options: FitOptions, mismatch: Fault | None, faults: _Faults) -> tuple[Mask, Mask]:
    """The rows to use, and those with no missing value."""
    refuse = faults.refuse
    is_complete = np.ones(len(dataset.y), bool)
    for name in "x", "y", "weights", "sigma", "x_sigma":
        values = getattr(dataset, name)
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
    if dataset.x_sigma is not None:
        refuse(dataset.x_sigma < 0, "x_sigma", dataset.x_sigma, "must be 0 or more")
    if dataset.weights is not None:
        refuse(dataset.weights < 0, "weights", dataset.weights, "must be 0 or more")
        is_used &= dataset.weights > 0
    if mismatch:
        faults.update(dict.fromkeys(np.flatnonzero(np.diff(dataset.offsets)).tolist(), mismatch) | faults)
    for end, is_within in (options.x_min, np.greater_equal), (options.x_max, np.less_equal):
        if end is not None and not mismatch:
            is_used &= is_within(dataset.x, np.array(end, dataset.x.dtype))
    return is_used, is_complete


def _restate(
    dataset: Dataset, options: FitOptions, is_used: Mask, faults: _Faults
) -> tuple[Positions, Array, Array | None, Array | None]:
    """Every row's x, y, weight or sigma, and x_sigma, under `weighting` and `transform`."""
    columns, spec = {"x": dataset.x, "y": dataset.y}, options.transform or TransformSpec()
    weights = dataset.weights if dataset.sigma is None else dataset.sigma
    if rule := options.weighting:
        weights, column = rule_weights(rule, dataset.x, dataset.y), rule[2]
        expected = f"its weight of {rule} must be finite and above 0. Leave the point out, or change `weighting`"
        faults.refuse(is_used & ~((weights > 0) & (weights < np.inf)), column, columns[column], expected)
    for column, name in ("x", spec.x), ("y", spec.y):
        if name and len(used := np.flatnonzero(is_used)):
            given, transform = columns[column], TRANSFORMS[name]
            columns[column] = transform.forward(given)
            is_bad = ~np.isfinite(columns[column])
            if transform.is_falling:  # across 0 the curve would have a pole
                firsts = used[used.searchsorted(dataset.offsets[:-1]).clip(max=len(used) - 1)]
                is_bad |= (given < 0) != (given[firsts] < 0).repeat(np.diff(dataset.offsets))
            expected = f'`transform.{column}: "{name}"` needs values {transform.expected}. Leave the point out'
            faults.refuse(is_used & is_bad, column, given, expected)
    if spec.y and dataset.sigma is not None:
        weights = dataset.sigma * np.abs(TRANSFORMS[spec.y].slope(dataset.y))
        expected = f"there `sigma` cannot be carried through `{spec.y}`. Leave the point out"
        faults.refuse(is_used & ~((weights > 0) & (weights < np.inf)), "y", dataset.y, expected)
    if (x_sigma := dataset.x_sigma) is not None and spec.x:
        x_sigma = np.where(x_sigma == 0, 0.0, x_sigma * np.abs(TRANSFORMS[spec.x].slope(dataset.x)))
        expected = f"there `x_sigma` cannot be carried through `{spec.x}`. Leave the point out"
        faults.refuse(is_used & ~np.isfinite(x_sigma), "x", dataset.x, expected)
    return columns["x"], columns["y"], weights, x_sigma


def _origins(times: Positions, offsets: Indices, options: FitOptions) -> Positions:
    """The given origin, or else the earliest time of each series."""
    is_given, has_points = isinstance(options.origin, datetime), np.diff(offsets) > 0
    origins = np.full(len(has_points), options.origin if is_given else 0, times.dtype)
    if not is_given:
        origins[has_points] = np.minimum.reduceat(times.view(np.int64), offsets[:-1][has_points]).view(times.dtype)
    return origins
