"""The replies to a fit, a batch and a generator. The library's attributes are the same parts."""

from typing import Annotated, Any, Literal

from polyfitd.numerics.arrays import Array
from polyfitd.schemas.answers import ABOUT_WARNINGS, EvaluateReply, Gappy, InvertReply, Notice, Numbers, SampledCurve, X
from polyfitd.schemas.calibration import Calibration
from polyfitd.schemas.model import Model
from polyfitd.schemas.part import Part, about, optional, part, written_as
from polyfitd.schemas.problem import Problem
from polyfitd.schemas.summary import StoredSummary

Matrix = Annotated[Array, written_as(list[list[float]])]

_ABOUT_COLUMNS = "With a table: the column used for each role, by name, or by position if it has none."


@part
class GeneratedPoints(Part):
    """The points that a generator made."""

    x: Numbers = about("In the order made.")
    y: Numbers = about("The curve plus the noise.")
    truth_coefficients: list[float] | None = optional(
        "The polynomial's, constant term first; a sine has none.", nullable=True
    )


@part
class GenerateReply(GeneratedPoints):
    """The points that `/v1/fit` would use for the same spec."""

    truth: Numbers = about("The curve at each x, without noise.")


@part
class Statistics(Part):
    """As R's `lm` defines them; null where undefined."""

    n: int = about("Points used.")
    dropped: int = about("Points left out for a missing value.")
    dof: int = about("`n` less the free coefficients.")
    rss: float = about("The weighted sum of squared residuals.")
    rmse: float | None = about("The root of the mean squared residual, unweighted; null from weighted summaries.")
    mae: float | None = about("The mean absolute residual, unweighted; null from summaries.")
    max_error: float | None = about("The largest absolute residual; null from summaries.")
    r_squared: float | None = about("About the weighted mean, or about 0 with no intercept; null for constant y.")
    adjusted_r_squared: float | None = about("R², adjusted for the degrees of freedom.")
    residual_sd: float | None = about("sqrt(rss / dof), or the robust scale with `huber` and `bisquare`.")
    aic: float | None = about("Akaike's information criterion.")
    aicc: float | None = about("AIC, corrected for small samples.")
    bic: float | None = about("The Bayesian information criterion.")
    f_statistic: float | None = about("Of the fit against a constant, or against 0 with no intercept.")
    f_p_value: float | None = about("The p value of F.")
    durbin_watson: float | None = about("Near 2 for independent residuals, near 0 for drift; null for unsorted x.")
    chi_squared: float | None = optional("With `sigma`: the sum of (residual / sigma)².")
    reduced_chi_squared: float | None = optional("With `sigma`: chi squared over `dof`.", nullable=True)
    chi_squared_p_value: float | None = optional("With `sigma`: the chance of a chi squared this large.", nullable=True)


@part
class Uncertainty(Part):
    """Lists like `coefficients`."""

    standard_errors: Numbers = about("0 for a held coefficient.")
    p_values: Gappy = about("Two-sided, against 0; null where the standard error is 0, or the data is exact.")
    low: Numbers = about("The lower end of each interval.")
    high: Numbers = about("The upper end of each interval.")
    covariance: Matrix | None = about("Of the coefficients; null if it leaves the range of float64.")


@part
class Diagnostics(Part):
    """Lists in input order, null for a point that is not used."""

    leverage: Gappy = about("The diagonal of the hat matrix.")
    studentized_residuals: Gappy = about("Internal, as R's `rstandard`; null at leverage 1.")
    cooks_distance: Gappy = about("How far the fit moves without the point; null at leverage 1.")
    robust_weights: Gappy | None = optional("With `huber` and `bisquare`: from 1 down to 0 for an outlier.")


@part
class Candidate(Part):
    """The scores of one order; lower is better."""

    order: int = about("The order tried.")
    rmse: float | None = about("Of its residuals; null from weighted summaries.")
    aicc: float | None = about("Its corrected AIC.")
    bic: float | None = about("Its BIC.")
    cv_rmse: float | None = about("Of its leave-one-out errors; null if a point has leverage 1.")
    ruled_out: Literal["unstable_between_points"] | None = about(
        "Why it could not be chosen: the points do not pin it down between them. Null if it could."
    )
    truth_rmse: float | None = optional("With a generator: its distance from the true curve over the range of x.")


