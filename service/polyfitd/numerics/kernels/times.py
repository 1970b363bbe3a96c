"""Cells of text that all have their digits in the same places, to microseconds since 1970."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from polyfitd.numerics.arrays import Indices
from polyfitd.numerics.kernels.compiler import Integers, OutFlags, OutIntegers, array_of, kernel, routine

Bytes = Annotated[NDArray[np.uint8], array_of(np.uint8)]
Fields = Annotated[Indices, array_of(np.int64, 2)]

NOT_A_TIME = -(2**63)  # NaT, as an integer
EARLIEST, LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999  # the years 1 to 9999
_IS_WRONG, YEAR, SHORT_YEAR, MONTH, DAY, WEEK, WEEKDAY, HOUR_OF_12, SECONDS, MICROSECONDS, FINER = range(11)
_ZERO, _BLOCK = ord("0"), 256


@routine
def _first_day(year: int, month: int) -> int:
    """Days from 1970 to the start of the month, which may be 13. Counting from March puts leap days last."""
    if month < 3:
        year, month = year - 1, month + 12
    centuries = int(np.uint32(year) // np.uint32(100))  # unsigned division is the quicker
    return 365 * year + (year >> 2) - centuries + (centuries >> 2) + ((979 * month - 2919) >> 5) - 719_468


@routine
def _time(parts: NDArray[np.int32], cell: int) -> int:
    year, month = parts[YEAR, cell], parts[MONTH, cell]
    if parts[SHORT_YEAR, cell]:
        year = parts[SHORT_YEAR, cell] + 100 * (parts[SHORT_YEAR, cell] < 1969)  # as strptime has it
    days = _first_day(year, month) + parts[DAY, cell] - 1
    if parts[WEEK, cell]:  # week 1 has the year's first Thursday, and day 0 was a Thursday
        thursday = days + -days % 7 + 7 * (parts[WEEK, cell] - 1)
        if thursday >= _first_day(year, 13):
            return NOT_A_TIME
        days = thursday + parts[WEEKDAY, cell] - 4
    elif parts[DAY, cell] > 28 and days >= _first_day(year, month + 1):
        return NOT_A_TIME
    hours = 24 * days + (0 if parts[HOUR_OF_12, cell] == 12 else parts[HOUR_OF_12, cell])
    time = (3600 * hours + parts[SECONDS, cell]) * 1_000_000 + parts[MICROSECONDS, cell]
    return time if EARLIEST <= time <= LATEST else NOT_A_TIME


@routine
def _outline(code: int) -> np.uint8:
    return np.uint8(_ZERO) if np.uint8(code - _ZERO) <= 9 else np.uint8(code)


@kernel
def read_alike(text: Bytes, fields: Fields, unwritten: Integers, times: OutIntegers, is_cut: OutFlags) -> bool:
    """Fill `times` and `is_cut` (n,) from `text` (n * width,); or return False if cells differ in more than digits.

    The parts of a time start as `unwritten` (FINER + 1,), and each row of `fields` adds to one of them:
    (part, start, end, least, greatest, factor), where start and end are the places of its digits.
    """
    width, differs = len(text) // len(times), False
    later = text[width:]
    for place in range(len(later)):
        differs |= _outline(later[place]) != _outline(text[place])
    if differs:
        return False
    # A block of cells at a time, and in it a field at a time, so that the inner loops are long and plain.
    parts, values = np.empty((FINER + 1, _BLOCK), np.int32), np.empty(_BLOCK, np.int32)
    for first in range(0, len(times), _BLOCK):
        count = min(_BLOCK, len(times) - first)
        for part in range(FINER + 1):
            for cell in range(count):
                parts[part, cell] = unwritten[part]
        for field in range(len(fields)):
            for cell in range(count):
                values[cell] = 0
            for place in range(fields[field, 1], fields[field, 2]):
                digits = text[first * width + place :]
                for cell in range(count):  # an unsigned index spares the test for a negative one
                    values[cell] = 10 * values[cell] + digits[np.uint64(cell * width)] - _ZERO
            sums, least, greatest, factor = (
                parts[fields[field, 0]],
                fields[field, 3],
                fields[field, 4],
                fields[field, 5],
            )
            for cell in range(count):
                sums[cell] += factor * values[cell]
                parts[_IS_WRONG, cell] |= (values[cell] < least) | (values[cell] > greatest)
        for cell in range(count):
            times[first + cell] = NOT_A_TIME if parts[_IS_WRONG, cell] else _time(parts, cell)
            is_cut[first + cell] = parts[FINER, cell] > 0
    return True
