"""The reply to a fit, part by part. Tables and pictures read the points and the polynomial here too."""

from collections.abc import Callable
from typing import cast

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axis
from polyfitd.numerics.arrays import Array, evenly_spaced, require_finite
from polyfitd.numerics.fit import Fit
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference import order_choice as selection
from polyfitd.numerics.inference import statistics
from polyfitd.numerics.inference.stability import serial_correlation
from polyfitd.numerics.inference.uncertainty import diagnose
from polyfitd.operations.evaluate import answer_evaluation
from polyfitd.operations.invert import answer_inversion
from polyfitd.operations.notices import fit_notices
from polyfitd.operations.polynomial import Polynomial
from polyfitd.operations.usable import Usable
from polyfitd.schemas import answers, replies
from polyfitd.schemas.fit import DEFAULT_SELECTION, Curve, FitOptions
from polyfitd.schemas.points import PointSet


class Report:
    def __init__(
        self,
        fit: Fit,
        options: FitOptions,
        points: PointSet,
        usable: Usable,
        axis: Axis,
        deadline: Deadline,
        add_solutions: Callable[[int], None],
        truth: Truth | None,
        candidates: list[selection.Candidate] | None,
    ) -> None:
        self.fit, self.options, self.points, self.usable = fit, options, points, usable
        self._deadline, self._truth = deadline, truth
        weighting = "sigma" if points.sigma is not None else "none" if points.weights is None else "weights"
        self.polynomial = polynomial = Polynomial(fit.model, axis, fit.design.domain, fit.spread, weighting)
        errors = fit.coefficient_errors(options.confidence)
        self._durbin_watson, is_correlated = serial_correlation(fit.design, fit.solution.residuals)
        figures = self._statistics()
        self.reply = reply = replies.FitReply(
            order=fit.design.order,
            origin=axis.origin or fit.origin,
            coefficients=fit.coefficients,
            formula=fit.formula.text,
            statistics=figures,
            uncertainty=cast(replies.Uncertainty, errors._asdict()) if errors else None,
            warnings=fit_notices(fit, options, usable, axis, is_correlated, figures.get("chi_squared_p_value")),
            solver=self._solver(),
            model=polynomial.to_model(),
        )
        if axis.origin:
            reply["time_unit"] = axis.unit
        if candidates:
            reply["selection"] = self._selection(candidates)
        if options.evaluate:
            reply["evaluation"] = answer_evaluation(
                polynomial, options.evaluate, options.confidence, deadline, "/evaluate"
            )
            reply["warnings"] += reply["evaluation"].warnings
        if options.invert:
            reply["inversion"] = answer_inversion(
                polynomial, options.invert, options.confidence, deadline, add_solutions, "/invert"
            )
            reply["warnings"] += reply["inversion"].warnings
        if curve := options.sampled_curve:
            x = self.sample_x(curve)
            reply["curve"] = self.curve_at(x)
            if curve.x_min is not None or curve.x_max is not None:
                reply["warnings"] += polynomial.extrapolation(x, "Part of the curve is")
        if options.bands:
            reply["warnings"] += polynomial.why_no_intervals(None)
        if not fit.spread:  # the fit's own warning gives the reason
            general = polynomial.why_no_intervals(None)
            reply["warnings"] = [each for each in reply["warnings"] if each not in general]
        if options.residuals:
            reply["residuals"] = self.residuals()
        if options.diagnostics:
            reply["diagnostics"] = self._diagnostics()

    def sample_x(self, curve: Curve) -> Array:
        low, high = self.polynomial.axis.range(curve.x_min, curve.x_max, self.fit.design.x_range, "/curve")
        x = evenly_spaced(low, high, curve.samples, curve.endpoint)
        axis = self.polynomial.axis
        # Times are reported to the microsecond, and the values must be those at the reported times.
        return axis.numbers(axis.positions(x), "/curve") if axis.origin else x

    def curve_at(self, x: Array) -> answers.SampledCurve:
        polynomial, deadline = self.polynomial, self._deadline
        curve = answers.SampledCurve(x=polynomial.axis.positions(x), y=polynomial.values(x, deadline))
        if self._truth:
            curve.truth = require_finite(self._truth(x), "The true curve", "Narrow `curve.x_min` and `curve.x_max`.")
        if self.options.bands:
            vars(curve).update(vars(polynomial.bands(x, curve.y, self.options.confidence, None, deadline)))
        return curve

    def residuals(self) -> Array:
        residuals = self.usable.in_input_order(self.fit.residuals)
        if (weightless := self.usable.weightless) is not None:
            x = self.polynomial.axis.numbers(self.points.x[weightless], "/points/x")
            differences = self.points.y[weightless] - self.polynomial.series.values(x, self._deadline)
            residuals[weightless] = require_finite(
                differences, "The residual of a point of weight 0", "Remove the point."
            )
        return residuals

    def _statistics(self) -> replies.Statistics:
        figures = {"n": self.fit.statistics.n, "dropped": self.usable.dropped, **self.fit.statistics._asdict()}
        figures["durbin_watson"] = self._durbin_watson
        if self.points.sigma is not None:
            figures |= statistics.chi_squared(self.fit.statistics, self.fit.solution)._asdict()
        return cast(replies.Statistics, figures)

    def _solver(self) -> replies.Solver:
        options, solution = self.options, self.fit.solution
        solver = replies.Solver(
            method=options.method, loss=options.loss, converged=bool(solution.converged), iterations=solution.iterations
        )
        if solution.history:
            solver["history"] = replies.History(epoch=solution.history.epochs, mean_loss=solution.history.mean_losses)
        return solver

    def _selection(self, candidates: list[selection.Candidate]) -> replies.OrderChoice:
        rows = [candidate._asdict() for candidate in candidates]
        if not self._truth:
            for row in rows:
                del row["truth_rmse"]
        criterion = (self.options.selection or DEFAULT_SELECTION).criterion
        return replies.OrderChoice(criterion=criterion, candidates=cast(list[replies.Candidate], rows))

    def _diagnostics(self) -> replies.Diagnostics:
        fit = self.fit
        columns = diagnose(fit.design, fit.system, fit.solution, fit.spread)._asdict()
        if fit.solution.robustness:
            columns["robust_weights"] = fit.solution.robustness.weights
        return cast(replies.Diagnostics, {name: self.usable.in_input_order(values) for name, values in columns.items()})
