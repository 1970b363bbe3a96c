"""Requests from bytes to bytes, with no server in between."""

import json
from pathlib import Path

import numpy as np
import pytest

from polyfitd.api.job import Job
from polyfitd.api.limits import too_much_work
from polyfitd.api.routes import ROUTES
from polyfitd.deadline import Deadline, OutOfTime
from polyfitd.refusal import Refusal
from polyfitd.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
ARROW = "application/vnd.apache.arrow.stream"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is absent")


def send(path, body, query=None, headers=None, **limits):
    route = next(route for route in ROUTES if route.path == path)
    settings = Settings.model_construct(**limits)
    job = Job(route, headers or {}, [(name, str(value)) for name, value in (query or {}).items()], settings)
    job.body = body if isinstance(body, bytes) else json.dumps(body, default=lambda array: array.tolist()).encode()
    deadline = Deadline(settings.max_seconds)
    try:
        job.read(deadline)
        return job.answer(deadline)
    except OutOfTime:
        raise too_much_work(settings.max_seconds) from None


def call(path, body, query=None, headers=None, **limits):
    return json.loads(b"".join(send(path, body, query, headers, **limits).pieces))


def fit(x, y, order, weights=None, sigma=None, **options):
    return call("/v1/fit", {"points": {"x": x, "y": y, "weights": weights, "sigma": sigma}, "order": order, **options})


def fit_table(table, content_type="text/csv", path="/v1/fit", **query):
    body = table.encode() if isinstance(table, str) else table
    return call(path, body, {"order": 1, **query}, {"content-type": content_type})


def refusal(function, /, *arguments, **keywords):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **keywords)
    return caught.value


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def noisy_cubic(count=40, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 3, count)
    return x, 1 + 2 * x - 1.5 * x**2 + 0.5 * x**3 + noise * random.standard_normal(count)
