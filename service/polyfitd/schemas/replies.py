"""The replies. They are typed dictionaries of arrays, so nothing is copied or checked on the way out."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from polyfitd.numerics.arrays import Array
from polyfitd.schemas.answers import ABOUT_WARNINGS, EvaluateReply, InvertReply, Notice, Numbers, SampledCurve, X
from polyfitd.schemas.model import Model
from polyfitd.schemas.part import written_as
from polyfitd.schemas.problem import Problem


def about(text: str) -> Any:
    return Field(description=text)


Gappy = Annotated[Array, written_as(list[float | None])]  # NaN is written as null
Matrix = Annotated[Array, written_as(list[list[float]])]
Maybe = float | None

Warnings = Annotated[list[Notice], about(ABOUT_WARNINGS)]


class GeneratedPoints(TypedDict):
    """The points that a generator made."""

    x: Annotated[Numbers, about("In the order made.")]
    y: Annotated[Numbers, about("The curve plus the noise.")]
    truth_coefficients: NotRequired[
        Annotated[list[float] | None, about("The polynomial's, constant term first; a sine has none.")]
    ]


class GenerateReply(GeneratedPoints):
    """The points that `/v1/fit` would use for the same spec."""

    truth: Annotated[Numbers, about("The curve at each x, without noise.")]


class Statistics(TypedDict):
    """As R's `lm` defines them; null where undefined."""

    n: Annotated[int, about("Points used.")]
    dropped: Annotated[int, about("Points left out for a missing value.")]
    dof: Annotated[int, about("`n` less the free coefficients.")]
    rss: Annotated[float, about("The weighted sum of squared residuals.")]
    rmse: Annotated[float, about("The root of the mean squared residual, unweighted.")]
    mae: Annotated[float, about("The mean absolute residual, unweighted.")]
    max_error: Annotated[float, about("The largest absolute residual.")]
    r_squared: Annotated[Maybe, about("About the weighted mean, or about 0 with no intercept; null for constant y.")]
    adjusted_r_squared: Annotated[Maybe, about("R², adjusted for the degrees of freedom.")]
    residual_sd: Annotated[Maybe, about("sqrt(rss / dof), or the robust scale with `huber` and `bisquare`.")]
    aic: Annotated[Maybe, about("Akaike's information criterion.")]
    aicc: Annotated[Maybe, about("AIC, corrected for small samples.")]
    bic: Annotated[Maybe, about("The Bayesian information criterion.")]
    f_statistic: Annotated[Maybe, about("Of the fit against a constant, or against 0 with no intercept.")]
    f_p_value: Annotated[Maybe, about("The p value of F.")]
    durbin_watson: Annotated[Maybe, about("Near 2 for independent residuals, near 0 for drift; null for unsorted x.")]
    chi_squared: NotRequired[Annotated[float, about("With `sigma`: the sum of (residual / sigma)².")]]
    reduced_chi_squared: NotRequired[Annotated[Maybe, about("With `sigma`: chi squared over `dof`.")]]
    chi_squared_p_value: NotRequired[Annotated[Maybe, about("With `sigma`: the chance of a chi squared this large.")]]


class Uncertainty(TypedDict):
    """Lists like `coefficients`."""

    standard_errors: Annotated[Numbers, about("0 for a held coefficient.")]
    p_values: Annotated[Gappy, about("Two-sided, against 0; null where the standard error is 0.")]
    low: Annotated[Numbers, about("The lower end of each interval.")]
    high: Annotated[Numbers, about("The upper end of each interval.")]
    covariance: Annotated[Matrix | None, about("Of the coefficients; null if it leaves the range of float64.")]


class Diagnostics(TypedDict):
    """Lists in input order, null for a point that is not used."""

    leverage: Annotated[Gappy, about("The diagonal of the hat matrix.")]
    studentized_residuals: Annotated[Gappy, about("Internal, as R's `rstandard`; null at leverage 1.")]
    cooks_distance: Annotated[Gappy, about("How far the fit moves without the point; null at leverage 1.")]
    robust_weights: NotRequired[
        Annotated[Gappy, about("With `huber` and `bisquare`: from 1 down to 0 for an outlier.")]
    ]


