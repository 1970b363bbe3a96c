"""The options of a fit, the rules for combining them, and the requests that carry them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, PlainValidator, StringConstraints, model_validator

from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.base import FieldError, Schema, validate
from polyfitd.schemas.calibration import CalibrationOption
from polyfitd.schemas.descent import GradientDescent
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Evaluate, Invert
from polyfitd.schemas.generator import GeneratorSpec
from polyfitd.schemas.keywords import validate_cached, validate_keywords
from polyfitd.schemas.points import PointColumns
from polyfitd.schemas.scalars import (
    MAX_ENTRIES,
    Count,
    Flag,
    NonNegative,
    Number,
    Order,
    OrderOrAuto,
    Position,
    Probability,
    TimeUnit,
)
from polyfitd.schemas.summary import StoredSummary
from polyfitd.schemas.transform import TransformSpec, WeightingRule

_Request = TypeVar("_Request", bound=Schema)
_Power = Annotated[str, StringConstraints(pattern=r"^(0|[1-9][0-9]?)$")]
REWEIGHTED_LOSSES = ("huber", "bisquare")
_POINTS = (
    'As `{"x": [...], "y": [...]}`, which is fastest. `[[x, y], ...]` and `[{"x": ..., "y": ...}, ...]` are read too, '
    "the last with any of the same five names. The schema leaves those two out, for the sake of generated clients."
)
_Unread = Annotated[object, PlainValidator(lambda value: value, json_schema_input_type=PointColumns)]
_UnreadEvaluate = Annotated[object, PlainValidator(lambda value: value, json_schema_input_type=Evaluate)]
_UnreadInvert = Annotated[object, PlainValidator(lambda value: value, json_schema_input_type=Invert)]


class Curve(Schema):
    """Where to sample the fitted curve, as `numpy.linspace` does."""

    samples: Count = Field(100, description="How many; 0 leaves the curve out.")
    x_min: Position | None = Field(None, description="By default the smallest x used.")
    x_max: Position | None = Field(None, description="By default the largest x used.")
    endpoint: Flag = Field(True, description="Whether the last sample is at `x_max`.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.samples:
            self.forbid(("x_min", "x_max", "endpoint"), "has no effect with `samples: 0`")
        return self


class CurveWithBands(Curve):
    """The arguments of the library's `curve`."""

    bands: Flag = False


class Selection(Schema):
    """How `order: "auto"` chooses."""

    criterion: Literal["parsimonious", "aicc", "bic", "cv"] = Field(
        "parsimonious",
        description="`parsimonious` is the lower of the orders that AICc and BIC choose; `cv` is leave-one-out.",
    )
    max_order: Order = Field(10, description="The highest order tried.")


DEFAULT_CURVE, DEFAULT_SELECTION, DEFAULT_DESCENT = (
    Curve.model_construct(),
    Selection.model_construct(),
    GradientDescent.model_construct(),
)


