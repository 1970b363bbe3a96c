"""Timing and memory of a server on loopback."""

import http.client
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.cases import Call
from tests.support.server import Server

_ROUNDS, _SECONDS_PER_ROUND = 5, 0.2


def median_seconds(*contestants: Callable[[], object]) -> list[float]:
    """The contestants take turns, so that a slow spell of the machine falls on each."""
    samples: list[list[float]] = [[] for _ in contestants]
    for _ in range(_ROUNDS):
        for contestant, times in zip(contestants, samples, strict=True):
            end = time.perf_counter() + _SECONDS_PER_ROUND
            while (start := time.perf_counter()) < end:
                contestant()
                times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in samples]


def caller(server: Server, call: Call) -> Callable[[], bytes]:
    """One keep-alive connection. The reply is read in full, and parsed by nobody."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {"Content-Type": call.content_type, "Content-Encoding": call.encoding}

    def send() -> bytes:
        connection.request("POST", call.target, call.body, headers)
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{call.target}: {response.status} {body[:300]!r}")
        return body

    return send


def peak_mebibytes(server: Server) -> float:
    """The high-water mark on Linux; elsewhere, what is resident now."""
    status = Path(f"/proc/{server.process.pid}/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return psutil.Process(server.process.pid).memory_info().rss / 2**20
