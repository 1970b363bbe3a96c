"""One HTTP connection: uvicorn's httptools protocol, with the bounds that it lacks.

uvicorn's h11 protocol bounds a request's head (its first line and headers), but costs over three times as much, and
no protocol of uvicorn's times a head or a download. Here one repeating timer watches each connection, so that a
request sets none. The application learns two things from `scope["state"]`: `is_received`, once the whole body is
here, and `is_cut_off`, if the connection ended before the reply was out.
"""

import asyncio
from collections.abc import Callable
from typing import Any

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from polyfitd.api.outflow import Outflow
from polyfitd.formats.json.writer import dumps
from polyfitd.refusal import Refusal
from polyfitd.schemas.problem import to_problem

_MOST_HEAD_BYTES = 2**16
_SLICE_BYTES = 2**14  # parsed at one go, so this also bounds the pipelined requests that wait
_CHECKS_PER_STALL = 4


class _Inflow(FlowControl):
    """Reads no more from the socket while earlier bytes wait to be parsed."""

    unparsed = b""

    def resume_reading(self) -> None:
        if self.read_paused and not self.unparsed:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    flow: _Inflow

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._stall_seconds: float = self.app_state["stall_seconds"]
        self.flow, self._outflow = _Inflow(transport), Outflow(transport, self._stall_seconds)
        self._serving: RequestResponseCycle | None = None  # uvicorn's `cycle` is the newest request, which may wait
        self._head_bytes = 0  # since the last head, piece of body or request ended; so trailers count too
        self._is_idle, self._is_refused = True, False
        self._close_at = self.loop.time() + self._stall_seconds  # unless a request is being served by then
        self._timer = self.loop.call_later(self._stall_seconds / _CHECKS_PER_STALL, self._check_times)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        if cycle := self._serving:
            if not cycle.response_started or cycle.expected_content_length or self.flow.write_paused:
                cycle.scope["state"]["is_cut_off"] = True
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        if self._is_idle:
            self._is_idle, self._close_at = False, self.loop.time() + self._stall_seconds
        data, start = self.flow.unparsed + data, 0
        while start < len(data) and not self.pipeline:
            piece = data[start : start + min(_SLICE_BYTES, _MOST_HEAD_BYTES - self._head_bytes)]
            self._head_bytes += len(piece)
            try:
                self.parser.feed_data(piece)
                start += len(piece)
            except httptools.HttpParserUpgrade as upgrade:
                data, start = self._restart_without_upgrade() + data[start + upgrade.args[0] :], 0
            except httptools.HttpParserError:
                return self._refuse(400, Refusal("malformed_body", "The request is not valid HTTP. Send HTTP/1.1."))
            if self._head_bytes >= _MOST_HEAD_BYTES:
                detail = f"The URL and headers are past the limit of {_MOST_HEAD_BYTES:,} bytes. Send data in the body."
                return self._refuse(431, Refusal("too_large", detail))
        self.flow.unparsed = data[start:]
        if self.flow.unparsed:
            self.flow.pause_reading()

    def _restart_without_upgrade(self) -> bytes:
        """The head again, for a new parser. httptools skips the body of a request that offers another protocol."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        headers = b"".join(b"%s:%s\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, headers)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()
        elif self.parser.get_method() == b"CONNECT":  # an upgrade with or without the header
            raise httptools.HttpParserError

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            self.scope["state"]["is_received"] = True
            super().on_message_complete()
            if not self._serving:  # it was answered before its body ended
                self._await_request()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Callable[..., Any]) -> None:
        self._serving = cycle
        self._outflow.is_head_next = cycle.scope["method"] != "HEAD"  # whose reply has no body to wait for
        cycle.transport = self._outflow  # type: ignore[assignment]
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        self._serving = None
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        else:
            self._await_request()
        if self.flow.unparsed and not self.pipeline:
            self.data_received(b"")
        self.flow.resume_reading()

    def _await_request(self) -> None:
        self._is_idle = not self._head_bytes
        self._close_at = self.loop.time() + (self.timeout_keep_alive if self._is_idle else self._stall_seconds)

    def _check_times(self) -> None:
        self._timer = self.loop.call_later(self._stall_seconds / _CHECKS_PER_STALL, self._check_times)
        now = self.loop.time()
        if self._outflow.has_stalled(now):
            if self._serving:
                self._serving.scope["state"]["refusal"] = "download_stalled"
            self._outflow.reset()
        elif not self._serving and now > self._close_at:
            if self._is_idle or self._is_refused or self.transport.is_closing():
                self.transport.close()
            else:
                detail = f"The headers took over {self._stall_seconds:g} s (stall_seconds). Send them at once."
                self._refuse(408, Refusal("request_timeout", detail))

    def _refuse(self, status: int, refusal: Refusal) -> None:
        """Answer what never became a request, and take no more from this connection."""
        self.logger.warning("%d %s", status, refusal.detail)
        self._is_refused, self.flow.unparsed = True, b""
        self.flow.resume_reading()
        if self._serving and not self.cycle.more_body:  # whole requests came before it, and their replies go first
            self.cycle.keep_alive = False
            return
        if not (self._serving and (self._serving.response_started or self.pipeline)):
            body = dumps(to_problem(refusal) | {"status": status})
            headers = b"content-type: application/problem+json\r\ncontent-length: %d\r\nconnection: close" % len(body)
            self.transport.write(b"%s%s\r\n\r\n%s" % (STATUS_LINE[status], headers, body))
        if self._serving:
            self.transport.close()
        else:
            # Closing on unread bytes resets the connection, and a caller still writing would lose the refusal.
            self._close_at = self.loop.time() + self._stall_seconds
            self.transport.write_eof()
