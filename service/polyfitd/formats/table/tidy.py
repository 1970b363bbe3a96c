"""Rewrite the rows of a text table as strict CSV, line for line, so that line numbers still hold."""

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.formats.table.columns import unreadable
from polyfitd.formats.table.layout import BLANKS, COMMENT

_QUOTED = r'"(?:[^"]|"")*"'
_STEP = 2**20  # characters between looks at the clock


def is_tidy(text: str, start: int, delimiter: str) -> bool:
    return delimiter != BLANKS and text.find("#", start) < 0 and text.find('"', start) < 0


def tidy(text: str, delimiter: str, lines_above: int, deadline: Deadline) -> bytes:
    parts, start = [], 0
    while start < len(text):
        deadline.check()
        end = text.find("\n", start + _STEP) + 1 or len(text)
        part = text[start:end]
        encoded = (COMMENT.sub("", part) if "#" in part else part).encode()
        parts.append(_single_blanks(encoded) if delimiter == BLANKS else encoded)
        start = end
    body = b"".join(parts)
    parts.clear()
    return _regular_quotes(body, delimiter, lines_above) if b'"' in body else body


def _single_blanks(lines: bytes) -> bytes:
    """Drop each blank that follows a blank or starts a line."""
    codes = np.frombuffer(b"\n" + lines.replace(b"\t", b" "), np.uint8)
    return bytes(codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] > ord(" "))].data)


def _regular_quotes(body: bytes, delimiter: str, lines_above: int) -> bytes:
    """A stray quote, as in 5" pipe, would swallow the rows up to the next one."""
    separator, whole = f"\\x{ord(delimiter):02x}", pl.Series([body]).cast(pl.String)
    cell = rf'(?:{_QUOTED}|[^"\n{separator}]*)'
    regular = rf"\A{cell}(?:[\n{separator}]{cell})*"
    if not whole.str.contains(rf"{regular}\z").item():
        spaces = "" if delimiter == BLANKS else " *"
        # Keep a quoted cell of one line, without the spaces around it, and drop every other quote.
        whole = whole.str.replace_all(rf'(?m)(^|{separator}){spaces}("(?:[^"\n]|"")*"){spaces}|"', "${1}${2}")
        if not whole.str.contains(rf"{regular}\z").item():
            line = lines_above + 1 + whole.str.extract(f"({regular})").str.count_matches("\n").item()
            raise unreadable(f"Line {line} has text after a closing quote. Quote the whole cell, or none of it.")
        body = whole.cast(pl.Binary).item()
    return body
