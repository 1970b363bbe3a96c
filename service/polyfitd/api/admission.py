"""Bounds on the work in flight.

Work of a few milliseconds runs on the event loop, since a hop to a thread would cost as much. The rest
waits in one of two lanes, so that modest requests do not queue behind large ones, and only one large
request computes at a time.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.requests import ClientDisconnect

from polyfitd.api.buffers import Buffers
from polyfitd.api.job import Job, Reply
from polyfitd.deadline import Deadline
from polyfitd.refusal import overloaded
from polyfitd.settings import Settings

_Result = TypeVar("_Result")

# Estimated seconds of work.
_MOST_INLINE, _MOST_MODEST = 0.006, 0.1


class _Lane:
    def __init__(self, name: str, most_work: float, threads: int, places: int) -> None:
        self.name, self.most_work, self._free_places = name, most_work, places
        self.executor = ThreadPoolExecutor(threads, f"polyfitd-{name}")
        self._turns = asyncio.Semaphore(threads)

    @asynccontextmanager
    async def turn(self, longest_wait: float) -> AsyncIterator[None]:
        if not self._free_places:
            raise overloaded(f"too many {self.name} requests are waiting")
        self._free_places -= 1
        try:
            async with asyncio.timeout(longest_wait):
                await self._turns.acquire()
        except TimeoutError:
            raise overloaded(f"this request waited {longest_wait:g} s for its turn") from None
        finally:
            self._free_places += 1
        try:
            yield
        finally:
            self._turns.release()


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.buffers = settings, Buffers(settings)
        self._modest = _Lane("modest", _MOST_MODEST, threads=2, places=64)
        self._large = _Lane("large", math.inf, threads=1, places=8)

    async def run(self, job: Job, deadline: Deadline, hang_up: Callable[[], Awaitable[object]]) -> Reply:
        """`hang_up` ends when the caller goes away, which stops the waiting or the work."""
        is_read = job.reading_work <= _MOST_INLINE
        if is_read:
            job.read(deadline)
            if job.work <= _MOST_INLINE:
                return job.answer(deadline)
        working, watching = (
            asyncio.ensure_future(self._in_lanes(job, deadline, is_read)),
            asyncio.ensure_future(hang_up()),
        )
        try:
            await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            if working.cancel():
                deadline.expire()
            watching.cancel()
            del working  # its exception would hold this frame, and so the job, in a cycle

    async def _in_lanes(self, job: Job, deadline: Deadline, is_read: bool) -> Reply:
        if not is_read:
            await self._in_lane(job.reading_work, job.read, deadline)
        return await self._in_lane(job.work, job.answer, deadline)

    async def _in_lane(self, work: float, step: Callable[[Deadline], _Result], deadline: Deadline) -> _Result:
        lane = self._modest if work <= self._modest.most_work else self._large
        deadline.pause()
        async with lane.turn(self.settings.max_seconds):
            if lane is self._large:
                self.buffers.large.require_room()
            deadline.resume()
            return await asyncio.get_running_loop().run_in_executor(lane.executor, step, deadline)
