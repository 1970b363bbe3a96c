"""What the picture of a fit, and of generated points, shows."""

import threading
import warnings
from collections.abc import Callable

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.fit import Fit
from polyfitd.formats.picture.answers import MOST_LINES, Answers, View, evaluations, extrema, near, solutions
from polyfitd.formats.picture.equation import NO_BREAK, equation
from polyfitd.formats.picture.findings import calibration_lines, descent_note, method_notes
from polyfitd.formats.picture.page import Page, Panel, joined, padded_range, placed
from polyfitd.formats.picture.thinning import MOST_POINTS, thin
from polyfitd.formats.picture.ticks import log_ticks, number_ticks, time_ticks
from polyfitd.numerics.arrays import Array
from polyfitd.refusal import Refusal
from polyfitd.schemas.answers import SampledCurve
from polyfitd.schemas.fit import DEFAULT_CURVE
from polyfitd.schemas.replies import FitReply, GenerateReply

_POINTS, _OUTLINE, _FIT, _TRUTH = "#1f5f99", "#b5cde3", "#c8401f", "#2c8545"
_EVALUATED, _SOLVED, _EXTREMA = "#6b3fa0", "#00695f", "#8a5a00"
_CURVE_SAMPLES = 600
_WIDE = 20  # a ratio of values from which a logarithmic axis shows them better
_NARROW = 0.05  # a band under this share of the range of y is drawn around the residuals too
_LOGS = ("log", "log10")
_RECOVERY = "recovery %"
_GUIDES = {"residual": 0, "studentized": 0, _RECOVERY: 100}
_DIAGNOSTICS = {
    "studentized_residuals": "studentized",
    "leverage": "leverage",
    "cooks_distance": "Cook's D",
    "robust_weights": "robust weight",
}
_DRAWING = threading.Lock()  # matplotlib's fonts are shared between threads


def fit_picture(
    fit: Fit, reply: FitReply, image_format: str, deadline: Deadline, width: int | None = None
) -> list[bytes]:
    return _render(lambda page: _draw_fit(page, fit, reply, deadline), image_format, deadline, width)


def generated_picture(
    reply: GenerateReply, image_format: str, deadline: Deadline, width: int | None = None
) -> list[bytes]:
    def draw(page: Page) -> None:
        page.skip(0.35)
        panel, x = Panel(page, 5.3, "y"), reply.x
        _scatter(panel, x, reply.y, deadline)
        shown = np.concatenate(thin(x, reply.truth, deadline))
        shown = shown[np.argsort(x[shown])]
        panel.plot(x[shown], reply.truth[shown], ls="--", color=_TRUTH, label="truth")
        limits = padded_range([x[shown]])
        panel.finish(limits, number_ticks(limits, page.room_for(9)), "x")
        panel.legend()
        page.skip(0.5)

    return _render(draw, image_format, deadline, width)


def _render(draw: Callable[[Page], None], image_format: str, deadline: Deadline, width: int | None) -> list[bytes]:
    # Warnings would put the caller's labels in the log.
    with _DRAWING, deadline.without_waiting(), warnings.catch_warnings(action="ignore"):
        deadline.check()
        try:
            draw(page := Page(width))
            deadline.check()
            image = page.encode(image_format)
        except Refusal:
            raise
        except (ValueError, OverflowError) as error:
            raise Refusal(
                "overflow", "The values are too extreme to draw on an axis. Rescale them, or ask for JSON."
            ) from error
    deadline.check()
    return [image]


