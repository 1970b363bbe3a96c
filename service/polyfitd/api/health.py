"""Liveness, readiness and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from polyfitd.api.codes import SHUTTING_DOWN
from polyfitd.api.metrics import exposition
from polyfitd.refusal import Refusal


class Status(BaseModel):
    """The state of the process."""

    status: Literal["ok"] = Field(description="Always `ok`; otherwise the reply is a problem.")


router = APIRouter(tags=["Operation"])


@router.get("/healthz", summary="Is the process alive?", operation_id="healthz")
async def healthz() -> Status:
    """Answers under any load."""
    return Status(status="ok")


@router.get("/readyz", summary="Should it get requests?", operation_id="readyz")
async def readyz(request: Request) -> Status:
    """Succeeds after a warm-up fit, and fails from SIGTERM on."""
    if not request.app.state.is_ready:
        raise Refusal(*SHUTTING_DOWN)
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
