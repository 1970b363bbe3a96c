"""What each transform and each weighting rule does. What one cannot take gives NaN or an infinity."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.schemas.transform import TransformName, WeightingRule

_LN_10 = math.log(10)


class Transform(NamedTuple):
    """`slope` is that of `forward`. `miss(y, r)` is y - inverse(forward(y) - r), with no loss of digits."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    miss: Callable[[Array, Array], Array]
    expected: str
    forward_text: str
    inverse_text: str
    is_falling: bool = False


# The texts avoid `log` and `pow`, which spreadsheets and SQL read differently from C.
TRANSFORMS: dict[TransformName, Transform] = {
    "log": Transform(
        np.log, np.exp, np.reciprocal, lambda y, r: -y * np.expm1(-r), "above 0", f"(log10(x) * {_LN_10})", "exp({0})"
    ),
    "log10": Transform(
        np.log10,
        lambda v: np.power(10.0, v),
        lambda v: 1 / (v * _LN_10),
        lambda y, r: -y * np.expm1(-r * _LN_10),
        "above 0",
        "log10(x)",
        f"exp({_LN_10} * ({{0}}))",
    ),
    "reciprocal": Transform(
        np.reciprocal,
        np.reciprocal,
        lambda v: -1 / v**2,
        lambda y, r: y * (r * y / (r * y - 1)),
        "all above 0 or all below 0",
        "(1.0 / x)",
        "1.0 / ({0})",
        is_falling=True,
    ),
    "sqrt": Transform(
        np.sqrt,
        np.square,
        lambda v: 0.5 / np.sqrt(v),
        lambda y, r: r * (2 * np.sqrt(y) - r),
        "0 or more",
        "sqrt(x)",
        "({0}) * ({0})",
    ),
}


def rule_weights(rule: WeightingRule, x: Array, y: Array) -> Array:
    """From x and y in the caller's units."""
    values = x if rule[2] == "x" else y
    return 1 / values**2 if rule.endswith("^2") else 1 / values


def forward(name: TransformName | None, values: Array) -> Array:
    if name is None:
        return values
    with np.errstate(all="ignore"):
        return TRANSFORMS[name].forward(values)


def inverse(name: TransformName | None, values: Array) -> Array:
    if name is None:
        return values
    with np.errstate(all="ignore"):
        return TRANSFORMS[name].inverse(values)


def inverse_slope(name: TransformName | None, values: Array) -> Array:
    """Of `inverse`, at transformed values."""
    if name is None or name == "sqrt":
        return 2 * values if name else np.ones_like(values)
    outer = inverse(name, values)
    return -(outer**2) if name == "reciprocal" else outer * (np.log(10) if name == "log10" else 1)


def inverse_interval(name: TransformName, centre: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The ends of a transformed interval in the caller's units, ascending. An open end is infinite."""
    if name == "sqrt":
        near, far = np.where(centre < 0, -high, low), np.where(centre < 0, -low, high)
        return np.maximum(near, 0) ** 2, far**2
    if name == "reciprocal":
        return np.where((centre < 0) & (high >= 0), -np.inf, 1 / high), np.where(
            (centre > 0) & (low <= 0), np.inf, 1 / low
        )
    return inverse(name, low), inverse(name, high)


def transformed(name: TransformName | None, value: float) -> float:
    return forward(name, np.array([value])).item()
