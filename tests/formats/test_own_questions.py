"""A series of a JSON batch with its own `evaluate` or `invert`."""

import json

import numpy as np
import pytest

from tests.support.calls import call, codes, fit, noisy_cubic, refusal

BATCH = "/v1/fit/batch"
LINE = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]}
DATED = {"x": ["2026-01-01", "2026-01-02", "2026-01-03"], "y": [1, 3, 5]}
PADDINGS = [0, 20_000]  # a body of over 16 KiB is read in another way


def batch(*series, padding=0, limits=None, query=None, **options):
    listed = [{"id": f"s{index}", "points": LINE} | each for index, each in enumerate(series)]
    body = json.dumps({"series": listed, "order": 1} | options, default=np.ndarray.tolist) + " " * padding
    return call(BATCH, body.encode(), query, **limits or {})["results"]


@pytest.mark.parametrize("padding", PADDINGS)
def test_each_question_takes_the_place_of_the_requests_alone(padding):
    series = {"evaluate": {"x": [1, 2]}}, {"invert": {"y": [2]}}, {}, {"evaluate": None}
    fits = [each["fit"] for each in batch(*series, padding=padding, evaluate={"x": [3]}, invert={"y": [5]})]
    assert [each["evaluation"]["y"] for each in fits] == [[3, 5], [7], [7], [7]]
    assert [each["inversion"]["solutions"][0][0]["x"] for each in fits] == pytest.approx([2, 0.5, 2, 2])


def test_the_answer_and_its_warnings_are_those_of_a_fit_alone():
    x, y = noisy_cubic()
    asked = {"evaluate": {"x": [0.5, 9], "bands": True}, "invert": {"y": [2, 1e6]}}
    plain, own = batch({}, {"points": {"x": x, "y": y}} | asked, confidence=0.8)
    alone = fit(x, y, 1, confidence=0.8, **asked)
    assert all(own["fit"][name] == alone[name] for name in ("evaluation", "inversion", "warnings"))
    assert {"extrapolation", "no_solution"} <= set(codes(own["fit"]))
    assert plain["fit"].keys().isdisjoint(("evaluation", "inversion"))


def test_long_lists_and_times():
    x = np.linspace(0, 3, 30_000)
    long, dated = batch(
        {"evaluate": {"x": x}, "invert": {"y": 1 + 2 * x}}, {"points": DATED, "evaluate": {"x": DATED["x"] * 9000}}
    )
    assert long["fit"]["evaluation"]["y"] == pytest.approx(1 + 2 * x)
    assert [each[0]["x"] for each in long["fit"]["inversion"]["solutions"]] == pytest.approx(x)
    assert dated["fit"]["evaluation"]["y"] == pytest.approx([1, 3, 5] * 9000)


def test_the_most_series_may_each_have_every_list():
    weighed = {"weights": [1]}
    each = {"points": LINE | {"weights": [1] * 4}, "evaluate": {"x": [1], "bands": True} | weighed}
    results = batch(*[each | {"invert": {"y": [3]} | weighed}] * 200, limits={"max_series": 200})
    assert all(result["fit"]["evaluation"]["y"] == [3] for result in results)


def test_questions_stay_with_their_series_across_parts():
    results = batch(*({"evaluate": {"x": [index]}} if index % 7 == 0 else {} for index in range(4200)))
    asked = {
        index: each["fit"]["evaluation"]["y"][0] for index, each in enumerate(results) if "evaluation" in each["fit"]
    }
    assert asked == pytest.approx({index: 1 + 2 * index for index in range(0, 4200, 7)})


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    ("own", "pointer"),
    [
        ({"evaluate": 5}, "/series/1/evaluate"),
        ({"evaluate": {}}, "/series/1/evaluate/x"),
        ({"evaluate": {"x": [1, None]}}, "/series/1/evaluate/x/1"),
        ({"evaluate": {"x": [1], "band": True}}, "/series/1/evaluate/band"),
        ({"evaluate": {"x": ["2026-01-01"]}}, "/series/1/evaluate/x"),
        ({"invert": {"y": [1] * 40_000 + ["a"]}}, "/series/1/invert/y/40000"),
        ({"invert": {"y": [1], "x": [1] * 40_000}}, "/series/1/invert/x"),
        ({"invert": {"y": [1], "x_max": "2026-01-01"}}, "/series/1/invert/x_max"),
        ({"points": DATED, "invert": {"y": [1]}}, "/evaluate/x"),
    ],
)
def test_a_bad_question_fails_its_series_alone(own, pointer, padding):
    before, bad, after = batch({}, own, {"evaluate": {"x": [2]}}, evaluate={"x": [1]}, padding=padding)
    assert [each["pointer"] for each in bad["error"]["errors"]] == [pointer]
    assert (before["fit"]["evaluation"]["y"], after["fit"]["evaluation"]["y"]) == ([3], [5])


@pytest.mark.parametrize(("name", "column"), [("evaluate", "x"), ("invert", "y")])
def test_a_table_of_results_refuses_them(name, column):
    refused = refusal(batch, {}, {name: {column: [1]}}, query={"format": "csv"})
    assert [place for place, _ in refused.errors] == [f"/series/1/{name}"]
    assert "`format`" in refused.detail


def test_a_fault_of_the_whole_request_is_still_named():
    long = {"evaluate": {"x": [1] * 40_000}}
    assert [place for place, _ in refusal(batch, long, {"id": "s0"}).errors] == ["/series/1/id"]
    assert "`evaluate`" in refusal(batch, long, {"evalute": {"x": [1]}}).detail
    body = b'{"order":1,"series":[{"id":"a","points":[[0,1],[1,2]],"invert":{"y":[%s,,1]}}]}' % (b"1," * 40_000)
    assert refusal(call, BATCH, body).code == "malformed_body"


@pytest.mark.parametrize(("name", "column"), [("evaluate", "x"), ("invert", "y")])
def test_they_count_against_the_limit_in_place_of_the_requests(name, column):
    series, shared = ({name: {column: [1] * 5}}, {name: {column: [1]}}, {}), {name: {column: [2] * 4}}
    assert len(batch(*series, limits={"max_samples": 10}, **shared)) == 3
    assert "10 curve samples" in refusal(batch, *series, limits={"max_samples": 9}, **shared).detail
