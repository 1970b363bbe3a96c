"""Whatever goes wrong with a request, as a problem reply."""

import asyncio
import logging
import traceback
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from polyfitd.api.routes import ROUTES
from polyfitd.formats.json.writer import dumps
from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.problem import Problem, to_problem
from polyfitd.settings import Settings

_DRAIN_SECONDS, _DRAIN_PAUSE_SECONDS, _DRAIN_BODIES = 10, 2, 4
_HEADERS = {
    "overloaded": {"retry-after": "1"},
    "unauthorized": {"www-authenticate": "Bearer"},
    "not_acceptable": {"vary": "Accept"},
}
_log = logging.getLogger("uvicorn.error")


def describe(error: BaseException, scope: Scope) -> tuple[Problem, dict[str, str]]:
    """The problem, and the headers that go with it. Neither holds on to the error, and so to the request's data."""
    if isinstance(error, HTTPException) and error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        detail = f"This route does not take {scope['method']}. Use {allowed}; /docs has examples."
        return to_problem(Refusal("method_not_allowed", detail)), {"allow": allowed}
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, HTTPException):
        paths = ", ".join(route.path for route in ROUTES)
        refusal = Refusal("not_found", f"There is nothing at {excerpt(scope['path'])}. POST to {paths}, or open /docs.")
    elif isinstance(error, asyncio.CancelledError):  # shutdown_seconds have passed
        refusal = Refusal("overloaded", "This process is shutting down. Send the request again.")
    else:
        # The message of an exception may quote the caller's data; its type and place do not.
        _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        refusal = Refusal("internal_error", "This is a fault in polyfitd. Report it with the X-Request-ID.")
    return to_problem(refusal), _HEADERS.get(refusal.code, {})


async def send_problem(
    problem: Problem, headers: dict[str, str], scope: Scope, receive: Receive, send: Send, settings: Settings
) -> None:
    body = dumps(problem)
    is_arriving = "is_received" not in scope["state"] and any(
        name in (b"content-length", b"transfer-encoding") for name, _ in scope["headers"]
    )
    headers = headers | {"content-type": "application/problem+json", "content-length": str(len(body))}
    if is_arriving:
        headers["connection"] = "close"
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": problem["status"], "headers": encoded})
    await send({"type": "http.response.body", "body": body, "more_body": is_arriving})
    if is_arriving:
        await _drain(receive, _DRAIN_BODIES * max(settings.max_body_bytes, 2**27))
        await send({"type": "http.response.body"})


async def _drain(receive: Receive, room: int) -> None:
    """Closing on unread bytes resets the connection, and a caller still writing would lose the refusal."""
    more = True
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while more and room > 0:
                message = await asyncio.wait_for(receive(), _DRAIN_PAUSE_SECONDS)
                room, more = room - len(message.get("body", b"")), message.get("more_body", False)
