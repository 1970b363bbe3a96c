"""`transform` and `weighting`, against statsmodels on points that are restated here."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import polyfitd
from tests.support.calls import call, fit, fit_table, refusal

FORWARD = {None: lambda v: v, "log": np.log, "log10": np.log10, "reciprocal": lambda v: 1 / v, "sqrt": np.sqrt}
INVERSE = {None: lambda v: v, "log": np.exp, "log10": lambda v: 10**v, "reciprocal": lambda v: 1 / v, "sqrt": np.square}
X = np.linspace(2, 9, 25)
Y = 5 + X**1.3 + np.random.default_rng(0).normal(0, 0.2, 25)


def reference(x_name, y_name, weights=1.0):
    return sm.WLS(FORWARD[y_name](Y), np.vander(FORWARD[x_name](X), 3, True), weights).fit()


@pytest.mark.parametrize(("x_name", "y_name"), list(itertools.product(FORWARD, repeat=2)))
def test_coefficients_are_transformed_and_errors_are_not(x_name, y_name):
    found, expected = fit(X, Y, 2, transform={"x": x_name, "y": y_name}), reference(x_name, y_name)
    fitted, statistics = INVERSE[y_name](expected.fittedvalues), found["statistics"]
    assert found["coefficients"] == pytest.approx(expected.params, rel=1e-9)
    assert found["uncertainty"]["standard_errors"] == pytest.approx(expected.bse, rel=1e-9)
    assert (statistics["rss"], statistics["r_squared"]) == pytest.approx((expected.ssr, expected.rsquared))
    assert found["residuals"] == pytest.approx(misses := Y - fitted, abs=1e-10)
    errors = [statistics[name] for name in ("rmse", "mae", "max_error")]
    assert errors == pytest.approx([np.sqrt(np.mean(misses**2)), np.abs(misses).mean(), np.abs(misses).max()])
    assert [eval(found["formula"], vars(math) | {"x": x}) for x in X] == pytest.approx(fitted, rel=1e-10)


@pytest.mark.parametrize(("rule", "weights"), [("1/x", 1 / X), ("1/x^2", X**-2), ("1/y", 1 / Y), ("1/y^2", Y**-2)])
@pytest.mark.parametrize("name", [None, "log"])
def test_a_rule_weighs_by_the_callers_own_values(rule, weights, name):
    found, expected = fit(X, Y, 2, weighting=rule, transform={"x": name, "y": name}), reference(name, name, weights)
    assert found["coefficients"] == pytest.approx(expected.params, rel=1e-9)
    assert found["uncertainty"]["standard_errors"] == pytest.approx(expected.bse, rel=1e-9)


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "absolute"}, {"order": "auto"}, {"ridge": 0.1}])
def test_other_options_see_the_restated_points(options):
    found = polyfitd.fit(X, Y, **{"order": 2} | options, weighting="1/x", transform={"x": "sqrt", "y": "log"})
    expected = polyfitd.fit(np.sqrt(X), np.log(Y), **{"order": 2} | options, weights=1 / X)
    assert found.coefficients.tolist() == expected.coefficients.tolist()


def test_sigma_is_carried_through_to_first_order():
    found = fit(X, Y, 2, sigma=np.full(25, 0.2), transform={"y": "reciprocal"})
    expected = reference(None, "reciprocal", (Y**2 / 0.2) ** 2)
    assert found["coefficients"] == pytest.approx(expected.params, rel=1e-9)
    assert found["statistics"]["chi_squared"] == pytest.approx(expected.ssr)


def test_through_and_monotonic_speak_of_the_callers_curve():
    transform = {"x": "log", "y": "reciprocal"}
    assert polyfitd.fit(X, Y, 2, transform=transform, through=[[4, 12]])(4) == pytest.approx(12, rel=1e-13)
    for transform in {"y": "reciprocal"}, {"x": "reciprocal"}, {"x": "reciprocal", "y": "reciprocal"}:
        free, rising = (polyfitd.fit(X, Y, 1, transform=transform, monotonic=each) for each in (None, "increasing"))
        assert rising.coefficients == pytest.approx(free.coefficients)


def test_a_point_that_is_left_out_need_not_suit_the_transform():
    found = fit([-1, 0.5, 1, 10, 100], [5, -3, 2, 20, 200], 1, x_min=1, transform={"x": "log", "y": "log"})
    assert found["residuals"] == [None, pytest.approx(-4), *[pytest.approx(0, abs=1e-12)] * 3]


def test_in_a_batch_each_series_has_its_own_errors_and_fails_alone():
    table = pl.DataFrame({"g": [1] * 25 + [2] * 25 + [3] * 25, "x": [*X] * 3, "y": [*Y, *(Y - 10), *(Y * 1e200)]})
    results = polyfitd.fit_batch(table, x="x", y="y", group="g", order=2, transform={"y": "log"})
    rmse = np.sqrt(np.mean((Y - np.exp(reference(None, "log").fittedvalues)) ** 2))
    assert results["rmse"].to_list() == [pytest.approx(rmse), None, pytest.approx(rmse * 1e200)]
    assert results["error"].to_list() == [None, "invalid_request", None]


@pytest.mark.parametrize(
    ("x", "y", "options", "pointer", "words"),
    [
        ([1, 0, 2], [1, 2, 3], {"weighting": "1/x^2"}, "/points/x/1", "weight of 1/x^2"),
        ([1, 2, 3], [1, 2, -3], {"weighting": "1/y"}, "/points/y/2", "weight of 1/y"),
        ([1, 2, 3], [1, 0, 3], {"transform": {"y": "log"}}, "/points/y/1", "above 0"),
        ([1, -2, 3], [1, 2, 3], {"transform": {"x": "sqrt"}}, "/points/x/1", "0 or more"),
        ([-1, -2, 3], [1, 2, 3], {"transform": {"x": "reciprocal"}}, "/points/x/2", "all below 0"),
        ([1, 2, 3], [1, 0, 3], {"transform": {"y": "sqrt"}, "sigma": [1, 1, 1]}, "/points/y/1", "carried through"),
        ([1, 2, 3], [1, 2, 3], {"transform": {"y": "log"}, "through": [[1, 0]]}, "/through/0/1", "cannot take"),
        ([1, 2, 3], [1, 2, 3], {"weighting": "1/x", "weights": [1, 1, 1]}, "/weighting", "does not combine"),
        (["2024-01-01", "2024-01-02"], [1, 2], {"weighting": "1/x"}, "/weighting", "Times"),
        (["2024-01-01", "2024-01-02"], [1, 2], {"transform": {"x": "log"}}, "/transform/x", "Times"),
    ],
)
def test_what_cannot_be_restated_is_refused_by_name(x, y, options, pointer, words):
    found = refusal(fit, x, y, 1, **options)
    assert found.errors[0][0] == pointer
    assert words in found.detail


def test_a_table_names_the_line():
    assert "3" in refusal(fit_table, "a,b\n1,2\n2,0\n4,5\n", **{"transform.y": "log"}).detail


@pytest.mark.parametrize("options", [{"weighting": "1/x"}, {"transform": {"y": "log"}}])
def test_summaries_cannot_be_restated(options):
    summary, (name,) = polyfitd.summary(X, Y, 1), options
    assert name in refusal(call, "/v1/fit", {"summaries": [summary.to_dict()], "order": 1, **options}).detail
    assert name in refusal(summary.fit, **options).detail
