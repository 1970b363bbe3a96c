"""The fits of many series at once, as arrays with a row for each. One fit is a batch of one."""

import math
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset
from polyfitd.fitting.extrema import Extrema
from polyfitd.fitting.messages import word_failure
from polyfitd.fitting.points import Points
from polyfitd.fitting.polynomials import Polynomials, Weighting
from polyfitd.fitting.transforms import TRANSFORMS, transformed
from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.failure import Figures, Unsolvable
from polyfitd.numerics.inference.order_choice import Candidates, choose_order
from polyfitd.numerics.inference.statistics import Description
from polyfitd.numerics.kernels.records import Records, Status
from polyfitd.numerics.kernels.statistics import Concern
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Constraints, Subspace
from polyfitd.numerics.linear.solution import Solution
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.polynomial.bands import Spreads
from polyfitd.numerics.polynomial.series import Series, chebyshev_values, power_values
from polyfitd.numerics.polynomial.turns import Turns, find_turns
from polyfitd.numerics.solvers.descent.run import Descent
from polyfitd.numerics.solvers.descent.settings import DescentSettings
from polyfitd.numerics.solvers.errors_in_x import ErrorsInX
from polyfitd.numerics.solvers.least_squares import least_squares
from polyfitd.numerics.solvers.loss import Loss
from polyfitd.numerics.solvers.minimax import Minimax
from polyfitd.numerics.solvers.monotonic import Monotonic
from polyfitd.numerics.solvers.quantile import Quantile
from polyfitd.numerics.solvers.robust import Bisquare, Huber
from polyfitd.refusal import Fault
from polyfitd.schemas.fit import DEFAULT_DESCENT, DEFAULT_SELECTION, FitOptions

_THROUGH_TOLERANCE = 1e-6  # of the size of y
_MATRIX_ENTRIES_AT_A_TIME = 2**16  # series times terms²: bounds both memory and the time between looks at the clock


class Fits:
    """Making one solves every series. Each has a status, and fails alone."""

    def __init__(
        self,
        dataset: Dataset,
        options: FitOptions,
        deadline: Deadline,
        points: Points | None = None,
        summary: Summary | None = None,
    ) -> None:
        """With a `summary` that stands alone, `dataset` and `points` describe the series but hold no points."""
        self.dataset, self.options, self.deadline, self.has_points = dataset, options, deadline, summary is None
        self.points = points or Points.of(dataset, options, deadline)
        design, subspace = self.points.design, UNCONSTRAINED
        figures: dict[int, Figures] = {}
        is_constrained = options.fixed or options.through or options.ridge or not options.intercept
        summary = summary or Summary.of(design)
        self.candidates: Candidates | None = None
        if options.order == "auto":
            constraints_of = self._constraints_of if is_constrained else None
            criterion, is_sigma = (options.selection or DEFAULT_SELECTION).criterion, dataset.sigma is not None
            self.candidates = choose_order(design, summary, constraints_of, criterion, is_sigma, figures)
        if is_constrained:
            subspace = Subspace.of(design.frames, design.terms, self._constraints_of, deadline, figures)
        self.solution = least_squares(design, summary, subspace, figures)
        self.errors_in_x = None if self.points.x_sigma is None else ErrorsInX(self.points.x_sigma)
        if loss := self.errors_in_x or _choose_loss(options):
            with np.errstate(all="ignore"):  # results are checked instead
                loss.minimise(self.solution)
        if options.through:
            self.solution.for_each(_require_through_points)

    @classmethod
    def in_parts(cls, dataset: Dataset, options: FitOptions, deadline: Deadline) -> Iterator["Fits"]:
        """The fits of a run of series at a time."""
        for first, last in runs_of_series(len(dataset.offsets) - 1, options.highest_order + 1, deadline):
            yield cls(dataset.part(first, last), options, deadline)

    def __len__(self) -> int:
        return len(self.dataset.offsets) - 1

    def fault(self, series: int) -> Fault | None:
        """Why that series has no fit. Overflow in its statistics counts once `description` has been read."""
        if not (status := self.solution.system.states["status"].item(series)):
            return None
        _, _, count, terms, *_ = self.points.design.frames.item(series)
        figures = self.solution.figures.get(series, ())
        return self.points.faults.get(series) or word_failure(status, figures, terms, count, self.options)

    @property
    def weighting(self) -> Weighting:
        return self.options.weighting or self.dataset.weighting

    @lazy
    def untransformed_residuals(self) -> Array:
        """With a transform of y: the residual of each point used, in the caller's units."""
        frames, is_used, name = self.points.design.frames, self.points.is_used, self.points.axes.y_transform
        assert name
        y = self.dataset.y if is_used is None else self.dataset.y[is_used]
        with np.errstate(all="ignore"):
            return TRANSFORMS[name].miss(y, self.solution.residuals * frames["y_scale"].repeat(frames["count"])) + 0.0

    @lazy
    def description(self) -> Description:
        description = Description.of(self.solution, self.dataset.sigma is not None)
        if not self.has_points and self.weighting != "none":
            description.figures["rmse"] = math.nan
        if self.points.axes.y_transform:
            self._restate_errors(description.figures)
        if (dropped := self.points.dropped) is not None:
            description.figures["dropped"] = dropped
            description.figures["concerns"][dropped > 0] |= Concern.POINTS_DROPPED.value
        return description

    @lazy
    def polynomials(self) -> Polynomials:
        described = self.description
        spreads = Spreads(described.model_factor, described.readings[0], described.readings[1])
        series = Series(self.solution.model, described.domains)
        return Polynomials(series, self.points.axes, spreads, self.weighting)

    @lazy
    def coefficient_tables(self) -> Array:
        """As `Description.tabulate` gives them, at the confidence of the options."""
        assert self.polynomials.spreads
        return self.description.tabulate(self.polynomials.spreads.quantiles(self.options.confidence, self.deadline))

    @lazy
    def turns(self) -> Turns:
        frames, series, spreads = self.points.design.frames, self.polynomials.series, self.polynomials.spreads
        assert spreads
        ranges = np.column_stack((frames["x_low"], frames["x_high"]))
        figures, is_squared = self.description.figures, self.points.axes.y_transform == "sqrt"
        with np.errstate(all="ignore"):
            # With `sigma`, the spread is the one stated, and chi squared scales it to that of the residuals.
            shares = np.where(np.isinf(spreads.dofs), np.sqrt(figures["rss"] / np.maximum(figures["dof"], 1)), 1.0)
            shares[~figures["is_rounding"]] = 0.0
            return find_turns(series, spreads, ranges, shares, is_squared, self.options.confidence, self.deadline)

    @lazy
    def extrema(self) -> Extrema:
        with np.errstate(all="ignore"):
            return Extrema.of(self.polynomials, self.turns, self.deadline)

    def _restate_errors(self, figures: Records) -> None:
        frames, statuses = self.points.design.frames, self.solution.system.states["status"]
        sizes, has_points = np.abs(self.untransformed_residuals), frames["count"] > 0
        starts, counts = frames["start"][has_points], frames["count"][has_points]
        with np.errstate(all="ignore"):
            figures["max_error"][has_points] = largest = np.maximum.reduceat(sizes, starts)
            shares = sizes / np.where(largest > 0, largest, 1).repeat(counts)  # whose squares cannot overflow
            figures["mae"][has_points] = largest * (np.add.reduceat(shares, starts) / counts)
            figures["rmse"][has_points] = largest * np.sqrt(np.add.reduceat(shares**2, starts) / counts)
        has_overflow = (statuses == Status.OK) & ~np.isfinite(figures["max_error"])
        figures["has_overflow"][has_overflow], statuses[has_overflow] = True, Status.RSS_OVERFLOWS

    def _constraints_of(self, series: int) -> Constraints:
        options, origins = self.options, self.points.axes.origins

        def number(x: float | datetime) -> float:
            if origins is None or not isinstance(x, datetime):
                return x if isinstance(x, float) else math.nan  # a mismatch, for which every series has a fault
            return self.points.axes.one(series).one_x_in(x, "").item()

        axes = self.points.axes
        through = [
            (transformed(axes.x_transform, number(x)), transformed(axes.y_transform, y))
            for x, y in options.through or ()
        ]
        return Constraints(options.held, through, options.ridge, options.ridge_intercept)


