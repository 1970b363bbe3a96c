import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from tests.support.calls import codes, fit, noisy_cubic, refusal

NORMS = {"huber": sm.robust.norms.HuberT(), "bisquare": sm.robust.norms.TukeyBiweight()}
CASES = {
    "plain": {},
    "weights": {"weights": np.linspace(1, 9, 80)},
    "intercept": {"intercept": False},
    "fixed": {"fixed": {"0": 1.5}},
    "through": {"through": [[0, 1.5]]},
}


def regression(case, seed=0):
    """Points with outliers, and the same problem as an unweighted, unconstrained regression."""
    x, y = noisy_cubic(80, seed)
    y[::9] += 8
    root = np.sqrt(CASES[case].get("weights", np.ones(80)))
    first, offset = (0 if case in ("plain", "weights") else 1), 1.5 * (case in ("fixed", "through"))
    return x, y, first, np.vander(x, 4, increasing=True)[:, first:] * root[:, None], (y - offset) * root


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("case", CASES)
def test_robust_fits_agree_with_rlm(loss, case):
    x, y, first, rows, target = regression(case)
    peer = sm.RLM(target, rows, NORMS[loss]).fit(conv="coefs", tol=1e-13, maxiter=1000)
    reply = fit(x, y, 3, loss=loss, diagnostics=True, **CASES[case])
    assert reply["coefficients"][first:] == pytest.approx(peer.params, rel=1e-7)
    assert reply["uncertainty"]["standard_errors"][first:] == pytest.approx(peer.bse, rel=0.02)
    assert reply["statistics"]["residual_sd"] == pytest.approx(peer.scale, rel=0.02)
    assert reply["diagnostics"]["robust_weights"] == pytest.approx(peer.weights, abs=1e-7)


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("tails", [2, 1000])
@pytest.mark.parametrize(("count", "within"), [(300, 0.02), (3000, 3e-4)])
def test_standard_errors_approach_those_of_rlm(loss, tails, count, within):
    x = np.linspace(0, 1, count)
    y = x + np.random.default_rng(0).standard_t(tails, count)
    peer = sm.RLM(y, np.vander(x, 4, increasing=True), NORMS[loss]).fit(conv="coefs", tol=1e-13)
    reply = fit(x, y, 3, loss=loss)
    assert reply["uncertainty"]["standard_errors"] == pytest.approx(peer.bse, rel=within)
    assert reply["statistics"]["residual_sd"] == pytest.approx(peer.scale, rel=within)


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize(
    ("x", "order"),
    [(np.arange(4), 1), (np.arange(8), 3), (1.6 ** np.arange(9), 2), (np.arange(15) ** 2, 6), (np.arange(30), 2)],
)
def test_intervals_cover_on_few_clean_points(loss, x, order):
    """The truth is 0, with unit noise."""
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        reply = fit(x, random.standard_normal(len(x)), order, loss=loss, bands=True, curve={"samples": 5})
        if errors := reply["uncertainty"]:
            curve = reply["curve"]
            low, high = np.r_[errors["low"], curve["confidence_low"]], np.r_[errors["high"], curve["confidence_high"]]
            new_points = stats.norm.cdf(curve["prediction_high"]) - stats.norm.cdf(curve["prediction_low"])
            covered.append(np.r_[(low <= 0) & (high >= 0), new_points])
    assert len(covered) > 280
    assert 0.92 <= np.mean(covered, axis=0).min() <= 0.99


@pytest.mark.parametrize("loss", NORMS)
def test_a_robust_scale_is_estimated_even_with_sigma(loss):
    x, y = noisy_cubic(8)
    plain, known = (fit(x, y, 3, sigma=sigma, loss=loss)["uncertainty"] for sigma in (None, np.full(8, 0.25)))
    assert known["low"] == pytest.approx(plain["low"])


@pytest.mark.parametrize("loss", NORMS)
def test_a_gross_outlier_does_not_widen_the_intervals_of_few_points(loss):
    x, y = np.arange(7.0), np.array([1.1, 2.9, 5, 70, 9.1, 10.9, 13])
    without = fit(x[y < 70], y[y < 70], 1)["uncertainty"]["standard_errors"]
    assert fit(x, y, 1, loss=loss)["uncertainty"]["standard_errors"] == pytest.approx(without, rel=0.5)


