"""Where the rows of a text table end: after `max_rows`, or above its closing notes."""

import re

from polyfitd.formats.table.cells import MISTYPED, QUANTITY, SPREADSHEET_ERROR, is_missing, literal, total_pattern
from polyfitd.formats.table.layout import Layout, is_setting
from polyfitd.formats.table.splitting import BLANKS, Row, rows_of
from polyfitd.schemas.table import TableOptions

_NOTE_BYTES = 2**16
_TOTAL = re.compile("(?i)" + total_pattern(r"(?!\w)"))
_NUMBERS = re.compile(r"[-+]?\.?\d\S*\s+[-+]?\.?\d|\S?[.,]?\d[\d.,]*$")  # with the wrong delimiter, or O for 0


def first_rows(text: bytes, start: int, delimiter: str, count: int) -> bytes:
    """Up to the end of `count` rows from `start`. Empty rows and comments do not count."""
    separator = literal(delimiter)
    no_row = rf'(?:[ \t"{separator}]*+|[ \t]*+(?!{SPREADSHEET_ERROR})#.*+)\n'
    row = rf'(?:[^"\n]++|(?<![^\n{separator}])(?:"[^"]*+")++(?![^\n {separator}])|")*+(?:\n|\Z)'
    found = re.compile(f"(?:(?:{no_row})*+{row}){{,{count}}}+".encode()).match(text, start)
    return text[: found.end()] if found else text


def without_notes(text: bytes, start: int, layout: Layout, numeric: list[int], options: TableOptions) -> bytes:
    """Drop the lines of words that no row of data follows."""
    end, limit = len(text), max(start, len(text) - _NOTE_BYTES)
    kept = end
    while (above := text.rfind(b"\n", limit, end - 1)) >= 0 and end > limit:
        line = text[above + 1 : end].decode().rstrip("\n")
        if not line.strip("0123456789.,;\t -+eE") and line.strip(".,;\t -+eE"):
            break
        for row in rows_of([line], layout.delimiter):
            if not row.is_comment:
                # A lone quote may close a cell of several lines.
                if line.count('"') % 2 or not _is_note(row, layout, numeric, options):
                    return text[:kept]
                kept = above + 1
        end = above + 1
    return text[:kept]


def _is_note(row: Row, layout: Layout, numeric: list[int], options: TableOptions) -> bool:
    """Whatever could be a point, a mistyped one or a total is not, and is left to be read or refused."""
    words = " ".join(row.cells).strip()
    if (_TOTAL.match(words) and re.search(r"\d", words)) or _NUMBERS.match(words):
        return False
    has_labels = any(
        each.has_text(0) and each.value_count for each in layout.rows if each.start < layout.rows[0].start + 2
    )
    if (
        has_labels
        and row.places >= layout.data_width
        and (layout.delimiter != BLANKS or row.places == layout.data_width)
    ):
        return False
    if (is_setting(row) and not has_labels) or (words[0], words[-1]) in (("(", ")"), ("[", "]"), (">", "<")):
        return True
    if layout.width == 1 and words.isalnum():
        return False
    markers = [marker.strip().lower() for marker in options.na_values or ()]
    cells = [row.cells[c] for c in numeric if c < len(row.cells) and row.cells[c]]
    return bool(row.value_count < 2 and (cells or not row.value_count)) and not (
        any(map(row.has_value, numeric))
        or any(is_missing(c) or c.lower() in markers or MISTYPED.fullmatch(c) or QUANTITY.fullmatch(c) for c in cells)
    )
