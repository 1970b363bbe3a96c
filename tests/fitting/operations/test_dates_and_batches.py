import numpy as np
import pytest

from tests.support.calls import call, codes, fit, fit_table, noisy_cubic, refusal

DAYS = ["2024-02-28", "2024-02-29T00:00:00", "2024-03-01T02:00:00+02:00", "2024-03-02T00:00Z"]


def test_times_go_through_fit_evaluate_and_invert(client):
    body = {"points": {"x": DAYS, "y": [10, 12, 14, 16]}, "order": 1, "curve": {"samples": 3}}
    reply = client.post("/v1/fit", json=body).json()
    assert (reply["coefficients"], reply["origin"]) == ([10, 2], "2024-02-28T00:00:00Z")
    assert reply["curve"]["x"] == ["2024-02-28T00:00:00Z", "2024-02-29T12:00:00Z", "2024-03-02T00:00:00Z"]
    question = {"model": reply["model"], "x": ["2024-02-29"], "integral_from": "2024-02-28"}
    assert client.post("/v1/evaluate", json=question).json()["y"] == pytest.approx([11])
    solutions = client.post("/v1/invert", json={"model": reply["model"], "y": [13]}).json()["solutions"]
    assert solutions[0][0]["x"] == "2024-02-29T12:00:00Z"


@pytest.mark.parametrize(("unit", "per_day"), [("second", 86400), ("minute", 1440), ("hour", 24), ("year", 1 / 365.25)])
def test_coefficients_count_in_time_units_since_the_origin(unit, per_day):
    reply = fit(DAYS, [10, 12, 14, 16], 1, time_unit=unit, origin="2024-02-27", through=[["2024-02-28", 10]])
    assert reply["coefficients"] == pytest.approx([8, 2 / per_day])
    plain = {"coefficients": reply["coefficients"], "origin": reply["origin"], "time_unit": unit, "x": ["2024-03-03"]}
    assert call("/v1/evaluate", plain)["y"] == pytest.approx([18])


def test_a_time_that_cannot_be_written_is_refused():
    assert refusal(fit, ["2024-01-01", "9999-12-31T23:59:59"], [1, 2], 1).code == "overflow"


def test_the_origin_is_the_earliest_time_used():
    reply = fit([None, *DAYS], [1, None, 12, 14, 16], 1)
    assert (reply["origin"], reply["residuals"]) == ("2024-02-29T00:00:00Z", [None, None, 0, 0, 0])


@pytest.mark.parametrize(
    ("x", "options", "pointer"),
    [
        ([*DAYS[:3], 5], {}, "/points/x/3"),
        ([*DAYS[:3], "2024-02-30"], {}, "/points/x/3"),
        (["20240101"] * 4, {}, "/points/x/0"),
        (DAYS, {"origin": 5}, "/origin"),
        (DAYS, {"curve": {"x_min": 0}}, "/curve/x_min"),
        (DAYS, {"through": [[0, 0]]}, "/through/0/0"),
        ([1, 2, 3, 4], {"origin": "2024-01-01"}, "/origin"),
        ([1, 2, 3, 4], {"time_unit": "hour"}, "/time_unit"),
    ],
)
def test_numbers_and_times_do_not_mix(x, options, pointer):
    assert refusal(fit, x, [1, 2, 3, 5], 1, **options).errors[0][0] == pointer


@pytest.mark.parametrize("count", [20, 3000])
def test_a_batch_is_its_fits_and_one_bad_series_fails_alone(count):
    x, y = noisy_cubic(count)
    series = [
        {"id": "a", "points": {"x": x, "y": y}},
        {"id": "short", "points": [[1, 2]]},
        {"id": "text", "points": {"x": [1, 2, 3], "y": [1, "two", 3]}},
        {"id": "b", "points": np.column_stack((x, -y))},
    ]
    results = call("/v1/fit/batch", {"series": series, "order": 2})["results"]
    assert [each["id"] for each in results] == ["a", "short", "text", "b"]
    assert results[0]["fit"] == fit(x, y, 2, residuals=False, curve={"samples": 0})
    assert results[1]["error"]["code"] == "too_few_points"
    assert results[2]["error"]["errors"][0]["pointer"] == "/series/2/points/y/1"
    asked = call("/v1/fit/batch", {"series": series, "order": 2, "residuals": True, "curve": {}})["results"]
    assert asked[3]["fit"] == fit(x, -y, 2)


def test_batch_ids_are_unique():
    series = [{"id": "a", "points": [[1, 2]]}] * 2
    assert refusal(call, "/v1/fit/batch", {"series": series, "order": 0}).errors[0][0] == "/series/1/id"


def test_a_bad_cell_fails_only_its_own_series():
    good, bad = fit_table("group,x,y\na,0,1\nb,0,1\na,1,3\nb,1,ERR\n", path="/v1/fit/batch")["results"]
    assert good["fit"]["coefficients"] == [1, 2]
    assert (bad["error"]["code"], bad["error"]["detail"][:6]) == ("unreadable_table", "Line 5")


def test_a_bad_date_fails_only_its_own_series():
    table = "group,x,y\nb,2024-02-30,1\na,2024-01-01,1\na,2024-01-01 12:00,3\n"
    bad, good = fit_table(table, path="/v1/fit/batch")["results"]
    assert (bad["error"]["code"], good["fit"]["coefficients"]) == ("unreadable_table", [1, 4])


def test_a_table_is_batched_by_its_group_column():
    table = "sensor,day,level\n07,2024-01-05,1\nNA,2024-01-01,5\n07,2024-01-06,3\nNA,2024-01-02,4\n07,2024-01-07,\n"
    reply = fit_table(table, path="/v1/fit/batch", group="sensor")
    assert reply["columns"] == {"x": "day", "y": "level", "group": "sensor"}
    first, second = reply["results"]
    assert (first["id"], first["fit"]["coefficients"], first["fit"]["origin"]) == ("07", [1, 2], "2024-01-05T00:00:00Z")
    assert (second["id"], second["fit"]["coefficients"]) == ("NA", [5, -1])
    assert "points_dropped" in codes(first["fit"])
    assert "`group`" in refusal(fit_table, table, path="/v1/fit/batch").detail
