"""Measure an Arrow stream or file, and cut it down to some columns, before it is decoded.

Its buffers may be compressed, and no Arrow library reports sizes without decoding. polars also fails on a whole
stream if it lacks the type of any column. Slots are those of Message.fbs, Schema.fbs and File.fbs in the Arrow format.
A damaged body raises ValueError, LookupError or struct.error.
"""

import math
import struct
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import polars as pl

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.table.columns import check_columns
from polyfitd.formats.table.flatbuffer import Flatbuffer
from polyfitd.formats.table.frame import Field
from polyfitd.refusal import check_size

_SCHEMA, DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3
_MOST_MESSAGES, _MOST_DEPTH, _MOST_METADATA = 50_000, 16, 100
_DECIMAL, _UNION, _DURATION, _VIEWS = 7, 14, 18, (23, 24)
# For each type's number: the kind of polars type that it becomes, or the name of one that is not read; and its buffers.
_TYPES: dict[int, tuple[pl.DataType | str, int]] = {
    1: (pl.Null(), 0),
    2: (pl.Int64(), 2),
    3: (pl.Float64(), 2),
    4: ("Binary", 3),
    5: (pl.String(), 3),
    6: (pl.Boolean(), 2),
    7: (pl.Float64(), 2),
    8: (pl.Date(), 2),
    9: (pl.Time(), 2),
    10: (pl.Datetime(), 2),
    11: ("Interval", 2),
    12: ("List", 2),
    13: ("Struct", 1),
    14: ("Union", 1),
    15: ("Binary", 2),
    16: ("List", 1),
    17: ("Map", 2),
    18: (pl.Duration(), 2),
    19: ("Binary", 3),
    20: (pl.String(), 3),
    21: ("List", 2),
    22: ("RunEndEncoded", 0),
    23: ("Binary", 2),
    24: (pl.String(), 2),
    25: ("List", 3),
    26: ("List", 3),
}


class _Message(NamedTuple):
    kind: int
    header: Flatbuffer
    head: memoryview  # the bytes before the data
    data: memoryview


class _Node(NamedTuple):
    """An array in each record batch."""

    column: int
    buffers: int
    is_view: bool  # it has more buffers, which each batch counts


class ArrowMessages:
    def __init__(self, body: bytes) -> None:
        self._body, self._is_file = body, body.startswith(b"ARROW1")
        self._rest = (file_messages if self._is_file else stream_messages)(memoryview(body))
        self._schema = next(self._rest, None) or _message(memoryview(b""))
        if self._schema.kind != _SCHEMA:
            raise ValueError
        self._nodes: list[_Node] = []
        self.fields: list[Field] = []
        self._dictionaries: list[int | None] = []
        self._field_count = 0
        for column, field in enumerate(self._schema.header.tables(1)):
            self._add_nodes(field, column, 1, True)
            kind, details, dictionary = field.scalar(2, "<B"), field.table(3), field.table(4)
            is_wide = kind == _DECIMAL and details is not None and details.scalar(2, "<i") > 128
            self.fields.append((field.text(0).decode(), "Decimal256" if is_wide else _TYPES[kind][0]))
            self._dictionaries.append(dictionary.scalar(0, "<q") if dictionary else None)

    def metadata(self, key: bytes) -> bytes | None:
        entries = islice(self._schema.header.tables(2), _MOST_METADATA)
        return next((entry.text(1) for entry in entries if entry.text(0) == key), None)

    def ticks_per_second(self) -> dict[int, int]:
        """Of each column of durations."""
        return {
            column: (1, 10**3, 10**6, 10**9)[details.scalar(0, "<h", default=1)]
            for column, field in enumerate(self._schema.header.tables(1))
            if field.scalar(2, "<B") == _DURATION and (details := field.table(3))
        }

    def stream(self, columns: list[int], max_rows: int | None, limits: ReadLimits) -> bytes:
        """A stream of these flat columns, with no batch past `max_rows`. Call it once."""
        is_narrower, is_shorter = len(columns) < len(self.fields), False
        schema, dictionaries = self._schema, [self._dictionaries[column] for column in columns]
        if is_narrower:
            (schema := _editable(schema)).header.keep(1, 4, columns, are_tables=True)
        pieces, rows, decoded, stored = [schema.head], 0, 0, 0
        for count, message in enumerate(self._rest):
            limits.deadline.check()
            check_size(count, "Arrow messages", _MOST_MESSAGES, "fixed", "Write larger record batches.")
            if is_shorter := rows >= (max_rows or math.inf):
                break
            if message.kind == _RECORD_BATCH:
                rows += message.header.scalar(0, "<q")
                limits.check_points(min(rows, max_rows or rows))
                message = self._narrowed(message, columns) if is_narrower else message
            elif message.kind == DICTIONARY_BATCH and message.header.scalar(0, "<q") not in dictionaries:
                continue
            decoded += _decoded_size(message)
            limits.check_decoded("The decoded Arrow data", decoded)
            if (stored := stored + len(message.head) + len(message.data)) > len(self._body):
                raise ValueError  # a file's footer lists a batch twice
            pieces += message.head, message.data
        limits.deadline.expect_bytes(decoded)
        return b"".join(pieces) if is_narrower or is_shorter or self._is_file else self._body

    def _add_nodes(self, field: Flatbuffer, column: int, depth: int, is_in_batch: bool) -> None:
        self._field_count += 1
        check_columns(self._field_count)
        check_size(depth, "levels of nested Arrow fields", _MOST_DEPTH, "fixed", "Send only the columns to fit.")
        kind, details, is_encoded = field.scalar(2, "<B"), field.table(3), field.table(4) is not None
        is_dense = kind == _UNION and details is not None and details.scalar(0, "<h") == 1
        if is_in_batch:
            buffers = 2 if is_encoded else _TYPES[kind][1] + is_dense
            self._nodes.append(_Node(column, buffers, kind in _VIEWS and not is_encoded))
        for child in field.tables(5):
            self._add_nodes(child, column, depth + 1, is_in_batch and not is_encoded)

    def _narrowed(self, message: _Message, columns: list[int]) -> _Message:
        message = _editable(message)
        counts = [count for (count,) in islice(message.header.structs(4, "<q"), len(self._nodes))]
        nodes, views, buffers, view, start = [], [], list[int](), 0, 0
        for index, node in enumerate(self._nodes):
            end = start + node.buffers + (counts[view] if node.is_view else 0)
            if not start <= end <= len(message.head):
                raise ValueError
            if node.column in columns:
                nodes.append(index)
                views += [view] * node.is_view
                buffers += range(start, end)
            view, start = view + node.is_view, end
        for slot, size, kept in (1, 16, nodes), (2, 16, buffers), (4, 8, views):
            message.header.keep(slot, size, kept)
        return message


