"""The services that a user would write instead: FastAPI, list[float] models and the usual library.

Handlers are async and declare their reply models, which are FastAPI's fastest ordinary paths. The
"tuned" ones validate nothing: orjson reads the body, and writes numpy's arrays directly.
"""

import argparse
import io
from typing import TYPE_CHECKING

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

if TYPE_CHECKING:
    import polars as pl

app = FastAPI()


class Points(BaseModel):
    x: list[float]
    y: list[float]


class FitRequest(BaseModel):
    points: Points
    order: int


class Fit(BaseModel):
    coefficients: list[float]
    residuals: list[float]
    curve: Points


class Summary(BaseModel):
    coefficients: list[float]
    statistics: dict[str, float]
    uncertainty: dict[str, list[float]]
    covariance: list[list[float]]


class FitWithSummary(Fit, Summary):
    pass


class Series(BaseModel):
    id: str
    points: Points


class BatchRequest(BaseModel):
    series: list[Series]
    order: int


class DatedPoints(BaseModel):
    x: list[str]
    y: list[float]


class DatedRequest(BaseModel):
    points: DatedPoints
    order: int


class PairsRequest(BaseModel):
    points: list[tuple[float, float]]
    order: int


class Question(BaseModel):
    coefficients: list[float]
    x: list[float] = []
    y: list[float] = []


def arrays(points: Points) -> tuple[np.ndarray, np.ndarray]:
    return np.array(points.x), np.array(points.y)


def days(texts: list[str]) -> np.ndarray:
    times = np.array(texts, "datetime64[us]")
    return (times - times.min()) / np.timedelta64(1, "D")


def powers(x: np.ndarray, order: int) -> np.ndarray:
    return np.vander(x, order + 1, increasing=True)


def fitted(x: np.ndarray, y: np.ndarray, coefficients: np.ndarray) -> dict:
    samples = np.linspace(x.min(), x.max(), 100)
    return {
        "coefficients": coefficients.tolist(),
        "residuals": (y - np.polyval(coefficients[::-1], x)).tolist(),
        "curve": {"x": samples.tolist(), "y": np.polyval(coefficients[::-1], samples).tolist()},
    }


def by_polyfit(x: np.ndarray, y: np.ndarray, order: int) -> dict:
    return fitted(x, y, np.polyfit(x, y, order)[::-1])


def tuned_reply(x: np.ndarray, y: np.ndarray, order: int) -> Response:
    coefficients, samples = np.polyfit(x, y, order), np.linspace(x.min(), x.max(), 100)
    reply = {
        "coefficients": coefficients[::-1].copy(),
        "residuals": y - np.polyval(coefficients, x),
        "curve": {"x": samples, "y": np.polyval(coefficients, samples)},
    }
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def summary(x: np.ndarray, y: np.ndarray, order: int) -> dict:
    import statsmodels.api as sm

    ols = sm.OLS(y, powers(x, order)).fit()
    errors, (low, high) = np.abs(ols.resid), ols.conf_int().T
    names = ("df_resid", "ssr", "rsquared", "rsquared_adj", "scale", "aic", "bic", "fvalue", "f_pvalue")
    plain = {"rmse": np.sqrt(np.mean(errors**2)), "mae": errors.mean(), "max_error": errors.max()}
    lists = {"standard_errors": ols.bse, "p_values": ols.pvalues, "low": low, "high": high}
    return {
        "coefficients": ols.params.tolist(),
        "statistics": {name: getattr(ols, name) for name in names} | plain,
        "uncertainty": {name: values.tolist() for name, values in lists.items()},
        "covariance": ols.cov_params().tolist(),
    }


def by_ols(x: np.ndarray, y: np.ndarray, order: int) -> dict:
    reply = summary(x, y, order)
    return reply | fitted(x, y, np.array(reply["coefficients"]))


def by_lin_reg(table: "pl.DataFrame", order: int) -> "pl.DataFrame":
    """With its fastest solver, and no search for nulls."""
    import polars as pl
    import polars_ds

    terms = {f"x{power}": pl.col("x") ** power for power in range(2, order + 1)}
    fitted = polars_ds.lin_reg("x", *terms, target="y", add_bias=True, solver="cholesky", null_policy="ignore").alias(
        "c"
    )
    coefficients = {f"c{power}": pl.col("c").list.get(power - 1) for power in range(order + 1)}  # the bias is last
    return table.lazy().with_columns(**terms).group_by("id").agg(fitted).select("id", **coefficients).collect()


