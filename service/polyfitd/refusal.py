"""The one exception by which any layer declines a request."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Code = Literal[
    "malformed_body",
    "unauthorized",
    "not_found",
    "method_not_allowed",
    "not_acceptable",
    "request_timeout",
    "too_large",
    "unsupported_media_type",
    "invalid_request",
    "too_few_points",
    "ill_conditioned",
    "overflow",
    "diverged",
    "not_converged",
    "conflicting_constraints",
    "unreadable_table",
    "too_much_work",
    "overloaded",
    "internal_error",
]


class Fault(NamedTuple):
    """Why one series of a batch has no fit: what a Refusal says, as plain data."""

    code: Code
    detail: str
    errors: Sequence[tuple[str, str]] = ()


class Refusal(ValueError):
    """`detail` names the cause and the fix; `errors` holds (JSON pointer, detail) for each bad field."""

    columns: Sequence[tuple[int, str]] = ()  # where the choice of a table's columns is at fault: position and name

    def __init__(self, code: Code, detail: str, errors: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(code, detail, errors)
        self.code: Code = code
        self.detail = detail
        self.errors = errors

    def __str__(self) -> str:
        return self.detail

    @property
    def fault(self) -> Fault:
        return Fault(self.code, self.detail, self.errors)


def invalid(pointer: str, detail: str) -> Refusal:
    return Refusal("invalid_request", f"{pointer}: {detail}", [(pointer, detail)])


def overloaded(cause: str) -> Refusal:
    return Refusal("overloaded", f"The service is busy: {cause}. Try again after the seconds in Retry-After.")


def check_size(count: int, what: str, limit: int, setting: str, fix: str) -> None:
    if count > limit:
        raise Refusal("too_large", f"{count:,} {what} is past the limit of {limit:,} ({setting}). {fix}")


def excerpt(value: object, length: int = 40) -> str:
    """A caller's value, quoted and cut short so that no refusal echoes a body."""
    text = repr(value[: length + 1] if isinstance(value, str) else value)
    return text if len(text) <= length + 2 else text[:length] + "..."
