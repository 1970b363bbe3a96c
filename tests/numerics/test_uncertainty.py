import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from tests.support.calls import codes, fit, noisy_cubic


def close(expected):
    return pytest.approx(np.asarray(expected), rel=1e-8, abs=1e-13)


@pytest.mark.parametrize("count", [30, 9000])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_statistics_agree_with_statsmodels(count, is_weighted, intercept):
    x, y = noisy_cubic(count)
    weights = np.random.default_rng(1).uniform(20, 300, count) if is_weighted else np.ones(count)
    first = 0 if intercept else 1
    peer = sm.WLS(y, np.vander(x, 4, increasing=True)[:, first:], weights).fit()
    reply = fit(
        x, y, 3, weights if is_weighted else None, intercept=intercept, confidence=0.9, bands=True, diagnostics=True
    )

    parameters = 4 - first + 1  # R counts the variance; statsmodels does not
    expected = {
        "dof": peer.df_resid,
        "rss": peer.ssr,
        "rmse": np.sqrt(np.mean(peer.resid**2)),
        "mae": np.abs(peer.resid).mean(),
        "max_error": np.abs(peer.resid).max(),
        "r_squared": peer.rsquared,
        "adjusted_r_squared": peer.rsquared_adj,
        "residual_sd": np.sqrt(peer.scale),
        "aic": peer.aic + 2,
        "aicc": peer.aic + 2 + 2 * parameters * (parameters + 1) / (count - parameters - 1),
        "bic": peer.bic + np.log(count),
        "f_statistic": peer.fvalue,
        "f_p_value": peer.f_pvalue,
    }
    assert {name: reply["statistics"][name] for name in expected} == pytest.approx(expected, rel=1e-8)

    uncertainty = reply["uncertainty"]
    assert uncertainty["standard_errors"][first:] == close(peer.bse)
    assert uncertainty["p_values"][first:] == close(peer.pvalues)
    assert np.array([uncertainty["low"], uncertainty["high"]]).T[first:] == close(peer.conf_int(0.1))
    assert np.array(uncertainty["covariance"])[first:, first:] == close(peer.cov_params())
    if not intercept:
        assert (uncertainty["standard_errors"][0], uncertainty["p_values"][0]) == (0, None)

    curve = reply["curve"]
    bands = peer.get_prediction(np.vander(curve["x"], 4, increasing=True)[:, first:]).summary_frame(0.1)
    assert curve["confidence_low"] == close(bands["mean_ci_lower"])
    assert curve["prediction_high"] == (None if is_weighted else close(bands["obs_ci_upper"]))

    influence = sm.OLS(peer.model.wendog, peer.model.wexog).fit().get_influence()
    assert reply["diagnostics"]["leverage"] == close(influence.hat_matrix_diag)
    assert reply["diagnostics"]["studentized_residuals"] == close(influence.resid_studentized_internal)
    assert reply["diagnostics"]["cooks_distance"] == close(influence.cooks_distance[0])


def test_known_sigma_uses_the_normal_law_and_chi_squared():
    x, y = noisy_cubic()
    sigma = np.linspace(0.2, 0.5, 40)
    peer = sm.WLS(y, np.vander(x, 4, increasing=True), sigma**-2).fit(cov_type="fixed scale")
    reply = fit(x, y, 3, sigma=sigma)
    assert reply["uncertainty"]["standard_errors"] == close(peer.bse)
    assert reply["uncertainty"]["high"] == close(peer.params + stats.norm.ppf(0.975) * peer.bse)
    assert reply["statistics"]["reduced_chi_squared"] == pytest.approx(peer.ssr / 36)
    assert reply["statistics"]["chi_squared_p_value"] == pytest.approx(stats.chi2.sf(peer.ssr, 36))
    assert reply["statistics"]["aic"] == pytest.approx(peer.ssr + 8)
    assert reply["statistics"]["bic"] == pytest.approx(peer.ssr + 4 * np.log(40))


def test_constrained_errors_are_those_of_the_reduced_regression():
    x, y = noisy_cubic()
    reply = fit(x, y, 3, fixed={"1": 2}, through=[[0, 1]])
    peer = sm.OLS(y - 1 - 2 * x, np.column_stack((x**2, x**3))).fit()
    assert reply["uncertainty"]["standard_errors"] == close([0, 0, *peer.bse])
    assert reply["uncertainty"]["p_values"][:2] == [None, None]
    assert (reply["statistics"]["dof"], reply["statistics"]["f_statistic"]) == (38, None)


def test_a_zero_weight_is_no_point_but_keeps_its_residual():
    x, y = noisy_cubic()
    plain = fit(x, y, 2, np.ones(40), diagnostics=True)
    padded = fit([*x, 50], [*y, 7], 2, [1] * 40 + [0], diagnostics=True)
    assert padded["residuals"].pop() == pytest.approx(7 - np.polyval(plain["coefficients"][::-1], 50))
    assert [column.pop() for column in padded["diagnostics"].values()] == [None] * 3
    assert padded == plain


def test_bands_cover_95_percent():
    x, covered = np.linspace(0, 1, 12), []
    for seed in range(1000):
        random = np.random.default_rng(seed)
        y = 1 + x**2 + 0.2 * random.standard_normal(12)
        curve = fit(x, y, 2, bands=True, curve={"samples": 3})["curve"]
        new = 1.25 + 0.2 * random.standard_normal()
        covered.append(
            (
                curve["confidence_low"][1] < 1.25 < curve["confidence_high"][1],
                curve["prediction_low"][1] < new < curve["prediction_high"][1],
            )
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_no_degrees_of_freedom_is_null_and_not_zero():
    reply = fit([0, 1, 2], [1, 2, 5], 2, bands=True, diagnostics=True)
    assert codes(reply) == ["no_degrees_of_freedom"]
    assert reply["uncertainty"] is reply["curve"]["confidence_low"] is reply["statistics"]["residual_sd"] is None
    assert reply["diagnostics"] == {
        "leverage": [1] * 3,
        "studentized_residuals": [None] * 3,
        "cooks_distance": [None] * 3,
    }


def test_a_point_of_leverage_one_has_no_studentized_residual():
    diagnostics = fit([0, 0, 0, 1], [1, 2, 4, 9], 1, diagnostics=True)["diagnostics"]
    assert diagnostics["leverage"] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1])
    assert diagnostics["studentized_residuals"][3] is diagnostics["cooks_distance"][3] is None


def test_r_squared_survives_a_large_offset_in_y():
    x, y = np.arange(7), np.array([0, 1, 1, 3, 2, 5, 4]) / 8
    assert fit(x, y + 1e15, 1)["statistics"]["r_squared"] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)
