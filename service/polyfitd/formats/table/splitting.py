"""Split the top lines of a text table into cells, finding the delimiter."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, pairwise, zip_longest
from operator import attrgetter

from polyfitd.formats.table.cells import QUANTITY, SPREADSHEET_ERROR, is_missing, is_value
from polyfitd.formats.table.columns import MOST_COLUMNS, unreadable

BLANKS = " "
# A whole line, or the end of one that has only numbers before it: in a label, # is just a character.
COMMENT = re.compile(
    rf"^(?:[ \t]*|(?P<numbers>[-+\d.,;|\t :/eETZ]*\d) +)(?!{SPREADSHEET_ERROR})#(?P<words>.*)", re.MULTILINE
)
_SPACED_DIGITS = re.compile(r"[-+]?\d{1,3} \d{3}")


@dataclass(slots=True)
class Row:
    start: int  # lines above it
    cells: list[str]  # without outer spaces, or empty cells at the end
    values: list[bool]
    places: int  # cells, with the empty ones at the end
    value_count: int
    is_comment: bool

    @property
    def digits(self) -> int:
        return sum(map("".join(compress(self.cells, self.values)).count, "0123456789"))

    def has_value(self, column: int) -> bool:
        return column < len(self.cells) and self.values[column]

    def has_text(self, column: int) -> bool:
        return column < len(self.cells) and not self.values[column] and not is_missing(self.cells[column])


def _score(rows: list[Row]) -> tuple[int, int, int]:
    """Digits in the values of rows that have two, first where the next row is as wide; failing those, rows parted."""
    rows = [row for row in rows if not row.is_comment]
    digits = [row.digits if row.value_count >= 2 else 0 for row in rows]
    pairs = zip(pairwise(rows), pairwise(digits), strict=True)
    in_blocks = sum(min(both) for (upper, lower), both in pairs if upper.places == lower.places)
    return in_blocks, sum(digits), 0 if any(digits) else sum(len(row.cells) > 1 for row in rows)


def split(lines: list[str], given: str | None) -> tuple[str, list[Row]]:
    """The delimiter that leaves the most digits in cells that read as values, and the rows that it makes."""
    text = "".join(lines)
    candidates = [given] if given else [each for each in "\t;|, " if each in text] or [","]
    splits = {each: rows_of(lines, each) for each in candidates}
    best = max(candidates, key=lambda each: _score(splits[each])) if len(candidates) > 1 else candidates[0]
    if best == BLANKS and not given:  # which also finds the numbers inside cells of text
        rivals = (each for each in "\t;|," if each in splits and _parts_most(splits[each], splits[BLANKS], each))
        best = next(rivals, BLANKS)
        if best == BLANKS and (full := sum(row.value_count >= 2 for row in splits[best])) < len(splits[best]) / 2:
            whole = rows_of(lines, "\t")  # a lone column has its blanks inside its cells
            if "\t" not in splits and sum(row.value_count for row in whole) > 2 * full:
                return "\t", whole
    if best == "\t" and BLANKS in splits and all(all(row.cells) for row in splits[best]) and _score(splits[best])[1]:
        # Tabs and spaces may be mixed: blanks win if they make more rows of the same width.
        width = usual_width(splits[best])
        best = max("\t", BLANKS, key=lambda each: sum(len(row.cells) == width for row in splits[each]))
    return best, splits[best]


def _parts_most(rows: list[Row], by_blanks: list[Row], delimiter: str) -> bool:
    """Whether it parts most of the rows that blanks find numbers in, so that those blanks are inside cells."""
    full = [row for row in by_blanks if row.value_count >= 2 and not row.is_comment]
    parted = {row.start for row in rows if not row.is_comment and sum(map(bool, row.cells)) >= 2 and any(row.values)}
    names_agree = rows and len(rows[0].cells) == usual_width(rows) > len(by_blanks[0].cells) and not rows[0].value_count
    if delimiter == "," and not names_agree:  # one inside a number may be its decimal mark
        parted &= {row.start for row in full if any("," in cell and not is_value(cell) for cell in row.cells)}
    return 2 * len(parted) > len(full)


def rows_of(lines: list[str], delimiter: str) -> list[Row]:
    may_part_thousands = delimiter == "," and " " in "".join(lines)

    def row(start: int, cells: list[str], is_comment: bool = False) -> Row:
        places, cells = len(cells), list(map(str.strip, cells[: MOST_COLUMNS + 1]))
        while cells and not cells[-1]:
            cells.pop()
        values = list(map(is_value, cells))
        if may_part_thousands:
            values = [is_one and not _SPACED_DIGITS.match(cell) for cell, is_one in zip(cells, values, strict=True)]
        return Row(start, cells, values, places, values.count(True), is_comment)

    rows, bare = [], []
    for start, line in enumerate(lines):
        line = line.replace("\t", " ") if delimiter == BLANKS else line
        if comment := "#" in line and COMMENT.search(line):
            line = comment["numbers"] or ""
            if not line:
                words = comment["words"].replace('"', "")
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
    _count_quantities([each for each in rows if each.value_count < len(each.cells)])
    return sorted([each for each in rows if each.cells], key=attrgetter("start"))


def _count_quantities(rows: list[Row]) -> None:
    """A number with a unit is a value where its column repeats the unit. Alone, as 2theta, it is a name."""
    found = [
        (row, (column, quantity["unit"]))
        for row in rows
        for column, cell in enumerate(row.cells)
        if not row.values[column] and (quantity := QUANTITY.fullmatch(cell)) and not is_missing(quantity["unit"])
    ]
    counts = Counter(kind for _, kind in found)
    for row, kind in found:
        if counts[kind] > 1:
            row.values[kind[0]] = True
            row.value_count += 1


def value_counts(rows: list[Row], width: int) -> list[int]:
    """For each of the first `width` columns, how many of the rows have a value in it."""
    counts = list(map(sum, zip_longest(*[row.values for row in rows], fillvalue=False)))
    return (counts + [0] * width)[:width]


def usual_width(rows: list[Row]) -> int:
    widths = [len(row.cells) for row in rows]
    return max(dict.fromkeys(widths), key=widths.count)
