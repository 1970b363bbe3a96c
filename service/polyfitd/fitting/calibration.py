"""A calibration's report: its standards read back, tests of the curve's shape, and the limits of DIN 32645."""

import math

import numpy as np
from scipy import special

from polyfitd.fitting.fits import Fits
from polyfitd.fitting.transforms import inverse
from polyfitd.numerics.arrays import EPSILON, Array, spans
from polyfitd.numerics.kernels.records import Record
from polyfitd.numerics.polynomial.roots import solve
from polyfitd.schemas.calibration import DEFAULT_CALIBRATION, Calibration, LackOfFit, Limits, Mandel
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.scalars import MAX_ORDER

_REACH = 1000  # how far to look for a standard, in ranges of x on each side
_SOLUTIONS_AT_A_TIME = 2**17
_FIGURES = {  # each column's part of the report, and its field there
    "lack_of_fit_f": ("lack_of_fit", "f_statistic"),
    "lack_of_fit_p": ("lack_of_fit", "p_value"),
    "mandel_f": ("mandel", "f_statistic"),
    "mandel_p": ("mandel", "p_value"),
    **{f"{name}_limit": ("limits", name) for name in ("decision", "detection", "quantification")},
}
CALIBRATION_COLUMNS = ("rse_percent", *_FIGURES)


def calibrate(fits: Fits, series: int) -> Calibration:
    """Of a series that has a fit, and its points."""
    rows, figures = slice(*fits.dataset.offsets[series : series + 2]), fits.description.figures[series]
    x, is_used = fits.dataset.x[rows], fits.points.is_used
    with np.errstate(all="ignore"):  # results are checked instead
        read = _read_back(fits, series, rows)
        recovery = np.full(len(x), np.nan) if x.dtype.kind == "M" else 100 * (read / x)
        recovery[np.isinf(recovery)] = np.nan
        misses = (recovery if is_used is None else recovery[is_used[rows]]) - 100
        rse = float(np.sqrt(np.square(misses).sum() / figures["dof"]))
        is_testable = (has_scatter := _has_scatter(fits, series)) and fits.dataset.x_sigma is None
        return Calibration(
            back_calculated=read,
            recovery_percent=recovery,
            rse_percent=rse if math.isfinite(rse) else None,
            lack_of_fit=_lack_of_fit(fits, series) if is_testable else None,
            mandel=_mandel(fits, series) if has_scatter else None,
            limits=_limits(fits, series, figures) if is_testable else None,
        )


def calibration_figures(report: Calibration) -> Array:
    """One for each of CALIBRATION_COLUMNS; NaN for none."""
    figures = (getattr(getattr(report, part), name, None) for part, name in _FIGURES.values())
    return np.array([report.rse_percent, *figures], float)


def _has_scatter(fits: Fits, series: int) -> bool:
    """Whether it is plain least squares, with residuals that are more than rounding."""
    figures, state = fits.description.figures[series], fits.solution.system.states[series]
    return bool(not state["status"] and state["is_least_squares"] and figures["dof"] and not figures["is_rounding"])


