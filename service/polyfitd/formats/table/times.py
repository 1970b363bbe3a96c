"""A column of text to times in UTC, or to seconds where it has no dates.

Day and month are told apart by the data, or by `date_format`.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote

import numpy as np
import polars as pl

from polyfitd.deadline import Deadline
from polyfitd.formats.table.columns import Table
from polyfitd.formats.table.numbers import read_numbers, without_markers
from polyfitd.numerics.arrays import Array, Mask, spans
from polyfitd.refusal import excerpt
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.table import TableOptions
from polyfitd.schemas.times import grammar, strptime
from polyfitd.schemas.times.grammar import AFTER_DATE, DATES, format_pattern
from polyfitd.schemas.times.reader import EARLIEST, END, LATEST, NOT_A_TIME, TIME, Microseconds, read_cells

_STEP = 2**15  # cells between looks at the clock
_SAMPLE = 1000
_DIGITS_ONLY = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
UNIX_TICKS = {"unix": 1_000_000, "unix_ms": 1000}  # in microseconds
_DAY = 86_400_000_000
_NO_DATE = -25_567 * _DAY  # 1900-01-01, where a time with no date is read
_TIME_LIKE = re.compile(r"(?i)\d[:/]\d|\d-\d+-\d|\dq|[a-z]{3}\W*\d|\d\W*[a-z]{3}")
_IN_ISO_8601 = "Write the times in ISO 8601, such as 2024-01-31T12:30:00+01:00"
_LONGEST_ADVISED = 60  # a longer cell's format would be too long for `date_format`


def read_times(table: Table, options: TableOptions, deadline: Deadline) -> Positions | None:
    """x (rows,) as TIME, or as seconds if it has no dates; or None if it is plain numbers."""
    cells, name = table.cells["x"], options.time_format
    if isinstance(cells.dtype, pl.Datetime):
        return cells.to_physical().fill_null(NOT_A_TIME).to_numpy().view(TIME)
    first = _first_with_digit(cells, options) if cells.dtype == pl.String else ""
    if name in UNIX_TICKS:
        if _TIME_LIKE.search(first):
            fix = _fix(without_markers(cells, options), first, deadline)
            raise table.refusal("x", _row_of(cells, first), f"{excerpt(first)} is not a Unix time. {fix}.")
        return _from_unix(table, read_numbers(table, ["x"], options)["x"], UNIX_TICKS[name]).view(TIME)
    if cells.dtype != pl.String or options.date_format == "none":
        return None
    dates = [] if name else [each for each, date in DATES.items() if re.match(rf"{date}(?!\d)", first.lower())]
    if not (name or dates or _TIME_LIKE.search(first)):
        return None
    if len(dates) == 1 and not options.na_values and (cells.str.len_bytes() == len(first)).all():
        # As programs write them. If all are read, there were no blanks or markers to look for.
        _, times = _in_best_spelling(table, cells, dates, deadline)
        if _count_unread(times) == cells.null_count():
            return times.view(TIME)
    cells = without_markers(cells, options)
    if cells.null_count() == len(cells):
        return None
    if name:
        times = _in_given_format(table, cells, name, deadline)
    elif dates:
        name, times = _in_best_spelling(table, cells, dates, deadline)
    elif any(re.fullmatch(each, first.lower()) for each in (*grammar.DATELESS, grammar.TWO_FIELDS)):
        return _seconds(table, cells, deadline)
    elif formats := _working_formats(cells, first, deadline):
        detail = f"{excerpt(first)} looks like a time. Set {_settings(formats)}."
        raise table.refusal("x", _row_of(cells, first), detail)
    else:
        return None
    _reject_unread(table, cells, times, f"a time in the format {excerpt(name)}", deadline)
    return times.view(TIME)


def _row_of(cells: pl.Series, cell: str) -> int:
    return int((cells.str.strip_chars() == cell).arg_true()[0])


def _fix(cells: pl.Series, cell: str, deadline: Deadline, otherwise: str = _IN_ISO_8601) -> str:
    formats = _working_formats(cells, cell, deadline)
    return f"Set {_settings(formats)}" if formats else otherwise


def _settings(formats: Iterable[str]) -> str:
    return " or ".join(f"date_format={quote(each, safe='/:')}" for each in formats)


def _working_formats(cells: pl.Series, cell: str, deadline: Deadline) -> list[str]:
    """Those made from the cell that read the whole column."""
    formats = []
    for each in grammar.formats_of(cell) if len(cell) <= _LONGEST_ADVISED else ():
        if strptime.is_format(each) and _reads_all(cells, each, deadline):
            formats.append(each)
    return formats


def _reads_all(cells: pl.Series, date_format: str, deadline: Deadline) -> bool:
    pattern = format_pattern(date_format)
    return pattern is not None and _count_unread(_read(cells, deadline, pattern)[0]) == cells.null_count()


def _count_unread(times: Microseconds) -> int:
    return int(np.count_nonzero(times == NOT_A_TIME))


def _reject_unread(table: Table, cells: pl.Series, times: Microseconds, expected: str, deadline: Deadline) -> None:
    if _count_unread(times) > cells.null_count():
        is_bad = pl.Series(times == NOT_A_TIME) & cells.is_not_null()
        edit = "Write it like the others, or list it in `na_values`" if (times != NOT_A_TIME).any() else _IN_ISO_8601
        fix = _fix(cells, cells[is_bad.arg_true()[0]], deadline, edit)
        table.reject("x", is_bad, lambda row: f"{excerpt(cells[row])} is not {expected}. {fix}.")


def _from_unix(table: Table, numbers: Array, tick: int) -> Microseconds:
    is_known = (numbers >= EARLIEST / tick) & (numbers < LATEST / tick)
    if (is_outside := ~is_known & ~np.isnan(numbers)).any():
        are_milliseconds = np.nanmax(abs(numbers)) < LATEST / 1000 and is_outside.sum() >= is_known.sum()
        fix = "For milliseconds, set date_format=unix_ms" if are_milliseconds else "Correct it, or its unit"
        table.reject(
            "x", pl.Series(is_outside), lambda row: f"{numbers[row]:.15g} is outside the years 1 to 9999. {fix}."
        )
    fraction, whole = np.modf(np.where(is_known, numbers, 0))  # apart, so that the product below is exact
    microseconds = np.rint(fraction * tick)
    table.is_cut = abs(fraction - microseconds / tick) > np.spacing(abs(whole) + 1)
    return np.where(is_known, whole.astype(np.int64) * tick + microseconds.astype(np.int64), NOT_A_TIME)


def _seconds(table: Table, cells: pl.Series, deadline: Deadline) -> Array:
    """Since midnight, or since a stopwatch started."""
    table.readings["time format"] = "clock"
    times, is_cut = _read(cells, deadline, *grammar.DATELESS)
    if _count_unread(times) > cells.null_count():
        in_minutes, _ = _read(cells, deadline, grammar.TWO_FIELDS)
        if (is_short := in_minutes != NOT_A_TIME).any():
            row, others = int(is_short.argmax()), cells.filter(times != NOT_A_TIME)
            # Only a fraction, as in 12:30.5, settles it: beside 12:30:15, the seconds may have been left out.
            if not len(others) or not others.str.contains(f"^{grammar.MINUTES_AND_FRACTION}$").all():
                is_plain = not len(others) and not cells.str.starts_with("-").any()
                fix = f"Set {_settings(('%H:%M', '%M:%S'))}" if is_plain else "Write every cell as h:mm:ss"
                raise table.refusal(
                    "x", row, f"{excerpt(cells[row])} may be hours and minutes, or minutes and seconds. {fix}."
                )
            times = np.where(is_short, in_minutes, times)
    _reject_unread(table, cells, times, "a clock or elapsed time", deadline)
    if not cells.str.contains("(?i)day|^-|^[0-9]+:[0-9]+[.,]").any():  # which no clock writes
        _refuse_restart(table, times, _DAY)
    elif cells.str.contains(r"^\d+:\d+([.,]\d+)?$").all():  # a spreadsheet's mm:ss.0 hides the hours
        _refuse_restart(table, times, _DAY // 24)
    seconds = np.where(times == NOT_A_TIME, np.nan, (times - _NO_DATE) / 1e6)
    if is_cut.any():
        finer = ("0.000000" + cells.str.extract(r"[.,][0-9]{6}([0-9]+)")).cast(pl.Float64).fill_null(0).to_numpy()
        seconds += np.where(cells.str.contains(r"^-\d+:").fill_null(False).to_numpy(), -finer, finer)
    return seconds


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
            f"Set {_settings([name])} for dates, or date_format=none for numbers.",
        )


def _first_with_digit(cells: pl.Series, options: TableOptions) -> str:
    """It shows the spelling, which spares a column of numbers the work."""
    for part in cells.head(_SAMPLE), cells:
        known = without_markers(part, options)
        if len(known := known.filter(known.str.contains(r"\d"))):
            return str(known[0])
    return ""


def _read(cells: pl.Series, deadline: Deadline, *patterns: str) -> tuple[Microseconds, Mask]:
    """No cell may hold END: both readers refuse NUL characters."""
    times, is_cut = np.empty(len(cells), np.int64), np.empty(len(cells), bool)
    for span in spans(len(cells), deadline, _STEP):
        part = cells[span].fill_null("") if cells.null_count() else cells[span]
        times[span], is_cut[span] = read_cells(part.str.join(END).cast(pl.Binary).item() + END.encode(), patterns)
    return times, is_cut


def _in_best_spelling(table: Table, cells: pl.Series, dates: list[str], deadline: Deadline) -> tuple[str, Microseconds]:
    readings = {name: _read(cells, deadline, DATES[name] + AFTER_DATE) for name in dates}
    unread = {name: _count_unread(times) for name, (times, _) in readings.items()}
    best = min(dates, key=unread.__getitem__)
    times, table.is_cut = readings.pop(best)
    table.readings["time format"] = best
    rivals = {name: other for name, (other, _) in readings.items() if unread[name] == unread[best]}
    if "%y" in best:
        times = strptime.closest_centuries(times)
        rivals = {name: strptime.closest_centuries(other) for name, other in rivals.items()}
        rivals |= _rarer_reading(cells, times, best, deadline)
    differs = {name: (other != times) & (other != NOT_A_TIME) & (times != NOT_A_TIME) for name, other in rivals.items()}
    if names := [name for name in rivals if differs[name].any()]:
        row = int(differs[names[0]].argmax())
        # The whole cell's format, unless the clock is written in several ways: a date's format takes any clock.
        whole = _working_formats(cells, cells[row], deadline)
        formats = (next((each for each in whole if each.startswith(name)), name) for name in (best, *names))
        is_of_year = grammar.RARER_READINGS.get(best) == names[0]
        doubt = "may not end in its year" if is_of_year else "may be day first or month first"
        raise table.refusal(
            "x", row, f"{excerpt(cells[row])} {doubt}, and no row settles it. Set {_settings(formats)}."
        )
    return best, times


def _rarer_reading(cells: pl.Series, times: Microseconds, name: str, deadline: Deadline) -> dict[str, Microseconds]:
    """Kept if it puts the rows closer together: 24/01/15 and 24/01/16 are more likely a day apart than a year."""
    if not (rarer := grammar.RARER_READINGS.get(name)):
        return {}
    other = strptime.closest_centuries(_read(cells, deadline, f"{format_pattern(rarer)}{AFTER_DATE}")[0])
    if "%y" in rarer and _count_unread(other) > _count_unread(times):  # with no year, 29 February is unread
        return {}
    in_both = (times != NOT_A_TIME) & (other != NOT_A_TIME)
    usual_path, rarer_path = (abs(np.diff(each[in_both])).sum(dtype=float) for each in (times, other))
    return {rarer: other} if rarer_path < 0.9 * usual_path else {}


def _in_given_format(table: Table, cells: pl.Series, date_format: str, deadline: Deadline) -> Microseconds:
    is_given = cells.is_not_null().to_numpy()
    try:
        date_format = strptime.checked_format(date_format)
    except ValueError as error:
        row = int(is_given.argmax())
        raise table.refusal("x", row, f"{error} {_fix(cells, cells[row], deadline)}.") from None
    if pattern := format_pattern(date_format):
        is_date = date_format in DATES or date_format in grammar.RARER_READINGS.values()
        times, table.is_cut = _read(cells, deadline, pattern + AFTER_DATE * is_date)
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
    if period in (_DAY, _DAY // 24) and times.max() > _NO_DATE + period:
        return  # they count on, as a stopwatch does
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
            "the times start again, and there is no date or year to place them by. Add the whole date, "
            "or sort the rows if they are only out of order.",
        )
