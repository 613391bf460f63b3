"""On a shared machine, loopback is open to every user."""

import os
import socket
from contextlib import closing

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from pitch2board.apps.web.server import Access, application
from pitch2board.serving import ThreadServer, listen


def socket_of_another_user(monkeypatch):
    if os.getuid():  # only root can be someone else, so the server is made to seem so
        monkeypatch.setattr("os.getuid", lambda: 54321)
        return socket.socket()
    os.seteuid(54321)
    try:
        return socket.socket()
    finally:
        os.seteuid(0)


@pytest.mark.parametrize(("is_personal", "status"), [(True, b"403"), (False, b"200")])
def test_another_user_cannot_open_a_personal_app(is_personal, status, monkeypatch):
    routes = [Route("/", lambda request: PlainTextResponse("private"))]
    listener, address = listen("127.0.0.1", 0)
    app = application(routes, Access(is_personal=is_personal), True)
    with closing(ThreadServer(app, listener)):
        assert httpx.get(address).text == "private"
        with socket_of_another_user(monkeypatch) as other:
            other.connect(listener.getsockname())
            other.sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            assert other.recv(12).endswith(status)
