"""The table of results over HTTP, held against the JSON reply."""

import io
from datetime import datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from tests.support.calls import ARROW, call, refusal, send

BATCH, COLUMNS = "/v1/fit/batch", {"x": "x", "y": "y", "group": "g"}
CSV = {"content-type": "text/csv"}
READERS = {"csv": pl.read_csv, "arrow": pl.read_ipc_stream, "parquet": pl.read_parquet}


def fleet(has_times=False):
    """Series of many sizes, shapes and troubles, with their rows interleaved."""
    random, frames = np.random.default_rng(0), []
    for index, count in enumerate([1, 2, 3, 4, 6, 9, 30, 40, 50, 60, 70, 80]):
        x = np.sort(random.uniform(0, 10, count)) + 20 * (index == 5)
        y = np.polyval(random.normal(size=index % 4 + 1), x / 5) + 0.05 * random.normal(size=count)
        y[count // 2] = {6: np.nan, 7: np.inf}.get(index, y[count // 2])
        y = {8: np.ones(count), 9: y * 1e140, 10: y * 1e200}.get(index, y)
        frames.append(pl.DataFrame({"g": f"s{index}", "x": x, "y": y, "w": random.uniform(0.5, 2, count)}))
    table = pl.concat(frames).sort("x")
    return table.with_columns((pl.col("x") * 8.64e10).cast(pl.Int64).cast(pl.Datetime("us"))) if has_times else table


def stream(table):
    return table.write_ipc_stream(None).getvalue()


def results(table, name="arrow", limits=None, **query):
    query = COLUMNS | {"order": 1, "format": name} | query
    reply = send(BATCH, stream(table), query, {"content-type": ARROW}, **limits or {})
    return READERS[name](io.BytesIO(b"".join(reply.pieces)))


def as_row(result):
    """What a JSON result says, under the table's names."""
    if error := result.get("error"):
        return {"id": result["id"], "error": error["code"], "detail": error["detail"]}
    fit = result["fit"]
    row = {"id": result["id"], "order": fit["order"], "origin": fit["origin"]}
    row |= {name: fit["statistics"][name] for name in ("n", "rmse", "r_squared", "residual_sd")}
    row |= {f"c{k}": c for k, c in enumerate(fit["coefficients"])}
    row |= {f"se{k}": se for k, se in enumerate((fit["uncertainty"] or {}).get("standard_errors", ()))}
    row["warnings"] = " ".join(dict.fromkeys(warning["code"] for warning in fit["warnings"])) or None
    ends = {"": "y", "_low": "confidence_low", "_high": "confidence_high", "_standard_error": "standard_error"}
    for end, name in ends.items():
        row |= {f"value_{k}{end}": y for k, y in enumerate(fit.get("evaluation", {}).get(name) or (), 1)}
    for k, found in enumerate(fit.get("inversion", {}).get("solutions", ()), 1):
        for first in found[:1]:
            row |= {f"x_{k}": first["x"], f"x_{k}_low": first["low"], f"x_{k}_high": first["high"]}
    is_time = lambda name, value: name.startswith(("origin", "x_")) and isinstance(value, str)  # noqa: E731
    return {name: datetime.fromisoformat(value) if is_time(name, value) else value for name, value in row.items()}


@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        {"order": 0, "invert.y": 1},
        {"order": 2, "evaluate.x": "[1,50]", "evaluate.bands": "true", "invert.y": "[0,1,1e9]"},
        {"order": 2, "evaluate.x": '["1970-01-03"]', "evaluate.bands": "true"},
        {"order": "auto", "selection.max_order": 4, "invert.y": 0.5, "invert.interval": "wald"},
        {"order": 2, "evaluate.x": 1e100},
        {"order": 3, "invert.y": 1, "invert.x_max": 1e200},
        {"order": 1, "invert.y": 1e8, "invert.x_max": "9999-12-31"},
        {"order": 1, "invert.y": 1, "invert.x_min": 15},
        {"order": 1, "invert.y": 1, "invert.x_max": "1970-01-15"},
        {"order": 2, "evaluate.x": 2, "evaluate.derivative": 1, "origin": 5},
        {"order": 2, "evaluate.x": 2, "evaluate.integral_from": 0, "intercept": "false"},
        {"order": 1, "weights": "w", "invert.y": 1},
        {"order": 1, "sigma": "w", "invert.y": 1, "invert.sigma": 1, "confidence": 0.8},
        {"order": 2, "loss": "huber", "invert.y": 1},
        {"order": 2, "loss": "absolute", "evaluate.x": 1, "evaluate.bands": "true", "invert.y": 1},
        {"order": 3, "ridge": 0.1, "missing": "error"},
        {"order": 2, "monotonic": "increasing"},
        {"order": 1, "method": "gradient_descent"},
    ],
)
def test_the_table_says_what_json_says(query, has_times):
    table = fleet(has_times)
    found = results(table, **query)
    expected = call(BATCH, stream(table), COLUMNS | query, {"content-type": ARROW})["results"]
    assert found.to_dicts() == [dict.fromkeys(found.columns) | as_row(result) for result in expected]
    assert results(table[:1], **query).schema == found.schema


