"""The warnings that a fit earns."""

from polyfitd.fitting.axis import Axis
from polyfitd.numerics.arrays import EPSILON
from polyfitd.numerics.fit import Fit
from polyfitd.numerics.inference.stability import is_pinned_down
from polyfitd.operations.usable import Usable
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.fit import FitOptions


def fit_notices(
    fit: Fit, options: FitOptions, usable: Usable, axis: Axis, is_correlated: bool, chi_squared_p: float | None
) -> list[Notice]:
    notices = []
    if usable.dropped:
        message = f'Points left out for a missing value: {usable.dropped:,}. `missing: "error"` refuses them instead.'
        notices.append(Notice(code="points_dropped", message=message))
    if not fit.solution.converged:
        steps, fix = ("epochs", "Raise `epochs`") if fit.solution.history else ("steps", "Try the loss `absolute`")
        message = f"The fit stopped short of the optimum after {fit.solution.iterations:,} {steps}"
        message += f", so it has no uncertainty. {fix}."
        notices.append(Notice(code="not_converged", message=message))
    if not fit.formula.coefficients_suffice or fit.has_underflow:
        notices.append(Notice(code="coefficients_lose_precision", message=_precision_message(fit, axis)))
    if not fit.statistics.dof:
        message = "No point is left over to judge the fit by, so it has no uncertainty. Lower the order, or add points."
        notices.append(Notice(code="no_degrees_of_freedom", message=message))
    elif not fit.spread and fit.solution.converged:
        notices.append(
            Notice(
                code="no_uncertainty",
                message=f"`uncertainty` and every interval are null: {_why_no_uncertainty(fit, options)}",
            )
        )
    if not is_pinned_down(fit.design, fit.system, fit.solution.chebyshev):
        message = (
            f"The points do not pin order {fit.design.order} down: between them the curve may swing far from the "
            "truth. Lower the order, or add points in the gaps."
        )
        notices.append(Notice(code="unstable_between_points", message=message))
    if (
        is_correlated
        and fit.spread
        and fit.statistics.max_error > 64 * EPSILON * fit.design.largest_y * fit.design.y_scale
    ):
        message = (
            "Neighbouring residuals are correlated, so the intervals, which assume independent noise, are too "
            "narrow. The order may be too low; if the noise drifts, fit the means of longer stretches."
        )
        notices.append(Notice(code="correlated_residuals", message=message))
    if chi_squared_p is not None and chi_squared_p < 0.001:
        message = (
            f"The residuals are too large for `sigma` (p = {chi_squared_p:.1g}), so the intervals are too narrow. "
            "Check `sigma` and the order, or send 1 / sigma² as `weights` to have the errors rescaled."
        )
        notices.append(Notice(code="poor_fit", message=message))
    return notices


def _why_no_uncertainty(fit: Fit, options: FitOptions) -> str:
    if options.ridge:
        return "`ridge` biases the fit by an unknown amount. For intervals, lower the order instead."
    if options.monotonic:
        return "`monotonic` has bent the fit, so the usual formulas do not hold. For intervals, remove it."
    if robustness := fit.solution.robustness:
        if not robustness.scale:
            return "most points lie exactly on the curve, so there is no scatter to judge it by."
        return (
            f"too few points are left over for `{options.loss}` to judge the scatter. Add points, or lower the order."
        )
    return f"the loss `{options.loss}` has no formula for them. For intervals that resist outliers, use `huber`."


def _precision_message(fit: Fit, axis: Axis) -> str:
    cause = (
        "Some `coefficients` are too small for float64"
        if fit.has_underflow
        else "In float64 the `coefficients` cancel and lose the fit"
    )
    message = f"{cause}. Evaluate with {'`formula` or ' if fit.formula.text else ''}`model`"
    constraints, origin = fit.system.parameterisation.constraints, fit.formula.better_origin
    if origin is None or constraints.fixed or constraints.ridge or not fit.solution.converged:
        return f"{message}."  # with these, another origin would be another fit
    return f"{message}, or set `origin` to {axis.text(origin)} for coefficients that keep it."
