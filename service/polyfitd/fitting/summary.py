"""The summary of one series, as Python callers add it up and as anyone stores it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset, to_dataset
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.notices import word_dropped
from polyfitd.fitting.summaries import Summaries
from polyfitd.numerics.kernels.records import FRAME, Status, reader
from polyfitd.numerics.linear import summary as linear
from polyfitd.refusal import Refusal, invalid
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.base import validate
from polyfitd.schemas.columns import TIME
from polyfitd.schemas.fit import FitOptions, SummaryOptions, SummaryRequest, fit_options
from polyfitd.schemas.keywords import validate_keywords
from polyfitd.schemas.replies import SummaryReply
from polyfitd.schemas.summary import StoredSummary, checksum

_FRAME_FIELDS = ("y_centre", "y_scale", "root_weight_scale", "least_weight", "log_weights")
_name_frame = reader(FRAME)


class Summary:
    """A few kilobytes that stand for any number of points. Add two with +, and `fit` any order up to theirs."""

    def __init__(self, parts: Sequence[Summaries]) -> None:
        """The whole of these, each of one series."""
        self._merged = Summaries.merged(parts, [np.zeros(1, np.int64)] * len(parts), 1)
        if fault := self._merged.faults.get(0):
            raise Refusal(*fault)
        summary = self._merged.summary
        if summary.frames["status"][0] == Status.X_RANGE_OVERFLOWS or not np.isfinite(summary.sums).all():
            raise Refusal("overflow", "The range of x or y would pass 1.8e308. Send them in larger units.")

    @classmethod
    def of(
        cls, stored: Sequence[StoredSummary], datasets: Sequence[Dataset], options: FitOptions, deadline: Deadline
    ) -> "Summary":
        return cls([*map(_opened, stored), *(Summaries.of(dataset, options, deadline) for dataset in datasets)])

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Summary":
        """From `to_dict`, or from the `summary` in a reply."""
        return cls([_opened(validate(StoredSummary, stored))])

    def __add__(self, other: "Summary") -> "Summary":
        return Summary([self._merged, other._merged]) if isinstance(other, Summary) else NotImplemented

    def __radd__(self, other: object) -> "Summary":
        return self if other == 0 else NotImplemented  # which is where `sum` starts

    def __repr__(self) -> str:
        return f"Summary(order={self.order}, n={self.n})"

    @property
    def order(self) -> int:
        return self._merged.order

    @property
    def n(self) -> int:
        return int(self._merged.summary.frames["count"][0])

    def fit(self, order: int | Literal["auto"] | None = None, **options: Any) -> Fit:
        """The fit of all the points, by default at the summary's own order. It has no residuals."""
        asked = fit_options({"order": self.order if order is None else order, **options})
        for name in asked.changed("x_min", "x_max", "missing", "weighting"):
            raise invalid(f"/{name}", f"`{name}` has no effect on a summary. Choose and weigh its points beforehand.")
        return self.fit_with(asked, Deadline(), None)

    def fit_with(self, options: FitOptions, deadline: Deadline, add_solutions: Callable[[int], None] | None) -> Fit:
        return Fit(next(self._merged.fits(options, deadline)), 0, None, add_solutions)

    def to_dict(self) -> dict[str, Any]:
        """A plain dict to store, as in a reply."""
        merged = self._merged
        frame, (sums, remainders) = _name_frame(merged.summary.frames.item(0)), merged.summary.sums[0].tolist()
        stored: dict[str, Any] = {"version": 1, "order": self.order, "n": self.n, "dropped": int(merged.dropped[0])}
        stored |= {"weighting": merged.weighting, "origin": None if merged.origins is None else merged.origins.item()}
        stored |= {"x_range": [frame.x_low, frame.x_high], "y_range": [frame.y_low, frame.y_high]}
        stored |= {name: getattr(frame, name) for name in _FRAME_FIELDS} | {"sums": sums, "remainders": remainders}
        stored["checksum"] = checksum(stored)
        if origin := stored.pop("origin"):
            stored["origin"] = f"{origin.isoformat()}Z"
        return stored


def summary(
    x: ArrayLike,
    y: ArrayLike,
    order: int,
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    **options: Any,
) -> Summary:
    """Summarise points, as `fit` takes them, for fits up to this order. The options are those of /v1/summary."""
    asked = validate_keywords(SummaryOptions, {"order": order, **options})
    return Summary.of((), [to_dataset(x, y, weights, sigma)], asked.as_fit_options(order), Deadline())


def summarise(request: SummaryRequest, datasets: Sequence[Dataset], deadline: Deadline) -> SummaryReply:
    stored = request.summaries or []
    lowest = min((each.order for each in stored), default=request.order or 0)
    order = lowest if request.order is None else request.order
    if order > lowest:
        raise invalid("/order", f"`summaries` serve orders up to {lowest}. Lower it, or summarise their points again.")
    parts = [*map(_opened, stored), *(Summaries.of(each, request.as_fit_options(order), deadline) for each in datasets)]
    parts[0].summary = parts[0].summary.part(slice(None), order + 1)
    reply = SummaryReply(summary=Summary(parts).to_dict(), warnings=[])
    if datasets:
        if dropped := int(parts[-1].dropped[0]):
            reply.warnings.append(Notice(code="points_dropped", message=word_dropped(dropped)))
        if columns := datasets[0].columns:
            reply.columns, reply.warnings = dict(columns), [*reply.warnings, *datasets[0].warnings]
    return reply


def _opened(stored: StoredSummary) -> Summaries:
    frames = np.zeros(1, FRAME)
    frames[["x_low", "x_high", "y_low", "y_high", "count"]] = (*stored.x_range, *stored.y_range, stored.n)
    frames[list(_FRAME_FIELDS)] = tuple(getattr(stored, name) for name in _FRAME_FIELDS)
    origins = None if stored.origin is None else np.array([stored.origin], TIME)
    sums = linear.Summary(frames, np.array([[stored.sums, stored.remainders]]))
    return Summaries(sums, stored.weighting, origins, np.array([stored.dropped]), {})
