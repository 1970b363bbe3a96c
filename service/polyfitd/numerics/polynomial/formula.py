"""A Horner expression that reproduces the fit when it is run in float64, where there is one."""

import math
from dataclasses import dataclass

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import EPSILON, Array, extremes
from polyfitd.numerics.chebyshev import Domain
from polyfitd.numerics.polynomial.power_basis import to_powers
from polyfitd.numerics.polynomial.series import chebyshev_values, power_values

_TOLERANCE = 1e-9  # of the largest fitted magnitude
_MARGIN = 2  # the samples may miss the worst rounding
_SAMPLES = np.cos(np.linspace(0, np.pi, 601))


@dataclass(slots=True)
class Formula:
    text: str | None
    coefficients_suffice: bool
    better_origin: float | None = None


def write_formula(chebyshev: Array, domain: Domain, coefficients: list[float], origin: float, fitted: Array) -> Formula:
    """`fitted` holds the fit at the points."""
    allowed = _TOLERANCE * max(map(abs, extremes(fitted)))
    if _reproduces(chebyshev, domain, coefficients, origin, 1.0, allowed):
        return Formula(_horner(coefficients, origin, 1.0), True)
    low, width = domain.low, domain.width
    centre = round(low + width / 2, 2 - math.floor(math.log10(width)))
    # Where powers of x - centre leave float64's range, powers of a multiple of it do not.
    for scale in (1.0, math.ldexp(1.0, min(1000, 1 - math.frexp(width)[1]))):
        scaled = Domain(low * scale, domain.high * scale)
        centred = to_powers(chebyshev, scaled, centre * scale)
        if _reproduces(chebyshev, domain, centred, centre, scale, allowed):
            return Formula(_horner(centred, centre, scale), False, centre if scale == 1 else None)
    return Formula(None, False)


def _reproduces(
    chebyshev: Array, domain: Domain, coefficients: list[float], centre: float, scale: float, allowed: float
) -> bool:
    reach = max(domain.high - centre, centre - domain.low) * scale
    size = 0.0
    for coefficient in reversed(coefficients):
        size = size * reach + max(abs(coefficient), 1e-307 if allowed else 0.0)
    # Horner's error bound; it says nothing if a coefficient has been lost, so the ends are checked too.
    if 2 * len(coefficients) * EPSILON * size <= allowed and _meets_ends(
        chebyshev, domain, coefficients, centre, scale, allowed
    ):
        return True
    x = domain.from_unit(_SAMPLES)
    values = power_values(coefficients, 0.0, (x - centre) * scale, Deadline())
    return bool(_MARGIN * np.abs(values - chebyshev_values(chebyshev, domain, x, Deadline())).max() <= allowed)


def _meets_ends(
    chebyshev: Array, domain: Domain, coefficients: list[float], centre: float, scale: float, allowed: float
) -> bool:
    terms = chebyshev.tolist()
    even, odd = sum(terms[::2]), sum(terms[1::2])
    for x, expected in zip(domain, (even - odd, even + odd), strict=True):
        value = 0.0
        for coefficient in reversed(coefficients):
            value = value * ((x - centre) * scale) + coefficient
        if not abs(value - expected) <= allowed:
            return False
    return True


def _horner(coefficients: list[float], centre: float, scale: float) -> str:
    variable = f"(x - {_literal(centre)})" if centre else "x"
    if scale != 1:
        variable = f"({variable} * {_literal(scale)})"
    *lower, text = map(_literal, coefficients)
    for depth, literal in enumerate(reversed(lower)):
        text = f"{literal} + {variable} * " + (f"({text})" if depth else text)
    return text


def _literal(value: float) -> str:
    return f"({value!r})" if value < 0 else repr(value + 0.0)
