"""Signs that a table which reads cleanly does not mean what it seems to."""

import re

import numpy as np

from polyfitd.formats.table.columns import Table, unreadable
from polyfitd.formats.table.layout import Layout
from polyfitd.numerics.arrays import Array
from polyfitd.schemas.replies import Notice
from polyfitd.schemas.table import TableOptions

_STAND_IN = re.compile(r"-?9{3,}(\.9+|\.0)|-99(\.9+|\.0)|99\.9+|-200\.0|-32768\.0|-?32767\.0|65535\.0|-?9\.91?e\+37")
_FEWEST_FOR_TOTALS = 4


def header_warnings(
    layout: Layout, chosen: dict[str, int], options: TableOptions, starts_with_quote: bool
) -> list[Notice]:
    """Refuse a header whose misfit has a known cause, and warn of any other."""
    names, widths = len(layout.header), {len(row.cells) for row in layout.rows}
    if not names:
        return []
    firsts = [row.cells[0] for row in layout.rows[:5]]
    counts_rows = firsts in ([str(i + start) for i in range(len(firsts))] for start in (0, 1))
    if counts_rows and not layout.header[0] and chosen["x"] == 0 and options.x is None:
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


def refuse_numbered_labels(text: bytes, layout: Layout) -> None:
    """Under a column of names, #1 is more likely a sample than a comment."""
    has_labels = b"#" in text and layout.rows[-1].has_text(0)
    if has_labels and (found := re.search(rf"\n#\d+{re.escape(layout.delimiter)}".encode(), text)):
        line = text.count(b"\n", 0, found.end()) + 1
        raise unreadable(
            f'Line {line} starts with #, so it is a comment, but looks like a row. Quote its label, or write "# ".'
        )


def marker_warnings(table: Table, role: str, values: Array) -> list[Notice]:
    """A value such as -999, standing far from the rest."""
    notices = []
    for extreme in (np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)):
        if not _STAND_IN.fullmatch(repr(float(extreme))):
            continue
        rest, count = values[(values != extreme) & ~np.isnan(values)], int((values == extreme).sum())
        if len(rest) < 2:
            continue
        is_only_negative = role != "x" and count > 1 and extreme < 0 <= rest.min()
        if is_only_negative or np.abs(rest - extreme).min() > np.ptp(rest):
            message = (
                f"{table.where(role, int((values == extreme).argmax()))}: {extreme:g} ({count:,} in all) was fitted as "
                f"a number. If it means missing, add na_values={extreme:g}."
            )
            notices.append(Notice(code="suspected_missing_marker", message=message))
    return notices


def refuse_unlabelled_totals(table: Table, x: Array, y: Array) -> None:
    if len(x) < _FEWEST_FOR_TOTALS or x[-1] == 0 or y[-1] == 0:
        return
    is_sum = all(abs(np.nansum(values[:-1]) - values[-1]) <= 1e-9 * abs(values[-1]) for values in (x, y))
    # Even steps and proportional y, as in 0, 1, 2, 3, make such sums by chance.
    if is_sum and not np.isclose(x[-1] - x[-2], x[-2] - x[-3]) and not np.allclose(y * x[-1], x * y[-1], atol=0):
        raise table.refusal(
            "y",
            len(y) - 1,
            "x and y are the sums of the rows above. Delete this row of totals; if it is a point, move it up.",
        )
