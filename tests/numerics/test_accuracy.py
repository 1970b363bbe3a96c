import re

import numpy as np
import pytest

import polyfitd
from tests.support.calls import codes, fit, needs_shared, noisy_cubic, refusal
from tests.support.exact import correct_digits, exact_fit, exact_values
from tests.support.nist import read_nist

SPREADS = {
    "uniform": lambda random, n: random.uniform(-1, 2, n),
    "years": lambda random, n: random.uniform(1950, 2020, n),
    "unix times": lambda random, n: 1.7e9 + random.uniform(0, 86400, n),
    "two clusters": lambda random, n: random.choice([1.0, 5.0], n) + 1e-3 * random.standard_normal(n),
    "logarithmic": lambda random, n: 10 ** random.uniform(-3, 1, n),
    "one far point": lambda random, n: np.append(random.uniform(0, 1, n - 1), 30),
    "tiny": lambda random, n: random.uniform(1e-20, 3e-20, n),
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("order", [0, 1, 3, 7])
@pytest.mark.parametrize("noise", [0, 1])
def test_coefficients_are_the_exact_least_squares_answer(spread, order, noise):
    random = np.random.default_rng(order)
    x = SPREADS[spread](random, 40)
    y = 2 + 3 * (x - x.min()) / np.ptp(x) + noise * random.standard_normal(40)
    exact = exact_fit(x, y, order)
    reply = fit(x, y, order)
    assert correct_digits(reply["coefficients"], exact) >= 13
    assert reply["residuals"] == pytest.approx(y - exact_values(exact, x), abs=1e-14)


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("options", [{}, {"fixed": {"1": 0}}, {"ridge": 3}], ids=str)
def test_many_weighted_points_are_still_exact(spread, options):
    random = np.random.default_rng(2)
    x, weights = SPREADS[spread](random, 300), random.integers(1, 1000, 300)
    y = np.cos((x - x.min()) / np.ptp(x) * 3) + 0.01 * random.standard_normal(300)
    shuffled = random.permutation(np.tile(np.arange(300), 1000))
    found = polyfitd.fit(x[shuffled], y[shuffled], 6, weights=weights[shuffled], **options)
    assert correct_digits(found.coefficients, exact_fit(x, y, 6, (1000 * weights).tolist(), **options)) >= 13


@pytest.mark.parametrize("count", [5, 5000, 300_000])
def test_an_exact_line_has_no_square_term_and_no_tests(count):
    x = np.arange(count)
    found = polyfitd.fit(x, 2 * x + 1, 2)
    assert (found.coefficients.tolist(), found.residuals.any(), found.warnings) == ([1, 2, 0], False, [])
    assert np.isnan(found.uncertainty.p_values).all()


def test_the_rounding_of_y_is_not_tested_as_noise():
    x = np.linspace(0, 7, 5000)
    found = polyfitd.fit(x, 0.3 * x + 0.1, 2)
    assert found.statistics.aic is found.statistics.f_statistic is found.statistics.durbin_watson is None
    assert np.isnan([*found.uncertainty.p_values, *found.diagnostics.cooks_distance]).all()


@pytest.mark.parametrize(
    "options",
    [{"order": 2}, {"order": "auto"}, {"order": 2, "fixed": {1: 1}}, {"order": 3, "monotonic": "increasing"}]
    + [{"order": 2, "loss": loss} for loss in ("huber", "bisquare", "absolute")],
    ids=str,
)
@pytest.mark.parametrize("count", [40, 5000])
def test_adding_a_constant_to_y_changes_only_the_constant_term(options, count):
    x, y = noisy_cubic(count)
    y, weights = (y + 1e9) - 1e9, np.append(1e12, np.ones(count - 1))
    plain, raised = (polyfitd.fit(x, y + offset, weights=weights, **options) for offset in (0, 1e9))
    assert raised.coefficients[1:] == pytest.approx(plain.coefficients[1:], rel=1e-8)
    assert raised.coefficients[0] - 1e9 == pytest.approx(plain.coefficients[0], abs=1e-6)
    found, expected = (np.array(list(vars(each.statistics).values()), float) for each in (raised, plain))
    assert found == pytest.approx(expected, rel=1e-7, nan_ok=True)


@needs_shared
@pytest.mark.parametrize(
    ("name", "digits"),
    [("Norris", 14.1), ("Pontius", 13.5), ("Filip", 14.0), ("Wampler2", 13.2)]
    + [(f"Wampler{i}", 15) for i in (1, 3, 4, 5)],
)
def test_nist_certified_values(name, digits):
    x, y, coefficients, errors = read_nist(name)
    reply = fit(x, y, len(coefficients) - 1)
    assert correct_digits(reply["coefficients"], coefficients) >= digits - 0.1
    assert correct_digits(reply["uncertainty"]["standard_errors"], errors) >= 12


@needs_shared
@pytest.mark.parametrize("name", ["NoInt1", "NoInt2"])
def test_nist_without_an_intercept(name):
    x, y, coefficients, errors = read_nist(name)
    reply = fit(x, y, 1, intercept=False)
    assert correct_digits(reply["coefficients"], [0, *coefficients]) >= 14
    assert correct_digits(reply["uncertainty"]["standard_errors"], [0, *errors]) >= 12


@pytest.mark.parametrize(("start", "truth"), [(0, [1, 0, 3, 0, 0]), (1e7, [1, 0, 1]), (1.7e9, [3, 2, 0, 0, 0, 0])])
def test_exact_data_gets_exact_coefficients(start, truth):
    x = start + np.arange(9.0)
    reply = fit(x, exact_values(truth, x), len(truth) - 1)
    assert reply["coefficients"] == truth
    assert reply["residuals"] == [0] * 9


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e150])
def test_the_units_of_y_do_not_matter(scale):
    x, y = np.arange(6.0), np.array([1, 3, 2, 5, 4, 8.0])
    plain, scaled = fit(x, y, 2), fit(x, y * scale, 2)
    assert np.divide(scaled["coefficients"], scale) == pytest.approx(plain["coefficients"], rel=1e-14)
    assert scaled["statistics"]["rmse"] / scale == pytest.approx(plain["statistics"]["rmse"])
    assert scaled["uncertainty"]["p_values"] == pytest.approx(plain["uncertainty"]["p_values"])


