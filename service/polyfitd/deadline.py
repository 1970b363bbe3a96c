"""The clock that long computations consult between short steps."""

import math
from time import monotonic

from polyfitd.refusal import Refusal


class Heavier(Exception):
    """The work is more than its thread was picked for. `work` is the new estimate, in seconds."""

    def __init__(self, work: float) -> None:
        self.work = work


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = self._left = seconds
        self.resume(math.inf)

    def check(self) -> None:
        if (now := monotonic()) > self._end:
            raise Refusal(
                "too_much_work",
                f"The request needs more than {self._seconds:g} s of computing (max_seconds). "
                "Send fewer points or series, or ask for a lower order or fewer epochs.",
            )
        if now > self._end_of_turn:
            raise Heavier(0.0)

    def pause(self) -> None:
        """Waiting for a thread is not computing."""
        self._left = self._end - monotonic()

    def resume(self, turn: float) -> None:
        now = monotonic()
        self._end, self._end_of_turn = now + self._left, now + turn

    def expire(self) -> None:
        """Stop the work at its next check: nobody is waiting for it any more."""
        self._end = self._left = -math.inf
