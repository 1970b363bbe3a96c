"""Time every case beside its peer, and print one table. Arguments choose cases by any part of their names."""

import sys
import time
from contextlib import ExitStack

import numpy as np

from benchmarks.case import Call, Case
from benchmarks.cases import CASES
from benchmarks.measure import Contestant, caller, cpu_seconds, median_seconds, peak_mebibytes
from tests.support.server import Server


def new_servers() -> tuple[Server, Server]:
    return Server(), Server(command=("-m", "benchmarks.peer"))


def print_row(name: str, peer: str, cpu: np.ndarray, elapsed: np.ndarray, memory: str = "") -> None:
    """`cpu` and `elapsed` are seconds: ours, then the peer's."""
    ours, theirs, *waits = (f"{float(f'{seconds * 1000:.3g}'):,g}" for seconds in (*cpu, *elapsed))
    print(
        f"| {name} | {peer} | {ours} | {theirs} | {cpu[1] / cpu[0]:.1f}x | {' / '.join(waits)} | {memory} |", flush=True
    )


def time_start() -> None:
    def seconds(server: Server) -> tuple[float, float]:
        start = time.perf_counter()
        with server:
            return cpu_seconds(server), time.perf_counter() - start

    runs = [[seconds(server) for server in new_servers()] for _ in range(3)]
    print_row("Start to ready", "FastAPI, numpy", *np.median(runs, axis=0).T)


def time_case(case: Case, shared: list[Server]) -> None:
    *jobs, check = case.make()
    with ExitStack() as stack:
        servers = [stack.enter_context(each) for each in new_servers()] if case.measures_memory else shared
        contestants = [
            stack.enter_context(caller(server, job)) if isinstance(job, Call) else Contestant(job, time.process_time)
            for server, job in zip(servers, jobs, strict=True)
        ]
        answers = [contestant.run() for contestant in contestants]
        seconds = median_seconds(contestants)
        check(*answers)
        memory = " / ".join(f"{peak_mebibytes(server):.0f}" for server in servers) if case.measures_memory else ""
        print_row(case.name, case.peer, *seconds.T, memory)


def main(words: list[str]) -> None:
    def is_chosen(name: str) -> bool:
        return not words or any(word.lower() in name.lower() for word in words)

    print("| Job | Peer | polyfitd, CPU ms | Peer, CPU ms | Ratio | Round trip, ms | Peak MiB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    failed = []
    with ExitStack() as stack:
        shared = [stack.enter_context(server) for server in new_servers()]
        for case in (case for case in CASES if is_chosen(case.name)):
            try:
                time_case(case, shared)
            except AssertionError as error:
                failed.append(f"Wrong answer in {case.name}, beside {case.peer}: {error}")
    if is_chosen("start"):
        time_start()
    sys.exit("\n\n".join(failed) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
