"""Questions to fits with a transform or a weighting rule, against statsmodels, scipy and closed forms."""

import csv
import math
from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

import polyfitd
from polyfitd.refusal import Refusal
from tests.support.calls import call, fit_table, send

WAYS = {
    None: (lambda v: v, lambda v: v),
    "log": (np.log, np.exp),
    "log10": (np.log10, lambda v: 10**v),
    "reciprocal": (lambda v: 1 / v, lambda v: 1 / v),
    "sqrt": (np.sqrt, np.square),
}
RULES = {"1/x": lambda x, y: 1 / x, "1/x^2": lambda x, y: x**-2.0, "1/y": lambda x, y: 1 / y}
RULES["1/y^2"] = lambda x, y: y**-2.0
X = np.linspace(1.1, 9.3, 14)
Y = (2 + 1.5 * X) * (1 + 0.01 * np.random.default_rng(1).normal(size=14))
AT = np.array([2.0, 4.5, 8.0])


def fitted(x_name=None, y_name=None, x=X, y=Y, order=2, **options):
    transform = {k: name for k, name in (("x", x_name), ("y", y_name)) if name}
    return polyfitd.fit(x, y, order=order, **({"transform": transform} if transform else {}), **options)


def codes(reply):
    return [notice.code for notice in reply.warnings]


def pointer(ask, *values, **options):
    with pytest.raises(Refusal) as caught:
        ask(*values, **options)
    return caught.value.errors[0][0]


class Reference:
    def __init__(self, x_name=None, y_name=None, rule=None):
        self.u, (self.v, self.back) = WAYS[x_name][0], WAYS[y_name]
        self.weight = RULES.get(rule, lambda x, y: 1 + 0 * x)
        self.fit = sm.WLS(self.v(Y), self.basis(X), self.weight(X, Y)).fit()
        self.quantile = stats.t.ppf(0.975, self.fit.df_resid)

    def basis(self, x):
        return np.vander(self.u(np.atleast_1d(x)), 3, increasing=True)

    def curve(self, x, coefficients=None):
        return self.back(self.basis(x) @ (self.fit.params if coefficients is None else coefficients))

    def error(self, answer):
        """Of answer(coefficients), by a complex step."""
        slopes = np.array([answer(self.fit.params + 1e-30j * row).imag / 1e-30 for row in np.eye(3)])
        return np.sqrt(np.einsum("i...,ij,j...->...", slopes, self.fit.cov_params(), slopes))


@pytest.mark.parametrize(("x_name", "y_name"), list(product(WAYS, WAYS)))
def test_values_bands_derivatives_and_integrals_are_in_the_callers_units(x_name, y_name):
    model, truth = fitted(x_name, y_name).model, Reference(x_name, y_name)
    found = polyfitd.evaluate(model, AT, bands=True)
    inner = truth.fit.get_prediction(truth.basis(AT))
    assert_allclose(found.y, truth.curve(AT), 1e-11)
    assert_allclose(np.c_[found.confidence_low, found.confidence_high], np.sort(truth.back(inner.conf_int())), 1e-9)
    assert_allclose(np.c_[found.prediction_low, found.prediction_high], np.sort(truth.back(inner.conf_int(True))), 1e-9)
    assert_allclose(found.standard_error, truth.error(lambda c: truth.curve(AT, c)), 1e-8)

    circle = np.exp(2j * np.pi * np.arange(64) / 64)
    for order in 1, 2, 5:  # by Cauchy's formula

        def derivative(c, order=order):
            return (truth.curve(4.5 + circle, c) / circle**order).mean().real * math.factorial(order)

        steps = np.linalg.cholesky(truth.fit.cov_params()).T * 1e-3
        error = math.hypot(*(derivative(truth.fit.params + s) - derivative(truth.fit.params - s) for s in steps)) / 2e-3
        found = polyfitd.evaluate(model, [4.5], derivative=order, bands=True)
        assert_allclose([found.y[0], found.standard_error[0]], [derivative(None), error], 1e-5, 1e-10)
        assert_allclose(found.confidence_high, found.y + truth.quantile * found.standard_error, 1e-10)
        assert found.prediction_low is None

    def integral(c):
        return np.array([integrate.fixed_quad(truth.curve, 4.5, end, (c,), 60)[0] for end in AT])

    found = polyfitd.evaluate(model, AT, integral_from=4.5, bands=True)
    assert_allclose(found.y, integral(None), 1e-11)
    assert_allclose(found.standard_error, truth.error(integral), 1e-8)


