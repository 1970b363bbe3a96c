"""/docs and /redoc, which load nothing from another host, and the order in which they list options."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_redoc_html, get_swagger_ui_html
from fastapi.responses import HTMLResponse, Response

ASSETS = "/static-offline-docs"

_COMMON = (
    "points", "series", "format", "order", "x", "y", "group", "weights", "loss", "bands", "evaluate", "evaluate.x",
    "invert", "invert.y", "sigma", "weighting", "calibration", "transform", "transform.x", "transform.y", "intercept",
    "extrema", "confidence", "generator", "summaries", "method",
)  # fmt: skip
_OWN_IMAGES_ONLY = {"content-security-policy": "img-src 'self' data:"}  # ReDoc would fetch its logo
_PAGES = {"/": "Fit your data", "/docs": "Try the API", "/redoc": "Read the API"}

# A table has dozens of options, which would push the body far down. /docs shows the first nine in a grid, with a
# checkbox for the rest; /redoc lists them last.
_STYLE = """<style>
body { margin: 0 }
.pages { display: flex; gap: 1.5em; padding: .8em 20px; background: #17324d; font: 15px sans-serif }
.pages a { color: white }
.pages [aria-current] { font-weight: bold; text-decoration: none }
.swagger-ui .info { margin: 20px 0 }
.swagger-ui .scheme-container { padding: 10px 0 }
.swagger-ui .opblock-tag:has(table) { display: block }
.swagger-ui .opblock-tag:has(table) :is(small, td:first-child) { padding-left: 0; width: auto }
.swagger-ui .opblock-tag:has(table) button, .parameters thead { display: none }
.swagger-ui .parameters tbody { display: grid; grid-template-columns: repeat(auto-fill, minmax(21em, 1fr)); gap: 0 2em }
.swagger-ui .parameters tr { display: grid; grid-template-columns: 8.5em 1fr; overflow-wrap: anywhere }
.swagger-ui .parameters tbody tr td { width: auto; min-width: 0; margin: 0; padding: 6px 0 }
.swagger-ui .parameters td + td { display: flex; flex-flow: column-reverse; place-content: start }
.swagger-ui .parameters .renderedMarkdown p { margin: 0; font-size: 12px }
.swagger-ui .parameters .renderedMarkdown code { padding: 0 3px; font-size: 12px }
.swagger-ui .parameters .parameter__name { font-size: 14px }
.swagger-ui .parameters .parameter__in { display: none }
.swagger-ui .parameters .more { display: block; grid-column: 1 / -1; font-size: 14px }
.swagger-ui .parameters .more:not(:has(:checked)) ~ tr { display: none }
redoc td code { white-space: nowrap }
redoc div:has(> div > h5 + table) { display: flex; flex-direction: column }
redoc div:has(> h5 + table):not([class]) { order: 1 }
</style>"""
_PLUGIN = """plugins: [({React: {createElement: h, Fragment}}) => ({wrapComponents: {parameterRow: Row => props =>
    h(Fragment, null,
        String(props.specPath.last()) === "9" && h("tr", {className: "more"}, h("td", null,
            h("label", null, h("input", {type: "checkbox"}), " Show the other options for a table"))),
        h(Row, props))
}})],
"""

router = APIRouter(include_in_schema=False)


def common_first(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in _COMMON if name in options} | options


def _with_links(page: HTMLResponse, root: str, path: str) -> str:
    links = "".join(
        f'<a href="{root}{target}"{" aria-current=page" * (target == path)}>{name}</a>'
        for target, name in _PAGES.items()
    )
    html = bytes(page.body).decode().replace("</head>", f"{_STYLE}</head>")
    return html.replace("<body>", f'<body><nav class="pages">{links}</nav>')


@router.get("/docs")
async def docs(request: Request) -> Response:
    root = request.scope.get("root_path", "")
    page = get_swagger_ui_html(
        title="polyfitd",
        openapi_url=f"{root}/openapi.json",
        swagger_js_url=f"{root}{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{root}{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{root}{ASSETS}/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "displayRequestDuration": True},
    )
    return HTMLResponse(_with_links(page, root, "/docs").replace("presets:", f"{_PLUGIN}presets:"))


@router.get("/redoc")
async def redoc(request: Request) -> Response:
    root = request.scope.get("root_path", "")
    page = get_redoc_html(
        title="polyfitd",
        openapi_url=f"{root}/openapi.json",
        redoc_js_url=f"{root}{ASSETS}/redoc.standalone.js",
        redoc_favicon_url=f"{root}{ASSETS}/favicon.png",
        with_google_fonts=False,
    )
    return HTMLResponse(_with_links(page, root, "/redoc"), headers=_OWN_IMAGES_ONLY)
