"""The clock that long computations consult between short steps."""

import math
from time import monotonic

from polyfitd.refusal import Refusal


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = self._left = seconds
        self.resume()

    def check(self) -> None:
        if monotonic() > self._end:
            raise Refusal(
                "too_much_work",
                f"The request needs more than {self._seconds:g} s of computing (max_seconds). "
                "Send fewer points or series, or ask for a lower order or fewer epochs.",
            )

    def pause(self) -> None:
        """Waiting for a thread is not computing."""
        self._left = self._end - monotonic()

    def resume(self) -> None:
        self._end = monotonic() + self._left

    def expire(self) -> None:
        """Stop the work at its next check: nobody is waiting for it any more."""
        self._end = self._left = -math.inf