def _read_back(fits: Fits, series: int, rows: slice) -> Positions:
    """Points that are left out of the fit are read too, so that they can serve as controls."""
    frame, axes, is_complete = fits.points.design.frames[series], fits.points.axes.one(series), fits.points.is_complete
    curve = fits.polynomials.take(series, frame["terms"]).series
    x, y = fits.dataset.x[rows], axes.y_in(fits.dataset.y[rows])
    given = x if axes.origins is None else axes.elapsed(x, np.array([len(x)]))
    reach = _REACH * (frame["high"] - frame["low"])
    ends = np.array([[frame["low"] - reach, frame["high"] + reach]])
    if axes.x_transform in ("sqrt", "reciprocal"):  # the curve stops at 0
        ends = ends.clip(max=0) if frame["x_low"] < 0 else ends.clip(min=0)

    readable = np.flatnonzero(np.isfinite(y) if is_complete is None else np.isfinite(y) & is_complete[rows])
    read = np.full(len(x), np.nan)
    for span in spans(len(readable), fits.deadline, _SOLUTIONS_AT_A_TIME // frame["terms"]):
        chosen = readable[span]
        distinct, owners = np.unique(y[chosen], return_inverse=True)
        roots = solve(curve, distinct, ends.copy(), np.zeros(1, np.int64), fits.deadline)
        found = inverse(axes.x_transform, roots.x)
        # A row of solutions for each distinct y, padded with infinities.
        places = np.arange(len(found)) - roots.owners.searchsorted(roots.owners)
        table = np.full((len(distinct), places.max(initial=0) + 1), np.inf)
        table[roots.owners, places] = found
        read[chosen] = table[owners, np.abs(table[owners] - given[chosen, None]).argmin(axis=1)]
    read[np.isinf(read)] = np.nan
    if axes.origins is None:
        return read
    return np.ma.masked_array(times := axes.x_out(read), np.isnat(times))  # orjson writes no bare NaT


def _lack_of_fit(fits: Fits, series: int) -> LackOfFit | None:
    design, free = fits.points.design.one(series), int(fits.solution.system.states["free"][series])
    levels, groups = np.unique(design.x, return_inverse=True)
    dof, pure_dof = len(levels) - free, len(groups) - len(levels)
    if dof < 1 or pure_dof < 1:
        return None
    residuals, weights = _residuals(fits, series), design.weights if len(design.weights) else np.ones(len(groups))
    totals = np.bincount(groups, weights)
    means = np.bincount(groups, weights * residuals) / totals
    # From y itself, so that equal replicates have no scatter at all.
    one_of_each = np.empty(len(levels))
    one_of_each[groups] = design.y
    steps = design.y - one_of_each[groups]
    if (np.abs(steps) <= 4 * EPSILON * np.abs(design.y + design.frame["y_centre"] / design.frame["y_scale"])).all():
        return None
    scatter = steps - (np.bincount(groups, weights * steps) / totals)[groups]
    if not math.isfinite(f := float((totals * means**2).sum() / dof / ((weights * scatter**2).sum() / pure_dof))):
        return None
    return LackOfFit(f_statistic=f, dof=dof, pure_error_dof=pure_dof, p_value=float(special.fdtrc(dof, pure_dof, f)))


def _mandel(fits: Fits, series: int) -> Mandel | None:
    design = fits.points.design.one(series)
    if (order := design.terms) > MAX_ORDER:
        return None
    # This fit is the plain optimum, however it was found.
    changes = {"order": order, "method": "closed_form", "monotonic": None}
    higher = Fits(fits.dataset.part(series, series + 1), fits.options.model_copy(update=changes), fits.deadline)
    dof = int(higher.description.figures["dof"][0])
    if not _has_scatter(higher, 0) or dof != fits.description.figures["dof"][series] - 1:
        return None
    # The gain is a sum of squares of its own: one rss less the other would lose digits.
    left = _residuals(higher, 0)
    gain, rss = (np.square(design.root_weighted(each)).sum() for each in (_residuals(fits, series) - left, left))
    if fits.errors_in_x:  # the two fits differ in their weights too
        rss = higher.description.figures["rss"][0]
        gain = max(0.0, fits.description.figures["rss"][series] - rss)
    f = float(gain / rss * dof)
    return Mandel(f_statistic=f, p_value=float(special.fdtrc(1, dof, f))) if math.isfinite(f) else None


def _residuals(fits: Fits, series: int) -> Array:
    return fits.solution.residuals[fits.points.design.points_of(series)]


def _limits(fits: Fits, series: int, figures: Record) -> Limits | None:
    frame, axes, spec = fits.points.design.frames[series], fits.points.axes, fits.options.calibration
    is_restated = axes.x_transform or axes.y_transform or axes.origins is not None
    if frame["terms"] != 2 or fits.weighting != "none" or is_restated:
        return None
    spec, half, slope = spec or DEFAULT_CALIBRATION, (frame["high"] - frame["low"]) / 2, fits.solution.model[series, 1]
    # In units of `half`, an x read off the line has the variance: blank + 2 x (at_zero · tilt) + x² (tilt · tilt).
    level, tilt = fits.description.model_factor[series, :2] / slope
    at_zero = level - (frame["low"] / half + 1) * tilt
    blank = (figures["residual_sd"] / slope) ** 2 / spec.replicates + at_zero @ at_zero
    one_sided, two_sided = -special.stdtrit(figures["dof"], [spec.alpha, spec.alpha / 2])
    decision = float(half * one_sided * np.sqrt(blank))
    if not 0 < 2 * decision < math.inf:
        return None
    # The least positive root of x² = (k t)² variance, in the form that does not cancel.
    square, cross = (spec.k * two_sided) ** -2 - tilt @ tilt, at_zero @ tilt
    least = float(half * blank / (np.sqrt(cross**2 + square * blank) - cross))
    return Limits(decision=decision, detection=2 * decision, quantification=least if 0 < least < math.inf else None)
