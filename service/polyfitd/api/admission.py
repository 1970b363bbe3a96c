"""Where a job's two steps run. A tiny one stays on the event loop, since a hop to a thread would cost as much."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import ClientDisconnect

from polyfitd.api.buffers import Buffers
from polyfitd.api.job import Job, Reply
from polyfitd.api.lanes import Lanes, Turn
from polyfitd.api.limits import too_much_work
from polyfitd.deadline import OutOfTime
from polyfitd.refusal import Refusal
from polyfitd.settings import Settings

_MOST_TINY_WORK = 0.006  # estimated seconds


class Admission:
    def __init__(self, settings: Settings, buffers: Buffers) -> None:
        self._max_seconds, self._lanes = settings.max_seconds, Lanes(buffers.large)
        # A thread for each place, made when first needed, and one more to be told that the lanes are full.
        self._threads = ThreadPoolExecutor(self._lanes.modest.places + self._lanes.large.places + 1, "polyfitd")

    async def run(self, job: Job, hang_up: Callable[[], Awaitable[object]]) -> Reply:
        """`hang_up` ends when the caller goes away, which stops the waiting or the work."""
        turn, is_read = Turn(self._max_seconds, self._lanes), False
        try:
            if job.reading_work <= _MOST_TINY_WORK:
                job.read(turn)
                if job.work <= _MOST_TINY_WORK:
                    return job.answer(turn)
                is_read = True
            working = asyncio.get_running_loop().run_in_executor(self._threads, _run_in_lanes, job, turn, is_read)
            watching = asyncio.ensure_future(hang_up())
            try:
                await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
                if not working.done():
                    raise ClientDisconnect
                return working.result()
            finally:
                turn.abandon()
                working.cancel()
                watching.cancel()
                del working  # its exception would hold this frame, and so the job, in a cycle
        except OutOfTime:
            raise Refusal(*turn.fault) if turn.fault else too_much_work(self._max_seconds) from None


def _run_in_lanes(job: Job, turn: Turn, is_read: bool) -> Reply:
    try:
        if not is_read:
            turn.expect_work(job.reading_work)
            job.read(turn)
        turn.expect_work(job.least_work)  # so an iteration has its chance to settle in the modest lane
        return job.answer(turn)
    finally:
        turn.leave()
