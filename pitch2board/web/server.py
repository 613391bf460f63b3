"""Serves the web apps, with their access checks and error pages."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pitch2board.basics.errors import InputError
from pitch2board.journal.folder import BusyError
from pitch2board.web.access import Access
from pitch2board.web.pages import trouble


def application(routes: Sequence[Route], access: Access, shows_errors: bool) -> ASGIApp:
    """Build an ASGI app for `routes`, with access checks and error pages.

    Error pages show an `InputError`'s message only if `shows_errors` is true, because the message
    may name a journal and so reveal a seed.
    """

    def explained(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            known = error.status_code != 404 or error.detail != "Not Found"
            message = error.detail if known else "There is no such page."
            return trouble(request, error.status_code, message)
        if isinstance(error, BusyError):
            message = "Another command is writing to this run, so a new game cannot start yet."
            return trouble(request, 503, f"{message} Nothing is lost: reload in a minute.")
        if shows_errors and isinstance(error, InputError):
            return trouble(request, 400, str(error))
        message = "Something failed here, and the terminal says what. Nothing is lost."
        return trouble(request, 500, message)

    caught = (HTTPException, Exception, InputError if shows_errors else BusyError)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(caught, explained))
    app.router.redirect_slashes = False  # that redirect would leave a proxy's prefix

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            if scope["path"].startswith(f"{access.prefix}/"):  # a proxy may pass its prefix on
                scope["path"] = scope["path"].removeprefix(access.prefix)
            scope["access"] = access
            refusal = access.refusal(Request(scope))
        await (refusal or app)(scope, receive, send)

    return guarded
