"""The words for each concern that a fit can raise."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from polyfitd.numerics.kernels.statistics import Concern
from polyfitd.schemas.answers import Notice, WarningCode

if TYPE_CHECKING:
    from polyfitd.fitting.fit import Fit

_INSTEAD_OF_INTERVALS = {
    "absolute": "For intervals that resist outliers, use `huber`",
    "quantile": "For a range that holds most points, fit a low and a high `quantile`",
    "minimax": "`statistics.max_error` is the worst error at these points",
}


def word_concerns(fit: "Fit") -> list[Notice]:
    concerns = fit.figures.concerns
    return [Notice(code=code, message=word(fit)) for bit, code, word in _NOTICES if concerns & bit]


def word_dropped(count: int) -> str:
    return f'Points left out for a missing value: {count:,}. `missing: "error"` refuses them instead.'


def _dropped(fit: "Fit") -> str:
    return word_dropped(fit.figures.dropped)


def _poor_fit(fit: "Fit") -> str:
    return (
        f"The residuals are too large for `sigma` (p = {fit.statistics.chi_squared_p_value:.1g}), so the intervals are "
        "too narrow. Check `sigma` and the order, or send 1 / sigma² as `weights` to have the errors rescaled."
    )


def _not_converged(fit: "Fit") -> str:
    steps, fix = ("epochs", "Raise `epochs`") if fit.solver.history else ("steps", "Try the loss `absolute`")
    return f"The fit has no uncertainty: it fell short of the optimum after {fit.solver.iterations:,} {steps}. {fix}."


def _loses_precision(fit: "Fit") -> str:
    options, centred = fit.fits.options, fit.centred_formula
    cause = "In float64 the `coefficients` cancel and lose the fit"
    if fit.fits.solution.system.states["has_underflow"][fit.index]:
        cause = "Some `coefficients` are too small for float64"
    message = f"{cause}. Evaluate with {'`formula` or ' if centred else ''}`model`"
    if not centred or centred.scale != 1 or options.held or options.ridge or not fit.solver.converged:
        return f"{message}."  # with these, another origin would be another fit
    return f"{message}, or set `origin` to {fit.polynomial.axis.text(centred.centre)} for coefficients that keep it."


def _no_uncertainty(fit: "Fit") -> str:
    options, robust_scale = fit.fits.options, fit.fits.solution.system.states["robust_scale"][fit.index]
    if options.ridge:
        why = "`ridge` biases the fit by an unknown amount. For intervals, lower the order instead."
    elif options.monotonic:
        why = "`monotonic` has bent the fit, so the usual formulas do not hold. For intervals, remove it."
    elif robust_scale == 0:
        why = "most points lie exactly on the curve, so there is no scatter to judge it by."
    elif robust_scale > 0:
        why = f"too few points are left over for `{options.loss}` to judge the scatter. Add points, or lower the order."
    else:
        why = f"the loss `{options.loss}` has no formula for them. {_INSTEAD_OF_INTERVALS[options.loss]}."
    return f"`uncertainty` and every interval are null: {why}"


_WORDING: dict[Concern, Callable[["Fit"], str]] = {
    Concern.POINTS_DROPPED: _dropped,
    Concern.NOT_CONVERGED: _not_converged,
    Concern.COEFFICIENTS_LOSE_PRECISION: _loses_precision,
    Concern.NO_DEGREES_OF_FREEDOM: lambda _: (
        "No point is left over to judge the fit by, so it has no uncertainty. Lower the order, or add points."
    ),
    Concern.NO_UNCERTAINTY: _no_uncertainty,
    Concern.UNSTABLE_BETWEEN_POINTS: lambda fit: (
        f"The points do not pin order {fit.order} down: between them the curve may swing far from the truth. "
        "Lower the order, or add points in the gaps."
    ),
    Concern.CORRELATED_RESIDUALS: lambda _: (
        "Neighbouring residuals are correlated, so the intervals, which assume independent noise, are too narrow. "
        "The order may be too low; if the noise drifts, fit the means of longer stretches."
    ),
    Concern.POOR_FIT: _poor_fit,
}
_NOTICES = [(each.value, cast(WarningCode, str(each.name).lower()), _WORDING[each]) for each in Concern]
