"""Growth, refusals, deadlines and overload at the default limits, on loopback. Arguments choose the parts."""

import gzip
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil

from benchmarks.case import MILLION, Call, as_json, points
from benchmarks.cases import CASES
from benchmarks.measure import peak_mebibytes
from tests.support.arrow import arrow_stream
from tests.support.calls import ARROW
from tests.support.containers import expanding
from tests.support.server import Server

SMALL = as_json("/v1/fit", points=[[0, 1], [1, 3], [2, 4]], order=1)
FULL = 127 * 2**20


def post(client: httpx.Client, call: Call, chunked: bool = False) -> httpx.Response:
    pieces = (call.body[start : start + 2**20] for start in range(0, len(call.body), 2**20))
    headers = {"content-type": call.content_type, "content-encoding": call.encoding}
    length = {} if chunked else {"content-length": str(len(call.body))}
    return client.post(call.target, content=pieces, headers=headers | length)


def outcome(response: httpx.Response) -> str:
    return "200" if response.status_code == 200 else f"{response.status_code} {response.json()['code']}"


def report_one(name: str, call: Call, *flags: str, memory_cap: int | None = None) -> None:
    with Server(*flags) as server:
        if memory_cap and sys.platform == "linux":
            psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_DATA, (memory_cap, memory_cap))
        start = time.perf_counter()
        response = post(server.client, call, chunked="chunked" in name)
        seconds = time.perf_counter() - start
        print(f"| {name} | {outcome(response)} | {seconds:.2f} s | {peak_mebibytes(server):.0f} MiB |", flush=True)


def generated(count: int, query: str = "", **options: object) -> Call:
    return as_json(
        f"/v1/fit{query}", generator={"function": "sine", "n": count, "noise": 0.1}, **{"order": 10} | options
    )


def growth() -> None:
    for count in 100_000, MILLION, 5 * MILLION:
        x, y = (values.round(6) for values in points(count))  # so that 5M fit in a body
        report_one(f"JSON, {count:,}", as_json("/v1/fit", points={"x": x, "y": y}, order=10))
        text = "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x.tolist(), y.tolist(), strict=True))
        report_one(f"CSV, {count:,}", Call("/v1/fit?order=10", text.encode(), "text/csv"))
        report_one(f"Arrow, {count:,}", Call("/v1/fit?order=10", arrow_stream({"x": x, "y": y}), ARROW))
    report_one(
        "CSV with markers, 5M", Call("/v1/fit?order=10", re.sub(r"\n0\.1\d*,", "\nNA,", text).encode(), "text/csv")
    )
    report_one("Largest reply, 5M", generated(4_999_000, diagnostics=True))
    report_one("Absolute loss, 5M", generated(5 * MILLION, loss="absolute"))
    report_one("Minimax, 5M", generated(5 * MILLION, loss="minimax"))
    report_one("CSV reply, 5M", generated(5 * MILLION, "?format=csv"))


