"""Find the header and the first row of data in the top lines of a text table."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from polyfitd.formats.table.cells import MISTYPED, is_missing, is_unit, is_value
from polyfitd.formats.table.columns import MOST_COLUMNS, asked_names, check_columns, plain, unreadable
from polyfitd.formats.table.splitting import BLANKS, Row, split, usual_width, value_counts
from polyfitd.schemas.table import TableOptions

# Names with spaces in them: those set further apart, and those followed by a unit in brackets.
_NAME_GAPS = (re.compile(r"\s{2,}|\t"), re.compile(r"\s+(?![\s(\[])"))
_RULE = re.compile(r"(?=.*(?:---|===|:-|-:))[-=+:| \t,;]+")
_KEY = re.compile(r"[^\W\d][^:=]*(?::(?![^\s])|=)")  # as in "Gain: 2" or "gain=2"


@dataclass
class Layout:
    delimiter: str
    header: list[str]
    rows: list[Row]  # those sampled below the header; the first may hold units
    data_width: int
    has_title: bool  # a line of one cell, right above the rows
    has_row_names: bool  # a first column that the header leaves out, as R and pandas print it

    @property
    def width(self) -> int:
        return self.data_width if self.delimiter == BLANKS else max(self.data_width, len(self.header))

    @property
    def names(self) -> list[str]:
        return (self.header + [""] * self.width)[: self.width]

    @property
    def counts_rows(self) -> bool:
        firsts = [row.cells[0] for row in self.rows[:5]]
        return firsts in ([str(i + start) for i in range(len(firsts))] for start in (0, 1))

    @property
    def filled(self) -> list[int]:
        """The columns that have a name or a cell, other than printed row numbers."""
        columns = range(self.has_row_names and self.width > 2 and self.counts_rows, self.width)
        names = self.names
        return [c for c in columns if names[c] or any(c < len(row.cells) and row.cells[c] for row in self.rows)]

    def first_line(self, columns: list[int]) -> int:
        """Past any rows of units: words where numbers belong. A mistyped number is data, to be refused."""
        for row in self.rows:
            has_words = any(row.has_text(c) and not MISTYPED.fullmatch(row.cells[c]) for c in columns)
            has_words |= set(row.cells) - {""} == {"-"}
            if not has_words or any(map(row.has_value, columns)):
                return row.start
        return self.rows[0].start


def find_layout(lines: list[str], options: TableOptions) -> Layout:
    delimiter, rows = split(lines, options.separator)
    rows = [row for row in rows if row.value_count or not _RULE.fullmatch(lines[row.start])]
    data = [row for row in rows if not row.is_comment]
    most_values = min(2, max([row.value_count for row in data], default=0))
    if not most_values:
        raise unreadable(
            "The table has no row of numbers near its top. "
            "Lines that start with # are comments, unless the cell is quoted. "
            "Set `delimiter`, or reach the data with `skip_rows`."
        )
    block = _first_block(data, most_values) or _first_block([row for row in data if len(row.cells) == 1], 1, 3)
    most_values = min(most_values, block[0].value_count) if block else most_values
    full = [row for row in data if row.value_count >= most_values]
    block = block or full
    width = usual_width(block)
    numeric = [c for c, count in enumerate(value_counts(block, min(width, MOST_COLUMNS))) if 2 * count > len(block)]
    typical = [row for row in full if all(row.values) or not any(map(row.has_text, numeric))] or full
    if typical[0].start < block[0].start:
        typical = _below_settings(typical, block[0], data)

    header = None if options.header is False else _named_header(rows, full[0], typical, width, delimiter, options)
    if header is None:
        header, first = _header_above(rows, typical[0], data, width)
        if options.header is False and header:
            first = header if len(header.cells) == width and not header.is_comment else first
            header = None
        if options.header and header is None:
            header = first
        below = [row for row in data if row.start >= first.start and row is not header]
    else:
        below = [row for row in data if row.start > header.start]
    if not below:
        raise unreadable(f"No rows follow the header in line {header.start + 1 if header else 1}. Send the data too.")
    if options.max_rows:
        below = [row for row in below if row.start < typical[0].start] + [
            row for row in below if row.start >= typical[0].start
        ][: options.max_rows]
    width = usual_width([row for row in below if row.value_count >= most_values] or below)
    names, has_row_names = header.cells if header else [], False
    if header and len(names) != width:
        above, line = lines[header.start], lines[below[0].start]
        if delimiter == BLANKS:
            splits = (gap.split(above.strip().lstrip("# ")) for gap in _NAME_GAPS)
            names = next((parts for parts in splits if len(parts) == width), names)
        is_indented = delimiter == BLANKS and above[: line.find(below[0].cells[0]) + len(below[0].cells[0])].isspace()
        is_quoted = above.startswith('"') and line.startswith('"') and line.count('"') == 2 and delimiter == BLANKS
        has_row_names = len(names) == width - 1 and (is_indented or is_quoted)
    check_columns(max(width, len(names)))
    has_title = below[0].start - 1 in [row.start for row in data if row.places == 1]
    return Layout(delimiter, [""] * has_row_names + names, below, width, has_title, has_row_names)


def _first_block(data: list[Row], least_values: int, least_rows: int = 2) -> list[Row]:
    """The first run of like rows that start with a value or stand under names. Settings do neither."""
    for index, (row, after) in enumerate(pairwise(data)):
        if row.value_count >= least_values and row.values == after.values:
            is_named = index and len(data[index - 1].cells) == len(row.cells) and not data[index - 1].value_count
            # Two lines amid a list of settings may be alike by chance.
            is_amid = index > 1 and data[index - 2].start == row.start - 2 and len(data[index - 2].cells) > 1
            is_long = [each.values for each in data[index + 2 : index + 3]] == [row.values]
            if row.values[0] or (is_named and (is_long or not is_amid) and not is_setting(row)):
                run = [
                    row
                    for row in takewhile(lambda row: row.value_count, data[index:])
                    if row.value_count >= least_values
                ]
                return run if len(run) >= least_rows else []
    return []


def _kinds(row: Row) -> list[bool]:
    """Which cells are written as times."""
    return [is_one and bool(re.search(r"\d[-/:]\w", cell)) for cell, is_one in zip(row.cells, row.values, strict=True)]


def _below_settings(typical: list[Row], model: Row, data: list[Row]) -> list[Row]:
    """Above the first row of names, rows of another form than the data's are settings, whatever they hold."""
    names = (
        row.start for row in data if len(row.cells) == len(model.cells) and not _could_be_data(row, len(row.cells))
    )
    end = next((start for start in names if start < model.start), 0)
    return [row for row in typical if row.start >= end or (_kinds(row), row.values) == (_kinds(model), model.values)]


