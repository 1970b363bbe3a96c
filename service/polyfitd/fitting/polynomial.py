"""One polynomial, just fitted or sent by the caller. It words a batch's flags as warnings and refusals."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axis
from polyfitd.fitting.polynomials import Evaluations, Polynomials
from polyfitd.fitting.search import search_ranges
from polyfitd.fitting.transforms import forward
from polyfitd.numerics.arrays import Array, Indices, overflow, require_finite
from polyfitd.numerics.kernels import series as flag
from polyfitd.numerics.kernels.series import fill_evenly
from polyfitd.numerics.polynomial.bands import Spreads
from polyfitd.numerics.polynomial.series import Series
from polyfitd.refusal import invalid
from polyfitd.schemas.answers import Bands, EvaluateReply, InvertReply, Notice, SampledCurve, Solutions
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.evaluation import Evaluate, Invert, Measurements, PolynomialSource
from polyfitd.schemas.fit import Curve

_FIX = "Stay nearer to the x that were fitted."
_UNBOUNDED = (
    "The points do not bound some x at this confidence, as the slope there may be zero; that side of its "
    "interval is null. Add points or replicates, or lower the order."
)
_OPEN_BAND = (
    "At some x a band has no finite end, and is null there. Add points, or stay nearer to the x that were fitted."
)
_NO_WEIGHT = (
    "Some new measurement has no weight that is finite and above 0, by the fit's `weighting` or `transform`, so its "
    "interval is null. Give `weights` for each, in `evaluate` or `invert`."
)


class Polynomial:
    """In each method, `confidence` serves if the question has none, and `place` is the question's JSON pointer."""

    def __init__(self, batch: Polynomials) -> None:
        """`batch` has one series."""
        origins, spreads = batch.axes.origins, batch.spreads
        self._batch, self.axis = batch, Axis(None if origins is None else origins.item(), batch.axes.unit)
        self._spreads = spreads if spreads and not math.isnan(spreads.dofs.item()) else None

    @classmethod
    def of(cls, source: PolynomialSource) -> "Polynomial":
        if (model := source.model) is None:
            axis = Axis(source.origin, source.time_unit) if isinstance(source.origin, datetime) else Axis()
            origin = source.origin if isinstance(source.origin, float) else 0.0
            return cls(Polynomials(Series(np.array([source.coefficients]), np.array([[origin] * 2]), True), axis.axes))
        axis = Axis(model.origin, model.time_unit or "day") if isinstance(model.origin, datetime) else Axis()
        series = Series(np.array([model.chebyshev_coefficients]), np.array([model.domain]))
        axes = axis.axes
        if model.transform:
            axes = replace(axes, x_transform=model.transform.x, y_transform=model.transform.y)
        if (known := model.uncertainty) is None:
            return cls(Polynomials(series, axes))
        dofs = np.array([float(known.dof or math.inf)])
        spreads = Spreads(np.array([known.covariance_factor]), np.array([known.residual_sd]), dofs)
        return cls(Polynomials(series, axes, spreads, known.weighting))

    @property
    def coefficients(self) -> Array:
        """Of the Chebyshev series, for a fit or a model."""
        coefficients: Array = self._batch.series.coefficients[0]
        return coefficients

    @property
    def domain(self) -> list[float]:
        """In transformed x."""
        domain: list[float] = self._batch.series.domains.tolist()[0]
        return domain

    def at_numbers(self, x: Array, deadline: Deadline) -> Array:
        """The values at x as the axis counts it; NaN where x is, or where there is no finite value."""
        y: Array = self._batch.values(self._inner(x), None, deadline).y[0]
        return y

    def values(self, x: Positions, deadline: Deadline, pointer: str = "/x") -> Array:
        """At the caller's finite numbers or times."""
        return self._checked(self._batch.values(self._batch.axes.x_in(x, pointer), None, deadline))

    def evaluate(self, question: Evaluate, confidence: float, deadline: Deadline, place: str = "") -> EvaluateReply:
        found = self._batch.evaluate(question, confidence, deadline, place)
        flags = found.flags.item()
        axes = self._batch.axes
        if flags & flag.OVERFLOW and question.integral_from is not None:
            is_pole = axes.y_transform == "reciprocal"
            raise overflow(
                "An integral", "The curve may have a pole on the way. " * is_pole + "Use a shorter interval."
            )
        if flags & flag.OVERFLOW and question.derivative and (axes.x_transform or axes.y_transform):
            raise overflow("A derivative", "There may be none at that x. Move it, or ask for a lower `derivative`.")
        warnings = [self._extrapolation("Some x are")] if flags & flag.OUTSIDE else []
        reply = EvaluateReply(y=self._checked(found), warnings=warnings)
        if question.bands:
            self._add_bands(reply, found, question)
            warnings += self.why_no_intervals(question) + _band_warnings(flags)
        return reply

    def sample_x(self, curve: Curve, x_range: tuple[float, float], place: str = "/curve") -> Array:
        """Where to sample the curve, as the axis counts x. `x_range` is that of the points."""
        axis = self.axis
        low, high = axis.range(curve.x_min, curve.x_max, x_range, place)
        if (axes := self._batch.axes).x_transform:
            axes.one_x_in(low, place + "/x_min")
            axes.one_x_in(high, place + "/x_max")
            axes.require_one_side(low, high, place + ("/x_max" if curve.x_min is None else "/x_min"))
        if not high - low < math.inf:
            raise axis.overflow()
        fill_evenly.compiled(low, high, curve.endpoint, x := np.empty(curve.samples))
        # Times are reported to the microsecond, and the values must be those at the reported times.
        return axis.numbers(axis.positions(x), place) if axis.origin else x

    def curve_at(
        self, x: Array, confidence: float | None, deadline: Deadline, truth: Callable[[Array], Array] | None = None
    ) -> SampledCurve:
        """At the x of `sample_x`; with bands if there is a `confidence`."""
        found = self._batch.values(self._inner(x), confidence, deadline)
        curve = SampledCurve(x=self.axis.optional_positions(x) if self.axis.origin else x, y=self._checked(found))
        if truth:
            with np.errstate(all="ignore"):
                curve.truth = require_finite(truth(x), "The true curve", "Narrow `curve.x_min` and `curve.x_max`.")
        if confidence:
            self._add_bands(curve, found, None)
        return curve

    def curve_warnings(self, x: Array, confidence: float | None, deadline: Deadline) -> list[Notice]:
        """For the x of `sample_x`; for its bands too if there is a `confidence`."""
        x = x if confidence else x[[0, -1] if len(x) else []]
        flags = self._batch.values(self._inner(x), confidence, deadline).flags.item()
        return ([self._extrapolation("Part of the curve is")] if flags & flag.OUTSIDE else []) + _band_warnings(flags)

    def invert(
        self,
        question: Invert,
        confidence: float,
        deadline: Deadline,
        place: str = "",
        add_solutions: Callable[[int], None] | None = None,
    ) -> InvertReply:
        """A constant is refused if it was sent, and only warned of if the question has a `place` inside a fit."""
        owners, x, low, high, errors, found = self._batch.invert(question, confidence, deadline, place, add_solutions)
        warnings = self.why_no_intervals(question) if len(x) else []
        if flags := found.item():
            warnings += self._inversion_warnings(flags, question, owners, place)
        return InvertReply(solutions=Solutions(len(question.y), owners, x, low, high, errors), warnings=warnings)

    def why_no_intervals(self, new: Measurements | None) -> list[Notice]:
        if self._spreads:
            if self._batch.knows_noise(new):
                return []
            message = (
                f"The fit has `{self._batch.weighting}`, so the interval of a new measurement is null without its "
                f"own. Give `{self._batch.weighting}` for each, in `evaluate` or `invert`."
            )
        elif self._batch.series.is_powers:
            message = "`coefficients` carry no uncertainty, so every interval is null. For intervals, send a `model`."
        else:
            message = "The model has no `uncertainty`, so every interval is null. Its fit's warnings say why."
        return [Notice(code="no_uncertainty", message=message)]

    def _inner(self, x: Array) -> Array:
        return forward(self._batch.axes.x_transform, np.ascontiguousarray(x))[None]

    def _outer(self, ends: Array) -> list[float]:
        """Two transformed x as the axis counts them, ascending, without the digits that the way back spoils."""
        if not self._batch.axes.x_transform:
            return list(ends.tolist())
        return sorted(float(f"{end:.13g}") for end in self._batch.axes.x_out(ends))

    def _checked(self, found: Evaluations) -> Array:
        if (flags := found.flags.item()) & (flag.OVERFLOW | flag.BAND_OVERFLOW):
            raise overflow("The polynomial at one of the x" if flags & flag.OVERFLOW else "A band", _FIX)
        y: Array = found.y[0]
        return y

    def _add_bands(self, reply: Bands, found: Evaluations, new: Measurements | None) -> None:
        reply.confidence_low = reply.confidence_high = reply.prediction_low = reply.prediction_high = None
        reply.standard_error = None
        if self._spreads and (bands := found.bands) is not None and found.standard_error is not None:
            reply.standard_error = found.standard_error[0]
            reply.confidence_low, reply.confidence_high = bands[0, 0], bands[1, 0]
            if self._batch.knows_noise(new) and not (new and new.is_exact):
                reply.prediction_low, reply.prediction_high = bands[2, 0], bands[3, 0]

    def _extrapolation(self, what: str) -> Notice:
        low, high = map(self.axis.text, self._outer(self._batch.series.domains[0]))
        message = f"{what} outside the fitted range, {low} to {high}, where a polynomial soon goes astray."
        return Notice(code="extrapolation", message=message)

    def _inversion_warnings(self, flags: int, question: Invert, owners: Indices, place: str) -> list[Notice]:
        series, axes = self._batch.series, self._batch.axes
        if flags & flag.CONSTANT:
            if not place:
                pointer = "/coefficients" if series.is_powers else "/model"
                raise invalid(pointer, "A constant has no inverse. Use a polynomial that varies with x.")
            return [Notice(code="no_solution", message="The fit is a constant, so no y picks out an x.")]
        low, high = self._outer(search_ranges(series, axes)[0])
        start, end = self.axis.range(question.x_min, question.x_max, (low, high), place)
        axes.require_one_side(start, end, place + ("/x_max" if question.x_min is None else "/x_min"))
        if flags & flag.OVERFLOW:
            if len(owners):
                raise self.axis.overflow()
            raise overflow("The polynomial in this range", "Narrow `x_min` and `x_max`.")
        warnings = [Notice(code="unbounded_interval", message=_UNBOUNDED)] if flags & flag.UNBOUNDED else []
        if flags & flag.NO_WEIGHT:
            warnings.append(Notice(code="no_uncertainty", message=_NO_WEIGHT))
        if flags & flag.OUTSIDE:
            warnings.append(self._extrapolation("Some solutions are"))
        if flags & flag.UNSOLVED:
            unsolved = np.flatnonzero(np.bincount(owners, minlength=len(question.y)) == 0)
            where = f" from {self.axis.text(start)} to {self.axis.text(end)}" if math.isfinite(start + end) else ""
            more = f", nor {len(unsolved) - 1:,} more" * (len(unsolved) > 1)
            advice = " To look further, set `x_min` and `x_max`." * bool(where)
            message = f"No x{where} gives y = {question.y[unsolved[0]]}{more}.{advice}"
            warnings.append(Notice(code="no_solution", message=message))
        return warnings


def _band_warnings(flags: int) -> list[Notice]:
    notices = [Notice(code="unbounded_interval", message=_OPEN_BAND)] if flags & flag.UNBOUNDED else []
    return notices + ([Notice(code="no_uncertainty", message=_NO_WEIGHT)] if flags & flag.NO_WEIGHT else [])