def _draw_fit(page: Page, fit: Fit, reply: FitReply, deadline: Deadline) -> None:
    options, axis = fit.fits.options, fit.polynomial.axis
    x_used = axis.numbers(fit.used(fit.fits.dataset.x[fit.rows]), "")
    x_name, y_name = (_label((reply.columns or {}).get(role, role)) for role in "xy")
    spec = (options.sampled_curve or DEFAULT_CURVE).model_copy(update={"samples": _CURVE_SAMPLES, "endpoint": True})
    curve_x, y = fit.sample_x(spec), fit.used(fit.fits.dataset.y)
    x_ends, y_ends = np.array([x_used.min(), x_used.max()]), np.array([y.min(), y.max()])
    is_log_x, is_log_y = _log_axes(fit, np.append(x_ends, curve_x), y_ends)
    spaced = np.geomspace if is_log_x else np.linspace
    if is_log_x:
        curve_x = spaced(curve_x[0], curve_x[-1], _CURVE_SAMPLES)
    curve = fit.curve_at(curve_x, options.bands)
    view = padded_range([x_ends, curve_x]), padded_range([y_ends, curve.y])
    evaluated = evaluations(fit, options.evaluate, view) if options.evaluate else None
    solved = solutions(fit, options.invert, view) if options.invert else None
    turns = extrema(fit, view) if options.extrema else None
    marked_x = np.concatenate([curve_x, *(answers.x for answers in (evaluated, solved) if answers)])
    if is_log_x:
        marked_x = marked_x[marked_x > 0]
    beyond = [
        spaced(start, end, 100)
        for start, end in ((curve_x[0], marked_x.min()), (curve_x[-1], marked_x.max()))
        if start != end
    ]
    limits = padded_range([placed(np.append(x_ends, marked_x), is_log_x)])

    data_x = spaced(x_ends[0], x_ends[1], _CURVE_SAMPLES)
    _write_title(page, fit, reply, [curve_x, data_x, *beyond])
    page.skip(0.6 if evaluated or solved or turns or (options.bands and curve.truth is not None) else 0.45)
    page.skip(0.3 * (page.width < 8))  # the legend takes more rows
    main = Panel(page, 2.6 if page.is_narrow else 3.45, y_name, is_log_x, is_log_y)
    _scatter(main, x_used, y, deadline)
    _draw_curve(main, curve_x, curve, options.confidence)
    for x in beyond:
        main.plot(x, fit.polynomial.at_numbers(x, deadline), in_view=False, ls=":", color=_FIT)
    if evaluated:
        _mark_evaluations(main, evaluated, view)
    if solved:
        _mark_x(main, solved, view, "s", _SOLVED)
    if turns:
        _mark_x(main, turns, view, "^", _EXTREMA)

    rows = {"residual": fit.used(fit.residuals)}
    if reply.calibration and not axis.origin:
        rows[_RECOVERY] = fit.used(reply.calibration.recovery_percent)
    for name, values in vars(reply.diagnostics).items() if reply.diagnostics else ():
        rows[_DIAGNOSTICS.get(name, name)] = fit.used(values)
    panels = [main]
    for name, values in rows.items():
        page.skip(0.22)
        panels.append(panel := Panel(page, 1.15 if name in ("residual", _RECOVERY) else 0.85, name, is_log_x))
        known = slice(None) if np.isfinite(values).all() else np.isfinite(values)
        _scatter(panel, x_used[known], values[known], deadline)
        across = np.power(10.0, limits) if is_log_x else limits
        panel.plot(across, [_GUIDES.get(name, 0)] * 2, color=_FIT if name in _GUIDES else "none", lw=1)
    if options.bands and _has_narrow_band(over_data := fit.curve_at(data_x, True), y_ends, is_log_y):
        _draw_bands(panels[1], data_x, over_data, options.confidence, baseline=over_data.y)
    most = page.room_for(9)
    ticks = time_ticks(limits, axis, most) if axis.origin else (log_ticks if is_log_x else number_ticks)(limits, most)
    for panel in panels:
        panel.finish(limits, ticks, x_name + " (UTC)" * bool(axis.origin) if panel is panels[-1] else None)
    main.legend()
    page.skip(0.5)

    if reply.calibration:
        page.skip(0.1)
        page.write(calibration_lines(reply.calibration), 9)
    for answers, colour in (evaluated, _EVALUATED), (solved, _SOLVED), (turns, _EXTREMA):
        if answers:
            page.skip(0.1)
            page.write(answers.lines, 9, colour)
    if reply.selection or reply.solver.history:
        _draw_scores(page, reply)


def _log_axes(fit: Fit, x: Array, y: Array) -> tuple[bool, bool]:
    """For a wide range that is fitted by its logarithm; and both, for a calibration over two decades or more."""
    options, axes = fit.fits.options, fit.fits.points.axes
    x_ratio, y_ratio = (float(each.max()) / float(each.min()) if each.min() > 0 else 0 for each in (x, y))
    if (options.calibration or options.weighting) and axes.origins is None and x_ratio >= 100 and y_ratio >= _WIDE:
        return True, True
    return axes.x_transform in _LOGS and x_ratio >= _WIDE, axes.y_transform in _LOGS and y_ratio >= _WIDE


def _write_title(page: Page, fit: Fit, reply: FitReply, stretches: list[Array]) -> None:
    text, letters = equation(fit, stretches)
    notes = [*letters, f"order {reply.order}", *method_notes(fit.fits.options)]
    if fit.fits.options.loss == "minimax":
        notes.append(f"worst error {reply.statistics.max_error:.4g}")
    if (r_squared := reply.statistics.r_squared) is not None:
        notes.append(f"R² = {r_squared:.6g}")
    codes = {warning.code for warning in reply.warnings}
    if reply.solver.history:
        notes.append(descent_note(reply.solver))
        codes.discard("not_converged")
    notes += sorted(code.replace("_", " ") for code in codes)
    page.write([text, ",  ".join(note.replace(" ", NO_BREAK) for note in notes)], 10.5, indent="")


def _scatter(panel: Panel, x: Array, y: Array, deadline: Deadline) -> None:
    sample, outline = thin(placed(x, panel.is_log_x), placed(y, panel.is_log_y), deadline)
    is_thinned = len(x) > MOST_POINTS
    dots = {"ls": "", "marker": "o", "mew": 0, "rasterized": is_thinned}
    if is_thinned:
        panel.plot(x[outline], y[outline], in_view=True, ms=3.5, color=_OUTLINE, **dots)
    label = f"{len(x):,} points" + (", thinned" if is_thinned else "")
    size, alpha = (5.5, 1.0) if len(x) <= 60 else (4, 0.75) if len(x) <= 500 else (2.5, 0.6)
    panel.plot(x[sample], y[sample], in_view=True, ms=size, alpha=alpha, color=_POINTS, label=label, **dots)


