"""What is timed: each case makes the same job as a request to polyfitd and as one to a peer."""

import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tests.support.arrow import arrow_stream

DEGREE_TEN = [10, 0.3, -0.2, 0.1, 0.4, 0.05, -0.04, 0.03, -0.06, 0.012, 0.02]


@dataclass(frozen=True)
class Call:
    target: str
    body: bytes
    content_type: str = "application/json"
    encoding: str = "identity"


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    make: Callable[[], tuple[Call, Call]]


def points(count: int, spread: str = "uniform", outliers: bool = False) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(count)
    draws = {
        "uniform": lambda: random.uniform(-2, 3, count),
        "normal": lambda: random.standard_normal(count),
        "lognormal": lambda: random.lognormal(0, 1, count),
    }
    x = draws[spread]()
    return x, np.sin(x) + 0.1 * (random.standard_t(2, count) if outliers else random.standard_normal(count))


def as_json(target: str, **body: object) -> Call:
    return Call(target, json.dumps(body, default=np.ndarray.tolist).encode())


def fit(
    peer_path: str, count: int, order: int, options: dict | None = None, query: str = "", **shape: object
) -> tuple[Call, Call]:
    x, y = points(count, **shape)
    body = {"points": {"x": x, "y": y}, "order": order}
    return as_json(f"/v1/fit{query}", **body | (options or {})), as_json(peer_path, **body)


def pairs(count: int) -> tuple[Call, Call]:
    ours = as_json("/v1/fit", points=np.column_stack(points(count)), order=10)
    return ours, replace(ours, target="/polyfit-pairs")


def times(count: int) -> np.ndarray:
    return np.datetime_as_string(np.datetime64("2024-01-01T00:00:00") + 7 * np.arange(count))


def dates(count: int) -> tuple[Call, Call]:
    ours = as_json("/v1/fit", points={"x": times(count), "y": points(count)[1]}, order=3)
    return ours, replace(ours, target="/polyfit-dates")


def table(peer_path: str, count: int, dialect: str = "plain") -> tuple[Call, Call]:
    x, y = points(count)
    rows = zip((times(count) if dialect == "dates" else x).tolist(), y.tolist(), strict=True)
    text = "x,y\n" + "".join(f"{a},{b}\n" for a, b in rows)
    rewritten = {"european": text.replace(",", ";").replace(".", ","), "blanks": text.replace(",", "   ")}
    ours = Call("/v1/fit?order=10", rewritten.get(dialect, text).encode(), "text/csv")
    peer = replace(ours, target=peer_path)
    return replace(ours, body=gzip.compress(ours.body, 1), encoding="gzip") if dialect == "gzip" else ours, peer


def arrow(count: int) -> tuple[Call, Call]:
    body = arrow_stream(dict(zip("xy", points(count), strict=True)))
    return Call("/v1/fit?order=10", body, "application/vnd.apache.arrow.stream"), fit("/polyfit", count, 10)[1]


def batch(series: int, count: int, order: int) -> tuple[Call, Call]:
    x, y = (values.reshape(series, count) for values in points(series * count))
    listed = [{"id": str(i), "points": {"x": x[i], "y": y[i]}} for i in range(series)]
    ours = as_json("/v1/fit/batch", series=listed, order=order)
    return ours, replace(ours, target="/ols-loop")


def descent(loss: str, peer_loss: str) -> tuple[Call, Call]:
    x = np.random.default_rng(0).uniform(-2.5, 2.5, 10_000)
    body = {"points": {"x": x, "y": np.polyval(DEGREE_TEN[::-1], x)}, "order": 10}
    return as_json("/v1/fit", method="gradient_descent", loss=loss, **body), as_json(f"/sgd?loss={peer_loss}", **body)


def question(path: str, peer_path: str, name: str, count: int, order: int) -> tuple[Call, Call]:
    ours = as_json(path, coefficients=DEGREE_TEN[: order + 1], **{name: points(count)[0] + 10 * (name == "y")})
    return ours, replace(ours, target=peer_path)


def case(name: str, peer: str, make: Callable[..., tuple[Call, Call]], *arguments: object, **keywords: object) -> Case:
    return Case(name, peer, partial(make, *arguments, **keywords))


