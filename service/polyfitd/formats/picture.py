"""A fit or generated points as PNG or SVG."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from polyfitd.deadline import Deadline
from polyfitd.formats.thinning import MOST_POINTS, thin
from polyfitd.numerics.arrays import Array
from polyfitd.operations.axis import Axis
from polyfitd.operations.report import Report
from polyfitd.refusal import Refusal
from polyfitd.schemas.fit import DEFAULT_CURVE
from polyfitd.schemas.replies import FitReply, GenerateReply

_POINTS, _OUTLINE, _FIT, _TRUTH = "#1f5f99", "#b5cde3", "#c8401f", "#2c8545"
_LEFT, _WIDTH = 0.13, 0.84  # of the axes; fixed, as automatic layout would draw everything twice
_CURVE_SAMPLES = 600
_MOST_TERMS_SHOWN = 11
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_DRAWING = threading.Lock()  # matplotlib's fonts are shared between threads

mpl.rcParams.update(
    {
        "text.parse_math": False,  # a $ in a column name is a dollar
        "svg.fonttype": "none",
        "svg.hashsalt": "polyfitd",  # the same request gives the same bytes
        "date.converter": "concise",
        "timezone": "UTC",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "axes.formatter.limits": (-4, 6),
        "legend.frameon": False,
    }
)


def fit_picture(report: Report, image_format: str, deadline: Deadline) -> list[bytes]:
    return _render(lambda figure: _draw_fit(figure, report, deadline), image_format, deadline)


def generated_picture(reply: GenerateReply, image_format: str, deadline: Deadline) -> list[bytes]:
    def draw(figure: Figure) -> None:
        axes, x = figure.add_axes((_LEFT, 0.09, _WIDTH, 0.82), xlabel="x", ylabel="y"), reply["x"]
        _scatter(axes, Axis(), x, reply["y"], deadline)
        shown = np.concatenate(thin(x, reply["truth"], deadline))
        shown = shown[np.argsort(x[shown])]
        axes.plot(x[shown], reply["truth"][shown], "--", color=_TRUTH, label="truth")
        _legend(axes)

    return _render(draw, image_format, deadline)


def _render(draw: Callable[[Figure], None], image_format: str, deadline: Deadline) -> list[bytes]:
    image = io.BytesIO()
    with _DRAWING, warnings.catch_warnings(action="ignore"):  # they would put the caller's labels in the log
        deadline.check()
        figure = Figure(figsize=(9, 6.5), dpi=110)
        try:
            draw(figure)
            deadline.check()
            if image_format == "svg":
                figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
            else:
                figure.savefig(image, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        except (ValueError, OverflowError) as error:
            raise Refusal(
                "overflow", "The values are too extreme to draw on an axis. Rescale them, or ask for JSON."
            ) from error
    deadline.check()
    return [image.getvalue()]


def _draw_fit(figure: Figure, report: Report, deadline: Deadline) -> None:
    reply, axis, design = report.reply, report.polynomial.axis, report.fit.design
    x_name, y_name = (_label(reply.get("columns", {}).get(role, role)) for role in "xy")
    has_scores = "selection" in reply or "history" in reply["solver"]
    figure.set_figheight(8.3 if has_scores else 6.5)
    title = _title(reply, axis)
    inch = 1 / figure.get_figheight()
    top, bottom = 1 - (0.6 + 0.19 * len(title.splitlines())) * inch, (2.5 if has_scores else 0.65) * inch
    grid = {"left": _LEFT, "right": _LEFT + _WIDTH, "top": top, "bottom": bottom, "hspace": 0.1}
    main, below = figure.subplots(2, sharex=True, height_ratios=(3, 1), gridspec_kw=grid)
    figure.text(_LEFT, 1 - 0.15 * inch, title, va="top", size=10.5, linespacing=1.35)

    _scatter(main, axis, design.x, report.usable.take(report.points.y), deadline)
    _draw_curve(main, report)
    main.set_ylabel(y_name)
    _legend(main)
    _scatter(below, axis, design.x, report.fit.residuals, deadline)
    below.axhline(0, color=_FIT, linewidth=1)
    below.set(xlabel=f"{x_name} (UTC)" if axis.origin else x_name, ylabel="residual")
    if has_scores:
        _draw_scores(figure.add_axes((_LEFT, 0.55 * inch, _WIDTH, 1.2 * inch)), reply)


def _scatter(axes: Axes, axis: Axis, x: Array, y: Array, deadline: Deadline) -> None:
    sample, outline = thin(x, y, deadline)
    is_thinned = len(x) > MOST_POINTS
    if is_thinned:
        axes.plot(axis.positions(x[outline]), y[outline], "o", ms=3.5, mew=0, color=_OUTLINE, rasterized=True)
    label = f"{len(x):,} points" + (", thinned" if is_thinned else "")
    size, alpha = (5.5, 1.0) if len(x) <= 60 else (4, 0.75) if len(x) <= 500 else (2.5, 0.6)
    axes.plot(
        axis.positions(x[sample]),
        y[sample],
        "o",
        ms=size,
        mew=0,
        alpha=alpha,
        color=_POINTS,
        label=label,
        rasterized=is_thinned,
    )


def _draw_curve(axes: Axes, report: Report) -> None:
    spec = (report.options.sampled_curve or DEFAULT_CURVE).model_copy(
        update={"samples": _CURVE_SAMPLES, "endpoint": True}
    )
    curve, level = report.curve_at(report.sample_x(spec)), f"{100 * report.options.confidence:g}%"
    axes.plot(curve["x"], curve["y"], color=_FIT, linewidth=2, label="fit")
    if "truth" in curve:
        axes.plot(curve["x"], curve["truth"], "--", color=_TRUTH, label="truth")
    for name, low, high, alpha in (
        ("confidence", curve.get("confidence_low"), curve.get("confidence_high"), 0.25),
        ("prediction", curve.get("prediction_low"), curve.get("prediction_high"), 0.1),
    ):
        if low is not None and high is not None:
            axes.fill_between(curve["x"], low, high, color=_FIT, alpha=alpha, linewidth=0, label=f"{level} {name}")


def _draw_scores(axes: Axes, reply: FitReply) -> None:
    if "selection" in reply:
        candidates = reply["selection"]["candidates"]
        steps = [candidate["order"] for candidate in candidates]
        lines = {
            label: np.array([candidate.get(key) for candidate in candidates], float)
            for key, label in (("rmse", "fit"), ("cv_rmse", "leave one out"), ("truth_rmse", "against truth"))
            if key in candidates[0]
        }
        axes.axvline(reply["order"], color="grey", linestyle=":")
        axes.set(xlabel=f"order ({reply['order']} chosen)", ylabel="RMS error")
    else:
        history = reply["solver"]["history"]
        steps, lines = history["epoch"], {"": np.array(history["mean_loss"])}
        axes.set(xlabel="epoch", ylabel="mean loss")
    for (label, values), colour in zip(lines.items(), (_POINTS, _FIT, _TRUTH), strict=False):
        axes.plot(steps, values, ".-" if len(steps) < 60 else "-", color=colour, label=label)
    positive = np.concatenate([values[values > 0] for values in lines.values()])
    if len(positive) and positive.max() > 20 * positive.min():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")  # the default labels are mathematics
        axes.yaxis.set_major_locator(
            LogLocator(subs=(1, 3) if positive.max() < 1000 * positive.min() else (1,), numticks=8)
        )
        axes.minorticks_off()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if "selection" in reply:
        _legend(axes)


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=5, fontsize=9, borderpad=0, columnspacing=1.2)


def _equation(coefficients: list[float], variable: str) -> str:
    """To six digits, which is for reading; `formula` is for computing. No line breaks inside a term."""
    text = ""
    for power, value in enumerate(coefficients[:_MOST_TERMS_SHOWN]):
        factor = "" if not power else f"\xa0{variable}" + (str(power).translate(_SUPERSCRIPTS) if power > 1 else "")
        if value and text:
            text += f" {'-' if value < 0 else '+'}\xa0{abs(value):.6g}{factor}"
        elif value:
            text = f"{value:.6g}{factor}"
    return f"y = {text or 0}" + (" + ..." if len(coefficients) > _MOST_TERMS_SHOWN else "")


def _title(reply: FitReply, axis: Axis) -> str:
    is_shifted = bool(axis.origin or reply["origin"])
    equation = _equation(reply["coefficients"], "t" if is_shifted else "x")
    notes = [f"order {reply['order']}"]
    if (r_squared := reply["statistics"]["r_squared"]) is not None:
        notes.append(f"R² = {r_squared:.6g}")
    if is_shifted:
        notes.append(
            f"t = {axis.unit}s since {axis.text(0)}"
            if axis.origin
            else f"t = x - {reply['origin']}".replace("- -", "+ ")
        )
    notes += sorted({warning["code"].replace("_", " ") for warning in reply["warnings"]})
    lines = textwrap.wrap(equation, 86, break_on_hyphens=False) + textwrap.wrap(",  ".join(notes), 100)
    return "\n".join(lines).replace("\xa0", " ")


def _label(column: str | int) -> str:
    if isinstance(column, int):
        return f"column {column}"
    text = "".join(character if character.isprintable() else " " for character in column[:61])
    return text if len(text) <= 60 else text[:57] + "..."
