"""What a connection sends, and whether the caller is still taking it."""

import asyncio
import socket
import struct
from contextlib import suppress

# The system would queue megabytes, and a slow reader would seem to stand still until it had taken most of them.
_MOST_UNSENT_BYTES = 2**17

# A caller that limits its rate, as curl does, reads megabytes at once and then rests. So reading earns time to rest.
_BYTES_PER_STALL, _MOST_STALLS = 2**19, 12


class Outflow:
    """Stands in for the transport that uvicorn writes replies to, and counts the bytes."""

    def __init__(self, transport: asyncio.Transport, stall_seconds: float) -> None:
        self._transport, self._stall_seconds = transport, stall_seconds
        self.close, self.is_closing = transport.close, transport.is_closing
        self._written = self._taken = 0
        self._stalled_at = 0.0
        self.is_head_next, self._head = False, b""
        self._socket = transport.get_extra_info("socket")
        with suppress(AttributeError, OSError):  # Windows has no such option
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _MOST_UNSENT_BYTES)

    def write(self, data: bytes) -> None:
        """Given `is_head_next`, the head waits for the body: a write of its own costs a tenth of a small request."""
        if self.is_head_next and not data.startswith(b"HTTP/1.1 100"):
            self.is_head_next, self._head = False, data
            return
        data, self._head = self._head + data, b""
        self._written += len(data)
        self._transport.write(data)

    def has_stalled(self, now: float) -> bool:
        """Ask several times in each `stall_seconds`."""
        waiting, stall = self._transport.get_write_buffer_size(), self._stall_seconds
        newly_taken = self._written - waiting - self._taken
        if newly_taken or not waiting:
            self._taken += newly_taken
            earned = max(self._stalled_at, now) + stall * newly_taken / _BYTES_PER_STALL
            self._stalled_at = min(max(earned, now + stall), now + _MOST_STALLS * stall)
        return now > self._stalled_at

    def reset(self) -> None:
        """A plain close would wait for the caller to take what is queued."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._transport.abort()
