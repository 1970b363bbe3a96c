"""The examples in /docs. Tests send every one."""

from typing import Any

_CALIBRATION = {"x": [0, 2, 4, 6, 8, 10], "y": [0.003, 0.209, 0.398, 0.577, 0.739, 0.891]}
_SINE = {"function": "sine", "n": 10, "endpoint": False, "noise": 0.1, "seed": 1}
_HUNDREDTHS = {"samples": 100, "x_min": 0, "x_max": 1, "endpoint": False}
_DEGREE_TEN = {
    "generator": {
        "function": "polynomial",
        "coefficients": [10, 0.3, -0.2, 0.1, 0.4, 0.05, -0.04, 0.03, -0.06, 0.012, 0.02],
        "n": 10000,
        "x_min": -2.5,
        "x_max": 2.5,
        "spacing": "random",
    },
    "order": 10,
    "method": "gradient_descent",
    "residuals": False,
}
_TEXTBOOK = {"optimizer": "plain", "basis": "monomial", "epochs": 800}
_MODEL = {
    "version": 1,
    "domain": [0, 10],
    "chebyshev_coefficients": [0.5, 0.45],
    "uncertainty": {
        "covariance_factor": [[0.004, 0], [0, 0.006]],
        "residual_sd": 0.01,
        "dof": 4,
        "weighting": "none",
    },
}

_SUMMARY = {
    "version": 1,
    "order": 1,
    "n": 4,
    "dropped": 0,
    "weighting": "none",
    "x_range": [0.0, 3.0],
    "y_range": [1.0, 7.0],
    "y_centre": 0.0,
    "y_scale": 1.0,
    "root_weight_scale": 1.0,
    "least_weight": 1.0,
    "log_weights": 0.0,
    "sums": [4.0, 0.0, 0.4444444444444444, 75.0, 15.0, 6.333333333333333],
    "remainders": [0.0, 0.0, 2.4671622769447835e-17, 0.0, 0.0, 2.960594732333752e-16],
    "checksum": "addca318",
}