MILLION = 1_000_000
CASES = [
    case("100 points, order 3", "polyfit", fit, "/polyfit", 100, 3),
    case("100 points, order 3", "OLS", fit, "/ols", 100, 3),
    case("100 points, order 3", "polyfit, `def`", fit, "/polyfit-in-thread", 100, 3),
    case("100 points, order 3", "OLS, `def`", fit, "/ols-in-thread", 100, 3),
    case("12 points, order 1", "polyfit", fit, "/polyfit", 12, 1),
    case("2,000 points, order 8", "polyfit", fit, "/polyfit", 2000, 8),
    case("300 points, order 25", "polyfit", fit, "/polyfit", 300, 25),
    case("10,000 points, order 10", "polyfit", fit, "/polyfit", 10_000, 10),
    case("1M points, order 10", "polyfit", fit, "/polyfit", MILLION, 10),
    case("250,000 normal x, order 20", "polyfit", fit, "/polyfit", 250_000, 20, spread="normal"),
    case("60,000 lognormal x, order 12", "polyfit", fit, "/polyfit", 60_000, 12, spread="lognormal"),
    case("200,000 [x, y] pairs, order 10", "polyfit", pairs, 200_000),
    case("200,000 dates, JSON", "polyfit", dates, 200_000),
    case("100 rows, CSV", "loadtxt", table, "/loadtxt?order=10", 100),
    case("1M rows, CSV", "loadtxt", table, "/loadtxt?order=10", MILLION),
    case("300,000 rows, gzip CSV", "loadtxt, no gzip", table, "/loadtxt?order=10", 300_000, "gzip"),
    case("300,000 rows, decimal commas", "pandas", table, "/pandas?order=10&sep=%3B&decimal=,", 300_000, "european"),
    case("300,000 rows, runs of blanks", "pandas", table, "/pandas?order=10&sep=%5Cs%2B", 300_000, "blanks"),
    case("300,000 rows, dates", "pandas", table, "/pandas?order=10", 300_000, "dates"),
    case("100 rows, Arrow", "polyfit, JSON", arrow, 100),
    case("1M rows, Arrow", "polyfit, JSON", arrow, MILLION),
    case("Huber, 100,000 points, order 5", "RLM", fit, "/rlm", 100_000, 5, {"loss": "huber"}, outliers=True),
    case("Bisquare, 200 points, order 2", "RLM", fit, "/rlm?bisquare=1", 200, 2, {"loss": "bisquare"}, outliers=True),
    case(
        "Absolute, 100,000 points, order 5",
        "QuantReg",
        fit,
        "/quantreg",
        100_000,
        5,
        {"loss": "absolute"},
        outliers=True,
    ),
    case("Absolute, 200 points, order 2", "QuantReg", fit, "/quantreg", 200, 2, {"loss": "absolute"}, outliers=True),
    case("Batch, 800 series of 90, order 2", "OLS loop", batch, 800, 90, 2),
    case("Batch, 40 series of 5,000, order 4", "OLS loop", batch, 40, 5000, 4),
    case("Auto to 10, 100,000 points", "11 polyfits", fit, "/polyfit-each-order", 100_000, 10, {"order": "auto"}),
    case("Auto to 10, 200 points", "11 polyfits", fit, "/polyfit-each-order", 200, 10, {"order": "auto"}),
    case("Ridge, 20,000 points, order 9", "Ridge", fit, "/ridge", 20_000, 9, {"ridge": 1}),
    case("Monotone, 20,000 points, order 6", "SLSQP, grid", fit, "/slsqp", 20_000, 6, {"monotonic": "increasing"}),
    case("Descent, degree ten, squared", "SGDRegressor", descent, "squared", "squared_error"),
    case("Descent, degree ten, absolute", "SGDRegressor", descent, "absolute", "epsilon_insensitive"),
    case("Evaluate 10 x, order 10", "polyval", question, "/v1/evaluate", "/polyval", "x", 10, 10),
    case("Evaluate 1M x, order 10", "polyval", question, "/v1/evaluate", "/polyval", "x", MILLION, 10),
    case("Invert 3 y, order 3", "roots", question, "/v1/invert", "/roots", "y", 3, 3),
    case("Invert 20,000 y, order 5", "roots", question, "/v1/invert", "/roots", "y", 20_000, 5),
    case("CSV reply, 300,000 points", "savetxt", fit, "/savetxt", 300_000, 5, query="?format=csv"),
    case("PNG, 100 points", "matplotlib", fit, "/plot?format=png", 100, 3, query="?format=png"),
    case("PNG, 1M points", "matplotlib", fit, "/plot?format=png", MILLION, 3, query="?format=png"),
    case("SVG, 20,000 points", "matplotlib", fit, "/plot?format=svg", 20_000, 3, query="?format=svg"),
]
