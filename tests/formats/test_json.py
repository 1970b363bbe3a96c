import json
import random

import numpy as np
import pytest

from polyfitd.refusal import Refusal
from tests.support.calls import call, fit, refusal

COUNT = 40_000  # several pieces, in and out
X = np.random.default_rng(0).random(COUNT).tolist()
SHAPES = {
    "columns": lambda y: {"x": X, "y": y},
    "pairs": lambda y: list(zip(X, y, strict=True)),
    "objects": lambda y: [{"x": a, "y": b} for a, b in zip(X, y, strict=True)],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("style", [{"indent": 2}, {"separators": (",", ":")}], ids=["indented", "compact"])
def test_every_number_of_a_large_body_arrives_and_returns_exactly(shape, style):
    y = (np.random.default_rng(1).standard_normal(COUNT) * 10.0 ** np.linspace(-30, 30, COUNT)).tolist()
    body = json.dumps({"points": SHAPES[shape](y), "order": 0, "through": [[0, 0]]}, **style)
    assert call("/v1/fit", b"\xef\xbb\xbf" + body.encode())["residuals"] == y


@pytest.mark.parametrize(
    ("shape", "pointer"), [("columns", "/y/30000"), ("pairs", "/30000/1"), ("objects", "/30000/y")]
)
@pytest.mark.parametrize("bad", [True, "1.5"])
def test_a_bad_value_deep_in_a_list_is_pointed_at(shape, pointer, bad):
    found = refusal(call, "/v1/fit", {"points": SHAPES[shape]([*X[:30000], bad, *X[30001:]]), "order": 1})
    assert found.errors[0][0] == "/points" + pointer


def test_times_in_a_large_body_may_start_after_many_nulls():
    times = [None] * 20_000 + np.datetime_as_string(np.datetime64("2024-01-01") + np.arange(20_000)).tolist()
    assert fit(times, np.arange(COUNT), 1)["coefficients"] == pytest.approx([20_000, 1])


def test_text_that_looks_like_a_list_stays_text():
    name = 'a "x": [1, 2] \\'
    reply = call("/v1/fit/batch", {"series": [{"id": name, "points": {"x": X, "y": X}}], "order": 1})
    assert (reply["results"][0]["id"], reply["results"][0]["fit"]["statistics"]["n"]) == (name, COUNT)


LARGE = json.dumps({"points": {"x": X, "y": X}, "order": 1}).encode()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe",
        b"x,y1,2",
        b"[" * 100_000,
        LARGE[:-1],
        LARGE[:99_999],
        LARGE.replace(b"]", b",]"),
        LARGE.replace(b", 0.5", b" 0.5"),
    ],
    ids=range(9),
)
def test_broken_json_is_malformed(body):
    assert refusal(call, "/v1/fit", body).code == "malformed_body"


def test_nested_lists_are_not_flattened():
    assert refusal(fit, [X], [X], 1).code == "invalid_request"