# path -> name -> (summary, body)
EXAMPLES: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "/v1/fit": {
        "points": (
            "A parabola through four points",
            {"points": {"x": [0, 1, 2, 3], "y": [1, 6, 17, 34]}, "order": 2},
        ),
        "weights": (
            "Weights: each y is the mean of this many readings",
            {"points": {"x": [1, 2, 3, 4], "y": [3.1, 4.8, 7.2, 8.9], "weights": [5, 5, 2, 1]}, "order": 1},
        ),
        "weighting": (
            "Standards over three decades, weighted by 1/x²",
            {
                "points": {"x": [1, 3, 10, 30, 100, 300, 1000], "y": [2.2, 6.1, 20.9, 59, 207, 588, 2050]},
                "order": 1,
                "weighting": "1/x^2",
                "calibration": {},
                "invert": {"y": [12]},
            },
        ),
        "transform": (
            "An exponential decay, as a line in log y",
            {
                "points": {"x": [0, 1, 2, 3, 4, 5], "y": [100, 62, 36, 22.5, 13.4, 8.3]},
                "order": 1,
                "transform": {"y": "log"},
                "invert": {"y": [50]},
            },
        ),
        "mean_response": (
            "The x at which the true curve reaches a limit",
            {"points": _CALIBRATION, "order": 2, "invert": {"y": [0.8], "mean_response": True}},
        ),
        "summaries": (
            "A stored summary of four points, and two new ones",
            {"summaries": [_SUMMARY], "points": {"x": [4, 5], "y": [9, 10.5]}, "order": 1},
        ),
        "detection_limits": (
            "A calibration: recoveries, detection limits and an unknown",
            {"points": _CALIBRATION, "order": 1, "calibration": {}, "invert": {"y": [0.5]}},
        ),
        "errors_in_x": (
            "A line with uncertainty in both x and y",
            {
                "points": {"x": [1, 2, 3, 4], "y": [3.1, 4.8, 7.2, 8.9], "sigma": [0.2] * 4, "x_sigma": [0.1] * 4},
                "order": 1,
            },
        ),
        "sine_order_3": (
            "Noisy sine, order 3: a fair fit",
            {"generator": _SINE, "order": 3, "curve": _HUNDREDTHS},
        ),
        "sine_order_9": (
            "Noisy sine, order 9: an overfit",
            {"generator": _SINE, "order": 9, "curve": _HUNDREDTHS},
        ),
        "ridge": (
            "Noisy sine, order 9, tamed by ridge",
            {"generator": _SINE, "order": 9, "ridge": 1e-5, "curve": _HUNDREDTHS},
        ),
        "quantile": (
            "Noisy sine: the curve with 90% of the points below it",
            {"generator": _SINE, "order": 3, "loss": "quantile", "quantile": 0.9},
        ),
        "minimax": ("Noisy sine: the least worst error", {"generator": _SINE, "order": 3, "loss": "minimax"}),
        "degree_ten": ("Degree ten by descent", _DEGREE_TEN | {"gradient_descent": {"epochs": 100}}),
        "degree_ten_absolute": (
            "Degree ten by descent: absolute loss, a random start and dropout",
            _DEGREE_TEN
            | {"loss": "absolute", "gradient_descent": {"epochs": 800, "initial": "random", "dropout": 0.1}},
        ),
        "degree_ten_textbook": (
            "Degree ten by textbook descent: it crawls (add a learning_rate of 1e-6 and it diverges)",
            _DEGREE_TEN | {"gradient_descent": _TEXTBOOK},
        ),
        "calibration": (
            "Calibrate, and read off two unknowns",
            {"points": _CALIBRATION, "order": 2, "bands": True, "invert": {"y": [0.3, 0.65]}},
        ),
        "peak": (
            "A peak with its interval, and the curve for firmware",
            {"generator": _SINE, "order": 3, "extrema": True, "float32": True},
        ),
        "auto": (
            "Choose the order",
            {"generator": {"function": "sine", "n": 200, "noise": 0.1}, "order": "auto"},
        ),
        "outlier": (
            "Fit through an outlier",
            {
                "points": {"x": [0, 1, 2, 3, 4, 5, 6], "y": [1.1, 2.9, 5, 70, 9.1, 10.9, 13]},
                "order": 1,
                "loss": "bisquare",
                "diagnostics": True,
            },
        ),
        "constraints": (
            "Through the origin, and never falling",
            {"points": _CALIBRATION, "order": 3, "intercept": False, "monotonic": "increasing"},
        ),
        "dates": (
            "Dates as x",
            {
                "points": {
                    "x": ["2024-02-27", "2024-02-28", "2024-02-29", "2024-03-01"],
                    "y": [8.1, 9.9, 12, 14.1],
                },
                "order": 1,
                "evaluate": {"x": ["2024-03-01T12:00:00Z"]},
            },
        ),
    },
    "/v1/fit/batch": {
        "sensors": (
            "The drift of three sensors, one with too few points",
            {
                "series": [
                    {"id": "north", "points": {"x": [0, 1, 2, 3], "y": [20.0, 20.2, 20.3, 20.6]}},
                    {"id": "south", "points": {"x": [0, 1, 2, 3], "y": [18.0, 17.9, 17.9, 17.7]}},
                    {"id": "spare", "points": {"x": [0], "y": [19.0]}},
                ],
                "order": 1,
            },
        ),
        "own_questions": (
            "Two disks: when will each reach its own size?",
            {
                "series": [
                    {
                        "id": "logs",
                        "points": {"x": [0, 1, 2, 3], "y": [61, 64, 68, 71]},
                        "invert": {"y": [100], "x_max": 90},
                    },
                    {
                        "id": "data",
                        "points": {"x": [0, 1, 2, 3], "y": [310, 322, 331, 342]},
                        "invert": {"y": [500], "x_max": 90},
                    },
                ],
                "order": 1,
            },
        ),
    },
    "/v1/summary": {
        "points": ("Six points, for fits up to order 2", {"points": _CALIBRATION, "order": 2}),
        "update": (
            "Add two points to a stored summary",
            {"summaries": [_SUMMARY], "points": {"x": [4, 5], "y": [9, 10.5]}},
        ),
    },
    "/v1/evaluate": {
        "model": ("A stored model, with bands", {"model": _MODEL, "x": [2.5, 5], "bands": True}),
        "derivative": (
            "The slope of 1 + 2x + 3x²",
            {"coefficients": [1, 2, 3], "x": [0, 1], "derivative": 1},
        ),
        "integral": ("Its integral from 0", {"coefficients": [1, 2, 3], "x": [1, 2], "integral_from": 0}),
    },
    "/v1/invert": {
        "unknowns": (
            "Two unknowns, each the mean of three readings",
            {"model": _MODEL, "y": [0.3, 0.65], "replicates": 3},
        ),
        "roots": ("The roots of x² - 2", {"coefficients": [-2, 0, 1], "y": [0]}),
    },
    "/v1/generate": {
        "sine": ("Ten points of a noisy sine", _SINE),
        "polynomial": (
            "A random cubic at random x",
            {"function": "polynomial", "order": 3, "n": 20, "spacing": "random"},
        ),
    },
}

TABLE_EXAMPLES = {
    "/v1/fit": "dose,signal\n" + "".join(f"{x},{y}\n" for x, y in zip(*_CALIBRATION.values(), strict=True)),
    "/v1/fit/batch": "group,x,y\nnorth,0,20.0\nnorth,1,20.2\nnorth,2,20.3\nsouth,0,18.0\nsouth,1,17.9\nsouth,2,17.7\n",
    "/v1/summary": "time,level\n2024-03-01,4.1\n2024-03-02,4.3\n2024-03-03,4.4\n",
}
TAB_EXAMPLES = {path: table.replace(",", "\t") for path, table in TABLE_EXAMPLES.items()} | {
    "/v1/fit": "x\ty\tweights\n1\t3.1\t5\n2\t4.8\t5\n3\t7.2\t2\n4\t8.9\t1\n"
}
