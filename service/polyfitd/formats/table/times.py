"""A column of text to times in UTC. Day and month are told apart by the data, or by `date_format`."""

import re

import polars as pl

from polyfitd.formats.table.columns import Table, first_row
from polyfitd.formats.table.numbers import without_markers
from polyfitd.refusal import excerpt
from polyfitd.schemas.table import TableOptions

# How a date begins, and the ways to read one that does.
_DATES = {
    r"\d{4}-\d\d?-\d": ["%Y-%m-%d"],
    r"\d{4}-\d\d$": ["%Y-%m"],
    r"\d{4}/\d\d?/\d": ["%Y/%m/%d"],
    r"\d{4}\.\d\d?\.\d\d?\b": ["%Y.%m.%d"],
    r"\d\d?/\d\d?/\d{4}": ["%d/%m/%Y", "%m/%d/%Y"],
    r"\d\d?-\d\d?-\d{4}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
    r"\d\d?-[A-Za-z]+-\d{4}": ["%d-%B-%Y"],
    r"\d\d? [A-Za-z]+ \d{4}": ["%d %B %Y"],
    r"[A-Za-z]+ \d\d?, \d{4}": ["%B %d, %Y"],
    r"[A-Za-z]+ \d\d? \d{4}": ["%B %d %Y"],
}
_CLOCKS = [
    "",
    *(
        joint + clock + zone
        for zone in ("", "%#z", " UTC")
        for clock in ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M")
        for joint in "T "
    ),
    " %I:%M:%S %p",
    " %I:%M %p",
]
_PROBE = 200  # unread cells on which each clock is tried
_HALF_A_DAY = 43_200_000_000
_YEAR_100, _YEAR_10000 = -59_011_459_200_000_000, 253_402_300_800_000_000


def read_times(table: Table, options: TableOptions) -> pl.Series | None:
    """Microseconds since 1970, or None if x is not times."""
    if table.cells["x"].dtype != pl.String or not (options.date_format or _may_be_times(table.cells["x"])):
        return None
    cells = without_markers(table.cells["x"], options)
    if cells.null_count() == len(cells):
        return None
    first = int(cells.is_not_null().arg_max() or 0)
    if options.date_format and "%Z" in options.date_format:
        raise table.refusal(
            "x", first, "%Z would ignore the zone. Write UTC itself in `date_format`, or send offsets and use %z."
        )
    if options.date_format:
        try:
            readings = {options.date_format: _parse(cells, options.date_format)}
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise table.refusal(
                "x", first, "`date_format` is not a whole strftime format. Try one like %d/%m/%Y %H:%M."
            ) from None
    elif dates := next((dates for start, dates in _DATES.items() if re.match(start, cells[first])), None):
        if re.search(r":\d\d,\d", cells[first]):
            cells = cells.str.replace(r"(:\d\d),", "${1}.")
        readings = {date: _parse_any_clock(cells, date) for date in dates}
    else:
        return None

    name, times = min(readings.items(), key=lambda reading: reading[1].null_count())
    if times.null_count() > cells.null_count():
        fix = "Correct it, set `date_format`, or list it in `na_values`."
        table.reject(
            "x",
            times.is_null() & cells.is_not_null(),
            lambda row: f"{excerpt(cells[row])} is not a time in the format {excerpt(name)}. {fix}",
        )
    # A format with no date reads every time into the first day of the year 1.
    if (times < _YEAR_100).all() and (row := first_row(times.diff() < -_HALF_A_DAY)) is not None:
        raise table.refusal("x", row, "the clock starts again, and there is no date to say on which day. Add the date.")
    for other_name, other in readings.items():
        if other.null_count() == times.null_count() and (row := first_row(other != times)) is not None:
            clock = next(clock for clock in _CLOCKS if _parse(cells.slice(row, 1), name + clock).count())
            raise table.refusal(
                "x",
                row,
                f"{excerpt(cells[row])} may be day first or month first, and no row settles it. "
                f"Set `date_format` to {name}{clock} or {other_name}{clock} (in a URL, % is %25 and a space %20).",
            )
    return times


def _may_be_times(cells: pl.Series) -> bool:
    """A look at the top spares a column of numbers the work."""
    top = [cell.strip() for cell in cells.drop_nulls().head(1000).to_list() if any(map(str.isdigit, cell))]
    return not top or any(re.match(start, top[0]) for start in _DATES)


def _parse(cells: pl.Series, strftime: str) -> pl.Series:
    times = cells.str.to_datetime(strftime, strict=False, time_unit="us", cache=False).to_physical()
    # %Y also reads 24, as the year 24.
    is_possible = times.is_between(_YEAR_100 if "%Y" in strftime else -(2**63), _YEAR_10000, closed="left")
    return times.set(~is_possible.fill_null(True), None)


def _parse_any_clock(cells: pl.Series, date: str) -> pl.Series:
    """Rows may differ in how they give the time of day: spreadsheets leave out midnight."""
    times = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    while len(rows := (times.is_null() & cells.is_not_null()).arg_true()):
        probe = cells.gather(rows.head(_PROBE))
        clock = next((clock for clock in _CLOCKS if _parse(probe, date + clock).count()), None)
        if clock is None:
            break
        is_whole = len(rows) == len(cells)
        times = (
            _parse(cells, date + clock) if is_whole else times.scatter(rows, _parse(cells.gather(rows), date + clock))
        )
    return times
