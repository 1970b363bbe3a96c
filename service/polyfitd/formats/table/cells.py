"""What a cell of text looks like, as far as finding the layout needs to know."""

import re

from polyfitd.schemas.times.grammar import ANY_TIME

MISSING_MARKERS = ("", *"na n/a nan null none #n/a <na> nat . ? - -- *** \u2013 \u2014".split())  # noqa: SIM905
SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|#{3,}[,;\t])"

_NUMBER = (
    r"[-+\u2212]?[$€£¥]?-?(?:\d+(?:[.,'\u2019 \xa0\u202f]\d{3}(?!\d))*(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)? ?[%€]?"
)
QUANTITY = re.compile(rf"(?=.{{,64}}$)(?i:{_NUMBER})(?P<unit>(?:[^\W\d]|[°$£¥‰])\S{{,11}})")
MISTYPED = re.compile(
    r"(?i)[-+]?[.,]?\d[^/^ ]*|[<>#](?![<>]).*|-?inf|err(or)?|n\.?d\.?|bdl|bql"
)  # no unit, such as 1/s
SI_UNIT = re.compile(r"(?:[pnuµμmckKMGT]i?)?(B|B/s|bps|s|g|m|[lL]|V|A|W|Wh|J|N|F|Hz|Pa|bar|Ω|[oO]hm)")
_OTHER_UNIT = re.compile(
    r"[(\[].*[)\]]|\S{,6}[/°%^²³µ]\S*|[-CKh]|[mun]?M|TS|RN|(?i:deg.*|a\.?u\.?|pp[mbt]|psi|rpm|dBm?|hr|avg|smp|max|tot"
    r"|(?:sec|second|min|minute|hour|day|volt|amp|ampere|watt|meter|metre|count|unit|mol|lb|in)s?|percent|sequence)"
)
_SUMMARIES = "sum|summe|somme|average|avg|mean|median|mittelwert|moyenne|promedio|sd|std|std ?dev|stdev|%? ?rsd"
# The first choice adds nothing, but matches the commonest cells quickly.
_VALUE = re.compile(rf"-?[0-9]++\.?[0-9]*+|(?i:{_NUMBER}|{ANY_TIME})")
_LONGEST_VALUE = 64


def is_value(cell: str) -> bool:
    """A number or a time, in any spelling. Whether it can be read is for `numbers` and `times` to say."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(cell) is not None


def is_unit(cell: str) -> bool:
    return bool(SI_UNIT.fullmatch(cell) or _OTHER_UNIT.fullmatch(cell))


def total_pattern(end: str) -> str:
    """The label of a row of totals, in a cell that `end` closes."""
    return rf"(?:(?:grand |sub-?)?totals?\b|gesamt|(?:{_SUMMARIES})[.:]?(?: ?\([^)]*\))?{end})"


def literal(character: str) -> str:
    """A pattern for it that both Python and polars read."""
    return f"\\x{ord(character):02x}"


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_MARKERS