@pytest.mark.parametrize(("x_name", "y_name", "rule"), list(product(WAYS, (None, "log", "reciprocal"), (None, *RULES))))
def test_the_interval_of_an_unknown_ends_where_the_band_lets_go_of_the_reading(x_name, y_name, rule):
    fit, truth = fitted(x_name, y_name, **({"weighting": rule} if rule else {})), Reference(x_name, y_name, rule)
    found = polyfitd.invert(fit.model, [6.0, 7.0], replicates=[1, 4], x_min=2).solutions[1][0]
    x = optimize.brentq(lambda x: truth.curve(x)[0] - 7, 2, 5, xtol=1e-14)

    def spread(at):
        row = truth.basis(at)[0]
        return math.sqrt(
            row @ truth.fit.cov_params() @ row + truth.fit.scale / 4 / truth.weight(x if x_name else at, 7)
        )

    assert found.low < found.x == pytest.approx(x, 1e-10)
    assert found.x < found.high
    for end in found.low, found.high:
        assert abs(truth.v(truth.curve(end)[0]) - truth.v(7)) == pytest.approx(truth.quantile * spread(end), 1e-7)
    slope = truth.v(truth.curve(x + 1e-30j))[0].imag / 1e-30
    assert found.standard_error == pytest.approx(spread(x) / abs(slope), 1e-7)


@pytest.mark.parametrize("rule", RULES)
def test_a_band_takes_its_weights_from_the_rule_unless_they_are_given(rule):
    fit, truth = fitted(weighting=rule), Reference(rule=rule)
    for given in {}, {"weights": [1, 2, 3]}:
        weights = np.array(given.get("weights", truth.weight(AT, truth.curve(AT)))) * [1, 2, 5]
        variances = truth.error(lambda c: truth.curve(AT, c)) ** 2 + truth.fit.scale / weights
        expected = truth.curve(AT)[:, None] + truth.quantile * np.sqrt(variances)[:, None] * [-1, 1]
        found = fit.evaluate(AT, bands=True, replicates=[1, 2, 5], **given)
        assert_allclose(np.c_[found.prediction_low, found.prediction_high], expected, 1e-10)


def test_where_the_rule_gives_no_weight_that_interval_alone_is_null():
    fit = fitted(order=1, weighting="1/x")
    found = fit.evaluate([-1, 0, 3], bands=True)
    assert np.isnan(found.prediction_low).tolist() == [True, True, False]
    assert "no_uncertainty" in codes(found)
    assert np.isfinite(found.confidence_low).all()
    found = fit.invert([1, 7], x_min=-5)
    assert [each[0].low is None for each in found.solutions] == [True, False]
    assert "no_uncertainty" in codes(found)
    assert "no_uncertainty" in codes(fitted(weighting="1/x", bands=True, curve={"x_min": 0}))


@pytest.mark.parametrize("rule", ["1/x", "1/x^2"])
def test_intervals_under_a_rule_cover_the_true_x(rule):
    random, x, hits = np.random.default_rng(2), np.repeat([1.0, 3, 10, 30], 2), []
    for _ in range(1500):
        y = 1 + 2 * (at := np.r_[x, 2]) + 0.4 * random.normal(size=9) / np.sqrt(RULES[rule](at, None))
        found = polyfitd.fit(x, y[:-1], order=1, weighting=rule).invert(y[-1], x_min=-99, x_max=99).solutions[0][0]
        if found.standard_error is not None:
            hits.append((found.low or -math.inf) < 2 < (found.high or math.inf))
    assert len(hits) > 1490
    assert np.mean(hits) == pytest.approx(0.95, abs=0.015)


