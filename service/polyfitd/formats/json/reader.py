"""JSON bodies. In a large one the long lists are lifted out and parsed a piece at a time.

Parsing it whole would build 32 bytes of Python objects per number before any limit could be checked, and
hold the interpreter lock for seconds. What remains after lifting, the skeleton, is small.
"""

import codecs
import re
import secrets
import struct
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import orjson
from pydantic_core import from_json

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import TABLE_COMMAND, other_format
from polyfitd.numerics.arrays import Array
from polyfitd.refusal import Refusal, check_size
from polyfitd.schemas.columns import Piece, Pieces

_SMALL_BODY = 2**14
_PIECE = 2**16
_LONGEST_PIECE = 2**20
_SKELETON_BYTES, _SKELETON_BYTES_PER_SERIES = 2**20, 512

_LONG_LIST = re.compile(rb'"(x|y|weights|sigma|points)"\s*+:\s*+\[')
_AFTER_VALUE = re.compile(rb"[,\]]")
_AFTER_ROW = re.compile(rb"[\]}]\s*+[,\]]")
_LAST_ROW = re.compile(rb"[\]}]\s*+\]")
_OPENING = re.compile(rb"\s*+[\[{]")
_MARK = secrets.token_hex(8)  # no caller can write a string that is taken for a lifted list


def read_json(body: bytes, limits: ReadLimits) -> object:
    body = body.removeprefix(codecs.BOM_UTF8)
    if not _OPENING.match(body):
        return _parse_other(body)
    data = _parse(body) if len(body) <= _SMALL_BODY else _Lifter(body, limits).read()
    if isinstance(data, dict) and isinstance(data.get("series"), list):
        limits.check_series(len(data["series"]))
    return data


def _parse(text: bytes, where: str = "") -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        cause = f"{str(error).partition(' at line')[0]} {where}" if where else error
        raise Refusal(
            "malformed_body", f"The body is not valid JSON: {cause}. Check its quotes, commas and brackets."
        ) from None


def _parse_other(body: bytes) -> object:
    """A lone JSON value is the schema's to refuse; anything else is a mistake to explain."""
    try:
        return from_json(body[:_SMALL_BODY])
    except ValueError:
        advice = (
            'Send UTF-8 JSON, such as {"points": [[0, 1], [1, 3]], "order": 1}. A table needs its Content-Type, '
            f"and --data-binary, as -d strips its line ends: {TABLE_COMMAND}"
        )
    raise Refusal("malformed_body", other_format(body) or f"The body is {'not JSON' if body else 'empty'}. {advice}")


class _Irregular(Exception):
    """The list is not plainly one of values or of points, so only a real parser can find its end."""


