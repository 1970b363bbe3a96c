"""The fit as a C expression in single precision, and how far that can stray from it.

Trying some x would miss the few at which every rounding falls the same way. So the steps are followed across the
range, and each is charged the worst rounding of a float of its size. A fused multiply-add only saves one of those.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from polyfitd.fitting.axis import Axes
from polyfitd.fitting.transforms import TRANSFORMS
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.powers import to_powers
from polyfitd.numerics.kernels.records import Record
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.replies import SinglePrecision
from polyfitd.schemas.transform import TransformName

NO_FLOAT32 = Notice(
    code="no_float32",
    message="Single precision cannot hold this curve, so `float32` is null. Subtract an offset from x, bring x and y "
    "nearer to 1 in size, or lower the order; or use `formula`, in double precision.",
)

_SHARES = (1 - np.cos(np.linspace(0, np.pi, 2049))) / 2  # of the range; closest at its ends, where curves bend most
_BETWEEN_SAMPLES = 1.002  # how much larger a value may be there
_USELESS_SHARE_OF_HEIGHT, _HARMLESS_SHARE_OF_SIZE = 0.1, 1e-5


class _Step(NamedTuple):
    text: str
    roundings: int  # the most that it is off, in halves of the last place


_FORWARD: dict[TransformName | None, _Step] = {
    None: _Step("x", 0),
    "log": _Step("logf(x)", 2),
    "log10": _Step("log10f(x)", 4),
    "reciprocal": _Step("1.0f / x", 1),
    "sqrt": _Step("sqrtf(x)", 1),
}
_INVERSE: dict[TransformName | None, _Step] = {
    None: _Step("{0}", 0),
    "log": _Step("expf({0})", 2),
    "log10": _Step("powf(10.0f, {0})", 2),
    "reciprocal": _Step("1.0f / ({0})", 1),
    "sqrt": _Step("({0}) * ({0})", 1),
}


def in_float32(model: Array, frame: Record, axes: Axes, turns: Array) -> SinglePrecision | None:
    """Of a Chebyshev series, whose peaks and troughs are at `turns`. None if single precision cannot hold it."""
    low, high = frame.low, frame.high
    with np.errstate(all="ignore"):
        centre = float(np.float32(low / 2 + high / 2))
        scale = math.ldexp(1.0, max(-126, min(127, 1 - math.frexp(high - low)[1])))  # a power of 2 rounds nothing
        powers = to_powers(model, low * scale, high * scale, centre * scale).astype(np.float32).astype(float)
        places = np.append(frame.x_low + (frame.x_high - frame.x_low) * _SHARES, turns)
        y = chebyshev.chebval(((places - low) - (high - places)) / (high - low), model)

        t = (places - centre) * scale
        shift = _variable_errors(places, centre, axes.x_transform) * scale
        values, errors = _horner(powers, t)
        errors += np.abs(values - y)
        if len(powers) > 1:
            errors += np.maximum(*(np.abs(polynomial.polyval(t + each, powers) - values) for each in (-shift, shift)))
        if name := axes.y_transform:
            if name == "reciprocal" and (y - errors).min() <= 0 <= (y + errors).max():
                return None  # it has a pole
            inverse = TRANSFORMS[name].inverse
            errors = np.maximum(*(np.abs(inverse(y + each) - inverse(y)) for each in (-errors, errors)))
            y = inverse(y)
            errors += _INVERSE[name].roundings * _rounding(y)
        worst = float(errors.max()) * _BETWEEN_SAMPLES
        if not worst <= _USELESS_SHARE_OF_HEIGHT * np.ptp(y) + _HARMLESS_SHARE_OF_SIZE * np.abs(y).max() < math.inf:
            return None
    return SinglePrecision(formula=_text(powers, centre, scale, axes), max_error=worst)


def _rounding(values: Array) -> Array:
    """Half the gap between floats of that size; NaN past the largest."""
    gaps = np.spacing((np.abs(values) * _BETWEEN_SAMPLES).astype(np.float32)).astype(float)
    return np.where(values == 0, 0.0, gaps / 2)


def _variable_errors(places: Array, centre: float, name: TransformName | None) -> Array:
    """From rounding x to a float, transforming it, and taking the centre off."""
    own, of_difference = _rounding(places), _rounding(places - centre)
    errors = own
    if name:
        transform = TRANSFORMS[name]
        x = transform.inverse(places)
        errors = np.abs(transform.forward(x + _rounding(x)) - transform.forward(x)) + _FORWARD[name].roundings * own
    is_exact = (centre == 0) | (of_difference <= np.minimum(own, np.spacing(np.float32(abs(centre))) / 2))
    return errors + np.where(is_exact, 0.0, of_difference)


def _horner(powers: Array, t: Array) -> tuple[Array, Array]:
    """The values, and the most that the roundings of the products and sums add up to."""
    values, errors, size = np.full(len(t), powers[-1]), np.zeros(len(t)), np.abs(t)
    for power in powers[-2::-1]:
        products = values * t
        values = power + products
        errors = errors * size + _rounding(products) + (_rounding(values) if power else 0.0)
    return values, errors


def _text(powers: Array, centre: float, scale: float, axes: Axes) -> str:
    def literal(value: float) -> str:
        digits = str(np.float32(value + 0.0))
        return f"({digits}f)" if value < 0 else f"{digits}f"

    variable = f"(({_FORWARD[axes.x_transform].text} - {literal(centre)}) * {literal(scale)})"
    *lower, text = map(literal, powers.tolist())
    for depth, power in enumerate(reversed(lower)):
        text = f"{power} + {variable} * " + (f"({text})" if depth else text)
    return _INVERSE[axes.y_transform].text.format(text)
