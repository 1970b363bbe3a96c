import itertools
import json
import math
from datetime import datetime
from fractions import Fraction

import numpy as np
import pytest
from numpy.polynomial import Chebyshev, chebyshev, polynomial
from scipy import stats

from polyfitd import deadline
from polyfitd.deadline import Deadline
from polyfitd.fitting.axis import Axes
from polyfitd.fitting.polynomials import Polynomials
from polyfitd.fitting.questions import evaluate, invert, question
from polyfitd.numerics.kernels import series as flag
from polyfitd.numerics.polynomial.bands import Spreads
from polyfitd.numerics.polynomial.series import Series, power_values
from polyfitd.schemas.evaluation import Evaluate, Invert
from tests.support.calls import refusal

TERMS = [1, 2, 3, 4, 6, 9, 4, 4]


def mixed_batch(origins=None):
    """Orders differ, series 3 has no uncertainty, and series 6 follows the normal law."""
    random, count = np.random.default_rng(0), len(TERMS)
    used = np.arange(9) < np.array(TERMS)[:, None]
    factors = 0.01 * random.standard_normal((count, 9, 9)) * used[:, :, None] * used[:, None, :]
    dofs = np.array([5, 7, 5, np.nan, 30, 2, np.inf, 9])
    series = Series(random.standard_normal((count, 9)) * used, random.uniform((-2, 3), (0, 5), (count, 2)))
    return Polynomials(series, Axes(origins), Spreads(factors, random.uniform(0.01, 0.05, count), dofs))


def answer(batch, **options):
    return batch.evaluate(question(Evaluate, options), 0.95, Deadline())


def test_a_batch_agrees_with_numpy_across_blocks_and_slices():
    batch, x = mixed_batch(), np.linspace(-1, 4, 12_001)
    values, slopes, areas = (
        answer(batch, x=x, **o) for o in ({"bands": True}, {"derivative": 2}, {"integral_from": 1})
    )
    for s, (coefficients, domain) in enumerate(zip(batch.series.coefficients, batch.series.domains, strict=True)):
        truth = Chebyshev(coefficients, domain)
        for found, expected in (values, truth), (slopes, truth.deriv(2)), (areas, truth.integ() - truth.integ()(1)):
            np.testing.assert_allclose(found.y[s], expected(x), rtol=1e-10, atol=1e-11)
        t = (2 * x - domain.sum()) / np.ptp(domain)
        errors = np.linalg.norm(chebyshev.chebvander(t, 8) @ batch.spreads.factors[s], axis=1)
        wider = np.hypot(errors, batch.spreads.residual_sds[s])
        margins = stats.t.ppf(0.975, batch.spreads.dofs[s]) * np.array([-errors, errors, -wider, wider])
        np.testing.assert_allclose(values.bands[:, s] - values.y[s], margins, rtol=1e-9)


@pytest.mark.parametrize("is_times", [False, True])
def test_a_series_answers_alike_in_a_batch_and_as_a_stored_model(is_times):
    batch = mixed_batch(np.datetime64("2024-01-01", "us") + np.arange(8) * 3_600_000_001 if is_times else None)
    batch.weighting = "sigma"
    x, y = [datetime(2024, 1, 2), datetime(2024, 1, 3)] if is_times else [1, 2], [0.3, -0.5, 1e9]
    asked, values = question(Invert, {"y": y, "sigma": [0.1, 0.2, 0.3]}), answer(batch, x=x)
    found = batch.invert(asked, 0.95, Deadline())
    assert found.flags[0] == flag.CONSTANT
    for s, terms in list(enumerate(TERMS))[1:]:
        model = json.loads(json.dumps(batch.to_model(s, terms)))
        assert (len(model["chebyshev_coefficients"]), "uncertainty" in model) == (terms, s != 3)
        assert evaluate(model, x).y.tolist() == values.y[s].tolist()
        alone, mine = (
            [each for of_one_y in invert(model, y, sigma=asked.sigma).solutions for each in of_one_y],
            found.owners // 3 == s,
        )
        for name in "x", "low", "high", "standard_error":
            column = [value if value == value else None for value in getattr(found, name)[mine].tolist()]
            assert [getattr(each, name) for each in alone] == column


