import numpy as np
import pytest
from scipy import stats

from tests.support.calls import call, codes, fit, noisy_cubic


def test_a_line_gets_fiellers_interval():
    x = np.arange(8.0)
    y = 2 + 0.3 * x + 0.4 * np.random.default_rng(0).standard_normal(8)
    line = stats.linregress(x, y)
    bound = stats.t.ppf(0.975, 6) ** 2 * np.sum((y - line.intercept - line.slope * x) ** 2) / 6
    miss = 4 - y.mean()
    ends = np.roots([line.slope**2 - bound / (8 * x.var()), -2 * line.slope * miss, miss**2 - bound * (1 / 2 + 1 / 8)])
    [[found]] = fit(x, y, 1, invert={"y": [4], "replicates": 2})["inversion"]["solutions"]
    assert [found["low"], found["high"]] == pytest.approx(np.sort(ends) + x.mean(), rel=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_the_interval_ends_where_the_band_first_lets_the_reading_go(seed):
    x, y = noisy_cubic(25, seed, noise=0.5)
    reply = fit(x, y, 2 + seed % 9, invert={"y": y[:4]})
    for reading, solutions in zip(y[:4], reply["inversion"]["solutions"], strict=True):
        for found, side, sign in [(each, *end) for each in solutions for end in (("low", -1), ("high", 1))]:
            reach = 1e4 if found[side] is None else abs(found[side] - found["x"])
            grid = found["x"] + sign * reach * np.linspace(0, 1, 400) ** 3
            bands = call("/v1/evaluate", {"model": reply["model"], "x": grid, "bands": True})
            room = np.minimum(reading - np.array(bands["prediction_low"]), np.array(bands["prediction_high"]) - reading)
            assert room[:-1].min() > 0
            assert room[-1] > 0 if found[side] is None else abs(room[-1]) < 1e-7


@pytest.mark.parametrize("slope", [2, 0.4, 0.15])
def test_intervals_cover_the_unknown_whatever_the_slope(slope):
    random, x, covered = np.random.default_rng(0), np.arange(8.0), []
    for _ in range(1000):
        y, reading = slope * x + random.standard_normal(8), slope * 6 + random.standard_normal()
        for found in fit(x, y, 1, invert={"y": [reading]}, curve={"samples": 0})["inversion"]["solutions"][0]:
            covered.append((found["low"] or -np.inf) <= 6 <= (found["high"] or np.inf))
    assert np.mean(covered) >= 0.935


def test_a_slope_that_may_be_zero_bounds_nothing():
    reply = fit([1, 2, 3, 4, 5], [5.0, 4.6, 5.5, 4.9, 5.4], 1, invert={"y": [5.1]})
    [[found]] = reply["inversion"]["solutions"]
    assert (found["low"], found["high"], codes(reply)) == (None, None, ["unbounded_interval"])
    assert found["standard_error"] > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ridge": 1}, "`ridge`"),
        ({"loss": "absolute"}, "`absolute`"),
        ({"monotonic": "decreasing"}, "`monotonic`"),
        ({"weights": np.linspace(1, 2, 40), "bands": True}, "`weights`"),
        ({"sigma": np.full(40, 0.3), "invert": {"y": [2]}}, "`sigma`"),
        ({"sigma": np.full(40, 0.3), "evaluate": {"x": [2], "bands": True}}, "`sigma`"),
        ({"ridge": 1, "bands": True, "invert": {"y": [2]}}, "`ridge`"),
    ],
)
def test_every_null_interval_says_why(options, words):
    [warning] = fit(*noisy_cubic(), 3, **options)["warnings"]
    assert warning["code"] == "no_uncertainty"
    assert words in warning["message"]


def test_plain_coefficients_say_why_they_have_no_interval():
    assert codes(call("/v1/invert", {"coefficients": [0, 1], "y": [1]})) == ["no_uncertainty"]
