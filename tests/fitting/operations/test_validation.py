import numpy as np
import pytest

from polyfitd.api.routes import ROUTES
from tests.support.calls import call, codes, fit, refusal

POINTS = {"x": [0, 1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4, 8]}
DESCENT = {"method": "gradient_descent"}


def refused(**fields):
    found = refusal(call, "/v1/fit", {"points": POINTS, "order": 1} | fields)
    assert found.code == "invalid_request"
    return found


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        (DESCENT | {"fixed": {"1": 0}}, "fixed gradient_descent"),
        (DESCENT | {"through": [[0, 0]]}, "through gradient_descent"),
        (DESCENT | {"monotonic": "increasing"}, "monotonic gradient_descent"),
        (DESCENT | {"loss": "huber"}, "loss gradient_descent"),
        (DESCENT | {"loss": "bisquare"}, "loss gradient_descent"),
        (DESCENT | {"order": "auto"}, "method auto"),
        (DESCENT | {"gradient_descent": {"optimizer": "adam"}}, "adam epochs"),
        (DESCENT | {"gradient_descent": {"batch_size": 2}}, "batch_size epochs"),
        (DESCENT | {"gradient_descent": {"step_weights": [1]}}, "step_weights order"),
        (
            DESCENT | {"gradient_descent": {"initial": "random", "initial_coefficients": [0, 0]}},
            "`initial` initial_coefficients",
        ),
        (
            DESCENT | {"intercept": False, "gradient_descent": {"initial_coefficients": [1, 0]}},
            "intercept initial_coefficients",
        ),
        ({"gradient_descent": {"epochs": 5}}, "gradient_descent.epochs closed_form"),
        *(
            ({"loss": loss, name: value}, f"loss {word}")
            for loss in ("absolute", "huber", "bisquare")
            for name, value, word in (
                ("ridge", 1, "ridge"),
                ("monotonic", "increasing", "monotonic"),
                ("order", "auto", "auto"),
            )
        ),
        ({"order": "auto", "ridge": 1}, "ridge auto"),
        ({"order": "auto", "monotonic": "decreasing"}, "monotonic auto"),
        ({"selection": {"max_order": 3}}, "selection order"),
        ({"ridge_intercept": True}, "ridge_intercept `ridge`"),
        ({"bands": True, "curve": {"samples": 0}}, "bands samples"),
        ({"curve": {"samples": 0, "x_min": 1}}, "x_min samples"),
        ({"curve": {"x_min": 9}}, "x_min x_max"),
        ({"fixed": {"2": 0}}, "fixed order"),
        ({"generator": {"function": "sine"}}, "points generator"),
        ({"points": POINTS | {"weights": [1] * 6, "sigma": [1] * 6}}, "weights sigma"),
        ({"evaluate": {"x": [1], "derivative": 1, "integral_from": 0}}, "derivative integral_from"),
        ({"evaluate": {"x": [1], "replicates": 2}}, "replicates bands"),
        ({"points": None, "generator": {"function": "sine", "order": 2}}, "order sine"),
        ({"points": None, "generator": {"function": "polynomial", "order": 2, "phase": 1}}, "phase polynomial"),
        (
            {"points": None, "generator": {"function": "sine", "spacing": "random", "endpoint": False}},
            "endpoint random",
        ),
    ],
)
def test_options_that_do_not_combine_are_refused_with_both_names(fields, names):
    detail = refused(**fields).detail
    assert all(name in detail for name in names.split()), detail


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"degree": 2}, "/degree", "`order`"),
        ({"curve": {"sample": 2}}, "/curve/sample", "`samples`"),
        ({"order": None}, "/order", "required"),
        ({"order": 51}, "/order", "51"),
        ({"order": True}, "/order", "true"),
        ({"order": 1.5}, "/order", "1.5"),
        ({"order": "2"}, "/order", "'2'"),
        ({"ridge": float("inf")}, "/ridge", "finite"),
        ({"residuals": 0}, "/residuals", "boolean"),
        ({"curve": {"samples": True}}, "/curve/samples", "integer"),
        ({"fixed": {"one": 0}}, "/fixed/one", "pattern"),
        ({"through": [[0, 0]] * 52}, "/through", "51"),
        ({"points": {"x": [1, True], "y": [1, 2]}}, "/points/x/1", "true"),
        ({"points": {"x": [1, 2], "y": [1, "1.5"]}}, "/points/y/1", "'1.5'"),
        ({"points": {"x": [1, 2], "y": [1, float("-inf")]}}, "/points/y/1", "finite"),
        ({"points": {"x": [1, 10**400], "y": [1, 2]}}, "/points/x/1", "number"),
        ({"points": {"x": [1, 2], "y": [1]}}, "/points/y", "has 2"),
        ({"points": POINTS | {"weights": [1, 1, -1, 1, 1, 1]}}, "/points/weights/2", "-1"),
        ({"points": POINTS | {"sigma": [1, 0, 1, 1, 1, 1]}}, "/points/sigma/1", "above 0"),
        ({"points": [[1, 2], [3]]}, "/points/1", "pair"),
        ({"points": [[1, 2], [3, "4"]]}, "/points/1/1", "number"),
        ({"points": [{"x": 1, "y": 2}, {"x": 3}]}, "/points/1/y", "required"),
        ({"points": [{"x": 1, "y": 2, "weight": 1}]}, "/points/0/weight", "`weights`"),
        ({"points": [{"x": 1, "y": 2, "sigma": 1}, {"x": 3, "y": 1}]}, "/points/1/sigma", "all or for none"),
        ({"points": [[1, 2], [3, None]], "missing": "error"}, "/points/1", "missing"),
        ({"points": "x,y\n1,2"}, "/points", "--data-binary"),
    ],
)
def test_a_bad_field_is_named(fields, pointer, words):
    found_pointer, detail = refused(**fields).errors[0]
    assert found_pointer == pointer
    assert words in detail


