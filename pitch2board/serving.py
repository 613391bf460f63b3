"""What our web servers share: the port, the access token, the server, and a limit on bodies."""

import secrets
import socket
import threading
from contextlib import suppress

import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp

from pitch2board.inputs import InputError

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Open a listening socket, and return it with its http:// URL. Port 0 picks a free port."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def new_token() -> str:
    return secrets.token_hex(24)


def token_in(authorization: str) -> str:
    """Return the bearer token in the value of an `Authorization` header, or "" if it has none."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def bears(authorization: str, token: str) -> bool:
    """Return whether the value of an `Authorization` header is `Bearer` and this token."""
    return bool(token) and secrets.compare_digest(token_in(authorization).encode(), token.encode())


class ThreadServer:
    """Serves `app` until `close` is called or the process ends."""

    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        quiet = uvicorn.Config(
            app, log_config=None, log_level="critical", timeout_graceful_shutdown=1
        )
        self._server, self._listener = uvicorn.Server(quiet), listener
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()


async def body_of(request: Request, most: int) -> bytes:
    """Return a request's body. Raises `HTTPException` as soon as it passes `most` bytes."""
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > most:
            raise HTTPException(413, f"a request may have at most {most:,} bytes")
    return bytes(body)


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Serve `app` on the socket `listener`, and block until the process is interrupted."""
    quiet = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(quiet).run([listener])
