"""Many cells of text to times at once.

A cell's shape is its text with every digit as 0. A column has few shapes, so a pattern is matched once for each,
and the fields of all the cells of that shape are then one product of their digits with a matrix of place values.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from polyfitd.numerics.arrays import Indices, Mask
from polyfitd.schemas.times.grammar import MONTHS

TIME = np.dtype("datetime64[us]")
NOT_A_TIME = -(2**63)  # NaT, as an integer
EARLIEST, LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999  # the years 1 to 9999
END = "\0"  # follows each cell
TOO_FINE = "times count to the microsecond, which is too coarse for under a second of data. Send x as numbers"
Microseconds = NDArray[np.int64]  # since 1970, in UTC

_LONGEST = 200
_BLOCK = 2048  # cells whose digits fit the processor's cache
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_MONTH_NUMBERS = {name[:3].encode(): number for number, name in enumerate(MONTHS.split(), 1)}
_MONTH_STARTS = np.arange("0000-01", "10010-01", dtype="datetime64[M]").astype("datetime64[D]").view(np.int64)

# Each field's least and greatest value, and its value when it is not written.
_FIELDS = {
    "year": (1, 9999, 1900),
    "short_year": (0, 99, 0),
    "month": (1, 12, 1),
    "day": (1, 31, 1),
    "week": (1, 53, 1),
    "weekday": (1, 7, 1),
    "hour": (0, 23, 0),
    "hour_of_12": (1, 12, 12),
    "minute": (0, 59, 0),
    "second": (0, 60, 0),  # a leap second counts as the next one
    "fraction": (0, 999_999, 0),
    "finer": (0, 9 * _LONGEST, 0),  # the sum of the digits past the microsecond
    "zone_hour": (0, 23, 0),
    "zone_minute": (0, 59, 0),
    "zone_second": (0, 59, 0),
}


@dataclass(frozen=True, slots=True)
class _Shape:
    fields: list[str]  # those written in digits
    place_values: NDArray[np.float32]  # (fields, characters); float32 holds six digits exactly
    limits: NDArray[np.int32]  # (2, fields, 1)
    unwritten: dict[str, int]
    half: bytes | None  # a or p
    is_west: bool


def read_cells(text: bytes, patterns: tuple[str, ...]) -> tuple[Microseconds, Mask]:
    """For n cells, each followed by END: their times (n,), and which had digits past the microsecond (n,).

    A cell that no pattern reads, or whose time does not exist, is NOT_A_TIME.
    """
    codes, outlines, end = np.frombuffer(text, np.uint8), text.translate(_TO_SHAPE), END.encode()
    width = text.find(end) + 1
    if width and outlines == outlines[:width] * (count := len(text) // width):  # one shape, as programs write them
        times, is_cut = np.full(count, NOT_A_TIME), np.zeros(count, bool)
        if width <= _LONGEST and (shape := _match(outlines[: width - 1], patterns)):
            times[:], is_cut[:] = _add_up(shape, codes.reshape(count, width)[:, :-1])
        return times, is_cut
    cells, ends = outlines.lower().split(end)[:-1], np.flatnonzero(codes == 0)
    times, is_cut = np.full(len(cells), NOT_A_TIME), np.zeros(len(cells), bool)
    for outline, rows in _rows_of_each(cells):
        if len(outline) < _LONGEST and (shape := _match(outline, patterns)):
            characters = sliding_window_view(codes, len(outline))[ends[rows] - len(outline)]
            times[rows], is_cut[rows] = _add_up(shape, characters)
    return times, is_cut


def is_too_fine(times: NDArray[np.datetime64]) -> bool:
    """Whether cutting these to the microsecond may have moved one by over a millionth of their range."""
    known = times[~np.isnat(times)]
    return len(known) > 1 and bool(known.max() - known.min() < np.timedelta64(1, "s"))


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
    if len(groups.get("fraction", b"")) > 6:
        start, end = spans["fraction"]
        spans["fraction"], spans["finer"] = (start, start + 6), (start + 6, end)
    place_values = np.zeros((len(spans), len(outline)), np.float32)
    for row, (name, (start, end)) in zip(place_values, spans.items(), strict=True):
        digits = 6 if name == "fraction" else end - start
        row[start:end] = 1 if name == "finer" else [10 ** (digits - 1 - place) for place in range(end - start)]
    unwritten = {name: default for name, (_, _, default) in _FIELDS.items()}
    if "month_name" in groups:
        unwritten["month"] = _MONTH_NUMBERS[groups["month_name"][:3]]
    limits = np.array([_FIELDS[name][:2] for name in spans], np.int32).T.reshape(2, -1, 1)
    return _Shape(list(spans), place_values, limits, unwritten, groups.get("half"), groups.get("sign") == b"-")


def _add_up(shape: _Shape, codes: NDArray[np.uint8]) -> tuple[Microseconds, Mask]:
    """`codes` is (cells, characters). A result that is the same for every cell may be a scalar."""
    written = np.empty((len(shape.fields), len(codes)), np.int32)
    for start in range(0, len(codes), _BLOCK):
        digits = (codes[start : start + _BLOCK] - ord("0")).astype(np.float32)
        written[:, start : start + _BLOCK] = shape.place_values @ digits.T
    exists = ((written >= shape.limits[0]) & (written <= shape.limits[1])).all(axis=0)
    field: dict[str, Any] = shape.unwritten | dict(zip(shape.fields, written, strict=True))

    year = field["year"]
    if "short_year" in shape.fields:
        year = field["short_year"] + np.where(field["short_year"] < 69, 2000, 1900)  # as strptime has it
    month = 12 * year + field["month"] - 1
    days = _MONTH_STARTS[month] + (field["day"] - 1)
    if "week" in shape.fields:  # week 1 has the year's first Thursday, and day 0 was a Thursday
        thursday = days + -days % 7 + 7 * (field["week"] - 1)
        exists &= thursday < _MONTH_STARTS[month + 12]
        days = thursday + field["weekday"] - 4
    else:
        exists &= days < _MONTH_STARTS[month + 1]

    hour = field["hour"] + (field["hour_of_12"] % 12 + 12 * (shape.half == b"p"))
    zone = 3600 * field["zone_hour"] + 60 * field["zone_minute"] + field["zone_second"]
    seconds = 3600 * hour + 60 * field["minute"] + field["second"] + (zone if shape.is_west else -zone)
    times = (86400 * days + seconds) * 1_000_000 + field["fraction"]
    exists &= (times >= EARLIEST) & (times <= LATEST)
    return times if exists.all() else np.where(exists, times, NOT_A_TIME), field["finer"] > 0
