"""Losses, constraints and methods other than plain least squares."""

import numpy as np
import orjson
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_array_less

from benchmarks.case import DEGREE_TEN, Case, Race, as_json
from benchmarks.cases.fits import fit


def robust(peer_path: str, count: int, order: int, loss: str) -> Race:
    return fit(peer_path, count, order, {"loss": loss}, within=1e-3, outliers=True)


def quantile(count: int, order: int) -> Race:
    return fit("/quantreg?share=0.9", count, order, {"loss": "quantile", "quantile": 0.9}, within=1e-3, outliers=True)


def descent(loss: str, peer_loss: str) -> Race:
    x = np.random.default_rng(0).uniform(-2.5, 2.5, 10_000)
    y = polyval(x, DEGREE_TEN)

    def check(*replies: bytes) -> None:
        for reply in map(orjson.loads, replies):
            assert_array_less(np.abs([reply["residuals"], y - polyval(x, reply["coefficients"])]).mean(axis=1), 1e-6)

    body = {"points": {"x": x, "y": y}, "order": 10}
    ours = as_json("/v1/fit", method="gradient_descent", loss=loss, **body)
    return Race(ours, as_json(f"/sgd?loss={peer_loss}", **body), check)


CASES = [
    Case("Huber, 100,000 points, order 5", "RLM", robust, "/rlm", 100_000, 5, "huber", memory=True),
    Case("Bisquare, 200 points, order 2", "RLM", robust, "/rlm?bisquare=1", 200, 2, "bisquare"),
    Case("Absolute, 100,000 points, order 5", "QuantReg", robust, "/quantreg", 100_000, 5, "absolute"),
    Case("Absolute, 200 points, order 2", "QuantReg", robust, "/quantreg", 200, 2, "absolute"),
    Case("Quantile 0.9, 100,000 points, order 5", "QuantReg", quantile, 100_000, 5),
    Case("Quantile 0.9, 200 points, order 2", "QuantReg", quantile, 200, 2),
    Case("Minimax, 100,000 points, order 5", "linprog", fit, "/linprog", 100_000, 5, {"loss": "minimax"}),
    Case("Minimax, 200 points, order 2", "linprog", fit, "/linprog", 200, 2, {"loss": "minimax"}),
    Case("Auto to 10, 100,000 points", "11 polyfits", fit, "/polyfit-each-order", 100_000, 10, {"order": "auto"}),
    Case("Auto to 10, 200 points", "11 polyfits", fit, "/polyfit-each-order", 200, 10, {"order": "auto"}),
    Case("Ridge, 20,000 points, order 9", "Ridge", fit, "/ridge", 20_000, 9, {"ridge": 1}),
    Case(
        "Monotone, 20,000 points, order 6", "SLSQP, grid", fit, "/slsqp", 20_000, 6, {"monotonic": "increasing"}, 1e-3
    ),
    Case("Descent, degree ten, squared", "SGDRegressor", descent, "squared", "squared_error"),
    Case("Descent, degree ten, absolute", "SGDRegressor", descent, "absolute", "epsilon_insensitive"),
]
