"""What each error and warning code means, with examples. /docs, /redoc and the manual's tables all come from here."""

from typing import Any, NamedTuple

from polyfitd.api.limits import too_much_work
from polyfitd.refusal import Code, Fault, Refusal, overloaded
from polyfitd.schemas.answers import WarningCode
from polyfitd.schemas.base import invalid_fields
from polyfitd.schemas.problem import status_of, to_problem

WARNINGS: dict[WarningCode, str] = {
    "points_dropped": "Points with a missing value were left out",
    "coefficients_lose_precision": "The coefficients cancel in float64. Use `formula` or `model`, or set `origin`",
    "no_degrees_of_freedom": "There are no more points than free coefficients, so the fit has no uncertainty",
    "not_converged": "The fit is where the run stopped, not the optimum",
    "extrapolation": "A sample, evaluation or solution is outside the fitted range",
    "no_solution": "Some y is not reached in the range searched, or the fit is a constant",
    "no_uncertainty": "Some intervals are `null`; the message says why",
    "unbounded_interval": "One side of a band, or of the interval of an unknown or an extremum, never closes",
    "unstable_between_points": "The points do not pin the given order down between them",
    "correlated_residuals": "x is sorted and neighbouring residuals are alike, so the intervals are too narrow",
    "poor_fit": "The residuals are too large for `sigma`: chi squared has a p below 0.001",
    "no_float32": "Single precision cannot hold the curve",
    "ragged_header": "A table's header and rows differ in length; check `columns`",
}

ERRORS: dict[Code, str] = {
    "malformed_body": "The body is not valid JSON, gzip, Arrow or Parquet, or not a whole workbook or form",
    "unauthorized": "The server has an API key, and it is missing or wrong",
    "not_found": "There is no such route",
    "method_not_allowed": "The route takes another method, which `Allow` names",
    "not_acceptable": "The route cannot answer in that format",
    "request_timeout": "The upload or its headers stalled",
    "too_large": "The request is past a limit of size. For the URL and headers the status is 431",
    "unsupported_media_type": "The route does not read that Content-Type or Content-Encoding",
    "invalid_request": "A field is unknown, missing or wrong, or two options do not combine",
    "unreadable_table": "The table is broken, or can be read in two ways",
    "too_few_points": "The points do not determine a polynomial of that order",
    "conflicting_constraints": "No polynomial of that order meets all the constraints",
    "ill_conditioned": "float64 cannot determine the answer from these points",
    "overflow": "float64 cannot hold the answer",
    "diverged": "The descent blew up, as its steps are too long",
    "not_converged": "The run did not reach the optimum",
    "too_much_work": "The request needs more computing than `max_seconds`",
    "internal_error": "A fault in polyfitd; the log has its place",
    "overloaded": "The service is busy or shutting down. Try again after `Retry-After` seconds",
}

# Only fitting gives these, and a batch reports them for each series.
_OF_ONE_FIT = ("too_few_points", "ill_conditioned", "diverged", "not_converged")


class Example(NamedTuple):
    """A refusal by /v1/fit, and the request that gets it. One with no body depends on the server's state."""

    refusal: Refusal
    body: str = ""
    query: str = ""
    content_type: str = "application/json"


_POINTS = '"points": [[0, 1], [1, 3], [2, 4]]'
_DESCENT = f'{_POINTS}, "order": 1, "method": "gradient_descent", "gradient_descent"'

