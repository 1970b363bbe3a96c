"""Turn a text table whose series run along its rows into one whose series run down."""

import csv
import io
from itertools import zip_longest

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import MOST_COLUMNS, unreadable
from polyfitd.formats.table.splitting import BLANKS, split
from polyfitd.formats.table.strict_csv import as_strict_csv
from polyfitd.refusal import check_size

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1000
_MOST_CELLS = 2_000_000


def transposed(text: bytes, given: str | None, limits: ReadLimits) -> tuple[bytes, str]:
    """The new table and its delimiter. Titles and notes, which have one cell, are left out."""
    check_size(text.count(b"\n"), "lines to transpose", MOST_COLUMNS, "fixed", "Send only the series to fit.")
    top = [line[:_SAMPLE_CHARACTERS].decode(errors="ignore") for line in text.split(b"\n", _SAMPLE_LINES)[:-1]]
    delimiter = given or split(top or [text[:_SAMPLE_CHARACTERS].decode(errors="ignore")], None)[0]
    text = as_strict_csv(text, delimiter, 0, limits.deadline)
    fix = "Send the series as columns."
    check_size(text.count(delimiter.encode()), "cells to transpose", _MOST_CELLS, "fixed", fix)
    try:
        rows = [row for row in csv.reader(io.StringIO(text.decode()), delimiter=delimiter) if any(row[1:])]
    except csv.Error:
        raise unreadable(f"A cell has over {csv.field_size_limit():,} characters. Set `delimiter`.") from None
    check_size(len(rows) * max(map(len, rows), default=0), "cells to transpose", _MOST_CELLS, "fixed", fix)
    if delimiter == BLANKS and len({sum(map(bool, row)) for row in rows}) > 1:
        raise unreadable(
            "The rows differ in length, and blanks cannot show which cells are missing. "
            "Write NA in each gap, quote names that have spaces, and pass any title with `skip_rows`."
        )
    turned = io.StringIO()
    csv.writer(turned, delimiter=delimiter, lineterminator="\n").writerows(zip_longest(*rows, fillvalue=""))
    return turned.getvalue().encode(), delimiter
