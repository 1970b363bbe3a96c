"""The way of every request, from the top: observe it, route it, and for /v1 receive, compute and send.

This stands in for FastAPI's middleware, which costs more than a small fit does. The /v1 routes pass its router by too:
it would parse their bodies on the event loop, before any limit.
"""

import asyncio
from collections.abc import Awaitable
from time import perf_counter
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyfitd.api import metrics, problems, request_log
from polyfitd.api.access import Key
from polyfitd.api.admission import Admission
from polyfitd.api.buffers import Buffers
from polyfitd.api.job import Job
from polyfitd.api.routes import ROUTES, Route
from polyfitd.api.transfer import Transfer
from polyfitd.settings import Settings

_ROUTES = {route.path: route for route in ROUTES}
_KNOWN_PATHS = {"/", "/docs", "/redoc", "/openapi.json", "/healthz", "/readyz", "/metrics", *_ROUTES}
_KNOWN_METHODS = {"GET", "HEAD", "POST", "OPTIONS"}
_CUT_OFF = 499  # as in nginx: the connection ended before the reply was out


class Service:
    """`pages` serves all but /v1. The steps, and the connection, note what they learn in `scope["state"]`."""

    def __init__(self, pages: ASGIApp, settings: Settings) -> None:
        self._pages, self._settings = pages, settings
        self._root_path, self._log_format = settings.root_path, settings.log_format
        self._key = Key(settings.api_key.get_secret_value()) if settings.api_key else None
        self._buffers = Buffers(settings)
        self._admission = Admission(settings, self._buffers)
        self._respond: ASGIApp = self._route
        if settings.cors_origins:
            self._respond = CORSMiddleware(
                self._route,
                allow_origins=settings.cors_origins,
                allow_methods=["GET", "POST"],
                allow_headers=["Authorization", "Content-Type", "Content-Encoding", "X-Request-ID"],
                expose_headers=["Polyfitd-Warnings", "Retry-After", "X-Request-ID"],
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Give the request an id, and afterwards its metrics and its line in the log."""
        if scope["type"] != "http":
            return await self._pages(scope, receive, send)
        started, state = perf_counter(), scope.setdefault("state", {})
        if self._root_path:
            _put_under_prefix(scope, self._root_path)
        path = state["path"] = scope["path"].removeprefix(scope.get("root_path", ""))
        headers = state["headers"] = dict(scope["headers"])
        request_id = request_log.choose_id(headers.get(b"x-request-id"))

        def send_with_id(message: Message) -> Awaitable[None]:
            if "status" in message:
                state["status"] = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        try:
            await self._respond(scope, receive, send_with_id)
        finally:
            outcome = (
                path if path in _KNOWN_PATHS else "other",
                scope["method"] if scope["method"] in _KNOWN_METHODS else "other",
                _CUT_OFF if "is_cut_off" in state else state.get("status", _CUT_OFF),
                perf_counter() - started,
                state.get("points", 0),
                state.get("refusal"),
            )
            metrics.record(*outcome)
            if self._log_format != "off":
                request_log.write_line(self._log_format, request_id.decode(), *outcome)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Check the key and pick who answers. If anything goes wrong, answer with a problem."""
        state = scope["state"]
        try:
            if self._key and state["path"].startswith("/v1"):
                self._key.require(state["headers"].get(b"authorization", b""))
            route = _ROUTES.get(state["path"])
            if route is None:
                return await self._pages(scope, receive, send)
            if scope["method"] != "POST":
                raise HTTPException(405, headers={"Allow": "POST"})
            return await self._serve(route, scope, receive, send)
        except ClientDisconnect:
            return None
        except (Exception, asyncio.CancelledError) as error:
            problem, headers = problems.describe(error, scope)
        if "status" not in state:  # else it is too late to say so, and the connection is closed instead
            state["refusal"] = problem["code"]
            await problems.send_problem(problem, headers, scope, receive, send, self._settings)

    async def _serve(self, route: Route, scope: Scope, receive: Receive, send: Send) -> None:
        state, query = scope["state"], scope["query_string"]
        options = parse_qsl(query.decode(errors="replace"), keep_blank_values=True) if query else []
        job = Job(route, _format_headers(scope), options, self._settings)
        length = int(state["headers"].get(b"content-length", b"").lstrip(b"0") or 0)  # int() takes few digits
        transfer = Transfer(self._buffers, self._settings)
        try:
            job.body = await transfer.receive_body(receive, length, "is_received" in state)
            state["is_received"] = True
            reply = await self._admission.run(job, hang_up=receive)
            points = job.points
            del job  # a slow download must not keep the data alive
            await transfer.send_reply(send, reply)
            state["points"] = points
            if reply.failed_series:
                metrics.record_failed_series(reply.failed_series)
        finally:
            transfer.release()


def _put_under_prefix(scope: Scope, root: str) -> None:
    """ASGI wants the proxy's prefix in the path. Some proxies leave it there; others, and probes, do not."""
    path = scope["path"]
    if path not in _KNOWN_PATHS and f"{path}/".startswith(f"{root}/"):  # the prefix may be /v1 itself
        path = path.removeprefix(root) or "/"
    scope["root_path"], scope["path"] = root, root + path


def _format_headers(scope: Scope) -> dict[str, str]:
    """The headers that say what the body is, and what the reply may be."""
    headers = scope["state"]["headers"]
    accept = headers.get(b"accept", b"")
    if len(headers) < len(scope["headers"]):  # several Accept lines mean one list
        accept = b",".join(value for name, value in scope["headers"] if name == b"accept" and value)
    return {
        "content-type": headers.get(b"content-type", b"").decode("latin-1"),
        "content-encoding": headers.get(b"content-encoding", b"").decode("latin-1"),
        "accept": accept.decode("latin-1"),
    }
