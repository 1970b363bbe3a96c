"""`x_sigma` in the library, against ODRPACK, a search of every slope, and coverage."""

import numpy as np
import polars as pl
import pytest
from numpy.polynomial.polynomial import polyval
from odrpack import odr_fit

import polyfitd
from polyfitd.refusal import Refusal

X, Y = np.array([1.2, 1.9, 2.9, 4.0, 4.7, 5.9]), np.array([3.4, 4.4, 7.2, 8.5, 10.8, 13.5])
ERRORS = {"sigma": np.repeat([0.2, 0.4], 3), "x_sigma": np.full(6, 0.2)}
PUBLISHED = [0.57882212, 2.15965657]


def noisy(seed, truth, count=30):
    random, x = np.random.default_rng(seed), np.linspace(1, 3, count)
    sigma, x_sigma = random.uniform(0.02, 0.1, count), random.uniform(0.005, 0.03, count)
    return random.normal(x, x_sigma), random.normal(polyval(x, truth), sigma), {"sigma": sigma, "x_sigma": x_sigma}


def test_the_example_of_iso_28037():
    fit = polyfitd.fit(X, Y, 1, **ERRORS)
    assert fit.coefficients == pytest.approx(PUBLISHED)
    assert fit.uncertainty.standard_errors == pytest.approx([0.47642063, 0.13554793])
    assert (fit.statistics.chi_squared, fit.statistics.aic) == pytest.approx((2.74267679, 6.74267679))
    assert fit.residuals == pytest.approx(Y - fit(X))


@pytest.mark.parametrize(
    ("truth", "options", "expand", "start"),
    [
        ([1, 2, 0.5], {}, lambda b: b, [1, 2, 0.5]),
        ([4, -4, 1], {}, lambda b: b, [4, -4, 1]),
        ([1e3, 2, -1, 0.5], {}, lambda b: b, [1e3, 2, -1, 0.5]),
        ([0, 2, 0.5], {"intercept": False}, lambda b: [0, *b], [2, 0.5]),
        ([1, 2, 0.5], {"fixed": {1: 2}}, lambda b: [b[0], 2, b[1]], [1, 0.5]),
        ([1, 2, 0.5], {"through": [[1, 3.5]]}, lambda b: [3.5 - sum(b), *b], [2, 0.5]),
    ],
)
def test_it_agrees_with_odrpack(truth, options, expand, start):
    x, y, errors = noisy(1, truth)
    fit = polyfitd.fit(x, y, len(truth) - 1, **errors, **options)
    weights = {"weight_x": errors["x_sigma"] ** -2, "weight_y": errors["sigma"] ** -2}
    peer = odr_fit(
        lambda x, b: polyval(x, expand(b)), x, y, np.array(start, float), **weights, sstol=1e-15, diff_scheme="central"
    )
    assert fit.coefficients == pytest.approx(expand(peer.beta), abs=1e-4)
    assert fit.statistics.chi_squared == pytest.approx(peer.sum_square)
    assert fit.uncertainty.standard_errors[-1] == pytest.approx(peer.cov_beta[-1, -1] ** 0.5, rel=1e-3)
    assert fit.diagnostics.leverage.sum() == pytest.approx(len(start))


def test_a_line_reaches_the_lowest_of_its_minima():
    slopes = np.tan(np.linspace(-1.57, 1.57, 4001))[:, None]
    for seed in range(150):
        random = np.random.default_rng(seed)
        (x, y), (sigma, x_sigma) = random.normal(size=(2, 8)), np.exp(random.normal(-1, 1, (2, 8)))
        weights, rest = 1 / (sigma**2 + (slopes * x_sigma) ** 2), y - slopes * x
        least = (weights * (rest - np.average(rest, 1, weights, keepdims=True)) ** 2).sum(1).min()
        assert polyfitd.fit(x, y, 1, sigma=sigma, x_sigma=x_sigma).statistics.chi_squared <= least * (1 + 1e-9), seed


def test_each_point_finds_its_nearest_branch():
    random, shifts = np.random.default_rng(3), np.linspace(-1, 1, 40001)[:, None]
    true = random.uniform(-1, 1, 100)
    x, y = random.normal(true, 0.15), random.normal(4 * true**3 - 3 * true, 0.02)
    fit = polyfitd.fit(x, y, 3, sigma=np.full(100, 0.02), x_sigma=np.full(100, 0.15))
    distances = (shifts / 0.15) ** 2 + ((y - polyval(x + shifts, fit.coefficients)) / 0.02) ** 2
    assert fit.statistics.chi_squared == pytest.approx(distances.min(0).sum(), rel=1e-4)
    assert fit.coefficients == pytest.approx([0, -3, 0, 4], abs=0.8)