@pytest.mark.parametrize(
    "points", [{"x": [[1], [2]], "y": [1, 2]}, {"x": ["a]", 2], "y": [1, 2]}, [[1, 2], None], [[1, [2]]]]
)
def test_an_irregular_list_in_a_large_batch_fails_only_its_series(points):
    series = [{"id": "bad", "points": points}, {"id": "good", "points": SHAPES["pairs"](X)}]
    bad, good = call("/v1/fit/batch", {"series": series, "order": 1})["results"]
    assert (bad["error"]["code"], good["fit"]["statistics"]["n"]) == ("invalid_request", COUNT)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_list_may_end_anywhere_near_a_cut(shape):
    item = {"columns": "1.5,", "pairs": "[1.5,2],", "objects": '{"x":1.5,"y":2},'}[shape]
    for count in range(2 * 2**16 // len(item) - 3, 2 * 2**16 // len(item) + 6):
        listed = f"[{(item * count)[:-1]}]"
        points = f'{{"x":{listed},"y":{listed}}}' if shape == "columns" else listed
        body = f'{{"points":{points},"through":[[0,1],[1,1]],"order":1,"residuals":false}}'
        assert call("/v1/fit", body.encode())["statistics"]["n"] == count


def outcome(path, body):
    try:
        return call(path, body.encode())
    except Refusal as found:
        return found.code


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/v1/fit", '{"points": {"x": %s, "y": [1, 3, 4], "x": [0, 1, 2]}, "order": 1}'),
        ("/v1/fit", '{"points": {"x": [0, 1, 2], "y": [1, 3, 4], "x": %s}, "order": 1}'),
        ("/v1/fit", '{"points": %s, "points": [[0, 1], [1, 3]], "order": 1}'),
        ("/v1/fit", '{"points": {"y": %s}, "points": [[0, 1], [1, 3]], "order": 1}'),
        ("/v1/fit", '{"points": %s, "order": 1}'),
        ("/v1/evaluate", '{"x": %s, "coefficients": [1, 2], "x": [1]}'),
        ("/v1/fit/batch", '{"series": [{"id": "a", "points": %s}], "order": 1}'),
        ("/v1/fit/batch", '{"series": [{"id": "a", "points": {"x": [0, 1, 2], "y": %s}}], "order": 1}'),
        ("/v1/fit/batch", '{"series": [{"id": "a", "points": {"x": [0], "y": [0], "z": {"x": %s}}}], "order": 1}'),
    ],
)
def test_a_body_reads_the_same_whether_small_or_large(path, template):
    """Blanks make a body large, and so give it to the other reader."""
    chance = random.Random(template)
    lists = ["[0, 1.5, 2e0]", "[[0, 1], [1, 3], [2, 4]]", '[{"x": 0, "y": 1}, {"x": 1, "y": 3}]']
    slips = ["", "", ",", " ", "-", ".", "0", "e999", "null", "NaN", "tru", '"', '"a"', "\\", ":", *"[]{}"]
    codes = set()
    for _ in range(200):
        text = chance.choice(lists)
        at = chance.randrange(1, len(text))
        body = template % (text[:at] + chance.choice(slips) + text[at + chance.randrange(3) :])
        small = outcome(path, body)
        assert outcome(path, body + " " * 20_000) == small, body
        codes.add(small if isinstance(small, str) else "served")
    assert {"served", "malformed_body"} <= codes


@pytest.mark.parametrize("blanks", [0, 20_000])
def test_a_batch_may_mix_kinds_of_series_and_each_keeps_its_pointers(blanks):
    line = {"x": [0, 1, 2], "y": [1, 3, 5]}
    listed = [
        "text",
        line,
        line | {"x": ["2024-01-01", "2024-01-02", "2024-01-03"]},
        line | {"weights": [1, 2, 3]},
        [],
        line | {"sigma": [1, 1, 1]},
        line | {"y": [1, True, 5]},
        line | {"sigma": [1, 1, 0]},
        [{"x": 0, "y": 1, "sigma": -1}],
    ]
    body = json.dumps({"series": [{"id": str(i), "points": each} for i, each in enumerate(listed)], "order": 1})
    results = call("/v1/fit/batch", body.encode() + b" " * blanks)["results"]
    assert [each["id"] for each in results] == list("012345678")
    for index in 1, 2, 3, 5:
        assert results[index]["fit"]["coefficients"] == pytest.approx([1, 2])
    pointers = [results[index]["error"]["errors"][0]["pointer"] for index in (0, 6, 7, 8)]
    assert pointers == ["/series/0/points", "/series/6/points/y/1", "/series/7/points/sigma/2", "/series/8/points/0"]


def test_a_seed_of_over_64_bits_is_read_exactly():
    first, second = (call("/v1/generate", {"function": "sine", "noise": 1, "seed": 2**100 + i})["y"] for i in (0, 1))
    assert first != second


def test_a_deeply_nested_value_among_times_is_refused():
    body = b'{"points": {"x": ["2024-01-01", %s], "y": [1, 2]}, "order": 1}' % (b"[" * 1010 + b"]" * 1010)
    assert refusal(call, "/v1/fit", body).errors[0][0] == "/points/x/1"
