"""Every spelling of a time, as patterns whose named groups are the fields that `reader` adds up.

The patterns are in lower case, and say only where digits stand: `reader` checks their values.
"""

import re

MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _whole_or_short(names: str) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names.split())


_OFFSET = r"(?P<sign>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d)(?::?(?P<zone_second>\d\d))?)?"
_DIRECTIVES = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<short_year>\d\d)",
    "%m": r"(?P<month>\d\d?)",
    "%d": r"(?P<day>\d\d?)",
    "%H": r"(?P<hour>\d\d?)",
    "%I": r"(?P<hour_of_12>\d\d?)",
    "%M": r"(?P<minute>\d\d?)",
    "%S": r"(?P<second>\d\d?)",
    "%f": r"(?P<fraction>\d+)",
    "%p": r"(?P<half>[ap])m",
    "%z": f"(?:z|{_OFFSET})",
    **dict.fromkeys(("%B", "%b"), f"(?P<month_name>{_whole_or_short(MONTHS)})"),
    **dict.fromkeys(("%A", "%a"), f"(?:{_whole_or_short(_WEEKDAYS)})"),
}


def format_pattern(date_format: str) -> str | None:
    """The pattern of a strptime format, or None if it has a digit or a directive that only strptime reads."""
    parts = re.findall(r"%.?|\s+|.", date_format)
    if any(part.isdigit() or (part[0] == "%" and part not in _DIRECTIVES) for part in parts):
        return None
    return "".join(_DIRECTIVES.get(part) or (r"\s+" if part.isspace() else re.escape(part.lower())) for part in parts)


def _spelled(*formats: str) -> dict[str, str]:
    return {date_format: str(format_pattern(date_format)) for date_format in formats}


# Each date under the name that messages give it. None reads a bare number.
_ISO_DATES = {
    **_spelled("%Y-%m-%d"),
    "%Y-%m": r"(?P<year>\d{4})-(?P<month>\d\d)$",
    "%Y%m%d": r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t)",
    "%G-W%V-%u": r"(?P<year>\d{4})-?w(?P<week>\d\d)(?:-?(?P<weekday>\d))?",
}
DATES = _ISO_DATES | _spelled(
    *("%Y/%m/%d", "%Y.%m.%d"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d-%B-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"),
)

# Only seconds take a fraction: 12:30.5 is half a minute in ISO 8601, but minutes and seconds in a spreadsheet.
_CLOCK = (
    r"(?P<hour>\d\d?)(?:(?P<colon>:?)(?P<minute>\d\d?)(?:(?P=colon)(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])m)?"
)
_ZONE = f"(?: ?(?:z|utc|{_OFFSET}))?"
_HAS_COLON = r"(?=\d\d?:)"
_JOINT = rf"(?:t(?=(?:\d\d)+(?!\d))|[t ] *{_HAS_COLON})"
# A zone may follow a bare date, but not with a minus: 2024-01-01-05:00 may be five o'clock.
AFTER_DATE = rf"(?:{_JOINT}{_CLOCK}|(?![- ])){_ZONE}"

ISO_8601 = tuple(date + AFTER_DATE for date in _ISO_DATES.values())


def _any_time() -> str:
    """Also what needs `date_format`: two-digit years, months in other languages, zones' names and bare clocks."""
    short = (date.replace(_DIRECTIVES["%Y"], r"\d\d") for name, date in DATES.items() if name.endswith("%Y"))
    dates = "|".join((*DATES.values(), *short)).replace(_DIRECTIVES["%B"], "[a-z]{3,9}")
    pattern = f"(?:(?:{dates}){AFTER_DATE}|{_HAS_COLON}{_CLOCK}{_ZONE})(?: [a-z]{{2,3}}t)?"
    return re.sub(r"\?P<\w+>", "?:", pattern.replace("(?P=colon)", ":?"))


ANY_TIME = _any_time()


def clock_format(date: str, cell: str) -> str:
    """The strptime format of what follows the date in a cell that reads as `DATES[date] + AFTER_DATE`."""
    found = re.search(f"(?:{DATES[date]})(.*)", cell, re.IGNORECASE)
    clock = re.sub(r"(?i)(?:z|[-+][\d:]+)$", "%z", found.groups()[-1] if found else "")
    clock, has_half = re.subn("(?i)[ap]m", "%p", clock)
    for directive in "%I" if has_half else "%H", "%M", "%S", "%f":
        clock = re.sub(r"\d+", directive, clock, count=1)
    return clock
