"""Rewrite the rows of a text table as strict CSV, line for line, so that line numbers still hold."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.formats.table.cells import literal
from polyfitd.formats.table.columns import unreadable
from polyfitd.formats.table.splitting import BLANKS, COMMENT
from polyfitd.refusal import check_size

_STEP = 2**20  # bytes between looks at the clock


def is_strict_csv(text: bytes, start: int, delimiter: str) -> bool:
    return delimiter != BLANKS and text.find(b"#", start) < 0 and text.find(b'"', start) < 0


def as_strict_csv(text: bytes, delimiter: str, lines_above: int, deadline: Deadline) -> bytes:
    if b"#" in text:
        text = _in_parts(text, _without_comments, deadline)
    if delimiter == BLANKS:
        text = _in_parts(text, _single_blanks, deadline)
    if b'"' not in text:
        return text
    # A stray quote, as in 5" pipe, would swallow the rows up to the next one.
    separator = literal(delimiter)
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
    regular = rf"\A{cell}(?:[\n{separator}]{cell})*"
    if _series(text).str.contains(rf"{regular}\z").item():
        return text
    text = _in_parts(text, partial(_without_stray_quotes, delimiter=delimiter), deadline)
    if not (whole := _series(text)).str.contains(rf"{regular}\z").item():
        line = lines_above + 1 + whole.str.extract(regular, 0).str.count_matches("\n").item()
        raise unreadable(f"Line {line} has text after a closing quote. Quote the whole cell, or none of it.")
    return text


def _in_parts(text: bytes, rewrite: Callable[[bytes], bytes], deadline: Deadline) -> bytes:
    parts, start = [], 0
    while start < len(text):
        deadline.check()
        end = text.find(b"\n", start + _STEP) + 1 or len(text)
        check_size(end - start - _STEP, "bytes in a line", _STEP, "fixed", "Send only the columns to fit.")
        parts.append(rewrite(text[start:end]))
        start = end
    return b"".join(parts)


def _without_comments(lines: bytes) -> bytes:
    return COMMENT.sub(r"\g<numbers>", lines.decode()).encode() if b"#" in lines else lines


def _single_blanks(lines: bytes) -> bytes:
    """Drop each blank that follows a blank or starts a line."""
    codes = np.frombuffer(b"\n" + lines.replace(b"\t", b" "), np.uint8)
    return bytes(codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] > ord(" "))].data)


def _without_stray_quotes(lines: bytes, delimiter: str) -> bytes:
    """Keep each quoted cell of one line, without the spaces around it, and drop every other quote."""
    spaces = "" if delimiter == BLANKS else " *"
    pattern = rf'(?m)(^|{literal(delimiter)}){spaces}("(?:[^"\n]|"")*"){spaces}|"'
    return bytes(_series(lines).str.replace_all(pattern, "${1}${2}").cast(pl.Binary).item())


def _series(text: bytes) -> pl.Series:
    return pl.Series([text]).cast(pl.String)
