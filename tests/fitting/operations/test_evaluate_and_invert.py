import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import Polynomial
from scipy import stats

from tests.support.calls import call, codes, fit, noisy_cubic, refusal

# As version 1 was released. It must give these answers in every later release.
STORED = {
    "version": 1,
    "domain": [0, 10],
    "chebyshev_coefficients": [5, 2],
    "origin": "2024-01-01T00:00:00Z",
    "time_unit": "hour",
    "uncertainty": {"covariance_factor": [[0.3, 0], [0, 0.4]], "residual_sd": 1.2, "dof": 8, "weighting": "none"},
}


def evaluate(**body):
    return call("/v1/evaluate", body)


def roots(**body):
    return [[each["x"] for each in found] for found in call("/v1/invert", body)["solutions"]]


def test_a_stored_version_one_model_opens():
    reply = evaluate(model=STORED, x=["2024-01-01T10:00:00Z"], bands=True)
    assert reply["y"] == [7]
    assert reply["confidence_high"] == pytest.approx([7 + 0.5 * stats.t.ppf(0.975, 8)])
    assert reply["prediction_low"] == pytest.approx([7 - 1.3 * stats.t.ppf(0.975, 8)])


@pytest.mark.parametrize(
    "options", [{}, {"sigma": np.full(40, 0.3)}, {"loss": "huber"}, {"intercept": False}, {"ridge": 1}], ids="+".join
)
def test_a_model_through_json_gives_the_same_values_and_bands(options):
    reply = fit(*noisy_cubic(), 3, bands=True, evaluate={"x": [0.5], "bands": True}, invert={"y": [2]}, **options)
    curve = reply["curve"]
    again = evaluate(model=reply["model"], x=curve.pop("x"), bands=True)
    assert codes(again) == ["no_uncertainty"] * (curve["prediction_low"] is None)
    assert again == curve | {"warnings": again["warnings"]}
    assert evaluate(model=reply["model"], x=[0.5], bands=True) == reply["evaluation"]
    assert call("/v1/invert", {"model": reply["model"], "y": [2]}) == reply["inversion"]


@pytest.mark.parametrize("is_model", [True, False])
def test_derivatives_and_integrals(is_model):
    truth, x = Polynomial([1, -2, 0.5, 0.25]), np.array([100.5, 102, 104])
    grid = np.linspace(100, 104, 9)
    source = (
        {"model": fit(grid, truth(grid - 100), 3)["model"]} if is_model else {"coefficients": truth.coef, "origin": 100}
    )
    for order in 0, 1, 2, 3, 4, 99:
        assert evaluate(x=x, derivative=order, **source)["y"] == pytest.approx(truth.deriv(order)(x - 100), abs=1e-13)
    assert evaluate(x=x, integral_from=101, **source)["y"] == pytest.approx(truth.integ(lbnd=1)(x - 100))
    assert codes(evaluate(x=[105], **source)) == ["extrapolation"] * is_model


def test_a_weighted_model_needs_the_weight_of_the_new_measurement():
    x, y = noisy_cubic()
    weights = np.linspace(10, 50, 40)
    model = fit(x, y, 1, weights)["model"]
    assert evaluate(model=model, x=[1], bands=True)["prediction_low"] is None
    assert call("/v1/invert", {"model": model, "y": [2]})["solutions"][0][0]["low"] is None
    peer = sm.WLS(y, sm.add_constant(x), weights).fit().get_prediction([[1, 1]], weights=[60]).summary_frame()
    reply = evaluate(model=model, x=[1], bands=True, weights=[20], replicates=3)
    assert reply["prediction_low"] == pytest.approx(peer["obs_ci_lower"].tolist())


def test_inversion_gives_the_textbook_calibration_interval():
    x, y = noisy_cubic()
    line = stats.linregress(x, y)
    sd = np.sqrt(np.sum((y - line.intercept - line.slope * x) ** 2) / 38)
    unknown = (2 - line.intercept) / line.slope
    error = sd / line.slope * np.sqrt(1 / 3 + 1 / 40 + (unknown - x.mean()) ** 2 / (40 * x.var()))
    margin = stats.t.ppf(0.95, 38) * error
    found = fit(x, y, 1, confidence=0.9, invert={"y": [2], "replicates": 3, "interval": "wald"})["inversion"][
        "solutions"
    ]
    assert found == [
        [pytest.approx({"x": unknown, "low": unknown - margin, "high": unknown + margin, "standard_error": error})]
    ]


