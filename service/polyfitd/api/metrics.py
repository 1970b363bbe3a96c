"""Prometheus metrics. Every label comes from a fixed set, never from the caller."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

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
_FAILED_SERIES = Counter(
    "polyfitd_failed_series", "Series without a fit, in batches answered with 200", ["code"], registry=_REGISTRY
)
QUEUE_DEPTH = Gauge(
    "polyfitd_queue_depth", "Requests waiting to compute", ["lane"], multiprocess_mode="livesum", registry=_REGISTRY
)
BUFFERED_BYTES = Gauge(
    "polyfitd_buffered_bytes", "Bodies and replies held", ["pool"], multiprocess_mode="livesum", registry=_REGISTRY
)


def record(route: str, method: str, status: int, seconds: float, points: int, refusal: str | None) -> None:
    requests, durations = _series(route, method, status)
    requests.inc()
    durations.observe(seconds)
    if points:
        _POINTS.inc(points)
    if refusal:
        _REFUSALS.labels(refusal).inc()


def record_failed_series(counts: Mapping[str, int]) -> None:
    for code, count in counts.items():
        _FAILED_SERIES.labels(code).inc(count)


def exposition() -> bytes:
    if (folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR")) is None:
        return generate_latest(_REGISTRY)
    if os.name == "posix":  # elsewhere, signal 0 is not a mere question
        _forget_dead_workers(Path(folder))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """A worker that was killed under load would leave its queue and its bytes in the sums for ever."""
    for gauges in folder.glob("gauge_livesum_*.db"):
        try:
            os.kill(int(gauges.stem.rpartition("_")[2]), 0)
        except (ProcessLookupError, PermissionError):
            gauges.unlink(missing_ok=True)


@cache
def _series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(route, method, status), _SECONDS.labels(route)
