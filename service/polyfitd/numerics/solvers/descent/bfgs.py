"""Gradient steps whose scaling is learnt from how the gradient has changed so far (the BFGS method).

Uneven x makes the loss a long, narrow valley, which no fixed rates can follow. The method also copes with the kinks
of the absolute loss, given this line search (Lewis and Overton 2013). Each point that it tries is one epoch.
"""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.factor import norm
from polyfitd.numerics.solvers.descent.objectives import Measures, Objective

_FLATTENING = 0.9  # a step is long enough once the slope has fallen to this share
_MOST_TRIALS = 40  # along one line; the last is taken as it is, which gets a run past a kink that it starts on


class _Point(NamedTuple):
    v: Array
    measures: Measures
    height: float
    gradient: Array


def bfgs(
    objective: Objective, v: Array, rates: Array, dropped: Callable[[Array], Array]
) -> Iterator[tuple[Array, Measures]]:
    """Where the run stands after each epoch. The first step is the plain one, at `rates`."""
    here = _visit(objective, v)
    scaling = np.diag(np.sqrt(rates))  # S, for the step -S S' gradient
    while True:
        is_held = (dropped(rates) == 0) & (rates > 0)
        downhill = _without(scaling[is_held], -here.gradient @ scaling)
        direction = np.where(is_held, 0.0, scaling @ downhill)
        if not direction.any():
            yield here.v, here.measures
            continue
        there, length = yield from _search(objective, here, direction)
        step, change = length * downhill, (there.gradient - here.gradient) @ scaling
        scaling = _learn(scaling, step, change) if step @ change > 0 else np.diag(np.sqrt(rates))
        here = there


def _learn(scaling: Array, step: Array, change: Array) -> Array:
    """The scaling that maps this change in the gradient to the step that caused it. Both are in scaled units."""
    curvature = float(step @ change)
    # If the loss was flatter than expected along this step, it probably is in the untried directions too.
    growth = max(1.0, math.sqrt(curvature) / norm(change))
    correction = step / (norm(step) * math.sqrt(curvature)) - growth * change / curvature
    return growth * scaling + np.outer(scaling @ step, correction)


def _visit(objective: Objective, v: Array) -> _Point:
    measures = objective.measure(v)
    return _Point(v, measures, *objective.bowl(v, measures))


def _without(rows: Array, vector: Array) -> Array:
    """The part of the vector at right angles to the rows."""
    if not len(rows):
        return vector
    basis = np.linalg.qr(rows.T)[0]
    remainder: Array = vector - basis @ (vector @ basis)
    return remainder


def _search(
    objective: Objective, here: _Point, direction: Array
) -> Generator[tuple[Array, Measures], None, tuple[_Point, float]]:
    """A lower point on the line where the slope is flatter, and how far along it is."""
    first_slope = float(here.gradient @ direction)
    short, long, length = 0.0, math.inf, 1.0
    for trial in count(1):
        there = _visit(objective, here.v + length * direction)
        slope = float(there.gradient @ direction)
        # The loss is convex, so a slope that still falls proves a descent too small to show in the heights.
        is_lower = slope <= 0 or there.height < here.height
        if (is_lower and slope >= _FLATTENING * first_slope) or trial == _MOST_TRIALS:
            break
        yield here.v, here.measures
        short, long = (length, long) if is_lower else (short, length)
        level = length * first_slope / (first_slope - slope) if slope > first_slope else math.inf  # by the secant
        if long == math.inf:
            length = min(level, 100 * length)
        else:
            length = (short + long) / 2 if short else max(length / 100, min(level, length / 2))
    yield there.v, there.measures
    return there, length
