import numpy as np
import pytest

from tests.numerics.test_minimax import least_worst
from tests.numerics.test_quantile import least_loss
from tests.support.calls import call, fit, fit_table, refusal

LOSSES = [{"loss": "minimax"}, {"loss": "quantile", "quantile": 0.15}]
X = np.linspace(1, 4, 50)
Y = np.exp(X / 2 + 0.1 * np.random.default_rng(0).standard_normal(50))
ONES, POWERS = np.ones(50), np.vander(X, 3, increasing=True)
# The options; then the rows, target and root weights of the same problem, and the first free power.
CASES = {
    "weights": ({"weights": X}, POWERS, Y, np.sqrt(X), 0),
    "sigma": ({"sigma": X}, POWERS, Y, 1 / X, 0),
    "weighting": ({"weighting": "1/y^2"}, POWERS, Y, 1 / Y, 0),
    "intercept": ({"intercept": False}, POWERS[:, 1:], Y, ONES, 1),
    "fixed": ({"fixed": {"0": 2}}, POWERS[:, 1:], Y - 2, ONES, 1),
    "through": ({"through": [[1, 2]]}, POWERS[:, 1:] - 1, Y - 2, ONES, 1),
    "log": ({"transform": {"x": "log", "y": "log"}}, np.vander(np.log(X), 3, increasing=True), np.log(Y), ONES, 0),
    "reciprocal": ({"transform": {"y": "reciprocal"}}, -POWERS, -1 / Y, ONES, 0),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("loss", LOSSES)
def test_each_option_reaches_the_linear_programme(loss, case):
    options, rows, target, roots, first = CASES[case]
    rows, target = rows * roots[:, None], target * roots
    misses = target - rows @ fit(X, Y, 2, **loss, **options)["coefficients"][first:]
    if share := loss.get("quantile"):
        assert misses @ (share - (misses < 0)) == pytest.approx(least_loss(rows, target, share), rel=1e-9)
    else:
        assert np.abs(misses).max() == pytest.approx(least_worst(rows, target), rel=1e-9)


@pytest.mark.parametrize("transform", [None, {"y": "log"}, {"y": "reciprocal"}])
@pytest.mark.parametrize("share", [1e-300, 1e-17, 0.1, 0.9, 1 - 1e-16])
def test_that_share_of_the_points_lies_below_the_curve(share, transform):
    residuals = np.array(fit(X, Y, 1, loss="quantile", quantile=share, transform=transform)["residuals"])
    assert (residuals < 0).mean() <= share <= (residuals <= 0).mean()
    assert np.count_nonzero(residuals == 0) == 2


@pytest.mark.parametrize("share", [1e-300, 1e-30, 1e-17, 1 - 1e-16])
@pytest.mark.parametrize("transform", [None, {"y": "reciprocal"}])
def test_a_share_beyond_the_last_point_gives_the_closest_envelope(transform, share):
    shares = share, 0.001 if share < 0.5 else 0.999
    extreme, near = (fit(X, Y, 4, loss="quantile", quantile=each, transform=transform) for each in shares)
    assert extreme["coefficients"] == near["coefficients"]


@pytest.mark.parametrize("loss", LOSSES)
def test_tables_and_batches_give_the_same_fit(loss):
    alone = fit(X, Y, 1, **loss)["coefficients"]
    assert (
        fit_table("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True)), **loss)["coefficients"] == alone
    )
    series = [{"id": name, "points": {"x": X, "y": y}} for name, y in [("a", -Y), ("b", Y)]]
    assert call("/v1/fit/batch", {"series": series, "order": 1, **loss})["results"][1]["fit"]["coefficients"] == alone


@pytest.mark.parametrize(("loss", "advice"), list(zip(LOSSES, ["max_error", "a low and a high"], strict=True)))
def test_the_warning_says_what_takes_the_place_of_intervals(loss, advice):
    reply = fit(X, Y, 2, **loss)
    assert reply["uncertainty"] is None
    assert [advice in warning["message"] for warning in reply["warnings"]] == [True]


@pytest.mark.parametrize(
    "other", [{"ridge": 1}, {"monotonic": "increasing"}, {"method": "gradient_descent"}, {"order": "auto"}]
)
@pytest.mark.parametrize("loss", LOSSES)
def test_options_that_do_not_combine_are_refused(loss, other):
    detail = refusal(fit, X, Y, **{"order": 2} | loss | other).detail
    assert "does not combine" in detail
    assert f"`{next(iter(other))}" in detail


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "quantile"}, "needs `quantile`"),
        ({"quantile": 0.9}, "has no effect without"),
        ({"loss": "absolute", "quantile": 0.5}, "has no effect without"),
        ({"loss": "quantile", "quantile": 90}, "less than 1"),
    ],
)
def test_the_quantile_and_its_loss_come_together(options, words):
    assert words in refusal(fit, X, Y, 2, **options).detail
