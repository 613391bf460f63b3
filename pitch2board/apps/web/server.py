"""Serving a web app: who may open it, at which address, and its templates and error pages."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pitch2board.inputs import InputError
from pitch2board.journal.folder import BusyError
from pitch2board.reports.page import environment
from pitch2board.serving import LOOPBACK
from pitch2board.sim.spec import fingerprint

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


@dataclass(frozen=True)
class Access:
    """Who may open a web app, and at which address."""

    token: str | None = field(default=None, repr=False)
    """The secret that requests must carry. If None, their Host must be a loopback name instead."""
    public_url: str | None = None
    """The address at which a reverse proxy offers the app."""
    admits: Callable[[Request], bool] = lambda request: False
    """Whether to let in a request that lacks the token, such as a participant's private link."""
    is_personal: bool = False
    """Whether to refuse the machine's other users even with no token, as on a shared server."""

    def __post_init__(self) -> None:
        if self.public_url is not None:
            with suppress(ValueError):
                url = urlsplit(self.public_url)
                if url.scheme in ("http", "https") and url.hostname and not url.query:
                    return
            raise InputError("--public-url is an address such as https://hub.example/proxy/8000/")

    @property
    def prefix(self) -> str:
        return urlsplit(self.public_url or "").path.rstrip("/")

    def refusal(self, request: Request) -> Response | None:
        """Return an error page, a redirect that moves the URL's token to a cookie, or None."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        ours = (host, urlsplit(self.public_url or f"//{host}").netloc) if _is_host(host) else ()
        if origin is not None and origin.partition("://")[2].lower() not in map(str.lower, ours):
            return trouble(request, 403, "Requests from other sites are not allowed.")
        if self.token is None:
            # Root may read the run anyway, and relays the connections of WSL and containers.
            if self.is_personal and (owner := _owner_of(request)) and owner != os.getuid():
                return trouble(request, 403, "Another user of this machine started this app.")
            if ours and urlsplit(f"//{host}").hostname in LOOPBACK:
                return None
            remedy = "Behind a proxy, start it with --public-url."
            return trouble(request, 403, f"Open the address that p2b printed. {remedy}")
        # A browser sends a host's cookies to all its ports, so each app has a name of its own.
        cookie = f"p2b_token_{fingerprint(self.token)[:8]}"
        if self._is_token(request.query_params.get("token", "")):
            rest = request.url.remove_query_params("token")
            target = rest.path.lstrip("/") + (f"?{rest.query}" if rest.query else "")
            onward = redirect(request, target)
            self.remember(onward, cookie, self.token)
            return onward
        if self._is_token(request.cookies.get(cookie, "")) or self.admits(request):
            return None
        return trouble(request, 401, "Open the address that p2b printed, with its token.")

    def remember(self, response: Response, name: str, key: str, seconds: int | None = None) -> None:
        """Set a cookie for this app's path only, so that other apps on the proxy never get it."""
        secure = urlsplit(self.public_url or "").scheme == "https"
        response.set_cookie(
            name, key, seconds, path=f"{self.prefix}/", secure=secure, httponly=True, samesite="lax"
        )

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), str(self.token).encode())


def _owner_of(request: Request) -> int | None:
    """Return the Unix user id behind a localhost request, or None if `/proc/net` lacks it."""
    ports = tuple(f":{request.scope[end][1]:04X}" for end in ("client", "server"))
    for table in Path("/proc/net").glob("tcp*"):
        for line in table.read_text().splitlines():
            _, own, other, state, *_, user = line.split()[:8]
            if (own[-5:], other[-5:], state) == (*ports, "01"):  # 01: established
                return int(user)
    return None


def _is_host(text: str) -> bool:
    with suppress(ValueError):
        return bool(urlsplit(f"//{text}").hostname)
    return False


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