class _Lifter:
    def __init__(self, body: bytes, limits: ReadLimits) -> None:
        self._body, self._limits = body, limits
        self._bytes = np.frombuffer(body, np.uint8)
        self._counts: Counter[bytes] = Counter()

    def read(self) -> object:
        body, max_series = self._body, self._limits.max_series
        room = limit = _SKELETON_BYTES + _SKELETON_BYTES_PER_SERIES * max_series
        lifted: dict[str, Pieces] = {}
        skeleton, copied, searched = [], 0, 0
        while found := _LONG_LIST.search(body, searched, copied + room):
            check_size(len(lifted), "lists", 4 * max_series + 8, "set by max_series", "Split the batch.")
            mark, opening, searched = f"{_MARK}{len(lifted)}", found.end() - 1, found.end()
            with suppress(_Irregular):
                lifted[mark], searched = self._lift(found[1], opening)
                skeleton += [body[copied:opening], f'"{mark}"'.encode()]
                room, copied = room - (opening - copied), searched
        size = limit - room + len(body) - copied
        fix = "Send only this route's fields, and points in one of their shapes."
        check_size(size, "bytes of JSON outside the lists of points", limit, "set by max_series", fix)
        data = _restore(_parse(b"".join([*skeleton, body[copied:]]), "outside the lists of points"), lifted)
        for unused in lifted.values():  # such as the first under a repeated key: it must still be JSON
            deque(unused.read(), maxlen=0)
        return data

    def _lift(self, key: bytes, opening: int) -> tuple[Pieces, int]:
        """Find the commas at which to cut the list that opens here, counting its items on the way."""
        cuts, count = [opening], 0
        has_rows = key == b"points" and bool(_OPENING.match(self._body, opening + 1))
        while self._body[cuts[-1]] != ord("]"):
            self._limits.deadline.check()
            cut, items = (self._cut_rows if has_rows else self._cut_values)(cuts[-1] + 1)
            cuts.append(cut)
            count += items
            self._check_count(key, count)
        self._counts[key] += count
        return Pieces(partial(self._pieces, cuts, key == b"points")), cuts[-1] + 1

    def _cut_values(self, start: int) -> tuple[int, int]:
        """Where the piece that starts here ends, and the number of its items."""
        body = self._body
        if (cut := body.find(b"]", start, start + _PIECE)) < 0:
            cut = self._cut_at(_AFTER_VALUE.search(body, start + _PIECE, start + _LONGEST_PIECE), start)
        is_in_text = body.find(b'"', start, cut) >= 0 and body.count(b'"', start, cut) % 2
        if is_in_text or body.find(b"[", start, cut) >= 0:
            raise _Irregular
        return cut, int(np.count_nonzero(self._bytes[start:cut] == ord(","))) + 1

    def _cut_rows(self, start: int) -> tuple[int, int]:
        """Searching for the last row is slow, so past the first piece it waits until a cut overshoots the list."""
        body, least, most = self._body, start + _PIECE, start + _LONGEST_PIECE
        found = _LAST_ROW.search(body, start, least) if body[start - 1] == ord("[") else None
        found = found or _AFTER_ROW.search(body, least, most)
        if found:
            with suppress(_Irregular):
                return found.end() - 1, self._count_rows(start, found.end() - 1)
        cut = self._cut_at(_LAST_ROW.search(body, start, most), start)
        return cut, self._count_rows(start, cut)

    def _count_rows(self, start: int, end: int) -> int:
        folded = self._bytes[start:end] | 32  # which turns [ into { and ] into }, and nothing else into either
        brackets = folded[(folded == ord("{")) | (folded == ord("}"))].tobytes()
        if brackets != b"{}" * (len(brackets) // 2):
            raise _Irregular
        return len(brackets) // 2

    def _cut_at(self, found: re.Match[bytes] | None, start: int) -> int:
        if found:
            return found.end() - 1
        if start + _LONGEST_PIECE >= len(self._body) and not self._body[-_PIECE:].rstrip().endswith((b"}", b"]")):
            raise Refusal(
                "malformed_body", "The body is not valid JSON: it ends inside a list. Check that all of it was sent."
            )
        raise _Irregular

    def _check_count(self, key: bytes, count: int) -> None:
        """The operations check exactly; this stops lists that are too long whatever they are for."""
        settings = self._limits
        if count > max(settings.max_points, settings.max_samples) or (
            self._counts[key] + count > settings.max_points + settings.max_samples
        ):
            raise Refusal(
                "too_large",
                f"`{key.decode()}` is past the limit of {settings.max_points:,} points (max_points), or "
                f"{settings.max_samples:,} values to evaluate or invert (max_samples). Send fewer in each request.",
            )

    def _pieces(self, cuts: list[int], is_points: bool) -> Iterator[Piece]:
        view = memoryview(self._body)
        for start, end in pairwise(cuts):
            self._limits.deadline.check()
            text = b"".join((b"[", view[start + 1 : end], b"]"))
            piece: Piece | None = _plain_numbers(text, is_points)
            if piece is None:
                piece = _parse(text, f"in the list near byte {start:,}")
            if not len(piece) and len(cuts) > 2:
                raise Refusal(
                    "malformed_body", f"The body is not valid JSON: a comma too many near byte {start:,}. Remove it."
                )
            yield piece


def _plain_numbers(text: bytes, is_points: bool) -> Array | None:
    """A column of numbers, or points that are pairs of them, as an array. The schema judges anything else."""
    if b"u" in text or b"a" in text or b'"' in text:  # true, null, false, NaN or text
        return None
    try:
        numbers = orjson.loads(text)
        if is_points:
            if set(map(len, numbers)) != {2}:
                return None
            numbers = list(chain.from_iterable(numbers))
        # struct unboxes floats three times as fast as numpy does.
        array = np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    except (ValueError, TypeError, struct.error):
        return None
    return array.reshape(-1, 2) if is_points else array


def _restore(value: object, lifted: dict[str, Pieces], is_in_series: bool = False) -> object:
    """Move each list from `lifted` back to the place of its mark."""
    if isinstance(value, str) and value in lifted:
        return _read_ahead(lifted.pop(value)) if is_in_series else lifted.pop(value)
    if isinstance(value, dict):
        for name, item in value.items():
            if name == "series" and isinstance(item, list):
                value[name] = [_restore(each, lifted, is_in_series=True) for each in item]
            else:
                value[name] = _restore(item, lifted, is_in_series)
    return value


def _read_ahead(pieces: Pieces) -> Pieces:
    """A batch outlives a series that is refused half read, so broken JSON in the rest must be found first.

    Arrays are kept. Pieces of Python objects are too large to keep, and are parsed again.
    """
    arrays = [None if isinstance(piece, list) else piece for piece in pieces.read()]
    kept = [array for array in arrays if array is not None]
    return Pieces(lambda: kept) if len(kept) == len(arrays) else pieces
