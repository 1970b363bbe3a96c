import re

import numpy as np
import pytest

from tests.formats.test_csv_and_pictures import DIGITS, rendered, svg_texts
from tests.support.calls import call

X = np.repeat([1.0, 3, 10, 30, 100, 300, 1000], 3)
Y = (14 + 205 * X) * (1 + 0.03 * np.random.default_rng(3).standard_normal(len(X)))
LINE = {"points": {"x": X.tolist(), "y": Y.tolist()}, "order": 1}
INVERSES = {"y": lambda v: v, "ln(y)": np.exp, "log10(y)": lambda v: 10**v, "1/y": np.reciprocal, "sqrt(y)": np.square}
NAMES = [None, "log", "log10", "reciprocal", "sqrt"]


def texts(**options):
    return svg_texts(rendered(LINE | options, "svg"))


def test_a_calibration_shows_its_figures_on_logarithmic_axes():
    options = {"weighting": "1/x^2", "calibration": {}, "invert": {"y": [900]}}
    shown, reply = texts(**options), call("/v1/fit", LINE | options)
    lack, unknown = reply["calibration"]["lack_of_fit"], reply["inversion"]["solutions"][0][0]
    assert f"lack of fit:  F(5, 14) = {lack['f_statistic']:.4g},  p = {lack['p_value']:.3g}" in shown
    assert {"recovery %", "1", "3", "10", "30", "300"} <= set(shown)
    assert f"interval {unknown['low']:.6g} to {unknown['high']:.6g}" in " ".join(shown)


@pytest.mark.parametrize("y_name", NAMES)
@pytest.mark.parametrize("x_name", NAMES)
def test_the_equation_of_a_transformed_fit_is_true(x_name, y_name):
    x = np.linspace(2, 50, 12)
    options = {"points": {"x": x.tolist(), "y": (30 + x**0.8).tolist()}, "order": 2, "bands": True}
    options["transform"] = {"x": x_name, "y": y_name}
    title = " ".join(texts(**options)[:2])
    left, right, meaning = re.match(r"(\S+) = (.*?) (?:t = ([^,]*),|order)", title).groups()
    t = eval(meaning or "x", {"x": x, "ln": np.log, "log10": np.log10, "sqrt": np.sqrt})
    right = re.sub(" [xt]", " * t", right).replace("²", "**2").translate(DIGITS)
    fitted = options["points"]["y"] - np.array(call("/v1/fit", options)["residuals"])
    assert INVERSES[left](eval(right, {"t": t})) == pytest.approx(fitted, abs=5e-4 * np.ptp(fitted))


@pytest.mark.parametrize(
    ("options", "words"),
    [({"loss": "quantile", "quantile": 0.9}, "90% quantile"), ({"loss": "minimax"}, "minimax loss")],
)
def test_the_loss_is_named(options, words):
    assert words in " ".join(texts(**options))


def test_extrema_are_written_out():
    shown = texts(points={"x": [0, 1, 2, 3, 4], "y": [1, 4, 5, 4, 1]}, order=2, extrema=True)
    assert any(line.startswith("maximum of 5 at x:  2,") for line in shown)
    assert "no maximum or minimum" in texts(extrema=True)


@pytest.mark.parametrize(("noise", "panels"), [(0.01, 2), (3, 1)])
def test_only_narrow_bands_are_drawn_around_the_residuals_too(noise, panels):
    x = np.arange(12.0)
    points = {"x": x, "y": 100 + x + noise * (-1) ** x}
    image = rendered({"points": points, "order": 1, "bands": True}, "svg")
    assert image.count(b"opacity: 0.25") == panels + 1  # and the legend's key
    assert "100" not in svg_texts(image)[svg_texts(image).index("y") :]  # the residuals' axis stays near 0


@pytest.mark.parametrize(("epochs", "words"), [(None, "converged in"), (1, "not converged after")])
def test_a_descent_says_whether_it_converged(epochs, words):
    options = {"order": 3, "method": "gradient_descent", "gradient_descent": {"epochs": epochs}}
    title = " ".join(texts(**options))
    assert f"{words} {call('/v1/fit', LINE | options)['solver']['iterations']} epoch" in title
    assert title.count("converged") == 1