def test_sigma_of_a_new_reading_is_carried_through_the_transform():
    fit, plain = fitted(None, "log", sigma=0.01 * Y), polyfitd.fit(X, np.log(Y), sigma=0.01 + 0 * Y, order=2)
    found, expected = fit.invert(7, sigma=0.14).solutions[0][0], plain.invert(math.log(7), sigma=0.02).solutions[0][0]
    assert vars(found) == pytest.approx(vars(expected))
    high = fit.evaluate(AT, bands=True, sigma=0.02 * fit(AT)).prediction_high
    assert_allclose(high, np.exp(plain.evaluate(AT, bands=True, sigma=[0.02] * 3).prediction_high))


def test_a_mean_response_is_bounded_by_the_confidence_band_and_needs_no_weight():
    fit = fitted(weights=1 / X)
    found = fit.invert(7, mean_response=True)
    band = fit.evaluate([found.solutions[0][0].low, found.solutions[0][0].high], bands=True)
    assert [band.confidence_high[0], band.confidence_low[1]] == pytest.approx([7, 7])
    assert not found.warnings


def test_bands_that_cross_zero():
    x, y = [1, 2, 3, 4, 5], np.array([1, 2.6, 2.4, 4.5, 4.7])
    fit = fitted(None, "reciprocal", x, 1 / y, 1, bands=True)
    found = fit.evaluate([1, 5], bands=True)
    assert np.isnan(found.prediction_high).tolist() == [True, False]
    assert (found.prediction_low > 0).all()
    assert "unbounded_interval" in codes(found)
    assert "unbounded_interval" in codes(fit)
    assert fitted(None, "sqrt", x, y**2, 1).evaluate([1], bands=True).prediction_low[0] == 0


@pytest.mark.parametrize(("name", "sign"), [("log", 1), ("sqrt", 1), ("reciprocal", 1), ("reciprocal", -1)])
def test_curves_and_solutions_ascend_in_the_callers_x(name, sign):
    fit = fitted(name, x=sign * X, y=(WAYS[name][0](X) - WAYS[name][0](3)) ** 2)
    assert fit.curve(samples=7).x.tolist() == np.linspace(*sorted(sign * X[[0, -1]]), 7).tolist()
    x = [each.x for each in fit.invert(0.01).solutions[0]]
    assert len(x) == 2
    assert x == sorted(x)
    assert fit(x) == pytest.approx(0.01)
    assert [each.x for each in fit.invert(0.01, x_min=3 * sign).solutions[0]] == pytest.approx(x[1:])
    assert " to ".join(map(str, sorted(sign * X[[0, -1]]))) in fit.evaluate(20 * sign).warnings[0].message


def test_integrals_hold_over_decades_short_steps_narrow_peaks_and_far_from_zero():
    assert fitted("log", "log", y=X**-2, order=1).evaluate(1e9, integral_from=1e-6).y == pytest.approx(1e6, 1e-12)
    assert fitted("sqrt", y=X**0.5, order=1).evaluate(9, integral_from=0).y == pytest.approx(18, 1e-12)
    assert fitted("log", y=np.log(X)).evaluate(3 + 2**-40, integral_from=3).y * 2**40 == pytest.approx(math.log(3))
    bell = fitted(None, "log", y=np.exp(-((X - 5) ** 2)))
    assert bell.evaluate(3e7, integral_from=-1e6).y == pytest.approx(math.sqrt(math.pi), 1e-12)
    far = fitted(None, "log", 1e12 + np.arange(9), np.exp(np.arange(9)), 1)
    assert far.evaluate(1e12 + 5, integral_from=1e12).y == pytest.approx(math.expm1(5), 1e-12)


