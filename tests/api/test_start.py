"""What must be over once the port is open: compiling, and any import on the event loop."""

import pytest

from polyfitd.api.examples import EXAMPLES, TABLE_EXAMPLES
from tests.support.server import Server

WATCHED = """
import sys, threading
from numba.core import event
from polyfitd.api.service import Service
from polyfitd.cli.main import main

class Compilations(event.Listener):
    def on_start(self, event): print("late: compiled", event.data["dispatcher"], flush=True)
    def on_end(self, event): pass

def note_import(name, arguments):
    if name == "import" and threading.current_thread() is threading.main_thread():
        print("late: imported", arguments[0], flush=True)

serve = Service._serve

def watch_from_the_first_request(*arguments):
    Service._serve = serve
    event.register("numba:compile", Compilations())
    sys.addaudithook(note_import)
    return serve(*arguments)

Service._serve = watch_from_the_first_request
main()
"""
TABLES = [
    b"x;y\n1,5;2,5\n2,5;3,5\n3,5;4,7\n",
    b"day,y\n2024-01-01,1\n2024-01-02,2\n2024-01-03,NA\n2024-01-04,5\n",
    "Température,Größe\n1,2\n2,3\n3,5\n".encode("cp1252"),
]


@pytest.fixture(scope="module")
def log():
    with Server(command=("-c", WATCHED)) as server:
        for path, examples in EXAMPLES.items():
            for _, body in examples.values():
                assert server.client.post(path, json=body).status_code == 200
        for path, table in [*TABLE_EXAMPLES.items(), *(("/v1/fit", table) for table in TABLES)]:
            reply = server.client.post(f"{path}?order=1", content=table, headers={"content-type": "text/csv"})
            assert reply.status_code == 200
        return server.log


def test_a_start_with_a_cache_does_not_compile_and_neither_does_any_request(log):
    assert [line for line in log.splitlines() if "compil" in line] == []


def test_the_event_loop_imports_nothing(log):
    assert [line for line in log.splitlines() if "late: imported" in line] == []


def test_a_start_that_compiles_says_so_once():
    cold = (
        "import numba; from polyfitd.api import lifespan; from polyfitd.cli.main import main;"
        "lifespan.load_kernels = lambda: [numba.njit('int64()')(lambda: 1) for _ in range(2)]; main()"
    )
    with Server(command=("-c", cold)) as server:
        assert server.log.count("polyfitd: compiling") == 1
