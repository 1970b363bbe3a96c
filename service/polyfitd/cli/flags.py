"""The flags of `polyfitd fit`. Those of the fit and the table are the query's options, from the same schemas."""

import argparse
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, get_args
from urllib.parse import unquote

from pydantic.fields import FieldInfo

from polyfitd.formats.query import NESTED, Query
from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.fit import FitOptions
from polyfitd.schemas.table import TableOptions

FORMATS = ("json", "csv", "parquet", "arrow", "png", "svg")

_OWN = ("help", "format", "output", "scheduler")
_SECTIONS = {
    "reading the table": TableOptions.model_fields,
    "the fit": {name: field for name, field in FitOptions.model_fields.items() if name not in NESTED},
    **{
        outer: {f"{outer}.{name}": field for name, field in schema.model_fields.items()}
        for outer, schema in NESTED.items()
    },
}


def _is_switch(kind: object) -> bool:
    return kind is bool or any(map(_is_switch, get_args(kind)))


_SWITCHES = {name for fields in _SECTIONS.values() for name, field in fields.items() if _is_switch(field.annotation)}
_SWITCHES.add("calibration")  # which also has settings


@dataclass
class Flags:
    files: list[str]
    format: str
    output: Path | None
    scheduler: str | None
    query: Query


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("invalid_request", f"{message}. See polyfitd fit --help.")


def read_flags(arguments: list[str]) -> Flags:
    """Options are left for the query's reader to check. argparse would take a value such as -1e5 for a flag."""
    parser, own, query, rest = _parser(), list[str](), Query(), list(arguments)
    while rest and rest[0] != "--":
        flag, has_value, value = (word := rest.pop(0)).partition("=")
        name = flag[2:].replace("-", "_")
        if not flag.startswith("--") or name in _OWN:
            own.append(word)
        elif has_value:
            query.append((name, value))
        elif name in _SWITCHES and not (rest and rest[0].lower() in ("true", "false")):
            query.append((name, "true"))
        elif rest and not rest[0].startswith("--"):
            query.append((name, rest.pop(0)))
        else:
            parser.error(f"{flag} needs a value")
    given = parser.parse_args(own + rest) if rest else parser.parse_intermixed_args(own)
    if "order" not in dict(query):
        parser.error("--order is required, as in --order 2")
    output = None if given.output in (None, "-") else Path(given.output)
    suffix = output.suffix[1:].lower() if output else ""
    if not given.format and suffix and suffix not in FORMATS:
        parser.error(f"The suffix {excerpt(suffix)} names no format. Give --format, one of {', '.join(FORMATS)}")
    return Flags(given.files, given.format or suffix or "json", output, given.scheduler, query)


def in_flags(detail: str) -> str:
    """A refusal whose advice is a query, such as x=1&y=2, with that advice ready to paste into a shell."""

    def as_flag(found: re.Match[str]) -> str:
        if not any(found[1] in fields for fields in _SECTIONS.values()):
            return found[0]
        return f" --{found[1].replace('_', '-')} {shlex.quote(unquote(found[2]))}"

    return re.sub(r"[ &](\w+)=([^\s&]+?)(?=&|[.,;]?\)?(?: |$))", as_flag, detail)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "polyfitd fit",
        usage="%(prog)s FILE... --order N [--x COLUMN] [--y COLUMN] [options]",
        description="Fit a polynomial to the rows of some files, with no server. --group makes it a batch. "
        "A flag takes dashes or underscores, a list is JSON, and a switch alone means true.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Text, JSON rows, a workbook, Parquet or Arrow, gzipped or not; a folder; or - for standard input.",
    )
    parser.add_argument("--format", choices=FORMATS, help="By default as the suffix of --output says, or else json.")
    parser.add_argument("-o", "--output", metavar="PATH", help="By default standard output.")
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on Dask: `local`, or tcp://host:8786. Its workers must see the files at the same paths.",
    )
    for title, fields in _SECTIONS.items():
        section = parser.add_argument_group(title)
        for name, field in fields.items():
            value = "[true|false]" if name in _SWITCHES else "VALUE"
            section.add_argument(f"--{name.replace('_', '-')}", metavar=value, help=_help(name, field))
    return parser


def _help(name: str, field: FieldInfo) -> str:
    if name == "residuals":
        return "Give each point's residual. By default only the CSV of one fit has them."
    default = "" if field.is_required() or field.default is None else f" Default: {str(field.default).lower()}."
    return f"{field.description or ''}{default}".replace("%", "%%")
