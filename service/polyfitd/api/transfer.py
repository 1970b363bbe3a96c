"""Bodies in and replies out, counted against the buffers, with a limit on how long they may stall."""

import asyncio
import io
from collections.abc import Iterator
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from polyfitd.api.buffers import Buffers
from polyfitd.api.job import Reply
from polyfitd.operations.budget import body_too_large
from polyfitd.refusal import Refusal
from polyfitd.settings import Settings

_SLOWEST_BYTES_PER_SECOND = 4096  # a trickle would otherwise hold its buffer for ever
_SEND_BYTES = 2**18


class Transfer:
    """The bytes of one request. They count as held until `release`."""

    def __init__(self, buffers: Buffers, settings: Settings) -> None:
        self._buffers, self._settings, self._pool, self._held = buffers, settings, buffers.small, 0

    def release(self) -> None:
        self._pool.held -= self._held
        self._held = 0

    async def receive_body(self, receive: Receive, declared_length: int) -> bytes:
        """Bytes count as they arrive, so that a length alone reserves nothing."""
        limit, stall = self._settings.max_body_bytes, self._settings.stall_seconds
        if declared_length > limit:
            raise body_too_large(f"The body, of {declared_length:,} bytes,", limit)
        self._buffers.pool_for(declared_length).require_room(declared_length)
        body, started, more = io.BytesIO(), monotonic(), True
        while more:
            too_slow_at = started + 2 * stall + self._held / _SLOWEST_BYTES_PER_SECOND
            try:
                async with asyncio.timeout(min(stall, too_slow_at - monotonic())):
                    message = await receive()
            except TimeoutError:
                raise Refusal(
                    "request_timeout",
                    f"After {self._held:,} bytes the upload stalled for {stall:g} s (stall_seconds), or ran below "
                    f"{_SLOWEST_BYTES_PER_SECOND:,} bytes a second. Check Content-Length, and send it again.",
                ) from None
            if message["type"] != "http.request":
                raise ClientDisconnect
            size, more = self._held + len(message["body"]), message["more_body"]
            if size > limit:
                raise body_too_large("The body", limit)
            self._hold(size, max(size, declared_length))
            self._pool.require_room()
            body.write(message["body"])
        return body.getvalue()

    async def send_reply(self, send: Send, reply: Reply) -> None:
        """One reply may overfill its pool, or the largest could never be sent."""
        size = left = sum(map(len, reply.pieces))
        self.release()
        self._buffers.pool_for(size).require_room()
        self._hold(size, size)
        headers = [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % size)]
        headers += [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        try:
            async with asyncio.timeout(self._settings.stall_seconds) as timeout:
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                for chunk in _evenly(reply.pieces):
                    left -= len(chunk)
                    await send({"type": "http.response.body", "body": chunk, "more_body": left > 0})
                    if left:
                        self._hold(left, size)
                        timeout.reschedule(asyncio.get_running_loop().time() + self._settings.stall_seconds)
        except TimeoutError:
            raise ClientDisconnect from None

    def _hold(self, size: int, whole_size: int) -> None:
        self.release()
        self._pool, self._held = self._buffers.pool_for(whole_size), size
        self._pool.held += size


def _evenly(pieces: list[bytes]) -> Iterator[bytes]:
    """Join small pieces, and let go of each as it is sent."""
    pieces.reverse()
    while pieces:
        batch, size = [], 0
        while pieces and size < _SEND_BYTES:
            batch.append(pieces.pop())
            size += len(batch[-1])
        yield b"".join(batch)
