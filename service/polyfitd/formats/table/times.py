"""A column of text to times in UTC. Day and month are told apart by the data, or by `date_format`."""

import re

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.numbers import without_markers
from polyfitd.numerics.arrays import Array, Mask, spans
from polyfitd.refusal import excerpt
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times import strptime
from polyfitd.schemas.times.grammar import AFTER_DATE, DATES, clock_format, format_pattern
from polyfitd.schemas.times.reader import END, NOT_A_TIME, Microseconds, read_cells

_STEP = 2**15  # cells between looks at the clock
_SAMPLE = 1000
_DIGITS_ONLY = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def read_times(table: Table, options: TableOptions, deadline: Deadline) -> Microseconds | None:
    """(rows,), NOT_A_TIME where x is missing; or None if x is not times."""
    cells = table.cells["x"]
    if isinstance(cells.dtype, pl.Datetime):
        return cells.to_physical().fill_null(NOT_A_TIME).to_numpy()
    if cells.dtype != pl.String or options.date_format == "none":
        return None
    dates = [] if options.time_format else _possible_dates(cells, options)
    if not (dates or options.time_format):
        return None
    cells = without_markers(cells, options)
    if cells.null_count() == len(cells):
        return None
    if name := options.time_format:
        times = _in_given_format(table, cells, name, deadline)
    else:
        name, times = _in_best_spelling(table, cells, dates, deadline)
    if (is_bad := (times == NOT_A_TIME) & cells.is_not_null().to_numpy()).any():
        fix = "Correct it, set `date_format`, or list it in `na_values`."
        table.reject(
            "x",
            pl.Series(is_bad),
            lambda row: f"{excerpt(cells[row])} is not a time in the format {excerpt(name)}. {fix}",
        )
    return times


def refuse_dates_as_numbers(table: Table, x: Array) -> None:
    """As numbers, 20240131 and 20240201 are 70 days apart."""
    sample = x[:: len(x) // _SAMPLE + 1]
    if not np.fmax.reduce(sample, initial=0) >= 190001:
        return
    sample = sample[np.isfinite(sample)]
    digits = len(f"{sample[len(sample) // 2]:.0f}") if len(sample) else 0
    if digits not in _DIGITS_ONLY:
        return
    name, years = _DIGITS_ONLY[digits], sample / 10 ** (digits - 4)
    likely = sample[(years >= 1900) & (years < 2100) & (sample % 1 == 0)]
    times, _ = read_cells("".join(f"{number:.0f}{END}" for number in likely).encode(), (str(format_pattern(name)),))
    if (is_date := times != NOT_A_TIME).sum() >= 0.9 * len(sample):  # a mistyped date does not make them numbers
        first = likely[is_date.argmax()]
        raise table.refusal(
            "x",
            int((x == first).argmax()),
            f"{first:.0f} may be a date or a number. "
            f"Set `date_format` to {name} for dates (in a URL, % is %25), or to none for numbers.",
        )


def _possible_dates(cells: pl.Series, options: TableOptions) -> list[str]:
    """The spellings that the first cell with a digit begins with, which spares a column of numbers the work."""
    for part in cells.head(_SAMPLE), cells:
        known = without_markers(part, options)
        if len(known := known.filter(known.str.contains(r"\d"))):
            return [name for name, date in DATES.items() if re.match(rf"{date}(?!\d)", known[0].lower())]
    return []


def _read(cells: pl.Series, pattern: str, deadline: Deadline) -> tuple[Microseconds, Mask]:
    """No cell may hold END: both readers refuse NUL characters."""
    times, is_cut = np.empty(len(cells), np.int64), np.empty(len(cells), bool)
    for span in spans(len(cells), deadline, _STEP):
        part = cells[span].fill_null("") if cells.null_count() else cells[span]
        times[span], is_cut[span] = read_cells(part.str.join(END).cast(pl.Binary).item() + END.encode(), (pattern,))
    return times, is_cut


def _in_best_spelling(table: Table, cells: pl.Series, dates: list[str], deadline: Deadline) -> tuple[str, Microseconds]:
    readings = {name: _read(cells, DATES[name] + AFTER_DATE, deadline) for name in dates}
    unread = {name: np.count_nonzero(times == NOT_A_TIME) for name, (times, _) in readings.items()}
    best = min(dates, key=unread.__getitem__)
    times, table.is_cut = readings.pop(best)
    for name, (other, _) in readings.items():
        if (
            unread[name] == unread[best]
            and (differs := (other != times) & (other != NOT_A_TIME) & (times != NOT_A_TIME)).any()
        ):
            row = int(differs.argmax())
            clock = clock_format(best, cells[row])
            raise table.refusal(
                "x",
                row,
                f"{excerpt(cells[row])} may be day first or month first, and no row settles it. "
                f"Set `date_format` to {best}{clock} or {name}{clock} (in a URL, % is %25 and a space %20).",
            )
    return best, times


def _in_given_format(table: Table, cells: pl.Series, date_format: str, deadline: Deadline) -> Microseconds:
    is_given = cells.is_not_null().to_numpy()
    try:
        date_format = strptime.checked_format(date_format)
    except ValueError as error:
        raise table.refusal("x", int(is_given.argmax()), str(error)) from None
    if pattern := format_pattern(date_format):
        times, table.is_cut = _read(cells, pattern, deadline)
    else:
        times = np.full(len(cells), NOT_A_TIME)
    for row in map(int, np.flatnonzero(is_given & (times == NOT_A_TIME))):
        deadline.check()
        times[row] = strptime.read_one(cells[row], date_format)
        if times[row] == NOT_A_TIME and "group" not in table.cells:
            return times  # one bad cell fails the request
    if strptime.directives(date_format) & set("yx"):
        times = strptime.closest_centuries(times)
    if period := strptime.period(date_format):
        _refuse_restart(table, times, period)
    return times


def _refuse_restart(table: Table, times: Microseconds, period: int) -> None:
    rows = np.flatnonzero(times != NOT_A_TIME)
    series = np.zeros(len(rows))
    if "group" in table.cells:
        series = table.cells["group"].to_physical().rank("dense").fill_null(0).to_numpy()[rows]
        rows, series = rows[series.argsort(kind="stable")], np.sort(series)
    steps = np.diff(times[rows]) * (series[1:] == series[:-1])
    direction = -1 if np.sign(steps).sum() < 0 and len(steps) > 1 else 1  # some files put the newest row first
    if (falls := direction * steps < -period // 2).any():
        raise table.refusal(
            "x",
            int(rows[falls.argmax() + 1]),
            "the times start again, and there is no date or year to place them by. Add the whole date.",
        )
