import io

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.polynomial import Polynomial

import polyfitd
from tests.support.calls import call, codes, fit, send

X = np.linspace(1, 5, 30)
NOISE = np.random.default_rng(0).standard_normal(30)
HILL = 9 - (X - 3.2) ** 2 + 0.2 * NOISE
WAVE = 3 + np.sin(2 * X) + 0.02 * NOISE


def table(path, body):
    return pl.read_csv(io.BytesIO(b"".join(send(path, body, {"format": "csv"}).pieces)))


@pytest.mark.parametrize("weights", [None, 1 / X])
def test_a_parabola_has_the_delta_method_s_error_and_fieller_s_interval(weights):
    model = sm.WLS(HILL, np.vander(X, 3, True), 1.0 if weights is None else weights).fit()
    (peak,) = fit(X, HILL, 2, weights, extrema=True, confidence=0.9)["extrema"]
    x = -model.params[1] / (2 * model.params[2])
    assert (peak["kind"], peak["x"]) == ("maximum", pytest.approx(x))
    assert peak["y"] == pytest.approx(Polynomial(model.params)(x))
    assert peak["standard_error"] == pytest.approx(model.t_test([0, 1, 2 * x]).sd.item() / abs(2 * model.params[2]))
    assert peak["low"] < x < peak["high"]
    assert [model.t_test([0, 1, 2 * peak[end]]).pvalue for end in ("low", "high")] == pytest.approx([0.1, 0.1])


def test_the_interval_covers_the_true_peak():
    x, count = np.linspace(0, 3, 12), 4000
    y = 3 * x - x**3 / 3 + 0.4 * np.random.default_rng(1).standard_normal((count, 12))
    series = [{"id": str(k), "points": {"x": x, "y": each}} for k, each in enumerate(y)]
    rows = table("/v1/fit/batch", {"series": series, "order": 3, "extrema": True})
    is_covered = (rows["maximum_low"].fill_null(-np.inf) < 3**0.5) & (rows["maximum_high"].fill_null(np.inf) > 3**0.5)
    assert rows["maximum_x"].null_count() == 0
    assert is_covered.mean() == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize("seed", range(20))
def test_planted_turns_are_all_found(seed):
    random = np.random.default_rng(seed)
    turns = np.sort(random.choice(np.arange(-0.9, 1, 0.1), random.integers(1, 8), replace=False))
    t, offset = np.linspace(-1, 1, 65), random.choice([0, 2.0**20])
    y = Polynomial.fromroots(turns).integ()(t) * 10.0 ** random.integers(-99, 99)
    found = polyfitd.fit(t + offset, y, order=len(turns) + 1 + seed % 3).extrema
    assert [each.x - offset for each in found] == pytest.approx(turns, abs=1e-7)
    assert [each.kind for each in found[::-1]] == (["minimum", "maximum"] * 4)[: len(turns)]


@pytest.mark.parametrize("order", [3, 4, 5, 9])
@pytest.mark.parametrize("seed", range(10))
def test_rounding_invents_none(order, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 2, 25)
    level, centre = 10 ** random.uniform(-2, 6), random.uniform(0, 1)
    for y in level + (x - centre) ** 3, level + 0.1 * x, (level + x) - x, (x - x.min()) ** 2:
        assert polyfitd.fit(x, y, order=order).extrema == []


def test_a_flat_trough_is_one_minimum():
    (trough,) = polyfitd.fit(X, 0.7 + (X - 2.3) ** 4, order=4).extrema
    assert (trough.kind, trough.x, trough.y) == ("minimum", pytest.approx(2.3, abs=1e-4), pytest.approx(0.7))


@pytest.mark.parametrize("options", [{"order": 0}, {"order": 1}, {"order": 5, "monotonic": "increasing"}])
def test_a_curve_that_cannot_turn_has_none(options):
    assert fit(X, WAVE, extrema=True, **options)["extrema"] == []


@pytest.mark.parametrize(
    ("options", "has_errors"),
    [
        ({"loss": "huber"}, True),
        ({"through": [[1, 4]]}, True),
        ({"weighting": "1/x"}, True),
        ({"loss": "absolute"}, False),
        ({"ridge": 0.01}, False),
    ],
)
def test_other_options(options, has_errors):
    reply = fit(X, HILL, 2, extrema=True, **options)
    (peak,), (_, b, a) = reply["extrema"], reply["coefficients"]
    assert peak["x"] == pytest.approx(-b / (2 * a))
    assert "unbounded_interval" not in codes(reply)
    if has_errors:
        slope = np.array([0, 1, 2 * peak["x"]]) / (2 * a)
        assert peak["standard_error"] ** 2 == pytest.approx(slope @ reply["uncertainty"]["covariance"] @ slope)
    else:
        assert peak["standard_error"] is peak["low"] is peak["high"] is None


FORWARD = {None: np.array, "log": np.log, "log10": np.log10, "reciprocal": np.reciprocal, "sqrt": np.sqrt}


