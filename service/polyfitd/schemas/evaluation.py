"""Questions to a polynomial: its values at given x, and the x of given values."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.columns import FiniteNumbers, FinitePositions, PositiveNumbers, to_numbers
from polyfitd.schemas.model import Model
from polyfitd.schemas.scalars import Coefficients, Count, Flag, Position, PositiveCount, Probability, TimeUnit

DEFAULT_CONFIDENCE = 0.95
_MEASUREMENT_FIELDS = ("replicates", "weights", "sigma")


def _one_or_many(value: object, read_one: ValidatorFunctionWrapHandler) -> object:
    if not isinstance(value, list | tuple | range) and not getattr(value, "shape", ()):
        return read_one(value)
    counts = to_numbers(value)
    if not (is_count := np.isfinite(counts) & (counts >= 1) & (counts == np.floor(counts))).all():
        raise FieldError((int(is_count.argmin()),), "Should be a whole number, 1 or more")
    return counts.tolist()


if TYPE_CHECKING:
    _Replicates = int | list[float]
else:
    _Replicates = Annotated[
        PositiveCount, WrapValidator(_one_or_many, json_schema_input_type=PositiveCount | list[PositiveCount])
    ]


class Measurements(Schema):
    """The new measurements that prediction bands and intervals are for."""

    confidence: Probability | None = Field(
        None, description="The level of the intervals: 0.95, or inside a fit that fit's."
    )
    replicates: _Replicates = Field(
        1, description="The number of readings averaged in a new measurement: one for all, or a list with one for each."
    )
    weights: PositiveNumbers | None = Field(
        None, description="The weight of each new reading, on the scale of the fit's weights."
    )
    sigma: PositiveNumbers | None = Field(None, description="The known standard deviation of each new reading.")

    @property
    def is_exact(self) -> bool:
        """Whether the question is about the curve alone, with no new measurement."""
        return False

    def _require_length(self, name: str, length: int) -> None:
        if self.weights is not None:
            self.forbid(("sigma",), "does not combine with `weights`")
        counts = self.replicates if isinstance(self.replicates, list) else None
        for field, column in ("weights", self.weights), ("sigma", self.sigma), ("replicates", counts):
            if column is not None and len(column) != length:
                raise FieldError(
                    (field,), f"`{field}` has {len(column)} values and `{name}` has {length}. Send one for each"
                )

    def _forbid_measurements(self, reason: str) -> None:
        self.forbid(_MEASUREMENT_FIELDS, reason)
        if self.confidence != DEFAULT_CONFIDENCE:
            self.forbid(("confidence",), reason)


class Evaluate(Measurements):
    """Values at `x`, or with one of `derivative` and `integral_from`, what that asks for."""

    x: FinitePositions = Field(description="Where to evaluate: numbers, or times for a model of times.")
    derivative: Count = Field(0, description="Return the derivative of this order.")
    integral_from: Position | None = Field(None, description="Return the integral from this x to each `x`.")
    bands: Flag = Field(
        False, description="Add `standard_error` and a pointwise confidence band; for values, a prediction band too."
    )

    @property
    def is_exact(self) -> bool:
        return bool(self.derivative) or self.integral_from is not None

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if self.derivative:
            self.forbid(("integral_from",), "does not combine with `derivative`")
        if self.is_exact:
            self.forbid(
                _MEASUREMENT_FIELDS, "has no effect on a derivative or an integral, which has no prediction band"
            )
        if not self.bands:
            self._forbid_measurements("has no effect without `bands: true`")
        self._require_length("x", len(self.x))
        return self


class Invert(Measurements):
    """Every x in a range at which the polynomial equals each `y`."""

    y: FiniteNumbers = Field(description="The values to solve for; 0 gives the roots.")
    x_min: Position | None = Field(
        None,
        description="By default a tenth below a model's domain, or more for a reading within the scatter of its end; "
        "unbounded for `coefficients`.",
    )
    x_max: Position | None = Field(
        None,
        description="By default a tenth above a model's domain, or more for a reading within the scatter of its end; "
        "unbounded for `coefficients`.",
    )
    interval: Literal["exact", "wald"] = Field(
        "exact",
        description="`exact` is the stretch of x over which the prediction band holds the reading (Fieller's, for a "
        "line). `wald` is x ± quantile * `standard_error`, as DIN 32645 and ISO 8466 prescribe.",
    )

    mean_response: Flag = Field(
        False, description="Each y is exact, not a new reading: for standard addition, or the crossing of a threshold."
    )

    @property
    def is_exact(self) -> bool:
        return self.mean_response

    @model_validator(mode="after")
    def _lengths(self) -> Self:
        if self.mean_response:
            self.forbid(_MEASUREMENT_FIELDS, "has no effect with `mean_response`, where y is exact")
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
            self.forbid(("interval", "mean_response"), reason)
        return self
