import gzip
import io
import json
from datetime import datetime, timedelta
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

from tests.support.arrow import arrow_stream
from tests.support.calls import ARROW, call, fit_table, refusal, send
from tests.support.containers import (
    ARROW_FILE,
    JSON_LINES,
    PARQUET,
    WORKBOOK,
    WRITERS,
    arrow_file,
    edited,
    expanding,
    form,
    parquet,
    workbook,
)

LINE = {"t": [0, 1, 2, 3], "v": [1.0, 3.0, None, 7.0]}
JSON = "application/json"
each_container = pytest.mark.parametrize(
    ("media_type", "write"), [*WRITERS.values(), (ARROW, arrow_stream)], ids=[*WRITERS, "Arrow stream"]
)


@each_container
def test_a_container_reads_as_text_does(media_type, write):
    expected, body = fit_table("t,v\n0,1\n1,3\n2,\n3,7\n"), write(LINE)
    assert fit_table(body, media_type) == expected
    assert fit_table(*form(body, "data.csv", "text/plain")) == expected
    assert fit_table(*form(gzip.compress(body))) == expected


@each_container
def test_max_rows_and_idle_options(media_type, write):
    body = write({"t": [0, 1, 2, 3], "v": ["1", "3", "5", "oops"]})
    assert fit_table(body, media_type, max_rows=3)["coefficients"] == [1, 2]
    assert f"Row {4 + (media_type == WORKBOOK)}, column 'v'" in refusal(fit_table, body, media_type).detail
    assert "no effect" in refusal(fit_table, body, media_type, delimiter=";").detail


@each_container
def test_a_broken_container_says_so(media_type, write):
    body = write(LINE)[:-11]
    assert refusal(fit_table, body, media_type).code == "malformed_body"
    assert refusal(fit_table, *form(body)).code == "malformed_body"


def test_small_files_that_expand_are_refused():
    for name, body, media_type in expanding(0.01):
        request = ("/v1/fit", body, {"order": 1}, {"content-type": media_type})
        assert refusal(call, *request, max_points=50_000, max_body_bytes=2**20).code == "too_large", name


UNUSUAL = [
    pa.array([[1], [], None]),
    pa.array([{"a": "b", "c": [1]}] * 3),
    pa.array([[("a", 1)]] * 3, pa.map_(pa.string(), pa.int8())),
    pa.array([Decimal(1)] * 3, pa.decimal256(60, 2)),
    pa.array(["a long string, past twelve bytes"] * 3, pa.string_view()),
    pa.array([b"0123456789abcdef"] * 3, pa.uuid()),
    pa.array(["a", "b", "a"]).dictionary_encode(),
    pa.array([[1]] * 3, pa.list_view(pa.int8())),
    pa.nulls(3),
]
ONLY_IN_ARROW = [
    pa.RunEndEncodedArray.from_arrays([3], [1.5]),
    pa.array([(1, 2, 3)] * 3, pa.month_day_nano_interval()),
    pa.UnionArray.from_sparse(pa.array([0, 0, 0], pa.int8()), [pa.array([1, 2, 3])]),
    pa.UnionArray.from_dense(pa.array([0, 0, 0], pa.int8()), pa.array([0, 1, 2], pa.int32()), [pa.array([1, 2, 3])]),
]


@pytest.mark.parametrize("other", UNUSUAL + ONLY_IN_ARROW, ids=lambda column: str(column.type))
def test_an_unused_column_may_be_of_any_type(other):
    columns = {"a": other, "x": pa.array(["0", "1", "2"]).dictionary_encode(), "b": other, "y": [1, 3, 5]}
    bodies = {ARROW: arrow_stream(columns), ARROW_FILE: arrow_file(columns)}
    if any(other is each for each in UNUSUAL):
        bodies[PARQUET] = parquet(columns)
    for media_type, body in bodies.items():
        assert fit_table(body, media_type)["coefficients"] == [1, 2]
        series = fit_table(body, media_type, "/v1/fit/batch", x="x", y="*")["results"]
        assert [each["id"] for each in series] == ["y"]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_keeps_durations_and_zones(unit):
    spans = pa.array([timedelta(0), timedelta(minutes=1)], pa.duration(unit))
    assert fit_table(parquet({"x": spans, "y": [0, 120]}), PARQUET)["coefficients"] == [0, 2]
    times = pa.array([datetime(2024, 1, 1), datetime(2024, 1, 2)], pa.timestamp(unit, "+05:30"))
    assert fit_table(parquet({"x": times, "y": [0, 1]}), PARQUET)["origin"] == "2024-01-01T00:00:00Z"