def test_the_columns_and_every_format():
    query = {"evaluate.x": 1, "evaluate.bands": "true", "invert.y": 1}
    found = results(fleet(), **query)
    assert " ".join(found.columns) == (
        "id n order origin c0 c1 se0 se1 rmse r_squared residual_sd warnings error detail "
        "value_1 value_1_low value_1_high value_1_standard_error x_1 x_1_low x_1_high"
    )
    assert all(results(fleet(), name, **query).equals(found) for name in READERS)


def test_a_series_whose_answer_overflows_fails_alone():
    errors = dict(results(fleet(), order=2, **{"evaluate.x": 1e100})["id", "error"].rows())
    assert (errors["s9"], errors["s11"]) == ("overflow", None)


def test_a_formula_stays_text_in_csv_alone():
    ids = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-5", 'a,"b"\n=c']
    body = {"series": [{"id": name, "points": [[0, 1]]} for name in ids], "order": 0}
    written = {name: b"".join(send(BATCH, body, {"format": name}).pieces) for name in ("csv", "arrow")}
    assert pl.read_csv(written["csv"])["id"].to_list() == [f"'{name}" for name in ids[:6]] + ids[6:]
    assert pa.ipc.open_stream(written["arrow"]).read_all()["id"].to_pylist() == ids


def test_json_series_keep_their_order_and_one_kind_of_x():
    numbers, times = [[0, 1], [1, 2]], [["2024-01-01", 1], ["2024-01-02", 2]]

    def table(*points):
        body = {"series": [{"id": f"s{k}", "points": each} for k, each in enumerate(points)], "order": 1}
        return pl.read_parquet(b"".join(send(BATCH, body, {"format": "parquet"}).pieces))

    assert table("bad", times, [], times)["c1"].to_list() == [None, 1, None, 1]
    assert table().columns == table(numbers).columns
    assert "times as x and some numbers" in refusal(table, numbers, times).detail


@pytest.mark.parametrize(
    "query",
    [
        {"residuals": "true"},
        {"curve": "{}"},
        {"bands": "true"},
        {"diagnostics": "true"},
        {"evaluate.replicates": 2, "evaluate.x": 1, "evaluate.bands": "true"},
    ],
)
def test_an_option_without_a_column_is_refused(query):
    assert (
        f"`{next(iter(query))}` has no effect on a table of results (`format`"
        in refusal(results, fleet(), **query).detail
    )


def test_limits():
    one_each = {"evaluate.x": 1, "invert.y": 1}
    assert len(results(fleet(), limits={"max_series": 1, "max_samples": 1}, **one_each)) == 12
    for limit in "max_table_series", "max_samples", "max_reply_values":
        assert limit in refusal(results, fleet(), limits={limit: 11}, **{"evaluate.x": "[1,2]"}).detail
    assert "(max_series)" in refusal(results, fleet(), "json", {"max_series": 11}).detail
    body = {"series": [{"id": name, "points": []} for name in "ab"], "order": 0}
    assert "(max_series)" in refusal(send, BATCH, body, {"format": "csv"}, max_series=1).detail
    assert "width" in refusal(results, fleet(), **{"evaluate.x": list(range(1001))}).detail


def test_the_warnings_of_the_table_sent_are_in_a_header(client):
    table, query = "g,x,y,note,more\na,1,2,n\na,2,3,n\na,3,5,n\n", COLUMNS | {"order": 1}
    codes = [each["code"] for each in client.post(BATCH, content=table, params=query, headers=CSV).json()["warnings"]]
    reply = client.post(BATCH, content=table, params=query, headers=CSV | {"accept": ARROW})
    assert reply.headers["content-type"] == ARROW
    assert reply.headers["polyfitd-warnings"].split(", ") == codes


def test_a_series_own_question_is_not_passed_over():
    body = {"series": [{"id": "a", "points": [[0, 1]], "invert": {"y": [1]}}], "order": 0}
    assert refusal(send, BATCH, body, {"format": "csv"}).errors[0][0] == "/series/0/invert"


def test_failed_series_are_counted():
    query = COLUMNS | {"order": 2, "format": "csv"}
    assert send(BATCH, stream(fleet()), query, {"content-type": ARROW}).failed_series["too_few_points"] == 2
