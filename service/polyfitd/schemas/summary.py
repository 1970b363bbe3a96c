"""The summary as callers store it. Every released version must open in every later release."""

import zlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import MAX_ENTRIES, Count, NonNegative, Number, Order, Position, Positive

_Range = Annotated[list[Number], Field(min_length=2, max_length=2, fail_fast=True)]
_Sums = Annotated[list[Number], Field(max_length=3 * MAX_ENTRIES, fail_fast=True)]
_FIX = "Send a `summary` unchanged, with every digit"


class StoredSummary(Schema):
    """All that least squares needs of some points, however many. Store it as it is, with every digit.

    Its sums are of w T_k(t) for k up to 2 * order, then of w v², then of w v T_k(t) for k up to order. t maps `x_range`
    to [-1, 1], v is (y - y_centre) / y_scale, and w is the weight over `root_weight_scale` squared.
    """

    stored_from = "summary"

    version: Literal[1] = Field(description="Of this format.")
    order: Order = Field(description="The highest that it serves.")
    n: Annotated[Count, Field(le=2**48)] = Field(description="Points used.")
    dropped: Annotated[Count, Field(le=2**48)] = Field(description="Points left out for a missing value.")
    weighting: Literal["none", "weights", "sigma"] = Field(description="How the points were weighted.")
    origin: Position | None = Field(None, description="Present where x is times: x counts in seconds from it.")
    x_range: _Range = Field(description="The least and the greatest x.")
    y_range: _Range = Field(description="The least and the greatest y.")
    y_centre: Number = Field(description="Taken from y before it is summed.")
    y_scale: Positive = Field(description="A power of two.")
    root_weight_scale: NonNegative = Field(description="A power of two.")
    least_weight: NonNegative = Field(description="The least w.")
    log_weights: Number = Field(description="The sum of ln w.")
    sums: _Sums = Field(description="The leading 16 digits of each sum.")
    remainders: _Sums = Field(description="The next 16 digits of each.")
    checksum: str = Field(description="Shows whether any field has changed, even in its last digit.")

    @model_validator(mode="after")
    def _intact(self) -> Self:
        for name in "sums", "remainders":
            if len(getattr(self, name)) != 3 * (self.order + 1):
                raise FieldError((name,), f"Order {self.order} has {3 * (self.order + 1)} of these. {_FIX}")
        if isinstance(self.origin, float) or self.x_range[0] > self.x_range[1] or self.y_range[0] > self.y_range[1]:
            raise FieldError((), f"Its ranges should ascend, and any `origin` be a time. {_FIX}")
        if self.checksum != checksum(vars(self)):
            raise FieldError(("checksum",), f"The other fields have changed since this was made. {_FIX}")
        return self


def checksum(fields: Mapping[str, Any]) -> str:
    """Of the values, not their spelling: JSON writers differ over 1 and 1.0, and over the sign of zero."""
    numbers = [fields[name] for name in ("order", "n", "dropped", "y_centre", "y_scale", "root_weight_scale")]
    numbers += [fields["least_weight"], fields["log_weights"], *fields["x_range"], *fields["y_range"]]
    words = [(value + 0.0).hex() for value in (*numbers, *fields["sums"], *fields["remainders"])]
    origin = fields["origin"].isoformat() if fields.get("origin") else ""
    return f"{zlib.crc32(' '.join([fields['weighting'], origin, *words]).encode()):08x}"
