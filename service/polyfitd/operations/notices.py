"""The warnings that a fit earns."""

from polyfitd.numerics.fit import Fit
from polyfitd.operations.axis import Axis
from polyfitd.operations.usable import Usable
from polyfitd.schemas.replies import Notice


def fit_notices(fit: Fit, usable: Usable, axis: Axis) -> list[Notice]:
    notices = []
    if usable.dropped:
        message = f'Points left out for a missing value: {usable.dropped:,}. `missing: "error"` refuses them instead.'
        notices.append(Notice(code="points_dropped", message=message))
    if not fit.solution.converged:
        steps, fix = ("epochs", "Raise `epochs`") if fit.solution.history else ("steps", "Try the loss `absolute`")
        message = f"The fit is not the optimum: it stopped after {fit.solution.iterations:,} {steps}. {fix}."
        notices.append(Notice(code="not_converged", message=message))
    if not fit.formula.coefficients_suffice or fit.has_underflow:
        notices.append(Notice(code="coefficients_lose_precision", message=_precision_message(fit, axis)))
    if not fit.statistics.dof:
        message = "No point is left over to judge the fit by, so it has no uncertainty. Lower the order, or add points."
        notices.append(Notice(code="no_degrees_of_freedom", message=message))
    return notices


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
