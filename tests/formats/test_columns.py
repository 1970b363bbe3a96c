"""Counted rows, joined columns, a series for each column, and units in cells."""

import datetime as dt
import io

import polars as pl
import pytest

from tests.support.advice import assert_advice_works
from tests.support.calls import ARROW, call, fit_table, refusal

WIDE = "t,a,note,b\n0,1,ok,0\n1,3,ok,3\n2,5,late,6\n4,9,ok,12\n"


def line(*coefficients):
    return pytest.approx(coefficients, abs=1e-9)


def batch(table, content_type="text/csv", **query):
    results = fit_table(table, content_type, "/v1/fit/batch", **query)["results"]
    return {r["id"]: r["fit"]["coefficients"] if r.get("fit") else r["error"]["detail"] for r in results}


def stream(**columns):
    return pl.DataFrame(columns).write_ipc_stream(None).getvalue()


def of_cells(cells):
    return "x;y\n" + "".join(f"{x};{cell}\n" for x, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("table", "query"),
    [
        ("visits\n3\n5\n7\n", {}),
        ("3\n5\n7\n", {}),
        ("x\n3\n5\n7\n", {}),
        ("x,y\n9,3\n4,\n1,7\n8,9\n", {"x": "row"}),
        ("row,v\n2,5\n4,9\n5,11\n", {"x": "row"}),
    ],
)
def test_rows_are_counted_unless_a_column_is_called_row(table, query):
    assert fit_table(table, **query)["coefficients"] == line(1, 2)


def test_each_series_counts_its_own_rows():
    assert batch("g,v\na,3\nb,1\na,5\nb,2\n", group="g", x="row") == {"a": line(1, 2), "b": line(0, 1)}


@pytest.mark.parametrize("date_type", [pl.Date, pl.Datetime, pl.String])
@pytest.mark.parametrize(
    "times", [[dt.time(6), dt.time(18)], ["06:00", "18:00"], [dt.timedelta(hours=6), dt.timedelta(hours=18)]]
)
def test_a_date_joins_its_time(date_type, times):
    dates = pl.Series([dt.date(2024, 1, 31), dt.date(2024, 2, 1)]).cast(date_type)
    reply = fit_table(stream(Date=dates, Time=times, v=[1, 4]), ARROW, x="Date,Time")
    assert reply["coefficients"] == line(1, 2)
    assert reply["columns"] == {"x": "Date,Time", "y": "v"}


def test_joined_numbers_are_not_thousands():
    assert "not a date" in refusal(fit_table, "a,b,v\n1,200,1\n2,300,2\n3,100,4\n", x="a,b").detail


def test_a_whole_name_wins_over_its_parts():
    assert fit_table('a,b,"a,b",v\n7,7,0,1\n5,8,1,3\n', x="a,b", y="v")["coefficients"] == line(1, 2)


def test_joined_groups_do_not_collide():
    table = "h;m;x;y\na,b;c;0;1\na;b,c;0;0\na,b;c;1;3\na;b,c;1;1\n"
    assert batch(table, group="h,m") == {'"a,b",c': line(1, 2), 'a,"b,c"': line(0, 1)}


def test_unicode_forms_are_one_group_under_its_first_spelling():
    assert batch("group,x,y\ne\u0301,0,1\n\xe9,1,3\n") == {"e\u0301": line(1, 2)}


@pytest.mark.parametrize("y", ["*", '["a","b"]', "a,b", "[2,4]"])
def test_each_column_is_a_series(y):
    assert batch(WIDE, x="t", y=y) == {"a": line(1, 2), "b": line(0, 3)}


@pytest.mark.parametrize("bad", ["oops", "inf", "6 kg", "-9999", '"6,000"'])
def test_a_bad_cell_fails_only_its_column(bad):
    results = batch(WIDE.replace(",6", f",{bad}"), x="t", y="*")
    assert results["a"] == line(1, 2)
    assert results["b"].startswith("Line 4, column 'b'")


def test_columns_combine_with_groups():
    results = batch("g,x,a,b\np,0,1,0\nq,0,2,5\np,1,3,1\nq,1,2,oops\n", group="g", y="*")
    assert "Line 5" in results.pop("q,b")
    assert results == {"p,a": line(1, 2), "q,a": line(2, 0), "p,b": line(0, 1)}


def test_columns_of_one_name_have_different_ids():
    assert list(batch("x,a,a\n0,1,2\n1,2,4\n", y="*")) == ["a (2)", "a (3)"]


@pytest.mark.parametrize(("limit", "most"), [("max_points", 7), ("max_series", 1)])
def test_columns_count_against_the_limits(limit, most):
    request = "/v1/fit/batch", WIDE.encode(), {"order": 1, "x": "t", "y": "*"}, {"content-type": "text/csv"}
    assert limit in refusal(call, *request, **{limit: most}).detail
    assert len(call(*request, **{limit: most + 1})["results"]) == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["-$5", "$0", "$5"],
        ["$-5", "$0", "$5"],
        ["($5.00)", "$0.00", "$5.00"],
        ["-5 €", "0 €", "5\xa0€"],
        ["-5,0 °C", "0,0 °C", "5,0 °C", "NA"],
        ["-5%", "0%", "5.0%"],
        ["-0.5D+01", "0.0D+00", "50.0d-01"],
    ],
)
def test_one_unit_on_every_cell_is_read(cells):
    assert fit_table(of_cells(cells))["coefficients"] == line(-5, 5)


