"""Signs that a table which reads cleanly does not mean what it seems to."""

import math
import re
from itertools import pairwise

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.formats.table.cells import SPREADSHEET_ERROR, is_value, total_pattern
from polyfitd.formats.table.columns import Table, unreadable
from polyfitd.formats.table.layout import Layout
from polyfitd.formats.table.splitting import BLANKS
from polyfitd.numerics.arrays import Array
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.table import TableOptions

_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?")
_TIGHT_COMMENT = re.compile(rf"(?m)^[ \t]*(?!{SPREADSHEET_ERROR})#(?![ #])(.+)".encode())
_FEWEST_FOR_STEPS = 5
_FEWEST_FOR_TOTALS = 4


def header_warnings(
    layout: Layout, chosen: dict[str, int], options: TableOptions, starts_with_quote: bool
) -> list[Notice]:
    """Refuse a header whose misfit has a known cause, and warn of any other."""
    names = len(layout.header)
    if not names or (names == layout.data_width and layout.header[0]):
        return []
    counts_rows = layout.counts_rows
    if counts_rows and not layout.header[0] and chosen.get("x") == 0 and options.x is None:
        raise unreadable("The first column has no name and counts the rows. If it is x, say so with x=1.")
    if names == layout.data_width or layout.data_width < names <= max(row.places for row in layout.rows):
        return []
    misfit = f"The header has {names} names and the rows have {layout.data_width} cells"
    if not all(selector and selector.strip().isdecimal() for selector in (options.x, options.y)):
        is_one_short, is_spaced = names == layout.data_width - 1, layout.delimiter.isspace()
        if is_one_short and counts_rows and (starts_with_quote or is_spaced):
            raise unreadable(f"{misfit}, as R writes row names. Choose columns by position, as in x=2&y=3.")
        if is_one_short and is_spaced and any(re.match(r"\d\d?:\d\d", cell) for cell in layout.rows[-1].cells[1:]):
            raise unreadable(f"{misfit}, as blanks part each date from its time. Quote them, or join them with a T.")
        widths = {len(row.cells) for row in layout.rows}
        has_dots = any("." in cell for row in layout.rows for cell in row.cells)
        if (
            layout.delimiter == ","
            and not has_dots
            and names < max(widths)
            and (max(widths) == 2 * names or len(widths) > 1)
        ):
            raise unreadable(
                f"{misfit}: commas may be both the delimiter and part of the numbers. "
                "Quote the numbers, or choose columns by position, as in x=1&y=2."
            )
    message = f"{misfit}. Names were matched from the left: check `columns`, or choose columns by position."
    return [Notice(code="ragged_header", message=message)]


def refuse_numbers_as_names(layout: Layout, lines_above: int) -> None:
    """A first row of years, wavelengths or pandas' 0,1 that is unlike the rows below it."""
    if layout.header:
        return
    first, *rest = layout.rows
    columns = [c for c, cell in enumerate(first.cells) if re.fullmatch(r"[0-9]{1,9}", cell)]
    if len(columns) < max(2, first.value_count):
        return
    names = [int(first.cells[c]) for c in columns]
    below = [[row.cells[c] for row in rest if c < len(row.cells) and _NUMBER.fullmatch(row.cells[c])] for c in columns]
    if min(map(len, below)) < 2 or not any(
        len(set(names)) == len(names) and names == sorted(names, reverse=way) for way in (False, True)
    ):
        return
    numbers = [[float(cell.replace(",", ".")) for cell in cells] for cells in below]
    is_far = [
        max(min(rest) - name, name - max(rest)) > max(rest) - min(rest) > 0
        for name, rest in zip(names, numbers, strict=True)
    ]
    if names == list(range(len(first.cells))):
        has_decimals = [not any(cell.lstrip("-").isdecimal() for cell in cells) for cells in below]
        # Whoever writes 2.0 below would have written 1.0 above.
        pads = any(has and any(map(float.is_integer, rest)) for has, rest in zip(has_decimals, numbers, strict=True))
        breaks_step = len(numbers[0]) > 2 and _has_even_steps(numbers[0]) and not _has_even_steps([0, *numbers[0]])
        is_unlike = any(is_far) or all(has_decimals) or pads or breaks_step
    elif all(map(_is_year, names)):
        is_unlike = not any(all(map(_is_year, rest)) for rest in numbers)
    else:
        is_unlike = len(names) > 2 and all(is_far)
    if is_unlike:
        raise unreadable(
            f"Line {lines_above + 1} is unlike the rows below it, so its numbers may name the columns. "
            "If they do, set header=true; if they are a point, set header=false."
        )