def is_setting(row: Row) -> bool:
    return (
        bool(_KEY.match(" ".join(row.cells)))
        and not row.cells[-1].endswith(":")
        and (row.cells[0].endswith((":", "=")) or len(row.cells) == 1 or any(row.values))
    )


def _named_header(
    rows: list[Row], first_full: Row, typical: list[Row], width: int, delimiter: str, options: TableOptions
) -> Row | None:
    """The row that holds every column that the caller named, or else x and y."""
    names = asked_names(options, width)
    is_guess, names = not names, names or {"x": {"x"}, "y": {"y"}}
    if all(map(is_value, names)):  # such as years, which the data may hold too
        rows = [row for row in rows if row.start <= first_full.start]
    else:
        rows = [row for row in rows if not all(row.values)]
    keyed = ((row, set(map(plain, row.cells))) for row in rows)
    matches = [row for row, keys in keyed if all(whole in keys or parts <= keys for whole, parts in names.items())]
    # Prose can hold the names as well.
    matches = [
        row for row in matches if len(row.cells) == width or not (row.is_comment or (is_guess and delimiter == BLANKS))
    ]
    if not matches:
        return None
    end = next((row.start for row in typical if row.start > matches[0].start), matches[0].start + 1)
    return max(
        (row for row in matches if row.start < end),
        key=lambda row: (not row.is_comment, len(row.cells) == width, row.start),
    )


def _header_above(rows: list[Row], typical: Row, data: list[Row], width: int) -> tuple[Row | None, Row]:
    """The header, if there is one, and the row after it."""
    index = data.index(typical)

    def is_apart(row: Row, below: Row) -> bool:
        """A word where the data has values, and a colon after it or a gap below."""
        has_gap = row.start + 1 < below.start and row.value_count == 1
        return typical.values[0] and row.has_text(0) and row.cells[0][0].isalpha() and (has_gap or is_setting(row))

    # A row with a gap or a typing error is still data, and must not be taken for a title or a header.
    while index and _could_be_data(data[index - 1], width) and not is_apart(data[index - 1], data[index]):
        index -= 1
    first, above = data[index], [row for row in data[:index] if len(row.cells) > 1 or width == 1]
    while len(above) > 1 and _are_names_and_units(above[-2], above[-1], width):
        above.pop()
    if above and not is_apart(above[-1], first) and not (above[-1].value_count and _is_numbered_header(first, typical)):
        return above[-1], first
    if index + 1 < len(data) and _is_numbered_header(first, typical):
        return first, data[index + 1]
    comments = [row for row in rows if row.is_comment and row.start < first.start]
    is_header = comments and len(comments[-1].cells) == width and not any(comments[-1].values)
    return comments[-1] if is_header else None, first


def _are_names_and_units(upper: Row, lower: Row, width: int) -> bool:
    cells = [cell for cell in lower.cells[:width] if cell]
    fits = len(lower.cells) <= len(upper.cells) >= width and not upper.values[0] and not is_setting(upper)
    return fits and 2 * sum(map(is_unit, cells)) > len(cells)


def _is_numbered_header(row: Row, typical: Row) -> bool:
    """Such as `dose,1,2`, or pandas' `,0,1`."""
    has_name = typical.values[0] and row.has_text(0) and row.cells[0][0].isalpha()
    return (has_name and row.value_count >= 2) or row.cells[:3] == ["", "0", "1"]


def _could_be_data(row: Row, width: int) -> bool:
    if len(row.cells) > width:
        return row.values[0] and (row.value_count >= 2 or width == 1)
    if any(row.values):
        return row.values[0] or len(row.cells) > 1
    return all(is_missing(cell) or MISTYPED.fullmatch(cell) for cell in row.cells)
