"""Renders the web app's templates as HTTP responses."""

from typing import Any

from starlette.responses import HTMLResponse

from pitch2board.reports.templating import environment

TEMPLATES = environment(__package__)
# `no-store` stops the browser's Back button from showing a past decision or notice again.
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    text = TEMPLATES.get_template(f"{template}.html.jinja").render(values)
    return HTMLResponse(text, status, _HEADERS)


def trouble(status: int, message: str) -> HTMLResponse:
    return page("trouble", status, message=message)
