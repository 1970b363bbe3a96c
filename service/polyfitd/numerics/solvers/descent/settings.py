"""What a caller can set. The request schema describes each field, and has the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DescentSettings:
    optimizer: str | None
    basis: str
    learning_rate: float | None
    step_weights: list[float] | None
    epochs: int | None
    tolerance: float | None
    batch_size: int | None
    dropout: float
    initial: str
    initial_coefficients: list[float] | None
    seed: int

    @property
    def rule(self) -> str:
        """The optimizer, or the default one for these settings."""
        is_textbook = self.learning_rate or self.batch_size or self.basis == "monomial"
        return self.optimizer or ("momentum" if is_textbook else "bfgs")
