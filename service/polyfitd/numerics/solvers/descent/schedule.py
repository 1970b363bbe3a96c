"""The optimizer and the learning rates of a run. A rate that the caller gives is never changed."""

import math

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.solvers.descent.objectives import Objective
from polyfitd.numerics.solvers.descent.optimizers import Adam, HeavyBall, Nesterov, Optimizer, Plain
from polyfitd.numerics.solvers.descent.settings import DescentSettings

_FIRST_PATIENCE = 16  # epochs without a new lowest loss before the rate is halved
_SMALLEST_DECAY = 2.0**-24
_LAST_EPOCHS = 0.25  # the share of a noisy run over which the rate falls to zero


class Schedule:
    def __init__(self, objective: Objective, settings: DescentSettings, batch_size: int | None) -> None:
        size, is_adam = len(objective.curvature), settings.rule == "adam"
        is_squared = objective.is_squared
        self._is_smooth = is_squared and not is_adam and batch_size is None
        self._rate_has_y_units = is_adam or not is_squared
        # The slope of the absolute loss does not shrink near the optimum, so the rate has to.
        self._follows_residual, self._unit = not is_squared, 1.0
        self._y_scale = float(objective.design.frame["y_scale"]) if self._rate_has_y_units else 1.0
        self._given = settings.learning_rate and settings.learning_rate / self._y_scale
        self._noisy_epochs = settings.epochs if batch_size else None
        self._decay, self._lowest, self._waited, self._patience = 1.0, math.inf, 0, _FIRST_PATIENCE

        self.optimizer: Optimizer = Adam(size) if is_adam else Plain()
        if settings.rule == "momentum":
            self.optimizer = (
                Nesterov(size) if self._is_smooth else HeavyBall(size, grows=batch_size is None and not self._given)
            )

        self._steps = np.ones(size)
        if settings.basis == "orthogonal":
            self._steps /= np.diag(objective.curvature) ** (0.5 if is_adam else 1.0)
        if settings.step_weights is not None:
            self._steps *= np.array(settings.step_weights)[objective.coordinates.indices]
        self._base = self._stable_rate(objective, batch_size) if self._steps.any() else 1.0

    @property
    def stable_rates(self) -> Array:
        return self._base * self._steps

    def suggested_rate(self, typical_residual: float) -> float:
        """What the run would use if the caller gave no rate, in the caller's units."""
        return self._base * (typical_residual * self._y_scale if self._rate_has_y_units else 1.0)

    def rates(self, epoch: int, loss: float, typical_residual: float) -> Array:
        if self._given:
            return self._given * self._steps
        if self._is_smooth:
            return self.stable_rates
        self._watch(epoch, loss)
        if epoch == 1 or self._follows_residual:
            self._unit = typical_residual if self._rate_has_y_units else 1.0
        rate = self._base * self._decay * self._unit
        if self._noisy_epochs:
            rate *= min(1.0, (1 - epoch / (self._noisy_epochs + 1)) / _LAST_EPOCHS) ** 2
        return rate * self._steps

    def _watch(self, epoch: int, loss: float) -> None:
        """Halve the rate when the loss stalls; if that runs out, start again with twice the patience."""
        self._waited += 1
        if loss < self._lowest:
            self._lowest, self._waited = loss, 0
        elif self._waited >= max(self._patience, epoch / 40):
            self._decay, self._lowest, self._waited = self._decay / 2, math.inf, 0
            if self._decay < _SMALLEST_DECAY:
                self._decay, self._patience = 0.25, 2 * self._patience

    def _stable_rate(self, objective: Objective, batch_size: int | None) -> float:
        """1 / (the largest curvature), lowered for the noise of small batches and the gain of momentum."""
        weights, count = objective.design.weights, len(objective.design.x)
        if isinstance(self.optimizer, Adam):
            steps_per_epoch = count / (batch_size or count)
            reach = math.sqrt(np.diag(objective.curvature) @ self._steps**2)
            return 0.5 / (reach * math.sqrt(steps_per_epoch))
        roots = np.sqrt(self._steps)
        curvature = float(np.linalg.eigvalsh(objective.curvature * np.outer(roots, roots))[-1])
        if batch_size:
            one_point = objective.squared_lengths(objective.to_chebyshev * roots) * (weights if len(weights) else 1.0)
            curvature += float(one_point.max()) * count / objective.total_weight / batch_size
            if isinstance(self.optimizer, HeavyBall):
                curvature /= 1 - HeavyBall.MOMENTUM
        return 1 / curvature