def fleet() -> None:
    """A million series of five points, with a table in and a table out."""
    x, y = points(5 * MILLION)
    body = arrow_stream({"id": np.arange(5 * MILLION, dtype=np.int32) // 5, "x": x, "y": y})
    for reply in "arrow", "parquet", "csv":
        report_one(f"1M series, {reply} out", Call(f"/v1/fit/batch?order=1&group=id&format={reply}", body, ARROW))


def oversized() -> Iterator[tuple[str, Call]]:
    def filled(start: bytes, item: bytes, end: bytes, size: int = FULL) -> bytes:
        return start + item * (size // len(item)) + end

    yield "300 MiB, declared", Call("/v1/fit", b" " * 300 * 2**20)
    yield "300 MiB, chunked", Call("/v1/fit", b" " * 300 * 2**20)
    yield "1 GiB, gzipped", Call("/v1/fit", gzip.compress(b" " * 2**26) * 16, encoding="gzip")
    yield "66M x", Call("/v1/fit", filled(b'{"order":1,"points":{"y":[],"x":[', b"0,", b"0]}}"))
    yield "22M pairs", Call("/v1/fit", filled(b'{"order":1,"points":[', b"[0,0],", b"[0,0]]}"))
    yield "9M point objects", Call("/v1/fit", filled(b'{"order":1,"points":[', b'{"x":0,"y":0},', b"{}]}"))
    yield "44M series", Call("/v1/fit/batch", filled(b'{"order":1,"series":[', b"{},", b"{}]}"))
    yield "Nesting", Call("/v1/fit", b"[" * FULL)
    yield "33M CSV rows", Call("/v1/fit?order=1", filled(b"x,y\n", b"0,0\n", b""), "text/csv")
    yield "66M CSV columns", Call("/v1/fit?order=1", filled(b"x,y\n", b"0,", b"\n"), "text/csv")
    zeros = np.zeros(40 * MILLION)
    yield "640 MB of Arrow, compressed", Call("/v1/fit?order=1", arrow_stream({"x": zeros, "y": zeros}, "zstd"), ARROW)
    yield "35M values in the reply", generated(5 * MILLION, diagnostics=True, loss="huber")
    chebyshev = {"version": 1, "domain": [-1, 1], "chebyshev_coefficients": [0] * 50 + [1]}
    yield "50M solutions", as_json("/v1/invert", model=chebyshev, y=[0.5] * MILLION)


def refusals() -> None:
    for name, call in oversized():
        report_one(name, call, memory_cap=2**30)


def containers() -> None:
    for name, body, media_type in expanding():
        report_one(name, Call("/v1/fit?order=1", body, media_type), memory_cap=2**30)
    report_one("22M JSON rows", Call("/v1/fit?order=1", b"[" + b"[0,0]," * (FULL // 6) + b"[0,0]]"), memory_cap=2**30)


def deadlines() -> None:
    descent = {"method": "gradient_descent", "gradient_descent": {"epochs": 10**9, "batch_size": 1}}
    for name, options in {
        "closed form": {},
        "auto": {"order": "auto", "selection": {"max_order": 50}},
        "huber": {"loss": "huber"},
        "absolute": {"loss": "absolute"},
        "minimax": {"loss": "minimax"},
        "monotonic": {"monotonic": "increasing"},
        "descent": descent,
        "PNG": {"query": "?format=png"},
    }.items():
        report_one(
            f"max_seconds 0.5, {name}",
            generated(5 * MILLION, **{"order": 50, "residuals": False} | options),
            "--max-seconds=0.5",
        )


def hammer(server: Server, seconds: float, calls: list[Call], clients: int, each_second: Callable[[], None]) -> None:
    end = time.monotonic() + seconds

    def run(calls: list[Call], first: int, pause: float) -> list[tuple[str, float]]:
        results: list[tuple[str, float]] = []
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
            while (start := time.monotonic()) < end:
                try:
                    response = (
                        post(client, calls[(first + len(results)) % len(calls)]) if calls else client.get("/healthz")
                    )
                    result = outcome(response) + " with Retry-After" * ("retry-after" in response.headers)
                except httpx.TransportError as error:
                    result = repr(error)
                results.append((result, time.monotonic() - start))
                time.sleep(1 if result.startswith("503") else pause)
        return results

    with ThreadPoolExecutor(clients + 2) as pool:
        groups = {
            "load": [pool.submit(run, calls, 7 * index, 0) for index in range(clients)],
            "small fits": [pool.submit(run, [SMALL], 0, 0.02)],
            "/healthz": [pool.submit(run, [], 0, 0.02)],
        }
        while time.monotonic() < end:
            time.sleep(1)
            each_second()
    for name, futures in groups.items():
        outcomes, times = zip(*(result for future in futures for result in future.result()), strict=True)
        print(f"{name}: {dict(Counter(outcomes))}; median {np.median(times):.3f} s, slowest {max(times):.3f} s")
    print(f"peak {peak_mebibytes(server):.0f} MiB")


def overload() -> None:
    x, y = points(MILLION)
    with Server() as server:
        hammer(server, 20, [as_json("/v1/fit", points={"x": x, "y": y}, order=10)], 16, lambda: None)


def largest() -> None:
    """The requests that take the most memory, all at once."""
    rows = b'"1.1234567","2.12345678"\n"3.1234567","4.12345678"\n' * 2_490_000
    calls = [
        Call("/v1/fit?order=1", b"x,y\n" + rows, "text/csv"),
        generated(4_999_000, diagnostics=True),
        generated(500_000),
    ]
    with Server() as server:
        hammer(server, 40, calls, 8, lambda: None)


def soak() -> None:
    jobs = (case.make().ours for case in CASES if case.peer != "tuned")
    calls, sizes = [job for job in jobs if isinstance(job, Call)] + [Call("/v1/fit", b"{"), generated(10**9)], []
    with Server() as server:
        hammer(server, 300, calls, 4, lambda: sizes.append(psutil.Process(server.process.pid).memory_info().rss))
    print("median MiB in each minute:", [round(np.median(minute) / 2**20) for minute in np.array_split(sizes, 5)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, fleet, refusals, containers, deadlines, overload, largest, soak)}
    for name in sys.argv[1:] or list(parts)[:-1]:
        parts[name]()
