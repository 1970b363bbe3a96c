"""Find the delimiter, the header and the first row of data in the top lines of a text table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from polyfitd.formats.table.cells import SPREADSHEET_ERROR, is_missing, is_value
from polyfitd.formats.table.columns import MOST_COLUMNS, plain, position, selectors, unreadable
from polyfitd.refusal import check_size
from polyfitd.schemas.table import TableOptions

BLANKS = " "
# A whole line, or the rest of one after a number and a space.
COMMENT = re.compile(
    rf"^[ \t]*(?!{SPREADSHEET_ERROR})#(.*)|(?<=\d) +(?!{SPREADSHEET_ERROR})#(?: .*|[^,;\t\n]{{0,200}}$)", re.MULTILINE
)
_UNIT = re.compile(r"|[(\[].*[)\]]|.{1,4}|\S*[/°%^²³µ]\S*")
_MISTYPED = re.compile(r"(?i)[-+]?[.,]?\d[^/^ ]*|[<>#].*|-?inf|err(or)?|n\.?d\.?|bdl|bql")  # no unit, such as 1/s
_SPACED_DIGITS = re.compile(r"[-+]?\d{1,3} \d{3}")


@dataclass
class Row:
    start: int  # lines above it
    cells: list[str]  # without outer spaces, or empty cells at the end
    values: list[bool]
    places: int  # cells, with the empty ones at the end
    is_comment: bool = False

    @cached_property
    def keys(self) -> set[str]:
        return set(map(plain, self.cells))

    def has_value(self, column: int) -> bool:
        return column < len(self.cells) and self.values[column]

    def has_text(self, column: int) -> bool:
        return column < len(self.cells) and not self.values[column] and not is_missing(self.cells[column])


@dataclass
class Layout:
    delimiter: str
    header: list[str]
    rows: list[Row]  # those sampled below the header; the first may hold units
    data_width: int

    @property
    def width(self) -> int:
        return self.data_width if self.delimiter == BLANKS else max(self.data_width, len(self.header))

    @property
    def names(self) -> list[str]:
        return (self.header + [""] * self.width)[: self.width]

    @property
    def filled(self) -> list[int]:
        """The columns that have a name or a cell."""
        rows = [self.header, *(row.cells for row in self.rows)]
        return [c for c in range(self.width) if any(c < len(cells) and cells[c] for cells in rows)]

    def first_line(self, columns: list[int]) -> int:
        """Past any rows of units: words where numbers belong. A mistyped number is data, to be refused."""
        for row in self.rows:
            has_words = any(row.has_text(c) and not _MISTYPED.fullmatch(row.cells[c]) for c in columns)
            has_words |= set(row.cells) - {""} == {"-"}
            if not has_words or any(map(row.has_value, columns)):
                return row.start
        return self.rows[0].start


def find_layout(lines: list[str], options: TableOptions) -> Layout:
    delimiter, rows = _split(lines, options.separator)
    data = [row for row in rows if not row.is_comment]
    most_values = min(2, max((sum(row.values) for row in data), default=0))
    if not most_values:
        raise unreadable(
            "The table has no row of numbers near its top. "
            "Lines that start with # are comments. Set `delimiter`, or reach the data with `skip_rows`."
        )
    full = [row for row in data if sum(row.values) >= most_values]
    width = _usual_width(full)
    numeric = [c for c in range(min(width, MOST_COLUMNS)) if 2 * sum(row.has_value(c) for row in full) > len(full)]
    typical = [row for row in full if not any(map(row.has_text, numeric))] or full

    header = _named_header(rows, full[0], typical, width, delimiter, options)
    if header is None:
        header, first = _header_above(rows, typical[0], data, width)
        below = [row for row in data if row.start >= first.start]
    else:
        below = [row for row in data if row.start > header.start]
    if not below:
        raise unreadable(f"No rows follow the header in line {header.start + 1 if header else 1}. Send the data too.")
    width = _usual_width([row for row in below if sum(row.values) >= most_values] or below)
    names = header.cells if header else []
    if header and delimiter == BLANKS and len(names) != width:  # names with spaces in them, set further apart
        wide = re.split(r"\s{2,}|\t", lines[header.start].strip().lstrip("# "))
        names = wide if len(wide) == width else names
    check_size(max(width, len(names)), "columns", MOST_COLUMNS, "fixed", "Send only the columns to fit.")
    return Layout(delimiter, names, below, width)


def _split(lines: list[str], given: str | None) -> tuple[str, list[Row]]:
    """The delimiter that leaves the most digits in cells that read as values."""
    text = "".join(lines)
    splits = {each: _rows(lines, each) for each in ([given] if given else [d for d in "\t;|, " if d in text] or ",")}

    def score(delimiter: str) -> tuple[int, int, int]:
        rows = [row for row in splits[delimiter] if not row.is_comment]
        full = [row for row in rows if sum(row.values) >= 2]
        digits = "".join(cell for row in full for cell, is_one in zip(row.cells, row.values, strict=True) if is_one)
        return sum(map(digits.count, "0123456789")), len(full), sum(len(row.cells) > 1 for row in rows)

    scores = {delimiter: score(delimiter) for delimiter in splits}
    best = max(scores, key=lambda delimiter: scores[delimiter][0] or scores[delimiter][2] / (len(lines) + 1))
    if best == BLANKS:  # which also finds the numbers inside cells of text
        best = next((each for each in "\t;|" if each in scores and 2 * scores[each][1] > scores[best][1]), best)
    if best == "\t" and scores[best][0] and BLANKS in splits and all(all(row.cells) for row in splits[best]):
        # Tabs and spaces may be mixed: blanks win if they make more rows of the same width.
        width = _usual_width(splits[best])
        best = max("\t", BLANKS, key=lambda each: sum(len(row.cells) == width for row in splits[each]))
    return best, splits[best]


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    def row(start: int, cells: list[str], is_comment: bool = False) -> Row:
        places, cells = len(cells), [cell.strip() for cell in cells[: MOST_COLUMNS + 1]]
        while cells and not cells[-1]:
            cells.pop()
        values = [is_value(cell) and not (delimiter == "," and _SPACED_DIGITS.match(cell)) for cell in cells]
        return Row(start, cells, values, places, is_comment)

    rows, bare = [], []
    for start, line in enumerate(lines):
        line = line.replace("\t", " ") if delimiter == BLANKS else line
        if comment := "#" in line and COMMENT.search(line):
            line = line[: comment.start()]
            if comment[1]:
                words = comment[1].replace('"', "")
                rows.append(
                    row(start, words.split() if delimiter == BLANKS else words.split(delimiter), is_comment=True)
                )
        bare.append(line + "\n")
    reader, start = csv.reader(bare, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            rows.append(row(start, cells))
            start = reader.line_num
    except csv.Error:
        raise unreadable(
            f"Line {start + 1} has a cell of over {csv.field_size_limit():,} characters. Check its quotes."
        ) from None
    return sorted((each for each in rows if each.cells), key=lambda each: each.start)


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _named_header(
    rows: list[Row], first_full: Row, typical: list[Row], width: int, delimiter: str, options: TableOptions
) -> Row | None:
    """The row that holds every column that the caller named, or else x and y."""
    names = {plain(name) for name in selectors(options).values() if position(name, width) is None}
    is_guess, names = not names, names or {"x", "y"}
    matches = [row for row in rows if names <= row.keys]
    if all(map(is_value, names)):  # such as years, which the data may hold too
        matches = [row for row in matches if row.start <= first_full.start]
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
    if len(above) > 1 and len(above[-2].cells) >= len(above[-1].cells) and len(above[-2].cells) == width:
        is_units = all(map(_UNIT.fullmatch, above[-1].cells)) and not any(above[-2].values)
        return above[-2 if is_units else -1], first
    if above:
        return above[-1], first
    # A header may be partly numbers, as in `dose,1,2`, or pandas' `,0,1`.
    is_named = first is not typical and typical.values[0] and first.has_text(0) and first.cells[0][0].isalpha()
    if index + 1 < len(data) and ((is_named and sum(first.values) >= 2) or first.cells[:3] == ["", "0", "1"]):
        return first, data[index + 1]
    comments = [row for row in rows if row.is_comment and row.start < first.start]
    is_header = comments and len(comments[-1].cells) == width and not any(comments[-1].values)
    return comments[-1] if is_header else None, first


def _could_be_data(row: Row, width: int) -> bool:
    if len(row.cells) > width:
        return row.values[0] and sum(row.values) >= 2
    if any(row.values):
        return row.values[0] or len(row.cells) > 1
    return all(is_missing(cell) or _MISTYPED.fullmatch(cell) for cell in row.cells)
