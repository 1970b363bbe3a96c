"""Options in the query string: nested names dotted, lists and maps as JSON text."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic_core import from_json

from polyfitd.refusal import Refusal, excerpt, invalid
from polyfitd.schemas.base import Schema, pointer, unknown_name
from polyfitd.schemas.calibration import CalibrationSpec
from polyfitd.schemas.descent import GradientDescent
from polyfitd.schemas.evaluation import Evaluate, Invert
from polyfitd.schemas.fit import Curve, FitOptions, Selection
from polyfitd.schemas.keywords import validate_cached
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.transform import TransformSpec

Query = list[tuple[str, str]]

NESTED: dict[str, type[Schema]] = {
    "gradient_descent": GradientDescent,
    "selection": Selection,
    "transform": TransformSpec,
    "calibration": CalibrationSpec,
    "curve": Curve,
    "evaluate": Evaluate,
    "invert": Invert,
}
_DOTTED = [f"{name}.{field}" for name, schema in NESTED.items() for field in schema.model_fields]
_TABLE_NAMES = frozenset(TableOptions.model_fields)
LEAST_WIDTH, MOST_WIDTH = 440, 2200
_NAMES = frozenset(("format", *FitOptions.model_fields, *_DOTTED, *_TABLE_NAMES))


def require_no_options(query: Query, takes_tables: bool) -> None:
    for name, _ in query:
        if name in _NAMES - {"format"} and takes_tables:
            raise invalid(
                pointer((name,)),
                f"The query parameter `{name}` goes with a table. With a JSON body, put the options in the body.",
            )
        _require_known(name, _NAMES if takes_tables else ("format",))


def read_query(query: Query) -> tuple[TableOptions, dict[str, Any]]:
    """How to read the table, and the options of the fit as a JSON body would give them."""
    table: dict[str, Any] = {}
    options: dict[str, Any] = {}
    for name, text in query:
        outer, _, inner = name.partition(".")
        if name == "calibration" and _value(text) is True and any(each.startswith("calibration.") for each, _ in query):
            continue  # its settings switch it on
        _require_known("fixed" if outer == "fixed" else name, _NAMES)
        if name == "na_values":
            table.setdefault(name, []).extend(_markers(text))
        elif name in _TABLE_NAMES:
            _set(table, name, _value(text) if name in ("skip_rows", "max_rows", "header", "transpose") else text, name)
        elif inner:
            _set(options.setdefault(outer, {}), inner, _listed(NESTED.get(outer), inner, _value(text)), name)
        elif name != "format":
            value = _value(text)
            if name in NESTED and isinstance(value, str):
                dotted = ", ".join(f"`{name}.{field}`" for field in list(NESTED[name].model_fields)[:4])
                raise invalid(pointer((name,)), f"In a query, set one of its parts, such as {dotted}.")
            is_one_point = name == "through" and isinstance(value, list) and value and not isinstance(value[0], list)
            _set(options, name, [value] if is_one_point else value, name)
    return validate_cached(TableOptions, table), options


def picture_width(query: Query, reply_format: str) -> int | None:
    if (text := dict(query).get("width")) is None:
        return None
    if reply_format not in ("png", "svg"):
        raise invalid("/width", "`width` has no effect without a picture. Remove it, or ask for png or svg.")
    if not (isinstance(width := _value(text), int) and LEAST_WIDTH <= width <= MOST_WIDTH):
        raise invalid("/width", f"Should be a whole number of pixels, from {LEAST_WIDTH} to {MOST_WIDTH}.")
    return width


def _require_known(name: str, names: Collection[str]) -> None:
    if name not in names:
        detail = unknown_name(name, names, "query parameter")
        raise Refusal("invalid_request", detail, [(pointer((name,)), detail)])


def _set(options: object, key: str, value: object, name: str) -> None:
    if not isinstance(options, dict) or key in options:
        raise invalid(pointer(tuple(name.split("."))), f"The query gives {excerpt(name)} twice. Give it once.")
    options[key] = value


def _value(text: str) -> object:
    with suppress(ValueError):
        return from_json(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        return float(text)  # .5 and +5 are numbers to people, though not to JSON
    return text


def _listed(schema: type[Schema] | None, field: str, value: object) -> object:
    """One value needs no brackets. A mistyped list is left as it is, to be refused as one."""
    is_one = isinstance(value, int | float) or (isinstance(value, str) and not re.search(r"[\[,]", value))
    return [value] if is_one and schema and field in _list_fields(schema) else value


@cache
def _list_fields(schema: type[Schema]) -> set[str]:
    return {
        name
        for name, field in schema.model_json_schema()["properties"].items()
        if {choice.get("type") for choice in field.get("anyOf", [field])} - {"null"} == {"array"}
    }


def _markers(text: str) -> list[str]:
    """A JSON list, or markers with commas between them; but -99,9 is one number."""
    if isinstance(listed := _value(text), list):
        return [str(marker) for marker in listed]
    return [text] if re.fullmatch(r"-?\d+,\d\d?", text) else text.strip("[]").split(",")
