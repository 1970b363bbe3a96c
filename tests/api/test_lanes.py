"""Who waits for whom. The large lane is held by a ticket of the test's own, or by an endless descent."""

import gzip
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from polyfitd.api import lanes
from polyfitd.api.buffers import Pool
from polyfitd.api.job import Job
from polyfitd.api.lanes import Lanes, Turn
from polyfitd.api.routes import ROUTES
from polyfitd.deadline import OutOfTime
from polyfitd.settings import Settings
from tests.api.test_limits import ENDLESS, SINE, begin_upload
from tests.support.calls import ARROW
from tests.support.server import Server


class Scene:
    def __init__(self, monkeypatch):
        self.lanes, self.long_job, self.now = Lanes(Pool("large", 1)), threading.Event(), 0.0
        self.lanes.large.join(self.long_job)
        monkeypatch.setattr(lanes, "monotonic", lambda: self.now)
        self.turn = Turn(30, self.lanes)
        self.turn.expect_work(0.01)

    def start_and_see_it_wait(self, step):
        self.outcome = ThreadPoolExecutor(1).submit(step)
        while len(self.lanes.large._tickets) < 2:
            assert not self.outcome.done()
            time.sleep(0.001)
        assert not self.lanes.modest._tickets


@pytest.fixture
def scene(monkeypatch):
    scene = Scene(monkeypatch)
    yield scene
    scene.turn.abandon()


def test_work_past_its_turn_waits_for_the_large_lane_and_is_not_charged_for_that(scene):
    scene.now = 10
    scene.start_and_see_it_wait(scene.turn.check)
    scene.now = 35
    scene.lanes.large.leave(scene.long_job)
    scene.outcome.result(10)
    scene.now = 54
    scene.turn.check()
    scene.now = 56
    with pytest.raises(OutOfTime):
        scene.turn.check()


def test_waiting_ends_when_the_caller_leaves(scene):
    scene.now = 10
    scene.start_and_see_it_wait(scene.turn.check)
    scene.turn.abandon()
    assert isinstance(scene.outcome.exception(10), OutOfTime)


def test_a_full_large_lane_turns_work_away_with_no_refusal_that_a_solver_could_catch(scene):
    for _ in range(scene.lanes.large.places - 1):
        scene.lanes.large.join(threading.Event())
    scene.now = 10
    with scene.turn.without_waiting():
        scene.turn.check()
    with pytest.raises(OutOfTime):
        scene.turn.check()
    assert scene.turn.fault.code == "overloaded"


def packed_arrow():
    table, sink = pa.table({"x": [0.0] * 10**6, "y": [0.0] * 10**6}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return {"content-type": ARROW}, [("order", "0")], sink.getvalue().to_pybytes()


def gzip_that_ends_small():
    body = gzip.compress(b"x,y\n" + b"0.0000,0.0000\n" * (10**6 - 1)) + gzip.compress(b"0,0\n")
    return {"content-type": "text/csv", "content-encoding": "gzip"}, [("order", "0")], body


@pytest.mark.parametrize("request_parts", [packed_arrow, gzip_that_ends_small])
def test_a_body_that_proves_large_waits_for_the_large_lane(scene, request_parts):
    headers, query, body = request_parts()
    job = Job(ROUTES[0], headers, query, Settings.model_construct())
    job.body = body
    scene.start_and_see_it_wait(lambda: job.read(scene.turn))
    scene.lanes.large.leave(scene.long_job)
    scene.outcome.result(30)
    assert job.points == 10**6


def test_short_work_is_answered_while_a_long_job_runs():
    ten = {"points": {"x": list(range(10)), "y": [0, 1, 4, 8, 17, 25, 35, 50, 64, 80]}}
    descent = {"method": "gradient_descent", "gradient_descent": {"optimizer": "plain"}}
    long_job = json.dumps(ENDLESS | {"generator": {"function": "sine", "n": 1_100_000}}).encode()
    with Server("--max-seconds=1000") as server, begin_upload(server, len(long_job), long_job):
        for body in ten | {"order": "auto", "through": [[0, 0]]}, SINE | descent, SINE | {"loss": "bisquare"}:
            assert server.client.post("/v1/fit", json=body, timeout=30).status_code == 200
        assert server.log.count("route=/v1/fit ") <= 3  # the long job has not ended
