"""Split the top lines of a text table into cells, finding the delimiter."""

import csv
import re
from dataclasses import dataclass
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

from polyfitd.formats.table.cells import SPREADSHEET_ERROR, is_missing, is_value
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

    def has_value(self, column: int) -> bool:
        return column < len(self.cells) and self.values[column]

    def has_text(self, column: int) -> bool:
        return column < len(self.cells) and not self.values[column] and not is_missing(self.cells[column])


class _Score(NamedTuple):
    digits: int  # in the values of rows that have two or more
    split_rows: int

    @classmethod
    def of(cls, rows: list[Row]) -> "_Score":
        rows = [row for row in rows if not row.is_comment]
        full = [row for row in rows if row.value_count >= 2]
        text = "".join(cell for row in full for cell, is_one in zip(row.cells, row.values, strict=True) if is_one)
        return cls(sum(map(text.count, "0123456789")), sum(len(row.cells) > 1 for row in rows))

    @property
    def rank(self) -> tuple[int, int]:
        return self.digits, 0 if self.digits else self.split_rows


def split(lines: list[str], given: str | None) -> tuple[str, list[Row]]:
    """The delimiter that leaves the most digits in cells that read as values, and the rows that it makes."""
    text = "".join(lines)
    candidates = [given] if given else [each for each in "\t;|, " if each in text] or [","]
    if len(candidates) == 1:
        return candidates[0], _rows(lines, candidates[0])
    splits = {each: _rows(lines, each) for each in candidates}
    scores = {each: _Score.of(rows) for each, rows in splits.items()}
    best = max(candidates, key=lambda each: scores[each].rank)
    if best == BLANKS:  # which also finds the numbers inside cells of text
        rivals = (each for each in "\t;|," if each in splits and _parts_most(each, splits[each], splits[BLANKS]))
        best = next(rivals, BLANKS)
    if best == "\t" and scores[best].digits and BLANKS in splits and all(all(row.cells) for row in splits[best]):
        # Tabs and spaces may be mixed: blanks win if they make more rows of the same width.
        width = usual_width(splits[best])
        best = max("\t", BLANKS, key=lambda each: sum(len(row.cells) == width for row in splits[each]))
    return best, splits[best]


def _parts_most(delimiter: str, rows: list[Row], by_blanks: list[Row]) -> bool:
    """Whether it parts most of the rows that blanks find numbers in, so that those blanks are inside cells."""
    full = [row for row in by_blanks if row.value_count >= 2 and not row.is_comment]
    if delimiter == ",":  # one between digits may be a decimal mark
        return 2 * sum(any(cell.endswith(",") for cell in row.cells) for row in full) > len(full)
    parted = [row for row in rows if not row.is_comment and sum(map(bool, row.cells)) >= 2]
    return 2 * sum(any(row.values) for row in parted) > len(full)


def _rows(lines: list[str], delimiter: str) -> list[Row]:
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
    return sorted([each for each in rows if each.cells], key=attrgetter("start"))


def value_counts(rows: list[Row], width: int) -> list[int]:
    """For each of the first `width` columns, how many of the rows have a value in it."""
    counts = list(map(sum, zip_longest(*[row.values for row in rows], fillvalue=False)))
    return (counts + [0] * width)[:width]


def usual_width(rows: list[Row]) -> int:
    widths = [len(row.cells) for row in rows]
    return max(dict.fromkeys(widths), key=widths.count)
