"""Timing and memory of a server on loopback."""

import http.client
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.case import Call
from tests.support.server import Server

_MOST_ROUNDS, _FEWEST_ROUNDS, _SECONDS_PER_ROUND, _SECONDS_PER_CASE = 5, 3, 0.06, 1.5
_SETTLE_SECONDS = 0.003


class Contestant(NamedTuple):
    run: Callable[[], object]
    cpu_clock: Callable[[], float]


def median_seconds(contestants: list[Contestant]) -> np.ndarray:
    """(contestants, 2): CPU and elapsed seconds per run. Taking turns shares out any slow spell."""
    rounds, end = [], time.perf_counter() + _SECONDS_PER_CASE
    while len(rounds) < (_MOST_ROUNDS if time.perf_counter() < end else _FEWEST_ROUNDS):
        rounds.append([_one_round(contestant) for contestant in contestants])
    return np.median(rounds, axis=0)


def _one_round(contestant: Contestant) -> tuple[float, float]:
    cpu, start, runs = contestant.cpu_clock(), time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _SECONDS_PER_ROUND or not runs:
        contestant.run()
        runs += 1
    time.sleep(_SETTLE_SECONDS)  # a server logs and frees memory after it has replied
    return (contestant.cpu_clock() - cpu) / runs, elapsed / runs


def cpu_seconds(server: Server) -> float:
    """Of all its threads, in user and system mode: to the nanosecond on Linux, and elsewhere as psutil has it."""
    if sys.platform == "linux":
        return time.clock_gettime(~server.process.pid << 3 | 2)  # the id that C's clock_getcpuclockid gives
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


@contextmanager
def caller(server: Server, call: Call) -> Iterator[Contestant]:
    """One keep-alive connection. The reply is read in full, and parsed by nobody."""
    headers = {"Content-Type": call.content_type, "Content-Encoding": call.encoding}

    def send() -> bytes:
        connection.request("POST", call.target, call.body, headers)
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{call.target}: {response.status} {body[:300]!r}")
        return body

    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        yield Contestant(send, lambda: cpu_seconds(server))


def peak_mebibytes(server: Server) -> float:
    """The high-water mark on Linux; elsewhere, what is resident now."""
    status = Path(f"/proc/{server.process.pid}/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return psutil.Process(server.process.pid).memory_info().rss / 2**20
