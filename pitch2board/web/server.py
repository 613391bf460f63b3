"""Serves the web apps, with their access checks and error pages."""

import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pitch2board.basics.errors import InputError
from pitch2board.basics.listening import LOOPBACK
from pitch2board.web.pages import trouble

_TOKEN = "p2b_token"


def application(routes: Sequence[Route], token: str | None, shows_errors: bool) -> ASGIApp:
    """Build an ASGI app for `routes`, with access checks and error pages.

    Requests must carry `token`. If it is None, their Host header must be a loopback name instead.
    Error pages show an `InputError`'s message only if `shows_errors` is true, because the message
    may name a journal and so reveal a seed.
    """

    def explained(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            known = error.status_code != 404 or error.detail != "Not Found"
            return trouble(error.status_code, error.detail if known else "There is no such page.")
        if shows_errors and isinstance(error, InputError):
            return trouble(400, str(error))
        return trouble(500, "Something failed here, and the terminal says what. Nothing is lost.")

    caught = (HTTPException, Exception, InputError) if shows_errors else (HTTPException, Exception)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(caught, explained))

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Request(scope), token) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guarded


def _refusal(request: Request, token: str | None) -> Response | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != host:
        return trouble(403, "Requests from other sites are not allowed.")
    if token is None:
        with suppress(ValueError):
            if urlsplit(f"//{host}").hostname in LOOPBACK:
                return None
        return trouble(403, "Open the address that p2b printed.")
    if secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        onward = RedirectResponse(request.url.remove_query_params("token"), 303)
        onward.set_cookie(_TOKEN, token, httponly=True, samesite="lax")
        return onward
    if secrets.compare_digest(request.cookies.get(_TOKEN, "").encode(), token.encode()):
        return None
    return trouble(401, "Open the address that p2b printed, with its token.")


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Serve `app` on the socket `listener`, and block until the process is interrupted."""
    quiet = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(quiet).run([listener])
