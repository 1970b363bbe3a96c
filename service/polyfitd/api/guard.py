"""Turn whatever goes wrong below into a problem reply."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyfitd.api.routes import ROUTES
from polyfitd.formats.json.writer import dumps
from polyfitd.refusal import Refusal, excerpt
from polyfitd.schemas.problem import to_problem
from polyfitd.settings import Settings

_DRAIN_SECONDS, _DRAIN_PAUSE_SECONDS, _DRAIN_BODIES = 10, 2, 4
_HEADERS = {
    "overloaded": {"retry-after": "1"},
    "unauthorized": {"www-authenticate": "Bearer"},
    "not_acceptable": {"vary": "Accept"},
}
_log = logging.getLogger("uvicorn.error")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._most_drained = app, _DRAIN_BODIES * max(settings.max_body_bytes, 2**27)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_read = is_answering = False

        def noting_send(message: Message) -> Awaitable[None]:
            nonlocal is_answering
            is_answering = True
            return send(message)

        async def noting_receive() -> Message:
            nonlocal is_read
            message = await receive()
            is_read = not message.get("more_body")
            return message

        headers: dict[str, str] = {}
        try:
            return await self._app(scope, noting_receive, noting_send)
        except ClientDisconnect:
            return None
        except Refusal as refusal:
            problem = to_problem(refusal)
        except asyncio.CancelledError:  # shutdown_seconds have passed
            problem = to_problem(Refusal("overloaded", "This process is shutting down. Send the request again."))
        except HTTPException as error:
            problem, headers = to_problem(_routing_refusal(error, scope)), dict(error.headers or {})
        except Exception as error:
            # The message of an exception may quote the caller's data; its type and place do not.
            _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            problem = to_problem(
                Refusal("internal_error", "This is a fault in polyfitd. Report it with the X-Request-ID.")
            )

        if is_answering:  # too late to say so; the connection is closed instead
            return None
        scope["state"]["refusal"], body = problem["code"], dumps(problem)
        is_unread = not is_read and any(
            name in (b"content-length", b"transfer-encoding") for name, _ in scope["headers"]
        )
        headers |= {"content-type": "application/problem+json", "content-length": str(len(body))}
        headers |= _HEADERS.get(problem["code"], {}) | ({"connection": "close"} if is_unread else {})
        encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": problem["status"], "headers": encoded})
        await send({"type": "http.response.body", "body": body, "more_body": is_unread})
        if is_unread:
            await self._drain(receive)
            await send({"type": "http.response.body"})

    async def _drain(self, receive: Receive) -> None:
        """Closing on unread bytes resets the connection, and a caller still writing would lose the refusal."""
        room, more = self._most_drained, True
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while more and room > 0:
                    message = await asyncio.wait_for(receive(), _DRAIN_PAUSE_SECONDS)
                    room, more = room - len(message.get("body", b"")), message.get("more_body", False)


def _routing_refusal(error: HTTPException, scope: Scope) -> Refusal:
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        return Refusal(
            "method_not_allowed",
            f"This route does not take {scope['method']}. Use {allowed}; /docs has examples.",
        )
    paths = ", ".join(route.path for route in ROUTES)
    return Refusal("not_found", f"There is nothing at {excerpt(scope['path'])}. POST to {paths}, or open /docs.")
