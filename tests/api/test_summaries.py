import numpy as np
import pytest

X, Y = [0, 1, 2, 3, 4, 5, 6, 7], [1.1, 2.0, 5.2, 9.9, 17.1, 26.2, 36.8, 50.1]


def summarise(client, **body):
    reply = client.post("/v1/summary", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()["summary"]


@pytest.fixture
def halves(client):
    return [summarise(client, points={"x": X[part], "y": Y[part]}, order=3) for part in (slice(5), slice(5, None))]


def test_summaries_and_points_answer_as_all_the_points_do(client, halves):
    asked = {"order": 2, "bands": True, "evaluate": {"x": [9], "bands": True}, "invert": {"y": [20]}}
    whole = client.post("/v1/fit", json={"points": {"x": X, "y": Y}, **asked}).json()
    updated = summarise(client, summaries=halves[:1], points={"x": X[5:], "y": Y[5:]})
    beside = {"summaries": halves[:1], "points": {"x": X[5:], "y": Y[5:]}}
    for source in {"summaries": halves}, {"summaries": [updated]}, beside:
        found = client.post("/v1/fit", json=source | asked).json()
        assert found["coefficients"] == pytest.approx(whole["coefficients"], rel=1e-13)
        assert found["curve"]["prediction_low"] == pytest.approx(whole["curve"]["prediction_low"], rel=1e-10)
        assert found["evaluation"]["y"] == pytest.approx(whole["evaluation"]["y"])
        assert found["inversion"]["solutions"][0][0] == pytest.approx(whole["inversion"]["solutions"][0][0])
        assert "residuals" not in found
        assert (found["statistics"]["mae"], found["statistics"]["max_error"]) == (None, None)
        assert found["statistics"]["rmse"] == pytest.approx(whole["statistics"]["rmse"])


def test_a_table_is_summarised_and_its_gaps_counted(client):
    reply = client.post(
        "/v1/summary?order=1", content="t,v\n0,1\n1,\n2,5\n", headers={"content-type": "text/csv"}
    ).json()
    assert (reply["summary"]["n"], reply["summary"]["dropped"]) == (2, 1)
    assert [warning["code"] for warning in reply["warnings"]] == ["points_dropped"]
    rows = client.post("/v1/fit?format=csv", json={"summaries": [reply["summary"]], "order": 1}).text.splitlines()
    assert (len(rows), rows[-1]) == (101, "curve,2.0,,5.0,")


def test_its_size_does_not_grow_with_the_points(client):
    x = np.random.default_rng(0).uniform(size=20_000).tolist()
    assert len(client.post("/v1/summary", json={"points": {"x": x, "y": x}, "order": 10}).content) < 2500


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"n": 6}, "/summaries/1/checksum"),
        ({"order": 2}, "/summaries/1/sums"),
        ({"version": 2}, "/summaries/1/version"),
        ({"x_range": [7, 5]}, "/summaries/1"),
        ({"sums": None}, "/summaries/1/sums"),
    ],
)
def test_a_changed_summary_is_refused(client, halves, change, pointer):
    reply = client.post("/v1/fit", json={"summaries": [halves[0], halves[1] | change], "order": 1})
    assert (reply.status_code, reply.json()["errors"][0]["pointer"]) == (422, pointer)


@pytest.mark.parametrize(
    ("path", "extra", "words"),
    [
        ("/v1/fit", {"order": 4}, "orders up to 3"),
        ("/v1/summary", {"order": 4}, "orders up to 3"),
        ("/v1/fit", {"order": 1, "loss": "huber"}, "`loss` needs the points"),
        ("/v1/fit", {"order": 1, "diagnostics": True}, "`diagnostics` needs the points"),
        ("/v1/fit", {"order": "auto", "selection": {"criterion": "cv"}}, "needs the points"),
        ("/v1/fit", {"order": 1, "x_min": 2}, "cannot pick"),
        ("/v1/fit", {"order": 1, "points": {"x": [1], "y": [1], "sigma": [1]}}, "differ in weighting"),
        ("/v1/summary", {"points": {"x": ["2024-01-01"], "y": [1]}}, "of times"),
        ("/v1/fit?format=png", {"order": 1}, "needs the points"),
    ],
)
def test_what_summaries_cannot_serve_is_refused(client, halves, path, extra, words):
    reply = client.post(path, json={"summaries": halves, **extra})
    assert reply.status_code in (406, 422)
    assert words in reply.json()["detail"]
