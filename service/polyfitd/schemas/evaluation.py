"""Questions to a polynomial: its values at given x, and the x of given values."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.columns import FiniteNumbers, FinitePositions, PositiveNumbers
from polyfitd.schemas.model import Model
from polyfitd.schemas.scalars import Coefficients, Count, Flag, Position, PositiveCount, Probability, TimeUnit

DEFAULT_CONFIDENCE = 0.95
_MEASUREMENT_FIELDS = ("replicates", "weights", "sigma")


class Measurements(Schema):
    """The new measurements that prediction bands and intervals are for."""

    confidence: Probability | None = Field(
        None, description="The level of the intervals: 0.95, or inside a fit that fit's."
    )
    replicates: PositiveCount = Field(1, description="The number of readings averaged in each new measurement.")
    weights: PositiveNumbers | None = Field(
        None, description="The weight of each new reading, on the scale of the fit's weights."
    )
    sigma: PositiveNumbers | None = Field(None, description="The known standard deviation of each new reading.")

    def _require_length(self, name: str, length: int) -> None:
        if self.weights is not None:
            self.forbid(("sigma",), "does not combine with `weights`")
        for field, column in ("weights", self.weights), ("sigma", self.sigma):
            if column is not None and len(column) != length:
                raise FieldError(
                    (field,), f"`{field}` has {len(column)} values and `{name}` has {length}. Send one for each"
                )

    def _forbid_measurements(self, reason: str) -> None:
        self.forbid(_MEASUREMENT_FIELDS, reason)
        if self.confidence != DEFAULT_CONFIDENCE:
            self.forbid(("confidence",), reason)


class Evaluate(Measurements):
    """Values at `x`, or with at most one of `derivative`, `integral_from` and `bands`, what that asks for."""

    x: FinitePositions = Field(description="Where to evaluate: numbers, or times for a model of times.")
    derivative: Count = Field(0, description="Return the derivative of this order.")
    integral_from: Position | None = Field(None, description="Return the integral from this x to each `x`.")
    bands: Flag = Field(False, description="Add pointwise confidence and prediction bands.")

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        for asked in self.changed("derivative", "integral_from", "bands")[:1]:
            self.forbid({"derivative", "integral_from", "bands"} - {asked}, f"does not combine with `{asked}`")
        if not self.bands:
            self._forbid_measurements("has no effect without `bands: true`")
        self._require_length("x", len(self.x))
        return self


class Invert(Measurements):
    """Every x in a range at which the polynomial equals each `y`."""

    y: FiniteNumbers = Field(description="The values to solve for; 0 gives the roots.")
    x_min: Position | None = Field(
        None, description="By default a tenth below a model's domain; unbounded for `coefficients`."
    )
    x_max: Position | None = Field(
        None, description="By default a tenth above a model's domain; unbounded for `coefficients`."
    )
    interval: Literal["exact", "wald"] = Field(
        "exact",
        description="`exact` is the stretch of x over which the prediction band holds the reading (Fieller's, for a "
        "line). `wald` is x ± quantile * `standard_error`, as DIN 32645 and ISO 8466 prescribe.",
    )

    @model_validator(mode="after")
    def _lengths(self) -> Self:
        self._require_length("y", len(self.y))
        return self


class PolynomialSource(Schema):
    model: Model | None = Field(None, description="The `model` of a fit. Send this or `coefficients`.")
    coefficients: Coefficients | None = Field(None, description="Of powers of `x - origin`, constant term first.")
    origin: Position | None = Field(None, description="With `coefficients`: 0 by default; a time makes x times.")
    time_unit: TimeUnit = Field("day", description="With `coefficients` and a time as `origin`: what x counts in.")

    @property
    def terms(self) -> int:
        return len(self.model.chebyshev_coefficients if self.model else self.coefficients or ())

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.model is None) == (self.coefficients is None):
            raise FieldError(("model",), "Send exactly one of `model` and `coefficients`")
        if self.model:
            self.forbid(("time_unit", "origin") if self.origin else ("time_unit",), "has no effect with `model`")
        elif not isinstance(self.origin, datetime):
            self.forbid(("time_unit",), "has no effect unless `origin` is a time")
        return self


class EvaluateRequest(Evaluate, PolynomialSource):
    """A polynomial, and where to evaluate it."""

    @model_validator(mode="after")
    def _bands_need_model(self) -> Self:
        if self.coefficients:
            self.forbid(("bands",), "needs a `model`, as `coefficients` carry no uncertainty")
        return self


class InvertRequest(Invert, PolynomialSource):
    """A polynomial, and the values to solve for."""

    @model_validator(mode="after")
    def _intervals_need_model(self) -> Self:
        if self.coefficients:
            reason = "needs a `model`, as `coefficients` carry no uncertainty"
            self._forbid_measurements(reason)
            self.forbid(("interval",), reason)
        return self
