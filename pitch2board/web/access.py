"""Who may open a web app, and at which address."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from pitch2board.basics.errors import InputError
from pitch2board.basics.listening import LOOPBACK
from pitch2board.settings.spec import fingerprint
from pitch2board.web.pages import redirect, trouble


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    """The secret that requests must carry. If None, their Host must be a loopback name instead."""
    public_url: str | None = None
    """The address at which a reverse proxy offers the app."""
    admits: Callable[[Request], bool] = lambda request: False
    """Whether a request has a secret of the app's own, which does as well as the token."""
    is_personal: bool = False
    """Whether, with no token, it turns away the machine's other users, as on a cluster's node."""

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
        """Return the response that turns a request away or takes its token; None to let it in."""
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
        """Set a cookie for this app's path only, since a proxy's other paths are other people's."""
        secure = urlsplit(self.public_url or "").scheme == "https"
        response.set_cookie(
            name, key, seconds, path=f"{self.prefix}/", secure=secure, httponly=True, samesite="lax"
        )

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), str(self.token).encode())


def _owner_of(request: Request) -> int | None:
    """Return the id of the user whose socket sent a request on loopback, if Linux tells it."""
    ports = tuple(f":{request.scope[end][1]:04X}" for end in ("client", "server"))
    for table in Path("/proc/net").glob("tcp*"):
        for _, own, other, state, *_, user in (
            x.split()[:8] for x in table.read_text().splitlines()
        ):
            if (own[-5:], other[-5:], state) == (*ports, "01"):  # 01: established
                return int(user)
    return None


def _is_host(text: str) -> bool:
    with suppress(ValueError):
        return bool(urlsplit(f"//{text}").hostname)
    return False
