"""Bounds on the bytes and the work in flight.

Work of a few milliseconds runs on the event loop, since a hop to a thread would cost as much. The rest
waits in one of two lanes, so that a large request never holds up a modest one, and only one large
request's arrays exist at a time. A job that proves larger than it looked moves up a lane.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from polyfitd.api.job import Job, Reply
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal
from polyfitd.settings import MEBIBYTE, Settings

_INLINE_SECONDS = 0.006
SMALL_BYTES = MEBIBYTE // 2
_ROOM_FOR_SMALL = 32 * MEBIBYTE


def overloaded(cause: str) -> Refusal:
    return Refusal("overloaded", f"The service is busy: {cause}. Try again after the seconds in Retry-After.")


class Buffers:
    """The bytes of bodies and replies that this process holds. Small ones have room of their own."""

    def __init__(self, settings: Settings) -> None:
        self._held = {"small": 0, "large": 0}
        self._room = {"small": _ROOM_FOR_SMALL, "large": max(settings.max_buffered_bytes, settings.max_body_bytes)}

    def require_room(self, size: int, held_already: int = 0) -> None:
        """For one body of this size."""
        kind = _kind(size)
        others = self._held[kind] - held_already * (_kind(held_already) == kind)
        if others + size > self._room[kind]:
            raise overloaded(f"it holds all the {kind} requests and replies that fit in {self._room[kind]:,} bytes")

    def require_not_overfull(self) -> None:
        """A reply may overfill the room, or the largest could never be sent; but then no more are made."""
        if self._held["large"] > self._room["large"]:
            raise overloaded("large replies are still being downloaded")

    def resize(self, old_size: int, new_size: int) -> None:
        self._held[_kind(old_size)] -= old_size
        self._held[_kind(new_size)] += new_size


def _kind(size: int) -> str:
    return "small" if size <= SMALL_BYTES else "large"


class _Heavier(Exception):
    def __init__(self, work: float) -> None:
        self.work = work


class _Lane:
    def __init__(self, name: str, most_work: float, threads: int, places: int) -> None:
        self.name, self.most_work, self.free_places = name, most_work, places
        self.turns = asyncio.Semaphore(threads)
        self.executor = ThreadPoolExecutor(threads, f"polyfitd-{name}")


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.buffers = settings, Buffers(settings)
        self._lanes = (
            _Lane("modest", 0.1, threads=2, places=64),
            _Lane("large", math.inf, threads=1, places=8),
        )

    async def run(self, job: Job, hang_up: Callable[[], Awaitable[object]]) -> tuple[Reply, Budget]:
        """`hang_up` ends when the caller goes away, which stops the work."""
        work, spent = job.least_work, 0.0
        while True:
            try:
                if work <= _INLINE_SECONDS:
                    budget = self._budget(_INLINE_SECONDS, spent)
                    return job.run(budget), budget
                lane = next(lane for lane in self._lanes if work <= lane.most_work)
                await self._take_turn(lane)
                try:
                    if lane is self._lanes[-1]:
                        self.buffers.require_not_overfull()
                    budget = self._budget(lane.most_work, spent)
                    return await _in_thread(lane, job, budget, hang_up), budget
                finally:
                    lane.turns.release()
            except _Heavier as heavier:
                work, spent = heavier.work, budget.deadline.elapsed

    def _budget(self, most_work: float, spent: float) -> Budget:
        def on_work(work: float) -> None:
            if work > most_work:
                raise _Heavier(work)

        return Budget(self.settings, on_work, spent)

    async def _take_turn(self, lane: _Lane) -> None:
        if not lane.free_places:
            raise overloaded(f"too many {lane.name} requests are waiting")
        lane.free_places -= 1
        try:
            async with asyncio.timeout(self.settings.max_seconds):
                await lane.turns.acquire()
        except TimeoutError:
            raise overloaded(f"this request waited {self.settings.max_seconds:g} s for its turn") from None
        finally:
            lane.free_places += 1


async def _in_thread(lane: _Lane, job: Job, budget: Budget, hang_up: Callable[[], Awaitable[object]]) -> Reply:
    watcher = asyncio.ensure_future(hang_up())
    watcher.add_done_callback(lambda task: None if task.cancelled() else budget.deadline.expire())
    try:
        return await asyncio.get_running_loop().run_in_executor(lane.executor, job.run, budget)
    except asyncio.CancelledError:
        budget.deadline.expire()
        raise
    finally:
        watcher.cancel()