@pytest.mark.parametrize(
    ("loss", "count", "order", "is_given"),
    [("bisquare", 51, 12, False), ("bisquare", 52, 12, True), ("bisquare", 40, 11, True), ("huber", 51, 12, True)],
)
def test_bisquare_gives_no_intervals_for_a_high_order_on_few_points(loss, count, order, is_given):
    assert (fit(*noisy_cubic(count), order, loss=loss)["uncertainty"] is not None) == is_given


FILLS = [1e20, 9.9e37, 1e99, 1e150, [1e20, 1e150, 1e60]]


@pytest.mark.parametrize("loss", ["absolute", *NORMS])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("fill", FILLS, ids=str)
def test_a_fill_value_acts_as_any_outlier_on_its_side(loss, case, fill):
    x, y = noisy_cubic(80)
    places, sides = [5, 30, 61], np.array([1, -1, 1])
    y[places] = 100 * sides
    expected = fit(x, y, 3, loss=loss, **CASES[case])
    y[places] = fill * sides
    reply = fit(x, y, 3, loss=loss, diagnostics=True, **CASES[case])
    assert reply["coefficients"] == pytest.approx(expected["coefficients"], rel=1e-7)
    assert reply["residuals"] == pytest.approx(y - np.polyval(reply["coefficients"][::-1], x))
    if loss != "absolute":
        assert reply["uncertainty"]["low"] == pytest.approx(expected["uncertainty"]["low"], rel=1e-7)
        assert np.array(reply["diagnostics"]["robust_weights"])[places].max() < 1e-19


@pytest.mark.parametrize("loss", ["absolute", *NORMS])
@pytest.mark.parametrize("weight", [1e-12, 1e-22, 1e-36])
def test_a_fill_value_with_a_tiny_weight_has_no_pull(loss, weight):
    x, y = noisy_cubic()
    y[7], weights = 1e20, np.where(np.arange(40) == 7, weight, 1)
    reply = fit(x, y, 3, weights=weights, loss=loss)
    weights[7], y[7] = 1e-12, 1e8
    assert reply["coefficients"] == pytest.approx(fit(x, y, 3, weights=weights, loss=loss)["coefficients"], abs=1e-5)
    assert reply["coefficients"] == pytest.approx([1, 2, -1.5, 0.5], abs=0.4)


@pytest.mark.parametrize("fill", [1e20, -1e150])
def test_only_bisquare_can_set_aside_a_fill_value_that_stands_alone(fill):
    x, y = [0, 1, 2, 3, 4, 5, 30], [1.1, 2.9, 5, 7.1, 9.1, 10.9, fill]
    for loss in ("absolute", "huber"):
        assert f"{fill:g} looks like a fill value" in refusal(fit, x, y, 1, loss=loss).detail
    assert fit(x, y, 1, loss="bisquare")["coefficients"] == pytest.approx([1, 2], abs=0.1)


@pytest.mark.parametrize("loss", ["absolute", *NORMS])
def test_a_huge_y_on_the_curve_is_no_fill_value(loss):
    x = np.r_[np.arange(12.0), 1e10]
    y = 1 + 2 * x + 0.1 * np.random.default_rng(0).standard_normal(13)
    assert fit(x, y, 1, loss=loss)["coefficients"][1] == pytest.approx(2, abs=1e-9)


@pytest.mark.parametrize("loss", ["huber", "bisquare", "absolute"])
@pytest.mark.parametrize("truth", [[1, 2, 0.5], [0.1, -0.7, 0.3], [0, 0, 0]])
@pytest.mark.parametrize("outlier", [50, 1e12])
@pytest.mark.parametrize("count", [21, 3000])
def test_exact_data_plus_outliers_gives_the_exact_curve(loss, truth, outlier, count):
    x = np.linspace(0, 20, count)
    y = np.polyval(truth[::-1], x)
    y[[4, 13]] += outlier
    reply = fit(x, y, 2, loss=loss, diagnostics=True)
    assert reply["coefficients"] == pytest.approx(truth, abs=1e-11)
    assert reply["solver"]["converged"]
    assert reply["uncertainty"] is None
    if loss != "absolute":
        assert reply["diagnostics"]["robust_weights"] == [float(i not in (4, 13)) for i in range(count)]


