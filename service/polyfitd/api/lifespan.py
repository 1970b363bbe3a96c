"""Becoming ready, and ceasing to be."""

import gc
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

from fastapi import FastAPI
from numba.core import event

from polyfitd.api.job import Job
from polyfitd.api.routes import ROUTES
from polyfitd.deadline import Deadline
from polyfitd.numerics.kernels.compiler import load_kernels
from polyfitd.settings import Settings


class _CompilerNotice(event.Listener):
    """Says why a start is slow. It keeps listening, so that a compilation during a request would show too."""

    _is_said = False

    def on_start(self, event: object) -> None:
        if not self._is_said:
            print("polyfitd: compiling for this machine. It takes up to half a minute.", file=sys.stderr, flush=True)
        self._is_said = True

    def on_end(self, event: object) -> None:
        pass


@asynccontextmanager
async def lifespan(settings: Settings, app: FastAPI) -> AsyncIterator[dict[str, float]]:
    """uvicorn opens the port only after this, so the first caller finds a process that has fitted already."""
    event.register("numba:compile", _CompilerNotice())  # type: ignore[no-untyped-call]
    load_kernels()
    warm_up = Job(ROUTES[0], {}, [], Settings.model_construct())
    warm_up.body = b'{"points": {"x": [0, 1, 2, 3], "y": [1, 3, 2, 5]}, "order": 2}'
    warm_up.read(Deadline())
    warm_up.answer(Deadline())
    gc.freeze()  # the libraries' objects need not be searched again at every collection
    app.state.is_ready = True

    # uvicorn keeps serving for a while after SIGTERM, but does not tell the application.
    uvicorn_handler = signal.getsignal(signal.SIGTERM)
    if callable(uvicorn_handler) and threading.current_thread() is threading.main_thread():

        def stop_being_ready(number: int, frame: FrameType | None) -> None:
            app.state.is_ready = False
            uvicorn_handler(number, frame)

        signal.signal(signal.SIGTERM, stop_being_ready)
    yield {"stall_seconds": settings.stall_seconds}  # uvicorn hands this to each Connection
