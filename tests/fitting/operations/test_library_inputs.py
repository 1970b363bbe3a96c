from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from polyfitd.fitting.dataset import to_dataset
from polyfitd.schemas.fit import fit_options
from tests.support.calls import refusal

DAYS = np.array(["2024-01-01", "NaT", "2024-03-01"], "datetime64[D]")


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3],
        (np.int8(1), np.nan, Decimal(3)),
        np.array([3, 0, np.nan, 0, 1])[::-2],
        np.array([1, np.nan, 3], ">f4"),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        list(np.ma.array([1, 2, 3], mask=[0, 1, 0])),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, pd.NA, 3], dtype=object),
        pl.Series([1, None, 3]),
    ],
)
def test_numbers_arrive_as_arrays_that_the_dataset_owns(values):
    for dataset in to_dataset(values, values), to_dataset(values, values, sigma=values):
        for column in dataset.x, dataset.y:
            np.testing.assert_array_equal(column, np.array([1, np.nan, 3]), strict=True)
            assert column.flags.c_contiguous
            assert column.flags.writeable
            assert not (isinstance(values, np.ndarray) and np.shares_memory(column, values))


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.astype("datetime64[M]"),
        DAYS.astype("datetime64[ns]"),
        list(DAYS),
        np.ma.array(DAYS[[0, 0, 2]], mask=[0, 1, 0]),
        np.ma.array(["2024-01-01", "junk", "2024-03-01"], mask=[0, 1, 0]),
        [date(2024, 1, 1), None, datetime(2024, 3, 1, 2, tzinfo=timezone(timedelta(hours=2)))],
        pd.Series(DAYS).dt.tz_localize(UTC).dt.tz_convert("Asia/Tokyo"),
        list(pd.Series(DAYS)),
        pd.Series(["2024-01-01", None, "2024-03-01"]),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime).dt.convert_time_zone("Asia/Tokyo"),
        pl.Series(["2024-01-01", None, "2024-03-01"]),
    ],
)
def test_times_arrive_in_utc(times):
    np.testing.assert_array_equal(to_dataset(times, range(3)).x, DAYS.astype("datetime64[us]"), strict=True)


@pytest.mark.parametrize(
    ("x", "y", "pointer", "cause"),
    [
        (np.ones((2, 1)), np.ones((2, 1)), "/x", "shape (2, 1)"),
        (np.ones(2), np.ones(3), "/y", "3 values"),
        ([1, 2], 3.0, "/y", "float"),
        ([1, 2], None, "/y", "required"),
        ([1, 2], np.ones(2, bool), "/y", "bool"),
        ([1, 2], [1, True], "/y/1", "true"),
        ([1, 2], [1, np.True_], "/y/1", "bool"),
        ([1, 2], np.ones(2, complex), "/y", "complex"),
        ([1, 2], [1, np.complex128(2)], "/y/1", "complex"),
        ([1, 2], np.array(["1", "2"]), "/y/0", "'1'"),
        ([1, 2], [1, 10**400], "/y/1", "number"),
        (["a", "b"], [1, 2], "/x/0", "ISO 8601"),
        (np.arange(2).astype("timedelta64[s]"), [1, 2], "/x", "timedelta"),
        (np.array([0, 2**58]).astype("datetime64[s]"), [1, 2], "/x/1", "9999"),
        (np.arange(2).astype("datetime64[ns]"), [1, 2], "/x", "microsecond"),
    ],
)
def test_bad_columns_are_refused_by_name(x, y, pointer, cause):
    found = refusal(to_dataset, x, y)
    assert isinstance(found, ValueError)
    assert found.errors[0][0] == pointer
    assert cause in found.detail


def test_options_take_the_types_of_python_and_numpy():
    options = fit_options(
        {
            "order": np.int64(2),
            "bands": np.True_,
            "origin": date(2024, 1, 1),
            "fixed": {1: np.float32(0.5)},
            "through": ((DAYS[2], 1),),
            "evaluate": {"x": pd.Series(DAYS[::2])},
            "invert": {"y": (1, 2)},
        }
    )
    assert (options.order, options.bands, options.held) == (2, True, {1: 0.5})
    assert (options.origin.isoformat(), options.through[0][0].isoformat()[:10]) == ("2024-01-01T00:00:00", "2024-03-01")
    assert (options.evaluate.x == DAYS[::2]).all()
    assert options.invert.y.tolist() == [1, 2]


def test_remembered_options_tell_true_from_one():
    assert fit_options({"order": 1, "bands": True}) is fit_options({"order": 1, "bands": True})
    assert refusal(fit_options, {"order": True, "bands": True}).errors[0][0] == "/order"
    assert refusal(fit_options, {"order": 1, "bands": 1}).errors[0][0] == "/bands"
