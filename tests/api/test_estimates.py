"""The estimates that keep long work off the event loop."""

import json

import numpy as np
import polars as pl
import pytest

from polyfitd.api.job import Job
from polyfitd.api.routes import ROUTES
from polyfitd.deadline import Deadline
from polyfitd.settings import Settings

POINTS = {"x": [0.0, 1.0, 2.0], "y": [1.0, 3.0, 2.0]}


def make_job(body, content_type="", query=()):
    route = next(route for route in ROUTES if route.path == "/v1/fit")
    job = Job(route, {"content-type": content_type}, list(query), Settings.model_construct())
    job.body = body
    return job


def arrow_job(columns, compression="uncompressed"):
    body = pl.DataFrame(columns).write_ipc_stream(None, compression=compression).getvalue()
    assert len(body) < 4000
    return make_job(body, "application/vnd.apache.arrow.stream", [("order", "1")])


@pytest.mark.parametrize(
    ("column", "compression"),
    [(np.zeros(500_000), "zstd"), (pl.Series([None] * 500_000), "uncompressed")],
    ids=["compressed", "null"],
)
def test_a_short_arrow_body_is_quick_to_read_only_if_it_unpacks_to_little(column, compression):
    arrow_job(POINTS).read(Deadline())  # the first table loads a library
    assert arrow_job(POINTS).reading_work < 0.001
    assert arrow_job({"x": column, "y": column}, compression).reading_work > 0.01


def test_errors_in_x_are_estimated():
    def work(**columns):
        job = make_job(json.dumps({"points": POINTS | {"sigma": [1, 1, 1], **columns}, "order": 1}).encode())
        job.read(Deadline())
        return job.work

    assert work(x_sigma=[1, 1, 1]) > 2 * work()


def test_no_intercept_is_estimated_as_the_constraint_that_it_is():
    def work(**options):
        job = make_job(json.dumps({"points": POINTS, "order": 2, **options}).encode())
        job.read(Deadline())
        return job.work

    assert work(intercept=False) == work(fixed={"0": 0}) > work()
