"""`polyfitd fit` on a folder of Parquet files, against `dask.array.linalg.lstsq`. Each is a process, on every core.

python -m benchmarks.files [MILLIONS_OF_ROWS ...]
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TRUTH, NOISE = np.array([1.0, -2.0, 0.5, 0.25]), 0.1
FILE_ROWS, GROUP_ROWS = 10_000_000, 1_000_000
LEAST_SPEED_UP, MOST_MEBIBYTES, JUDGED_FROM_ROWS = 2, 600, 200_000_000


def write_files(folder: Path, rows: int) -> None:
    random, schema = np.random.default_rng(1), pa.schema({"t": pa.float64(), "v": pa.float64()})
    for start in range(0, rows, FILE_ROWS):
        with pq.ParquetWriter(folder / f"{start:012}.parquet", schema, use_dictionary=False) as writer:
            for _ in range(min(FILE_ROWS, rows - start) // GROUP_ROWS):
                t = random.uniform(-3, 5, GROUP_ROWS)
                v = np.polynomial.polynomial.polyval(t, TRUTH) + random.normal(0, NOISE, GROUP_ROWS)
                writer.write_table(pa.table({"t": t, "v": v}))


def peer(folder: Path) -> None:
    """One task reads each row group, with no data frame in between, and the chunks' sizes are known beforehand."""
    import dask
    import dask.array as da

    def block(path: Path, group: int) -> np.ndarray:
        t, v = (column.to_numpy() for column in pq.ParquetFile(path).read_row_group(group).columns)
        return np.array([np.ones_like(t), t, t * t, t * t * t, v]).T

    blocks = [
        da.from_delayed(dask.delayed(block)(path, group), (GROUP_ROWS, 5), float)
        for path in sorted(folder.iterdir())
        for group in range(pq.ParquetFile(path).num_row_groups)
    ]
    rows = da.concatenate(blocks)
    print(json.dumps({"coefficients": da.linalg.lstsq(rows[:, :4], rows[:, 4])[0].compute().tolist()}))


def run(*arguments: object) -> tuple[np.ndarray, float, float, float]:
    """The coefficients, elapsed seconds, CPU seconds and peak MiB of a Python process, from its start."""
    start, environment = time.perf_counter(), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    coefficients = np.array(json.loads(output)["coefficients"])
    return coefficients, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, mebibytes


def compare(rows: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="polyfitd-") as folder:
        if shutil.disk_usage(folder).free < 20 * rows:
            sys.exit(f"{rows:,} rows need {20 * rows / 1e9:.1f} GB in {folder}. Set TMPDIR, or ask for fewer.")
        write_files(Path(folder), rows)
        command = "-m", "polyfitd", "fit", folder, "--order", 3, "--x", "t", "--y", "v"
        run(*command, "--max-rows", 2 * GROUP_ROWS)  # a first run compiles the kernels
        ours, seconds, cpu, mebibytes = run(*command)
        theirs, peer_seconds, peer_cpu, peer_mebibytes = run("-m", "benchmarks.files", "peer", folder)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    np.testing.assert_allclose(ours, TRUTH, rtol=0, atol=10 * NOISE / np.sqrt(rows))
    print(
        f"{rows // 10**6}M rows: polyfitd {seconds:.1f} s, {cpu:.1f} s of CPU, {mebibytes:.0f} MiB, "
        f"{rows / cpu / 1e6:.1f}M rows a second per core; Dask {peer_seconds:.1f} s, {peer_cpu:.1f} s of CPU, "
        f"{peer_mebibytes:.0f} MiB; {peer_seconds / seconds:.1f}x",
        flush=True,
    )
    return mebibytes < MOST_MEBIBYTES and (rows < JUDGED_FROM_ROWS or peer_seconds >= LEAST_SPEED_UP * seconds)


def summary_bytes() -> int:
    from polyfitd.deadline import Deadline
    from polyfitd.fitting.dataset import to_dataset
    from polyfitd.fitting.summaries import Summaries
    from polyfitd.schemas.fit import fit_options

    x = np.linspace(0, 1, 1000)
    return len(pickle.dumps(Summaries.of(to_dataset(x, np.exp(x)), fit_options({"order": 3}), Deadline())))


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        peer(Path(sys.argv[2]))
    else:
        are_met = [compare(int(millions) * 10**6) for millions in sys.argv[1:] or (20, 200)]
        print(f"One summary of order 3, pickled: {summary_bytes():,} bytes")
        sys.exit(0 if all(are_met) else f"The targets are {LEAST_SPEED_UP}x and {MOST_MEBIBYTES} MiB; one was missed.")