def refuse_series_along_rows(layout: Layout, options: TableOptions) -> None:
    is_wide = not options.transpose and not layout.header and layout.width > len(layout.rows) + 1
    if is_wide and all(row.has_text(0) and all(row.values[1:]) for row in layout.rows):
        raise unreadable("Each row has a name and then numbers. If the series run along the rows, set transpose=true.")


def _is_year(number: float) -> bool:
    return 1800 <= number <= 2100


def _has_even_steps(numbers: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(numbers)]
    return steps[0] != 0 and all(abs(step - steps[0]) <= 1e-6 * abs(steps[0]) for step in steps)


def refuse_split_numbers(layout: Layout, options: TableOptions) -> None:
    """One column of numbers such as 14,2 also reads as two columns of whole numbers."""
    rows = layout.rows
    if layout.delimiter != "," or options.delimiter or layout.header or layout.width != 2:
        return
    if not all(re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,15})(,[0-9]+\D*)?", ",".join(row.cells)) for row in rows):
        return
    counts = len(rows) >= _FEWEST_FOR_STEPS and _has_even_steps([float(row.cells[0]) for row in rows])
    has_fraction = any(re.match(r"0\d", cell) for row in rows for cell in row.cells[1:])
    if not counts and (layout.has_title or has_fraction or any(row.places == 1 for row in rows)):
        raise unreadable(
            "The table may be one column, with commas inside its numbers. "
            "If so, set delimiter=semicolon; if it is two columns, set delimiter=comma."
        )


def refuse_labels_as_comments(text: bytes, start: int, layout: Layout, numeric: list[int], deadline: Deadline) -> None:
    """Under a column of names, #1 or #general may be a name. A total, or another row's name, was commented out."""
    if 0 in numeric or b"#" not in text or not any(row.has_text(0) and any(row.values) for row in layout.rows):
        return
    commented_out = set()
    for found in _TIGHT_COMMENT.finditer(text, start):
        deadline.check()
        line = found[1].decode()
        cells = line.split(None if layout.delimiter == BLANKS else layout.delimiter) or [""]
        if cells[0] in commented_out or len(cells) <= max(numeric):
            continue
        if not all(is_value(cells[c].strip(' "')) for c in numeric):
            continue
        if not (
            re.match(total_pattern("$"), cells[0].lower())
            or (cells[0] and f"\n{cells[0]}{layout.delimiter}".encode() in text)
        ):
            number = text.count(b"\n", 0, found.end()) + 1
            raise unreadable(
                f"Line {number} starts with #, so it is a comment, but looks like a row. "
                'Quote its label, or write "# " to leave it out.'
            )
        commented_out.add(cells[0])


def refuse_lost_first_value(line: str, number: int) -> None:
    """`line` is right above a lone column's numbers, and below its name or title."""
    if re.fullmatch(r'""|[^#].* [-+]?[0-9.,]*[0-9]', line):
        raise unreadable(
            f"Line {number} may be the first value, and x counts the rows. "
            "If it is, correct it or write NA; if not, set header=true."
        )


def _ends_in_sum(values: Array) -> bool:
    total = values[:-1].sum()
    return bool(abs((np.nansum(values[:-1]) if math.isnan(total) else total) - values[-1]) <= 1e-9 * abs(values[-1]))


@np.errstate(all="ignore")  # infinities are refused later
def refuse_unlabelled_totals(table: Table, x: Array, y: Array) -> None:
    if len(x) < _FEWEST_FOR_TOTALS or x[-1] == 0 or y[-1] == 0:
        return
    is_sum = _ends_in_sum(x) and _ends_in_sum(y)
    # Even steps and proportional y, as in 0, 1, 2, 3, make such sums by chance.
    if is_sum and not np.isclose(x[-1] - x[-2], x[-2] - x[-3]) and not np.allclose(y * x[-1], x * y[-1], atol=0):
        raise table.refusal(
            "y",
            len(y) - 1,
            f"x and y are the sums of the rows above. Leave out these totals with max_rows={len(y) - 1}; "
            "if they are a point, move it up.",
        )
