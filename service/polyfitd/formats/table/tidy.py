"""Rewrite the rows of a text table as strict CSV, line for line, so that line numbers still hold."""

import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.formats.table.columns import unreadable
from polyfitd.formats.table.layout import BLANKS, COMMENT

_QUOTED = r'"(?:[^"]|"")*"'
_STEP = 2**20  # characters between looks at the clock


def tidy(text: str, delimiter: str, lines_above: int, deadline: Deadline) -> bytes:
    if "#" in text or delimiter == BLANKS:
        parts, start = [], 0
        while start < len(text):
            deadline.check()
            end = text.find("\n", start + _STEP) + 1 or len(text)
            part = COMMENT.sub("", text[start:end]) if text.find("#", start, end) >= 0 else text[start:end]
            parts.append(_single_blanks(part) if delimiter == BLANKS else part)
            start = end
        text = "".join(parts)
    if '"' in text:
        text = _regular_quotes(text, delimiter, lines_above)
    return text.encode()


def _single_blanks(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("    ", " ").replace("  ", " ")
    return text.replace("\n ", "\n").removeprefix(" ")


def _regular_quotes(text: str, delimiter: str, lines_above: int) -> str:
    """A stray quote, as in 5" pipe, would swallow the rows up to the next one."""
    separator, whole = f"\\x{ord(delimiter):02x}", pl.Series([text])
    cell = rf'(?:{_QUOTED}|[^"\n{separator}]*)'
    regular = rf"\A{cell}(?:[\n{separator}]{cell})*"
    if not whole.str.contains(rf"{regular}\z").item():
        spaces = "" if delimiter == BLANKS else " *"
        # Keep a quoted cell of one line, without the spaces around it, and drop every other quote.
        whole = whole.str.replace_all(rf'(?m)(^|{separator}){spaces}("(?:[^"\n]|"")*"){spaces}|"', "${1}${2}")
        if not whole.str.contains(rf"{regular}\z").item():
            line = lines_above + 1 + whole.str.extract(f"({regular})").str.count_matches("\n").item()
            raise unreadable(f"Line {line} has text after a closing quote. Quote the whole cell, or none of it.")
        text = whole.item()
    return text
