import csv
import io

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import polyfitd
from tests.support.calls import call, fit, refusal, send

X = np.repeat([1.0, 2, 5, 10, 20, 50], 3)
Y = (0.5 + 3 * X - 0.004 * X**2) * (1 + 0.03 * np.random.default_rng(0).standard_normal(len(X)))
DIN_X, DIN_Y = np.arange(1, 11) / 20, np.array([3060, 3522, 3707, 4280, 5058, 5510, 5703, 6205, 7156, 7178.0])


def report(x, y, order, **options):
    return polyfitd.fit(x, y, order, **options).calibration


def rows_of(path, body):
    return list(csv.DictReader(io.StringIO(b"".join(send(path, body, {"format": "csv"}).pieces).decode())))


@pytest.mark.parametrize(
    ("options", "x", "y", "weights", "lowest"),
    [
        ({}, X, Y, 1.0, 0),
        ({"weighting": "1/x^2"}, X, Y, X**-2, 0),
        ({"weighting": "1/y"}, X, Y, 1 / Y, 0),
        ({"sigma": 0.1 * Y}, X, Y, Y**-2, 0),
        ({"intercept": False}, X, Y, 1.0, 1),
        ({"through": [[0, 0.5]], "weights": 1 / X}, X, Y - 0.5, 1 / X, 1),
        ({"transform": {"x": "log", "y": "sqrt"}}, np.log(X), np.sqrt(Y), 1.0, 0),
        ({"monotonic": "increasing"}, X, Y, 1.0, 0),
        ({"method": "gradient_descent"}, X, Y, 1.0, 0),
    ],
)
def test_both_tests_match_statsmodels(options, x, y, weights, lowest):
    line, parabola = (sm.WLS(y, x[:, None] ** np.arange(lowest, terms), weights).fit() for terms in (2, 3))
    means = sm.WLS(y, (x[:, None] == np.unique(x)).astype(float), weights).fit()
    found = report(X, Y, 1, **options)
    lack, mandel = found.lack_of_fit, found.mandel
    assert (lack.f_statistic, lack.p_value, lack.dof) == pytest.approx(means.compare_f_test(line), rel=1e-6)
    assert lack.pure_error_dof == 12
    assert (mandel.f_statistic, mandel.p_value, 1) == pytest.approx(parabola.compare_f_test(line), rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"fixed": {"5": 0}}])
def test_auto_reports_on_the_order_that_it_chose(options):
    chosen = polyfitd.fit(X, Y, "auto", weighting="1/x^2", **options)
    given = report(X, Y, chosen.order, weighting="1/x^2", **(options if chosen.order >= 5 else {}))
    assert chosen.calibration.rse_percent == pytest.approx(given.rse_percent)
    assert chosen.calibration.mandel.f_statistic == pytest.approx(given.mandel.f_statistic)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "huber"},
        {"loss": "minimax"},
        {"loss": "quantile", "quantile": 0.9},
        {"ridge": 0.1},
        {"sigma": Y / 30, "x_sigma": X / 50},
    ],
)
def test_other_objectives_read_back_without_the_tests_that_do_not_hold(options):
    fitted = polyfitd.fit(X, Y, 1, **options)
    found, (constant, slope) = fitted.calibration, fitted.coefficients
    assert found.back_calculated == pytest.approx((Y - constant) / slope)
    assert found.lack_of_fit is found.limits is None
    assert (found.mandel is None) == ("x_sigma" not in options)


def test_no_test_is_made_without_scatter():
    exact = report(X, 0.1 + 0.3 * X, 1)
    assert exact.lack_of_fit is exact.mandel is exact.limits is None
    equal_replicates = report(X, 0.1 * X**2, 1)
    assert equal_replicates.lack_of_fit is equal_replicates.mandel is None
    assert report(DIN_X, DIN_Y, 1).lack_of_fit is None
    saturated = report(X, Y, 5)
    assert saturated.lack_of_fit is saturated.mandel is None
    assert report([1, 2], [1, 3], 1).rse_percent is None
    assert np.isnan(report(X, Y, 0).back_calculated).all()


@pytest.mark.parametrize(("order", "count"), [(2, 40), (5, 40), (50, 300), (3, 70_000)])
def test_each_standard_takes_its_nearest_solution(order, count):
    x = np.random.default_rng(order).uniform(1, 9, count)
    y = np.round(np.sin(x) + 0.1 * np.random.default_rng(1).standard_normal(count), 2)
    curve, read = np.polynomial.Chebyshev.fit(x, y, order), report(x, y, order).back_calculated
    for k in range(0, count, count // 40):
        roots = (curve - y[k]).roots()
        real = roots.real[roots.imag == 0]
        assert read[k] == pytest.approx(real[np.abs(real - x[k]).argmin()] if len(real) else np.nan, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "forward", "inverse"),
    [("log", np.log, np.exp), ("reciprocal", np.reciprocal, np.reciprocal), ("sqrt", np.sqrt, np.square)],
)
def test_transformed_standards_are_read_in_the_callers_units(name, forward, inverse):
    slope, constant = np.polyfit(forward(X), forward(Y), 1)
    found = report(X, Y, 1, transform={"x": name, "y": name})
    solved = (forward(Y) - constant) / slope
    expected = np.where((solved > 0) | (name == "log"), inverse(solved), np.nan)
    assert found.recovery_percent == pytest.approx(100 * expected / X, nan_ok=True)
    assert found.limits is None


