"""Many cells of text to times at once.

A cell's shape is its text with every digit as 0. A column has few shapes, so a pattern is matched once for each,
and one compiled loop then reads all the cells of that shape.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from polyfitd.numerics.arrays import Indices, Mask
from polyfitd.numerics.kernels import times as parts
from polyfitd.numerics.kernels.times import EARLIEST as EARLIEST
from polyfitd.numerics.kernels.times import LATEST as LATEST
from polyfitd.numerics.kernels.times import NOT_A_TIME as NOT_A_TIME
from polyfitd.numerics.kernels.times import read_alike
from polyfitd.schemas.times.grammar import MONTHS

TIME = np.dtype("datetime64[us]")
END = "\0"  # follows each cell
TOO_FINE = "times count to the microsecond, which is too coarse for under a second of data. Send x as numbers"
Microseconds = NDArray[np.int64]  # since 1970, in UTC

_LONGEST = 200
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_MONTH_NUMBERS = {name[:3].encode(): number for number, name in enumerate(MONTHS.split(), 1)}

# Each field's part of a time, its least and greatest value, and the factor that it is added with.
_FIELDS = {
    "year": (parts.YEAR, 1, 9999, 1),
    "short_year": (parts.SHORT_YEAR, 0, 99, 1),
    "month": (parts.MONTH, 1, 12, 1),
    "quarter": (parts.MONTH, 1, 4, 3),
    "day": (parts.DAY, 1, 31, 1),
    "week": (parts.WEEK, 1, 53, 1),
    "weekday": (parts.WEEKDAY, 1, 7, 1),
    "hour": (parts.SECONDS, 0, 23, 3600),
    "hour_of_12": (parts.HOUR_OF_12, 1, 12, 1),
    "minute": (parts.SECONDS, 0, 59, 60),
    "second": (parts.SECONDS, 0, 60, 1),  # a leap second counts as the next one
    "days": (parts.HOUR_OF_12, 0, 999_999, 24),  # as seconds they would overflow
    "hours": (parts.SECONDS, 0, 99_999, 3600),
    "minutes": (parts.SECONDS, 0, 999_999, 60),
    "zone_hour": (parts.SECONDS, 0, 23, -3600),
    "zone_minute": (parts.SECONDS, 0, 59, -60),
    "zone_second": (parts.SECONDS, 0, 59, -1),
}


class _Shape(NamedTuple):
    """As `read_alike` takes them."""

    fields: Indices
    unwritten: Indices


def read_cells(text: bytes, patterns: tuple[str, ...]) -> tuple[Microseconds, Mask]:
    """For n cells, each followed by END: their times (n,), and which had digits past the microsecond (n,).

    A cell that no pattern reads, or whose time does not exist, is NOT_A_TIME.
    """
    codes, width = np.frombuffer(text, np.uint8), text.find(0) + 1
    if 0 < width <= _LONGEST and not len(text) % width:  # perhaps one shape, as programs write them
        times, is_cut = np.empty(len(text) // width, np.int64), np.empty(len(text) // width, bool)
        if (shape := _match(text[: width - 1].translate(_TO_SHAPE), patterns)) and read_alike(
            codes, *shape, times, is_cut
        ):
            return times, is_cut
    cells, ends = text.translate(_TO_SHAPE).lower().split(END.encode())[:-1], np.flatnonzero(codes == 0)
    codes, times, is_cut = (
        np.frombuffer(text.lower(), np.uint8),
        np.full(len(cells), NOT_A_TIME),
        np.zeros(len(cells), bool),
    )
    for outline, rows in _rows_of_each(cells):
        if len(outline) < _LONGEST and (shape := _match(outline, patterns)):
            found = np.empty(len(rows), np.int64), np.empty(len(rows), bool)
            read_alike(sliding_window_view(codes, len(outline) + 1)[ends[rows] - len(outline)].ravel(), *shape, *found)
            times[rows], is_cut[rows] = found
    return times, is_cut


def is_too_fine(times: NDArray[np.datetime64], starts: Indices | tuple[int] = (0,)) -> Mask:
    """For each series, whether cutting to the microsecond may have moved a time by over a millionth of their range."""
    ranges = np.fmax.reduceat(times, starts) - np.fmin.reduceat(times, starts)
    is_short: Mask = ranges < np.timedelta64(1, "s")
    return is_short & (np.add.reduceat(~np.isnat(times), starts) > 1)


def _rows_of_each(cells: list[bytes]) -> Iterator[tuple[bytes, Indices]]:
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    kinds = np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))
    order, bounds = kinds.argsort(kind="stable"), [0, *np.bincount(kinds).cumsum().tolist()]
    return ((cell, order[bounds[number] : bounds[number + 1]]) for cell, number in numbers.items())


@lru_cache(maxsize=512)
def _match(outline: bytes, patterns: tuple[str, ...]) -> _Shape | None:
    found = next(filter(None, (re.fullmatch(each.encode(), outline.lower()) for each in patterns)), None)
    if found is None:
        return None
    groups = {name: text for name, text in found.groupdict().items() if text}
    spans = {name: found.span(name) for name in groups if name in _FIELDS}
    if "half" in groups and "hour" in spans:
        spans["hour_of_12"] = spans.pop("hour")
    unwritten = np.zeros(parts.FINER + 1, np.int64)
    unwritten[[parts.YEAR, parts.MONTH, parts.DAY, parts.WEEKDAY]] = (
        1900,
        _MONTH_NUMBERS[groups.get("month_name", b"jan")[:3]],
        1,
        1,
    )
    fields, sign = [], -1 if "minus" in groups else 1
    for name, span in spans.items():
        part, least, greatest, factor = _FIELDS[name]
        if name.startswith("zone"):
            factor *= -1 if groups["sign"] == b"-" else 1
        else:
            factor *= -1 if name == "days" and "days_minus" in groups else sign
        fields.append((part, *span, least, greatest, factor))
        unwritten[part] = {"short_year": 1900, "quarter": -2}.get(name, 0)
    for digit, place in enumerate(range(*found.span("fraction")) if "fraction" in groups else ()):
        part, factor = (parts.MICROSECONDS, sign * 10 ** (5 - digit)) if digit < 6 else (parts.FINER, 1)
        fields.append((part, place, place + 1, 0, 9, factor))
    unwritten[parts.SECONDS] = 12 * 3600 * (groups.get("half") == b"p")
    return _Shape(np.array(fields, np.int64).reshape(-1, 6), unwritten)
