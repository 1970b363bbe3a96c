import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog

from tests.support.calls import fit, noisy_cubic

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
    assert reply["uncertainty"]["standard_errors"][first:] == pytest.approx(peer.bse, rel=1e-6)
    assert reply["statistics"]["residual_sd"] == pytest.approx(peer.scale, rel=1e-7)
    assert reply["diagnostics"]["robust_weights"] == pytest.approx(peer.weights, abs=1e-7)


def least_absolute_loss(rows, target):
    return -linprog(-target, A_eq=rows.T, b_eq=np.zeros(rows.shape[1]), bounds=(-1, 1)).fun


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_absolute_loss_reaches_the_linear_programme(case, seed):
    x, y, first, rows, target = regression(case, seed)
    reply = fit(x, y, 3, loss="absolute", **CASES[case])
    assert np.abs(target - rows @ reply["coefficients"][first:]).sum() == pytest.approx(
        least_absolute_loss(rows, target), rel=1e-10
    )
    assert reply["uncertainty"] is None


@pytest.mark.parametrize("seed", range(20))
def test_absolute_loss_copes_with_ties(seed):
    random = np.random.default_rng(seed)
    x, y, order = np.repeat(np.arange(6.0), 4), random.integers(0, 3, 24).astype(float), seed % 5
    loss = np.abs(fit(x, y, order, loss="absolute")["residuals"]).sum()
    assert loss == pytest.approx(least_absolute_loss(np.vander(x, order + 1), y), rel=1e-9)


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
    assert (reply["coefficients"], reply["uncertainty"], reply["warnings"]) == (truth, None, [])


@pytest.mark.parametrize("loss", NORMS)
@pytest.mark.parametrize("seed", range(5))
def test_noise_near_the_rounding_of_y_converges(loss, seed):
    x = np.arange(300)
    y = 1e9 + x / 300 + 2e-6 * np.random.default_rng(seed).standard_normal(300) + 5 * (x % 7 == 0)
    reply = fit(x, y, 3, loss=loss)
    assert reply["solver"]["converged"]
    assert np.abs(reply["residuals"][1::7]).max() < 2e-5