@pytest.mark.parametrize(
    ("y", "truth"),
    [
        ([1, 0, -1, -2, 37], [1, -1]),
        ([1, 1, 1, 1, 0], [1, 0]),
        ([15, 31, 0, 0, 0, 0], [0]),
        ([-35, 1, 1, 1, 1, 1], [1, 0]),
    ],
)
def test_a_scale_that_creeps_to_zero_gets_there(y, truth):
    reply = fit(np.arange(len(y)), y, len(truth) - 1, loss="huber")
    assert (reply["coefficients"], reply["uncertainty"], codes(reply)) == (truth, None, ["no_uncertainty"])


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("seed", range(5))
def test_noise_near_the_rounding_of_y_converges(loss, seed):
    x = np.arange(300)
    y = 1e9 + x / 300 + 2e-6 * np.random.default_rng(seed).standard_normal(300) + 5 * (x % 7 == 0)
    reply = fit(x, y, 3, loss=loss)
    assert reply["solver"]["converged"]
    assert np.abs(reply["residuals"][1::7]).max() < 2e-5


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("heavy", [1e4, 1e12])
@pytest.mark.parametrize("added", [[1e9, 0], [0, 2.0**24]], ids=["offset", "trend"])
def test_a_large_line_added_to_y_changes_nothing_else_despite_a_heavy_weight(loss, heavy, added):
    x, random = np.arange(60.0), np.random.default_rng(0)
    y = np.round((0.5 * x + 0.1 * random.standard_normal(60) + 5 * (x % 11 == 3)) * 2**20) / 2**20  # adds exactly
    weights = np.where(x == 20, heavy, 1)
    small, large = (fit(x, each, 1, weights=weights, loss=loss) for each in (y, y + added[0] + added[1] * x))
    assert large["coefficients"] == pytest.approx(np.add(small["coefficients"], added), rel=4e-16, abs=1e-10)
    assert large["statistics"]["residual_sd"] == pytest.approx(small["statistics"]["residual_sd"], rel=1e-9)
    assert large["uncertainty"]["standard_errors"] == pytest.approx(small["uncertainty"]["standard_errors"], rel=1e-9)
    root = np.sqrt(weights)
    peer = sm.RLM(y * root, np.c_[root, x * root], NORMS[loss]).fit(conv="coefs", tol=1e-13, maxiter=1000)
    assert small["coefficients"] == pytest.approx(peer.params, abs=1e-7)


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("order", [8, 12])
def test_skewed_x_at_a_high_order_agrees_with_rlm_on_an_orthogonal_basis(loss, order):
    random = np.random.default_rng(1)
    x = random.lognormal(size=400)
    y, rows = np.log1p(x) + 0.1 * random.standard_t(3, 400), np.full((400, 1), 0.05)
    for _ in range(order):
        rows = np.linalg.qr(np.c_[rows, x * rows[:, -1]])[0]
    peer = sm.RLM(y, rows, NORMS[loss]).fit(conv="coefs", tol=1e-12, maxiter=1000)
    reply = fit(x, y, order, loss=loss, diagnostics=True)
    assert reply["residuals"] == pytest.approx(peer.resid, abs=1e-7)
    assert reply["solver"]["iterations"] < 2 * peer.fit_history["iteration"]


def test_bisquare_refuses_when_the_points_it_keeps_do_not_determine_the_curve():
    x, y = [0] * 9 + [1, 1], [*np.linspace(-0.1, 0.1, 9), -50, 50]
    assert "outliers" in refusal(fit, x, y, 1, loss="bisquare").detail


@pytest.mark.parametrize("loss", NORMS)
def test_outliers_of_every_size_with_no_gap_between_them_leave_no_rounding_behind(loss):
    x, y = noisy_cubic(200)
    y[:9] = 100
    expected = fit(x, y, 3, loss=loss)["coefficients"]
    y[:9] = 100.0 ** np.arange(1, 10)
    assert fit(x, y, 3, loss=loss)["coefficients"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("heavy", [1e16, 1e17, 1e18, 1e20])
def test_a_point_too_heavy_for_float64_steps_pins_the_curve_as_a_lighter_one_does(loss, heavy):
    for seed in range(8):
        x, y = noisy_cubic(60, seed)
        light, found = (fit(x, y, 3, weights=np.r_[weight, np.ones(59)], loss=loss) for weight in (1e14, heavy))
        assert found["coefficients"] == pytest.approx(light["coefficients"], rel=1e-6)
        assert found["solver"]["iterations"] <= light["solver"]["iterations"] + 2
