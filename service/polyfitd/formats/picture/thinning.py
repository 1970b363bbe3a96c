"""Which of many points to draw."""

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import Array, Indices, spans

MOST_POINTS = 3000
_CELLS = (160, 90)


def thin(x: Array, y: Array, deadline: Deadline) -> tuple[Indices, Indices]:
    """A fair sample, which shows the density; and the outline: the extremes and one point of each occupied cell."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x)), np.arange(0)
    extremes = np.array([x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    occupant = np.full(_CELLS, -1)
    for span in spans(len(x), deadline, 2**16):
        column = _cell(x[span], x[extremes[0]], x[extremes[1]], _CELLS[0])
        occupant[column, _cell(y[span], y[extremes[2]], y[extremes[3]], _CELLS[1])] = np.arange(span.start, span.stop)
    sample = np.random.default_rng(0).choice(len(x), MOST_POINTS, replace=False)
    return sample, np.concatenate((occupant[occupant >= 0], extremes))


def _cell(values: Array, low: float, high: float, count: int) -> Indices:
    return np.clip(((values - low) / ((high - low) or 1.0) * count).astype(np.intp), 0, count - 1)