@part
class OrderChoice(Part):
    """How the order was chosen."""

    criterion: str = about("As requested.")
    candidates: list[Candidate] = about("One per order tried.")


@part
class History(Part):
    """The loss at epoch 0, at even strides and at the last epoch: 200 entries at most."""

    epoch: list[int] = about("0 is before any step.")
    mean_loss: list[float] = about("The mean of residual² / 2, or of abs(residual).")


@part
class Solver(Part):
    """How the fit was found."""

    method: str = about("As requested.")
    loss: str = about("As requested.")
    converged: bool = about("Whether the optimum was reached.")
    iterations: int = about("Epochs or steps; 0 for a direct solve.")
    history: History | None = optional("With gradient descent.")


@part
class Extremum(Part):
    """A place where the curve turns."""

    kind: Literal["maximum", "minimum"] = about("Among the values near it.")
    x: X = about("Where the slope is 0.")
    y: float = about("The fit there.")
    standard_error: float | None = about("Of x, to first order; null with no `uncertainty`, or no curvature there.")
    low: X | None = about("The lower end of the interval of x; null where there is none, with a warning.")
    high: X | None = about("The upper end of the interval of x; null where there is none, with a warning.")


@part
class SinglePrecision(Part):
    """The fit in single precision."""

    formula: str = about("A C expression in `float x`. With times, x counts `time_unit`s since `origin`.")
    max_error: float = about("The most that it departs from the fit over the range of x, the rounding of x included.")


@part
class FitReply(Part):
    """One fitted polynomial."""

    order: int = about("As fitted.")
    origin: X = about("`coefficients` are of powers of `x - origin`.")
    time_unit: str | None = optional("With times as x: what `x - origin` counts in.")
    coefficients: Numbers = about("`order + 1` numbers, constant term first.")
    formula: str | None = about(
        "An expression in `x` for Python, C, JavaScript, SQL or a spreadsheet, good to 1e-9 in float64; "
        "null if there is none."
    )
    warnings: list[Notice] = about(ABOUT_WARNINGS)
    evaluation: EvaluateReply | None = optional("The answer to `evaluate`.")
    inversion: InvertReply | None = optional("The answer to `invert`.")
    calibration: Calibration | None = optional("With `calibration`.")
    extrema: list[Extremum] | None = optional("With `extrema: true`: those inside the range of x, ascending.")
    float32: SinglePrecision | None = optional(
        "With `float32: true`; null if single precision cannot hold it.", nullable=True
    )
    columns: dict[str, str | int] | None = optional(_ABOUT_COLUMNS)
    statistics: Statistics = about("How well the fit matches the points.")
    uncertainty: Uncertainty | None = about("Of the coefficients; null where the textbook formula does not hold.")
    solver: Solver = about("The method, and whether it converged.")
    selection: OrderChoice | None = optional('With `order: "auto"`.')
    model: Annotated[dict[str, Any], written_as(Model)] = about("Store this to evaluate or invert the fit later.")
    curve: SampledCurve | None = optional("Unless `curve.samples` is 0.")
    residuals: Gappy | None = optional("`y - fit` in input order; null where a point was dropped.")
    diagnostics: Diagnostics | None = optional("With `diagnostics: true`.")
    points: GeneratedPoints | None = optional("With a generator.")


@part
class BatchResult(Part):
    """The outcome for one series: a fit or an error."""

    id: str = about("The series' id, or its value in the `group` column.")
    fit: FitReply | None = optional("If it was fitted.")
    error: Problem | None = optional("If it was refused.")


@part
class BatchReply(Part):
    """One result per series."""

    results: list[BatchResult] = about("In the order of `series`, or of first appearance in the table.")
    columns: dict[str, str | int] | None = optional(_ABOUT_COLUMNS)
    warnings: list[Notice] | None = optional("With a table: what concerns the table as a whole.")


@part
class SummaryReply(Part):
    """All the points and summaries that were sent, as one."""

    summary: Annotated[dict[str, Any], written_as(StoredSummary)] = about("Store this, to merge or fit it later.")
    warnings: list[Notice] = about(ABOUT_WARNINGS)
    columns: dict[str, str | int] | None = optional(_ABOUT_COLUMNS)
