"""What a caller can set. The request schema describes each field."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DescentSettings:
    optimizer: str = "momentum"
    basis: str = "orthogonal"
    learning_rate: float | None = None
    step_weights: list[float] | None = None
    epochs: int | None = None
    tolerance: float | None = None
    batch_size: int | None = None
    dropout: float = 0.0
    initial: str = "zeros"
    initial_coefficients: list[float] | None = None
    seed: int = 0
