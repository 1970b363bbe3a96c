"""Gradient steps whose scaling is learnt from how the gradient has changed so far (the BFGS method).

Uneven x makes the loss a long, narrow valley, which no fixed rates can follow. The method also copes with the kinks
of the absolute loss, given this line search (Lewis and Overton 2013). Each point that it tries is one epoch.
"""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import count

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.learnt_steps import aim, learn
from polyfitd.numerics.solvers.descent.objectives import Objective, Point

_FLATTENING = 0.9  # a step is long enough once the slope has fallen to this share
_MOST_TRIALS = 40  # along one line; the last is taken as it is, which gets a run past a kink that it starts on


def bfgs(objective: Objective, here: Point, rates: Array, dropped: Callable[[Array], Array]) -> Iterator[Point]:
    """Where the run stands after each epoch. The first step is the plain one, at `rates`."""
    scaling = np.diag(np.sqrt(rates))  # S, for the step -S S' gradient
    downhill, direction = np.empty((2, len(rates)))
    while True:
        first_slope = aim(scaling, here.gradient, here.steepness, dropped(rates), downhill, direction)
        if not first_slope:
            yield here
            continue
        there, length = yield from _search(objective, here, direction, first_slope)
        if not learn(scaling, downhill, length, here.gradient, here.steepness, there.gradient, there.steepness):
            scaling = np.diag(np.sqrt(rates))
        here = there


def _search(
    objective: Objective, here: Point, direction: Array, first_slope: float
) -> Generator[Point, None, tuple[Point, float]]:
    """A lower point on the line where the slope is flatter, and how far along it is."""
    short, long, length = 0.0, math.inf, 1.0
    for trial in count(1):
        there = objective.visit(here.v + length * direction)
        slope = there.steepness * float(there.gradient.dot(direction))
        # The loss is convex, so a slope that still falls proves a descent too small to show in the heights.
        is_lower = slope <= 0 or there.height < here.height
        if (is_lower and slope >= _FLATTENING * first_slope) or trial == _MOST_TRIALS:
            break
        yield here
        short, long = (length, long) if is_lower else (short, length)
        level = length * first_slope / (first_slope - slope) if slope > first_slope else math.inf  # by the secant
        if long == math.inf:
            length = min(level, 100 * length)
        else:
            length = (short + long) / 2 if short else max(length / 100, min(level, length / 2))
    yield there
    return there, length
