"""The loss at epoch 0, every k-th epoch and the last, with k the first of 1, 2, 5, 10, ... that fits."""

from array import array
from itertools import count

from polyfitd.numerics.linear.solution import History

_MOST_ENTRIES = 200


def thin(losses: "array[float]", unit: float) -> History:
    last = len(losses) - 1
    strides = (digit * 10**power for power in count() for digit in (1, 2, 5))
    stride = next(stride for stride in strides if len(range(0, last, stride)) < _MOST_ENTRIES)
    epochs = [*range(0, last, stride), last]
    return History(epochs, [losses[epoch] * unit for epoch in epochs])
