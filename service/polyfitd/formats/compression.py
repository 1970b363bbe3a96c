"""gzip bodies, bounded by their decoded size."""

import io

from isal import igzip as gzip
from isal import isal_zlib as zlib

from polyfitd.deadline import Deadline
from polyfitd.formats.limits import ReadLimits, body_too_large
from polyfitd.refusal import Refusal, excerpt

_STEP = 2**20


class _TimedSource(io.BytesIO):
    """Empty gzip members yield nothing, so the clock has to be read on the input side."""

    def __init__(self, body: bytes, deadline: Deadline) -> None:
        super().__init__(body)
        self._deadline = deadline

    def read(self, size: int | None = -1, /) -> bytes:
        self._deadline.check()
        return super().read(size)


def is_compressed(content_encoding: str) -> bool:
    encoding = content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(
            "unsupported_media_type", f"The Content-Encoding {excerpt(encoding)} is not read. Use gzip, or none."
        )
    return encoding.endswith("gzip")


def declared_size(body: bytes) -> int:
    """The decoded size as gzip's last four bytes give it. It serves only to plan the work."""
    return max(int.from_bytes(body[-4:], "little"), len(body))


def decompress(body: bytes, limits: ReadLimits) -> bytes:
    decoded, limit = io.BytesIO(), limits.max_body_bytes
    try:
        with gzip.GzipFile(fileobj=_TimedSource(body, limits.deadline)) as source:
            while decoded.write(source.read(_STEP)):
                if decoded.tell() > limit:
                    raise body_too_large("The decompressed body", limit)
                limits.deadline.expect_bytes(decoded.tell())
    except (OSError, EOFError, zlib.error):  # type: ignore[misc]
        raise Refusal(
            "malformed_body",
            "The body is not whole gzip data. Send it with --data-binary, or leave out Content-Encoding.",
        ) from None
    return decoded.getvalue()
