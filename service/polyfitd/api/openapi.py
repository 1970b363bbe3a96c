"""The OpenAPI document, made from the same schemas that validate."""

import json
import math
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from polyfitd.api import codes
from polyfitd.api.examples import EXAMPLES, TAB_EXAMPLES, TABLE_EXAMPLES
from polyfitd.api.reference import common_first
from polyfitd.api.routes import ROUTES, Route
from polyfitd.formats.media import FORM, REPLY_TYPES, TEXT_TABLES
from polyfitd.formats.query import LEAST_WIDTH, MOST_WIDTH, NESTED
from polyfitd.formats.recognition import CONTAINERS, JSON_LINES
from polyfitd.refusal import Refusal
from polyfitd.schemas.fit import BatchRequest, FitOptions, FitRequest, SummaryOptions, SummaryRequest
from polyfitd.schemas.problem import Problem, to_problem
from polyfitd.schemas.scalars import MAX_ORDER
from polyfitd.schemas.table import TableOptions

Json = dict[str, Any]

_DESCRIPTION = """Fits polynomials by closed form or gradient descent.

Open **POST /v1/fit**, pick an example and press *Execute*.

* `order` is the highest power, and coefficients run from the constant term up.
* Numbers are float64 and never rounded. What is undefined is `null`.
* In a request, `null` for an optional field means "not given".
* Every refusal is problem JSON with a stable `code`, and a `detail` that names the fix.
  The sections *Errors* and *Warnings*, below, explain every code.
"""
_TAGS = [
    {"name": "Polynomials"},
    {"name": "Operation"},
    {"name": "Errors", "description": f"The `code` of a refusal.\n\n{codes.error_table()}"},
    {"name": "Warnings", "description": f"The `code` of each of a reply's `warnings`.\n\n{codes.warning_table()}"},
]
_BINARY = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "description": "One file, of any kind of table, plain or gzip. Other fields are options, as in the query.",
    "properties": {"file": _BINARY},
    "required": ["file"],
}
_UNIONS: Json = {
    "Position": {
        "description": "A value of x: a number, or an ISO 8601 time such as `2024-02-29T12:00:00Z`.",
        "anyOf": [{"type": "number", "format": "double"}, {"type": "string"}],
    },
    "Order": {
        "description": 'The highest power, or `"auto"`.',
        "anyOf": [{"type": "integer", "minimum": 0, "maximum": MAX_ORDER}, {"type": "string", "const": "auto"}],
    },
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def build_document(app: FastAPI, needs_key: bool) -> Json:
    document = get_openapi(
        title=app.title, version=app.version, description=_DESCRIPTION, routes=app.routes, tags=_TAGS
    )
    types = [Problem, TableOptions, *(kind for route in ROUTES for kind in (route.request, route.reply))]
    _, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in types],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    schemas = definitions["$defs"]
    for request in FitRequest, BatchRequest, SummaryRequest:
        schemas[request.__name__]["properties"] = common_first(schemas[request.__name__]["properties"])
    paths = {route.path: {"post": _operation(route, schemas, needs_key)} for route in ROUTES}
    del schemas[TableOptions.__name__]
    document["paths"] = paths | document["paths"]
    shutting_down = {"overloaded": {"value": to_problem(Refusal(*codes.SHUTTING_DOWN))}}
    document["paths"]["/readyz"]["get"]["responses"]["503"] = _refusal(
        503, "The process is shutting down.", shutting_down
    )
    _suit_generators([document["paths"], *schemas.values()])
    schemas |= document["components"]["schemas"] | _UNIONS
    document["components"]["schemas"] = dict(sorted(schemas.items()))
    document["components"]["examples"] = codes.documented_examples()
    document["components"]["securitySchemes"] = {
        "apiKey": {
            "type": "http",
            "scheme": "bearer",
            "description": "Needed only where the server sets `api_key`.",
        }
    }
    return document


def _suit_generators(node: object) -> None:
    """Rewrites, in place, what client generators get wrong."""
    if isinstance(node, dict):
        # Without a format they choose 32 bits, which rounds the points and overflows a seed.
        if node.get("type") == "number":
            node["format"] = "double"
        elif node.get("type") == "integer" and node.get("maximum", math.inf) >= 2**31:
            node["format"] = "int64"
        # A field with a `default` is required in TypeScript, and sent unasked by the others.
        if (default := node.pop("default", None)) is not None:
            node["description"] += f" Default: `{json.dumps(default)}`."
        # Each unnamed union would become a class of its own, named after some field that has it.
        for name, union in _UNIONS.items():
            if _types(node)[:2] == _types(union):
                named, rest = {"$ref": f"#/components/schemas/{name}"}, node.pop("anyOf")[2:]
                node |= {"anyOf": [named, *rest]} if rest else named
        # Few know tuples or patterns of keys, so these become plain lists and maps.
        if "prefixItems" in node:
            node["items"] = node.pop("prefixItems")[0]
        if "patternProperties" in node:
            (node["additionalProperties"],) = node.pop("patternProperties").values()
        node = [child for key, child in node.items() if key != "examples"]
    if isinstance(node, list):
        for child in node:
            _suit_generators(child)


