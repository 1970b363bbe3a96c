"""The documentation pages, which load nothing from another host."""

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_redoc_html, get_swagger_ui_html
from fastapi.responses import HTMLResponse, Response

ASSETS = "/static-offline-docs"

# The query options of a table are many, and would push the JSON examples far down the page.
_DOCS_STYLE = b"<style>.parameters-container { max-height: 21em; overflow-y: auto }</style></head>"
_OWN_IMAGES_ONLY = {"content-security-policy": "img-src 'self' data:"}  # ReDoc would fetch its logo

router = APIRouter(include_in_schema=False)


def _root(request: Request) -> str:
    return str(request.scope.get("root_path", ""))


@router.get("/docs")
async def docs(request: Request) -> Response:
    root = _root(request)
    page = get_swagger_ui_html(
        title="polyfitd",
        openapi_url=f"{root}/openapi.json",
        swagger_js_url=f"{root}{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{root}{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{root}{ASSETS}/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "displayRequestDuration": True},
    )
    return HTMLResponse(bytes(page.body).replace(b"</head>", _DOCS_STYLE))


@router.get("/redoc")
async def redoc(request: Request) -> Response:
    root = _root(request)
    page = get_redoc_html(
        title="polyfitd",
        openapi_url=f"{root}/openapi.json",
        redoc_js_url=f"{root}{ASSETS}/redoc.standalone.js",
        redoc_favicon_url=f"{root}{ASSETS}/favicon.png",
        with_google_fonts=False,
    )
    return HTMLResponse(page.body, headers=_OWN_IMAGES_ONLY)
