"""Running a web application on a thread of this process."""

import socket
import threading

import uvicorn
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
