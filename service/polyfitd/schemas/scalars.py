"""Numbers, integers and times, as strict as the contract: true, "1.5" and infinities are not numbers."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainValidator, Strict, WithJsonSchema

from polyfitd.schemas.times.grammar import ISO_8601
from polyfitd.schemas.times.reader import END, NOT_A_TIME, TIME, read_cells

MAX_ORDER = 50
MAX_ENTRIES = MAX_ORDER + 1
EXPECTED_TIME = (
    "Should be a number without quotes, or an ISO 8601 time that exists, such as 2024-02-29T12:00:00Z "
    "(a fraction goes after seconds, and an offset after a time of day)"
)

TimeUnit = Literal["second", "minute", "hour", "day", "year"]


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _time(text: str) -> datetime:
    times, _ = read_cells((text + END).encode(errors="replace"), ISO_8601)
    if len(times) > 1 or times[0] == NOT_A_TIME:
        raise ValueError(EXPECTED_TIME)
    time: datetime = times.view(TIME)[0].item()
    return time


def _position(value: object) -> float | datetime:
    if isinstance(value, str):
        return _time(value)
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
