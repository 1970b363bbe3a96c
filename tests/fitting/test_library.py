import json
import pickle
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import polyfitd
from polyfitd.formats.json.writer import dumps
from tests.support.calls import fit, noisy_cubic


def test_its_attributes_are_the_fields_of_the_reply():
    x, y = noisy_cubic()
    options = {"bands": True, "diagnostics": True, "evaluate": {"x": [1]}, "invert": {"y": [2, 99]}}
    found, reply = (
        polyfitd.fit(x, y, "auto", sigma=np.full(40, 0.3), **options),
        fit(x, y, "auto", None, [0.3] * 40, **options),
    )
    assert json.loads(dumps(found.curve())) == reply.pop("curve")
    assert {name: json.loads(dumps(getattr(found, name))) for name in reply} == reply


@pytest.mark.parametrize(
    "kind", [list, tuple, np.array, pd.Series, pl.Series, lambda values: np.repeat(values, 2)[::2]]
)
def test_points_may_be_any_sequence(kind):
    assert polyfitd.fit(kind([0, 1, 2, 3]), kind([1.0, 6, 17, 34]), order=2).coefficients.tolist() == [1, 2, 3]


def test_it_is_called_evaluated_inverted_and_stored():
    found = polyfitd.fit([0, 1, 2, 3], [1, 3, 5, 7], 1)
    assert (found(2), found([[0, 1]]).tolist(), found.curve(samples=3).y.tolist()) == (5, [[1, 3]], [1, 4, 7])
    assert found.evaluate([1.5], bands=True).confidence_low.tolist() == [4]
    assert found.invert(2).solutions[0][0].x == pytest.approx(0.5)
    model = json.loads(json.dumps(found.model))
    assert polyfitd.evaluate(model, [2]).y.tolist() == [5]
    assert polyfitd.invert(model, [2]).solutions == found.invert([2]).solutions
    assert pickle.loads(pickle.dumps(found)).statistics == found.statistics


def test_x_may_be_times():
    found = polyfitd.fit(pd.date_range("2024-02-28", periods=3), [1, None, 5], 1)
    assert (found.origin, found.time_unit, found(date(2024, 3, 2))) == (datetime(2024, 2, 28), "day", 7)
    assert np.isnan(found.residuals).tolist() == [False, True, False]


def test_a_fit_does_not_change_with_its_input_or_its_parts():
    x, y = noisy_cubic()
    found, expected = polyfitd.fit(x, y, 2), polyfitd.fit(x.copy(), y.copy(), 2)
    x[:], y[:], found.coefficients[:] = 0, 0, 0
    with pytest.raises(ValueError, match="read-only"):
        found.residuals[:] = 0
    with pytest.raises(AttributeError):
        found.formula = ""
    assert dumps(found.reply()) == dumps(expected.reply())


@pytest.mark.parametrize(
    ("x", "options", "code"),
    [([1, 1, 1], {}, "too_few_points"), ([1, 2, 3], {"degree": 2}, "invalid_request"), ([1, 2], {}, "invalid_request")],
)
def test_a_refusal_is_a_value_error_with_its_code(x, options, code):
    with pytest.raises(ValueError, match=r"\w+") as caught:
        polyfitd.fit(x, [1, 2, 3], 1, **options)
    assert (type(caught.value), caught.value.code) == (polyfitd.Refusal, code)


def test_it_has_no_limits():
    assert len(polyfitd.fit([0, 1], [0, 1], 1).curve(samples=1_000_001).y) == 1_000_001


def test_it_loads_no_server_and_sets_no_variable():
    script = """import os, sys
before = dict(os.environ)
import polyfitd
polyfitd.fit([0, 1, 2], [1, 3, 4], 1).reply()
print(os.environ == before, sorted({"fastapi", "starlette", "uvicorn", "matplotlib", "polars"} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True []\n"
