"""JSON bodies. In a large one the long lists are lifted out and parsed a piece at a time.

Parsing it whole would build 32 bytes of Python objects per number before any limit could be checked, and
hold the interpreter lock for seconds. What remains after lifting, the skeleton, is small.
"""

import codecs
import re
import secrets
import struct
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any

import msgspec
import numpy as np
from pydantic_core import from_json

from polyfitd.formats.habits import TABLE_COMMAND, other_format
from polyfitd.operations.budget import Budget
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

_NUMBERS = msgspec.json.Decoder(list[float])
_PAIRS = msgspec.json.Decoder(list[tuple[float, float]])


def read_json(body: bytes, budget: Budget) -> object:
    body = body.removeprefix(codecs.BOM_UTF8)
    if not _OPENING.match(body):
        return _parse_other(body)
    data = _parse(body) if len(body) <= _SMALL_BODY else _Lifter(body, budget).read()
    if isinstance(data, dict) and isinstance(data.get("series"), list):
        budget.check_series(len(data["series"]))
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


class _Lifter:
    def __init__(self, body: bytes, budget: Budget) -> None:
        self._body, self._budget = body, budget
        self._bytes = np.frombuffer(body, np.uint8)
        self._lifted: dict[str, Pieces] = {}
        self._counts: Counter[bytes] = Counter()

    def read(self) -> object:
        body, max_series = self._body, self._budget.settings.max_series
        room = limit = _SKELETON_BYTES + _SKELETON_BYTES_PER_SERIES * max_series
        skeleton, position = [], 0
        while found := _LONG_LIST.search(body, position, position + room):
            if len(self._lifted) > 4 * max_series + 8:
                raise Refusal(
                    "too_large",
                    f"The body has more lists than {max_series:,} series (max_series) need. Split the batch.",
                )
            mark, opening = f"{_MARK}{len(self._lifted)}", found.end() - 1
            skeleton += [body[position:opening], f'"{mark}"'.encode()]
            room -= opening - position
            self._lifted[mark], position = self._lift(found[1], opening)
        size = limit - room + len(body) - position
        check_size(
            size,
            "bytes of JSON outside the lists of points",
            limit,
            "set by max_series",
            "Send only the fields of this route.",
        )
        data = self._restore(_parse(b"".join([*skeleton, body[position:]]), "outside the lists of points"))
        self._lifted.clear()  # a cycle would keep the body alive until the collector ran
        return data

    def _lift(self, key: bytes, opening: int) -> tuple[Pieces, int]:
        """Find the commas at which to cut the list that opens here, counting its items on the way."""
        body, cuts, count = self._body, [opening], 0
        has_rows = key == b"points" and bool(_OPENING.match(body, opening + 1))
        while body[cuts[-1]] != ord("]"):
            self._budget.deadline.check()
            start = cuts[-1] + 1
            cuts.append(self._next_cut(start, has_rows))
            piece = self._bytes[start : cuts[-1]]
            # Setting bit 5 turns [ into {, and no other character into either.
            count += int(
                np.count_nonzero(piece | 32 == ord("{")) if has_rows else np.count_nonzero(piece == ord(",")) + 1
            )
            self._check_count(key, count)
        self._counts[key] += count
        return Pieces(partial(self._pieces, cuts, has_rows)), cuts[-1] + 1

    def _next_cut(self, start: int, has_rows: bool) -> int:
        body, least, most = self._body, start + _PIECE, start + _LONGEST_PIECE
        if not has_rows:
            end = body.find(b"]", start, least)
            if body.find(b"[", start, least if end < 0 else end) >= 0:
                raise Refusal(
                    "invalid_request",
                    f"The list at byte {start:,} holds a list, where only numbers belong. Flatten it.",
                )
            if end >= 0:
                return end
        cut = (_AFTER_ROW if has_rows else _AFTER_VALUE).search(body, least, most)
        if has_rows:
            cut = _LAST_ROW.search(body, start, cut.end() if cut else most) or cut
        if cut:
            return cut.end() - 1
        if most >= len(body):
            raise Refusal(
                "malformed_body", "The body is not valid JSON: it ends inside a list. Check that all of it was sent."
            )
        raise Refusal(
            "too_large",
            f"The list item near byte {start:,} is past the limit of {_LONGEST_PIECE:,} bytes. Send numbers or points.",
        )

    def _check_count(self, key: bytes, count: int) -> None:
        """The operations check exactly; this stops lists that are too long whatever they are for."""
        settings = self._budget.settings
        if count > max(settings.max_points, settings.max_samples) or (
            self._counts[key] + count > settings.max_points + settings.max_samples
        ):
            raise Refusal(
                "too_large",
                f"`{key.decode()}` is past the limit of {settings.max_points:,} points (max_points), or "
                f"{settings.max_samples:,} values to evaluate or invert (max_samples). Send fewer in each request.",
            )

    def _pieces(self, cuts: list[int], has_rows: bool) -> Iterator[Piece]:
        view = memoryview(self._body)
        for start, end in pairwise(cuts):
            self._budget.deadline.check()
            text = b"".join((b"[", view[start + 1 : end], b"]"))
            try:
                numbers = list(chain.from_iterable(_PAIRS.decode(text))) if has_rows else _NUMBERS.decode(text)
                # struct unboxes floats three times as fast as numpy does.
                array = np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))
                piece: Piece = array.reshape(-1, 2) if has_rows else array
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                piece = _parse(text, f"in the list near byte {start:,}")
            if not len(piece) and len(cuts) > 2:
                raise Refusal(
                    "malformed_body", f"The body is not valid JSON: a comma too many near byte {start:,}. Remove it."
                )
            yield piece

    def _restore(self, value: object) -> object:
        if isinstance(value, str):
            return self._lifted.get(value, value)
        if isinstance(value, dict):
            for name, item in value.items():
                is_series = name == "series" and isinstance(item, list)
                value[name] = list(map(self._restore, item)) if is_series else self._restore(item)
        return value
