"""The fit as callers store it. Every released version must open in every later release."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import MAX_ENTRIES, Coefficients, NonNegative, Number, Position, PositiveCount, TimeUnit
from polyfitd.schemas.transform import TransformSpec, WeightingRule

_Row = Annotated[list[Number], Field(max_length=MAX_ENTRIES, fail_fast=True)]


def _readable_version(value: object) -> int:
    if value not in (1, 2) or isinstance(value, bool):
        raise ValueError("Should be 1 or 2, the versions that this release of polyfitd reads")
    return 1 if value == 1 else 2


class ModelUncertainty(Schema):
    """What bands and intervals need."""

    covariance_factor: Annotated[list[_Row], Field(max_length=MAX_ENTRIES, fail_fast=True)] = Field(
        description="F, with one row per Chebyshev coefficient. Their covariance is F times its transpose."
    )
    residual_sd: NonNegative = Field(description="The standard deviation of a new measurement of weight 1.")
    dof: PositiveCount | None = Field(
        None, description="Of Student's t; null for the normal law, which goes with `sigma` and squared loss."
    )
    weighting: Literal["none", "weights", "sigma", WeightingRule] = Field(
        description="How the fitted points were weighted."
    )


class Model(Schema):
    """The fit in a form that stays accurate at any order and offset. Store it as it is.

    Its value is sum(c[k] * T_k(t)), where t = ((x - a) - (b - x)) / (b - a) and T_k is a Chebyshev polynomial.
    With a `transform`, that x and that value are the transformed ones.
    """

    stored_from = "model"

    version: Annotated[Literal[1, 2], BeforeValidator(_readable_version)] = Field(
        description="Of this format: 2 with a `transform` or a weighting rule, and otherwise 1."
    )
    domain: Annotated[list[Number], Field(min_length=2, max_length=2, fail_fast=True)] = Field(
        description="[a, b]: the range of x used, widened if it has no width. "
        "With times, in `time_unit`s since `origin`."
    )
    chebyshev_coefficients: Coefficients = Field(description="c, from T_0 up.")
    uncertainty: ModelUncertainty | None = Field(None, description="Present where the fit has an `uncertainty`.")
    origin: Position | None = Field(None, description="Present where x is times: the time at which x counts as 0.")
    time_unit: TimeUnit | None = Field(None, description="Present where x is times: what x counts in.")
    transform: TransformSpec | None = Field(None, description="Present where the fit has one.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        fix = "Send the `model` of a fit unchanged"
        if not 0 < self.domain[1] - self.domain[0] < math.inf:
            raise FieldError(("domain",), f"{self.domain} should ascend, by a finite width. {fix}")
        if isinstance(self.origin, float) or (self.origin is None) != (self.time_unit is None):
            raise FieldError(("origin",), f"A model has both a time as `origin` and a `time_unit`, or neither. {fix}")
        if self.version == 1 and (self.transform or (self.uncertainty and "/" in self.uncertainty.weighting)):
            raise FieldError(("version",), f"Should be 2 in a model with a `transform` or a weighting rule. {fix}")
        by_x = (self.transform and self.transform.x) or (self.uncertainty and "/x" in self.uncertainty.weighting)
        if self.origin and by_x:
            raise FieldError(("origin",), f"Times have no transform, and no weighting by x. {fix}")
        if self.uncertainty:
            rows, terms = self.uncertainty.covariance_factor, len(self.chebyshev_coefficients)
            if len(rows) != terms or len({len(row) for row in rows}) != 1 or len(rows[0]) > terms:
                raise FieldError(
                    ("uncertainty", "covariance_factor"),
                    f"Should be {terms} rows of one length, at most {terms}, to match `chebyshev_coefficients`. {fix}",
                )
            if self.uncertainty.dof is None and self.uncertainty.weighting != "sigma":
                raise FieldError(("uncertainty", "dof"), f"May be null only when `weighting` is sigma. {fix}")
        return self
