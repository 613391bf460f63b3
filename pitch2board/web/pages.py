"""Filling in the app's templates."""

from typing import Any

from starlette.responses import HTMLResponse

from pitch2board.analysis.report.templating import environment
from pitch2board.text.tables import band_text, market_notes, squad_notes

TEMPLATES = environment(
    __package__, band=band_text, market_notes=market_notes, squad_notes=squad_notes
)
# Back must not show a past decision, nor a notice again.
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
