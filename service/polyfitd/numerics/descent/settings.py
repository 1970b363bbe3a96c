"""What a caller can set. The request schema describes each field, and has the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DescentSettings:
    optimizer: str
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
