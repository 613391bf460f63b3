"""Renders the web app's templates as HTTP responses."""

from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from pitch2board.reports.templating import environment

TEMPLATES = environment(__package__)
# `no-store` stops the browser's Back button from showing a past decision or notice again.
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


def root_of(request: Request) -> str:
    """Return the app's root as a relative URL, so that links work under a proxy's path prefix."""
    return "../" * (request.url.path.count("/") - 1) or "./"


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a page. Its links are relative to the app's root, and have no leading slash."""
    text = TEMPLATES.get_template(f"{template}.html.jinja").render(values, root=root_of(request))
    return HTMLResponse(text, status, _HEADERS)


def redirect(request: Request, target: str) -> RedirectResponse:
    return RedirectResponse(root_of(request) + target, 303)


def trouble(request: Request, status: int, message: str) -> HTMLResponse:
    return page(request, "trouble", status, message=message)