def _draw_curve(panel: Panel, x: Array, curve: SampledCurve, confidence: float) -> None:
    panel.plot(x, curve.y, color=_FIT, lw=2, label="fit")
    if curve.truth is not None:
        panel.plot(x, curve.truth, ls="--", color=_TRUTH, label="truth")
    _draw_bands(panel, x, curve, confidence)


def _has_narrow_band(curve: SampledCurve, y_ends: Array, is_log_y: bool) -> bool:
    if curve.confidence_low is None or curve.confidence_high is None:
        return False
    widths = placed(curve.confidence_high, is_log_y) - placed(curve.confidence_low, is_log_y)
    return bool(np.nanmedian(widths) < _NARROW * np.ptp(placed(y_ends, is_log_y)))


def _draw_bands(panel: Panel, x: Array, curve: SampledCurve, confidence: float, baseline: Array | float = 0) -> None:
    for name, low, high, alpha in (
        ("confidence", curve.confidence_low, curve.confidence_high, 0.25),
        ("prediction", curve.prediction_low, curve.prediction_high, 0.1),
    ):
        if low is not None and high is not None:
            panel.band(
                x, low - baseline, high - baseline, color=_FIT, alpha=alpha, label=f"{100 * confidence:g}% {name}"
            )


def _mark_evaluations(panel: Panel, answers: Answers, view: View) -> None:
    x, y, low, high, label, _ = answers
    in_view = bool(near(np.append(low, high), view[1]).all())
    panel.plot(joined(x, x), joined(low, high), in_view=in_view, color=_EVALUATED, solid_capstyle="butt")
    panel.plot(x, y, ls="", marker="D", mfc="white", mew=1.6, color=_EVALUATED, label=label)


def _mark_x(panel: Panel, answers: Answers, view: View, marker: str, colour: str) -> None:
    """An interval with one open side runs off the panel."""
    x, y, low, high, label, _ = answers
    (left, right), (bottom, _top) = ((a - 2 * (b - a), b + 2 * (b - a)) for a, b in view)
    if len(x) <= MOST_LINES:
        across, down = np.append(joined(left, x), joined(x, x)), np.append(joined(y, y), joined(y, bottom))
        panel.plot(across, down, in_view=False, ls=":", lw=1, color=colour)
    ends = joined(np.fmax(low, left), np.fmin(high, right))
    heights = np.where(np.isnan(low) & np.isnan(high), np.nan, y)
    panel.plot(ends, joined(heights, heights), color=colour, solid_capstyle="butt")
    panel.plot(x, y, ls="", marker=marker, mfc="white", mew=1.6, color=colour, label=label)


def _draw_scores(page: Page, reply: FitReply) -> None:
    if reply.selection:
        candidates = reply.selection.candidates
        steps = np.array([candidate.order for candidate in candidates], float)
        lines = {
            label: np.array([getattr(candidate, key) for candidate in candidates], float)
            for key, label in (("rmse", "fit"), ("cv_rmse", "leave one out"), ("truth_rmse", "against truth"))
            if key in vars(candidates[0])
        }
        x_name, y_name = f"order ({reply.order} chosen)", "RMS error"
    else:
        history = reply.solver.history
        assert history
        steps, lines = np.array(history.epoch, float), {"": np.array(history.mean_loss)}
        x_name, y_name = "epoch", "mean loss"
    positive = np.concatenate([values[values > 0] for values in lines.values()])
    if is_log := bool(len(positive) and positive.max() > _WIDE * positive.min()):
        lines = {label: np.where(values > 0, values, np.nan) for label, values in lines.items()}
    page.skip(0.35 + 0.25 * page.is_narrow)
    panel, limits = Panel(page, 1.2, y_name, is_log_y=is_log), padded_range([steps])
    for (label, values), colour in zip(lines.items(), (_POINTS, _FIT, _TRUTH), strict=False):
        panel.plot(steps, values, marker="." if len(steps) < 60 else "", color=colour, label=label)
    if reply.selection:
        panel.plot(
            [reply.order] * 2,
            np.array(padded_range(list(lines.values()))) * (1, 10 if is_log else 1),
            in_view=False,
            color="grey",
            ls=":",
        )
    panel.finish(limits, number_ticks(limits, page.room_for(11), whole=True), x_name)
    if reply.selection:
        panel.legend()
    page.skip(0.5)


def _label(column: str | int) -> str:
    if isinstance(column, int):
        return f"column {column}"
    text = "".join(character if character.isprintable() else " " for character in column[:61])
    return text if len(text) <= 60 else text[:57] + "..."