@app.get("/readyz")
async def ready() -> bool:
    return True


@app.post("/plain", response_model=Fit)
async def polyfit(request: FitRequest) -> dict:
    return by_polyfit(*arrays(request.points), request.order)


@app.post("/tuned")
async def tuned(request: Request) -> Response:
    body = orjson.loads(await request.body())
    return tuned_reply(np.array(body["points"]["x"], float), np.array(body["points"]["y"], float), body["order"])


@app.post("/tuned-pairs")
async def tuned_pairs(request: Request) -> Response:
    body = orjson.loads(await request.body())
    return tuned_reply(*np.array(body["points"], float).T, body["order"])


@app.post("/tuned-dates")
async def tuned_dates(request: Request) -> Response:
    body = orjson.loads(await request.body())
    return tuned_reply(days(body["points"]["x"]), np.array(body["points"]["y"], float), body["order"])


@app.post("/plain-pairs", response_model=Fit)
async def polyfit_pairs(request: PairsRequest) -> dict:
    return by_polyfit(*np.array(request.points).T, request.order)


@app.post("/plain-dates", response_model=Fit)
async def polyfit_dates(request: DatedRequest) -> dict:
    return by_polyfit(days(request.points.x), np.array(request.points.y), request.order)


@app.post("/loadtxt", response_model=Fit)
async def loadtxt(request: Request, order: int) -> dict:
    return by_polyfit(*np.loadtxt(io.BytesIO(await request.body()), delimiter=",", skiprows=1).T, order)


@app.post("/pandas", response_model=Fit)
async def pandas(request: Request, order: int, sep: str = ",", decimal: str = ".") -> dict:
    import pandas as pd

    table = pd.read_csv(io.BytesIO(await request.body()), sep=sep, decimal=decimal)
    x = table["x"]
    if not pd.api.types.is_numeric_dtype(x):
        times = pd.to_datetime(x)
        x = (times - times.min()) / pd.Timedelta(days=1)
    return by_polyfit(x.to_numpy(), table["y"].to_numpy(), order)


@app.post("/container", response_model=Fit)
async def container(request: Request, order: int, kind: str) -> dict:
    import pandas as pd

    if kind == "form":
        async with request.form() as form:
            table = pd.read_csv(form["file"].file)
    else:
        read = {"workbook": pd.read_excel, "Parquet": pd.read_parquet, "Arrow file": pd.read_feather}.get(kind)
        body = io.BytesIO(await request.body())
        table = read(body) if read else pd.read_json(body, lines=kind == "JSON lines")
    return by_polyfit(table["x"].to_numpy(), table["y"].to_numpy(), order)


@app.post("/savetxt")
async def savetxt(request: FitRequest) -> Response:
    x, y = arrays(request.points)
    values = np.polyval(np.polyfit(x, y, request.order), x)
    np.savetxt(text := io.BytesIO(), np.column_stack((x, y, values, y - values)), "%.17g", ",")
    return Response(text.getvalue(), media_type="text/csv")


@app.post("/ols", response_model=FitWithSummary)
async def ols(request: FitRequest) -> dict:
    return by_ols(*arrays(request.points), request.order)


@app.post("/ols-loop", response_model=dict[str, Summary])
async def ols_loop(request: BatchRequest) -> dict:
    return {series.id: summary(*arrays(series.points), request.order) for series in request.series}


@app.post("/lin-reg")
async def lin_reg(request: Request, order: int) -> Response:
    import polars as pl

    results = by_lin_reg(pl.read_ipc_stream(await request.body()), order)
    return Response(results.write_ipc_stream(None).getvalue(), media_type="application/vnd.apache.arrow.stream")


@app.post("/rlm", response_model=Fit)
async def rlm(request: FitRequest, bisquare: bool = False) -> dict:
    import statsmodels.api as sm

    x, y = arrays(request.points)
    loss = sm.robust.norms.TukeyBiweight() if bisquare else sm.robust.norms.HuberT()
    return fitted(x, y, sm.RLM(y, powers(x, request.order), loss).fit().params)


@app.post("/quantreg", response_model=Fit)
async def quantreg(request: FitRequest, share: float = 0.5) -> dict:
    import statsmodels.api as sm

    x, y = arrays(request.points)
    return fitted(x, y, sm.QuantReg(y, powers(x, request.order)).fit(share).params)


