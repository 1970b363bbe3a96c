"""A recipe for points on a known curve."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import Coefficients, Flag, NonNegative, Number, Order, PositiveCount, Seed


class GeneratorSpec(Schema):
    """Points on a known curve, with optional noise. The same spec always gives the same points."""

    function: Literal["sine", "polynomial"] = Field(
        description="`sine` is amplitude * sin(2 pi frequency x + phase). `polynomial` needs `coefficients` or `order`."
    )
    amplitude: Number = Field(1.0, description="Of the sine.")
    frequency: Number = Field(1.0, description="Of the sine, in cycles per unit of x.")
    phase: Number = Field(0.0, description="Of the sine, in radians.")
    coefficients: Coefficients | None = Field(None, description="Of the polynomial, constant term first.")
    order: Order | None = Field(None, description="Draw the coefficients of a polynomial of this order from [0, 1).")
    n: PositiveCount = Field(100, description="The number of points.")
    x_min: Number = Field(0.0, description="The start of the range of x.")
    x_max: Number = Field(1.0, description="The end of the range of x.")
    spacing: Literal["even", "random"] = Field("even", description="As `numpy.linspace`, or uniform and all distinct.")
    endpoint: Flag = Field(True, description="With even spacing, whether the last x is `x_max`.")
    noise: NonNegative = Field(0.0, description="The standard deviation of the noise added to y.")
    noise_distribution: Literal["gaussian", "uniform"] = Field("gaussian", description="The law of the noise.")
    seed: Seed = Field(0, description="Of everything that is drawn at random.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.function == "sine":
            self.forbid(("coefficients", "order"), 'has no effect with `function: "sine"`')
        else:
            self.forbid(("amplitude", "frequency", "phase"), 'has no effect with `function: "polynomial"`')
            if (self.coefficients is None) == (self.order is None):
                raise FieldError(("coefficients",), "A polynomial needs exactly one of `coefficients` and `order`")
        if self.spacing == "random":
            self.forbid(("endpoint",), 'has no effect with `spacing: "random"`')
        if not self.noise:
            self.forbid(("noise_distribution",), "has no effect with `noise: 0`")
        if not 0 <= self.x_max - self.x_min < math.inf:
            raise FieldError(("x_max",), f"`x_min` ({self.x_min}) is above `x_max` ({self.x_max}), or too far below it")
        return self