class FitOptions(Schema):
    order: OrderOrAuto = Field(description='The highest power, from 0 to 50, or `"auto"` to choose it.')
    method: Literal["closed_form", "gradient_descent"] = Field("closed_form", description="How to find the fit.")
    gradient_descent: GradientDescent | None = Field(None, description="The settings of that method.")
    loss: Literal["squared", "absolute", "huber", "bisquare", "quantile", "minimax"] = Field(
        "squared",
        description="What to minimise. `absolute`, `huber` and `bisquare` resist outliers; `minimax` makes the worst "
        "error least. Descent takes the first two.",
    )
    quantile: Probability | None = Field(None, description="With that loss, the share of the points below the curve.")
    weighting: WeightingRule | None = Field(
        None, description="Weigh each point by this rule. The model keeps it, for bands and unknowns."
    )
    transform: TransformSpec | None = Field(None, description="Fit the log, reciprocal or root of x or y.")
    origin: Position | None = Field(
        None,
        description="`coefficients` are of powers of `x - origin`: set it for years and Unix times. "
        "By default 0, or for times the earliest used.",
    )
    time_unit: TimeUnit = Field("day", description="With times as x, what x counts in. A year is 365.25 days.")
    missing: Literal["drop", "error"] = Field(
        "drop", description="Whether a point with a missing value is left out, with a warning, or refused."
    )
    x_min: Position | None = Field(None, description="Fit only the points from this x on. The rest keep a residual.")
    x_max: Position | None = Field(None, description="Fit only the points up to this x. The rest keep a residual.")
    intercept: Flag = Field(True, description="`false` holds the constant coefficient at 0.")
    fixed: Annotated[dict[_Power, Number], Field(max_length=MAX_ENTRIES, fail_fast=True)] | None = Field(
        None, description='Hold the coefficients of these powers at these values, as in `{"1": 0}`.'
    )
    through: Annotated[list[tuple[Position, Number]], Field(max_length=MAX_ENTRIES, fail_fast=True)] | None = Field(
        None, description="Make the curve pass through these points, as in `[[0, 1]]`."
    )
    monotonic: Literal["increasing", "decreasing"] | None = Field(
        None, description="Keep the slope of one sign everywhere between the smallest and largest x."
    )
    ridge: NonNegative = Field(
        0.0, description="Add this times the sum of the squared coefficients, bar the constant, to the loss."
    )
    ridge_intercept: Flag = Field(False, description="Penalise the constant coefficient too.")
    selection: Selection | None = Field(None, description='The settings of `order: "auto"`.')
    confidence: Probability = Field(DEFAULT_CONFIDENCE, description="The level of every interval.")
    residuals: Flag = Field(True, description="`false` leaves out `residuals`, and a generator's `points`.")
    curve: Curve | None = Field(None, description="Where to sample the curve; by default 100 times over the x used.")
    bands: Flag = Field(False, description="Add pointwise confidence and prediction bands to `curve`.")
    diagnostics: Flag = Field(False, description="Add the leverage and influence of each point.")
    calibration: CalibrationOption = Field(
        None, description="`true` or `{}` adds the standards read back, tests of lack of fit, and detection limits."
    )
    extrema: Flag = Field(False, description="Add each maximum and minimum inside the range of x, with its interval.")
    float32: Flag = Field(False, description="Add the fit as a C expression in single precision, with its worst error.")
    evaluate: Evaluate | None = Field(
        None, description="Evaluate this fit, as `/v1/evaluate` would; answered in `evaluation`."
    )
    invert: Invert | None = Field(None, description="Invert this fit, as `/v1/invert` would; answered in `inversion`.")

    @property
    def highest_order(self) -> int:
        return (self.selection or DEFAULT_SELECTION).max_order if self.order == "auto" else self.order

    @property
    def held(self) -> dict[int, float]:
        """`fixed` and `intercept` as one."""
        held = {int(power): value for power, value in sorted((self.fixed or {}).items())}
        return held if self.intercept else {0: 0.0} | held

    @property
    def sampled_curve(self) -> Curve | None:
        curve = self.curve or DEFAULT_CURVE
        return curve if curve.samples else None

    @model_validator(mode="after")
    def _combinable(self) -> Self:
        if self.method == "gradient_descent":
            self._check_descent()
        elif self.gradient_descent:
            _forbid_settings("gradient_descent", self.gradient_descent, '`method: "closed_form"`')
        if self.loss != "squared":
            self.forbid(("monotonic", "ridge"), f'does not combine with `loss: "{self.loss}"`')
        if self.loss != "quantile":
            self.forbid(("quantile",), 'has no effect without `loss: "quantile"`')
        elif self.quantile is None:
            raise FieldError(("quantile",), '`loss: "quantile"` needs `quantile`, such as 0.9 for 90% below the curve')
        if self.order == "auto":
            self.forbid(("method", "loss", "ridge", "monotonic"), 'does not combine with `order: "auto"`')
        elif self.selection:
            _forbid_settings("selection", self.selection, f'`order: {self.order}`, only with "auto"')
        ends: list[Any] = [self.x_min, self.x_max]
        if ends[0] is not None and type(ends[0]) is type(ends[1]) and ends[0] > ends[1]:
            raise FieldError(("x_min",), f"`x_min` ({ends[0]}) is above `x_max` ({ends[1]}). Swap them")
        if not self.ridge:
            self.forbid(("ridge_intercept",), "has no effect without `ridge`")
        if not self.sampled_curve:
            self.forbid(("bands",), "has no effect without a `curve`, or with `curve.samples: 0`")
        if self.fixed:
            self._check_fixed()
        return self

    def _check_descent(self) -> None:
        conflicts = {
            "monotonic": self.monotonic is not None,
            "loss": self.loss not in ("squared", "absolute"),
            "through": bool(self.through),
            "fixed": self.held not in ({}, {0: 0}),
        }
        names = [name for name, is_conflict in conflicts.items() if is_conflict]
        self.forbid(names, 'does not combine with `method: "gradient_descent"`')
        settings = self.gradient_descent or DEFAULT_DESCENT
        for name in "step_weights", "initial_coefficients":
            values = getattr(settings, name)
            if values is not None and self.order != "auto" and len(values) != self.order + 1:
                raise FieldError(
                    ("gradient_descent", name),
                    f"`order: {self.order}` needs {self.order + 1} `{name}`, not {len(values)}",
                )
        if self.held and settings.initial_coefficients and settings.initial_coefficients[0]:
            raise FieldError(
                ("gradient_descent", "initial_coefficients", 0),
                "`initial_coefficients` must start with 0 with `intercept: false`",
            )

    def _check_fixed(self) -> None:
        if (power := max(self.held)) > self.highest_order:
            limit = "selection.max_order" if self.order == "auto" else "order"
            raise FieldError(
                ("fixed", str(power)),
                f"`fixed` power {power} is above `{limit}` {self.highest_order}. Remove it, or raise that",
            )
        if not self.intercept and self.held[0]:
            raise Refusal(
                "conflicting_constraints",
                f"`intercept: false` holds the constant at 0, and `fixed` at {self.held[0]}. Remove one of them.",
            )