@app.post("/linprog", response_model=Fit)
async def by_linprog(request: FitRequest) -> dict:
    """Without presolve, which doubles its time. The dual programme and the interior-point method are slower too."""
    from scipy.optimize import linprog

    x, y = arrays(request.points)
    rows = powers(x, request.order)
    sides = np.column_stack((np.vstack((rows, -rows)), -np.ones(2 * len(x))))
    best = linprog(np.eye(sides.shape[1])[-1], sides, np.r_[y, -y], bounds=(None, None), options={"presolve": False})
    return fitted(x, y, best.x[:-1])


@app.post("/polyfit-each-order", response_model=Fit)
async def polyfit_each_order(request: FitRequest) -> dict:
    x, y = arrays(request.points)
    fits = [np.polyfit(x, y, order, full=True) for order in range(request.order + 1)]
    best = min(fits, key=lambda each: len(x) * np.log(each[1].sum()) + len(each[0]) * np.log(len(x)))
    return fitted(x, y, best[0][::-1])


@app.post("/ridge", response_model=Fit)
async def ridge(request: FitRequest) -> dict:
    from sklearn.linear_model import Ridge

    x, y = arrays(request.points)
    model = Ridge(1.0).fit(powers(x, request.order)[:, 1:], y)
    return fitted(x, y, np.append(model.intercept_, model.coef_))


@app.post("/slsqp", response_model=Fit)
async def slsqp(request: FitRequest) -> dict:
    """Increasing on a grid of 200, with the points reduced to a small triangle first."""
    from scipy.optimize import LinearConstraint, minimize

    x, y = arrays(request.points)
    q, r = np.linalg.qr(powers(x, request.order) / np.sqrt(len(x)))
    target = q.T @ y / np.sqrt(len(x))
    slopes = powers(np.linspace(x.min(), x.max(), 200), request.order - 1) * np.arange(1, request.order + 1)
    found = minimize(
        lambda c: np.sum((r @ c - target) ** 2),
        np.zeros(request.order + 1),
        jac=lambda c: 2 * r.T @ (r @ c - target),
        constraints=LinearConstraint(np.pad(slopes, ((0, 0), (1, 0))), 0, np.inf),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return fitted(x, y, found.x)


@app.post("/sgd", response_model=Fit)
async def sgd(request: FitRequest, loss: str) -> dict:
    """On Chebyshev features, as polyfitd descends, an epoch at a time until the mean error is 1e-6."""
    from sklearn.linear_model import SGDRegressor

    x, y = arrays(request.points)
    domain = (x.min(), x.max())
    rows = np.polynomial.chebyshev.chebvander(np.interp(x, domain, (-1, 1)), request.order)
    model = SGDRegressor(
        loss, penalty=None, fit_intercept=False, epsilon=0, learning_rate="constant", eta0=0.05, random_state=0
    )
    for _ in range(800):
        error = np.abs(y - rows @ model.partial_fit(rows, y).coef_).mean()
        if error <= 1e-6:
            break
        if loss != "squared_error":
            model.eta0 = min(model.eta0, error / 50)
    return fitted(x, y, np.polynomial.Chebyshev(model.coef_, domain).convert(kind=np.polynomial.Polynomial).coef)


@app.post("/polyval", response_model=dict[str, list[float]])
async def polyval(question: Question) -> dict:
    return {"y": np.polyval(question.coefficients[::-1], np.array(question.x)).tolist()}


@app.post("/roots", response_model=dict[str, list[list[float]]])
async def roots(question: Question) -> dict:
    constant, *rest = question.coefficients
    found = (np.roots([*rest[::-1], constant - y]) for y in question.y)
    return {"solutions": [np.sort(each.real[each.imag == 0]).tolist() for each in found]}


@app.post("/plot")
async def plot(request: FitRequest, format: str) -> Response:
    from matplotlib.figure import Figure

    x, y = arrays(request.points)
    coefficients, samples = np.polyfit(x, y, request.order), np.linspace(x.min(), x.max(), 100)
    figure = Figure(figsize=(9, 6.5), dpi=110)
    main, below = figure.subplots(2, sharex=True)
    main.plot(x, y, ".", label="points")
    main.plot(samples, np.polyval(coefficients, samples), label="fit")
    main.legend(loc="upper left")
    below.plot(x, y - np.polyval(coefficients, x), ".")
    figure.savefig(image := io.BytesIO(), format=format)
    return Response(image.getvalue())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    uvicorn.run(app, port=parser.parse_args().port, access_log=False, timeout_keep_alive=600)