def test_order_fifty_keeps_an_accurate_model():
    x = np.cos(np.linspace(0, np.pi, 300)) * 5 + 100
    reply = fit(x, np.sin(4 * x), 50)
    assert reply["curve"]["y"] == pytest.approx(np.sin(4 * np.array(reply["curve"]["x"])), abs=1e-11)


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("order", [0, 1, 4, 6])
def test_the_formula_reproduces_the_fit_and_the_warning_is_true(spread, order):
    random = np.random.default_rng(order)
    x, y = SPREADS[spread](random, 30), random.standard_normal(30) - 3
    reply = fit(x, y, order)
    fitted = y - reply["residuals"]
    allowed = 1e-9 * np.abs(fitted).max()
    if np.abs(np.polyval(reply["coefficients"][::-1], x) - fitted).max() > allowed:
        assert "coefficients_lose_precision" in codes(reply)
    if spread in ("uniform", "years", "unix times", "tiny") or reply["formula"]:
        assert re.fullmatch(r"(?:[\d.()x]|e[-+]|\(-| [-+*] )+", reply["formula"])
        assert np.abs(eval(reply["formula"], {"x": x}) - fitted).max() <= allowed


def test_the_suggested_origin_ends_the_warning():
    x, y = 1.7e9 + np.arange(20.0), np.sin(np.arange(20))
    origin = re.search(r"`origin` to (\S+)", fit(x, y, 3)["warnings"][0]["message"])[1]
    assert codes(fit(x, y, 3, origin=float(origin))) == []


def test_an_underflowing_coefficient_is_flagged_and_the_formula_survives():
    x = np.arange(1.0, 6) * 1e200
    reply = fit(x, [1, 4, 9, 16, 26], 2)
    assert codes(reply) == ["coefficients_lose_precision"]
    assert eval(reply["formula"], {"x": x}) + reply["residuals"] == pytest.approx([1, 4, 9, 16, 26])


@pytest.mark.parametrize(
    ("x", "y", "order", "code"),
    [
        ([1, 1, 2, 2], [1, 2, 3, 4], 2, "too_few_points"),
        ([], [], 0, "too_few_points"),
        ([None, 1], [1, None], 0, "too_few_points"),
        ([0, 1e-18, 2e-18, 1], [1, 2, 0, 4], 3, "ill_conditioned"),
        ([-1e308, 1e308], [1, 2], 1, "overflow"),
        ([0, 1e-200, 2e-200], [1, 2, 5], 2, "overflow"),
        ([0, 1, 2], [1e200, -1e200, 1e200], 1, "overflow"),
    ],
)
def test_what_cannot_be_fitted_is_refused(x, y, order, code):
    assert refusal(fit, x, y, order).code == code
