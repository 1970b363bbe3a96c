"""Update rules. `rates` is the learning rate of each coordinate, and is 0 for one that dropout skips."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from polyfitd.numerics.arrays import Array

Gradient = Callable[[Array], Array]


class Optimizer(Protocol):
    def step(self, v: Array, gradient: Gradient, rates: Array) -> Array: ...


class Plain:
    def step(self, v: Array, gradient: Gradient, rates: Array) -> Array:
        return v - rates * gradient(v)


class Nesterov:
    """Momentum that builds up, and restarts when it points uphill (O'Donoghue and Candes 2015)."""

    def __init__(self, size: int) -> None:
        self._velocity, self._age = np.zeros(size), 0

    def step(self, v: Array, gradient: Gradient, rates: Array) -> Array:
        carried = self._velocity * (self._age / (self._age + 3)) * (rates > 0)
        slope = gradient(v + carried)
        self._velocity = carried - rates * slope
        self._age = 0 if slope.dot(self._velocity) > 0 else self._age + 1
        return v + self._velocity


class HeavyBall:
    """Momentum that averages gradients which are noisy or which jump.

    A run that is still going after hundreds of steps is in a narrow valley, which a longer memory crosses.
    """

    MOMENTUM = 0.9

    def __init__(self, size: int, grows: bool) -> None:
        self._sum, self._grows, self._steps = np.zeros(size), grows, 0

    def step(self, v: Array, gradient: Gradient, rates: Array) -> Array:
        self._steps += 1
        momentum = max(self.MOMENTUM, 1 - 60 / self._steps) if self._grows else self.MOMENTUM
        self._sum = momentum * self._sum + gradient(v)
        return v - rates * self._sum


class Adam:
    """Kingma and Ba 2015, with their constants; the guard against 0 / 0 is tiny, so that y's units do not matter."""

    def __init__(self, size: int) -> None:
        self._mean, self._square, self._steps = np.zeros(size), np.zeros(size), 0

    def step(self, v: Array, gradient: Gradient, rates: Array) -> Array:
        slope = gradient(v)
        self._steps += 1
        self._mean += 0.1 * (slope - self._mean)
        self._square += 0.001 * (slope * slope - self._square)
        size: Array = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-150
        return v - rates * self._mean / (size * (1 - 0.9**self._steps))
