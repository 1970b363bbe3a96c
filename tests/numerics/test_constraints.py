import itertools

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from scipy.optimize import LinearConstraint, minimize

from tests.support.calls import fit, noisy_cubic, refusal
from tests.support.exact import correct_digits, exact_fit, exact_values

RANGES = {"near zero": (-1, 3), "years": (1990, 2020), "unix times": (1.7e9, 1.7e9 + 86400)}
OPTIONS = ("weights", "origin", "intercept", "fixed", "through", "ridge", "ridge_intercept")


@pytest.mark.parametrize("x_range", RANGES)
@pytest.mark.parametrize("names", [*itertools.combinations(OPTIONS, 2), OPTIONS], ids="+".join)
def test_options_combine_to_the_exact_answer(x_range, names):
    random, (low, high) = np.random.default_rng(3), RANGES[x_range]
    x, y = random.uniform(low, high, 25), random.standard_normal(25)
    choices = {
        "weights": {"weights": random.uniform(0.1, 5, 25)},
        "origin": {"origin": low},
        "intercept": {"intercept": False},
        "fixed": {"fixed": {"2": 0.5 / (high - low) ** 2}},
        "through": {"through": [[(low + high) / 2, 0.25]]},
        "ridge": {"ridge": 0.3},
        "ridge_intercept": {"ridge": 0.3, "ridge_intercept": True},
    }
    options = {key: value for name in names for key, value in choices[name].items()}
    exact, reply = exact_fit(x, y, 4, **options), fit(x, y, 4, **options)
    assert correct_digits(reply["coefficients"], exact) >= 12
    assert y - reply["residuals"] == pytest.approx(exact_values(exact, x, options.get("origin", 0)), abs=1e-12)
    if "fixed" in names:
        assert reply["coefficients"][2] == options["fixed"]["2"]


@pytest.mark.parametrize("ridge", [1e-12, 1e-3, 1e30])
@pytest.mark.parametrize("x", [[0.1, 0.5, 0.7], [2.0, 2.0, 2.0], [2001.0, 2002.0, 2004.0]])
def test_ridge_fits_fewer_points_than_coefficients(ridge, x):
    reply = fit(x, [1, 3, 2], 6, ridge=ridge)
    exact = exact_fit(x, [1, 3, 2], 6, ridge=ridge)
    assert np.subtract([1, 3, 2], reply["residuals"]) == pytest.approx(exact_values(exact, x), rel=1e-12)
    assert reply["coefficients"] == pytest.approx(
        [float(c) for c in exact], rel=1e-9, abs=1e-12 * float(max(map(abs, exact)))
    )
    assert reply["uncertainty"] is None


def test_constraints_hold_for_many_points():
    x, y = noisy_cubic(500)
    options = {"fixed": {"1": 2.5}, "through": [[1, 2]], "ridge": 0}
    many = fit(np.tile(x, 20), np.tile(y, 20), 4, **options)
    assert correct_digits(many["coefficients"], exact_fit(x, y, 4, **options)) >= 12


def test_constraints_can_determine_the_whole_fit():
    reply = fit([1, 2, 3], [1, 2, 4], 1, through=[[0, 0.1], [1, 0.2], [2, 0.3]])
    assert reply["coefficients"] == pytest.approx([0.1, 0.1])
    assert reply["statistics"]["dof"] == 3
    assert reply["uncertainty"]["standard_errors"] == [0, 0]


@pytest.mark.parametrize(
    ("x", "order", "options", "code"),
    [
        ([1, 2, 3], 1, {"through": [[0, 0], [1, 1], [2, 3]]}, "conflicting_constraints"),
        ([1, 2, 3], 2, {"through": [[1, 1], [1, 2]]}, "conflicting_constraints"),
        ([1, 2, 3], 2, {"through": [[0, 1]], "intercept": False}, "conflicting_constraints"),
        ([1, 2, 3], 2, {"fixed": {"0": 1}, "intercept": False}, "conflicting_constraints"),
        ([1, 2, 3], 2, {"through": [[1, 2], [3, 1]], "monotonic": "increasing"}, "conflicting_constraints"),
        ([1, 2, 3], 1, {"fixed": {"1": -1}, "monotonic": "increasing"}, "conflicting_constraints"),
        ([0, 0, 0], 1, {"intercept": False}, "too_few_points"),
        ([-1, 1, 1], 2, {"fixed": {"1": 0}}, "too_few_points"),
        ([1, 1, 2], 2, {"through": [[1, 0]]}, "too_few_points"),
    ],
)
def test_impossible_constraints_are_refused(x, order, options, code):
    assert refusal(fit, x, [1, 2, 4], order, **options).code == code


