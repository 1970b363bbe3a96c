"""Prometheus metrics. Every label comes from a fixed set, never from the caller."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

_BUCKETS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
_REGISTRY = CollectorRegistry()
_REQUESTS = Counter("polyfitd_requests", "Requests answered", ["route", "method", "status"], registry=_REGISTRY)
_SECONDS = Histogram(
    "polyfitd_request_duration_seconds",
    "From the headers to the end of the reply",
    ["route"],
    buckets=_BUCKETS,
    registry=_REGISTRY,
)
_POINTS = Counter("polyfitd_points", "Points in the requests answered with 200", registry=_REGISTRY)
_REFUSALS = Counter("polyfitd_refusals", "Requests refused", ["code"], registry=_REGISTRY)


def record(route: str, method: str, status: int, seconds: float, points: int, refusal: str | None) -> None:
    requests, durations = _series(route, method, status)
    requests.inc()
    durations.observe(seconds)
    if points:
        _POINTS.inc(points)
    if refusal:
        _REFUSALS.labels(refusal).inc()


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


@cache
def _series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(route, method, status), _SECONDS.labels(route)
