"""The sums, the error bound and the two tiers of least squares, called directly."""

from fractions import Fraction

import numpy as np
import pytest

from polyfitd.deadline import Deadline
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.kernels.sums import sums_error
from polyfitd.numerics.linear.constraints import UNCONSTRAINED
from polyfitd.numerics.linear.design import NO_WEIGHTS, Design
from polyfitd.numerics.linear.summary import Summary
from polyfitd.numerics.solvers.least_squares import least_squares
from tests.support.exact import correct_digits, exact_fit


def design_of(x, y, order, weights=NO_WEIGHTS, offsets=None):
    offsets = np.array([0, len(x)] if offsets is None else offsets)
    return Design.of(x, y, weights, False, offsets, order + 1, 0.0, Deadline())


def solve(*arguments, **keywords):
    design = design_of(*arguments, **keywords)
    return least_squares(design, Summary.of(design), UNCONSTRAINED, {})


@pytest.mark.parametrize("seed", range(12))
def test_the_sums_are_within_their_error_bound(seed):
    random = np.random.default_rng(seed)
    count, terms = random.choice([3, 40, 300]), random.choice([1, 2, 4, 12])
    # Repeated x near an end of the range is the worst case: their errors are large, and do not cancel.
    x = random.choice([0, 1e9]) + np.append([0, 1], random.choice(random.random(3) ** 8, count))
    design = design_of(x, random.standard_normal(len(x)), terms - 1, random.lognormal(0, 3, len(x)))
    low, high = map(Fraction, design.domain)
    exact, sizes = [0] * (3 * terms), [0] * (3 * terms)
    for a, y, w in zip(*(map(Fraction, column) for column in (x, design.y, design.weights)), strict=True):
        rows = [1, (2 * a - low - high) / Fraction(design.domain.width)]
        for _ in range(2 * terms):
            rows.append(2 * rows[1] * rows[-1] - rows[-2])
        parts = [(w, row) for row in rows[: 2 * terms - 1]] + [(w * y * y, 1)] + [(w * y, row) for row in rows[:terms]]
        for k, (value, row) in enumerate(parts):
            exact[k], sizes[k] = exact[k] + value * row, sizes[k] + abs(value)
    for pair, expected, size in zip(Summary.of(design).sums[0].T, exact, sizes, strict=True):
        assert abs(sum(map(Fraction, pair)) - expected) <= sums_error.py_func(terms) * size


@pytest.mark.parametrize(
    ("far", "is_refined", "least_condition"), [(2, False, 1), (200, True, 1e9), (1100, True, 1e12)]
)
def test_each_tier_keeps_its_digits(far, is_refined, least_condition):
    random = np.random.default_rng(0)
    x, y = np.append(random.random(100), far), random.standard_normal(101)
    solution = solve(x, y, 5)
    state = solution.system.states[0]
    assert (state["is_refined"], state["condition"] > least_condition) == (is_refined, True)
    assert correct_digits(solution.powers[0], exact_fit(x, y, 5)) >= 13


def test_a_series_in_a_batch_is_solved_as_it_is_alone_and_fails_alone():
    random = np.random.default_rng(0)
    spreads = [random.random(700), np.ones(4), np.append(random.random(50), 900), np.empty(0), 1e9 + np.arange(9.0)]
    values = [random.standard_normal(len(x)) for x in spreads]
    offsets = np.cumsum([0, *map(len, spreads)])
    batch = solve(np.concatenate(spreads), np.concatenate(values), 5, offsets=offsets)
    assert batch.system.states["status"].tolist() == [0, Status.TOO_FEW_X, 0, Status.NO_POINTS, 0]
    for s in 0, 2, 4:
        alone = solve(spreads[s], values[s], 5)
        assert batch.powers[s].tolist() == alone.powers[0].tolist()
        assert batch.residuals[offsets[s] : offsets[s + 1]].tolist() == alone.residuals.tolist()
