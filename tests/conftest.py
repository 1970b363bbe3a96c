import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def server():
    # A zone far from UTC shows up any use of local time.
    with Server(environment={"TZ": "Pacific/Auckland"}) as running:
        yield running


@pytest.fixture
def client(server):
    return server.client