REFUSALS = (
    Example(
        Refusal(
            "malformed_body",
            "The body is not valid JSON: trailing comma at line 1 column 13. Check its quotes, commas and brackets.",
        ),
        '{"order": 2,}',
    ),
    Example(Refusal("unauthorized", "The API key is missing or wrong. Send `Authorization: Bearer <key>`.")),
    Example(
        Refusal(
            "not_acceptable",
            "This route cannot answer format=parquet. Ask for one of: application/json, text/csv, image/png, "
            "image/svg+xml.",
        ),
        f'{{{_POINTS}, "order": 1}}',
        "?format=parquet",
    ),
    Example(
        Refusal(
            "request_timeout",
            "The upload stalled for 10 s (stall_seconds), or ran below 4,096 bytes a second. "
            "Check Content-Length, and send it again.",
        )
    ),
    Example(
        Refusal(
            "too_large", "6,000,000 points is past the limit of 5,000,000 (max_points). Send fewer in each request."
        ),
        '{"generator": {"function": "sine", "n": 6000000}, "order": 3}',
    ),
    Example(
        Refusal(
            "unsupported_media_type",
            "The Content-Type 'application/xml' is not read. Send JSON, CSV, .xlsx, Parquet or Arrow with its own "
            "type, or in a form: curl -F file=@data.csv",
        ),
        "<points/>",
        content_type="application/xml",
    ),
    Example(
        invalid_fields([("/degree", "Unknown field 'degree'. Did you mean `order`?")]), f'{{{_POINTS}, "degree": 1}}'
    ),
    Example(
        Refusal(
            "unreadable_table",
            "Line 3, column 'y': 'three' is not a number. Correct it, or if it means missing, list it in `na_values`, "
            "as in na_values=three. If the line is no point, set max_rows=1.",
        ),
        "x,y\n0,1\n1,three\n2,4",
        "?order=1",
        "text/csv",
    ),
    Example(
        Refusal(
            "too_few_points",
            "Order 3 needs 4 distinct x, and the points used have 3. Lower the order to 2, add points, or set `ridge`.",
        ),
        f'{{{_POINTS}, "order": 3}}',
    ),
    Example(
        Refusal(
            "conflicting_constraints",
            "`intercept: false` holds the constant at 0, and `fixed` at 1.0. Remove one of them.",
        ),
        f'{{{_POINTS}, "order": 1, "intercept": false, "fixed": {{"0": 1}}}}',
    ),
    Example(
        Refusal(
            "ill_conditioned",
            "float64 cannot determine order 2 from these points: x is too clustered or the weights too unequal. "
            "Lower the order, fit against a transformed x such as its logarithm, or use more `ridge`.",
        ),
        '{"points": [[0, 1], [1e-20, 3], [1, 4]], "order": 2}',
    ),
    Example(
        Refusal(
            "overflow",
            "A coefficient would pass 1.8e308, the largest float64. Set `origin` near x, rescale x or y, or lower the "
            "order.",
        ),
        '{"points": [[0, 0], [1e-200, 1e200]], "order": 1}',
    ),
    Example(
        Refusal(
            "diverged",
            "The descent blew up at epoch 3: its steps are too long. A `learning_rate` of 0.9 would be stable.",
        ),
        f'{{{_DESCENT}: {{"learning_rate": 100}}}}',
    ),
    Example(
        Refusal(
            "not_converged",
            "The descent has not reached the optimum after 200,000 epochs. Set `epochs` to see where it stops, "
            'leave the descent settings at their defaults, or use `method: "closed_form"`.',
        ),
        f'{{{_DESCENT}: {{"learning_rate": 1e-9}}}}',
    ),
    Example(too_much_work(30)),
    Example(overloaded("this request waited 30 s for its turn")),
)
SHUTTING_DOWN = Fault("overloaded", "This process is shutting down. Send the request to another.")


def warning_table() -> str:
    rows = (f"| `{code}` | {meaning} |\n" for code, meaning in WARNINGS.items())
    return "| Code | Meaning |\n|---|---|\n" + "".join(rows)


def error_table() -> str:
    rows = (f"| {status_of(code)} | `{code}` | {meaning} |\n" for code, meaning in ERRORS.items())
    return "| Status | Code | Meaning |\n|---|---|---|\n" + "".join(rows)


def codes_by_status(is_one_fit: bool, takes_tables: bool) -> dict[int, list[Code]]:
    """The refusals that a /v1 route lists."""
    absent = (() if is_one_fit else _OF_ONE_FIT) + (
        () if takes_tables else ("unreadable_table", "conflicting_constraints")
    )
    listed: dict[int, list[Code]] = {}
    for code in (example.refusal.code for example in REFUSALS):
        if code not in absent:
            listed.setdefault(status_of(code), []).append(code)
    return listed


def documented_examples() -> dict[str, Any]:
    """By code, as OpenAPI writes examples."""
    examples: dict[str, Any] = {}
    for refusal, body, query, content_type in REFUSALS:
        examples[refusal.code] = {"summary": refusal.code, "value": to_problem(refusal)}
        if body:
            request = f"POST /v1/fit{query}\nContent-Type: {content_type}\n\n{body}"
            examples[refusal.code]["description"] = f"The answer to:\n\n```\n{request}\n```"
    return examples
