"""Measure an Arrow stream before it is decoded: its buffers may be compressed, and a null column has none.

No Arrow library reports sizes without decoding, so this reads the few fields that give them. Slots are
those of Message.fbs and Schema.fbs in the Arrow format.
"""

import math
import struct
from collections.abc import Iterator
from itertools import islice

from polyfitd.formats.limits import ReadLimits, body_too_large
from polyfitd.formats.table.columns import check_columns
from polyfitd.refusal import check_size

_SCHEMA, _DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3
_MOST_MESSAGES, _MOST_DEPTH, _MOST_METADATA = 50_000, 16, 100


class _Flatbuffer:
    def __init__(self, data: memoryview, offset_at: int) -> None:
        self._data = data
        self._start = offset_at + self._read("<I", offset_at)
        self._slots = self._start - self._read("<i", self._start)

    def scalar(self, slot: int, code: str) -> int:
        return self._read(code, at) if (at := self._find(slot)) else 0

    def table(self, slot: int) -> "_Flatbuffer | None":
        return _Flatbuffer(self._data, at) if (at := self._find(slot)) else None

    def tables(self, slot: int) -> "Iterator[_Flatbuffer]":
        return (_Flatbuffer(self._data, at) for at in self._items(slot, 4))

    def text(self, slot: int) -> bytes:
        characters = self._items(slot, 1)
        return bytes(self._data[characters.start : characters.stop])

    def pairs(self, slot: int) -> Iterator[tuple[int, int]]:
        return (struct.unpack_from("<qq", self._data, at) for at in self._items(slot, 16))

    def _items(self, slot: int, size: int) -> range:
        if not (at := self._find(slot)):
            return range(0)
        at += self._read("<I", at)
        return range(at + 4, at + 4 + size * self._read("<I", at), size)

    def _find(self, slot: int) -> int:
        offset = self._read("<H", self._slots + 4 + 2 * slot) if 4 + 2 * slot < self._read("<H", self._slots) else 0
        return offset and self._start + offset

    def _read(self, code: str, at: int) -> int:
        if at < 0:
            raise ValueError
        return int(struct.unpack_from(code, self._data, at)[0])


def check_stream(body: bytes, limits: ReadLimits) -> None:
    """Raises ValueError or struct.error if it is not a whole stream."""
    rows = decoded = 0
    for count, (kind, header, data) in enumerate(_messages(memoryview(body))):
        limits.deadline.check()
        check_size(count, "Arrow messages", _MOST_MESSAGES, "fixed", "Write larger record batches.")
        if (kind == _SCHEMA) != (count == 0):
            raise ValueError
        if kind == _SCHEMA:
            _count_fields(header, 1, 0, 0)
            continue
        batch = _batch(kind, header)
        rows += batch.scalar(0, "<q") * (kind == _RECORD_BATCH)
        limits.check_points(rows)
        decoded += _decoded_size(batch, data)
        if decoded > limits.max_body_bytes:
            raise body_too_large("The decoded Arrow stream", limits.max_body_bytes)
    limits.deadline.expect_bytes(decoded)


def decoded_size(body: bytes) -> float:
    """The bytes that a stream unpacks to; infinite if it is damaged, which `check_stream` will say."""
    try:
        batches = islice(_messages(memoryview(body)), 1, None)
        return sum(_decoded_size(_batch(kind, header), data) for kind, header, data in batches)
    except (ValueError, struct.error):
        return math.inf


def schema_metadata(body: bytes, key: bytes) -> bytes | None:
    for _, schema, _ in islice(_messages(memoryview(body)), 1):
        for entry in islice(schema.tables(2), _MOST_METADATA):
            if entry.text(0) == key:
                return entry.text(1)
    return None


def _messages(rest: memoryview) -> Iterator[tuple[int, _Flatbuffer, memoryview]]:
    while len(rest):
        marker, length = struct.unpack_from("<iI", rest)
        if marker != -1:
            raise ValueError
        if not length:
            if len(rest) > 8:  # a second stream would be dropped unseen
                raise ValueError
            return
        message = _Flatbuffer(rest[8 : 8 + length], 0)
        header, size, rest = message.table(2), message.scalar(3, "<q"), rest[8 + length :]
        if header is None or not 0 <= size <= len(rest):
            raise ValueError
        yield message.scalar(1, "<B"), header, rest[:size]
        rest = rest[size:]


def _batch(kind: int, header: _Flatbuffer) -> _Flatbuffer:
    batch = header.table(1) if kind == _DICTIONARY_BATCH else header
    if batch is None or kind > _RECORD_BATCH or batch.scalar(0, "<q") < 0:
        raise ValueError
    return batch


def _count_fields(parent: _Flatbuffer, slot: int, depth: int, count: int) -> int:
    check_size(depth, "levels of nested Arrow fields", _MOST_DEPTH, "fixed", "Send only the columns to fit.")
    for child in parent.tables(slot):
        check_columns(count + 1)
        count = _count_fields(child, 5, depth + 1, count + 1)
    return count


def _decoded_size(batch: _Flatbuffer, data: memoryview) -> int:
    is_compressed, size, values = batch.table(3) is not None, 0, 0
    for offset, length in batch.pairs(2):
        if not 0 <= offset <= offset + length <= len(data):
            raise ValueError
        size += max(length, struct.unpack_from("<q", data, offset)[0] if is_compressed and length else 0)
    for length, nulls in batch.pairs(1):
        if not 0 <= nulls <= length:
            raise ValueError
        values += length
    return max(size, values, batch.scalar(0, "<q"))  # a null takes no buffer, but memory once it is read
