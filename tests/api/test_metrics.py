"""Failed series, queues and buffers at /metrics, with one worker and summed over two."""

import socket
import time
from contextlib import ExitStack

import orjson
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import Server

ENDLESS = {
    "generator": {"function": "sine", "n": 2_000_000},
    "order": 10,
    "method": "gradient_descent",
    "gradient_descent": {"epochs": 10**9, "batch_size": 1},
}


@pytest.fixture(scope="module", params=[1, 2])
def workers(request):
    return request.param


@pytest.fixture(scope="module")
def watched(workers):
    with Server(f"--workers={workers}") as running:
        yield running


def read(server, name):
    """By the value of its one label."""
    families = text_string_to_metric_families(server.client.get("/metrics", headers={"connection": "close"}).text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"polyfitd_{name}"]
    return {label: sample.value for sample in samples for label in sample.labels.values()}


def wait_for(server, name, *allowed):
    end = time.monotonic() + 20
    while (found := read(server, name)) not in allowed:
        assert time.monotonic() < end, found
        time.sleep(0.02)


def begin(server, body, length=None):
    """A request whose reply nobody reads."""
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall(b"POST /v1/fit HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % (length or len(body)) + body)
    return connection


@pytest.mark.parametrize("reply", ["json", "csv", "arrow"])
def test_failed_series_are_counted_by_code(watched, reply):
    points = [[[0, 1], [1, 3]], [[0, 1]], [], "text"]
    body = {"order": 1, "series": [{"id": str(index), "points": each} for index, each in enumerate(points)]}
    before = read(watched, "failed_series_total")
    for _ in range(5):
        watched.client.post(f"/v1/fit/batch?format={reply}", json=body, headers={"connection": "close"})
    added = {"too_few_points": 10, "invalid_request": 5}
    wait_for(watched, "failed_series_total", {code: before.get(code, 0) + count for code, count in added.items()})


def test_queue_depth_counts_those_that_wait(watched, workers):
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(begin(watched, orjson.dumps(ENDLESS)))
        # One computes in each worker that got any.
        wait_for(watched, "queue_depth", {"modest": 0, "large": 4}, {"modest": 0, "large": 5 - workers})
    wait_for(watched, "queue_depth", {"modest": 0, "large": 0})


def test_buffered_bytes_are_those_that_have_arrived(watched):
    with begin(watched, b" " * 100_000, 200_000), ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(begin(watched, b" " * 700_000, 10**6))
        wait_for(watched, "buffered_bytes", {"small": 100_000, "large": 2_800_000})
    wait_for(watched, "buffered_bytes", {"small": 0, "large": 0})


def test_a_killed_worker_leaves_nothing_in_the_sums():
    with Server("--workers=2", "--stall-seconds=60") as server, begin(server, b" " * 700_000, 10**6) as upload:
        wait_for(server, "buffered_bytes", {"small": 0, "large": 700_000})
        for worker in psutil.Process(server.process.pid).children():
            if any(each.raddr == upload.getsockname() for each in worker.net_connections()):
                worker.kill()
        wait_for(server, "buffered_bytes", {"small": 0, "large": 0})
