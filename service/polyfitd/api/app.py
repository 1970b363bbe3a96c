"""The application: middleware, routes and documentation."""

from functools import cache, partial

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route

from polyfitd import __version__
from polyfitd.api import health
from polyfitd.api.admission import Admission
from polyfitd.api.endpoint import Endpoint
from polyfitd.api.guard import Guard
from polyfitd.api.observer import Observer
from polyfitd.api.openapi import build_document
from polyfitd.api.process import tune_process
from polyfitd.api.routes import ROUTES
from polyfitd.settings import Settings

_ASSETS = "static-offline-docs"
# The query options of a table are many, and would push the JSON examples far down the page.
_DOCS_STYLE = b"<style>.parameters-container { max-height: 21em; overflow-y: auto }</style></head>"


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    tune_process()
    app = FastAPIOffline(
        title="polyfitd",
        version=__version__,
        docs_url=None,
        static_url=f"/{_ASSETS}",
        lifespan=health.lifespan,
        redirect_slashes=False,
        exception_handlers={HTTPException: _leave_to_guard},
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
    )
    admission = Admission(settings)
    app.router.routes[:0] = [Route(route.path, Endpoint(route, admission), methods=["POST"]) for route in ROUTES]
    app.include_router(health.router)
    app.add_route("/", _to_docs, include_in_schema=False)
    app.add_route("/docs", _docs, include_in_schema=False)
    app.openapi = cache(partial(build_document, app, settings.api_key is not None))  # type: ignore[method-assign]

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
    return app


async def _leave_to_guard(request: Request, error: Exception) -> Response:
    raise error


async def _to_docs(request: Request) -> Response:
    return RedirectResponse("/docs")


async def _docs(request: Request) -> Response:
    page = get_swagger_ui_html(
        title="polyfitd",
        openapi_url="/openapi.json",
        swagger_js_url=f"/{_ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"/{_ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"/{_ASSETS}/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "displayRequestDuration": True},
    )
    return HTMLResponse(bytes(page.body).replace(b"</head>", _DOCS_STYLE))
