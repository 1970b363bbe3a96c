import numba
import numpy as np
import pytest
from scipy import stats

from polyfitd.deadline import OutOfTime
from polyfitd.numerics.kernels.records import Status
from polyfitd.numerics.kernels.reweighting import median_size
from polyfitd.numerics.kernels.robust_scales import sd_without_sure_outliers
from polyfitd.numerics.linear.constraints import Constraints
from polyfitd.numerics.solvers.robust import Bisquare, Huber
from tests.numerics.test_quantile import start
from tests.support.calls import noisy_cubic


def from_python(routine):
    return numba.njit(routine.py_func)


def test_the_median_is_right_whatever_the_guess():
    random, median = np.random.default_rng(0), from_python(median_size)
    for count in range(1, 300):
        for values in random.standard_normal(count), random.integers(-2, 3, count) * 1.0:
            low, high = np.sort(random.uniform(0, 2, 2))
            assert median(values, np.empty(0), low, high, np.empty(count)) == np.median(np.abs(values))


def test_sure_outliers_are_those_that_students_t_finds_in_sorted_order():
    random, plain_sd = np.random.default_rng(0), from_python(sd_without_sure_outliers)
    for _ in range(400):
        count, free = int(4 * 300 ** random.random()), int(random.integers(1, 4))
        sizes = np.abs(random.standard_t(random.choice([0.5, 1, 3, 100]), count))
        ordered, taken = np.sort(sizes), np.arange(max(count // 2, free) + 1, count + 1)
        sds = np.sqrt(np.cumsum(ordered**2)[taken - 1] / (taken - free))
        is_sure = stats.t.sf(ordered[taken[:-1]] / sds[:-1], taken[:-1] - free) < 0.005 / count**2
        assert plain_sd(sizes, free) == pytest.approx(sds[np.r_[is_sure, True].argmax()], rel=1e-12)


def mixed_series():
    x, y = noisy_cubic(700)
    spike = np.arange(30) == 7
    return [
        (x, y),
        (x[:30], np.where(spike, 1e200, y[:30])),
        (x[:30], 1 + 2 * x[:30] + 9 * spike),
        (np.ones(5), y[:5]),
        (np.r_[x[:30], 1e4], np.r_[y[:30], 3]),
        (x[:30], np.full(30, 4.0)),
        (np.r_[x[:30], 90], np.r_[y[:30], 1e20]),
        (x[:45], 1e9 + y[:45]),
    ]


@pytest.mark.parametrize("loss", [Huber(), Bisquare()])
@pytest.mark.parametrize("constraints", [None, Constraints(through=[(0, 1.0)])])
def test_a_batch_gives_what_each_series_gives_alone(loss, constraints):
    series = mixed_series() * 12
    offsets = np.cumsum([0] + [len(x) for x, _ in series])
    batch = start(*map(np.concatenate, zip(*series, strict=True)), 2, constraints=constraints, offsets=offsets)
    loss.minimise(batch)
    assert (batch.system.states["status"] == Status.OK).sum() >= 72
    for s, (x, y) in enumerate(series):
        alone, part = start(x, y, 2, constraints=constraints), batch.one(s)
        loss.minimise(alone)
        for name in alone.system.states.dtype.names:
            np.testing.assert_equal(part.system.states[name], alone.system.states[name])
        assert batch.figures.get(s) == alone.figures.get(0)
        if alone.system.states["status"] == Status.OK:
            for name in "powers", "residuals", "robust_weights":
                np.testing.assert_equal(getattr(part, name), getattr(alone, name))


def test_a_long_series_looks_at_the_clock_between_steps():
    class ThirdLook:
        looks = 0

        def check(self):
            self.looks += 1
            if self.looks == 3:
                raise OutOfTime

    solution = start(*noisy_cubic(300_000), 3)
    solution.design.deadline = ThirdLook()
    with pytest.raises(OutOfTime):
        Huber().minimise(solution)
    assert solution.system.states["iterations"] == 2