def test_a_negative_root_of_x_is_no_solution():
    read = report([0, 0, 1, 4, 9], [-0.2, 0.2, 1, 2, 3], 1, transform={"x": "sqrt"}).back_calculated
    assert read == pytest.approx([np.nan, 0.04, 1, 4, 9], nan_ok=True)


def test_controls_are_read_but_not_counted_and_a_blank_has_no_recovery():
    alone, (slope, constant) = report(X, Y, 1), np.polyfit(X, Y, 1)
    assert alone.rse_percent == pytest.approx(100 * np.sqrt((((Y - constant) / slope / X - 1) ** 2).sum() / 16))
    found = fit([0, None, 3, *X, 90], [1, 5, None, *Y, 250], 1, x_min=1, x_max=50, calibration={})["calibration"]
    blank, control = (np.array([1, 250]) - constant) / slope
    assert found["back_calculated"] == pytest.approx([blank, None, None, *alone.back_calculated, control])
    assert found["recovery_percent"][:3] == [None] * 3
    assert found["rse_percent"] == pytest.approx(alone.rse_percent)
    assert found["mandel"] == pytest.approx(vars(alone.mandel))
    assert report(X - 1, Y, 1).rse_percent is None


def test_times_are_read_back_as_times():
    days = [f"2024-03-0{day}" for day in (1, 1, 2, 2, 3, 3, 4)]
    body = {"points": {"x": days, "y": [-1, 1, 2, 4, 3, 5, None]}, "order": 1, "calibration": {}}
    found = call("/v1/fit", body)["calibration"]
    assert found["back_calculated"][0].startswith("2024-02-29T08:00:00")
    assert found["back_calculated"][-1] is found["rse_percent"] is found["limits"] is None
    assert found["recovery_percent"] == [None] * 7
    assert found["lack_of_fit"]["f_statistic"] == pytest.approx(2 / 3)
    assert rows_of("/v1/fit", body)[0]["back_calculated"].startswith("2024-02-29T08:00:00")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("replicates", [1, 4])
@pytest.mark.parametrize("intercept", [True, False])
def test_limits_meet_their_definition(sign, replicates, intercept):
    y, powers = sign * (DIN_Y - 2480), np.arange(1 - intercept, 2)
    line = sm.OLS(y, DIN_X[:, None] ** powers).fit()

    def error(x):
        return np.sqrt(line.scale / replicates + x**powers @ line.cov_params() @ x**powers) / abs(line.params[-1])

    spec, t = {"alpha": 0.01, "k": 2.5, "replicates": replicates}, stats.t(line.df_resid).ppf
    least = optimize.brentq(lambda x: x - 2.5 * t(0.995) * error(x), 0, 1)
    expected = {"decision": t(0.99) * error(0), "detection": 2 * t(0.99) * error(0), "quantification": least}
    assert vars(report(DIN_X, y, 1, intercept=intercept, calibration=spec).limits) == pytest.approx(expected)


def test_limits_are_null_where_they_do_not_hold():
    assert report(DIN_X, DIN_Y, 1, calibration={"k": 50}).limits.quantification is None
    assert report(DIN_X, DIN_Y, 2).limits is report(DIN_X, DIN_Y, 1, weighting="1/x").limits is None


def test_batches_and_tables_give_what_one_fit_gives():
    points = {"bad": ([1], [1]), "din": (DIN_X, DIN_Y), "replicated": (X, Y)}
    series = [{"id": name, "points": {"x": list(x), "y": list(y)}} for name, (x, y) in points.items()]
    body, alone = {"series": series, "order": 1, "calibration": {}}, fit(X, Y, 1, calibration={})["calibration"]
    assert call("/v1/fit/batch", body)["results"][2]["fit"]["calibration"] == alone
    bad, din, replicated = rows_of("/v1/fit/batch", body)
    assert bad["rse_percent"] == din["lack_of_fit_p"] == ""
    assert float(replicated["mandel_p"]) == alone["mandel"]["p_value"]
    assert float(replicated["detection_limit"]) == alone["limits"]["detection"]
    rows = rows_of("/v1/fit", {"points": series[2]["points"], "order": 1, "calibration": {}, "residuals": False})
    assert [float(row["recovery_percent"]) for row in rows if row["kind"] == "point"] == alone["recovery_percent"]
    assert (rows[-1]["kind"], float(rows[-1]["lack_of_fit_p"])) == ("calibration", alone["lack_of_fit"]["p_value"])


@pytest.mark.parametrize("spec", [{"alpha": 0.95}, {"k": 0}, {"replicates": 0}])
def test_bad_settings_are_named(spec):
    assert next(iter(spec)) in refusal(fit, X, Y, 1, calibration=spec).detail


def test_summaries_are_refused():
    summary = call("/v1/summary", {"points": {"x": list(X), "y": list(Y)}, "order": 2})["summary"]
    assert "calibration" in refusal(call, "/v1/fit", {"summaries": [summary], "order": 1, "calibration": {}}).detail


def test_it_is_also_a_switch():
    assert fit(X, Y, 1, calibration=True) == fit(X, Y, 1, calibration={})
    assert "calibration" not in fit(X, Y, 1, calibration=False)
