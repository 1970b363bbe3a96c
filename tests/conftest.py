import os

# Before numpy and numba load. The tests' servers inherit both.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["NUMBA_BOUNDSCHECK"] = "1"

import pytest

from polyfitd.numerics.kernels.compiler import load_kernels
from tests.support.server import Server


@pytest.fixture(scope="session", autouse=True)
def _compiled_once():
    load_kernels()


@pytest.fixture(scope="session")
def server():
    # A zone far from UTC shows up any use of local time.
    with Server(environment={"TZ": "Pacific/Auckland"}) as running:
        yield running


@pytest.fixture
def client(server):
    return server.client
