"""Liveness, readiness and metrics."""

import gc
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from polyfitd.api.job import Job
from polyfitd.api.metrics import exposition
from polyfitd.api.routes import ROUTES
from polyfitd.operations.budget import Budget
from polyfitd.refusal import Refusal
from polyfitd.schemas.replies import Status
from polyfitd.settings import Settings

router = APIRouter(tags=["Operation"])


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """uvicorn opens the port only after this, so the first caller finds a process that has fitted already."""
    warm_up = Job(ROUTES[0], {}, [])
    warm_up.body = b'{"points": {"x": [0, 1, 2, 3], "y": [1, 3, 2, 5]}, "order": 2}'
    warm_up.run(Budget(Settings.model_construct()))
    gc.freeze()  # the libraries' objects need not be searched again at every collection
    app.state.is_ready = True

    # uvicorn keeps serving for a while after SIGTERM, but does not tell the application.
    uvicorn_handler = signal.getsignal(signal.SIGTERM)
    if callable(uvicorn_handler) and threading.current_thread() is threading.main_thread():

        def stop_being_ready(number: int, frame: FrameType | None) -> None:
            app.state.is_ready = False
            uvicorn_handler(number, frame)

        signal.signal(signal.SIGTERM, stop_being_ready)
    yield


@router.get("/healthz", summary="Is the process alive?", operation_id="healthz")
async def healthz() -> Status:
    """Answers under any load."""
    return Status(status="ok")


@router.get("/readyz", summary="Should it get requests?", operation_id="readyz")
async def readyz(request: Request) -> Status:
    """Succeeds after a warm-up fit, and fails from SIGTERM on."""
    if not getattr(request.app.state, "is_ready", False):
        raise Refusal("overloaded", "This process is shutting down. Send the request to another.")
    return Status(status="ok")


@router.get(
    "/metrics",
    summary="Prometheus metrics",
    operation_id="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
async def metrics() -> Response:
    """Requests, latency, points and refusals, summed over all workers."""
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
