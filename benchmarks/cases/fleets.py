"""Thousands of series in one table, and a table of results. The peers give coefficients only."""

import io
import warnings

import numpy as np
import polars as pl
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_allclose, assert_array_less, assert_equal

import polyfitd
from benchmarks.case import Call, Case, Race, points
from benchmarks.peer import by_lin_reg, powers
from tests.support.arrow import arrow_stream
from tests.support.calls import ARROW

_ORDER = 2
_COEFFICIENTS = [f"c{power}" for power in range(_ORDER + 1)]
_CHECKED_IN_FULL = 20


def readings(series: int, interleaved: bool = False, outliers: bool = False) -> pl.DataFrame:
    """Series of 60 to 120 points. Interleaved, the rows are in the order of x, as a log has them."""
    counts = np.random.default_rng(series).integers(60, 121, series)
    x, y = points(int(counts.sum()), outliers=outliers)
    names = pl.Series([f"sensor-{index:05}" for index in range(series)])
    table = pl.DataFrame({"id": names.gather(np.repeat(np.arange(series), counts)), "x": x, "y": y})
    return table.sort("x") if interleaved else table


def check_least_squares(table: pl.DataFrame, ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Every coefficient against the peer's, and some series' statistics against statsmodels'."""
    import statsmodels.api as sm

    ours, theirs = ours.sort("id"), theirs.sort("id")
    assert_equal(ours["id"].to_list(), theirs["id"].to_list())
    assert_allclose(ours[_COEFFICIENTS], theirs[_COEFFICIENTS], rtol=0, atol=1e-9, equal_nan=False)
    for row in ours.sample(_CHECKED_IN_FULL, seed=0).iter_rows(named=True):
        x, y = table.filter(id=row["id"])["x", "y"].to_numpy().T
        ols = sm.OLS(y, powers(x, _ORDER)).fit()
        found = [row[name] for name in ("n", "se0", "se1", "se2", "r_squared", "residual_sd")]
        assert_allclose(found, [ols.nobs, *ols.bse, ols.rsquared, ols.scale**0.5], rtol=1e-9, equal_nan=False)


def in_process(series: int, interleaved: bool) -> Race:
    table = readings(series, interleaved)
    return Race(
        lambda: polyfitd.fit_batch(table, x="x", y="y", group="id", order=_ORDER),
        lambda: by_lin_reg(table, _ORDER),
        lambda *answers: check_least_squares(table, *answers),
    )


def over_http(series: int) -> Race:
    table = readings(series)
    body = arrow_stream(table.to_arrow())
    return Race(
        Call(f"/v1/fit/batch?order={_ORDER}&group=id&x=x&y=y&format=arrow", body, ARROW),
        Call(f"/lin-reg?order={_ORDER}", body, ARROW),
        lambda *replies: check_least_squares(table, *(pl.read_ipc_stream(io.BytesIO(reply)) for reply in replies)),
    )


def robust(series: int, loss: str) -> Race:
    import statsmodels.api as sm

    table = readings(series, outliers=True)

    def each_series() -> list[np.ndarray]:
        return [part["x", "y"].to_numpy().T for part in table.partition_by("id")]

    def one(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if loss == "huber":
            return sm.RLM(y, powers(x, _ORDER), sm.robust.norms.HuberT()).fit().params
        with warnings.catch_warnings(action="ignore"):  # a few series reach its iteration limit; `check` judges them
            return sm.QuantReg(y, powers(x, _ORDER)).fit(0.5).params

    def check(ours: pl.DataFrame, theirs: list[np.ndarray]) -> None:
        found = ours[_COEFFICIENTS].to_numpy()
        if loss == "huber":
            return assert_allclose(found, theirs, rtol=0, atol=1e-3, equal_nan=False)
        # The optimum can be nearly flat, so the losses are compared. QuantReg stops a little short of it.
        least, near = (
            np.array([np.abs(y - polyval(x, row)).sum() for (x, y), row in zip(each_series(), rows, strict=True)])
            for rows in (found, theirs)
        )
        assert_array_less(least, near * (1 + 1e-12))
        return assert_allclose(least, near, rtol=1e-3, equal_nan=False)

    return Race(
        lambda: polyfitd.fit_batch(table, x="x", y="y", group="id", order=_ORDER, loss=loss),
        lambda: [one(x, y) for x, y in each_series()],
        check,
    )


CASES = [
    Case("Fleet, 20,000 series of 90, order 2", "polars-ds", in_process, 20_000, False),
    Case("Fleet, the same interleaved", "polars-ds", in_process, 20_000, True),
    Case("Fleet, the same as Arrow over HTTP", "FastAPI, polars-ds", over_http, 20_000, memory=True),
    Case("Fleet, Huber, 2,000 series of 90", "RLM loop", robust, 2000, "huber"),
    Case("Fleet, absolute, 2,000 series of 90", "QuantReg loop", robust, 2000, "absolute"),
]