def _types(union: Json) -> list[str | None]:
    return [choice.get("type") for choice in union.get("anyOf", [])]


def _reference(kind: type) -> Json:
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _operation(route: Route, schemas: Json, needs_key: bool) -> Json:
    examples = {name: {"summary": summary, "value": body} for name, (summary, body) in EXAMPLES[route.path].items()}
    bodies: Json = {"application/json": {"schema": _reference(route.request), "examples": examples}}
    if route.takes_tables:
        table = {"type": "string", "description": "A table. Give `order` in the query."}
        bodies |= {media_type: {"schema": table} for media_type in (*TEXT_TABLES, JSON_LINES)}
        bodies |= {media_type: {"schema": _BINARY} for _, media_type, _ in CONTAINERS.values()}
        bodies[FORM] = {"schema": _FORM}
        bodies["text/csv"]["example"] = TABLE_EXAMPLES[route.path]
        bodies["text/tab-separated-values"]["example"] = TAB_EXAMPLES[route.path]
    success: Json = {
        "description": route.reply.__doc__,
        "content": {"application/json": {"schema": _reference(route.reply)}},
    }
    if others := route.formats[1:]:  # in words, since typed clients would make the reply a union with text
        listed = ", ".join(f"`{name}` (`{REPLY_TYPES[name]}`)" for name in others)
        success["description"] += f"\n\nJSON, unless `format` or `Accept` asks for one of: {listed}."
        success["headers"] = {
            "Polyfitd-Warnings": {
                "description": "With tables and pictures: any warning codes. In a batch, those of the table sent.",
                "schema": {"type": "string"},
            }
        }
    return {
        "tags": ["Polynomials"],
        "operationId": route.name,
        "x-group-parameters": True,  # or Java's methods take every query parameter by position
        "summary": route.summary,
        "description": route.description,
        "parameters": _parameters(route, schemas),
        "requestBody": {"required": True, "content": bodies},
        "responses": {"200": success} | _refusals(route),
        "security": [{"apiKey": []}] if needs_key else [{}, {"apiKey": []}],
    }


def _refusals(route: Route) -> Json:
    return {
        str(status): _refusal(
            status,
            "\n\n".join(f"`{code}`: {codes.ERRORS[code]}." for code in listed),
            {code: {"$ref": f"#/components/examples/{code}"} for code in listed},
        )
        for status, listed in codes.codes_by_status(route.request is FitRequest, route.takes_tables).items()
    }


def _refusal(status: int, description: str, examples: Json) -> Json:
    response: Json = {
        "description": description,
        "content": {"application/problem+json": {"schema": _reference(Problem), "examples": examples}},
    }
    if status == 503:
        response["headers"] = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
    return response


def _parameters(route: Route, schemas: Json) -> list[Json]:
    fields: Json = {}
    if route.takes_tables:
        fields |= schemas[TableOptions.__name__]["properties"]
        if route.request is not BatchRequest:
            del fields["group"]
        for name in (SummaryOptions if route.request is SummaryRequest else FitOptions).model_fields:
            if name in NESTED:
                inner = schemas[NESTED[name].__name__]["properties"]
                fields |= {f"{name}.{field}": schema for field, schema in inner.items()}
            else:
                fields[name] = schemas[route.request.__name__]["properties"][name]
    if "calibration.alpha" in fields:  # the only group of settings that asks for something while empty
        fields["calibration"] = {"type": "boolean", "description": "Add recoveries, tests of fit and detection limits."}
    parameters = {name: _table_parameter(name, schema) for name, schema in fields.items()}
    if len(route.formats) > 1:
        schema = {"type": "string", "enum": list(route.formats)}
        parameters["format"] = {
            "name": "format",
            "in": "query",
            "description": "Of the reply; it overrides `Accept`.",
            "schema": schema,
        }
    if "png" in route.formats:
        parameters["width"] = {
            "name": "width",
            "in": "query",
            "description": "Of a picture, in the pixels of its PNG: 990 by default. Its text keeps its size.",
            "schema": {"type": "integer", "minimum": LEAST_WIDTH, "maximum": MOST_WIDTH},
        }
    return list(common_first(parameters).values())


def _table_parameter(name: str, field: Json) -> Json:
    """With no default, which /docs would send beside a JSON body, and as text unless it has one plain type."""
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    schema = {key: value for key, value in choices[0].items() if key not in ("default", "description")}
    if len(choices) > 1 or schema["type"] in ("array", "object"):
        schema = {"type": "string"}
    return {
        "name": name,
        "in": "query",
        "description": f"Tables only. {field['description']}",
        "schema": schema,
    }
