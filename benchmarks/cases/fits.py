"""One fit by least squares, in JSON."""

from dataclasses import replace
from functools import partial

import numpy as np
import orjson
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_allclose

from benchmarks.case import MILLION, Case, Race, as_json, points, times


def same_fit(
    ours: bytes, theirs: bytes, x: np.ndarray | None = None, y: np.ndarray | None = None, within: float = 1e-7
) -> None:
    """The residuals and curves agree; and, given the points, each side's coefficients leave those residuals."""
    replies = orjson.loads(ours), orjson.loads(theirs)
    assert_allclose(*(reply["residuals"] for reply in replies), rtol=0, atol=within, equal_nan=False)
    assert_allclose(*(reply["curve"]["y"] for reply in replies), rtol=within, atol=within, equal_nan=False)
    for reply in replies if x is not None else ():
        assert_allclose(y - polyval(x, reply["coefficients"]), reply["residuals"], rtol=0, atol=within)


def fit(
    peer_path: str, count: int, order: int, options: dict | None = None, within: float = 1e-7, **shape: object
) -> Race:
    """`within` is how far the peer's method may leave it from the true fit. The noise in y is 0.1."""
    x, y = points(count, **shape)
    body = {"points": {"x": x, "y": y}, "order": order}
    theirs = as_json(peer_path, **body)
    ours = as_json("/v1/fit", **body | options) if options else replace(theirs, target="/v1/fit")
    return Race(ours, theirs, partial(same_fit, x=x, y=y, within=within))


def pairs(peer_path: str, count: int) -> Race:
    x, y = points(count)
    ours = as_json("/v1/fit", points=np.column_stack((x, y)), order=10)
    return Race(ours, replace(ours, target=f"{peer_path}-pairs"), partial(same_fit, x=x, y=y))


def dates(peer_path: str, count: int) -> Race:
    ours = as_json("/v1/fit", points={"x": times(count), "y": points(count)[1]}, order=3)
    return Race(ours, replace(ours, target=f"{peer_path}-dates"), same_fit)


def beside_both(name: str, make: object, *arguments: object, **keywords: object) -> list[Case]:
    return [Case(name, peer, make, f"/{peer}", *arguments, **keywords) for peer in ("plain", "tuned")]


CASES = [
    *beside_both("12 points, order 1", fit, 12, 1),
    *beside_both("100 points, order 3", fit, 100, 3),
    Case("100 points, order 3", "OLS", fit, "/ols", 100, 3),
    *beside_both("300 points, order 25", fit, 300, 25, within=1e-2),
    *beside_both("2,000 points, order 8", fit, 2000, 8),
    *beside_both("10,000 points, order 10", fit, 10_000, 10),
    *beside_both("1M points, order 10", fit, MILLION, 10, memory=True),
    *beside_both("250,000 normal x, order 20", fit, 250_000, 20, spread="normal", within=1e-5),
    *beside_both("60,000 lognormal x, order 12", fit, 60_000, 12, spread="lognormal", within=1e-3),
    *beside_both("200,000 [x, y] pairs, order 10", pairs, 200_000),
    *beside_both("200,000 dates, JSON", dates, 200_000),
]