def test_intervals_cover_the_truth():
    truth, hits = np.array([1, 2, 0.5]), 0
    for seed in range(600):
        x, y, errors = noisy(seed, truth)
        found = polyfitd.fit(x, y, 2, **errors).uncertainty
        hits += (found.low < truth) & (truth < found.high)
    assert hits / 600 == pytest.approx([0.95] * 3, abs=0.025)


def test_exact_x_exact_y_and_exact_points():
    sigma = ERRORS["sigma"]
    plain = polyfitd.fit(X, Y, 2, sigma=sigma).coefficients
    assert polyfitd.fit(X, Y, 2, sigma=sigma, x_sigma=0 * X).coefficients.tolist() == plain.tolist()
    assert polyfitd.fit(X, Y, 2, sigma=sigma, x_sigma=[0] * 5 + [1e-9]).coefficients == pytest.approx(plain)
    slope, constant = np.polyfit(Y, X, 1)
    swapped = polyfitd.fit(X, Y, 1, sigma=[1e-12] + [1e-7] * 5, x_sigma=ERRORS["x_sigma"])
    assert swapped.coefficients == pytest.approx([-constant / slope, 1 / slope])
    assert polyfitd.fit(X, 1 + X**2, 2, **ERRORS).coefficients == pytest.approx([1, 0, 1], abs=1e-12)
    held = polyfitd.fit(X, Y, 1, **ERRORS, fixed={0: 1, 1: 2}).statistics.chi_squared
    assert held == pytest.approx(((Y - 1 - 2 * X) ** 2 / (sigma**2 + 0.16)).sum())


@pytest.mark.parametrize("scale", [1e-100, 1e-25, 1e25, 1e100])
def test_units_do_not_matter(scale):
    fit = polyfitd.fit(X * scale, Y * scale, 1, **{name: each * scale for name, each in ERRORS.items()})
    assert fit.coefficients / [scale, 1] == pytest.approx(PUBLISHED)
    assert fit.uncertainty.standard_errors[1] == pytest.approx(0.13554793)


def test_times_transforms_and_missing_values():
    times = np.datetime64("2024-01-01") + np.rint(X * 60).astype("m8[m]")
    timed = polyfitd.fit(times, Y, 1, **ERRORS, time_unit="hour", origin="2024-01-01")
    logged = polyfitd.fit(np.exp(X), Y, 1, sigma=ERRORS["sigma"], x_sigma=0.2 * np.exp(X), transform={"x": "log"})
    gapped = polyfitd.fit([0, *X], [9, *Y], 1, sigma=[1, *ERRORS["sigma"]], x_sigma=[None, *ERRORS["x_sigma"]])
    for fit in timed, logged, gapped:
        assert fit.coefficients == pytest.approx(PUBLISHED)
    assert gapped.statistics.dropped == 1


def test_mandel_compares_the_two_minima():
    line, parabola = (polyfitd.fit(X, Y, order, **ERRORS, calibration={}) for order in (1, 2))
    ratio = line.statistics.chi_squared / parabola.statistics.chi_squared
    assert line.calibration.mandel.f_statistic == pytest.approx(3 * (ratio - 1))


def test_bands_follow_the_covariance():
    fit = polyfitd.fit(X, Y, 1, **ERRORS)
    margin = fit.evaluate([0.0], bands=True).confidence_high - PUBLISHED[0]
    assert margin == pytest.approx([1.959964 * 0.47642063])


def test_a_series_with_no_minimum_fails_alone():
    upright = {"x": [1.0, 1.1, 1.0, 1.1], "y": [0.0, 0, 9, 9], "sigma": [0.1] * 4, "x_sigma": [1.0] * 4, "group": "a"}
    table = pl.concat([pl.DataFrame(upright), pl.DataFrame({"x": X, "y": Y, **ERRORS, "group": "b"})])
    failed, fitted = polyfitd.fit_batch(table, order=1).rows(named=True)
    assert failed["error"] == "not_converged"
    assert "`x_sigma`" in failed["detail"]
    assert [fitted["c0"], fitted["c1"]] == pytest.approx(PUBLISHED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": None}, "needs `sigma`"),
        ({"sigma": None, "weights": X}, "needs `sigma`"),
        ({"x_sigma": -X}, "must be 0 or more"),
        ({"x_sigma": X * np.inf}, "must be finite"),
        ({"x_sigma": X * np.nan, "missing": "error"}, "x_sigma is missing"),
        ({"order": "auto"}, "not combine with `x_sigma`"),
        ({"loss": "huber"}, "not combine with `x_sigma`"),
        ({"ridge": 1}, "not combine with `x_sigma`"),
        ({"monotonic": "increasing"}, "not combine with `x_sigma`"),
        ({"method": "gradient_descent"}, "not combine with `x_sigma`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(Refusal, match=message):
        polyfitd.fit(X, Y, **{"order": 1, **ERRORS, **options})
