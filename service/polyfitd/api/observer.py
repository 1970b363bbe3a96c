"""Give each request an id, one log line and its metrics. Neither holds the caller's data, query or key."""

import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from time import perf_counter

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyfitd.api import metrics
from polyfitd.api.routes import ROUTES

_PLAIN_ID = re.compile(rb"[\w.:/+=@-]{1,128}")
PATHS = {
    "/",
    "/docs",
    "/redoc",
    "/openapi.json",
    "/healthz",
    "/readyz",
    "/metrics",
    *(route.path for route in ROUTES),
}
_METHODS = {"GET", "HEAD", "POST", "OPTIONS"}
_CUT_OFF = 499  # as in nginx: the connection ended before the reply was out


class Observer:
    def __init__(self, app: ASGIApp, log_format: str) -> None:
        self._app, self._log_format = app, log_format

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, state = perf_counter(), _CUT_OFF, scope.setdefault("state", {})
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = path if path in PATHS else "other"
        request_id = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _PLAIN_ID.fullmatch(request_id):
            request_id = os.urandom(16).hex().encode()

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._app(scope, receive, noting_send)
        finally:
            seconds, points, refusal = perf_counter() - started, state.get("points", 0), state.get("refusal")
            status = _CUT_OFF if "is_cut_off" in state else status
            method = scope["method"] if scope["method"] in _METHODS else "other"
            metrics.record(route, method, status, seconds, points, refusal)
            fields = {"request_id": request_id.decode(), "method": method, "route": route, "status": status}
            self._log(fields | {"ms": round(seconds * 1000, 2), "points": points, "code": refusal})

    def _log(self, fields: dict[str, object]) -> None:
        if self._log_format == "off":
            return
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        if self._log_format == "json":
            line = orjson.dumps({"time": time, **fields}).decode()
        else:
            line = " ".join([time, *(f"{name}={value}" for name, value in fields.items() if value is not None)])
        with suppress(OSError):  # a closed log must not fail the request
            sys.stdout.write(line + "\n")
            sys.stdout.flush()
