"""How code that works on one series at a time gives up on it."""

from collections.abc import Callable, Iterable

import numpy as np

from polyfitd.numerics.kernels.records import Records, Status

Figures = tuple[float | str, ...]  # what the message of a status quotes


class Unsolvable(Exception):
    def __init__(self, status: Status, *figures: float | str) -> None:
        self.status, self.figures = status, figures


def for_each(series: Iterable[int], work: Callable[[int], None], records: Records, figures: dict[int, Figures]) -> None:
    """Do the work for each series in turn. One that fails gets a status in its record, and the rest go on."""
    with np.errstate(all="ignore"):  # results are checked instead
        for s in map(int, series):
            try:
                work(s)
            except Unsolvable as failure:
                records["status"][s], figures[s] = failure.status, failure.figures
            except (ArithmeticError, np.linalg.LinAlgError):
                records["status"][s] = Status.STEP_OVERFLOWS
