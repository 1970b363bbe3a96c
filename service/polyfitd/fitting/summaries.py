"""The summaries of many series, as arrays. They merge in any order and grouping, and fit as their points would."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import MICROSECONDS, Axes
from polyfitd.fitting.dataset import Dataset, Pointers
from polyfitd.fitting.fits import Fits, runs_of_series
from polyfitd.fitting.points import Points, find_mismatch
from polyfitd.fitting.polynomials import Weighting
from polyfitd.numerics.arrays import Array, Indices
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.linear.summary import Summary
from polyfitd.refusal import Fault, invalid
from polyfitd.schemas.columns import TIME, Positions
from polyfitd.schemas.fit import FitOptions, needs_points

_NOTHING = np.empty(0)
_LATEST = np.iinfo(np.int64).max


@dataclass(slots=True)
class Summaries:
    """With `origins` (S), x is times, counted in seconds since each. `dropped` (S) counts missing values."""

    summary: Summary
    weighting: Weighting
    origins: Positions | None
    dropped: Indices
    faults: dict[int, Fault]

    @classmethod
    def of(cls, dataset: Dataset, options: FitOptions, deadline: Deadline) -> "Summaries":
        if dataset.x_sigma is not None:
            raise invalid(
                "/points/x_sigma", "Summaries cannot hold `x_sigma`. Fit all the points at once, or remove it."
            )
        unit = "second" if dataset.x.dtype.kind == "M" else "day"
        plain = options.model_copy(update={"origin": None, "through": None, "time_unit": unit})
        points = Points.of(dataset, plain, deadline)
        dropped = np.zeros(len(dataset.offsets) - 1, np.int64) if points.dropped is None else points.dropped
        weighting = options.weighting or dataset.weighting
        return cls(Summary.standing_alone(points.design), weighting, points.axes.origins, dropped, points.faults)

    @classmethod
    def merged(cls, parts: Sequence["Summaries"], owners: Sequence[Indices], count: int) -> "Summaries":
        """Series i of parts[p] goes to series owners[p][i]. The result has the lowest order of any part."""
        filled = [part for part in parts if part.summary.frames["count"].any()] or parts[:1]
        if len(weightings := {part.weighting for part in filled}) > 1:
            detail = f"These differ in weighting ({', '.join(sorted(weightings))}). Summarise all the points one way."
            raise invalid("/summaries", detail)
        if len({part.origins is None for part in filled}) > 1:
            raise invalid("/summaries", "Some are of times, and some of numbers. Summarise all the points one way.")
        whose, summaries = np.concatenate(owners).astype(np.int64), [part.summary for part in parts]
        origins, shifts = None, np.zeros(len(whose))
        if filled[0].origins is not None:
            is_filled = np.concatenate([summary.frames["count"] > 0 for summary in summaries])
            own = np.concatenate([np.zeros(len(p.dropped), TIME) if p.origins is None else p.origins for p in parts])
            np.minimum.at(earliest := np.full(count, _LATEST), whose[is_filled], own.view(np.int64)[is_filled])
            origins = np.where(earliest == _LATEST, 0, earliest).view(TIME)
            shifts = (own - origins[whose]).view(np.int64) / MICROSECONDS["second"]
        dropped = np.bincount(whose, np.concatenate([part.dropped for part in parts]), count).astype(np.int64)
        pairs = list(zip(parts, owners, strict=True))[::-1]  # so that a series keeps its first fault
        faults = {int(owned[s]): fault for part, owned in pairs for s, fault in part.faults.items()}
        return cls(Summary.merged(summaries, shifts, whose, count), filled[0].weighting, origins, dropped, faults)

    def __len__(self) -> int:
        return len(self.dropped)

    @property
    def order(self) -> int:
        return self.summary.terms - 1

    def fits(
        self,
        options: FitOptions,
        deadline: Deadline,
        ids: Sequence[str] = (),
        columns: Mapping[str, str | int] | None = None,
    ) -> Iterator[Fits]:
        """The fits of a run of series at a time. "auto" tries no order above that of the summaries."""
        if name := needs_points(options):
            raise invalid(f"/{name.replace('.', '/')}", f"`{name}` needs the points themselves, not `summaries`.")
        if options.order != "auto" and options.order > self.order:
            raise invalid("/order", f"`summaries` serve orders up to {self.order}. Lower it, or summarise again.")
        terms = min(options.highest_order, self.order) + 1
        options = options.model_copy(update={"residuals": False, "x_min": None, "x_max": None})
        mismatch = find_mismatch(self.origins is not None, False, options)
        weights, sigma = (_NOTHING if self.weighting == kind else None for kind in ("weights", "sigma"))
        for first, last in runs_of_series(len(self), terms, deadline):
            summary = self.summary.part(slice(first, last), terms)
            faults = (
                {s - first: fault for s in range(first, last) if (fault := self.faults.get(s, mismatch))}
                if mismatch or self.faults
                else {}
            )
            axes = self._place(summary, slice(first, last), options)
            summary.frames["status"][list(faults)] = Status.NO_POINTS
            design = Design(_NOTHING, _NOTHING, _NOTHING, summary.frames, terms, deadline)
            offsets = np.zeros(last - first + 1, np.int64)
            dataset = Dataset(
                _NOTHING, _NOTHING, weights, sigma, offsets, Pointers(""), ids[first:last], columns=columns
            )
            yield Fits(
                dataset,
                options,
                deadline,
                replace(Points(design, axes, faults), dropped=self.dropped[first:last]),
                summary,
            )

    def _place(self, summary: Summary, series: slice, options: FitOptions) -> Axes:
        """Put the frames in the fit's own origin and unit. The sums are in t, which that does not change."""
        frames = summary.frames
        if self.origins is None:
            frames["origin"] = options.origin if isinstance(options.origin, float) else 0.0
            return Axes()
        own = self.origins[series]
        origins = np.full_like(own, options.origin) if isinstance(options.origin, datetime) else own
        shifts: Array = (own - origins).view(np.int64).astype(float)
        for name in "x_low", "x_high", "low", "high":
            frames[name] = (np.rint(frames[name] * MICROSECONDS["second"]) + shifts) / MICROSECONDS[options.time_unit]
        return Axes(origins, options.time_unit)
