"""The little of the FlatBuffers encoding that Arrow's metadata needs."""

import struct
from collections.abc import Iterator


class Flatbuffer:
    def __init__(self, data: memoryview, offset_at: int) -> None:
        self._data = data
        self.start = offset_at + self._read("<I", offset_at)
        self._slots = self.start - self._read("<i", self.start)

    def scalar(self, slot: int, code: str, default: int = 0) -> int:
        return self._read(code, at) if (at := self._find(slot)) else default

    def table(self, slot: int) -> "Flatbuffer | None":
        return Flatbuffer(self._data, at) if (at := self._find(slot)) else None

    def tables(self, slot: int) -> "Iterator[Flatbuffer]":
        return (Flatbuffer(self._data, at) for at in self._items(slot, 4))

    def text(self, slot: int) -> bytes:
        characters = self._items(slot, 1)
        return bytes(self._data[characters.start : characters.stop])

    def structs(self, slot: int, code: str) -> Iterator[tuple[int, ...]]:
        return (struct.unpack_from(code, self._data, at) for at in self._items(slot, struct.calcsize(code)))

    def keep(self, slot: int, size: int, indices: list[int], are_tables: bool = False) -> None:
        """Shorten a vector in place, to the items at these ascending indices."""
        items = self._items(slot, size)
        for target, source in zip(items, [items[index] for index in indices], strict=False):
            self._data[target : target + size] = bytes(self._data[source : source + size])
            if are_tables:  # an offset counts from where it is stored
                struct.pack_into("<I", self._data, target, self._read("<I", target) + source - target)
        if items:
            struct.pack_into("<I", self._data, items.start - 4, len(indices))

    def _items(self, slot: int, size: int) -> range:
        if not (at := self._find(slot)):
            return range(0)
        at += self._read("<I", at)
        return range(at + 4, at + 4 + size * self._read("<I", at), size)

    def _find(self, slot: int) -> int:
        offset = self._read("<H", self._slots + 4 + 2 * slot) if 4 + 2 * slot < self._read("<H", self._slots) else 0
        return offset and self.start + offset

    def _read(self, code: str, at: int) -> int:
        if at < 0:
            raise ValueError
        return int(struct.unpack_from(code, self._data, at)[0])
