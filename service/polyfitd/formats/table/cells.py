"""What a cell of text looks like, as far as finding the layout needs to know."""

import re

from polyfitd.schemas.times.grammar import ANY_TIME

MISSING_MARKERS = (
    "",
    "na",
    "n/a",
    "nan",
    "null",
    "none",
    "#n/a",
    "<na>",
    "nat",
    ".",
    "?",
    "-",
    "--",
    "***",
    "\u2013",
    "\u2014",
)
SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|#{3,}[,;\t])"

_NUMBER = r"[-+\u2212]?[$€£]?(?:\d+(?:[.,'\u2019 \xa0\u202f]\d{3}(?!\d))*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)? ?[%€]?"
# The first choice adds nothing, but matches the commonest cells quickly.
_VALUE = re.compile(rf"-?[0-9]++\.?[0-9]*+|(?i:{_NUMBER}|{ANY_TIME})")
_LONGEST_VALUE = 64


def is_value(cell: str) -> bool:
    """A number or a time, in any spelling. Whether it can be read is for `numbers` and `times` to say."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(cell) is not None


def literal(character: str) -> str:
    """A pattern for it that both Python and polars read."""
    return f"\\x{ord(character):02x}"


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_MARKERS