@pytest.mark.parametrize(
    "cells",
    [
        ["1 mV", "2 MV", "3 mV"],
        ["$1", "$2", "€3"],
        ["1%", "2%", "0.03"],
        ["1", "2", "3 kg"],
        ["1.S", "2.S", "3.S"],
        ["1e", "2e", "3e"],
        ["1O", "2O", "3O"],
        ["1 Jan", "2 Jan", "3 Jan"],
        ["$1", "-$-2", "$3"],
        ["$1", "($2", "$3"],
        ["1", "(2)", "3"],
    ],
)
def test_other_text_around_numbers_is_refused(cells):
    assert "column 'y'" in refusal(fit_table, stream(x=[0, 1, 2], y=cells), ARROW).detail


@pytest.mark.parametrize(
    ("table", "query", "choice", "clean"),
    [
        ("a,b,c\n1,3,0\n2,5,0\n4,8,0\n", {}, 0, "1,3\n2,5\n4,8\n"),
        ("a,a,c\n1,0,3\n2,0,5\n4,0,8\n", {"x": "a", "y": "c"}, 0, "1,3\n2,5\n4,8\n"),
        ("v\n3\n5\n8\n", {"x": "v", "y": "v"}, 0, "1,3\n2,5\n3,8\n"),
        ("v\n3\n5\n8\n", {"x": "v"}, 0, "1,3\n2,5\n3,8\n"),
        ("name,v\nann,3\nbo,5\ncy,8\n", {"x": "row"}, 0, "1,3\n2,5\n3,8\n"),
        ("a,b,c,v\n2024,1,31,3\n2024,2,2,5\n", {"x": "a,b,c"}, 0, "2024-01-31,3\n2024-02-02,5\n"),
        ('x,y\n1,"$1,200"\n2,"$1,350"\n', {}, 0, "1,1.2\n2,1.35\n"),
        ('x,y\n1,"$1,200"\n2,"$1,350"\n', {}, 1, "1,1200\n2,1350\n"),
        ("x,y\n1,1.200 €\n2,1.350 €\n", {}, 0, "1,1200\n2,1350\n"),
        ('x,y\n1,"1,200"\n2,3.5\n', {}, 0, "1,1200\n2,3.5\n"),
        ("x,y\n1,3\n2,-999\n3,4\n4,6\n", {}, 0, "1,3\n2,\n3,4\n4,6\n"),
        ("x,y\n1,3\n2,-999\n3,4\n4,6\n", {}, 1, "1,3\n2,-999\n3,4\n4,6\n"),
        ("x,y\n1,3\n2,N/D+\n3,4\n4,6\n", {}, 0, "1,3\n2,\n3,4\n4,6\n"),
        ("x,y,weights,sigma\n1,3,1,1\n2,5,9,1\n4,8,2,1\n", {}, 0, "1,3\n2,5\n4,8\n"),
    ],
)
def test_advice_works(table, query, choice, clean):
    assert_advice_works(table, fit_table(f"x,y\n{clean}", markers="keep"), choice, **query)


def test_a_wrong_delimiter_does_not_make_a_lone_column():
    assert "one column" in refusal(fit_table, "x,y\n1,3\n2,5\n", delimiter="tab").detail


def test_a_gap_in_a_lone_column_does_not_shift_x():
    assert "Line 3" in refusal(fit_table, "v\n3\n\n7\n9\n").detail
    assert fit_table("v\n3\nNA\n7\n9\n\n")["coefficients"] == line(1, 2)


def test_a_joined_time_past_the_calendar_is_refused():
    body = stream(a=pl.Series([1, 2**62]).cast(pl.Datetime("ms")), b=["06:00", "07:00"], v=[1, 2])
    assert "9999" in refusal(fit_table, body, ARROW, x="a,b").detail


@pytest.mark.parametrize("first", ['""', "about 1.5"])
def test_a_lone_column_does_not_lose_its_first_value(first):
    table = f"v\n{first}\n3\n5\n8\n"
    assert "Line 2" in refusal(fit_table, table).detail
    assert_advice_works(table, fit_table("1,3\n2,5\n3,8\n"))


@pytest.mark.parametrize(
    ("write", "content_type"),
    [(pl.DataFrame.write_ipc_stream, ARROW), (pl.DataFrame.write_parquet, "application/vnd.apache.parquet")],
)
def test_typed_containers_count_rows_and_split_columns(write, content_type):
    def body(**columns):
        write(pl.DataFrame(columns), file := io.BytesIO())
        return file.getvalue()

    assert fit_table(body(v=[3, 5, 7]), content_type)["coefficients"] == line(1, 2)
    wide = body(a=[3, 5], nested=[[1], [2]], note=["ok", "no"], b=["3 V", "6 V"])
    assert batch(wide, content_type, x="row", y="*") == {"a": line(1, 2), "b": line(0, 3)}