def test_an_integral_across_a_pole_is_refused():
    fit = fitted(None, "reciprocal", y=1 / ((X - 12) ** 2 - 1e-6))
    with pytest.raises(Refusal, match="pole"):
        fit.evaluate(20, integral_from=2)


def test_times_combine_with_a_transform_of_y():
    days = np.datetime64("2024-01-01") + np.arange(6)
    fit = fitted(None, "log", days, 2.0 ** np.arange(6), 1)
    assert fit.evaluate("2024-01-03", derivative=1).y == pytest.approx(4 * math.log(2))
    assert fit.evaluate("2024-01-03", integral_from="2024-01-01").y == pytest.approx(3 / math.log(2))
    assert fit.invert(8).solutions.x[0] == days[3]


def test_what_a_transform_cannot_take_is_refused_by_name():
    log, reciprocal = fitted("log", "log"), fitted("reciprocal")
    assert pointer(log.evaluate, [1, 0]) == "/x/1"
    assert pointer(log.evaluate, [1], integral_from=-1) == "/integral_from"
    assert pointer(log.evaluate, [1], derivative=171) == "/derivative"
    assert pointer(log.invert, [5], x_min=0) == "/invert/x_min"
    assert pointer(log.curve, x_min=-1) == pointer(reciprocal.curve, x_min=-1) == "/curve/x_min"
    assert pointer(reciprocal.evaluate, [1], integral_from=-1) == "/integral_from"
    for ends in {"x_min": -1}, {"x_min": -1, "x_max": 5}, {"x_min": 5, "x_max": -1}, {"x_min": 5, "x_max": 2}:
        assert pointer(reciprocal.invert, reciprocal(7), **ends) == "/invert/x_min"
    found = log.invert([-1, 0, 7])
    assert [len(each) for each in found.solutions] == [0, 0, 1]
    assert codes(found) == ["no_solution"]


def test_measurements_that_cannot_apply_are_refused():
    fit = fitted()
    assert pointer(fit.invert, [5], mean_response=True, replicates=2) == "/replicates"
    assert pointer(fit.evaluate, [5], derivative=1, bands=True, sigma=1) == "/sigma"
    assert pointer(fit.invert, [5], replicates=[1, 2]) == pointer(fit.invert, [5], replicates=0) == "/replicates"
    assert pointer(fit.invert, [5, 6], replicates=np.array([1, 2.5])) == "/replicates/1"


@pytest.mark.parametrize(
    ("x", "curve", "noise", "options"),
    [
        (5.0 ** np.arange(1, 7), lambda x: 14 + 1.5 * x, lambda x: 0.25 * x, {"weighting": "1/x^2"}),
        (
            5.0 ** np.arange(1, 7),
            lambda x: 14 + 1.5 * x,
            lambda x: 0.25 * x,
            {"weights": 0.04 ** np.arange(6).repeat(4)},
        ),
        (np.arange(6.0), lambda x: x, lambda x: 0.4 + 0 * x, {}),
        (10.0 ** np.arange(-3, 3), np.log10, lambda x: 0.4 + 0 * x, {"transform": {"x": "log"}}),
        (np.arange(1.0, 7), lambda x: 1 / x, lambda x: 0.03 + 0 * x, {"transform": {"x": "reciprocal"}}),
    ],
)
def test_the_default_search_finds_every_standard_but_no_far_reading(x, curve, noise, options):
    random, x = np.random.default_rng(3), x.repeat(4)
    for _ in range(40):
        y = curve(x) + noise(x) * random.normal(size=len(x))
        found = polyfitd.invert((fit := polyfitd.fit(x, y, order=1, **options)).model, y)
        assert fit(found.solutions.x) == pytest.approx(y)
        assert "no_solution" not in codes(found)
    assert not fitted(order=1).invert(19).solutions[0]