def _forbid_settings(name: str, settings: Schema, other: str) -> None:
    for field in settings.changed():
        raise FieldError((name, field), f"`{name}.{field}` has no effect with {other}. Remove or change one of them")


_Summaries = Annotated[list[StoredSummary], Field(min_length=1, fail_fast=True)]


class FitRequest(FitOptions):
    """Points or a generator, an order, and any options."""

    points: _Unread | None = Field(None, description=f"The points to fit. {_POINTS}")
    generator: GeneratorSpec | None = Field(None, description="Make the points instead. Send this or `points`.")
    summaries: _Summaries | None = Field(None, description="From /v1/summary: in place of `points`, or beside them.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.points is None and self.summaries is None) == (self.generator is None):
            raise FieldError(("points",), "Send `points`, `summaries` or both, or else a `generator`")
        if self.points is None:
            self.forbid(("missing",), "has no effect without `points`")
        if self.summaries:
            self.forbid(("weighting",), "cannot weigh the points of `summaries`")
            self.forbid(("x_min", "x_max"), "cannot pick among the points of `summaries`")
        return self


class SummaryOptions(Schema):
    order: Order | None = Field(None, description="The highest order to serve; by default the lowest of `summaries`.")
    missing: Literal["drop", "error"] = Field("drop", description=FitOptions.model_fields["missing"].description)
    x_min: Position | None = Field(None, description="Summarise only the points from this x on.")
    x_max: Position | None = Field(None, description="Summarise only the points up to this x.")

    def as_fit_options(self, order: int) -> FitOptions:
        return fit_options({"order": order, "missing": self.missing, "x_min": self.x_min, "x_max": self.x_max})


class SummaryRequest(SummaryOptions):
    """Points with an order, or summaries, or both."""

    points: _Unread | None = Field(None, description=f"Any number of points, one or none too. {_POINTS}")
    summaries: _Summaries | None = Field(None, description="Earlier summaries, to merge with each other and `points`.")

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if self.summaries is None and (self.points is None or self.order is None):
            raise FieldError(("order" if self.points else "points",), "Send `points` and an `order`, or `summaries`")
        if self.points is None:
            self.forbid(("missing", "x_min", "x_max"), "has no effect without `points`")
        return self


def needs_points(options: FitOptions) -> str | None:
    """The name of an option that summaries cannot serve."""
    if options.selection and options.selection.criterion == "cv":
        return "selection.criterion"
    return next(iter(options.changed("method", "loss", "transform", "diagnostics", "calibration")), None)


class Series(Schema):
    """One series of a batch. A mistake in its points or its questions fails it alone."""

    id: str = Field(description="Its name, unique in the request.")
    points: _Unread = Field(description=_POINTS)
    evaluate: _UnreadEvaluate | None = Field(None, description="In place of the request's, if the reply is JSON.")
    invert: _UnreadInvert | None = Field(None, description="In place of the request's, if the reply is JSON.")


class BatchRequest(FitOptions):
    """Many series, and the options of `/v1/fit` for all of them."""

    series: Annotated[list[Series], Field(fail_fast=True)] = Field(description="The series to fit.")
    residuals: Flag = Field(False, description="Add each fit's `residuals`.")
    curve: Curve | None = Field(None, description="Add each fit's `curve`; `{}` samples it 100 times over the x used.")

    @property
    def sampled_curve(self) -> Curve | None:
        return super().sampled_curve if self.curve or self.bands else None

    @model_validator(mode="after")
    def _unique_ids(self) -> Self:
        seen: set[str] = set()
        for index, series in enumerate(self.series):
            if series.id in seen:
                raise FieldError(
                    ("series", index, "id"), f"The id {excerpt(series.id)} is used twice. Give each series its own"
                )
            seen.add(series.id)
        return self


def fit_options(options: Mapping[str, object]) -> FitOptions:
    """From the keywords of a call to the library."""
    return validate_keywords(FitOptions, options)


def beside_points(schema: type[_Request], options: Mapping[str, object]) -> _Request:
    """A request whose points are read apart from its options: a stand-in takes their place."""
    if schema is BatchRequest:
        return validate(schema, {**options, "series": []})
    return (validate if "summaries" in options else validate_cached)(schema, {**options, "points": True})
