"""Starting one of the web apps."""

import os
import threading
import webbrowser
from collections.abc import Sequence
from urllib.parse import urlencode

from starlette.routing import Route

from pitch2board.basics.listening import LOOPBACK, listen, new_token
from pitch2board.cli.output import emit
from pitch2board.scaffolds.keys import as_meant
from pitch2board.web.server import application, serve


def open_app(
    routes: Sequence[Route], host: str, port: int, no_open: bool, shows_errors: bool
) -> None:
    """Serve a web app until interrupted, and print its address.

    Unless `host` is loopback, the address holds an access token: P2B_TOKEN, or else a new one.
    """
    token = None if host in LOOPBACK else as_meant(os.environ.get("P2B_TOKEN", "")) or new_token()
    listener, address = listen(host, port)
    address += f"/?{urlencode({'token': token})}" if token else "/"
    emit(f"{address}\n")
    if not no_open:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with listener:
        serve(application(routes, token, shows_errors), listener)
