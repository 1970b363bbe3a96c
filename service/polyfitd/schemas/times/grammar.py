"""Every spelling of a time, as patterns whose named groups are the fields that `reader` adds up.

The patterns are in lower case, and say only where digits stand: `reader` checks their values.
"""

import re

MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _whole_or_short(names: str) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names.split())


_OFFSET = r"(?P<sign>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d)(?::?(?P<zone_second>\d\d))?)?"
_HOURS, _MINUTES = r"(?P<hours>\d{1,5})", r"(?P<minutes>\d{1,6})"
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
    **dict.fromkeys(("%B", "%b"), f"(?P<month_name>{_whole_or_short(MONTHS)}|sept)"),
    **dict.fromkeys(("%A", "%a"), f"(?:{_whole_or_short(_WEEKDAYS)})"),
}


def format_pattern(date_format: str) -> str | None:
    """The pattern of a strptime format, or None if it has a digit or a directive that only strptime reads."""
    parts = re.findall(r"%.?|\s+|.", date_format)
    if any(part.isdigit() or (part[0] == "%" and part not in _DIRECTIVES) for part in parts):
        return None
    pattern = "".join(
        _DIRECTIVES.get(part) or (r"\s+" if part.isspace() else re.escape(part.lower())) for part in parts
    )
    if re.fullmatch(r"(%H:%M(:%S)?|%M:%S)([.,]%f)?", date_format):  # a stopwatch runs past 24 hours and 60 minutes
        return pattern.replace(_DIRECTIVES[parts[0]], _HOURS if parts[0] == "%H" else _MINUTES)
    return pattern


def _spelled(*formats: str) -> dict[str, str]:
    return {date_format: str(format_pattern(date_format)) for date_format in formats}


# Each date under the name that messages give it. None reads a bare number.
_ISO_DATES = {
    **_spelled("%Y-%m-%d"),
    "%Y-%m": r"(?P<year>\d{4})-(?P<month>\d\d)$",
    "%Y%m%d": r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t| \d\d?:)",
    "%G-W%V-%u": r"(?P<year>\d{4})-?w(?P<week>\d\d)(?:-?(?P<weekday>\d))?",
}
_WITH_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d-%B-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"),
)
_DAYS = _ISO_DATES | _spelled("%Y/%m/%d", "%Y.%m.%d", *_WITH_DAYS, *(name.replace("Y", "y") for name in _WITH_DAYS))
_MONTHS_AND_QUARTERS = {
    **{name: f"{date}$" for name, date in _spelled("%B %Y", "%B-%Y", "%B-%y").items()},
    "2022Q3": r"(?P<year>\d{4})[- ]?q(?P<quarter>\d)$",
    "Q3 2022": r"q(?P<quarter>\d)[- ](?P<year>\d{4})$",
}
DATES = _DAYS | _MONTHS_AND_QUARTERS
# What else a date with a two-digit year may be. These are read only when `date_format` asks for them.
RARER_READINGS = {
    **dict.fromkeys(("%d/%m/%y", "%m/%d/%y"), "%y/%m/%d"),
    **dict.fromkeys(("%d-%m-%y", "%m-%d-%y"), "%y-%m-%d"),
    "%d.%m.%y": "%y.%m.%d",
    "%d-%B-%y": "%y-%B-%d",
    "%B-%y": "%B-%d",
}

_FRACTION = r"(?:[.,](?P<fraction>\d+))"
_HALF = "(?:(?: |\u202f)?(?P<half>[ap])\\.?m\\.?)"
# Only seconds take a fraction: 12:30.5 is half a minute in ISO 8601, but minutes and seconds in a spreadsheet.
_CLOCK = rf"(?P<hour>\d\d?)(?:(?P<colon>:?)(?P<minute>\d\d?)(?:(?P=colon)(?P<second>\d\d?){_FRACTION}?)?)?{_HALF}?"
# After the offset, Go writes the zone's name and a reading of the process's own clock. Neither moves the time.
_ZONE = rf"(?: ?(?:z|utc|gmt|{_OFFSET}(?: (?:[a-z]{{3,5}}|[-+]\d\d(?:\d\d)?)(?: m=[-+]\d+\.\d+)?)?))?"
_IS_CLOCK = r"(?=\d\d?(?::| ?[ap]m))"
_JOINT = rf"(?:t(?=(?:\d\d)+(?!\d))|(?:t|,? ) *{_IS_CLOCK})"
# A zone may follow a bare date, but not with a minus: 2024-01-01-05:00 may be five o'clock.
AFTER_DATE = rf"(?:{_JOINT}{_CLOCK}|(?![- ])){_ZONE}"

