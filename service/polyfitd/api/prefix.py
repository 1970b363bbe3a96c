"""Serve under the path prefix that a proxy uses."""

from starlette.types import ASGIApp, Receive, Scope, Send

from polyfitd.api.observer import PATHS


class Prefix:
    """ASGI wants the prefix in the path. Some proxies leave it there; others, and probes, do not."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root_path = app, root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            root, path = self._root_path, scope["path"]
            if path not in PATHS and f"{path}/".startswith(f"{root}/"):  # the prefix may be /v1 itself
                path = path.removeprefix(root) or "/"
            scope["root_path"], scope["path"] = root, root + path
        await self._app(scope, receive, send)
