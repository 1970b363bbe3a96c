"""Time every case beside its peer, and print one table. Arguments choose cases by any part of their names."""

import json
import sys
import time

import numpy as np

from benchmarks.cases import CASES, MILLION, Case, points
from benchmarks.measure import caller, median_seconds, peak_mebibytes
from polyfitd.deadline import Deadline
from polyfitd.numerics.linear.constraints import Constraints, Parameterisation
from polyfitd.numerics.linear.design import Design
from polyfitd.numerics.solvers.least_squares import least_squares, reduce
from tests.support.server import Server


def peer_server() -> Server:
    return Server(command=("-m", "benchmarks.peer"))


def print_row(name: str, peer: str, ours: float, theirs: float, memory: str = "") -> None:
    ours_ms, theirs_ms = (f"{float(f'{seconds * 1000:.3g}'):,g}" for seconds in (ours, theirs))
    print(f"| {name} | {peer} | {ours_ms} | {theirs_ms} | {theirs / ours:.1f}x | {memory} |", flush=True)


def time_solver() -> None:
    x, y = points(MILLION)

    def ours() -> np.ndarray:
        design = Design.of(x, y, 10, Deadline())
        return least_squares(design, reduce(design, Parameterisation(design, 10, Constraints()))).residuals

    def theirs() -> np.ndarray:
        return y - np.polyval(np.polyfit(x, y, 10), x)

    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    print_row("Solver alone, 1M points, order 10", "polyfit, polyval", *median_seconds(ours, theirs))


def time_start() -> None:
    def seconds(server: Server) -> float:
        start = time.perf_counter()
        with server:
            return time.perf_counter() - start

    runs = [(seconds(Server()), seconds(peer_server())) for _ in range(5)]
    print_row("Start to ready", "FastAPI, numpy", *np.median(runs, axis=0))


def require_same_job(case: Case, ours: bytes, theirs: bytes) -> None:
    """Our fit must be as close as the peer's, or the race means nothing."""
    if ours.startswith(b"{") and "residuals" in (reply := json.loads(ours)):
        errors = [np.abs(each["residuals"]).mean() for each in (reply, json.loads(theirs))]
        if errors[0] > 1.01 * errors[1] + 1e-6 or (errors[0] <= 1e-6 < errors[1]):
            raise RuntimeError(f"{case.name}: the mean errors differ: {errors}")


def time_case(case: Case) -> None:
    """Fresh processes, so that the peak memory is this case's own."""
    our_call, their_call = case.make()
    with Server() as server, peer_server() as peer:
        ours, theirs = caller(server, our_call), caller(peer, their_call)
        require_same_job(case, ours(), theirs())
        seconds = median_seconds(ours, theirs)
        print_row(case.name, case.peer, *seconds, f"{peak_mebibytes(server):.0f} / {peak_mebibytes(peer):.0f}")


def main(words: list[str]) -> None:
    def is_chosen(name: str) -> bool:
        return not words or any(word.lower() in name.lower() for word in words)

    print("| Job | Peer | polyfitd, ms | Peer, ms | Ratio | Peak MiB, ours / peer |\n|---|---|--:|--:|--:|--:|")
    if is_chosen("solver"):
        time_solver()
    for case in CASES:
        if is_chosen(case.name):
            time_case(case)
    if is_chosen("start"):
        time_start()


if __name__ == "__main__":
    main(sys.argv[1:])
