"""Ways to restate the points before they are fitted."""

from typing import Literal

from pydantic import Field

from polyfitd.schemas.base import Schema

TransformName = Literal["log", "log10", "reciprocal", "sqrt"]
WeightingRule = Literal["1/x", "1/x^2", "1/y", "1/y^2"]


class TransformSpec(Schema):
    """The polynomial links the transformed x and y. Every x and y that is sent or returned is in the caller's units."""

    x: TransformName | None = Field(None, description="Applied to x. `log` is natural.")
    y: TransformName | None = Field(None, description="Applied to y. `log` fits an exponential trend.")
