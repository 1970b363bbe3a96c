"""The optional API key."""

import hashlib
import hmac

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from polyfitd.refusal import Refusal


class RequireKey:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._digest = app, _digest(key.encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1"):
            scheme, _, token = Headers(scope=scope).get("authorization", "").encode("latin-1").partition(b" ")
            if not (hmac.compare_digest(_digest(token.strip()), self._digest) and scheme.lower() == b"bearer"):
                raise Refusal("unauthorized", "The API key is missing or wrong. Send `Authorization: Bearer <key>`.")
        await self._app(scope, receive, send)


def _digest(key: bytes) -> bytes:
    """Comparing digests hides the length of the key too."""
    return hashlib.sha256(key).digest()
