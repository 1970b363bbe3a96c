"""Run the HTTP service."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack

import uvicorn
from pydantic import SecretStr, ValidationError

from polyfitd.settings import ENVIRONMENT_PREFIX, Settings


def main() -> None:
    try:
        settings = Settings(_cli_parse_args=True)
    except ValidationError as error:
        sys.exit("\n".join(f"polyfitd: {each['loc'][0]}: {each['msg']}. See --help." for each in error.errors()))
    _export(settings)
    # uvicorn raises the signal again once it has shut down; that is a clean exit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="polyfitd-")
            )
        uvicorn.run(
            "polyfitd.api.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http="polyfitd.api.connection:Connection",
            ws="none",
            timeout_keep_alive=75,  # longer than a proxy's, so that it is never this side that closes first
            timeout_lame_duck=settings.drain_seconds,
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )


def _export(settings: Settings) -> None:
    """Workers are new processes, and read their settings from the environment."""
    for name in settings.model_fields_set:
        value = getattr(settings, name)
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        if value is not None:
            os.environ[ENVIRONMENT_PREFIX + name.upper()] = ",".join(value) if isinstance(value, list) else str(value)