@pytest.mark.parametrize("of_y", FORWARD)
@pytest.mark.parametrize("of_x", FORWARD)
def test_transforms(of_x, of_y):
    found = fit(X, WAVE, 7, extrema=True, transform={"x": of_x, "y": of_y}, curve={"samples": 0})["extrema"]
    u, v = FORWARD[of_x], FORWARD[of_y]
    plain = fit(u(X), v(WAVE), 7, extrema=True)["extrema"][:: -1 if of_x == "reciprocal" else 1]
    pairs = [pair for pair in zip(found, plain, strict=True) if 2 < pair[0]["x"] < 4.5]
    assert [ours["kind"] for ours, _ in pairs] == ["minimum", "maximum"]
    for ours, theirs in pairs:
        assert [u(ours["x"]), v(ours["y"])] == pytest.approx([theirs["x"], theirs["y"]])
        assert ours["low"] < ours["x"] < ours["high"]
        assert sorted(u([ours["low"], ours["high"]])) == pytest.approx([theirs["low"], theirs["high"]])
        slope = abs(u(ours["x"] + 1e-7) - u(ours["x"])) / 1e-7
        assert ours["standard_error"] * slope == pytest.approx(theirs["standard_error"], rel=1e-5)


def test_times_and_summaries():
    days = np.arange(30)
    (plain,) = polyfitd.fit(days, HILL, order=2).extrema
    start = np.datetime64("2024-01-01", "us")
    (timed,) = polyfitd.fit(start + days * np.timedelta64(1, "D"), HILL, order=2).extrema
    for name in "x", "low", "high":
        assert (np.datetime64(vars(timed)[name]) - start) / np.timedelta64(1, "D") == pytest.approx(vars(plain)[name])
    assert timed.standard_error == pytest.approx(plain.standard_error)
    summary = call("/v1/summary", {"points": {"x": days, "y": HILL}, "order": 2})["summary"]
    (summed,) = call("/v1/fit", {"summaries": [summary], "order": 2, "extrema": True})["extrema"]
    assert summed == pytest.approx(vars(plain))


def test_a_doubtful_turn_has_an_open_interval():
    reply = fit([0, 1, 2, 3, 4], [0, 1, 0.2, 0.9, 0.1], 2, extrema=True)
    assert reply["extrema"][0]["low"] is None
    assert "unbounded_interval" in codes(reply)


def test_batches_and_tables_agree_with_single_fits():
    ys = {"waves": np.sin(4 * X) * X, "line": X, "short": np.where(X > 1, np.nan, 1), "hill": HILL}
    series = [{"id": id, "points": {"x": X, "y": y}} for id, y in ys.items()]
    body = {"series": series, "order": "auto", "extrema": True}
    results, rows = call("/v1/fit/batch", body)["results"], table("/v1/fit/batch", body).rows(named=True)
    for y, result, row in zip(ys.values(), results, rows, strict=True):
        found = fit(X, y, "auto", extrema=True)["extrema"] if "fit" in result else []
        assert result.get("fit", {"extrema": []})["extrema"] == [pytest.approx(each) for each in found]
        for kind, best in ("maximum", max), ("minimum", min):
            wanted = best((each for each in found if each["kind"] == kind), key=lambda each: each["y"], default={})
            for name in "x", "y", "standard_error", "low", "high":
                assert row[f"{kind}_{name}"] == pytest.approx(wanted.get(name))


def test_the_csv_has_a_row_for_each():
    body = {"points": {"x": X, "y": WAVE}, "order": 5, "extrema": True, "residuals": False, "curve": {"samples": 0}}
    rows = table("/v1/fit", body).drop("y", "residual").rename({"fitted": "y"}).rows(named=True)
    assert rows == call("/v1/fit", body)["extrema"] != []
    assert table("/v1/fit", body | {"order": 1}).is_empty()


def test_a_fitted_root_that_passes_zero_squares_to_a_minimum():
    x = np.array([-3, -2.5, -2, 2, 2.5, 3])
    found = polyfitd.fit(x, (x**2 - 1) ** 2, order=2, transform={"y": "sqrt"}).extrema
    assert [each.kind for each in found] == ["minimum", "maximum", "minimum"]
    assert np.array([[each.x, each.y] for each in found]) == pytest.approx(np.array([[-1, 0], [0, 1], [1, 0]]))


@pytest.mark.parametrize("seed", range(10))
def test_rounding_invents_none_in_a_gap_between_the_points(seed):
    random = np.random.default_rng(seed)
    x = np.append(random.uniform(-1, -0.9, 15), random.uniform(0.9, 1, 15))
    assert polyfitd.fit(x, 1000 + x**3, order=9).extrema == []
    assert polyfitd.fit(x, 1000 + x**3, sigma=np.full(30, 0.1), order=9).extrema == []
    assert len(polyfitd.fit(x, 1000 + x**3 - x, sigma=np.full(30, 0.1), order=9).extrema) == 2


@pytest.mark.parametrize("order", range(3, 12))
def test_a_slope_held_at_zero_makes_none(order):
    assert polyfitd.fit(X, np.sin(4 * X) + X, order=order, monotonic="increasing").extrema == []
