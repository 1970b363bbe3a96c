"""Text in any encoding to UTF-8. Bytes that cannot be decoded are refused: replaced, they would merge names."""

import codecs
import math
from typing import Literal

from polyfitd.refusal import Refusal, excerpt

_UNDECLARED = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")  # Python's own codecs


def codec_name(charset: str) -> str:
    try:
        b"0000".decode(charset, "ignore")  # which refuses codecs that are not of text, such as zlib
        if (name := codecs.lookup(charset).name) not in _NOT_CHARSETS:
            return name
    except (LookupError, ValueError):
        pass
    raise Refusal(
        "unsupported_media_type", f"The charset {excerpt(charset)} is not known. Send UTF-8, with charset=utf-8."
    )


def as_utf8(body: bytes, charset: str | None, code: Literal["unreadable_table", "malformed_body"]) -> bytes:
    """Without a byte-order mark. `code` is that of the refusal."""
    if charset in (None, "utf-8") and body.isascii():
        return body
    try:
        return (body.decode(charset) if charset else _undeclared(body)).removeprefix("\ufeff").encode()
    except UnicodeError:
        raise Refusal(
            code,
            f"The body is not text in {charset or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8, "
            "or name its encoding in the Content-Type, as in text/csv; charset=shift_jis.",
        ) from None


def _undeclared(body: bytes) -> str:
    from charset_normalizer import from_bytes

    # With no threshold, any encoding that decodes every byte matches, however little a table looks like prose.
    matches = from_bytes(
        body, cp_isolation=_UNDECLARED, threshold=math.inf, preemptive_behaviour=False, steps=1, chunk_size=32
    )
    if not matches:
        raise UnicodeError
    return str(min(matches, key=lambda match: _UNDECLARED.index(match.encoding)))
