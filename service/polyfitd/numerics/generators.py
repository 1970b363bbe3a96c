"""Seeded points on a known curve."""

import math
from collections.abc import Callable

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.refusal import Refusal

Truth = Callable[[Array], Array]

# Separate streams keep x the same when the noise changes, and the noise the same when the curve does.
_X, _NOISE, _COEFFICIENTS = range(3)


def sine(amplitude: float, frequency: float, phase: float) -> Truth:
    return lambda x: amplitude * np.sin(2 * np.pi * frequency * x + phase)


def random_coefficients(order: int, seed: int) -> Array:
    return np.random.default_rng([_COEFFICIENTS, seed]).random(order + 1)


def distinct_uniform(low: float, high: float, count: int, seed: int) -> Array:
    """In the order drawn. A repeat is drawn again, which ends soon if the range has room to spare."""
    if count > 1 and (high - low) < 2 * count * math.ulp(max(-low, high)):
        raise Refusal(
            "invalid_request",
            f"The range {low!r} to {high!r} is too narrow for {count:,} distinct random x. "
            "Widen `x_min` to `x_max`, or lower `n`.",
        )
    random = np.random.default_rng([_X, seed])
    x = random.uniform(low, high, count)
    while not np.diff(np.sort(x)).all():
        first_of_each = x[np.sort(np.unique(x, return_index=True)[1])]
        x = np.concatenate((first_of_each, random.uniform(low, high, count - len(first_of_each))))
    return x


def unit_noise(count: int, distribution: str, seed: int) -> Array:
    """Mean 0 and standard deviation 1."""
    random = np.random.default_rng([_NOISE, seed])
    if distribution == "uniform":
        return random.uniform(-math.sqrt(3), math.sqrt(3), count)
    return random.standard_normal(count)
