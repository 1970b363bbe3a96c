"""The application: its pages, its probes and its OpenAPI document, behind the `Service`."""

from functools import cache, partial

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi_offline import FastAPIOffline

from polyfitd import __version__
from polyfitd.api import front_page, health, reference
from polyfitd.api.lifespan import lifespan
from polyfitd.api.openapi import build_document
from polyfitd.api.process import tune_process
from polyfitd.api.service import Service
from polyfitd.settings import Settings


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    tune_process()
    app = FastAPIOffline(
        title="polyfitd",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        static_url=reference.ASSETS,
        lifespan=partial(lifespan, settings),
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
    )
    app.state.is_ready = False
    app.include_router(health.router)
    app.include_router(front_page.router)
    app.include_router(reference.router)
    app.openapi = cache(partial(build_document, app, settings.api_key is not None))  # type: ignore[method-assign]
    app.middleware_stack = Service(AsyncExitStackMiddleware(app.router), settings)  # FastAPI's routes need that one
    return app
