"""The shortest equation that, typed in as it is printed, gives the curve to within a fraction of a pixel."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from polyfitd.deadline import Deadline
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.transforms import TRANSFORMS
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.kernels.powers import to_powers

NO_BREAK = "\xa0"
_TOLERANCE = 5e-4  # of the curve's height
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_WRITTEN = {None: "{}", "log": "ln({})", "log10": "log10({})", "reciprocal": "1/{}", "sqrt": "sqrt({})"}
_NONE = "No equation in powers of x gives this curve. Ask for JSON, and use its model."


class _Form(NamedTuple):
    """Powers of (x - centre) / scale."""

    coefficients: list[float]
    centre: float
    scale: float
    most_digits: int


def equation(fit: Fit, stretches: list[Array]) -> tuple[str, list[str]]:
    """The equation, and what its letters mean. It holds at the x of each stretch, judged by the height there."""
    axis, axes = fit.polynomial.axis, fit.fits.points.axes
    scatter = float(np.median(np.abs(fit.used(fit.residuals)[:1000])))  # the scale to judge a level curve by
    x, y, allowed = np.concatenate([_targets(fit, stretch, scatter) for stretch in stretches], axis=1)
    x_name, left = _WRITTEN[axes.x_transform].format("x"), _WRITTEN[axes.y_transform].format("y")

    for form in _forms(fit):
        t = (x - form.centre) / form.scale
        rounding = 2 * EPSILON * polyval(np.abs(t), np.abs(form.coefficients))  # in the reader's own arithmetic
        for digits in range(6, form.most_digits + 1):
            printed = [f"{value:.{digits}g}" for value in form.coefficients]
            if (np.abs(polyval(t, np.array(printed, float)) - y) + rounding <= allowed).all():
                if not axis.origin:
                    meaning = _variable(x_name, form)
                    return _sum(left, printed, "x" if meaning == "x" else "t"), [f"t = {meaning}"] * (meaning != "x")
                meaning, elapsed = _variable("u", form), f"{axis.unit}s since {axis.text(0)}"
                return _sum(left, printed, "t"), [f"t = {elapsed}"] if meaning == "u" else [
                    f"t = {meaning}",
                    f"u = {elapsed}",
                ]
    return _NONE, []


def _targets(fit: Fit, x: Array, scatter: float) -> Array:
    """(3, k): the x and y that the polynomial itself links, and by how much each y may be missed."""
    axes, y = fit.fits.points.axes, fit.polynomial.at_numbers(x, Deadline())
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if not len(y):
        return np.empty((3, 0))
    allowed = np.full(len(y), _TOLERANCE * max(np.ptp(y), scatter))
    if axes.x_transform:
        x = TRANSFORMS[axes.x_transform].forward(x)
    if axes.y_transform:
        transform = TRANSFORMS[axes.y_transform]
        # On a logarithmic axis the small values must be as right as the large.
        allowed = np.fmin(allowed, _TOLERANCE * np.abs(y)) * np.abs(transform.slope(y))
        y = transform.forward(y)
    return np.array([x, y, np.fmax(allowed, 0) + 64 * EPSILON * np.abs(y).max()])


def _forms(fit: Fit) -> Iterator[_Form]:
    """The reply's own coefficients, while few digits do; then about a round number near the middle."""
    origin, low, high = fit.origin, fit.frame.low, fit.frame.high
    yield _Form(fit.coefficients.tolist(), origin if isinstance(origin, float) else 0.0, 1.0, 9)
    half = (high - low) / 2
    centre, scale = round(low + half, 1 - math.floor(math.log10(half))), float(f"{half:.1e}")
    powers = to_powers(fit.polynomial.coefficients, (low - centre) / scale, (high - centre) / scale, 0.0)
    yield _Form(powers.tolist(), centre, scale, 17)


def _variable(name: str, form: _Form) -> str:
    centre, scale = (repr(float(value)).removesuffix(".0") for value in (abs(form.centre), form.scale))
    shifted = f"{name} {'-' if form.centre > 0 else '+'} {centre}" if form.centre else name
    if form.scale == 1:
        return shifted
    return f"({shifted}) / {scale}" if form.centre else f"{name} / {scale}"


def _sum(left: str, coefficients: list[str], variable: str) -> str:
    """A line may break only between terms."""
    terms: list[str] = []
    for power, number in enumerate(coefficients):
        if float(number):
            sign = ("- " if number[0] == "-" else "+ ") if terms else "-" * (number[0] == "-")
            factor = f" {variable}" * (power > 0) + str(power).translate(_SUPERSCRIPTS) * (power > 1)
            terms.append(f"{sign}{number.lstrip('-')}{factor}".replace(" ", NO_BREAK))
    return f"{left} = {' '.join(terms) or 0}"
