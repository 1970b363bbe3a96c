"""A request's id and its one line on standard output, which never holds the caller's data, query or key."""

import re
import sys
from functools import lru_cache
from random import getrandbits
from time import gmtime, strftime, time_ns

_PLAIN_ID = re.compile(rb"[\w.:/+=@-]{1,128}")

# For each format: the line, its end with a refusal's code, and its end without. No field can need escaping.
_TEMPLATES = {
    "text": ("%s.%03d+00:00 request_id=%s method=%s route=%s status=%d ms=%.2f points=%d%s\n", " code=%s", ""),
    "json": (
        '{"time":"%s.%03d+00:00","request_id":"%s","method":"%s","route":"%s","status":%d,"ms":%.2f,"points":%d,'
        '"code":%s}\n',
        '"%s"',
        "null",
    ),
}


def choose_id(offered: bytes | None) -> bytes:
    return offered if offered and _PLAIN_ID.fullmatch(offered) else getrandbits(128).to_bytes(16).hex().encode()


def write_line(
    log_format: str,
    request_id: str,
    route: str,
    method: str,
    status: int,
    seconds: float,
    points: int,
    code: str | None,
) -> None:
    line, with_code, without_code = _TEMPLATES[log_format]
    second, millisecond = divmod(time_ns() // 1_000_000, 1000)
    end = with_code % code if code else without_code
    try:
        sys.stdout.write(
            line % (_date_and_time(second), millisecond, request_id, method, route, status, seconds * 1000, points, end)
        )
        sys.stdout.flush()
    except OSError:  # a closed log must not fail the request
        pass


@lru_cache(maxsize=1)
def _date_and_time(second: int) -> str:
    return strftime("%Y-%m-%dT%H:%M:%S", gmtime(second))
