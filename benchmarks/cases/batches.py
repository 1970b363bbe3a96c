"""Many series in one request."""

from dataclasses import replace

import orjson
from numpy.testing import assert_allclose, assert_equal

from benchmarks.case import Case, Race, as_json, points


def same_summaries(ours: bytes, theirs: bytes) -> None:
    def figures(fit: dict) -> list[float]:
        return [*fit["coefficients"], *fit["uncertainty"]["standard_errors"], fit["statistics"]["rmse"]]

    found = {result["id"]: figures(result["fit"]) for result in orjson.loads(ours)["results"]}
    expected = {name: figures(fit) for name, fit in orjson.loads(theirs).items()}
    assert_equal(list(found), list(expected))
    assert_allclose(list(found.values()), list(expected.values()), atol=1e-10, equal_nan=False)


def batch(series: int, count: int, order: int) -> Race:
    x, y = (values.reshape(series, count) for values in points(series * count))
    listed = [{"id": str(i), "points": {"x": x[i], "y": y[i]}} for i in range(series)]
    ours = as_json("/v1/fit/batch", series=listed, order=order)
    return Race(ours, replace(ours, target="/ols-loop"), same_summaries)


CASES = [
    Case("Batch, 800 series of 90, order 2", "OLS loop", batch, 800, 90, 2, memory=True),
    Case("Batch, 40 series of 5,000, order 4", "OLS loop", batch, 40, 5000, 4),
]
