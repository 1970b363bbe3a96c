"""The clock that long computations consult between short steps."""

import math
from contextlib import AbstractContextManager, nullcontext
from time import monotonic


class OutOfTime(Exception):
    """The work must stop. It says nothing about the data, so no solver catches it."""


class Deadline:
    """By default it has no end. The service's own kind also lets work wait for its turn."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = monotonic() + seconds

    def check(self) -> None:
        """Raises OutOfTime past the end."""
        if monotonic() > self._end:
            raise OutOfTime

    def expect_bytes(self, count: int) -> None:
        """A reader tells how much a body unpacks to, before it goes on."""

    def without_waiting(self) -> AbstractContextManager[None]:
        """For work that holds a lock, which the work that it would wait for may need."""
        return nullcontext()
