"""Bodies in and replies out, counted against the buffers and never waited on for ever."""

import asyncio
import io
from collections.abc import Iterator
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from polyfitd.api.admission import SMALL_BYTES, Buffers
from polyfitd.api.job import Reply
from polyfitd.formats.compression import body_too_large
from polyfitd.refusal import Refusal
from polyfitd.settings import Settings

_SLOWEST_BYTES_PER_SECOND = 4096  # a trickle would otherwise hold its buffer for ever
_SEND_BYTES = 2**18


class Transfer:
    """The bytes of one request. They count as held until `release`."""

    def __init__(self, buffers: Buffers, settings: Settings) -> None:
        self._buffers, self._settings, self._held = buffers, settings, 0

    def release(self) -> None:
        self._hold(-self._held)

    async def receive_body(self, receive: Receive, declared_length: int) -> bytes:
        limit, stall = self._settings.max_body_bytes, self._settings.stall_seconds
        if declared_length > limit:
            raise body_too_large(f"The body, of {declared_length:,} bytes,", limit)
        self._buffers.require_room(declared_length)
        body, started, more = io.BytesIO(), monotonic(), True
        while more:
            credit = self._held / _SLOWEST_BYTES_PER_SECOND - (monotonic() - started)
            try:
                async with asyncio.timeout(stall + min(0.0, credit + stall)):
                    message = await receive()
            except TimeoutError:
                raise Refusal(
                    "request_timeout",
                    f"The upload stalled after {self._held:,} bytes, for {stall:g} s (stall_seconds). "
                    "Check Content-Length, and send the request again.",
                ) from None
            if message["type"] != "http.request":
                raise ClientDisconnect
            chunk, more = message["body"], message["more_body"]
            if self._held + len(chunk) > limit:
                raise body_too_large("The body", limit)
            self._buffers.require_room(self._held + len(chunk), self._held)
            self._hold(body.write(chunk))
        return body.getvalue()

    async def send_reply(self, send: Send, reply: Reply) -> None:
        size = sum(map(len, reply.pieces))
        self.release()
        if size > SMALL_BYTES:
            self._buffers.require_not_overfull()
        self._hold(size)
        headers = [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % size)]
        headers += [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        if size <= _SEND_BYTES:
            await send({"type": "http.response.body", "body": b"".join(reply.pieces)})
            return
        try:
            for chunk in _evenly(reply.pieces):
                self._hold(-len(chunk))
                async with asyncio.timeout(self._settings.stall_seconds):
                    await send({"type": "http.response.body", "body": chunk, "more_body": self._held > 0})
        except TimeoutError:
            raise ClientDisconnect from None

    def _hold(self, more: int) -> None:
        self._buffers.resize(self._held, self._held + more)
        self._held += more


def _evenly(pieces: list[bytes]) -> Iterator[bytes]:
    """Join small pieces, and let go of each as it is sent."""
    pieces.reverse()
    while pieces:
        batch, size = [], 0
        while pieces and size < _SEND_BYTES:
            batch.append(pieces.pop())
            size += len(batch[-1])
        yield b"".join(batch)
