"""`polyfitd fit` as a real process: its streams, signals, and Dask on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest
from distributed import Client

import polyfitd

COMMAND = sys.executable, "-m", "polyfitd"
XY = "--order", "2", "--x", "t", "--y", "v"


def start(stack, *arguments, **options):
    process = stack.enter_context(subprocess.Popen(arguments, **options))
    stack.callback(process.kill)
    return process


def wait_for(is_done):
    end = time.monotonic() + 90
    while not is_done():
        assert time.monotonic() < end
        time.sleep(0.01)


def test_version():
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"polyfitd {polyfitd.__version__}\n"


def test_a_refusal_of_standard_input():
    done = subprocess.run([*COMMAND, "fit", "-", *XY], input="t,v\n1,2\n2,3\n3,oops\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("polyfitd: standard input: Line 4, column 'v'")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output(tmp_path, stop):
    pl.DataFrame({"t": np.arange(1e6), "v": np.zeros(10**6)}).write_parquet(data := tmp_path / "a.parquet")
    (output := tmp_path / "fit.json").write_text("old")
    with ExitStack() as stack:
        arguments = *COMMAND, "fit", *[data] * 3000, *XY, "--output", output
        process = start(stack, *arguments, stderr=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)})
        wait_for(lambda: any(tmp_path.glob("polyfitd-*")))
        time.sleep(1.5)  # into the work, of which there is a minute or so
        process.send_signal(stop)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"polyfitd: Stopped.\n", 130)
    assert (sorted(tmp_path.iterdir()), output.read_text()) == ([data, output], "old")


def test_a_write_that_fails_leaves_the_old_output(tmp_path):
    pl.DataFrame({"t": np.arange(1e5), "v": np.arange(1e5)}).write_parquet(data := tmp_path / "a.parquet")
    (output := tmp_path / "fit.csv").write_text("old")
    limited = "sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"
    done = subprocess.run([*limited, *COMMAND, "fit", data, *XY, "--output", output], capture_output=True)
    assert (done.returncode, b"File too large" in done.stderr) == (1, True)
    assert (sorted(tmp_path.iterdir()), output.read_text()) == ([data, output], "old")


@pytest.fixture
def sites(tmp_path):
    """A file, and the coefficients of each of its groups."""
    random = np.random.default_rng(5)
    t = random.uniform(0, 10, 100_000)
    frame = pl.DataFrame({"t": t, "v": t * t + random.normal(3, 1, len(t)), "site": random.integers(0, 3, len(t))})
    frame.write_parquet(tmp_path / "a.parquet")
    groups = frame.partition_by("site")
    return tmp_path / "a.parquet", [np.polynomial.polynomial.polyfit(each["t"], each["v"], 2) for each in groups]


def check(output, coefficients, rows):
    fits = [each["fit"] for each in json.loads(output)["results"]]
    np.testing.assert_allclose([each["coefficients"] for each in fits], coefficients, atol=1e-10)
    assert sum(each["statistics"]["n"] for each in fits) == rows


def test_a_local_cluster(sites):
    path, coefficients = sites
    arguments = *COMMAND, "fit", path, path, *XY, "--group=site", "--scheduler=local"
    done = subprocess.run(arguments, capture_output=True, timeout=120)
    assert done.stderr == b""
    check(done.stdout, coefficients, 200_000)


def test_a_worker_killed_in_mid_job_changes_nothing(sites, tmp_path):
    (path, coefficients), copies, contact = sites, 200, tmp_path / "scheduler.json"
    common = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact
    with ExitStack() as stack:
        start(stack, sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", "0", *common)
        worker = sys.executable, "-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1", *common
        doomed, _ = (start(stack, *worker, "--name", name, "--local-directory", tmp_path) for name in "ab")
        client = stack.enter_context(Client(scheduler_file=str(contact)))
        client.wait_for_workers(2, timeout=90)
        (address,) = (key for key, each in client.scheduler_info()["workers"].items() if each["name"] == "a")
        arguments = *COMMAND, "fit", *[path] * copies, *XY, "--group=site", "--scheduler", client.scheduler.address
        process = start(stack, *arguments, stdout=subprocess.PIPE)
        wait_for(lambda: client.has_what()[address] and client.processing()[address])
        doomed.kill()
        assert process.poll() is None
        check(process.communicate(timeout=120)[0], coefficients, copies * 100_000)
