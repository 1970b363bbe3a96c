"""The reply to a fit, part by part. Tables and pictures read the points and the polynomial here too."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axis
from polyfitd.fitting.polynomial import Polynomial
from polyfitd.fitting.polynomials import Polynomials, Weighting
from polyfitd.numerics.arrays import Array, require_finite
from polyfitd.numerics.fit import Fit
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.inference import order_choice as selection
from polyfitd.numerics.inference import statistics
from polyfitd.numerics.inference.stability import serial_correlation
from polyfitd.numerics.inference.uncertainty import diagnose
from polyfitd.numerics.polynomial.bands import Spreads
from polyfitd.numerics.polynomial.series import Series
from polyfitd.operations.notices import fit_notices
from polyfitd.operations.usable import Usable
from polyfitd.schemas import answers, replies
from polyfitd.schemas.fit import DEFAULT_SELECTION, FitOptions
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
        weighting: Weighting = "sigma" if points.sigma is not None else "none" if points.weights is None else "weights"
        batch = Polynomials(Series(fit.chebyshev[None], np.array([fit.design.domain])), axis.axes, None, weighting)
        if spread := fit.spread:
            factors, dof = np.ascontiguousarray(spread.factor)[None], float(spread.dof or math.inf)
            batch.spreads = Spreads(factors, np.array([spread.residual_sd]), np.array([dof]))
        self.polynomial = polynomial = Polynomial(batch)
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
            reply["evaluation"] = polynomial.evaluate(options.evaluate, options.confidence, deadline, "/evaluate")
            reply["warnings"] += reply["evaluation"].warnings
        if options.invert:
            reply["inversion"] = polynomial.invert(
                options.invert, options.confidence, deadline, "/invert", add_solutions
            )
            reply["warnings"] += reply["inversion"].warnings
        if curve := options.sampled_curve:
            x = polynomial.sample_x(curve, fit.design.x_range)
            reply["curve"] = self.curve_at(x)
            if curve.x_min is not None or curve.x_max is not None:
                reply["warnings"] += polynomial.curve_warnings(x)
        if options.bands:
            reply["warnings"] += polynomial.why_no_intervals(None)
        if not fit.spread:  # the fit's own warning gives the reason
            general = polynomial.why_no_intervals(None)
            reply["warnings"] = [each for each in reply["warnings"] if each not in general]
        if options.residuals:
            reply["residuals"] = self.residuals()
        if options.diagnostics:
            reply["diagnostics"] = self._diagnostics()

    def curve_at(self, x: Array) -> answers.SampledCurve:
        confidence = self.options.confidence if self.options.bands else None
        return self.polynomial.curve_at(x, confidence, self._deadline, self._truth)

    def residuals(self) -> Array:
        residuals = self.usable.in_input_order(self.fit.residuals)
        if (weightless := self.usable.weightless) is not None:
            x = self.polynomial.axis.numbers(self.points.x[weightless], "/points/x")
            differences = self.points.y[weightless] - self.polynomial.at_numbers(x, self._deadline)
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
