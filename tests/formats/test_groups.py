"""A table's rows are sorted into series, and each series is judged as if it had been sent alone."""

import numpy as np
import polars as pl
import pytest

from polyfitd.deadline import Deadline
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.dataset import to_dataset
from polyfitd.schemas.table import TableOptions
from tests.support.calls import refusal


def dataset(most_series=1000, lines=None, **columns):
    cells = {role: pl.Series(values) for role, values in columns.items()}
    table = Table(cells, {role: role for role in cells}, lambda row: f"Row {row if lines is None else lines[row]}")
    return to_dataset(table, TableOptions(), ReadLimits(Deadline(), 10**6, 10**6, 10**6, most_series))


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Int64, pl.Float64])
@pytest.mark.parametrize("together", [False, True])
def test_series_keep_the_order_of_the_table(kind, together):
    numbers = np.random.default_rng(0).integers(0, 300, 2000)
    numbers = -np.sort(numbers) if together else numbers
    names = pl.Series(numbers).cast(pl.String).cast(kind)
    expected = {}
    for row, name in enumerate(names.cast(pl.String)):
        expected.setdefault(name, []).append(row)
    found = dataset(len(expected), x=np.arange(2000.0), y=np.zeros(2000), group=names)
    assert list(found.ids) == list(expected)
    assert found.ids[np.int64(3)] == list(expected)[3]
    assert [rows.tolist() for rows in np.split(found.x, found.offsets[1:-1])] == list(expected.values())
    assert found.source.blame("y", 1000, "bad").detail.startswith(f"Row {found.x[1000]:.0f},")
    assert refusal(dataset, len(expected) - 1, x=numbers, y=numbers, group=names).code == "too_large"


@pytest.mark.parametrize("most_series", [2, 10])
def test_spaces_around_a_name_make_no_new_series(most_series):
    found = dataset(most_series, x=[1, 2, 3, 4], y=[0, 0, 0, 0], group=["a", "b ", " a", "b"])
    assert (list(found.ids), found.x.tolist(), found.offsets.tolist()) == (["a", "b"], [1, 3, 2, 4], [0, 2, 4])


@pytest.mark.parametrize("names", [["a", "b", "a", " ", None], [1, 2, 1, None, None], [1, 1, 2, None, 3]])
def test_the_first_row_with_no_group_is_named(names):
    assert refusal(dataset, x=range(5), y=range(5), group=names).detail.startswith("Row 3,")


def test_names_with_equal_hashes_stay_apart(monkeypatch):
    real, clashes = pl.Series.hash, [pl.Series([7] * 4, dtype=pl.UInt64)]
    monkeypatch.setattr(pl.Series, "hash", lambda cells, seed: clashes.pop() if clashes else real(cells, seed))
    assert list(dataset(x=range(4), y=range(4), group=list("abab")).ids) == ["a", "b"]


def test_each_series_has_the_fault_that_it_would_have_alone():
    random, count = np.random.default_rng(1), 1200
    groups = random.integers(0, 200, count)
    odd = random.choice(["-999", "99.9", "9999", "-99", "oops", "NA", "5000", "-80"], count)
    y = np.where(random.random(count) < 0.25, odd, random.integers(0, 90, count).astype(str))
    seconds = np.where(groups % 20, np.arange(count), 0) * 10**9 + random.integers(0, 10**6, count)
    x = seconds.astype("datetime64[ns]")
    batch = dataset(x=x, y=y, group=groups)
    for series, name in enumerate(batch.ids):
        rows = np.flatnonzero(groups == int(name))
        alone = {"lines": rows, "x": x[rows], "y": y[rows]}
        if series in batch.faults:
            assert batch.faults[series].detail.startswith(refusal(dataset, **alone).detail.split("If the line")[0])
        else:
            assert not dataset(**alone).faults
    details = " ".join(fault.detail for fault in batch.faults.values())
    assert all(cause in details for cause in ("not a number", "microsecond", "stands far"))
    assert len(batch.faults) < len(batch.ids)