def monotone_on_a_grid(t, y, order, sign, weights, through):
    basis = [Chebyshev.basis(k) for k in range(order + 1)]
    rows = np.column_stack([each(t) for each in basis]) * np.sqrt(weights)[:, None]
    slopes = np.column_stack([each.deriv()(np.linspace(-1, 1, 2001)) for each in basis])
    constraints = [LinearConstraint(sign * slopes, 0, np.inf)]
    constraints += [LinearConstraint([[each(a) for each in basis]], b, b) for a, b in through]
    target = y * np.sqrt(weights)
    return minimize(
        lambda c: np.sum((rows @ c - target) ** 2),
        np.zeros(order + 1),
        jac=lambda c: 2 * rows.T @ (rows @ c - target),
        constraints=constraints,
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    ).fun


@pytest.mark.parametrize("seed", range(12))
def test_monotonic_is_optimal_and_holds_everywhere(seed):
    random, sign, order = np.random.default_rng(seed), (-1) ** seed, 2 + seed % 7
    t = np.concatenate(([-1, 1], random.uniform(-1, 1, 40)))
    y, weights = (
        sign * np.tanh(6 * t) + 0.4 * np.sin(5 * t) + 0.1 * random.standard_normal(42),
        random.uniform(0.5, 2, 42),
    )
    through = [(0.0, 0.1)] * (seed % 3 == 0)
    centre = 1.7e9 * (seed % 4 == 1)
    shape = "increasing" if sign > 0 else "decreasing"
    reply = fit(centre + 1e5 * t, y, order, weights, monotonic=shape, through=[[centre + a, b] for a, b in through])
    slope = Chebyshev(reply["model"]["chebyshev_coefficients"]).deriv()
    assert (sign * slope(np.linspace(-1, 1, 100_001))).min() >= -1e-11
    assert reply["statistics"]["rss"] == pytest.approx(
        monotone_on_a_grid(t, y, order, sign, weights, through), rel=1e-4
    )


@pytest.mark.parametrize("order", [1, 2, 5, 9])
def test_increasing_fit_of_falling_data_is_its_mean(order):
    reply = fit(np.arange(20), -np.arange(20), order, monotonic="increasing")
    assert reply["curve"]["y"] == pytest.approx([-9.5] * 100, abs=1e-9)
    assert reply["uncertainty"] is None


@pytest.mark.parametrize("seed", range(8))
def test_a_higher_monotonic_order_never_fits_worse(seed):
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, 1, 20), random.standard_normal(20) + 1e9 * (seed % 2)
    sums = [fit(x, y, order, monotonic="increasing")["statistics"]["rss"] for order in (2, 5, 10, 14, 16)]
    assert np.diff(sums).max() <= 1e-5


def test_monotonic_with_ridge_and_held_coefficients():
    # With the constant and the square held, the best rising slope is the least that the left end allows.
    reply = fit([-1, 0, 1, 2], [3, 0, -2, -4], 2, fixed={"2": 0.5}, intercept=False, ridge=0.1, monotonic="increasing")
    assert reply["coefficients"] == pytest.approx([0, 1, 0.5])


def test_an_inactive_monotonic_constraint_changes_nothing():
    x, y = noisy_cubic(noise=0.01)
    assert fit(x, y, 3, monotonic="increasing") == fit(x, y, 3)


@pytest.mark.parametrize("order", range(2, 16))
def test_no_increasing_curve_passes_through_falling_points(order):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x, (left, right) = random.uniform(-1, 1, 60), np.sort(random.uniform(-0.8, 0.8, 2))
        y, through = x + random.normal(0, 0.2, 60), [[left, 0.0], [right, -0.1]]
        refused = refusal(fit, x, y, order, monotonic="increasing", through=through)
        assert (refused.code, "`through`" in refused.detail) == ("conflicting_constraints", True)
