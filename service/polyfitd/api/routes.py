"""The /v1 routes as data: what each reads and can answer in."""

from dataclasses import dataclass

from polyfitd.schemas import answers, replies
from polyfitd.schemas.base import Schema
from polyfitd.schemas.evaluation import EvaluateRequest, InvertRequest
from polyfitd.schemas.fit import BatchRequest, FitRequest, SummaryRequest
from polyfitd.schemas.generator import GeneratorSpec

_EVERY_FORMAT = ("json", "csv", "png", "svg")


@dataclass(frozen=True)
class Route:
    path: str
    summary: str
    description: str
    request: type[Schema]
    name: str
    reply: type
    formats: tuple[str, ...] = ("json",)
    takes_tables: bool = False


_TABLES = (
    " **With JSON, the options go in the body.** With a table (CSV, a workbook, Parquet, Arrow, JSON lines, a JSON "
    "list of records or rows, or a form with a file) they go in the query: "
    "choose `text/csv` or `text/tab-separated-values` beside *Request body*, and fill in at least `order`."
)

ROUTES = (
    Route(
        "/v1/fit",
        "Fit a polynomial",
        "Send points or a generator, and an order. Coefficients come back constant term first."
        + _TABLES
        + " Set `format` to `png` to see the fit.",
        FitRequest,
        "fit",
        replies.FitReply,
        _EVERY_FORMAT,
        takes_tables=True,
    ),
    Route(
        "/v1/fit/batch",
        "Fit many series",
        "Every series gets the same options, and one that is refused does not fail the rest."
        + _TABLES
        + " Set `format` to `csv`, `arrow` or `parquet` for a table of results, with a row for each series.",
        BatchRequest,
        "fit_batch",
        replies.BatchReply,
        ("json", "csv", "arrow", "parquet"),
        takes_tables=True,
    ),
    Route(
        "/v1/summary",
        "Summarise points, to fit them later",
        "A few kilobytes that stand for any number of points. Send `summaries` back here with new points to keep one "
        "up to date, or to `/v1/fit` for the fit of all their points." + _TABLES,
        SummaryRequest,
        "summarise",
        replies.SummaryReply,
        takes_tables=True,
    ),
    Route(
        "/v1/evaluate",
        "Evaluate a polynomial",
        "Values, derivatives, integrals or bands of a stored `model`, or of plain `coefficients`.",
        EvaluateRequest,
        "evaluate",
        answers.EvaluateReply,
    ),
    Route(
        "/v1/invert",
        "Find the x that gives each y",
        "Read unknowns off a calibration curve, with intervals, or find roots.",
        InvertRequest,
        "invert",
        answers.InvertReply,
    ),
    Route(
        "/v1/generate",
        "Make points on a known curve",
        "The same points that `/v1/fit` uses for this `generator`.",
        GeneratorSpec,
        "generate",
        replies.GenerateReply,
        _EVERY_FORMAT,
    ),
)
