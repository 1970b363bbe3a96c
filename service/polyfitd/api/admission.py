"""Bounds on the work in flight.

Work of a few milliseconds runs on the event loop, since a hop to a thread would cost as much. The rest
waits in one of two lanes, so that modest requests do not queue behind large ones, and only one large
request computes at a time. A job that proves larger than it looked starts again in a higher lane.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect

from polyfitd.api.buffers import Buffers
from polyfitd.api.job import Job, Reply
from polyfitd.deadline import Heavier
from polyfitd.operations.budget import Budget
from polyfitd.refusal import overloaded
from polyfitd.settings import Settings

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

    async def run(self, job: Job, budget: Budget, hang_up: Callable[[], Awaitable[object]]) -> Reply:
        """`hang_up` ends when the caller goes away, which stops the waiting or the work."""
        work = job.least_work
        if work <= _MOST_INLINE:
            try:
                budget.begin(_MOST_INLINE)
                return job.run(budget)
            except Heavier as heavier:
                work = heavier.work
                budget.deadline.pause()
        working, watching = asyncio.ensure_future(self._in_lanes(job, budget, work)), asyncio.ensure_future(hang_up())
        try:
            await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            if working.cancel():
                budget.deadline.expire()
            watching.cancel()
            del working  # its exception would hold this frame, and so the job, in a cycle

    async def _in_lanes(self, job: Job, budget: Budget, work: float) -> Reply:
        if work <= _MOST_MODEST:
            try:
                return await self._in_lane(self._modest, job, budget)
            except Heavier:
                budget.deadline.pause()
        return await self._in_lane(self._large, job, budget)

    async def _in_lane(self, lane: _Lane, job: Job, budget: Budget) -> Reply:
        async with lane.turn(self.settings.max_seconds):
            if lane is self._large:
                self.buffers.large.require_room()
            budget.begin(lane.most_work)
            return await asyncio.get_running_loop().run_in_executor(lane.executor, job.run, budget)
