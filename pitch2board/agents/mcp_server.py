"""Serving the game's tools as an MCP server, over stdio or streamable HTTP."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pitch2board.agents.mcp_tools import ACT_PARAMETERS, DESCRIPTIONS, GameTools
from pitch2board.serving import LOOPBACK, ThreadServer, bears, listen
from pitch2board.workers import POLL_SECONDS

Parameters = dict[str, Any]
_UNCUT = {"anthropic/maxResultSizeChars": 300_000}  # or Claude Code shortens long results


def _mcp_server(tools: Future[GameTools], act: Parameters) -> Server[Any]:
    """Build the MCP server for the game's tools. `act` is the schema of the act tool's parameters.

    A client can connect and list the tools while the engine is still compiling. Only tool calls
    wait for `tools` to be ready.
    """
    listing = [
        types.Tool(
            name=name,
            description=description,
            input_schema={"type": "object", "properties": act if name == "act" else {}},
            _meta=_UNCUT,
        )
        for name, description in DESCRIPTIONS.items()
    ]

    in_turn = asyncio.Lock()

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        tools.add_done_callback(lambda ready: setattr(ready.result(), "contacted", True))
        return types.ListToolsResult(tools=listing)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        async with in_turn:
            while not tools.done():
                await asyncio.sleep(POLL_SECONDS)
            # On a thread, so that pings are answered while an arena's `act` waits.
            arguments = request.name, request.arguments or {}
            text, is_error = await asyncio.to_thread(tools.result().call, *arguments)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    # No `instructions` and no resources: only some clients would show them to their model.
    return Server("club", on_list_tools=list_tools, on_call_tool=call_tool)


def serve_stdio(tools: Future[GameTools], act: Parameters = ACT_PARAMETERS) -> threading.Thread:
    """Serve MCP over stdio on a new thread, and return it. It ends when the client disconnects."""

    async def serve() -> None:
        server = _mcp_server(tools, act)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    return thread


@contextmanager
def serving_http(
    tools: Future[GameTools],
    token: str,
    host: str = "127.0.0.1",
    port: int = 0,
    act: Parameters = ACT_PARAMETERS,
) -> Iterator[str]:
    """Serve MCP over HTTP on a new thread during the `with` block, and yield the server's URL.

    Clients must send `token` as a bearer token. Port 0 picks a free port.
    """
    listener, address = listen(host, port)
    # Stateless, so that no session can idle out under a slow model.
    app = _mcp_server(tools, act).streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    with closing(ThreadServer(_guarded(app, token), listener)):
        yield f"{address}/mcp"


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Wrap `app` to refuse requests that lack the bearer token or come from a non-local web page.

    The check on the `Origin` header applies even with a valid token, and on any network interface.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if "origin" in headers and urlsplit(headers["origin"]).hostname not in LOOPBACK:
                answer = PlainTextResponse("That origin is not allowed.", 403)
            elif not bears(headers.get("authorization", ""), token):
                answer = PlainTextResponse("Send the header Authorization: Bearer TOKEN.", 401)
        await answer(scope, receive, send)

    return guard
