import numpy as np
import pytest

from polyfitd.api.examples import EXAMPLES
from tests.support.calls import call, refusal
from tests.support.exact import correct_digits, exact_fit, exact_values


def generate(**spec):
    return call("/v1/generate", spec)


@pytest.mark.parametrize("order", [3, 9])
def test_the_sine_example_solves_the_textbook_system(order):
    request = EXAMPLES["/v1/fit"][f"sine_order_{order}"][1]
    reply, made = call("/v1/fit", request), generate(**request["generator"])
    assert reply["points"] == {"x": made["x"], "y": made["y"]}
    assert made["x"] == pytest.approx(np.arange(10) / 10)
    exact = exact_fit(made["x"], made["y"], order)
    assert correct_digits(reply["coefficients"], exact) >= 14.9
    hundredths = np.arange(100) / 100
    assert reply["curve"]["x"] == pytest.approx(hundredths)
    assert reply["curve"]["y"] == pytest.approx(exact_values(exact, hundredths), abs=1e-12)
    assert reply["curve"]["truth"] == pytest.approx(np.sin(2 * np.pi * hundredths))


@pytest.mark.parametrize(("distribution", "is_bounded"), [("gaussian", False), ("uniform", True)])
def test_noise_is_a_standard_deviation(distribution, is_bounded):
    made = generate(
        function="sine", n=20000, noise=0.5, noise_distribution=distribution, amplitude=2, frequency=3, phase=1
    )
    noise = np.subtract(made["y"], 2 * np.sin(6 * np.pi * np.array(made["x"]) + 1))
    assert noise.std() == pytest.approx(0.5, rel=0.02)
    assert (np.abs(noise).max() <= 0.5 * 3**0.5) == is_bounded


def test_a_drawn_polynomial_depends_on_the_seed_alone():
    first, again, other = (generate(function="polynomial", order=4, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first["y"] == pytest.approx(np.polyval(first["truth_coefficients"][::-1], first["x"]))
    assert all(0 <= value < 1 for value in first["truth_coefficients"])


def test_random_x_are_distinct_or_refused():
    narrow = {"function": "sine", "spacing": "random", "x_min": 1, "x_max": 1 + 1e-12}
    assert len(set(generate(n=2000, **narrow)["x"])) == 2000
    assert "too narrow" in refusal(generate, n=5000, **narrow).detail