def decoded_size(body: bytes) -> float:
    """The bytes that a stream unpacks to; infinite if it is damaged."""
    try:
        return sum(map(_decoded_size, islice(stream_messages(memoryview(body)), 1, None)))
    except (ValueError, struct.error):
        return math.inf


def _message(rest: memoryview) -> _Message:
    marker, length = struct.unpack_from("<iI", rest)
    root = Flatbuffer(rest[8 : 8 + length], 0)
    header, end = root.table(2), 8 + length + root.scalar(3, "<q")
    if marker != -1 or header is None or not 8 + length <= end <= len(rest):
        raise ValueError
    return _Message(root.scalar(1, "<B"), header, rest[: 8 + length], rest[8 + length : end])


def _editable(message: _Message) -> _Message:
    head = memoryview(bytearray(message.head))
    return message._replace(header=Flatbuffer(head[8:], 0).table(2) or message.header, head=head)


def stream_messages(rest: memoryview) -> Iterator[_Message]:
    """Anything after the end mark is an error, since a second stream would be dropped unseen."""
    while len(rest) and bytes(rest[:9]) != b"\xff\xff\xff\xff\0\0\0\0":
        yield (message := _message(rest))
        rest = rest[len(message.head) + len(message.data) :]


def file_messages(body: memoryview) -> Iterator[_Message]:
    """In a stream's order: a file may have its dictionaries last."""
    if bytes(body[-6:]) != b"ARROW1":
        raise ValueError
    footer = Flatbuffer(stored := body[-10 - int.from_bytes(body[-10:-6], "little") : -10], 0)
    if (schema := footer.table(1)) is None:
        raise ValueError
    # Only the footer is sure to hold the schema, so put a Message before it: the offset of its table, its slots, and
    # the table, with the offset of the schema, the version and the kind.
    head = struct.pack("<I5H2xiIhB5x", 16, 10, 12, 8, 10, 4, 12, 12 + schema.start, footer.scalar(0, "<h"), _SCHEMA)
    yield _message(memoryview(struct.pack("<iI", -1, len(head) + len(stored)) + head + stored))
    for (offset,) in chain(footer.structs(2, "<Q16x"), footer.structs(3, "<Q16x")):
        yield _message(body[offset:])


def _decoded_size(message: _Message) -> int:
    batch, data = message.header.table(1) if message.kind == DICTIONARY_BATCH else message.header, message.data
    if batch is None or message.kind not in (DICTIONARY_BATCH, _RECORD_BATCH) or batch.scalar(0, "<q") < 0:
        raise ValueError
    is_compressed, size, values = batch.table(3) is not None, 0, 0
    for offset, length in batch.structs(2, "<qq"):
        if not 0 <= offset <= offset + length <= len(data):
            raise ValueError
        size += max(length, struct.unpack_from("<q", data, offset)[0] if is_compressed and length else 0)
    for length, nulls in batch.structs(1, "<qq"):
        if not 0 <= nulls <= length:
            raise ValueError
        values += length
    return max(size, values, batch.scalar(0, "<q"))  # a null takes no buffer, but memory once it is read