def test_trouble_stays_in_its_own_series_in_any_error_state():
    coefficients = np.array([[0, 1e308, 1e308], [np.nan] * 3, [2, 0, 0], [0, 1, 0], [0, 1, 0]])
    batch = Polynomials(Series(coefficients, np.array([[-1.0, 1]] * 4 + [[-9, -7]])), Axes())
    with np.errstate(all="raise"):
        values = answer(batch, x=[1])
        found = batch.invert(question(Invert, {"y": [0.5], "x_min": 0}), 0.95, Deadline())
    np.testing.assert_equal(values.y[:, 0], [np.nan, np.nan, 2, 1, 9])
    assert values.flags.tolist() == [flag.OVERFLOW, flag.OVERFLOW, 0, 0, flag.OUTSIDE]
    assert found.flags[1:].tolist() == [flag.OVERFLOW, flag.CONSTANT, 0, flag.EMPTY_RANGE]
    assert found.x[found.owners == 3].tolist() == [0.5]


def test_powers_are_within_horners_bound_of_the_exact_value():
    random = np.random.default_rng(0)
    coefficients, x = random.standard_normal(12), random.uniform(-2, 2, 300)
    exact = [float(sum(Fraction(c) * Fraction(t) ** k for k, c in enumerate(coefficients))) for t in x]
    bound = 12 * 2.0**-52 * polynomial.polyval(abs(x), abs(coefficients))
    assert (abs(power_values(coefficients, 0.0, x, Deadline()) - exact) <= bound).all()


@pytest.mark.parametrize("order", [1, 2, 7, 50])
def test_a_chebyshev_polynomial_has_its_known_roots_and_tangencies(order):
    model = {"version": 1, "domain": [-1, 1], "chebyshev_coefficients": [0] * order + [1]}
    zeros, ones = invert(model, [0, 1], x_min=-1, x_max=1).solutions
    assert [each.x for each in zeros] == pytest.approx(
        np.cos(np.pi * (np.arange(order) + 0.5) / order)[::-1], abs=1e-15
    )
    assert [each.x for each in ones] == pytest.approx(np.cos(np.pi * np.arange(0, order + 1, 2) / order)[::-1])


@pytest.mark.parametrize("multiplicity", range(1, 7))
@pytest.mark.parametrize("end", ["x_min", "x_max"])
def test_a_multiple_root_on_an_end_of_the_range_is_found_once(multiplicity, end):
    random = np.random.default_rng(multiplicity)
    for _ in range(200):
        root, *others = random.choice(np.arange(-30, 30), random.integers(1, 4), replace=False) / 10
        coefficients = polynomial.polyfromroots([root] * multiplicity + others)
        series = Chebyshev.fromroots([root] * multiplicity + others, domain=[-4, 3.3])
        model = {"version": 1, "domain": [-4, 3.3], "chebyshev_coefficients": series.coef.tolist()}
        for source in {"model": None, "coefficients": coefficients}, {"model": model}:
            [found] = invert(y=0, **source, **{end: root}).solutions
            assert [each.x for each in found if abs(each.x - root) < 0.05] == [root]


def test_solutions_are_counted_before_they_are_computed_and_the_clock_is_watched(monkeypatch):
    clock, counted = itertools.count(), []
    monkeypatch.setattr(deadline, "monotonic", lambda: next(clock))
    batch = Polynomials(Series(np.array([[0.0, 0, 1]]), np.zeros((1, 2)), True), Axes())
    asked = question(Invert, {"y": np.arange(100_000)})
    batch.invert(asked, 0.95, Deadline(), "", lambda count: counted.append((count, next(clock))))
    [(count, when)] = counted
    assert count == 199_999
    assert next(clock) > when + 5


def test_the_library_takes_arrays_and_refuses_as_the_service_does():
    line = {"version": 1, "domain": [0, 2], "chebyshev_coefficients": [1, 1]}
    for x in np.arange(6)[::2], (0, np.float32(2), np.int64(4)), range(0, 6, 2), np.arange(6.0)[::2]:
        assert evaluate(line, x).y.tolist() == [0, 2, 4]
    for x in [math.nan], np.array([True]), np.ones((2, 2)), ["1"], np.ma.masked_equal([1, 2], 2):
        assert refusal(evaluate, line, x).errors[0][0].startswith("/x")
    assert refusal(invert, line, [1], x_min=5).errors[0][0] == "/x_min"