ISO_8601 = tuple(date + AFTER_DATE for date in _ISO_DATES.values())

# Times with no date. Two fields alone, as in 12:30, are hours and minutes or minutes and seconds.
_TO_SECONDS = rf"{_HOURS}:(?P<minute>\d\d):(?P<second>\d\d){_FRACTION}?"
TWO_FIELDS = rf"(?P<minus>-)?{_MINUTES}:(?P<second>\d\d)"
MINUTES_AND_FRACTION = TWO_FIELDS + _FRACTION
DATELESS = (
    rf"(?P<minus>-)?{_TO_SECONDS}{_ZONE}",
    rf"(?P<days_minus>-)?(?P<days>\d{{1,6}}) days?,? \+?{_TO_SECONDS}",  # as pandas and Python write them
    MINUTES_AND_FRACTION,
    rf"(?=.*[ap]\.?m){_IS_CLOCK}{_CLOCK}",
)


def _any_time() -> str:
    """Also what cannot be read as it is: months in other languages, and zones' names."""
    days = "|".join(_DAYS.values()).replace(_DIRECTIVES["%B"], "[a-z]{3,9}")
    others = "|".join((*_MONTHS_AND_QUARTERS.values(), *DATELESS, TWO_FIELDS, _IS_CLOCK + _CLOCK + _ZONE))
    pattern = f"(?:(?:{days}){AFTER_DATE}|{others})(?: [a-z]{{2,3}}t)?"
    return re.sub(r"\?P<\w+>", "?:", pattern.replace("(?P=colon)", ":?"))


ANY_TIME = _any_time()
# The last run of fields with colons; or after a date, as file names have it, 10-30-00, 10.30 or 103000.
_CLOCK_IN_CELL = re.compile(
    r"(?<!\d)\d\d?(:\d\d?){1,2}([.,]\d+|:\d{3})?(?!.*\d:\d\d:)|(?<=\d[T _])(\d\d([-.]\d\d){1,2}|\d{6})$"
)


def formats_of(cell: str) -> list[str]:
    """The strptime formats that the cell's shape suggests. Some may not read it: try them."""
    shape = cell.replace("%", "%%")
    if clock := _CLOCK_IN_CELL.search(shape):
        rest, has_half = re.subn(r"(?i)(?<![a-z])[ap]m\b", "%p", shape[clock.end() :], count=1)
        fields = clock[0]
        for directive in "%I" if has_half else "%H", "%M", "%S", "%f":
            fields = re.sub(r"\d+" if directive == "%f" else r"\d\d?", directive, fields, count=1)
        shape = shape[: clock.start()] + fields + re.sub(r"Z$|[-+]\d\d:?\d\d\b", "%z", rest, count=1)
    for directive in "%b", "%a":
        shape = re.sub(rf"(?i)(?<![a-z%]){_DIRECTIVES[directive]}(?![a-z])", directive, shape, count=1)
    shape = re.sub(r"\d{4}", "%Y", re.sub(r"(?<!\d)\d{8}(?!\d)", "%Y%m%d", shape), count=1)
    if shape == "%H:%M":
        return [shape, "%M:%S"]
    left = len(re.findall(r"\d+", shape))
    orders = ("ymd",) if re.match(r"%Y\W\d", shape) else ("dmy", "mdy", "ymd")
    known = {"y": "%Y" in shape, "m": "%b" in shape or "%m" in shape, "d": "%d" in shape}
    # An unknown word may be the month, as in 1 Mai 2024, so no field is taken to be absent beside one.
    absent = "" if not known["m"] and re.search(r"(?<!%)[^\W\d_]{3}", shape) else "yd"
    formats = []
    for order in *orders, *(order.replace(letter, "") for letter in absent for order in orders):
        if len(letters := [letter for letter in order if not known[letter]]) == left:
            formats.append(re.sub(r"\d+", "%{}", shape.replace("{", "{{").replace("}", "}}")).format(*letters))
    return list(dict.fromkeys(formats)) if left else [shape]
