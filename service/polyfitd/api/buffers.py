"""The bytes of bodies and replies that this process holds. Small ones have room of their own."""

from collections.abc import Callable

from polyfitd.api.metrics import BUFFERED_BYTES
from polyfitd.refusal import overloaded
from polyfitd.settings import MEBIBYTE, Settings

TINY_BYTES = 2**16  # not counted, so never refused: any connection may hold as much in headers
SMALL_BYTES = MEBIBYTE // 2
_ROOM_FOR_SMALL = 32 * MEBIBYTE


class Pool:
    def __init__(self, name: str, room: int) -> None:
        self._name, self._room, self._held = name, room, 0
        self._gauge = BUFFERED_BYTES.labels(name)
        # For each upload that may be ended to make room, the call that ends it. The longest silent comes first.
        self.evictions: list[Callable[[], None]] = []

    def add(self, count: int) -> None:
        """A negative count gives bytes back."""
        self._held += count
        self._gauge.set(self._held)

    def require_room(self, more: int = 0) -> None:
        while self._held + more > self._room:
            if not self.evictions:
                raise overloaded(f"it holds all the {self._name} requests and replies that fit in {self._room:,} bytes")
            self.evictions.pop(0)()


class Buffers:
    def __init__(self, settings: Settings) -> None:
        self.small = Pool("small", _ROOM_FOR_SMALL)
        self.large = Pool("large", max(settings.max_buffered_bytes, settings.max_body_bytes))

    def pool_for(self, size: int) -> Pool:
        return self.small if size <= SMALL_BYTES else self.large
