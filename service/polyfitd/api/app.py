"""The application: middleware, routes and documentation."""

from functools import cache, partial

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route

from polyfitd import __version__
from polyfitd.api import health, pages
from polyfitd.api.access import RequireKey
from polyfitd.api.admission import Admission
from polyfitd.api.endpoint import Endpoint
from polyfitd.api.guard import Guard
from polyfitd.api.lifespan import lifespan
from polyfitd.api.observer import Observer
from polyfitd.api.openapi import build_document
from polyfitd.api.prefix import Prefix
from polyfitd.api.process import tune_process
from polyfitd.api.routes import ROUTES
from polyfitd.settings import Settings


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    tune_process()
    app = FastAPIOffline(
        title="polyfitd",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        static_url=pages.ASSETS,
        lifespan=partial(lifespan, settings),
        redirect_slashes=False,
        exception_handlers={HTTPException: _leave_to_guard},
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
    )
    app.state.is_ready = False
    admission = Admission(settings)
    app.router.routes[:0] = [Route(route.path, Endpoint(route, admission), methods=["POST"]) for route in ROUTES]
    app.include_router(health.router)
    app.include_router(pages.router)
    app.openapi = cache(partial(build_document, app, settings.api_key is not None))  # type: ignore[method-assign]

    if settings.api_key:
        app.add_middleware(RequireKey, key=settings.api_key.get_secret_value())
    app.add_middleware(Guard, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "Content-Encoding", "X-Request-ID"],
            expose_headers=["Polyfitd-Warnings", "Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Observer, log_format=settings.log_format)
    if settings.root_path:
        app.add_middleware(Prefix, root_path=settings.root_path)
    return app


async def _leave_to_guard(request: Request, error: Exception) -> Response:
    raise error
