import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import polyfitd
from tests.support.calls import refusal

COLUMNS = {"x": "t", "y": "v", "group": "sensor"}


def lines(count):
    """Interleaved, and series s is v = s + 2t."""
    sensor, t = np.tile(np.arange(count), 3), np.arange(3.0).repeat(count)
    return pl.DataFrame({"sensor": sensor, "t": t, "v": sensor + 2 * t})


def test_more_series_than_a_request_or_one_run_may_hold():
    found = polyfitd.fit_batch(lines(70_000), **COLUMNS, order=1, evaluate={"x": [1]}, markers="keep")
    assert found["id"].cast(int).to_list() == list(range(70_000))
    np.testing.assert_allclose(found["value_1"], np.arange(70_000) + 2)


def test_every_kind_of_table_gives_the_same():
    table = lines(5).with_columns(pl.col("sensor").cast(str), pl.from_epoch(pl.col("t").cast(int)))
    expected, frame = polyfitd.fit_batch(table, **COLUMNS, order=1), table.to_pandas()
    for other in table.lazy(), table.to_arrow(), frame, frame.set_index("t"), frame.assign(note=[1, "a", {}] * 5):
        assert polyfitd.fit_batch(other, **COLUMNS, order=1).equals(expected)
    assert polyfitd.fit_batch(table[:0], **COLUMNS, order=1).columns == expected.columns


def test_lists_of_columns():
    table = lines(2).with_columns(site=pl.lit("north"), w=-pl.col("v"))
    found = polyfitd.fit_batch(table, x="t", y=["v", "w"], group=["site", "sensor"], order=1)
    assert found["c1"].to_list() == pytest.approx([2, 2, -2, -2])
    assert found["id"].n_unique() == 4


def test_refusals():
    assert "polars, pandas or Arrow" in refusal(polyfitd.fit_batch, [1], order=1).detail
    assert "`residuals`" in refusal(polyfitd.fit_batch, lines(1), **COLUMNS, order=1, residuals=True).detail
    assert "ordr" in refusal(polyfitd.fit_batch, lines(1), **COLUMNS, order=1, ordr=1).detail


def test_pandas_needs_neither_pyarrow_nor_the_server():
    program = """
import sys
class Absent:
    def find_spec(name, *_):
        if name in ("pyarrow", "starlette"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
import pandas, polyfitd
t = pandas.date_range("2024-01-01", periods=3, tz="Europe/Paris")
frame = pandas.DataFrame({"g": ["a"] * 3, "t": t, "v": pandas.array([1, None, 5], "Int64")})
print(*polyfitd.fit_batch(frame, x="t", y="v", group="g", order=1)["id", "origin", "c1"].row(0))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed == "a 2023-12-31 23:00:00+00:00 2.0\n"