def runs_of_series(count: int, terms: int, deadline: Deadline) -> Iterator[tuple[int, int]]:
    length = _MATRIX_ENTRIES_AT_A_TIME // max(16, terms**2)
    for first in range(0, count, length):
        deadline.check()
        yield first, min(count, first + length)


def _choose_loss(options: FitOptions) -> Loss | None:
    """None where the least-squares fit is the answer."""
    match options.method, options.loss, options.monotonic:
        case "closed_form", "squared", None:
            return None
        case "closed_form", "squared", direction:
            is_reversed = _is_falling(options, "x") != _is_falling(options, "y")
            return Monotonic(1.0 if (direction == "increasing") != is_reversed else -1.0)
        case "closed_form", "absolute", None:
            return Quantile()
        case "closed_form", "quantile", None if options.quantile:
            return Quantile(1 - options.quantile if _is_falling(options, "y") else options.quantile)
        case "closed_form", "minimax", None:
            return Minimax()
        case "closed_form", "huber", None:
            return Huber()
        case "closed_form", "bisquare", None:
            return Bisquare()
        case "gradient_descent", "squared" | "absolute", None:
            settings = DescentSettings(**dict(options.gradient_descent or DEFAULT_DESCENT))
            return Descent(settings, options.loss == "squared")
    raise AssertionError("the schema allows a pairing that has no solver")


def _is_falling(options: FitOptions, column: str) -> bool:
    """Whether the transform of that column reverses its order."""
    name = getattr(options.transform, column, None)
    return name is not None and TRANSFORMS[name].is_falling


def _require_through_points(one: Solution) -> None:
    """The exact fit meets them, but its rounded coefficients may not, at a point far from the data."""
    design, frame = one.design, one.design.frame
    x, y = np.array(one.system.subspace.constraints_of(0).through).T
    by_model = chebyshev_values(one.model[0], design.domain, x, design.deadline)
    by_powers = power_values(one.powers[0], frame["origin"], x, design.deadline)
    allowed = _THROUGH_TOLERANCE * max(np.abs(y).max(), frame["y_size"] * frame["y_scale"])
    if not (is_met := np.fmin(np.abs(by_model - y), np.abs(by_powers - y)) <= allowed).all():
        raise Unsolvable(Status.THROUGH_MISSED, int(is_met.argmin()))
