import re

import numpy as np
import pytest

from polyfitd.api.examples import EXAMPLES
from tests.support.calls import call, codes, fit, noisy_cubic, refusal

DEGREE_TEN = EXAMPLES["/v1/fit"]["degree_ten"][1]


def descend(x, y, order, options=None, **settings):
    return fit(x, y, order, method="gradient_descent", gradient_descent=settings, **(options or {}))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("loss", "epochs"), [("squared", 45), ("absolute", 120)])
@pytest.mark.parametrize("start", [{}, {"initial": "random", "dropout": 0.1}])
def test_the_degree_ten_example_reaches_its_target(seed, loss, epochs, start):
    settings = {"epochs": epochs, "seed": seed, **start}
    generator = DEGREE_TEN["generator"] | {"seed": seed}
    reply = call("/v1/fit", DEGREE_TEN | {"generator": generator, "loss": loss, "gradient_descent": settings})
    assert reply["statistics"]["mae"] <= 1e-6
    assert reply["coefficients"] == pytest.approx(generator["coefficients"], abs=1e-4)


def test_textbook_descent_crawls_or_diverges_and_the_suggested_rate_is_stable():
    request = EXAMPLES["/v1/fit"]["degree_ten_textbook"][1]

    def at_rate(rate):
        return call("/v1/fit", request | {"gradient_descent": request["gradient_descent"] | {"learning_rate": rate}})

    crawl = at_rate(None)
    assert (crawl["statistics"]["mae"] > 5, codes(crawl), crawl["uncertainty"]) == (True, ["not_converged"], None)
    blow_up = refusal(at_rate, 1e-6)
    assert blow_up.code == "diverged"
    losses = at_rate(float(re.search(r"of (\S+) would", blow_up.detail)[1]))["solver"]["history"]["mean_loss"]
    assert losses == sorted(losses, reverse=True)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_plain_monomial_steps_are_the_textbook_ones(loss):
    x, y = noisy_cubic()
    start, step_weights, rows = np.array([0.1, -0.2, 0.3]), np.array([1, 0.5, 2]), np.vander(x, 3, increasing=True)
    w, losses = start.copy(), []
    for _ in range(5):
        errors = rows @ w - y
        losses.append(np.mean(errors**2 / 2 if loss == "squared" else np.abs(errors)))
        w -= 0.01 * step_weights * (rows.T @ (errors if loss == "squared" else np.sign(errors))) / len(x)
    settings = {"optimizer": "plain", "basis": "monomial", "learning_rate": 0.01, "step_weights": step_weights}
    reply = descend(x, y, 2, {"loss": loss}, epochs=5, initial_coefficients=start, **settings)
    assert reply["coefficients"] == pytest.approx(w, rel=1e-12)
    assert reply["solver"]["history"]["mean_loss"][:5] == pytest.approx(losses, rel=1e-12)


@pytest.mark.parametrize("basis", ["orthogonal", "monomial"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"ridge": 2},
        {"ridge": 2, "ridge_intercept": True},
        {"ridge": 2, "intercept": False},
        {"origin": 1},
    ]
    + [{name: np.linspace(1, 3, 40)} for name in ("weights", "sigma")],
    ids="+".join,
)
def test_converged_means_the_closed_form_optimum(basis, options):
    x, y = noisy_cubic()
    reply, closed = descend(x, y, 3, options, basis=basis), fit(x, y, 3, **options)
    assert reply["solver"]["converged"]
    assert reply["residuals"] == pytest.approx(closed["residuals"], abs=1e-9 * y.std())
    assert (reply["uncertainty"] is None) == (closed["uncertainty"] is None)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"weights": np.linspace(1, 3, 40)}], ids="+".join)
def test_absolute_descent_reaches_the_optimal_loss(options):
    x, y = noisy_cubic()
    options = options | {"loss": "absolute"}
    weights = np.sqrt(options.get("weights", np.ones(40)))
    ours, best = (
        np.average(np.abs(each["residuals"]), weights=weights)
        for each in (descend(x, y, 3, options), fit(x, y, 3, **options))
    )
    assert -1e-12 <= ours - best <= 1e-6 * y.std()


