"""A text table: decode it, find its layout, choose its columns and read them."""

from bs4.dammit import UnicodeDammit

from polyfitd.formats.habits import TABLE_COMMAND, other_format
from polyfitd.formats.table.columns import Table, choose_columns, unreadable
from polyfitd.formats.table.layout import Layout, find_layout
from polyfitd.formats.table.rows import RowReader
from polyfitd.formats.table.tidy import tidy
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal
from polyfitd.schemas.replies import Notice
from polyfitd.schemas.table import TableOptions

_SAMPLE_LINES, _SAMPLE_CHARACTERS = (60, 2000), 2**19
_SPARE_LINES = 10_000  # for titles, comments and empty rows


def read_text(body: bytes, options: TableOptions, is_batch: bool, budget: Budget) -> Table:
    text = _decode(body, budget)
    skipped = options.skip_rows or 0
    text = _after_lines(text, skipped)
    layout = _sample_layout(text, options)
    names = (layout.header + [""] * layout.width)[: layout.width]
    filled = [
        c for c in range(layout.width) if any(c < len(row.cells) and row.cells[c] for row in layout.rows) or names[c]
    ]
    chosen = choose_columns(names, filled, options, is_batch)
    numeric = [column for role, column in chosen.items() if role != "group"]
    first_line = layout.first_line(numeric) if layout.header else layout.rows[0].start

    text = _after_lines(text, first_line)
    _refuse_row_numbers(text, layout, chosen, options)
    reader = RowReader(
        tidy(text, layout.delimiter, skipped + first_line, budget.deadline), layout, skipped + first_line
    )
    del text
    frame, place = reader.read(chosen, options, budget)
    table = Table(
        {role: frame[str(column)] for role, column in chosen.items()},
        {role: names[column] or column + 1 for role, column in chosen.items()},
        place,
    )
    if (
        layout.header
        and len(layout.header) != layout.data_width
        and (len(layout.header) < layout.data_width or all(len(row.cells) < len(layout.header) for row in layout.rows))
    ):
        message = (
            f"The header has {len(layout.header)} names and the rows have {layout.data_width} cells. Names were "
            "matched from the left: check `columns`, or choose columns by position."
        )
        table.warnings.append(Notice(code="ragged_header", message=message))
    return table


def _decode(body: bytes, budget: Budget) -> str:
    if advice := other_format(body):
        raise unreadable(advice)
    if len(body) > budget.settings.max_points:
        lines = body.count(b"\n") or body.count(b"\r")
        if lines > budget.settings.max_points + _SPARE_LINES:
            budget.check_points(lines)
    text = UnicodeDammit(body, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise unreadable("The body holds NUL characters, so it is not plain text. Save the table as CSV in UTF-8.")
    if "\r" in text:
        text = (
            text.replace("\r", "")
            if "\r\r\n" in text[:_SAMPLE_CHARACTERS]
            else text.replace("\r\n", "\n").replace("\r", "\n")
        )
    if text.lstrip()[:2] in ('{"', "{\n", "{ ", "[[", "[{"):
        raise unreadable("The body is JSON. Send it with Content-Type: application/json.")
    if "\n" not in text:
        cause = "one line; curl -d strips line ends" if text.strip() else "empty"
        raise unreadable(f"The table is {cause}. Use --data-binary: {TABLE_COMMAND}")
    return text


def _after_lines(text: str, count: int) -> str:
    if count > _SPARE_LINES:
        raise unreadable(
            f"At most {_SPARE_LINES:,} lines can be skipped. Lower `skip_rows`, or cut them from the file."
        )
    start = 0
    for _ in range(count):
        start = text.find("\n", start) + 1 or len(text)
    return text[start:]


def _sample_layout(text: str, options: TableOptions) -> Layout:
    """A few lines show most layouts; a long preamble needs more."""
    for count in _SAMPLE_LINES:
        lines = text[:_SAMPLE_CHARACTERS].split("\n", count)
        is_last = len(lines) <= count or count == _SAMPLE_LINES[-1]
        if len(lines) > count or len(text) > _SAMPLE_CHARACTERS:
            lines.pop()
        if is_last:
            break
        try:
            layout = find_layout(lines, options)
        except Refusal:
            continue
        if sum(sum(row.values) >= 2 and len(row.cells) == layout.data_width for row in layout.rows) > 0.8 * count:
            return layout
    return find_layout(lines, options)


def _refuse_row_numbers(text: str, layout: Layout, chosen: dict[str, int], options: TableOptions) -> None:
    """R and pandas write row numbers first, with no name above them."""
    firsts = [row.cells[0] for row in layout.rows[:5]]
    if not layout.header or firsts not in ([str(i + start) for i in range(len(firsts))] for start in (0, 1)):
        return
    is_by_position = all(selector and selector.strip().isdecimal() for selector in (options.x, options.y))
    if len(layout.header) == layout.data_width - 1 and text.startswith('"') and not is_by_position:
        raise unreadable(
            "The rows start with row names that the header leaves out. Choose columns by position, as in x=2&y=3."
        )
    if not layout.header[0] and chosen["x"] == 0 and options.x is None:
        raise unreadable("The first column has no name and counts the rows. If it is x, say so with x=1.")
