"""Which format a body is in, and which the caller wants back."""

import re
from collections.abc import Sequence
from functools import lru_cache

from polyfitd.formats.charset import codec_name
from polyfitd.formats.mistaken_bodies import TABLE_COMMAND
from polyfitd.refusal import Refusal, excerpt, invalid

ARROW = "application/vnd.apache.arrow.stream"
TEXT_TABLES = ("text/csv", "text/tab-separated-values", "text/plain")
REPLY_TYPES = {"json": "application/json", "csv": "text/csv", "png": "image/png", "svg": "image/svg+xml"}

_READ_AS_JSON = ("", "application/json", "application/x-www-form-urlencoded")  # the last is curl's -d


@lru_cache(maxsize=64)
def body_format(content_type: str, takes_tables: bool) -> str:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type in _READ_AS_JSON or media_type.endswith("+json"):
        return "json"
    if not takes_tables:
        fix = "This route takes only application/json."
    elif media_type in TEXT_TABLES:
        return "text"
    elif media_type == ARROW:
        return "arrow"
    elif media_type.startswith("multipart/"):
        fix = f"Send the file as the whole body, not as a form (curl -F): {TABLE_COMMAND}"
    elif "spreadsheet" in media_type or "excel" in media_type:
        fix = f"Save the workbook as CSV, and send that: {TABLE_COMMAND}"
    else:
        fix = f"Send application/json, {ARROW} or text/csv: {TABLE_COMMAND}"
    raise Refusal("unsupported_media_type", f"The Content-Type {excerpt(media_type, 80)} is not read. {fix}")


@lru_cache(maxsize=64)
def body_charset(content_type: str) -> str | None:
    """Python's name for the charset that the Content-Type declares."""
    found = re.search(r'(?i);\s*charset\s*=\s*"?([^";\s]+)', content_type)
    return codec_name(found[1]) if found else None


def reply_format(asked: str | None, accept: str, offered: tuple[str, ...]) -> str:
    """`?format=` overrides Accept."""
    if asked is None:
        return _negotiate(accept, offered)
    if asked not in REPLY_TYPES:
        raise invalid("/format", f"`format` should be one of {', '.join(offered)}, not {excerpt(asked)}.")
    if asked not in offered:
        raise _not_acceptable(f"format={asked}", offered)
    return asked


@lru_cache(maxsize=64)
def _negotiate(accept: str, offered: tuple[str, ...]) -> str:
    qualities = {}
    for entry in (accept.lower().replace(" ", "") or "*/*").split(","):
        media_range, *parameters = entry.split(";")
        quality = next((parameter[2:] for parameter in parameters if parameter.startswith("q=")), "1")
        qualities[media_range] = float(quality) if quality.replace(".", "", 1).isdecimal() else 1.0

    def preference(name: str) -> tuple[float, int]:
        media_type = REPLY_TYPES[name]
        ranges = (media_type, media_type.partition("/")[0] + "/*", "*/*")
        return next(
            ((qualities[each], -vagueness) for vagueness, each in enumerate(ranges) if each in qualities), (0.0, 0)
        )

    best = max(offered, key=preference)
    if not preference(best)[0]:
        raise _not_acceptable(f"Accept: {excerpt(accept, 80)}", offered)
    return best


def _not_acceptable(asked: str, offered: Sequence[str]) -> Refusal:
    types = ", ".join(REPLY_TYPES[name] for name in offered)
    return Refusal("not_acceptable", f"This route cannot answer {asked}. Ask for one of: {types}.")