VERSION_1 = {"version": 1, "domain": [0, 2], "chebyshev_coefficients": [3, 2]}
SPREAD = {"covariance_factor": [[0.03, 0], [0, 0.04]], "residual_sd": 0.12, "dof": 5, "weighting": "none"}
VERSION_2 = VERSION_1 | {"version": 2, "transform": {"x": "log10", "y": "log"}}


def test_stored_models_of_each_version_open():
    margin = 0.13 * stats.t.ppf(0.975, 5)
    found = polyfitd.evaluate(VERSION_1 | {"uncertainty": SPREAD}, 2, bands=True)
    assert [found.y[0], found.prediction_high[0]] == pytest.approx([5, 5 + margin])
    stored = VERSION_2 | {"uncertainty": SPREAD | {"weighting": "1/x", "residual_sd": 0.012}}
    found = polyfitd.evaluate(stored, 100, bands=True)
    assert [found.y[0], found.prediction_high[0]] == pytest.approx(np.exp([5, 5 + margin]))
    assert pointer(polyfitd.evaluate, stored | {"version": 1}, 1) == "/model/version"


def test_only_a_model_that_needs_version_2_has_it():
    fits = fitted(), fitted(weights=X), fitted(weighting="1/x"), fitted("log"), fitted(order=13, weighting="1/x")
    assert [fit.model["version"] for fit in fits] == [1, 1, 2, 2, 1]


def test_a_model_with_no_freedom_left_has_errors_of_zero():
    model = VERSION_1 | {"uncertainty": SPREAD | {"covariance_factor": [[], []]}}
    for stored in model, model | VERSION_2:
        assert polyfitd.evaluate(stored, [1, 2], derivative=1, bands=True).standard_error.tolist() == [0, 0]


def test_over_http_a_missing_end_is_null_and_replicates_come_in_a_query():
    body = {"model": fitted(order=1, weighting="1/x").model, "x": [-1, 3], "bands": True}
    assert [end is None for end in call("/v1/evaluate", body)["prediction_low"]] == [True, False]
    table = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
    one, each = (
        fit_table(table, **{"invert.y": "[6,7]", "invert.replicates": counts})["inversion"]["solutions"]
        for counts in ("3", "[1,3]")
    )
    assert one[1] == each[1]
    assert one[0][0]["standard_error"] < each[0][0]["standard_error"]


@pytest.mark.parametrize("asked", [{}, {"derivative": 2}, {"integral_from": 2}])
@pytest.mark.parametrize("names", [("reciprocal", "log"), (None, None), ("sqrt", "reciprocal")])
def test_a_table_of_results_agrees_with_single_fits(names, asked):
    series = {"a": (X, Y), "few": (X[:1], Y[:1]), "b": (X[:9], 0.5 * Y[:9]), "exact": (X[:3], Y[:3])}
    table = "id,x,y\n" + "".join(f"{k},{x},{y}\n" for k, each in series.items() for x, y in zip(*each, strict=True))
    query = {"order": 2, "group": "id", "format": "csv", "weighting": "1/y^2", "invert.y": "[4,3.8]"}
    query |= {f"transform.{k}": name for k, name in zip("xy", names, strict=True) if name}
    query |= {f"evaluate.{k}": value for k, value in (asked | {"x": "[3,5]", "bands": "true"}).items()}
    text = b"".join(send("/v1/fit/batch", table.encode(), query, {"content-type": "text/csv"}).pieces).decode()
    rows = dict(zip(series, csv.DictReader(text.splitlines()), strict=True))
    assert rows["few"]["error"]
    assert not rows["exact"]["error"] + rows["exact"]["value_1_low"]
    for name in "ab":
        fit = fitted(*names, *series[name], weighting="1/y^2")
        values, x = fit.evaluate([3, 5], bands=True, **asked), fit.invert(3.8).solutions[0][0]
        found = [float(rows[name][column]) for column in ("value_2", "value_2_low", "x_2", "x_2_high")]
        assert found == pytest.approx([values.y[1], values.confidence_low[1], x.x, x.high])