class Candidate(TypedDict):
    """The scores of one order; lower is better."""

    order: Annotated[int, about("The order tried.")]
    rmse: Annotated[float, about("Of its residuals.")]
    aicc: Annotated[Maybe, about("Its corrected AIC.")]
    bic: Annotated[Maybe, about("Its BIC.")]
    cv_rmse: Annotated[Maybe, about("Of its leave-one-out errors; null if a point has leverage 1.")]
    ruled_out: Annotated[
        Literal["unstable_between_points"] | None,
        about("Why it could not be chosen: the points do not pin it down between them. Null if it could."),
    ]
    truth_rmse: NotRequired[
        Annotated[float, about("With a generator: its distance from the true curve over the range of x.")]
    ]


class OrderChoice(TypedDict):
    """How the order was chosen."""

    criterion: Annotated[str, about("As requested.")]
    candidates: Annotated[list[Candidate], about("One per order tried.")]


class History(TypedDict):
    """The loss at epoch 0, at even strides and at the last epoch: 200 entries at most."""

    epoch: Annotated[list[int], about("0 is before any step.")]
    mean_loss: Annotated[list[float], about("The mean of residual² / 2, or of abs(residual).")]


class Solver(TypedDict):
    """How the fit was found."""

    method: Annotated[str, about("As requested.")]
    loss: Annotated[str, about("As requested.")]
    converged: Annotated[bool, about("Whether the optimum was reached.")]
    iterations: Annotated[int, about("Epochs or steps; 0 for a direct solve.")]
    history: NotRequired[Annotated[History, about("With gradient descent.")]]


Columns = Annotated[
    dict[str, str | int], about("With a table: the column used for each role, by name, or by position if it has none.")
]


class FitReply(TypedDict):
    """One fitted polynomial."""

    order: Annotated[int, about("As fitted.")]
    origin: Annotated[X, about("`coefficients` are of powers of `x - origin`.")]
    time_unit: NotRequired[Annotated[str, about("With times as x: what `x - origin` counts in.")]]
    coefficients: Annotated[list[float], about("`order + 1` numbers, constant term first.")]
    formula: Annotated[
        str | None,
        about(
            "An expression in `x` for Python, C, JavaScript, SQL or a spreadsheet, good to 1e-9 in float64; "
            "null if there is none."
        ),
    ]
    statistics: Annotated[Statistics, about("How well the fit matches the points.")]
    uncertainty: Annotated[
        Uncertainty | None, about("Of the coefficients; null where the textbook formula does not hold.")
    ]
    warnings: Warnings
    solver: Annotated[Solver, about("The method, and whether it converged.")]
    model: Annotated[dict[str, object], written_as(Model), about("Store this to evaluate or invert the fit later.")]
    columns: NotRequired[Columns]
    selection: NotRequired[Annotated[OrderChoice, about('With `order: "auto"`.')]]
    evaluation: NotRequired[Annotated[EvaluateReply, about("The answer to `evaluate`.")]]
    inversion: NotRequired[Annotated[InvertReply, about("The answer to `invert`.")]]
    curve: NotRequired[Annotated[SampledCurve, about("Unless `curve.samples` is 0.")]]
    residuals: NotRequired[Annotated[Gappy, about("`y - fit` in input order; null where a point was dropped.")]]
    diagnostics: NotRequired[Annotated[Diagnostics, about("With `diagnostics: true`.")]]
    points: NotRequired[Annotated[GeneratedPoints, about("With a generator.")]]


class BatchResult(TypedDict):
    """The outcome for one series: a fit or an error."""

    id: Annotated[str, about("The series' id, or its value in the `group` column.")]
    fit: NotRequired[Annotated[FitReply, about("If it was fitted.")]]
    error: NotRequired[Annotated[Problem, about("If it was refused.")]]


class BatchReply(TypedDict):
    """One result per series."""

    results: Annotated[list[BatchResult], about("In the order of `series`, or of first appearance in the table.")]
    columns: NotRequired[Columns]
    warnings: NotRequired[Annotated[list[Notice], about("With a table: what concerns the table as a whole.")]]


class Status(TypedDict):
    """The state of the process."""

    status: Annotated[Literal["ok"], about("Always `ok`; otherwise the reply is a problem.")]
