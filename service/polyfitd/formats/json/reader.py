"""JSON bodies. In a large one the long lists are lifted out and parsed a piece at a time.

Parsing it whole would build 32 bytes of Python objects per number before any limit could be checked, and
hold the interpreter lock for seconds. What remains after lifting, the skeleton, is small.
"""

import codecs
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import simdjson
from pydantic_core import from_json

from polyfitd.deadline import Deadline
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.mistaken_bodies import TABLE_COMMAND, other_format
from polyfitd.numerics.arrays import Array
from polyfitd.refusal import Refusal, check_size

_SMALL_BODY = 2**14
_PIECE = 2**16
_LONGEST_PIECE = 2**20
_SKELETON_BYTES, _SKELETON_BYTES_PER_SERIES = 2**20, 512
_LISTS_PER_SERIES = 8  # four for its points, and two for each of its questions

_LONG_LIST = re.compile(rb'"(x|y|weights|sigma|x_sigma|points)"\s*+:\s*+\[')
_AFTER_VALUE = re.compile(rb"[,\]]")
_AFTER_ROW = re.compile(rb"[\]}]\s*+[,\]]")
_LAST_ROW = re.compile(rb"[\]}]\s*+\]")
_OPENING = re.compile(rb"\s*+[\[{]")
_SEEDED = frozenset(("seed", "generator", "gradient_descent"))
_MARK = secrets.token_hex(8)  # no caller can write a string that is taken for a lifted list


Piece = list[Any] | Array  # an array holds only numbers: (n,), or (n, 2) for pairs


class LongList:
    """A list that is left in the body until it is wanted. `cuts` are its brackets and the commas between its pieces."""

    def __init__(self, body: bytes, cuts: list[int], is_points: bool, deadline: Deadline) -> None:
        self._body, self._cuts, self._is_points, self._deadline = memoryview(body), cuts, is_points, deadline
        self._unread = pairwise(cuts)

    def pieces(self) -> Iterator[Piece]:
        """Those that have not been read yet."""
        for start, end in self._unread:
            self._deadline.check()
            text = b"".join((b"[", self._body[start + 1 : end], b"]"))
            piece: Piece | None = _plain_numbers(text, self._is_points)
            if piece is None:
                piece = _parse(text, f"in the list near byte {start:,}")
            if not len(piece) and len(self._cuts) > 2:
                raise Refusal(
                    "malformed_body", f"The body is not valid JSON: a comma too many near byte {start:,}. Remove it."
                )
            yield piece


def read_json(body: bytes, limits: ReadLimits) -> tuple[object, list[LongList]]:
    """The value, in which a column may be an array or a LongList; and every LongList, none of them parsed yet."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if not _OPENING.match(body):
        return _parse_other(body), []
    return (_parse_small(body), []) if len(body) <= _SMALL_BODY else _Lifter(body, limits).read()


def _parse_small(body: bytes) -> object:
    """orjson is the faster parser, but it refuses NaN, and would round a seed of over 64 bits."""
    try:
        data = orjson.loads(body)
    except orjson.JSONDecodeError:
        return _parse(body)
    return data if _SEEDED.isdisjoint(data if isinstance(data, dict) else ()) else _parse(body)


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

    def read(self) -> tuple[object, list[LongList]]:
        body, max_series = self._body, self._limits.max_series
        room = limit = _SKELETON_BYTES + _SKELETON_BYTES_PER_SERIES * max_series
        lifted: dict[str, LongList | Array] = {}
        skeleton: list[bytes] = []
        copied, searched, most_lists = 0, 0, _LISTS_PER_SERIES * (max_series + 1)
        while found := _LONG_LIST.search(body, searched, copied + room):
            if len(lifted) > most_lists:
                check_size(len(lifted), "lists", most_lists, "set by max_series", "Split the batch.")
            mark, opening = f"{_MARK}{len(lifted)}", found.end() - 1
            try:
                lifted[mark], searched = self._lift(found[1], opening)
            except _Irregular:
                searched = opening + 1
                continue
            skeleton += body[copied:opening], f'"{mark}"'.encode()
            room, copied = room - (opening - copied), searched
        size = limit - room + len(body) - copied
        fix = "Send only this route's fields, and points in one of their shapes."
        check_size(size, "bytes of JSON outside the lists of points", limit, "set by max_series", fix)
        data = _parse(b"".join([*skeleton, body[copied:]]), "outside the lists of points")
        if isinstance(data, dict):
            _restore(data, lifted)
        return data, [each for each in lifted.values() if isinstance(each, LongList)]

    def _lift(self, key: bytes, opening: int) -> tuple[LongList | Array, int]:
        """The list that opens here, and where it ends. A short one of plain numbers is read at once."""
        self._limits.deadline.check()
        end = self._body.find(b"]", opening, opening + _PIECE) + 1
        if end and key != b"points" and (numbers := _plain_numbers(self._body[opening:end], False)) is not None:
            self._check_count(key, len(numbers))
            self._counts[key] += len(numbers)
            return numbers, end
        cuts, count = [opening], 0
        has_rows = key == b"points" and bool(_OPENING.match(self._body, opening + 1))
        while self._body[cuts[-1]] != ord("]"):
            self._limits.deadline.check()
            cut, items = (self._cut_rows if has_rows else self._cut_values)(cuts[-1] + 1)
            cuts.append(cut)
            count += items
            self._check_count(key, count)
        self._counts[key] += count
        return LongList(self._body, cuts, key == b"points", self._limits.deadline), cuts[-1] + 1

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
        """The exact check comes later; this stops lists that are too long whatever they are for."""
        settings = self._limits
        if count > max(settings.max_points, settings.max_samples) or (
            self._counts[key] + count > settings.max_points + settings.max_samples
        ):
            raise Refusal(
                "too_large",
                f"`{key.decode()}` is past the limit of {settings.max_points:,} points (max_points), or "
                f"{settings.max_samples:,} values to evaluate or invert (max_samples). Send fewer in each request.",
            )


def _plain_numbers(text: bytes, is_points: bool) -> Array | None:
    """A column of numbers, or points that are pairs of them, as an array. The schema judges anything else."""
    if b"u" in text or b"a" in text or b'"' in text:  # true, null, false, NaN or text
        return None
    if is_points:  # `as_buffer` flattens any nesting, so the shape is checked first
        marks = text.translate(None, b"0123456789+-.eE \t\r\n")
        if marks != b"[" + b"[,]," * (len(marks) // 4 - 1) + b"[,]]":
            return None
    elif text.find(b"[", 1) >= 0:
        return None
    try:
        numbers: Any = simdjson.Parser().parse(text)  # which, unlike orjson, makes no Python object for each number
        array = np.frombuffer(numbers.as_buffer(of_type="d"))
    except (ValueError, TypeError, RuntimeError):
        return None
    return array.reshape(-1, 2) if is_points else array


def _restore(fields: dict[str, Any], lifted: dict[str, LongList | Array]) -> None:
    """Put each list in the place of its mark."""
    for name, value in fields.items():
        if isinstance(value, str):
            fields[name] = lifted.get(value, value)
        elif isinstance(value, dict):
            _restore(value, lifted)
        elif name == "series" and isinstance(value, list):
            for series in value:
                if isinstance(series, dict):
                    _restore(series, lifted)
