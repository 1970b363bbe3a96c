"""Bodies in and replies out, counted against the buffers, with a limit on how long an upload may stall."""

import asyncio
import io
from collections.abc import Iterator
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from polyfitd.api.buffers import TINY_BYTES, Buffers
from polyfitd.api.job import Reply
from polyfitd.formats.limits import body_too_large
from polyfitd.refusal import Refusal, overloaded
from polyfitd.settings import Settings

_SLOWEST_BYTES_PER_SECOND = 4096  # a trickle would otherwise hold its buffer for ever
_SEND_BYTES = 2**18
_VARY = (b"vary", b"Accept")


class Transfer:
    """The bytes of one request. They count as held until `release`."""

    def __init__(self, buffers: Buffers, settings: Settings) -> None:
        self._buffers, self._settings, self._pool, self._held = buffers, settings, buffers.small, 0

    def release(self) -> None:
        if self._held:
            self._pool.add(-self._held)
            self._held = 0

    async def receive_body(self, receive: Receive, declared_length: int, is_received: bool) -> bytes:
        """Bytes count as they arrive, so that a length alone reserves nothing. `is_received`: all have arrived."""
        limit, stall = self._settings.max_body_bytes, self._settings.stall_seconds
        if declared_length > limit:
            raise body_too_large(f"The body, of {declared_length:,} bytes,", limit)
        if is_received and 0 < declared_length <= TINY_BYTES:  # most requests: nothing to wait for or count
            message = await receive()
            if message["type"] != "http.request":
                raise ClientDisconnect
            return bytes(message["body"])
        if declared_length > TINY_BYTES:
            self._buffers.pool_for(declared_length).require_room(declared_length)
        body, more, too_slow_at = io.BytesIO(), True, monotonic() + 2 * stall
        while more:
            message = await (receive() if is_received else self._wait(receive, min(stall, too_slow_at - monotonic())))
            if message["type"] != "http.request":
                raise ClientDisconnect
            piece, more = message.get("body", b""), message.get("more_body", False)
            size = body.tell() + len(piece)
            if size > limit:
                raise body_too_large("The body", limit)
            if size > TINY_BYTES:
                self._hold(size, max(size, declared_length))
                self._pool.require_room()
            body.write(piece)
            # Bytes earn time, but little can be saved up: a fast start must not pay for hours of trickling.
            too_slow_at = min(too_slow_at + len(piece) / _SLOWEST_BYTES_PER_SECOND, monotonic() + 2 * stall)
        return body.getvalue()

    async def _wait(self, receive: Receive, seconds: float) -> Message:
        """The next part of the body. A small upload gives way meanwhile to any that needs its room."""
        evictions = self._buffers.small.evictions

        def evict() -> None:
            self.release()
            if not timeout.expired():
                timeout.reschedule(0)

        held = self._held
        try:
            async with asyncio.timeout(seconds) as timeout:
                if held and self._pool is self._buffers.small:
                    evictions.append(evict)
                return await receive()
        except TimeoutError:
            if self._held < held:
                raise overloaded("this upload had paused, and others needed its room") from None
            raise Refusal(
                "request_timeout",
                f"The upload stalled for {self._settings.stall_seconds:g} s (stall_seconds), or ran below "
                f"{_SLOWEST_BYTES_PER_SECOND:,} bytes a second. Check Content-Length, and send it again.",
            ) from None
        finally:
            if evict in evictions:
                evictions.remove(evict)

    async def send_reply(self, send: Send, reply: Reply) -> None:
        """One reply may overfill its pool, or the largest could never be sent. The connection ends one that stalls."""
        size = left = sum(map(len, reply.pieces))
        self.release()
        headers = [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % size), _VARY]
        for name, value in reply.headers.items():
            headers.append((name.encode(), value.encode()))
        start = {"type": "http.response.start", "status": 200, "headers": headers}
        if size <= TINY_BYTES:
            await send(start)
            return await send({"type": "http.response.body", "body": b"".join(reply.pieces)})
        self._buffers.pool_for(size).require_room()
        self._hold(size, size)
        await send(start)
        for chunk in _evenly(reply.pieces):
            # Each send waits until the chunk before it has left, so this one is still held.
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            self._hold(left, size)
            left -= len(chunk)
        await send({"type": "http.response.body"})

    def _hold(self, size: int, whole_size: int) -> None:
        self.release()
        self._pool, self._held = self._buffers.pool_for(whole_size), size
        self._pool.add(size)


def _evenly(pieces: list[bytes]) -> Iterator[bytes]:
    """Join small pieces, and let go of each as it is sent."""
    pieces.reverse()
    while pieces:
        batch, size = [], 0
        while pieces and size < _SEND_BYTES:
            batch.append(pieces.pop())
            size += len(batch[-1])
        yield b"".join(batch)
