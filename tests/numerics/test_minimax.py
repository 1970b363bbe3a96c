import numpy as np
import pytest
from scipy.optimize import linprog

from polyfitd.deadline import Deadline
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.linear.constraints import Constraints
from polyfitd.numerics.solvers import minimax
from polyfitd.numerics.solvers.minimax import Minimax
from tests.numerics.test_quantile import orthogonal_rows, start
from tests.support.calls import SHARED, fit, needs_shared


def solve(*problem, **options):
    solution = start(*problem, **options)
    Minimax().minimise(solution)
    return solution


def worst_of(solution, roots=1.0):
    assert solution.system.states["status"] == Status.OK
    return np.abs(roots * solution.residuals).max() * solution.design.frame["y_scale"]


def least_worst(rows, target):
    both = np.column_stack((np.vstack((rows, -rows)), -np.ones(2 * len(rows))))
    return linprog(np.eye(both.shape[1])[-1], both, np.r_[target, -target], bounds=(None, None)).fun


def alternations(residuals):
    """Of the signs of the worst residuals. By Chebyshev's theorem, order + 2 of them prove the optimum."""
    signs = np.sign(residuals[np.abs(residuals) >= np.abs(residuals).max() * (1 - 1e-9)])
    return 1 + np.count_nonzero(np.diff(signs))


@pytest.mark.parametrize("count", [60, 900])
@pytest.mark.parametrize(("skew", "order"), [(0, 0), (0, 3), (0, 30), (1, 8), (1, 12), (2, 7)])
def test_skewed_x_and_high_orders_reach_the_optimum(skew, order, count):
    random = np.random.default_rng(order)
    x = random.lognormal(0, skew, count) if skew else random.random(count)
    y = np.sin(x) + random.standard_t(2, count)
    assert worst_of(solve(x, y, order)) == pytest.approx(least_worst(orthogonal_rows(x, order), y), rel=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_ties_weights_and_constraints_reach_the_optimum(seed):
    random, order, count = np.random.default_rng(seed), 2 + seed % 4, [14, 30, 700][seed // 20]
    x, y = random.permutation(np.arange(count) % 9 - 4) / 4, random.integers(0, 4, count) / [1, 10][seed % 2]
    roots, rows, target = random.integers(1, 4, count) ** (seed % 5), np.vander(x, order + 1, increasing=True), y
    constraints = [None, Constraints({1: 0.5}), Constraints(through=[(0.5, 2)])][seed % 3]
    if seed % 3 == 1:
        rows, target = np.delete(rows, 1, axis=1), y - 0.5 * x
    elif seed % 3 == 2:
        rows, target = (rows - 0.5 ** np.arange(order + 1))[:, 1:], y - 2
    solution = solve(x, y, order, roots**2.0, constraints)
    assert worst_of(solution, roots) == pytest.approx(least_worst(rows * roots[:, None], target * roots), rel=1e-9)
    assert solution.residuals == pytest.approx(y - np.polyval(solution.powers[0, ::-1], x), abs=1e-11)
    backwards = solve(x[::-1].copy(), y[::-1].copy(), order, roots[::-1] ** 2.0, constraints)
    assert backwards.powers == pytest.approx(solution.powers, abs=1e-11)


@pytest.mark.parametrize("order", [1, 9, 20, 50])
@pytest.mark.parametrize("function", [np.exp, np.abs, np.sign])
def test_the_worst_errors_alternate_even_at_the_rounding_of_y(function, order):
    x = np.linspace(-1, 1, 5001)
    assert alternations(solve(x, function(x), order).residuals) >= order + 2


@pytest.mark.parametrize("decades", [10, 30, 100])
@pytest.mark.parametrize("seed", range(5))
def test_weights_of_many_sizes(seed, decades):
    x = np.linspace(0, 1, 300)
    roots = 10 ** np.random.default_rng(seed).uniform(-decades / 2, 0, 300)
    assert alternations(roots * solve(x, np.sqrt(x), 4, roots**2).residuals) >= 6


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1.7e9, 1), (0, 2.0**400), (2000, 2.0**-900)])
def test_a_power_is_missed_by_chebyshevs_polynomial(shift, scale):
    t = np.arange(-8, 9) / 8
    reply = fit(t + shift, scale * t**3, 2, loss="minimax", origin=shift)
    assert reply["coefficients"] == [0, 0.75 * scale, 0]
    assert reply["statistics"]["max_error"] == 0.25 * scale


@pytest.mark.parametrize("count", [4, 500])
def test_exact_data_gives_exact_coefficients(count):
    x = 2000.0 + np.arange(count)
    assert fit(x, 3 + 2 * x, 3, loss="minimax")["coefficients"] == [3, 2, 0, 0]


def test_an_error_that_no_curve_can_lessen_does_not_loosen_the_rest():
    assert fit([0, 1, 2, 3], [5, 2, 4, 6], 2, loss="minimax", intercept=False)["coefficients"] == [0, 2, 0]
    assert fit([0, 1, 1, 2, 3], [1, -6, 12, 5, 7], 2, loss="minimax")["coefficients"] == pytest.approx([1, 2, 0])


def test_a_batch_gives_what_each_series_gives_alone():
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, 50, 0, 2, 4, 300_000, *random.integers(9, 900, 40)])
    x, y = random.random(offsets[-1]), random.standard_normal(offsets[-1])
    x[-5000:] = x[-5000:].round(1)
    batch = solve(x, y, 3, offsets=offsets)
    assert np.flatnonzero(batch.system.states["status"]).tolist() == [1, 2]
    for s in [0, *range(3, len(offsets) - 1)]:
        own = batch.design.points_of(s)
        assert batch.powers[s].tolist() == solve(x[own], y[own], 3).powers[0].tolist()


def test_an_optimum_that_is_not_confirmed_is_not_given(monkeypatch):
    monkeypatch.setattr(minimax, "_TOLERANCE", -1e-6)
    assert solve(np.arange(9.0), np.arange(9.0) ** 3, 1).system.states["status"] == Status.OPTIMUM_NOT_REACHED


def test_a_long_series_looks_at_the_clock_between_passes(monkeypatch):
    random, seen = np.random.default_rng(0), set()
    solution = start(random.random(400_000), random.random(400_000), 10)
    monkeypatch.setattr(Deadline, "check", lambda _: seen.add(int(solution.system.states["iterations"][0])))
    Minimax().minimise(solution)
    assert set(range(12)) <= seen


@needs_shared
def test_a_thermocouple_has_half_the_worst_error_of_least_squares():
    x, y = np.loadtxt(SHARED / "data/type-k.csv", delimiter=",", skiprows=1).T.copy()
    assert fit(x, y, 9, loss="minimax")["statistics"]["max_error"] == pytest.approx(0.03675, abs=5e-6)
