"""The clock that long computations consult between short steps."""

import math
from time import monotonic

from polyfitd.refusal import Refusal


class Deadline:
    def __init__(self, seconds: float = math.inf, spent: float = 0.0) -> None:
        self._seconds, self._start = seconds, monotonic() - spent
        self._end = self._start + seconds

    @property
    def elapsed(self) -> float:
        return monotonic() - self._start

    def check(self) -> None:
        if monotonic() > self._end:
            raise Refusal(
                "too_much_work",
                f"The request needs more than {self._seconds:g} s of computing (max_seconds). "
                "Send fewer points or series, or ask for a lower order or fewer epochs.",
            )

    def expire(self) -> None:
        """Stop the work at its next check: nobody is waiting for it any more."""
        self._end = -math.inf
