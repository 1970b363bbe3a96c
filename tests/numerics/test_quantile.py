from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from polyfitd.deadline import Deadline
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.constraints import UNCONSTRAINED, Constraints, Subspace
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers import quantile
from polyfitd.numerics.solvers.least_squares import least_squares
from polyfitd.numerics.solvers.quantile import Quantile
from tests.numerics.test_robust import CASES, regression
from tests.support.calls import fit

SHARES = [0.5, 0.1, 0.75, 0.999]


def start(x, y, order, weights=NO_WEIGHTS, constraints=None, offsets=None):
    offsets = np.array([0, len(x)] if offsets is None else offsets)
    design, subspace = Design.of(x, y, weights, False, offsets, order + 1, 0.0, Deadline()), UNCONSTRAINED
    if constraints:
        subspace = Subspace.of(design.frames, order + 1, lambda _: constraints, design.deadline, {})
    return least_squares(design, Summary.of(design), subspace, {})


def solve(*problem, share=0.5, **options):
    solution = start(*problem, **options)
    Quantile(share).minimise(solution)
    return solution


def loss_of(solution, share, roots=1.0):
    assert solution.system.states["status"] == Status.OK
    residuals = solution.residuals * solution.design.frame["y_scale"]
    return (roots * residuals * (share - (residuals < 0))).sum()


def least_loss(rows, target, share):
    return -linprog(-target, A_eq=rows.T, b_eq=np.zeros(rows.shape[1]), bounds=(share - 1, share)).fun


def least_absolute_loss(rows, target):
    return 2 * least_loss(rows, target, 0.5)


def orthogonal_rows(x, order):
    """Polynomials made orthogonal on these x, which linprog can bear however the x cluster."""
    rows = np.ones((len(x), 1))
    for _ in range(order):
        column = x * rows[:, -1]
        for _ in range(2):
            column -= rows @ (column @ rows) / len(x)
        rows = np.column_stack((rows, column / np.sqrt(np.mean(column**2))))
    return rows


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


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize(("skew", "order"), [(0, 0), (0, 3), (0, 40), (1, 8), (1, 16), (2, 9)])
def test_skewed_x_and_high_orders_reach_the_optimum(skew, order, share):
    random = np.random.default_rng(order)
    x = random.lognormal(0, skew, 400) if skew else random.random(400)
    y = np.sin(x) + random.standard_t(2, 400)
    best = least_loss(orthogonal_rows(x, order), y, share)
    assert loss_of(solve(x, y, order, share=share), share) == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("seed", range(12))
def test_ties_weights_and_constraints_reach_the_optimum(seed, share):
    random, order, count = np.random.default_rng(seed), 2 + seed % 4, [30, 700][seed % 2]
    x, y = random.integers(-4, 5, count) / 4, random.integers(0, 4, count) / [1, 10][seed // 6]
    roots, rows, target = random.integers(1, 4, count) ** (seed % 5), np.vander(x, order + 1, increasing=True), y
    constraints = [None, Constraints({1: 0.5}), Constraints(through=[(1, 2)])][seed % 3]
    if seed % 3 == 1:
        rows, target = np.delete(rows, 1, axis=1), y - 0.5 * x
    elif seed % 3 == 2:
        rows, target = rows[:, 1:] - 1, y - 2
    solution = solve(x, y, order, roots**2.0, constraints, share=share)
    best = least_loss(rows * roots[:, None], target * roots, share)
    assert loss_of(solution, share, roots) == pytest.approx(best, rel=1e-9)
    assert solution.residuals == pytest.approx(y - np.polyval(solution.powers[0, ::-1], x), abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_an_offset_in_y_changes_only_the_constant(seed):
    random = np.random.default_rng(seed)
    x, y = random.random(200), (1e9 + 1e-3 * random.standard_t(2, 200)) - 1e9
    plain, raised = (solve(x, y + offset, 3).powers[0] for offset in (0, 1e9))
    assert raised[1:] == pytest.approx(plain[1:], rel=1e-14)
    assert raised[0] == pytest.approx(plain[0] + 1e9, rel=1e-15)


@pytest.mark.parametrize("first", [0, 2000, 1.7e9])
def test_exact_data_plus_outliers_gives_exact_coefficients(first):
    x = first + np.arange(500.0)
    y = 3 + 2 * x + 700 * (x % 9 == 4)
    solution = solve(x, y, 3)
    assert solution.powers[0].tolist() == [3, 2, 0, 0]
    assert solution.residuals.tolist() == (y - 3 - 2 * x).tolist()


@pytest.mark.parametrize("order", [2, 3, 6])
def test_y_of_two_levels_takes_few_steps(order):
    """Without the blur, the steps grow in number with the points."""
    x, y = np.linspace(0, 20, 20_000), np.arange(20_000) % 2.0
    solution = solve(x, y, order)
    assert solution.system.states["iterations"] < 100 * (order + 1)
    rows, residuals = orthogonal_rows(x, order), solution.residuals
    balancing = np.linalg.solve(rows[residuals == 0].T, np.sign(residuals) @ rows)
    assert np.abs(balancing).max() <= 1 + 1e-6  # the points on the curve can hold it against the rest


def ladder():
    """Outliers of every size up to 1e40, with no gap to mark a fill value, and the same with small outliers."""
    random = np.random.default_rng(0)
    x, y = random.random(300), random.standard_normal(300)
    tame = y.copy()
    y[:40], tame[:40] = 10.0 ** np.arange(2, 42), 100
    return x, y, tame


def test_outliers_that_round_away_the_other_points_take_more_rounds():
    x, y, tame = ladder()
    assert solve(x, y, 2).powers == pytest.approx(solve(x, tame, 2).powers, rel=1e-13)


def test_an_optimum_that_is_not_confirmed_is_not_given(monkeypatch):
    monkeypatch.setattr(quantile, "_MOST_ROUNDS", 1)
    assert solve(*ladder()[:2], 2).system.states["status"] == Status.OPTIMUM_NOT_REACHED


@pytest.mark.parametrize("share", SHARES)
def test_a_constant_is_the_quantile_of_y(share):
    y = np.random.default_rng(0).standard_normal(1003)
    assert solve(y, y, 0, share=share).powers[0, 0] == np.sort(y)[int(Fraction(share) * 1003)]


def test_a_batch_gives_what_each_series_gives_alone():
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, 50, 0, 2, 4, 300_000, *random.integers(5, 90, 40)])
    x, y = random.random(offsets[-1]), random.standard_t(2, offsets[-1])
    batch = solve(x, y, 3, offsets=offsets)
    assert np.flatnonzero(batch.system.states["status"]).tolist() == [1, 2]
    for s in [0, *range(3, len(offsets) - 1)]:
        own = batch.design.points_of(s)
        assert batch.powers[s].tolist() == solve(x[own], y[own], 3).powers[0].tolist()


def test_a_long_series_looks_at_the_clock_between_steps(monkeypatch):
    random, seen = np.random.default_rng(0), set()
    solution = start(random.random(200_000), random.random(200_000), 10)
    monkeypatch.setattr(Deadline, "check", lambda _: seen.add(int(solution.system.states["iterations"][0])))
    Quantile().minimise(solution)
    assert np.diff(sorted(seen)).max() <= 2
