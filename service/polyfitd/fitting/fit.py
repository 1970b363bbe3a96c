"""One fitted polynomial, with each part of the reply worked out when first read."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from polyfitd.deadline import Deadline
from polyfitd.fitting.calibration import calibrate
from polyfitd.fitting.dataset import Dataset, OwnQuestions
from polyfitd.fitting.extrema import UNBOUNDED_EXTREMUM
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.float32 import NO_FLOAT32, in_float32
from polyfitd.fitting.formula import Formula
from polyfitd.fitting.notices import word_concerns
from polyfitd.fitting.polynomial import Polynomial
from polyfitd.fitting.questions import question
from polyfitd.fitting.transforms import forward
from polyfitd.lazy import lazy
from polyfitd.numerics.arrays import Array, Mask, require_finite
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference.leverage import diagnose
from polyfitd.numerics.kernels.records import FRAME, Record, reader
from polyfitd.numerics.kernels.statistics import REPORTED, STATISTICS, Concern
from polyfitd.numerics.polynomial.series import chebyshev_values
from polyfitd.refusal import Refusal
from polyfitd.schemas import replies
from polyfitd.schemas.answers import EvaluateReply, InvertReply, Notice, SampledCurve
from polyfitd.schemas.calibration import Calibration
from polyfitd.schemas.evaluation import Evaluate, Invert
from polyfitd.schemas.fit import DEFAULT_SELECTION, Curve, CurveWithBands, FitOptions

_name_frame, _name_figures = reader(FRAME), reader(STATISTICS)
_REPORTED = REPORTED.split()
_LOSES_PRECISION = Concern.COEFFICIENTS_LOSE_PRECISION.value
_TRUTH_SAMPLES = 1001
_NO_QUESTIONS = OwnQuestions()


class Fit:
    """Its attributes have the names, and meanings, of the fields of a reply. Call it for its values at some x."""

    fits: Fits
    index: int
    frame: Record
    _truth: Truth | None
    _add_solutions: Callable[[int], None] | None
    _own = _NO_QUESTIONS

    def __init__(
        self, fits: Fits, index: int, truth: Truth | None = None, add_solutions: Callable[[int], None] | None = None
    ) -> None:
        """Series `index` of `fits`; raises its Refusal if it has no fit. `add_solutions` may limit an inversion."""
        if fault := fits.fault(index):
            raise Refusal(*fault)
        frame = _name_frame(fits.points.design.frames.item(index))
        vars(self).update(fits=fits, index=index, frame=frame, _truth=truth, _add_solutions=add_solutions)

    def asking(self, own: OwnQuestions) -> "Fit":
        """The same fit, with these questions in place of those in the options."""
        fit = Fit(self.fits, self.index, self._truth, self._add_solutions)
        vars(fit)["_own"] = own
        return fit

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Fit cannot be changed.")

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the points and the options, and is fitted again when it is opened."""
        fits, summary = self.fits, self.fits.solution.system.summary
        return _fit_again, (
            fits.dataset,
            fits.options,
            self.index,
            *(() if fits.has_points else (fits.points, summary)),
        )

    def __repr__(self) -> str:
        return f"Fit(order={self.order}, origin={self.origin!r}, coefficients={self.coefficients.tolist()})"

    def __call__(self, x: ArrayLike) -> Any:
        """The values at x: an array of its shape, or one float for one x."""
        shape = np.shape(x)
        values = self.evaluate(np.ravel(x) if len(shape) > 1 else x).y
        return values.reshape(shape) if shape else values.item()

    def evaluate(self, x: ArrayLike, **options: Any) -> EvaluateReply:
        """Values, derivatives, integrals or bands. The options are those of /v1/evaluate."""
        asked = question(Evaluate, {"x": x, **options})
        return self.polynomial.evaluate(asked, self.fits.options.confidence, self.fits.deadline)

    def invert(self, y: ArrayLike, **options: Any) -> InvertReply:
        """Every x that gives each y, with its interval. The options are those of /v1/invert."""
        asked = question(Invert, {"y": y, **options})
        return self.polynomial.invert(asked, self.fits.options.confidence, self.fits.deadline, "/invert")

    def curve(self, **options: Any) -> SampledCurve:
        """The fit at evenly spaced x. The options are those of a request's `curve`, and `bands`."""
        fitted = self.fits.options
        given = {name: getattr(fitted.curve, name) for name in fitted.curve.changed()} if fitted.curve else {}
        asked = question(CurveWithBands, {"bands": fitted.bands} | given | options)
        return self.curve_at(self.sample_x(asked), asked.bands)

    @property
    def order(self) -> int:
        return int(self.frame.terms) - 1

    @property
    def origin(self) -> float | datetime:
        """A time is in UTC."""
        origins = self.fits.points.axes.origins
        origin: float | datetime = self.frame.origin if origins is None else origins.item(self.index)
        return origin

    @property
    def time_unit(self) -> str | None:
        return None if self.fits.points.axes.origins is None else self.fits.options.time_unit

    @property
    def coefficients(self) -> Array:
        """Of powers of x - origin, constant term first."""
        return self.fits.solution.powers[self.index, : self.frame.terms].copy()

    @lazy
    def residuals(self) -> Array:
        """y - fit in input order; NaN where a value was missing."""
        self._require_points("residuals")
        frame, fits = self.frame, self.fits
        residuals = fits.solution.residuals[frame.start : frame.stop]
        if fits.points.axes.y_transform:
            _ = self.figures  # which refuses a residual that overflows
            residuals = fits.untransformed_residuals[frame.start : frame.stop]
        elif frame.y_scale != 1:
            residuals = residuals * frame.y_scale
        if self.is_used is not None and fits.points.is_complete is not None:
            residuals, is_left_out = self.in_input_order(residuals), fits.points.is_complete[self.rows] & ~self.is_used
            if name := fits.points.axes.x_transform:  # where the curve has no value, a point has no residual
                is_left_out &= np.isfinite(forward(name, fits.dataset.x[self.rows]))
            if is_left_out.any():
                x = self.polynomial.axis.numbers(fits.dataset.x[self.rows][is_left_out], "/points/x")
                with np.errstate(over="ignore"):
                    misses = fits.dataset.y[self.rows][is_left_out] - self.polynomial.at_numbers(x, fits.deadline)
                residuals[is_left_out] = require_finite(misses, "The residual of an unused point", "Remove it.")
        residuals.setflags(write=False)  # the statistics may yet read them
        return residuals

    @property
    def formula(self) -> str | None:
        if self.figures.concerns & _LOSES_PRECISION:
            return self.centred_formula and self.centred_formula.text(self.fits.points.axes)
        powers = self.fits.solution.powers[self.index, : self.frame.terms].tolist()
        return Formula(powers, self.frame.origin).text(self.fits.points.axes)

    @property
    def statistics(self) -> replies.Statistics:
        figures, p_values = self.figures, self.fits.description.chi_squared_p_values
        values = {name: value if value == value else None for name, value in zip(_REPORTED, figures, strict=False)}
        statistics = replies.Statistics(**values)  # type: ignore[arg-type]
        if p_values is not None:
            statistics.chi_squared = figures.rss
            statistics.reduced_chi_squared = figures.rss / figures.dof if figures.dof else None
            statistics.chi_squared_p_value = _or_none(p_values.item(self.index))
        return statistics

    @property
    def uncertainty(self) -> replies.Uncertainty | None:
        if math.isnan(self.figures.error_scale):
            return None
        terms, described = self.frame.terms, self.fits.description
        table = self.fits.coefficient_tables[self.index, :, :terms]
        covariance = described.covariance[self.index, :terms, :terms] if self.figures.has_covariance else None
        return replies.Uncertainty(
            standard_errors=table[0], p_values=table[1], low=table[2], high=table[3], covariance=covariance
        )

    @lazy
    def warnings(self) -> list[Notice]:
        options, own = self.fits.options, self._own
        notices = word_concerns(self) if self.figures.concerns else []
        answers = (
            (own.evaluate or options.evaluate) and self.evaluation,
            (own.invert or options.invert) and self.inversion,
        )
        asked = [notice for answer in answers if answer for notice in answer.warnings]
        may_lack_ends = options.bands and (options.transform or options.weighting)
        curve = options.sampled_curve if may_lack_ends else options.curve
        if curve and (may_lack_ends or curve.x_min is not None or curve.x_max is not None):
            confidence = options.confidence if may_lack_ends else None
            asked += self.polynomial.curve_warnings(self.sample_x(curve), confidence, self.fits.deadline)
        if options.bands:
            asked += self.polynomial.why_no_intervals(None)
        if options.extrema and self.fits.extrema.one(self.index).is_unbounded.any():
            asked.append(UNBOUNDED_EXTREMUM)
        if options.float32 and self.float32 is None:
            asked.append(NO_FLOAT32)
        for notice in asked:  # where the fit has no uncertainty, its own warning gives the reason
            if notice not in notices and not (notice.code == "no_uncertainty" and self.uncertainty is None):
                notices.append(notice)
        return notices

    @property
    def solver(self) -> replies.Solver:
        options, solution = self.fits.options, self.fits.solution
        states = solution.system.states
        converged, iterations = states["is_converged"].item(self.index), states["iterations"].item(self.index)
        solver = replies.Solver(method=options.method, loss=options.loss, converged=converged, iterations=iterations)
        if history := solution.histories.get(self.index):
            solver.history = replies.History(epoch=history.epochs, mean_loss=history.mean_losses)
        return solver

    @property
    def model(self) -> dict[str, Any]:
        """A plain dict to store, for `polyfitd.evaluate` and `polyfitd.invert`."""
        _ = self.figures  # which refuses an uncertainty that overflows
        return self.fits.polynomials.to_model(self.index, self.frame.terms)

    @lazy
    def selection(self) -> replies.OrderChoice | None:
        if (candidates := self.fits.candidates) is None:
            return None
        listed = []
        for order, (_, rmse, aicc, bic, cv_rmse, is_listed, is_pinned_down) in enumerate(
            candidates.scores[self.index].tolist()
        ):
            if is_listed:
                scores = {"aicc": _or_none(aicc), "bic": _or_none(bic), "cv_rmse": _or_none(cv_rmse)}
                listed.append(each := replies.Candidate(order=order, rmse=rmse, **scores, ruled_out=None))
                if math.isnan(self.figures.rmse):
                    each.rmse = None
                if not is_pinned_down:
                    each.ruled_out = "unstable_between_points"
                if self._truth:
                    each.truth_rmse = self._distance(candidates.chebyshev(self.index, order), self._truth)
        criterion = (self.fits.options.selection or DEFAULT_SELECTION).criterion
        return replies.OrderChoice(criterion=criterion, candidates=listed)

    @lazy
    def evaluation(self) -> EvaluateReply | None:
        if (asked := self._own.evaluate or self.fits.options.evaluate) is None:
            return None
        place = f"{self._own.place if self._own.evaluate else ''}/evaluate"
        return self.polynomial.evaluate(asked, self.fits.options.confidence, self.fits.deadline, place)

    @lazy
    def inversion(self) -> InvertReply | None:
        if (asked := self._own.invert or self.fits.options.invert) is None:
            return None
        confidence, place = self.fits.options.confidence, f"{self._own.place if self._own.invert else ''}/invert"
        return self.polynomial.invert(asked, confidence, self.fits.deadline, place, self._add_solutions)

    @lazy
    def extrema(self) -> list[replies.Extremum]:
        _ = self.figures  # which refuses an uncertainty that overflows
        return self.fits.extrema.one(self.index).listed()

    @lazy
    def float32(self) -> replies.SinglePrecision | None:
        self.fits.deadline.check()
        polynomial, (owners, turns, _) = self.polynomial, self.fits.turns.roots
        return in_float32(polynomial.coefficients, self.frame, self.fits.points.axes, turns[owners == self.index])

    @lazy
    def diagnostics(self) -> replies.Diagnostics:
        self._require_points("diagnostics")
        figures, solution = self.figures, self.fits.solution
        is_noise = figures.is_rounding and math.isfinite(figures.t_dof)
        one, errors_in_x = solution.one(self.index), self.fits.errors_in_x
        one = errors_in_x.made_linear(one, self.index) if errors_in_x else one
        columns = diagnose(one, math.nan if is_noise else figures.reading_sd)
        leverage, studentized, distances = map(self.in_input_order, columns)
        found = replies.Diagnostics(leverage=leverage, studentized_residuals=studentized, cooks_distance=distances)
        if solution.robust_weights is not None:
            found.robust_weights = self.in_input_order(solution.robust_weights[self.frame.start : self.frame.stop])
        return found

    @lazy
    def calibration(self) -> Calibration:
        self._require_points("calibration")
        _ = self.figures  # which refuses an uncertainty that overflows
        return calibrate(self.fits, self.index)

    def reply(self) -> replies.FitReply:
        """What the options ask for, with the answer first."""
        fits, options = self.fits, self.fits.options
        reply = replies.FitReply(order=self.order, origin=self.origin)  # type: ignore[call-arg]
        if time_unit := self.time_unit:
            reply.time_unit = time_unit
        reply.coefficients, reply.formula, reply.warnings = self.coefficients, self.formula, self.warnings
        if self._own.evaluate or options.evaluate:
            reply.evaluation = self.evaluation
        if self._own.invert or options.invert:
            reply.inversion = self.inversion
        if options.calibration:
            reply.calibration = self.calibration
        if options.extrema:
            reply.extrema = self.extrema
        if options.float32:
            reply.float32 = self.float32
        if (columns := fits.dataset.columns) and not fits.dataset.ids:
            reply.columns, reply.warnings = dict(columns), [*self.warnings, *fits.dataset.warnings]
        reply.statistics, reply.uncertainty, reply.solver = self.statistics, self.uncertainty, self.solver
        if fits.candidates:
            reply.selection = self.selection
        reply.model = self.model
        if curve := options.sampled_curve:
            reply.curve = self.curve_at(self.sample_x(curve), options.bands)
        if options.residuals:
            reply.residuals = self.residuals
        if options.diagnostics:
            reply.diagnostics = self.diagnostics
        return reply

    # The rest serves the parts above, and the writers of tables and pictures.

    @lazy
    def figures(self) -> Record:
        figures = _name_figures(self.fits.description.figures.item(self.index))
        if figures.has_overflow and (fault := self.fits.fault(self.index)):
            raise Refusal(*fault)
        return figures

    @lazy
    def polynomial(self) -> Polynomial:
        _ = self.figures  # which refuses an uncertainty that overflows
        return Polynomial(self.fits.polynomials.take(self.index, self.frame.terms))

    @lazy
    def centred_formula(self) -> Formula | None:
        frame = self.frame
        return Formula.centred(self.polynomial.coefficients, frame.low, frame.high, self.figures.tolerance)

    @property
    def rows(self) -> slice:
        """Of the dataset."""
        return slice(*self.fits.dataset.offsets[self.index : self.index + 2].tolist())

    @property
    def is_used(self) -> Mask | None:
        """For each of its rows; None where every row of the dataset is."""
        return None if (is_used := self.fits.points.is_used) is None else is_used[self.rows]

    @property
    def x_range(self) -> tuple[float, float]:
        """Of the points used, in the caller's units; times are counted as the axis counts them."""
        ends, axes = (self.frame.x_low, self.frame.x_high), self.fits.points.axes
        if not axes.x_transform:
            return ends
        x = self.used(self.fits.dataset.x[self.rows]) if self.fits.has_points else axes.x_out(np.array(ends))
        return x.min().item(), x.max().item()

    def used(self, values: Array) -> Array:
        return values if self.is_used is None else values[self.is_used]

    def in_input_order(self, values: Array) -> Array:
        if self.is_used is None:
            return values
        spread = np.full(len(self.is_used), np.nan)
        spread[self.is_used] = values
        return spread

    def sample_x(self, curve: Curve) -> Array:
        return self.polynomial.sample_x(curve, self.x_range)

    def curve_at(self, x: Array, has_bands: bool) -> SampledCurve:
        confidence = self.fits.options.confidence if has_bands else None
        return self.polynomial.curve_at(x, confidence, self.fits.deadline, self._truth)

    def _require_points(self, name: str) -> None:
        if not self.fits.has_points:
            raise AttributeError(f"A fit of summaries has no {name}: they need the points themselves.")

    def _distance(self, chebyshev: Array, truth: Truth) -> float:
        axes, domain = self.fits.points.axes, (self.frame.low, self.frame.high)
        low, high = axes.x_out(np.array(domain)).tolist()
        x = np.linspace(low, high, _TRUTH_SAMPLES)
        fitted = axes.y_out(chebyshev_values(chebyshev, domain, axes.x_in(x, "")[0], self.fits.deadline))
        return math.hypot(*fitted - truth(x)) / math.sqrt(len(x))


def _fit_again(dataset: Dataset, options: FitOptions, index: int, *summarised: Any) -> Fit:
    return Fit(Fits(dataset, options, Deadline(), *summarised), index)


def _or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