@pytest.mark.parametrize("seed", range(20))
def test_every_planted_root_is_found(seed):
    random = np.random.default_rng(seed)
    planted = np.sort(random.choice(np.arange(-20, 21), 1 + seed % 7, replace=False)) * 10.0 ** random.integers(-8, 8)
    polynomial = Polynomial.fromroots(planted) * Polynomial([np.ptp(planted) ** 2 + 1, 0, 1])
    assert roots(coefficients=polynomial.coef, y=[0]) == [pytest.approx(planted, rel=1e-8, abs=0)]


@pytest.mark.parametrize(
    ("coefficients", "y", "expected"),
    [
        ([1, -2, 1], [0, -1e-9, 4], [[1], [], [-1, 3]]),
        ([1, -2, 1], [1], [[0, 2]]),
        ([0.01, -0.2, 1], [0], [[0.1]]),
        ([-1, 3, -3, 1], [0], [[1]]),
        ([0, 0, 0, 0, 1], [0, 1e-40], [[0], [-1e-10, 1e-10]]),
        ([1, 2, 0, 0], [1e300], [[5e299]]),
        ([1, -1e20, 1], [0], [[1e-20, 1e20]]),
    ],
)
def test_tangencies_and_extremes(coefficients, y, expected):
    assert roots(coefficients=coefficients, y=y) == [pytest.approx(each, rel=1e-12, abs=0) for each in expected]


def test_a_fitted_tangency_counts_once_on_unix_times():
    steps = np.arange(6.0)
    reply = fit(1.7e9 + steps, (steps - 2.3) ** 2 + 1, 2, invert={"y": [1, 0], "interval": "wald"})
    assert reply["inversion"]["solutions"] == [
        [{"x": pytest.approx(1.7e9 + 2.3, abs=1e-6), "low": None, "high": None, "standard_error": None}],
        [],
    ]
    assert codes(reply["inversion"]) == ["unbounded_interval", "no_solution"]


def test_the_range_is_the_domain_and_a_tenth_unless_given():
    model = fit([0, 10], [0, 10], 1)["model"]
    assert roots(model=model, y=[-1.5, -1, 10.5, 11.5]) == [[], [pytest.approx(-1)], [pytest.approx(10.5)], []]
    assert roots(model=model, y=[3, 20], x_min=5, x_max=20) == [[], [20]]


def test_many_inversions_keep_their_order():
    y = np.random.default_rng(0).uniform(-1, 4, 30000)
    found = roots(coefficients=[0, 0, 1], y=y)
    assert [len(each) for each in found] == (2 * (y > 0)).tolist()
    np.testing.assert_allclose([each[1] for each in found if each], np.sqrt(y[y > 0]), rtol=1e-14)


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"version": 3}, "/model/version"),
        ({"domain": [1, 1]}, "/model/domain"),
        ({"domain": [0]}, "/model/domain"),
        ({"chebyshev_coefficients": []}, "/model/chebyshev_coefficients"),
        ({"chebyshev_coefficients": [1, 2, 3]}, "/model/uncertainty/covariance_factor"),
        ({"time_unit": None}, "/model/origin"),
        ({"uncertainty": STORED["uncertainty"] | {"dof": None}}, "/model/uncertainty/dof"),
        (
            {"uncertainty": STORED["uncertainty"] | {"covariance_factor": [[1], [1, 2]]}},
            "/model/uncertainty/covariance_factor",
        ),
        ({}, "/x"),
    ],
)
def test_a_bad_model_is_refused_by_field(change, pointer):
    assert refusal(evaluate, model=STORED | change, x=[1]).errors[0][0] == pointer


def test_constants_and_overflow_are_refused():
    assert "constant" in refusal(roots, coefficients=[3, 0], y=[3]).detail
    flat = fit([1, 2, 3], [0.1] * 3, 1, invert={"y": [0.1]})
    assert (flat["coefficients"], flat["inversion"]["solutions"], codes(flat)) == ([0.1, 0], [[]], ["no_solution"])
    assert refusal(evaluate, coefficients=[0, 0, 1], x=[1e200]).code == "overflow"
