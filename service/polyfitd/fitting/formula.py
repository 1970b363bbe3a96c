"""A Horner expression that reproduces the fit when it is run in float64, where there is one."""

import math
from typing import NamedTuple

import orjson

from polyfitd.fitting.axis import Axes
from polyfitd.fitting.transforms import TRANSFORMS
from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.formula import reproduces
from polyfitd.numerics.kernels.powers import to_powers


class Formula(NamedTuple):
    """The sum of powers[k] * ((x - centre) * scale) ** k."""

    powers: list[float]
    centre: float
    scale: float = 1.0

    @classmethod
    def centred(cls, model: Array, low: float, high: float, tolerance: float) -> "Formula | None":
        """For a Chebyshev series whose own powers of x cancel too much."""
        width = high - low
        centre = round(low + width / 2, 2 - math.floor(math.log10(width)))
        # Where powers of x - centre leave float64's range, powers of a multiple of it do not.
        for scale in 1.0, math.ldexp(1.0, min(1000, 1 - math.frexp(width)[1])):
            powers = to_powers(model, low * scale, high * scale, centre * scale)
            if reproduces(model, low, high, powers, centre, scale, tolerance):
                return cls(powers.tolist(), centre, scale)
        return None

    def text(self, axes: Axes) -> str:
        # orjson writes the shortest digits that read back exactly, as repr does, at a tenth of the cost.
        numbers = orjson.dumps([float(self.centre), self.scale, *self.powers]).decode()[1:-1].split(",")
        centre, scale, *lower, top = [
            text if text[0] != "-" else "0.0" if text == "-0.0" else f"({text})" for text in numbers
        ]
        x = TRANSFORMS[axes.x_transform].forward_text if axes.x_transform else "x"
        variable = f"({x} - {centre})" if self.centre else x
        if self.scale != 1:
            variable = f"({variable} * {scale})"
        text = f" + {variable} * (".join(lower) + f" + {variable} * {top}" + ")" * (len(lower) - 1) if lower else top
        return TRANSFORMS[axes.y_transform].inverse_text.format(text) if axes.y_transform else text
