"""Times in a format that the caller gives, with the meaning that Python's strptime gives it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from polyfitd.schemas.times.reader import NOT_A_TIME, TIME, Microseconds

_SHORTHANDS = {"%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%T": "%H:%M:%S", "%R": "%H:%M", "%e": "%d"}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_DAY = 86_400_000_000
# The directives of each field, from the largest down, and the period that it runs through before it starts again.
_PERIODS = {"YyGcx": None, "mbBjUW": 365 * _DAY, "d": 30 * _DAY, "HIX": _DAY, "M": _DAY // 24, "S": _DAY // 1440}


def directives(date_format: str) -> set[str]:
    return set(re.findall("%(.?)", date_format))


def checked_format(date_format: str) -> str:
    """With C's shorthands written out. Raises ValueError if strptime would refuse it, or ignore a part of it."""
    whole = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), date_format)
    letters = [letter for letter in re.findall("%(.?)", whole) if letter != "%"]
    used = set(letters)
    if "Z" in used:
        raise ValueError("%Z would ignore the zone. Write UTC itself in `date_format`, or send offsets and use %z.")
    if "p" in used and "I" not in used:
        raise ValueError("%p has no effect without %I. Write the hour as %I in `date_format`.")
    gives_twice = len(used) < len(letters) or any(len(used & set(same)) > 1 for same in ("Yy", "mbB", "HI"))
    if not used or gives_twice or not used <= set("aAbBcdfGHIjmMpSuUVwWxXyYz"):
        raise ValueError("`date_format` is not a strptime format.")
    return whole


def is_format(date_format: str) -> bool:
    with suppress(ValueError):
        return bool(checked_format(date_format))
    return False


def read_one(cell: str, date_format: str) -> int:
    """Microseconds since 1970, or NOT_A_TIME. It is slow, so it is for the cells that `reader` leaves."""
    with suppress(ValueError, OverflowError, re.error):
        time = datetime.strptime(cell, date_format)
        return (time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC) - _EPOCH) // _MICROSECOND
    return NOT_A_TIME


def period(date_format: str) -> int | None:
    """After how many microseconds times in this format start again; None if they have a year."""
    used = directives(date_format)
    return next((length for letters, length in _PERIODS.items() if used & set(letters)), None)


def closest_centuries(times: Microseconds) -> Microseconds:
    """strptime puts two-digit years in 1969 to 2068. Move the late ones back, if that brings them all closer."""
    dates = times.view(TIME)
    years = dates.astype("datetime64[Y]").view(np.int64)
    present = np.unique(years[times != NOT_A_TIME])
    gaps = np.diff(present)
    if not len(gaps) or gaps.max() <= present[0] + 100 - present[-1]:
        return times
    months = dates.astype("datetime64[M]")
    earlier = months - np.timedelta64(100, "Y")
    moved = earlier + (dates - months)
    moved[moved.astype("datetime64[M]") != earlier] = np.datetime64("NaT", "us")  # 1900 had no 29 February
    return np.where(years > present[gaps.argmax()], moved.view(np.int64), times)
