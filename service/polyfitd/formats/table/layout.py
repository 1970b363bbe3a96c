"""Find the header and the first row of data in the top lines of a text table."""

import re
from dataclasses import dataclass

from polyfitd.formats.table.cells import is_missing, is_value
from polyfitd.formats.table.columns import MOST_COLUMNS, asked_names, check_columns, plain, unreadable
from polyfitd.formats.table.splitting import BLANKS, Row, split, usual_width, value_counts
from polyfitd.schemas.table import TableOptions

# Names with spaces in them: those set further apart, and those followed by a unit in brackets.
_NAME_GAPS = (re.compile(r"\s{2,}|\t"), re.compile(r"\s+(?![\s(\[])"))
_UNIT = re.compile(r"|[(\[].*[)\]]|.{1,4}|\S*[/°%^²³µ]\S*")
_MISTYPED = re.compile(r"(?i)[-+]?[.,]?\d[^/^ ]*|[<>#].*|-?inf|err(or)?|n\.?d\.?|bdl|bql")  # no unit, such as 1/s


@dataclass
class Layout:
    delimiter: str
    header: list[str]
    rows: list[Row]  # those sampled below the header; the first may hold units
    data_width: int
    has_title: bool  # a line of one cell, right above the rows

    @property
    def width(self) -> int:
        return self.data_width if self.delimiter == BLANKS else max(self.data_width, len(self.header))

    @property
    def names(self) -> list[str]:
        return (self.header + [""] * self.width)[: self.width]

    @property
    def filled(self) -> list[int]:
        """The columns that have a name or a cell."""
        return [
            c
            for c, name in enumerate(self.names)
            if name or any(c < len(row.cells) and row.cells[c] for row in self.rows)
        ]

    def first_line(self, columns: list[int]) -> int:
        """Past any rows of units: words where numbers belong. A mistyped number is data, to be refused."""
        for row in self.rows:
            has_words = any(row.has_text(c) and not _MISTYPED.fullmatch(row.cells[c]) for c in columns)
            has_words |= set(row.cells) - {""} == {"-"}
            if not has_words or any(map(row.has_value, columns)):
                return row.start
        return self.rows[0].start


def find_layout(lines: list[str], options: TableOptions) -> Layout:
    delimiter, rows = split(lines, options.separator)
    data = [row for row in rows if not row.is_comment]
    most_values = min(2, max([row.value_count for row in data], default=0))
    if not most_values:
        raise unreadable(
            "The table has no row of numbers near its top. "
            "Lines that start with # are comments, unless the cell is quoted. "
            "Set `delimiter`, or reach the data with `skip_rows`."
        )
    full = [row for row in data if row.value_count >= most_values]
    width = usual_width(full)
    numeric = [c for c, count in enumerate(value_counts(full, min(width, MOST_COLUMNS))) if 2 * count > len(full)]
    typical = [row for row in full if all(row.values) or not any(map(row.has_text, numeric))] or full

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
    width = usual_width([row for row in below if row.value_count >= most_values] or below)
    names = header.cells if header else []
    if header and delimiter == BLANKS and len(names) != width:
        line = lines[header.start].strip().lstrip("# ")
        names = next((parts for gap in _NAME_GAPS if len(parts := gap.split(line)) == width), names)
    check_columns(max(width, len(names)))
    has_title = below[0].start - 1 in [row.start for row in data if row.places == 1]
    return Layout(delimiter, names, below, width, has_title)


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
    # A row with a gap or a typing error is still data, and must not be taken for a title or a header.
    while index and _could_be_data(data[index - 1], width):
        index -= 1
    first, above = data[index], [row for row in data[:index] if len(row.cells) > 1 or width == 1]
    if above:
        has_units = len(above) > 1 and _are_names_and_units(above[-2], above[-1], width)
        return above[-2] if has_units else above[-1], first
    if index + 1 < len(data) and _is_numbered_header(first, typical):
        return first, data[index + 1]
    comments = [row for row in rows if row.is_comment and row.start < first.start]
    is_header = comments and len(comments[-1].cells) == width and not any(comments[-1].values)
    return comments[-1] if is_header else None, first


def _are_names_and_units(upper: Row, lower: Row, width: int) -> bool:
    fits = len(lower.cells) <= len(upper.cells) == width and not any(upper.values)
    return fits and all(map(_UNIT.fullmatch, lower.cells))


def _is_numbered_header(row: Row, typical: Row) -> bool:
    """Such as `dose,1,2`, or pandas' `,0,1`."""
    has_name = typical.values[0] and row.has_text(0) and row.cells[0][0].isalpha()
    return (has_name and row.value_count >= 2) or row.cells[:3] == ["", "0", "1"]


def _could_be_data(row: Row, width: int) -> bool:
    if len(row.cells) > width:
        return row.values[0] and row.value_count >= 2
    if any(row.values):
        return row.values[0] or len(row.cells) > 1
    return all(is_missing(cell) or _MISTYPED.fullmatch(cell) for cell in row.cells)
