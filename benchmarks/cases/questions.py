"""Values and solutions of a given polynomial."""

from dataclasses import replace

import numpy as np
import orjson
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.case import DEGREE_TEN, MILLION, Case, Race, as_json, points


def evaluate(count: int, order: int) -> Race:
    def check(*replies: bytes) -> None:
        assert_allclose(*(orjson.loads(reply)["y"] for reply in replies), rtol=1e-12, equal_nan=False)

    ours = as_json("/v1/evaluate", coefficients=DEGREE_TEN[: order + 1], x=points(count)[0])
    return Race(ours, replace(ours, target="/polyval"), check)


def invert(count: int, order: int) -> Race:
    def check(ours: bytes, theirs: bytes) -> None:
        found = [[solution["x"] for solution in each] for each in orjson.loads(ours)["solutions"]]
        expected = orjson.loads(theirs)["solutions"]
        assert_array_equal(list(map(len, found)), list(map(len, expected)))
        assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-9, equal_nan=False)

    ours = as_json("/v1/invert", coefficients=DEGREE_TEN[: order + 1], y=points(count)[0] + 10)
    return Race(ours, replace(ours, target="/roots"), check)


CASES = [
    Case("Evaluate 10 x, order 10", "polyval", evaluate, 10, 10),
    Case("Evaluate 1M x, order 10", "polyval", evaluate, MILLION, 10, memory=True),
    Case("Invert 3 y, order 3", "roots", invert, 3, 3),
    Case("Invert 20,000 y, order 5", "roots", invert, 20_000, 5),
]
