import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from tests.support.arrow import arrow_stream
from tests.support.calls import ARROW, call, fit_table, refusal

NUMERIC = [pa.int8(), pa.uint64(), pa.float16(), pa.float32(), pa.float64(), pa.string()]


def fit_arrow(columns, **query):
    return fit_table(arrow_stream(columns), ARROW, **query)


@pytest.mark.parametrize("kind", [*NUMERIC, pa.decimal128(25, 2)], ids=str)
def test_any_numeric_type(kind):
    reply = fit_arrow({"a": pa.array([1, 2, 3, 4]).cast(kind), "b": pa.array([3, 5, None, 9]).cast(kind)})
    assert (reply["coefficients"], reply["residuals"], reply["columns"]) == (
        [1, 2],
        [0, 0, None, 0],
        {"x": "a", "y": "b"},
    )


@pytest.mark.parametrize(
    "x",
    [
        *(pa.array([date(2024, 2, 28), date(2024, 3, 1)], kind) for kind in (pa.date32(), pa.date64())),
        *(
            pa.array([datetime(2024, 2, 28, tzinfo=UTC), datetime(2024, 3, 1, tzinfo=UTC)], pa.timestamp(unit, zone))
            for unit, zone in (("s", None), ("ms", "UTC"), ("us", "Asia/Tokyo"), ("ns", "+05:30"))
        ),
        pa.array(["2024-02-28", "2024-03-01"]).dictionary_encode(),
    ],
    ids=lambda x: str(x.type),
)
def test_any_time_type(x):
    reply = fit_arrow({"x": x, "y": [Decimal("1.5"), Decimal("5.5")]})
    assert (reply["origin"], reply["coefficients"]) == ("2024-02-28T00:00:00Z", [1.5, 2])


@pytest.mark.parametrize("x", [[timedelta(0), timedelta(minutes=1)], [time(0, 0), time(0, 1)]])
def test_durations_and_times_of_day_count_in_seconds(x):
    assert fit_arrow({"x": x, "y": [0, 120]})["coefficients"] == [0, 2]


def test_groups_may_be_numbers():
    reply = fit_arrow({"x": [0, 0, 1, 1], "y": [1, 2, 2, 4], "id": [7, 3, 7, 3]}, path="/v1/fit/batch", group="id")
    assert [(each["id"], each["fit"]["coefficients"]) for each in reply["results"]] == [("7", [1, 1]), ("3", [2, 2])]


@pytest.mark.parametrize("compression", ["zstd", "lz4"])
def test_a_stream_is_bounded_by_its_decoded_size(compression):
    body = arrow_stream({"x": np.arange(50_000) % 2, "y": np.zeros(50_000)}, compression)
    request = ("/v1/fit", body, {"order": 1}, {"content-type": ARROW})
    assert call(*request)["statistics"]["n"] == 50_000
    assert "max_body_bytes" in refusal(call, *request, max_body_bytes=len(body) * 2).detail
    assert "max_points" in refusal(call, *request, max_points=49_999).detail


def test_broken_streams_and_other_types_are_refused():
    body = arrow_stream({"x": [1.0, 2.0], "y": [1.0, 2.0]})
    for broken in b"", body[:-20], body + body, b"x,y\n1,2\n":
        assert refusal(fit_table, broken, ARROW).code == "malformed_body"
    assert "NUL" in refusal(fit_arrow, {"x": ["2024-01-01", "2024-01-02\0"], "y": [1, 2]}).detail
    assert "List" in refusal(fit_arrow, {"x": [[1], [2]], "y": [1, 2]}).detail


def from_pandas(columns, index):
    """As pyarrow lays out a DataFrame: the index last, and named in the metadata."""
    return arrow_stream(pa.table(columns).replace_schema_metadata({"pandas": json.dumps({"index_columns": [index]})}))


@pytest.mark.parametrize("index", ["load", "__index_level_0__"])
def test_a_pandas_index_is_x(index):
    reply = fit_table(from_pandas({"strain": [3, 5, 9], index: [1.0, 2.0, 4.0]}, index), ARROW)
    assert (reply["coefficients"], reply["columns"]) == ([1, 2], {"x": index, "y": "strain"})


def test_pandas_row_numbers_are_not_fitted_unasked():
    index = "__index_level_0__"
    assert fit_table(from_pandas({"a": [1, 2], "b": [3, 5], index: [0, 7]}, index), ARROW)["coefficients"] == [1, 2]
    lone = from_pandas({"b": [1, 15], index: [0, 7]}, index)
    assert "x=2" in refusal(fit_table, lone, ARROW).detail
    assert fit_table(lone, ARROW, x=2)["coefficients"] == [1, 2]


def test_what_reads_two_ways_in_text_does_in_arrow():
    days = {"x": [20240131.0, 20240201.0], "y": [1, 3]}
    assert "%25Y%25m%25d" in refusal(fit_arrow, days).detail
    assert fit_arrow(days, date_format="%Y%m%d")["coefficients"] == [1, 2]
    filled = {"x": [0, 1, 2], "y": pa.array([1, 3, 9.96921e36], pa.float32())}
    assert "markers=keep" in refusal(fit_arrow, filled).detail
    assert fit_arrow(filled, na_values="9.96921e36")["coefficients"] == [1, 2]
    assert "microsecond" in refusal(fit_arrow, {"x": pa.array([0, 1500], pa.timestamp("ns")), "y": [1, 2]}).detail