@pytest.mark.parametrize("optimizer", [None, "plain", "momentum", "adam"])
@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_every_optimizer_nears_the_optimum(optimizer, batch_size, loss):
    x, y = noisy_cubic(200)
    reply = descend(x, y, 3, {"loss": loss}, optimizer=optimizer, batch_size=batch_size, epochs=300)
    figure = "rmse" if loss == "squared" else "mae"
    assert reply["statistics"][figure] == pytest.approx(fit(x, y, 3, loss=loss)["statistics"][figure], rel=2e-3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(
    ("law", "count", "order"),
    [
        ("lognormal", 300, 3),
        ("normal", 10_000, 10),
        ("lognormal", 300, 8),
        ("lognormal", 10_000, 10),
        ("standard_cauchy", 200, 4),
    ],
)
def test_default_descent_converges_on_uneven_x(law, count, order, loss, seed):
    random = np.random.default_rng(seed)
    x = getattr(random, law)(size=count)
    y = (np.polyval(random.normal(size=order + 1), x) if seed % 2 else np.sin(x)) + random.normal(0, 0.1, count)
    reply, figure = descend(x, y, order, {"loss": loss}), "rmse" if loss == "squared" else "mae"
    best = fit(x, y, order, loss=loss)["statistics"][figure]
    assert reply["statistics"][figure] == pytest.approx(best, abs=1e-6 * y.std())
    assert order < reply["solver"]["iterations"] < 1000
    losses = reply["solver"]["history"]["mean_loss"]
    assert np.diff(losses).max() <= 1e-12 * losses[0]


@pytest.mark.parametrize("fill", [1e20, -1e150])
@pytest.mark.parametrize("is_light", [False, True])
def test_a_fill_value_does_not_pass_for_convergence(fill, is_light):
    x, y = noisy_cubic()
    y[7] = fill
    options = {"loss": "absolute", "sigma": np.where(y == fill, abs(fill) / 100, 1) if is_light else None}
    reply = descend(x, y, 3, options)
    assert reply["coefficients"] == pytest.approx(fit(x, y, 3, **options)["coefficients"], abs=2e-3)
    if not is_light:
        assert reply["solver"]["history"]["mean_loss"][-1] == pytest.approx(abs(fill) / 40)


def test_a_step_weight_of_zero_holds_a_coefficient():
    reply = descend(*noisy_cubic(), 3, epochs=50, step_weights=[1, 1, 0, 1])
    assert [value == 0 for value in reply["model"]["chebyshev_coefficients"]] == [False, False, True, False]


@pytest.mark.parametrize("setting", [{"learning_rate": 0.1}, {"batch_size": 5}])
def test_bfgs_refuses_settings_that_it_would_ignore(setting):
    assert "does not combine" in refusal(descend, *noisy_cubic(), 1, optimizer="bfgs", epochs=9, **setting).detail


def test_zero_epochs_returns_the_start():
    reply = descend([2001, 2002, 2005], [1, 2, 4], 2, epochs=0, initial_coefficients=[0.1, 0.2, 0.3])
    assert reply["coefficients"] == [0.1, 0.2, 0.3]
    assert reply["solver"]["history"]["epoch"] == [0]


@pytest.mark.parametrize(("epochs", "stride"), [(199, 1), (200, 2), (398, 2), (399, 5), (1001, 10)])
def test_history_is_thinned_to_two_hundred_entries(epochs, stride):
    history = descend(*noisy_cubic(), 3, epochs=epochs, learning_rate=1e-9)["solver"]["history"]
    assert history["epoch"] == [*range(0, epochs, stride), epochs]


@pytest.mark.parametrize(
    ("x", "y", "settings"),
    [
        ([1e145, 2e145, 4e145], [1, 2, 3], {"basis": "monomial", "step_weights": [1, 1e308]}),
        ([1, 2, 4], [0, 1e-323, 0], {"initial_coefficients": [-1, 1]}),
    ],
)
def test_settings_beyond_float64_are_refused(x, y, settings):
    assert refusal(descend, x, y, 1, epochs=3, **settings).code in ("overflow", "diverged")


def test_tiny_steps_are_not_convergence():
    assert refusal(descend, *noisy_cubic(), 1, learning_rate=1e-30, optimizer="plain").code == "not_converged"


def test_dropout_leaves_a_share_of_the_coefficients_alone():
    x, y = noisy_cubic()
    steps = [
        descend(x, y, 9, epochs=1, dropout=0.3, seed=seed)["model"]["chebyshev_coefficients"] for seed in range(40)
    ]
    assert np.mean(np.equal(steps, 0)) == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize("basis", ["orthogonal", "monomial"])
@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"ridge": 2, "ridge_intercept": True}], ids="+".join)
def test_y_far_from_zero_starts_from_zeros_and_reaches_the_optimum(basis, options):
    x, y = noisy_cubic()
    y = y + 1000
    reply = descend(x, y, 2, options, basis=basis)
    assert reply["solver"]["history"]["mean_loss"][0] == pytest.approx(np.mean(y**2) / 2, rel=1e-12)
    assert reply["coefficients"] == pytest.approx(fit(x, y, 2, **options)["coefficients"], rel=1e-7)
    assert descend(x, y, 2, options, basis=basis, epochs=0)["coefficients"] == [0, 0, 0]


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_textbook_steps_from_zeros_hold_for_y_far_from_zero(loss):
    x, y = noisy_cubic()
    y, w, rows = y + 1000, np.zeros(3), np.vander(x, 3, increasing=True)
    for _ in range(5):
        errors = rows @ w - y
        w -= 0.01 * rows.T @ (errors if loss == "squared" else np.sign(errors)) / len(x)
    reply = descend(x, y, 2, {"loss": loss}, epochs=5, optimizer="plain", basis="monomial", learning_rate=0.01)
    assert reply["coefficients"] == pytest.approx(w, rel=1e-12)
