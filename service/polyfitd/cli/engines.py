"""Summarise a job's parts and merge them: on this machine's cores, or on Dask."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any, TypeVar

from tqdm import tqdm

from polyfitd.cli.parts import Part
from polyfitd.cli.tallies import Job, Tally, merge, summarise
from polyfitd.refusal import Refusal

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MERGED_AT_ONCE = 8
_MANY_SERIES = 10_000  # whose tallies are too large to keep waiting
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def with_progress(items: Iterable[_Item], count: int, doing: str) -> Iterable[_Item]:
    """The bar shows only on a terminal, and after a second."""
    return tqdm(items, doing, count, leave=False, unit="part", disable=None, delay=1)


def on_every_core(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """In order, and only a few ahead of the caller, so that results do not pile up."""
    pool, running = ThreadPoolExecutor(CORES), deque[Future[_Result]]()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > CORES + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_threads(parts: list[Part], job: Job) -> Tally | None:
    tallies: list[Tally | None] = []
    for tally in with_progress(on_every_core(lambda part: summarise(part, job), parts), len(parts), "Fitting"):
        tallies.append(tally)
        if len(tallies) == _MERGED_AT_ONCE or (tally and len(tally.names) > _MANY_SERIES):
            tallies = [merge(*tallies)]
    return merge(*tallies)


def require_dask() -> None:
    if not find_spec("distributed"):
        raise Refusal("invalid_request", "--scheduler needs Dask. Install it with: pip install 'polyfitd[dask]'")


def on_dask(parts: list[Part], job: Job, address: str) -> Tally | None:
    """Tallies merge in a tree on the workers, and only the last comes here. Dask does again what a lost worker did."""
    import distributed

    dask: Any = distributed  # which has few annotations
    with ExitStack() as stack:
        cluster = address
        if address == "local":
            settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
            # Workers inherit this, so that Ctrl-C reaches only us, and we close them in order.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                cluster = stack.enter_context(dask.LocalCluster(n_workers=CORES, threads_per_worker=1, **settings))
            finally:
                signal.signal(signal.SIGINT, handler)
        try:
            client = stack.enter_context(dask.Client(cluster))
        except (OSError, ValueError) as error:
            detail = f"No Dask scheduler answers: {error}. Give --scheduler as local, or as tcp://host:8786."
            raise Refusal("invalid_request", detail) from None
        if address == "local" and hasattr(os, "setpgrp"):
            client.run(os.setpgrp)  # out of Ctrl-C's reach, since polars will listen for it even so
        level = client.map(summarise, parts, job=job, pure=False)
        finished = dask.as_completed(level)  # it lets go of each, so that workers can too
        while len(level) > 1:
            starts = range(0, len(level), _MERGED_AT_ONCE)
            level = [client.submit(merge, *level[start : start + _MERGED_AT_ONCE], pure=False) for start in starts]
        try:
            for future in with_progress(finished, len(parts), "Fitting"):
                if future.status == "error":
                    future.result()
            tally: Tally | None = level[0].result()
        except FileNotFoundError as error:
            raise Refusal(
                "invalid_request",
                f"A worker cannot read a file: {error}. Every worker must see the files at the same paths, "
                "and the folder TMPDIR too for gzip or standard input.",
            ) from None
        except dask.KilledWorker:
            raise Refusal("too_large", "Several workers died on the same part. Give each more memory.") from None
        return tally
