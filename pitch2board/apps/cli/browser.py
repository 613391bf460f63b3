"""Starting one of the web apps."""

import os
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.routing import Route

from pitch2board.agents.keys import as_meant
from pitch2board.apps.cli.options import emit
from pitch2board.apps.web.server import Access, application
from pitch2board.inputs import InputError
from pitch2board.serving import LOOPBACK, listen, new_token, serve


def open_app(
    routes: Sequence[Route],
    flags: Mapping[str, Any],
    shows_errors: bool,
    admits: Callable[[Request], bool] = Access.admits,
    is_personal: bool = True,
) -> None:
    """Serve a web app until interrupted, as a command's `flags` ask, and print its address.

    Beyond loopback, or behind a proxy, the address holds a token: P2B_TOKEN, or else a new one.
    """
    host, public = flags["host"], flags["public_url"]
    token = None
    if public or host not in LOOPBACK:
        token = as_meant(os.environ.get("P2B_TOKEN", "")) or new_token()
    if public and not flags["port"]:
        raise InputError("--public-url needs the --port that the proxy forwards to")
    app = application(routes, Access(token, public, admits, is_personal), shows_errors)
    listener, address = listen(host, flags["port"])
    address = (public or address).rstrip("/") + "/"
    address += f"?{urlencode({'token': token})}" if token else ""
    emit(f"{address}\n")
    if not flags["no_open"]:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with listener:
        serve(app, listener)
