"""What our web servers share: running an application, and reading a body of limited size."""

import socket
import threading
from contextlib import suppress

import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp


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
