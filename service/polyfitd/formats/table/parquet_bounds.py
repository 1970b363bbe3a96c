"""Measure a Parquet file before it is decoded.

The sizes in its footer may be false, and no library reports those of the pages, which are what a decoder allocates.
Both are in Thrift's compact encoding. The numbers of the fields are those of parquet.thrift.
"""

from collections.abc import Iterator
from typing import Any

from polyfitd.formats.limits import ReadLimits
from polyfitd.refusal import check_size

_Struct = dict[int, Any]

_MOST_VALUES, _MOST_DEPTH = 1_000_000, 16
_DICTIONARY_PAGE, _SHARED_PREFIXES = 2, 7
_PAGE_DETAILS = {0: 5, _DICTIONARY_PAGE: 7, 3: 8}  # the field that each type of page fills
_FIX = "Write larger row groups and pages, or fewer columns."


class _Thrift:
    def __init__(self, data: bytes, limits: ReadLimits) -> None:
        self._data, self._deadline, self._count, self.at = data, limits.deadline, 0, 0
        self._most = max(_MOST_VALUES, limits.max_body_bytes // 256)  # a limit raised for large files raises this too

    def struct(self, depth: int = 0) -> _Struct:
        fields, number = {}, 0
        while head := self._byte():
            number = number + (head >> 4) if head >> 4 else self._signed()
            fields[number] = head & 15 == 1 if head & 15 in (1, 2) else self._value(head & 15, depth + 1)
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        self._count += 1
        if not self._count % 4096:
            self._deadline.check()
            check_size(self._count, "entries of Parquet metadata", self._most, "fixed", _FIX)
        if kind in (4, 5, 6):
            return self._signed()
        if kind in (1, 2, 3):
            return self._byte()
        if kind in (7, 8):
            size = 8 if kind == 7 else self._unsigned()
            self.at += size
            return self._data[self.at - size : self.at]
        if depth > _MOST_DEPTH or kind not in (9, 10, 12):
            raise ValueError
        if kind == 12:
            return self.struct(depth)
        head = self._byte()
        return [self._value(head & 15, depth + 1) for _ in range(head >> 4 if head < 0xF0 else self._unsigned())]

    def _byte(self) -> int:
        self.at += 1
        return self._data[self.at - 1]

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise ValueError

    def _signed(self) -> int:
        value = self._unsigned()
        return (value >> 1) ^ -(value & 1)


class Footer:
    """A damaged file raises ValueError, LookupError, TypeError or AttributeError."""

    def __init__(self, body: bytes, limits: ReadLimits) -> None:
        self._body, self._limits, self._thrift = body, limits, _Thrift(body, limits)
        self._start = self._thrift.at = len(body) - 8 - int.from_bytes(body[-8:-4], "little")
        if not body.startswith(b"PAR1") or not body.endswith(b"PAR1") or self._start < 4:
            raise ValueError
        self._fields = self._thrift.struct()
        self._leaves = list(_first_leaves(self._fields[2]))
        self.group_rows = counts = [group[3] for group in self._fields[4]]
        self.rows: int = sum(counts)
        if self.rows != self._fields[3] or min(counts, default=0) < 0:
            raise ValueError

    def metadata(self, key: bytes) -> bytes | None:
        return next((entry.get(2) for entry in self._fields.get(5, ()) if entry[1] == key), None)

    def without_arrow_types(self) -> bytes:
        footer = self._body[self._start :].replace(b"ARROW:schema", b"ARROW:unused")
        return b"".join((memoryview(self._body)[: self._start], footer))

    def check(self, columns: list[int], max_rows: int | None) -> None:
        """The columns must be flat."""
        size, wanted = 0, max_rows or self.rows
        for group in self._fields[4]:
            if wanted <= 0:
                break
            for leaf, width in (self._leaves[column] for column in columns):
                size += max(self._chunk_size(group[1][leaf][3], group[3], width), min(group[3], wanted) * max(width, 8))
                self._limits.check_decoded("The decoded Parquet file", size)
            wanted -= group[3]
        self._limits.deadline.expect_bytes(size)

    def _chunk_size(self, chunk: _Struct, rows: int, width: int) -> int:
        thrift, size, values = self._thrift, 0, 0
        thrift.at = chunk.get(11) or chunk[9]
        end = thrift.at + chunk[7]
        if not 0 <= thrift.at <= end <= self._start:
            raise ValueError
        while thrift.at < end:
            page = thrift.struct()
            details = page[_PAGE_DETAILS[page[1]]]
            count, decoded, encoding = details[1], page[2], details[4 if page[1] == 3 else 2]
            if min(count, decoded, page[3]) < 0 or (page[1] == _DICTIONARY_PAGE and count > decoded):
                raise ValueError
            size += decoded
            if encoding == _SHARED_PREFIXES:  # each string may repeat all of the one before
                size += count * (width or decoded)
            values += count * (page[1] != _DICTIONARY_PAGE)
            thrift.at += page[3]
        if values != rows:
            raise ValueError
        return size


def _first_leaves(schema: list[_Struct]) -> Iterator[tuple[int, int]]:
    """For each column, its first chunk in a row group, and the bytes of a value if they are fixed."""
    leaves = 0
    unread: list[int] = []  # children, at each level of nesting
    for element in schema[1:]:
        if unread:
            unread[-1] -= 1
        else:
            yield leaves, element.get(2, 0) if element.get(1) == 7 else 0
        leaves += not element.get(5) and 1 in element
        unread.append(element.get(5, 0))
        check_size(len(unread), "levels of nested Parquet fields", 4 * _MOST_DEPTH, "fixed", "Send fewer columns.")
        while unread and unread[-1] <= 0:
            unread.pop()
