"""Values and their standard errors in both kinds of table, against statsmodels."""

import io

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from tests.support.calls import send

X = np.linspace(1, 5, 20)
Y = np.exp(0.3 + 0.6 * X + 0.05 * np.random.default_rng(0).standard_normal(20))


def table(path, body):
    return pl.read_csv(io.BytesIO(b"".join(send(path, body, {"format": "csv"}).pieces)), infer_schema_length=None)


def both(options, question):
    """The rows of a fit's CSV, and its row in a table of results."""
    points, body = {"x": X, "y": Y}, {"order": 1, "evaluate": {"x": [2.5], "bands": True, **question}, **options}
    results = table("/v1/fit/batch", {"series": [{"id": "a", "points": points}], **body})
    return table("/v1/fit", {"points": points, "bands": True, **body}), results.row(0, named=True)


def test_values_with_transforms_and_a_weighting():
    model = sm.WLS(np.log(Y), sm.add_constant(1 / X), 1 / X**2).fit()
    rows, result = both({"transform": {"x": "reciprocal", "y": "log"}, "weighting": "1/x^2"}, {})
    for kind in "point", "curve", "evaluation":
        own = rows.filter(kind=kind)
        known = model.get_prediction(np.vander(1 / own["x"].to_numpy(), 2, True), weights=1.0)
        y, ends = np.exp(known.predicted_mean), np.exp(known.conf_int())
        assert own["fitted"].to_numpy() == pytest.approx(y)
        if kind != "point":
            assert own["standard_error"].to_numpy() == pytest.approx(y * known.se_mean)
            assert own["confidence_low", "confidence_high"].to_numpy() == pytest.approx(ends)
    found = [result[f"value_1{end}"] for end in ("", "_standard_error", "_low", "_high")]
    assert found == pytest.approx([y[0], y[0] * known.se_mean[0], *ends[0]])


@pytest.mark.parametrize(
    ("question", "column", "row"),
    [({"derivative": 1}, "derivative_1", [0, 1]), ({"integral_from": 1.5}, "integral", [1, 2])],
)
def test_derivatives_and_integrals(question, column, row):
    known = sm.WLS(Y, sm.add_constant(X), 1 / Y).fit().t_test(row)
    wanted = pytest.approx((known.effect.item(), known.sd.item(), *known.conf_int()[0]))
    rows, result = both({"weighting": "1/y"}, question)
    rows = rows.filter(kind="evaluation")
    assert rows[column, "standard_error", "confidence_low", "confidence_high"].row(0) == wanted
    assert rows["fitted"].item() is None
    assert tuple(result[f"value_1{end}"] for end in ("", "_standard_error", "_low", "_high")) == wanted


def test_a_point_that_is_not_used_has_its_fitted_value_if_the_curve_has_one():
    points = {"x": [-1, 1, 2, 4, 8, 16], "y": [None, 3, 12, None, 192, 768]}
    rows = table("/v1/fit", {"points": points, "order": 1, "transform": {"x": "log", "y": "log"}, "x_min": 1})
    assert rows.filter(kind="point")["fitted"].to_list() == pytest.approx([None, 3, 12, 48, 192, 768])
