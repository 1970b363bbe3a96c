"""Numbers, integers and times, as strict as the contract: true, "1.5" and infinities are not numbers."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainValidator, Strict, WithJsonSchema

MAX_ORDER = 50
MAX_ENTRIES = MAX_ORDER + 1

TimeUnit = Literal["second", "minute", "hour", "day", "year"]


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse_time(text: str) -> datetime:
    """ISO 8601 with dashes or a T, so that a number in quotes is never taken for a date. Naive, in UTC."""
    try:
        if text[4:5] == "-" or text[8:9] == "T":
            time = datetime.fromisoformat(text)
            return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        pass
    raise ValueError("Should be a number without quotes, or an ISO 8601 time that exists, such as 2024-02-29T12:00:00Z")


def _position(value: object) -> float | datetime:
    if isinstance(value, str):
        return parse_time(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= 1.7976931348623157e308:
        return float(value)
    raise ValueError("Should be a finite number, or an ISO 8601 time where x is times")


def _order(value: object) -> int | Literal["auto"]:
    value = _whole(value)
    if value == "auto":
        return "auto"
    if type(value) is int and 0 <= value <= MAX_ORDER:
        return value
    raise ValueError(f'Should be a whole number from 0 to {MAX_ORDER}, or "auto"')


Flag = Annotated[bool, Strict()]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Probability = Annotated[Number, Field(gt=0, lt=1)]
Count = Annotated[
    int, Field(strict=True, ge=0, le=2**63), BeforeValidator(_whole), WithJsonSchema({"type": "integer", "minimum": 0})
]
PositiveCount = Annotated[
    int, Field(strict=True, ge=1, le=2**63), BeforeValidator(_whole), WithJsonSchema({"type": "integer", "minimum": 1})
]
Seed = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Order = Annotated[int, Field(strict=True, ge=0, le=MAX_ORDER), BeforeValidator(_whole)]
OrderOrAuto = Annotated[int | Literal["auto"], PlainValidator(_order, json_schema_input_type=Order | Literal["auto"])]
Coefficients = Annotated[list[Number], Field(min_length=1, max_length=MAX_ENTRIES, fail_fast=True)]
Time = Annotated[str, WithJsonSchema({"type": "string", "examples": ["2024-02-29T12:00:00Z"]})]
Position = Annotated[float | datetime, PlainValidator(_position, json_schema_input_type=float | Time)]
