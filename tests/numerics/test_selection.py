import numpy as np
import pytest

from tests.support.calls import call, fit, noisy_cubic, refusal


def test_a_noisy_cubic_gets_order_three_nine_times_in_ten():
    assert sum(fit(*noisy_cubic(200, seed), "auto")["order"] == 3 for seed in range(200)) >= 180


@pytest.mark.parametrize(
    "options",
    [{}, {"intercept": False}, {"fixed": {"2": 0}}, {"fixed": {"1": 2}}, {"through": [[0, 1], [2, 3]]}, {"origin": 5}]
    + [{name: np.linspace(1, 3, 15)} for name in ("weights", "sigma")],
    ids=str,
)
def test_each_candidate_is_the_fit_of_that_order(options):
    x, y = noisy_cubic(15)
    reply = fit(x, y, "auto", selection={"max_order": 5}, **options)
    assert reply["selection"]["candidates"][-1]["order"] == 5
    weights = options.get("weights", options.get("sigma", np.ones(15)) ** -2)
    for candidate in reply["selection"]["candidates"]:
        order = candidate["order"]
        held = options | {"fixed": {k: v for k, v in options.get("fixed", {}).items() if int(k) <= order}}
        alone = fit(x, y, order, **held)
        for name in "rmse", "aicc", "bic":
            assert candidate[name] == pytest.approx(alone["statistics"][name])
        if order == reply["order"]:
            assert reply["coefficients"] == pytest.approx(alone["coefficients"], rel=1e-13)
        held |= {"sigma": None}
        errors = [
            fit(x, y, order, **held | {"weights": weights * (np.arange(15) != i)})["residuals"][i] for i in range(15)
        ]
        assert candidate["cv_rmse"] == pytest.approx(np.sqrt(np.average(np.square(errors), weights=weights)))


@pytest.mark.parametrize(("criterion", "score"), [("aicc", "aicc"), ("bic", "bic"), ("cv", "cv_rmse")])
def test_the_criterion_decides(criterion, score):
    for seed in range(10):
        reply = fit(*noisy_cubic(20, seed, noise=1), "auto", selection={"criterion": criterion})
        assert reply["order"] == min(reply["selection"]["candidates"], key=lambda each: each[score])["order"]


@pytest.mark.parametrize("order", range(7))
@pytest.mark.parametrize("count", [8, 50, 20000])
def test_exact_data_gets_its_own_order(order, count):
    random = np.random.default_rng(order)
    x = random.uniform(-1, 2, count)
    assert fit(x, np.polyval(random.uniform(0.5, 1, order + 1), x), "auto")["order"] == order


@pytest.mark.parametrize(
    ("x", "options"),
    [([0, 1, 2, 3, 4, 5], {"intercept": False}), ([0, 1, 2, 3, 4, 5], {"through": [[0, 0]]}), ([0, 1, 2, 3, 4, 0], {})],
)
def test_a_redundant_point_does_not_make_noisy_data_exact(x, options):
    assert fit(x, [[0, 1.1, 1.9, 3.2, 3.9, 5.1][i] for i in x], "auto", **options)["order"] == 1


def test_the_rounding_of_x_does_not_raise_the_order():
    for seed in range(30):
        x = np.random.default_rng(seed).random(5 + seed)
        assert fit(x + 2000, 2 * x + 1, "auto")["order"] == 1


def test_orders_stop_at_three_degrees_of_freedom_or_the_distinct_x():
    assert [each["order"] for each in fit(*noisy_cubic(6), "auto")["selection"]["candidates"]] == [0, 1, 2]
    repeated = fit([0, 1, 2] * 8, noisy_cubic(24)[1], "auto")
    assert [each["order"] for each in repeated["selection"]["candidates"]] == [0, 1, 2]
    assert refusal(fit, [0, 1, 2, 3], [0, 1, 2, 3], "auto").code == "too_few_points"


def test_a_generator_adds_the_distance_from_the_truth():
    reply = call("/v1/fit", {"generator": {"function": "polynomial", "coefficients": [0, 1]}, "order": "auto"})
    distances = [each["truth_rmse"] for each in reply["selection"]["candidates"]]
    assert distances[:2] == pytest.approx([12**-0.5, 0], abs=1e-3)
