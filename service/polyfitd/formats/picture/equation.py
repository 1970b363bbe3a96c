"""The shortest equation that, typed in as it is printed, gives the curve to within a fraction of a pixel."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from polyfitd.deadline import Deadline
from polyfitd.fitting.fit import Fit
from polyfitd.numerics.arrays import EPSILON, Array
from polyfitd.numerics.kernels.powers import to_powers

NO_BREAK = "\xa0"
_TOLERANCE = 5e-4  # of the curve's height
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_NONE = "No equation in powers of x gives this curve. Ask for JSON, and use its model."


class _Form(NamedTuple):
    """Powers of (x - centre) / scale."""

    coefficients: list[float]
    centre: float
    scale: float
    most_digits: int


def equation(fit: Fit, stretches: list[Array]) -> tuple[str, list[str]]:
    """The equation, and what its letters mean. It holds at the x of each stretch, judged by the height there."""
    axis = fit.polynomial.axis
    scatter = float(np.median(np.abs(fit.used(fit.residuals)[:1000])))  # the scale to judge a level curve by
    curves = [fit.polynomial.at_numbers(x, Deadline()) for x in stretches]
    allowances = [_TOLERANCE * max(np.ptp(y), scatter) + 64 * EPSILON * np.abs(y).max() for y in curves]
    x, y = np.concatenate(stretches), np.concatenate(curves)
    allowed = np.repeat(allowances, [len(curve) for curve in curves])

    for form in _forms(fit):
        t = (x - form.centre) / form.scale
        rounding = 2 * EPSILON * polyval(np.abs(t), np.abs(form.coefficients))  # in the reader's own arithmetic
        for digits in range(6, form.most_digits + 1):
            printed = [f"{value:.{digits}g}" for value in form.coefficients]
            if (np.abs(polyval(t, np.array(printed, float)) - y) + rounding <= allowed).all():
                if not axis.origin:
                    meaning = _variable("x", form)
                    return _sum(printed, "x" if meaning == "x" else "t"), [f"t = {meaning}"] * (meaning != "x")
                meaning, elapsed = _variable("u", form), f"{axis.unit}s since {axis.text(0)}"
                return _sum(printed, "t"), [f"t = {elapsed}"] if meaning == "u" else [
                    f"t = {meaning}",
                    f"u = {elapsed}",
                ]
    return _NONE, []


def _forms(fit: Fit) -> Iterator[_Form]:
    """The reply's own coefficients, while few digits do; then about a round number near the middle."""
    origin, (low, high) = fit.origin, fit.polynomial.domain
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


def _sum(coefficients: list[str], variable: str) -> str:
    """A line may break only between terms."""
    terms: list[str] = []
    for power, number in enumerate(coefficients):
        if float(number):
            sign = ("- " if number[0] == "-" else "+ ") if terms else "-" * (number[0] == "-")
            factor = f" {variable}" * (power > 0) + str(power).translate(_SUPERSCRIPTS) * (power > 1)
            terms.append(f"{sign}{number.lstrip('-')}{factor}".replace(" ", NO_BREAK))
    return f"y = {' '.join(terms) or 0}"
