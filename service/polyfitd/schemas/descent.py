"""The settings of gradient descent."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from polyfitd.schemas.base import FieldError, Schema
from polyfitd.schemas.scalars import MAX_ENTRIES, Coefficients, Count, NonNegative, Positive, PositiveCount, Seed


class GradientDescent(Schema):
    """Settings of `method: "gradient_descent"`. The defaults run until the optimum is reached."""

    optimizer: Literal["bfgs", "plain", "momentum", "adam"] | None = Field(
        None,
        description="The update rule. `bfgs` learns the scaling of its steps from the gradients. It is the default, "
        "except that a `learning_rate`, a `batch_size` or the monomial basis gets `momentum`. `adam` needs `epochs`.",
    )
    basis: Literal["orthogonal", "monomial"] = Field(
        "orthogonal",
        description="`orthogonal` descends on Chebyshev polynomials of the rescaled x, each with its own step "
        "size. `monomial` descends on `coefficients` themselves, as textbooks do, and is far slower.",
    )
    learning_rate: Positive | None = Field(
        None,
        description="Chosen from the data by default; one that you give is never changed. A plain monomial step is "
        "`w -= learning_rate * step_weights * gradient`, for the mean of residual² / 2 or of abs(residual).",
    )
    step_weights: Annotated[list[NonNegative], Field(max_length=MAX_ENTRIES, fail_fast=True)] | None = Field(
        None, description="One multiplier of the step per coefficient; all 1 by default."
    )
    epochs: Count | None = Field(
        None,
        description="A cap; 0 returns the starting point. With it an unfinished run returns where it stopped; "
        "without it such a run is refused.",
    )
    tolerance: Positive | None = Field(
        None,
        description="Stop when the fitted values (for absolute loss, the loss) are this near the optimum's, "
        "relative to the standard deviation of y. By default 1e-9, or 1e-6 for absolute loss.",
    )
    batch_size: PositiveCount | None = Field(
        None, description="Points per step, shuffled; all by default. Needs `epochs`."
    )
    dropout: Annotated[NonNegative, Field(lt=1)] = Field(
        0.0, description="The chance that a coefficient is not updated in a step."
    )
    initial: Literal["zeros", "random"] = Field(
        "zeros", description="`random` draws the starting coefficients from [-0.5, 0.5)."
    )
    initial_coefficients: Coefficients | None = Field(
        None, description="The starting coefficients, constant term first."
    )
    seed: Seed = Field(0, description="Of the random start, the shuffling and the dropout.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.optimizer == "bfgs":
            self.forbid(("learning_rate", "batch_size"), 'does not combine with `optimizer: "bfgs"`')
        if self.epochs is None and (self.optimizer == "adam" or self.batch_size):
            name = "`batch_size`" if self.batch_size else '`optimizer: "adam"`'
            raise FieldError(("epochs",), f"{name} needs `epochs`, as such a run may never settle. Try 1000")
        if self.initial_coefficients is not None:
            self.forbid(("initial",), "does not combine with `initial_coefficients`")
        return self
