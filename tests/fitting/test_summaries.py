import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import polyfitd
from polyfitd import Refusal, Summary


def stored(summary):
    return Summary.from_dict(json.loads(json.dumps(summary.to_dict())))


def merged_at_random(parts, random):
    parts = list(parts)
    while len(parts) > 1:
        random.shuffle(parts)
        count = random.integers(2, 5)
        parts[:count] = [stored(reduce(Summary.__add__, parts[:count]))]
    return parts[0]


def assert_same_fit(found, whole):
    np.testing.assert_allclose(found.coefficients, whole.coefficients, rtol=1e-13, atol=0)
    if whole.uncertainty is None:
        assert found.uncertainty is None
    else:
        np.testing.assert_allclose(found.uncertainty.standard_errors, whole.uncertainty.standard_errors, rtol=1e-10)
    for name in "n", "dof", "dropped", "rss", "r_squared", "residual_sd", "aicc":
        expected = getattr(whole.statistics, name)
        assert getattr(found.statistics, name) == (expected and pytest.approx(expected, rel=1e-10)), name


def noisy(random, count=300, low=0.0, high=10.0):
    x = random.uniform(low, high, count)
    return x, 3 + np.sin(4 * (x - low) / (high - low)) + random.normal(0, 0.05, count)


@pytest.mark.parametrize("seed", range(40))
def test_any_order_and_grouping_gives_the_fit_of_the_whole(seed):
    random = np.random.default_rng(seed)
    low, width = random.choice([0, -3, 1990, 1.7e9]), 10.0 ** random.integers(-1, 5)
    x, y = noisy(random, 200, low, low + width)
    y = y * 10.0 ** random.integers(-30, 30) + random.choice([0, 1e6]) * (seed % 5 == 0) * y.std()
    if seed % 2:
        x, y = x[np.argsort(x)], y[np.argsort(x)]  # so that no two parts overlap
    name = ("weights", "sigma", None)[seed % 3]
    spread = 10.0 ** random.uniform(-2, 2, len(x))
    rows = np.split(np.arange(len(x)), np.sort(random.integers(0, len(x), 25)))  # some of one point, some of none
    parts = [polyfitd.summary(x[part], y[part], 8, **({name: spread[part]} if name else {})) for part in rows]
    order = int(random.integers(0, 9))
    whole = polyfitd.fit(x, y, order, **({name: spread} if name else {}))
    assert_same_fit(merged_at_random(parts, random).fit(order), whole)


def test_a_thousand_updates_of_one_point_lose_nothing():
    x, y = np.arange(1000.0) * 0.37, noisy(np.random.default_rng(1), 1000)[1] + np.arange(1000) * 1e3
    running = polyfitd.summary([], [], 6)
    for index in range(1000):
        running = stored(running + polyfitd.summary(x[index : index + 1], y[index : index + 1], 6))
    assert_same_fit(running.fit(), polyfitd.fit(x, y, 6))


@pytest.mark.parametrize("options", [{}, {"time_unit": "hour"}, {"origin": "2020-01-01", "time_unit": "year"}])
def test_times_merge_whichever_part_is_earliest(options):
    random = np.random.default_rng(2)
    times = np.datetime64("2024-01-01", "us") + np.sort(random.integers(0, 10**14, 120)).astype("m8[us]")
    y = noisy(random, 120)[1] + np.arange(120) ** 2 / 500
    parts = [polyfitd.summary(times[start : start + 10], y[start : start + 10], 3) for start in range(0, 120, 10)]
    found = merged_at_random([*parts, polyfitd.summary([], [], 3)], random).fit(2, **options)
    whole = polyfitd.fit(times, y, 2, **options)
    assert_same_fit(found, whole)
    assert found.origin == whole.origin
    np.testing.assert_allclose(found(times[:3]), whole(times[:3]), rtol=1e-13)


@pytest.mark.parametrize(
    "options",
    [
        {"order": "auto"},
        {"order": "auto", "selection": {"criterion": "bic", "max_order": 4}},
        {"order": 4, "intercept": False},
        {"order": 4, "fixed": {"2": 0.5}, "through": [[1, 3.2]]},
        {"order": 7, "ridge": 0.01},
        {"order": 2, "origin": 5},
    ],
)
def test_options_act_as_they_do_on_points(options):
    x, y = noisy(np.random.default_rng(3))
    assert_same_fit(
        sum(polyfitd.summary(x[i::3], y[i::3], 10) for i in range(3)).fit(**options), polyfitd.fit(x, y, **options)
    )


def test_a_monotonic_fit_is_that_of_the_points():
    x, y = noisy(np.random.default_rng(4))
    found = (polyfitd.summary(x[:9], y[:9], 5) + polyfitd.summary(x[9:], y[9:], 4)).fit(monotonic="decreasing")
    np.testing.assert_allclose(found(x), polyfitd.fit(x, y, 4, monotonic="decreasing")(x), rtol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_a_fit_has_eight_digits_or_is_refused(seed):
    random = np.random.default_rng(seed)
    x = np.append(random.uniform(0, 10.0 ** -random.uniform(0, 4), 60), 1.0)
    y, order = np.cos(x / x[:-1].max()) + random.normal(0, 0.01, 61), int(random.integers(2, 10))
    try:
        found = (polyfitd.summary(x[:30], y[:30], order) + polyfitd.summary(x[30:], y[30:], order)).fit().coefficients
    except Refusal as refusal:
        found = refusal.code
    if isinstance(found, str):
        assert found == "ill_conditioned"
    else:
        np.testing.assert_allclose(found, polyfitd.fit(x, y, order).coefficients, rtol=1e-8)


def test_too_few_distinct_x_are_refused():
    twice = polyfitd.summary([1, 2], [1, 2], 2) + polyfitd.summary([1, 2], [1.5, 2.5], 2)
    assert twice.fit(1).coefficients == pytest.approx([0.25, 1])
    for summary in twice, polyfitd.summary([], [], 2), polyfitd.summary([1], [1], 2):
        with pytest.raises(Refusal) as refusal:
            summary.fit()
        assert refusal.value.code in ("too_few_points", "ill_conditioned")


def test_an_exact_curve_is_given_exactly():
    x = np.arange(-20.0, 30)
    fit = sum(polyfitd.summary(part, 1 + 2 * part + 3 * part**2, 4) for part in np.split(x, 10)).fit("auto")
    assert fit.coefficients.tolist() == [1, 2, 3]


def test_a_stored_summary_of_version_1_opens():
    kept = json.loads((Path(__file__).parent / "summary_version_1.json").read_text())
    times = ["2024-03-01", "2024-03-02", "2024-03-04", "2024-03-08T12:00:00.000001Z"]
    whole = polyfitd.fit(times, [4.1, 4.3, 4.4, 5.25], 2, sigma=[0.1, 0.1, 0.2, 0.25])
    assert_same_fit(Summary.from_dict(kept).fit(), whole)