@pytest.mark.parametrize(("method", "media_type"), [("write_ipc", ARROW_FILE), ("write_parquet", PARQUET)])
def test_files_that_polars_writes(method, media_type):
    frame = pl.DataFrame(LINE).with_columns(note=pl.lit("a" * 20), group=pl.lit("a", pl.Categorical))
    getattr(frame, method)(body := io.BytesIO())
    reply = fit_table(body.getvalue(), media_type, "/v1/fit/batch", x="t", y="v")
    assert reply["results"][0]["fit"]["coefficients"] == [1, 2]


def test_sheets_titles_and_rows():
    rows = [[], [None, "Run\n7"], [], [None, "t", "v"], [None, 0, 1e-12], [], [None, 1, 3e-12], [None, 2, 5e-12]]
    body = workbook(Cover=[["Notes"]], Data=rows, Bad=[*rows, [None, 3, "oops"], [None, 4, 9e-12]])
    for query in {}, {"sheet": "data"}, {"sheet": 2, "x": 2, "y": 3}:
        assert fit_table(body, WORKBOOK, **query)["coefficients"] == pytest.approx([1e-12, 2e-12], rel=1e-14, abs=0)
    assert "Sheet 'Bad': Row 9, column 'v'" in refusal(fit_table, body, WORKBOOK, sheet="Bad").detail
    assert "2: 'Data'" in refusal(fit_table, body, WORKBOOK, sheet="None").detail
    assert "no effect" in refusal(fit_table, "1,2\n3,4\n", sheet=1).detail


def test_error_cells_read_as_their_text():
    body = workbook(Data=[["x", "y"], [0, 1], [1, 77], [2, 5], [3, 7]])
    missing, failed = (edited(body, b"><v>77<", b' t="e"><v>%b<' % error) for error in (b"#N/A", b"#DIV/0!"))
    assert fit_table(missing, WORKBOOK)["residuals"] == [0, None, 0, 0]
    assert "#DIV/0!" in refusal(fit_table, failed, WORKBOOK).detail


def test_date_and_duration_cells():
    days = [["day", "v"], *([(datetime(2024, 2, day), "dd/mm/yy"), 2 * day - 1] for day in (1, 2, 4))]
    reply = fit_table(workbook(Data=days), WORKBOOK)
    assert (reply["origin"], reply["coefficients"]) == ("2024-02-01T00:00:00Z", [1, 2])
    elapsed = workbook(Data=[["t", "v"], *([(day, "[h]:mm"), day] for day in (0.5, 1.5, 70))])
    text, query = "t,v\n12:00:00,0.5\n36:00:00,1.5\n1680:00:00,70\n", {"date_format": "%H:%M:%S"}
    assert fit_table(elapsed, WORKBOOK, **query) == fit_table(text, **query)


def test_what_takes_no_room_fails_no_workbook():
    body = workbook(Data=[["x", "y"], [0, 1], [1, 3]], Other=[[1, 2, 3]])
    for old, new in (
        (b'r="C1"', b'r="XFD1048576"'),
        (b"</sheetData>", b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'),
        (b'uniqueCount="2"', b'uniqueCount="99999999999999"'),
    ):
        assert fit_table(edited(body, old, new), WORKBOOK)["coefficients"] == [1, 2]


def test_json_rows():
    for body in '[[0,"1"],[1,3],[2,NaN]]', '[["t","v"],[0,1],[1,3]]', '[{"t":0,"v":1},{"t":5},{"v":3,"t":1}]':
        assert fit_table(body, JSON)["coefficients"] == [1, 2]
    assert fit_table("[0,1]\r\n\r\n[1,3]\r\n", JSON_LINES)["coefficients"] == [1, 2]
    assert "Row 2 is a list of 3" in refusal(fit_table, "[[0,1],[1,2,3]]", JSON).detail
    assert "'true'" in refusal(fit_table, "[[0,1],[1,true],[2,3]]", JSON).detail


@pytest.mark.parametrize("other", ['},{"a":"],', [{"a": 1}, {"b": [[], []]}], None])
def test_a_long_list_is_cut_only_between_rows(other):
    rows = [{"a": other, "x": x, "y": 1 + 2 * x if x < 5000 else str(1.0 + 2 * x)} for x in range(9000)]
    reply = fit_table(json.dumps(rows), JSON)
    assert (reply["coefficients"], reply["statistics"]["n"]) == ([1, 2], 9000)


def test_a_forms_fields_are_options():
    body, content_type = form(
        b"[Run]\nt,v\n0,1\n1,3\n", "a.csv", "application/vnd.ms-excel", order="1", x="", format="csv"
    )
    headers = {"content-type": content_type}
    assert send("/v1/fit", body, {}, headers).media_type == "text/csv"
    assert "twice" in refusal(send, "/v1/fit", body, {"order": 2}, headers).detail
    assert refusal(send, "/v1/fit", body[:-9], {}, headers).code == "malformed_body"
    assert "Parquet" in refusal(fit_table, *form(b"", "a.parquet")).detail
