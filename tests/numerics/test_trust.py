"""What keeps a plausible fit from being trusted wrongly: wild orders, correlated residuals, a sigma too small."""

import numpy as np
import pytest
from statsmodels.stats.stattools import durbin_watson

from tests.support.calls import SHARED, codes, fit, fit_table, needs_shared, noisy_cubic

STANDARDS = np.outer(10.0 ** np.arange(4), [1, 2, 5]).ravel()
SPREADS = {
    "1-2-5": lambda random: STANDARDS,
    "even logarithms": lambda random: np.geomspace(1, 1e4, 20),
    "random logarithms": lambda random: np.sort(10 ** random.uniform(0, 4, 14)),
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("weighting", ["none", "one point nearly ignored"])
def test_auto_stays_near_standards_spread_over_decades(spread, weighting):
    random, wild = np.random.default_rng(0), 0
    for _ in range(100):
        x = SPREADS[spread](random)
        y, weights = x * (1 + 0.04 * random.standard_normal(len(x))), None
        if weighting != "none":
            weights = np.append(1e-12, np.ones(len(x) - 1))
        curve = fit(x, y, "auto", weights)["curve"]
        wild += np.abs(curve["y"] - np.interp(curve["x"], x, y)).max() > np.ptp(y) / 4
    assert wild <= 1


@needs_shared
def test_auto_reads_copper():
    reply = fit_table((SHARED / "data" / "copper.csv").read_bytes(), order="auto", **{"invert.y": "[3e6]"})
    assert [each["x"] for each in reply["inversion"]["solutions"][0]] == [pytest.approx(73, abs=2.5)]
    assert reply["selection"]["candidates"][6]["ruled_out"] == "unstable_between_points"


def test_a_cubic_on_skewed_x_is_still_found():
    random, found = np.random.default_rng(0), 0
    for x in random.lognormal(size=(100, 30)):
        found += fit(x, np.polyval([0.5, -1.5, 2, 1], x) + 0.1 * random.standard_normal(30), "auto")["order"] == 3
    assert found >= 87


def test_a_swinging_order_is_flagged_unless_the_data_is_exact():
    noisy = STANDARDS * (1 + 0.02 * np.random.default_rng(0).standard_normal(12))
    assert "unstable_between_points" in codes(fit(STANDARDS, noisy, 6))
    assert "unstable_between_points" not in codes(fit(STANDARDS, noisy, 2))
    assert "unstable_between_points" not in codes(fit(STANDARDS, noisy, 2, STANDARDS**-2))
    exact = fit(STANDARDS, np.polyval([1, 1, 1, 1, 1, 1], STANDARDS / 1000), "auto")
    assert (exact["order"], codes(exact)) == (5, [])


def test_durbin_watson_is_for_sorted_x():
    x, y = noisy_cubic()
    assert fit(x, y, 3)["statistics"]["durbin_watson"] is None
    for order in np.argsort(x), np.argsort(-x):
        reply = fit(x[order], y[order], 3)
        assert reply["statistics"]["durbin_watson"] == pytest.approx(durbin_watson(reply["residuals"]))


@pytest.mark.parametrize("noise", ["normal", "heavy tails", "growing"])
def test_independent_noise_is_rarely_called_correlated(noise):
    random, x = np.random.default_rng(0), np.arange(200.0)
    errors = random.standard_t(2 if noise == "heavy tails" else 1000, (1500, 200)) * (x**2 if noise == "growing" else 1)
    assert sum("correlated_residuals" in codes(fit(x, y, 1, curve={"samples": 0})) for y in errors) <= 3


def test_drift_is_flagged():
    y = np.random.default_rng(0).standard_normal(100).cumsum()
    assert codes(fit(np.arange(100), y, 1)) == ["correlated_residuals"]


@pytest.mark.parametrize(("sigma", "expected"), [(0.3, []), (0.1, ["poor_fit"])])
def test_a_sigma_too_small_is_flagged(sigma, expected):
    assert codes(fit(*noisy_cubic(), 3, sigma=np.full(40, sigma))) == expected
