"""The answers to `evaluate`, `invert` and `extrema`: as marks on the curve, and as lines of text."""

import math
from typing import NamedTuple

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.fitting.fit import Fit
from polyfitd.formats.picture.ticks import Range
from polyfitd.numerics.arrays import Array, Indices, Mask
from polyfitd.schemas.evaluation import Evaluate, Invert

_MOST_MARKS, MOST_LINES = 40, 8
View = tuple[Range, Range]  # of x and of y


class Answers(NamedTuple):
    """The places to mark. `low` and `high` bound y for evaluations, and x for the others; NaN is no bound."""

    x: Array
    y: Array
    low: Array
    high: Array
    label: str
    lines: list[str]


def evaluations(fit: Fit, question: Evaluate, view: View) -> Answers:
    reply, axis = fit.evaluation, fit.polynomial.axis
    assert reply
    bands = [
        (name, low, high)
        for name, low, high in (
            ("confidence", reply.confidence_low, reply.confidence_high),
            ("prediction", reply.prediction_low, reply.prediction_high),
        )
        if low is not None and high is not None
    ]
    what, height = "y at", float(np.ptp(view[1]))
    if question.derivative:
        what, height = f"derivative {question.derivative} at", math.inf
    elif question.integral_from is not None:
        what, height = f"integral from {_x_text(fit, axis.number(question.integral_from, ''))} to", math.inf
    x, lines = axis.numbers(question.x, ""), []
    for k in range(min(len(x), MOST_LINES)):
        intervals = "".join(
            f",  {_level(fit, question)} {name} {_number(low[k], height)} to {_number(high[k], height)}"
            for name, low, high in bands
        )
        lines.append(f"{what} {_x_text(fit, x[k])}:  {_number(reply.y[k], height)}{intervals}")

    marked = _spread(near(x, view[0]))
    y = fit.polynomial.at_numbers(x[marked], Deadline())
    marked, y = marked[near(y, view[1])], y[near(y, view[1])]
    low, high = (ends[marked] for ends in bands[-1][1:]) if bands else (y, y)
    return Answers(x[marked], y, low, high, _label("evaluated", len(marked), len(x)), _bounded(lines, len(x)))


def solutions(fit: Fit, question: Invert, view: View) -> Answers:
    assert fit.inversion
    found, axis = fit.inversion.solutions, fit.polynomial.axis
    x, low, high = (axis.numbers(positions, "") for positions in (found.x, found.low, found.high))
    counts, lines = np.bincount(found.owners, minlength=len(question.y)), []
    for owner, reading in enumerate(question.y[:MOST_LINES]):
        start = f"x at y = {_number(reading, float(np.ptp(view[1])))}:  "
        if not counts[owner]:
            lines.append(start + "no solution")
        for k in np.flatnonzero(found.owners == owner):
            lines.append(start + _uncertain_x(fit, x[k], low[k], high[k], found.standard_error[k], question))

    y = question.y[found.owners]
    marked = _spread(near(x, view[0]) & near(y, view[1]))
    label, lines = _label("solved", len(marked), len(x)), _bounded(lines, int(np.maximum(counts, 1).sum()))
    return Answers(x[marked], y[marked], low[marked], high[marked], label, lines)


def extrema(fit: Fit, view: View) -> Answers:
    found = fit.fits.extrema.one(fit.index)
    x, low, high = (fit.polynomial.axis.numbers(positions, "") for positions in (found.x, found.low, found.high))
    lines = [
        f"{each.kind} of {_number(each.y, float(np.ptp(view[1])))} at x:  "
        + _uncertain_x(fit, x[k], low[k], high[k], found.standard_error[k], None)
        for k, each in enumerate(fit.extrema)
    ]
    marked = _spread(near(found.y, view[1]))
    label, lines = _label("extrema", len(marked), len(x)), _bounded(lines, len(x)) or ["no maximum or minimum"]
    return Answers(x[marked], found.y[marked], low[marked], high[marked], label, lines)


def _uncertain_x(fit: Fit, x: float, low: float, high: float, error: float, question: Invert | None) -> str:
    axis, ends = fit.polynomial.axis, ["unbounded" if np.isnan(end) else _x_text(fit, end) for end in (low, high)]
    parts = [_x_text(fit, x), f"{_level(fit, question)} interval {ends[0]} to {ends[1]}"]
    if ends == ["unbounded"] * 2:
        parts[1] = "no finite interval"
    if np.isfinite(error):
        parts.append(f"standard error {error:.3g}" + f" {axis.unit}s" * bool(axis.origin))
    return ",  ".join(parts)


def near(values: Array, limits: Range) -> Mask:
    """Within one span of the limits. To show a mark from further off would squash the data."""
    low, high = limits
    return (low - (high - low) <= values) & (values <= high + (high - low))


def _spread(eligible: Mask) -> Indices:
    """At most `_MOST_MARKS` of them, at even steps."""
    indices = np.flatnonzero(eligible)
    return indices[:: max(1, math.ceil(len(indices) / _MOST_MARKS))]


def _label(name: str, marked: int, count: int) -> str:
    return name if marked == count else f"{name} ({marked} of {count:,})"


def _bounded(lines: list[str], count: int) -> list[str]:
    return lines[:MOST_LINES] + [f"and {count - MOST_LINES:,} more; CSV and JSON have them all"] * (count > MOST_LINES)


def _level(fit: Fit, question: Evaluate | Invert | None) -> str:
    return f"{100 * ((question and question.confidence) or fit.fits.options.confidence):g}%"


def _x_text(fit: Fit, x: float) -> str:
    axis = fit.polynomial.axis
    if not axis.origin:
        return _number(x, float(np.ptp(fit.x_range)))
    time, first, last = axis.optional_positions(np.array([x, *fit.x_range]))
    unit = "s" if last - first > np.timedelta64(1, "h") else "us"
    return f"{time.astype(f'datetime64[{unit}]')}Z".replace("T00:00:00Z", "")


def _number(value: float, span: float) -> str:
    """To six digits, and more where the value is large beside the span of its axis, as a Unix time is."""
    extra = math.log10(min(max(abs(value) / span, 1), 1e11)) if span else 0
    return f"{value:.{6 + int(extra)}g}"
