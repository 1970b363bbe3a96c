"""A refusal as an RFC 9457 problem."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from polyfitd.refusal import Code, Refusal

_STATUSES: dict[Code, int] = {
    "malformed_body": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "not_acceptable": 406,
    "request_timeout": 408,
    "too_large": 413,
    "unsupported_media_type": 415,
    "internal_error": 500,
    "overloaded": 503,
}


class FieldProblem(TypedDict):
    """One bad field."""

    pointer: Annotated[str, Field(description="Its JSON pointer, such as `/points/y/3`.")]
    detail: Annotated[str, Field(description="What is wrong with it.")]


class TableColumn(TypedDict):
    """A column that holds anything."""

    position: Annotated[int, Field(description="From 1.")]
    name: Annotated[str, Field(description="Empty if it has none, or one of over 200 characters.")]


class Problem(TypedDict):
    """A refusal (RFC 9457)."""

    type: Annotated[str, Field(description="A URI for the kind of problem.")]
    title: Annotated[str, Field(description="The kind of problem, in words.")]
    status: Annotated[int, Field(description="The HTTP status.")]
    detail: Annotated[str, Field(description="The cause and the fix.")]
    code: Annotated[Code, Field(description="Stable, for programs. The section Errors explains each.")]
    errors: NotRequired[Annotated[list[FieldProblem], Field(description="The bad fields, ten at most.")]]
    columns: NotRequired[
        Annotated[list[TableColumn], Field(description="A table's columns, if the choice among them is at fault.")]
    ]


def status_of(code: Code) -> int:
    return _STATUSES.get(code, 422)


def to_problem(refusal: Refusal) -> Problem:
    problem = Problem(
        type=f"urn:polyfitd:problem:{refusal.code}",
        title=refusal.code.replace("_", " ").capitalize(),
        status=status_of(refusal.code),
        detail=refusal.detail,
        code=refusal.code,
    )
    if refusal.errors:
        problem["errors"] = [FieldProblem(pointer=pointer, detail=detail) for pointer, detail in refusal.errors]
    if refusal.columns:
        problem["columns"] = [TableColumn(position=position, name=name) for position, name in refusal.columns]
    return problem
