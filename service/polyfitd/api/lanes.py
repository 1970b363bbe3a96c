"""The queues in which threads wait to compute, and one request's way through them."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from polyfitd.api.buffers import Pool
from polyfitd.api.metrics import QUEUE_DEPTH
from polyfitd.deadline import Deadline, OutOfTime
from polyfitd.refusal import Fault, Refusal, overloaded

_MOST_MODEST_WORK = 0.1  # estimated seconds
_MOST_MODEST_BYTES = 10_000_000
_MODEST_TURN_SECONDS = 2.0  # enough to load matplotlib on a busy machine


class Lane:
    """First come, first served. A thread's ticket is set once it is among the first `running` of the queue."""

    def __init__(self, name: str, running: int, waiting: int) -> None:
        self._name, self._running, self.places = name, running, running + waiting
        self._tickets: list[threading.Event] = []
        self._lock = threading.Lock()
        self._depth = QUEUE_DEPTH.labels(name)

    def join(self, ticket: threading.Event) -> None:
        with self._lock:
            if len(self._tickets) == self.places:
                raise overloaded(f"too many {self._name} requests are waiting")
            self._tickets.append(ticket)
            if len(self._tickets) <= self._running:
                ticket.set()
            else:
                self._depth.inc()

    def leave(self, ticket: threading.Event) -> None:
        with self._lock:
            if len(self._tickets) > self._running:
                self._depth.dec()
            self._tickets.remove(ticket)
            for running in self._tickets[: self._running]:
                running.set()


class Lanes:
    """Modest requests do not queue behind large ones, and only one large request computes at a time."""

    def __init__(self, large_buffers: Pool) -> None:
        self.modest, self.large = Lane("modest", running=2, waiting=64), Lane("large", running=1, waiting=8)
        self.large_buffers = large_buffers


class Turn(Deadline):
    """The deadline of one request. Work that proves large waits for the large lane where it stands, and goes on.

    `abandon` is for the event loop; all else is for the thread that does the work.
    """

    _lane: Lane | None = None
    _ticket: threading.Event | None = None
    _end_of_turn = math.inf
    _is_abandoned = False
    fault: Fault | None = None  # why a lane turned the work away

    def __init__(self, seconds: float, lanes: Lanes) -> None:
        self._end, self._seconds, self._lanes = monotonic() + seconds, seconds, lanes

    def check(self) -> None:
        now = monotonic()
        if now > self._end or self._is_abandoned:
            raise OutOfTime
        if now > self._end_of_turn:
            self._move_to(self._lanes.large)

    def expect_bytes(self, count: int) -> None:
        if count > _MOST_MODEST_BYTES and self._lane is self._lanes.modest:
            self._move_to(self._lanes.large)

    def expect_work(self, seconds: float) -> None:
        """Wait for a lane that takes this much, unless the work is in one."""
        lane = self._lanes.modest if seconds <= _MOST_MODEST_WORK else self._lanes.large
        if self._lane not in (lane, self._lanes.large):
            self._move_to(lane)

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        end_of_turn, self._end_of_turn = self._end_of_turn, math.inf
        try:
            yield
        finally:
            self._end_of_turn = end_of_turn

    def leave(self) -> None:
        if self._lane and self._ticket:
            self._lane.leave(self._ticket)
        self._lane = None

    def abandon(self) -> None:
        """Stop the waiting at once, and the work at its next check."""
        self._is_abandoned = True
        if self._ticket:
            self._ticket.set()

    def _move_to(self, lane: Lane) -> None:
        self.leave()
        since, self._ticket = monotonic(), threading.Event()
        try:
            lane.join(self._ticket)
            self._lane = lane
            if not (self._is_abandoned or self._ticket.wait(min(self._seconds, threading.TIMEOUT_MAX))):
                raise overloaded(f"this request waited {self._seconds:g} s for its turn")
            if lane is self._lanes.large:
                self._lanes.large_buffers.require_room()  # for its reply
        except Refusal as refusal:  # a solver would take it for a fault of the data
            self.fault = refusal.fault
            raise OutOfTime from None
        now = monotonic()
        self._end += now - since  # waiting is not computing
        self._end_of_turn = now + _MODEST_TURN_SECONDS if lane is self._lanes.modest else math.inf
        self.check()
