"""Opening a TCP port for a server, and making its access token."""

import secrets
import socket

from pitch2board.basics.errors import InputError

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
