"""Which format a body is in, and which the caller wants back."""

import re
from collections.abc import Sequence
from functools import lru_cache

from polyfitd.formats.charset import codec_name
from polyfitd.formats.recognition import CONTAINERS, KINDS_BY_TYPE
from polyfitd.refusal import Refusal, excerpt, invalid

FORM = "multipart/form-data"
TEXT_TABLES = ("text/csv", "text/tab-separated-values", "text/plain")
REPLY_TYPES = {"json": "application/json", "csv": "text/csv", "png": "image/png", "svg": "image/svg+xml"}
REPLY_TYPES |= {name: CONTAINERS[name][1] for name in ("arrow", "parquet")}

_READ_AS_JSON = ("", "application/json", "application/x-www-form-urlencoded")  # the last is curl's -d


def bare_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=64)
def body_format(content_type: str, takes_tables: bool) -> str:
    media_type = bare_type(content_type)
    if media_type in _READ_AS_JSON or media_type.endswith("+json"):
        return "json"
    if not takes_tables:
        fix = "This route takes only application/json."
    elif media_type in TEXT_TABLES:
        return "text"
    elif media_type in KINDS_BY_TYPE:
        return KINDS_BY_TYPE[media_type]
    elif media_type == FORM:
        return "form"
    else:
        fix = "Send JSON, CSV, .xlsx, Parquet or Arrow with its own type, or in a form: curl -F file=@data.csv"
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