def test_errors_are_ten_at_most_and_do_not_echo():
    found = refused(**{f"{i}" + "long" * 500: 1 for i in range(30)})
    assert len(found.errors) == 10
    assert len(found.detail + str(found.errors)) < 8000


def test_defaults_and_nulls_are_always_accepted():
    schema = ROUTES[0].request.model_json_schema()

    def defaults(of):
        return {name: field["default"] for name, field in of["properties"].items() if "default" in field}

    nested = {"gradient_descent": "GradientDescent", "selection": "Selection", "curve": "Curve"}
    spelled_out = defaults(schema) | {name: defaults(schema["$defs"][kind]) for name, kind in nested.items()}
    request = {"points": POINTS, "order": 2.0}
    plain = call("/v1/fit", request)
    assert call("/v1/fit", spelled_out | request) == plain
    assert call("/v1/fit", dict.fromkeys(spelled_out) | request) == plain


@pytest.mark.parametrize("count", [6, 9000])
def test_the_three_shapes_of_points_are_one(count):
    random = np.random.default_rng(0)
    x, y = random.random(count).tolist(), random.random(count).tolist()
    y[-2], x[1] = None, float("nan")
    columns = fit(x, y, 1)
    assert (codes(columns), columns["statistics"]["dropped"], columns["residuals"][-2]) == (["points_dropped"], 2, None)
    assert call("/v1/fit", {"points": list(zip(x, y, strict=True)), "order": 1}) == columns
    objects = [{"y": b, "x": a, "weights": 2 + a, "sigma": None} for a, b in zip(x, y, strict=True)]
    assert call("/v1/fit", {"points": objects, "order": 1}) == fit(x, y, 1, [2 + a for a in x])


def test_a_curve_beyond_the_data_is_flagged():
    reply = fit(*POINTS.values(), 1, curve={"samples": 4, "x_max": 8, "endpoint": False})
    assert (reply["curve"]["x"], codes(reply)) == ([0, 2, 4, 6], ["extrapolation"])
