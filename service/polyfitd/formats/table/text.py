"""A text table: decode it, find its layout, choose its columns and read them."""

from contextlib import suppress

import numpy as np

from polyfitd.formats.charset import as_utf8
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import TABLE_COMMAND, other_format
from polyfitd.formats.table.columns import Table, choose_columns, column_labels, role_of, unreadable
from polyfitd.formats.table.extent import first_rows, without_notes
from polyfitd.formats.table.layout import Layout, find_layout
from polyfitd.formats.table.misreadings import (
    header_warnings,
    refuse_labels_as_comments,
    refuse_lost_first_value,
    refuse_numbers_as_names,
    refuse_series_along_rows,
    refuse_split_numbers,
)
from polyfitd.formats.table.rows import RowReader
from polyfitd.formats.table.strict_csv import as_strict_csv, is_strict_csv
from polyfitd.formats.table.transposing import transposed
from polyfitd.numerics.arrays import spans
from polyfitd.refusal import Refusal, check_size
from polyfitd.schemas.table import TableOptions

_FEW_LINES, _MANY_LINES, _SAMPLE_BYTES = 24, 2000, 2**19
_LONGEST_LINE = 2**16
_SPARE_LINES = 10_000  # for titles, comments and empty rows


def read_text(body: bytes, charset: str | None, options: TableOptions, is_batch: bool, limits: ReadLimits) -> Table:
    if advice := other_format(body):
        raise unreadable(advice)
    text = as_utf8(body, charset, "unreadable_table")
    _check_line_count(text, limits)
    text = _as_lines(text)
    skipped = options.skip_rows or 0
    top = _offset(text, skipped)
    if options.transpose:
        text, delimiter = transposed(text[top:], options.separator, limits)
        options, skipped, top = options.model_copy(update={"delimiter": delimiter}), 0, 0
    layout, chosen = _survey(text[top : top + _SAMPLE_BYTES], options, is_batch)
    numeric = [column for role, column in chosen.items() if role_of(role) != "group"]
    lines_above = skipped + (layout.first_line(numeric) if layout.header else layout.rows[0].start)
    start = _offset(text, lines_above)
    if options.max_rows:
        text = first_rows(text, start, layout.delimiter, min(options.max_rows, limits.max_points + 1))
    text = without_notes(text, start, layout, numeric, options)
    refuse_labels_as_comments(text, top, layout, numeric, limits.deadline)
    refuse_split_numbers(layout, options)
    if options.header is None:
        refuse_numbers_as_names(layout, lines_above)
    warnings = header_warnings(layout, chosen, options, starts_with_quote=text.startswith(b'"', start))

    if layout.width == 1 and lines_above > skipped + 1 and not options.header:
        refuse_lost_first_value(text[_offset(text, lines_above - 1) : start].decode().strip(), lines_above)
    if is_strict_csv(text, start, layout.delimiter):
        reader = RowReader(text, lines_above, layout, lines_above)
    else:
        text = text[start:]
        reader = RowReader(as_strict_csv(text, layout.delimiter, lines_above, limits.deadline), 0, layout, lines_above)
    del text
    frame, place = reader.read(chosen, options, limits)
    cells = {role: frame[str(column)] for role, column in chosen.items()}
    return Table(cells, column_labels(layout.names, chosen), place, warnings, layout.delimiter)


def _check_line_count(body: bytes, limits: ReadLimits) -> None:
    most, codes = limits.max_points + _SPARE_LINES, np.frombuffer(body, np.uint8)

    def count(line_end: str) -> int:
        parts = spans(len(body), limits.deadline, 2**18)
        return sum(int(np.count_nonzero(codes[span] == ord(line_end))) for span in parts)

    if len(body) > most:
        check_size(count("\n") or count("\r"), "lines", most, f"max_points and {_SPARE_LINES:,} more", "Send fewer.")


def _as_lines(text: bytes) -> bytes:
    if b"\0" in text:
        raise unreadable("The body holds NUL characters, so it is not plain text. Save the table as CSV in UTF-8.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if text[:100].lstrip()[:2] in (b'{"', b"{\n", b"{ ", b"[[", b"[{"):
        raise unreadable("The body is JSON. Send it with Content-Type: application/json.")
    if b"\n" not in text:
        cause = "one line; curl -d strips line ends" if text.strip() else "empty"
        raise unreadable(f"The table is {cause}. Use --data-binary: {TABLE_COMMAND}")
    return text.removesuffix(b"\x1a")  # the end-of-file mark of old loggers


def _offset(text: bytes, lines: int) -> int:
    if lines > _SPARE_LINES:
        raise unreadable(f"At most {_SPARE_LINES:,} lines can be skipped. Lower `skip_rows`, or cut the file.")
    start = 0
    for _ in range(lines):
        if not (start := text.find(b"\n", start) + 1):
            return len(text)
    return start


def _survey(top: bytes, options: TableOptions, is_batch: bool) -> tuple[Layout, dict[str, int]]:
    """A few lines show most layouts; a long preamble needs more."""

    def look_at(count: int) -> tuple[Layout, dict[str, int]]:
        end = _offset(top, count)
        lines = top[:end].decode(errors="ignore").split("\n")
        check_size(max(map(len, lines)), "characters in a line", _LONGEST_LINE, "fixed", "Send fewer columns.")
        layout = find_layout(lines[:-1] if end == _SAMPLE_BYTES else lines, options)
        try:
            return layout, choose_columns(layout.names, layout.filled, options, is_batch)
        except Refusal:
            refuse_series_along_rows(layout, options)
            raise

    if _offset(top, _FEW_LINES) < len(top):
        with suppress(Refusal):
            layout, chosen = look_at(_FEW_LINES)
            full = [row for row in layout.rows if row.value_count >= 2 and len(row.cells) == layout.data_width]
            is_settled = layout.header or all(row.values[0] for row in full)  # or these may all be settings
            if is_settled and len(full) > 0.7 * _FEW_LINES:
                return layout, chosen
    return look_at(_MANY_LINES)
