import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from tests.support.calls import call, noisy_cubic, refusal
from tests.support.server import Server

SMALL = {"points": [[0, 1], [1, 3]], "order": 1}
SINE = {"generator": {"function": "sine", "noise": 0.1}, "order": 3}
ENDLESS = SINE | {"method": "gradient_descent", "gradient_descent": {"epochs": 10**12, "learning_rate": 1e-30}}
MANY = list(range(20_000))


@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        ("/v1/fit", {"points": {"x": MANY, "y": MANY}, "order": 1}, "max_points"),
        ("/v1/fit", {"points": [[0, 0]] * 101, "order": 1}, "max_points"),
        ("/v1/fit", {"points": [{"x": 0, "y": 0}] * 20_000, "order": 1}, "max_points"),
        ("/v1/fit", SINE | {"generator": {"function": "sine", "n": 10**15}}, "max_points"),
        ("/v1/generate", {"function": "sine", "n": 101}, "max_points"),
        ("/v1/fit/batch", {"series": [{"id": i, "points": [[0, 0]] * 60} for i in "ab"], "order": 0}, "max_points"),
        ("/v1/fit/batch", {"series": [{"id": str(i), "points": []} for i in range(101)], "order": 0}, "max_series"),
        ("/v1/fit", SMALL | {"evaluate": {"x": [1]}}, "max_samples"),
        ("/v1/evaluate", {"coefficients": [1], "x": MANY[:101]}, "max_samples"),
        ("/v1/invert", {"coefficients": [0, 1], "y": MANY}, "max_samples"),
        ("/v1/fit", SMALL, "max_reply_values"),
        ("/v1/invert", {"coefficients": [0, 0, 1], "y": [1] * 17}, "max_reply_values"),
    ],
)
def test_each_limit_is_named(path, body, limit):
    found = refusal(call, path, body, **{limit: 100})
    assert found.code == "too_large"
    assert limit in found.detail


def test_a_request_at_the_limit_is_served():
    x, y = noisy_cubic(20_000)
    for points in {"x": x, "y": y}, np.column_stack((x, y)):
        assert (
            call("/v1/fit", {"points": points, "order": 1}, max_points=20_000, max_samples=100)["statistics"]["n"]
            == 20_000
        )


@pytest.mark.parametrize(
    ("options", "query"),
    [({}, {}), ({}, {"format": "png"}), ({"order": "auto"}, {}), ({"monotonic": "increasing"}, {})]
    + [({"loss": loss}, {}) for loss in ("huber", "absolute", "minimax")],
)
def test_the_deadline_stops_every_method(options, query):
    assert refusal(call, "/v1/fit", SINE | options, query, max_seconds=1e-9).code == "too_much_work"


@pytest.fixture(scope="module")
def tight():
    limits = {"max-body-bytes": 2_000_000, "max-buffered-bytes": 2_000_000, "max-seconds": 0.5, "stall-seconds": 0.5}
    with Server(*(f"--{name}={value}" for name, value in limits.items())) as server:
        yield server


def begin_upload(server, declared, sent, header=b"Host: test"):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(b"POST /v1/fit HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n" % (header, declared) + sent)
    return connection


@pytest.mark.parametrize("way", ["declared", "chunked", "compressed"])
def test_a_body_past_the_limit_is_refused_without_a_reset(tight, way):
    body = b" " * 20_000_000
    content = {"declared": body, "chunked": iter([body]), "compressed": gzip.compress(body)}[way]
    response = tight.client.post(
        "/v1/fit", content=content, headers={"content-encoding": "gzip"} if way == "compressed" else {}
    )
    assert (response.status_code, response.json()["code"]) == (413, "too_large")


def test_a_stalled_upload_gets_408(tight):
    with begin_upload(tight, 100, b"{") as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 408")


def would_refuse(server, length):
    with begin_upload(server, length, b"", b"Expect: 100-continue") as connection:
        return connection.recv(4096).startswith(b"HTTP/1.1 503")


def test_full_buffers_refuse_large_bodies_and_serve_small_ones():
    large = json.dumps(SMALL).encode().ljust(1_000_000)
    with Server("--max-body-bytes=2000000", "--max-buffered-bytes=2000000") as server:
        with begin_upload(server, 2_000_000, b" " * 1_999_999):
            assert any(would_refuse(server, len(large)) for _ in range(1000))
            refused = server.client.post("/v1/fit", content=large)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert server.client.post("/v1/fit", json=SMALL).status_code == 200
        assert any(server.client.post("/v1/fit", content=large).status_code == 200 for _ in range(100))


def test_an_unread_reply_holds_back_large_work_only():
    request = b'{"function": "sine", "n": 1000000}'
    with Server("--max-body-bytes=2000000", "--max-buffered-bytes=2000000") as server:
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as unread:
            unread.sendall(b"POST /v1/generate HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(request), request))
            assert unread.recv(12) == b"HTTP/1.1 200"
            assert server.client.post("/v1/generate", content=request).status_code == 503
            assert server.client.post("/v1/fit?format=csv", json=SMALL).status_code == 200
        assert any(server.client.post("/v1/generate", content=request).status_code == 200 for _ in range(20))


def test_endless_work_is_stopped_or_turned_away_while_small_fits_go_on(tight):
    with ThreadPoolExecutor(6) as pool:
        endless = [
            pool.submit(httpx.post, f"{tight.url}/v1/fit", json=ENDLESS, timeout=60, trust_env=False) for _ in range(6)
        ]
        assert tight.client.post("/v1/fit", json=SMALL).status_code == 200
        assert {each.result().json()["code"] for each in endless} == {"too_much_work", "overloaded"}


def test_endless_work_leaves_the_modest_lane_and_stops_when_its_caller_does():
    body = json.dumps(ENDLESS).encode()
    with Server("--max-seconds=1000") as server:
        with begin_upload(server, len(body), body), begin_upload(server, len(body), body):
            assert server.client.post("/v1/fit", json=SINE | {"loss": "huber"}).status_code == 200
        assert server.client.post("/v1/generate", json={"function": "sine", "n": 1_100_000}).status_code == 200
        assert server.log.count("status=499") == 2


def test_work_that_outlasts_the_shutdown_is_turned_away():
    body = json.dumps(ENDLESS).encode()
    with Server("--shutdown-seconds=1") as server, begin_upload(server, len(body), body) as in_flight:
        server.client.get("/healthz")
        server.process.terminate()
        assert in_flight.recv(4096).startswith(b"HTTP/1.1 503")
        assert server.process.wait(30) == 0


def test_sigterm_fails_readiness_and_finishes_what_is_in_flight():
    body = json.dumps(SMALL).encode()
    with Server("--drain-seconds=2") as server, begin_upload(server, len(body), body[:5]) as in_flight:
        server.process.terminate()
        assert any(server.client.get("/readyz").status_code == 503 for _ in range(200))
        assert server.client.get("/healthz").status_code == 200
        while "Shutting down" not in server.log:
            time.sleep(0.05)
        in_flight.sendall(body[5:])
        assert in_flight.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.process.wait(30) == 0
