"""A leaderboard's HTTP server: the API and MCP tools through which agents play, and the site."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from filelock import Timeout
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from pitch2board.apps.board import site
from pitch2board.apps.board.attempts import Attempt, attempt_for
from pitch2board.apps.board.folder import Board, Invitation, invitation_for
from pitch2board.apps.board.mcp_tools import TOOLS, BoardTools
from pitch2board.apps.board.refereeing import Allowance, LiveGames
from pitch2board.apps.board.wire import LARGEST_BODY, VERSION, VERSION_HEADER, Application, Move
from pitch2board.inputs import InputError, one_line
from pitch2board.journal.episodes import locked
from pitch2board.runs.calibration import prepare_engine
from pitch2board.serving import body_of, listen, serve, token_in

T = TypeVar("T")
Body = TypeVar("Body", bound=BaseModel)
_JSON = "application/json"
_REQUESTS_A_SECOND = 30.0
_WAIT_FOR_THE_LAST_SERVER = 5  # seconds
_REFUSAL_SECONDS = 0.5  # a refusal waits so long, which slows down each connection of a flood


class _Site(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers["Cache-Control"] = "no-cache"  # or a browser shows old standings
        return response


class _BoardServer:
    def __init__(self, board: Board, rate: float) -> None:
        self._board, self._games, self._rate = board, LiveGames(), rate
        self._allowances: dict[str, Allowance] = defaultdict(partial(Allowance, rate))
        self._mcp_tools, self._terms = BoardTools(board, self._games), board.terms.model_dump_json()
        mcp: Server[Any] = Server("board", on_list_tools=self._tools, on_call_tool=self._tool_call)
        self._app = mcp.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=LARGEST_BODY,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        episode = "/api/attempts/{id}/{number:int}"
        self._app.router.routes += [
            Route("/api/terms", lambda request: Response(self._terms, media_type=_JSON)),
            Route("/api/attempts", self._answer, methods=["POST"]),
            Route(episode, self._answer),
            Route(f"{episode}/notes", self._answer),
            Route(f"{episode}/moves", self._answer, methods=["POST"]),
            Mount("/", _Site(directory=board.path / "site", html=True)),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp = self._app
        if scope["type"] == "http" and scope["path"].startswith(("/api/", "/mcp")):
            try:
                scope["invitation"] = self._admitted(Request(scope))
            except HTTPException as refusal:
                await asyncio.sleep(_REFUSAL_SECONDS)
                answer = PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
        await answer(scope, receive, send)

    def _admitted(self, request: Request) -> Invitation | None:
        """Authenticate a request, and return the caller's invitation, or None for a public path.

        Raises `HTTPException` for a wrong version, a bad access token or too many requests.
        """
        path, theirs = request.scope["path"], request.headers.get(VERSION_HEADER)
        if path.startswith("/api/") and theirs != VERSION:
            raise HTTPException(
                400, f"it runs pitch2board {VERSION}, and you {theirs!s:.20}; install its version"
            )
        if path == "/api/terms":
            return None
        invitation = invitation_for(self._board, token_in(request.headers.get("authorization", "")))
        if invitation is None:
            raise HTTPException(401, "that is not a token of this board")
        if invitation.revoked:
            raise HTTPException(403, "that token has been revoked")
        if not self._allowances[invitation.id].admits():
            limit = f"the limit is {self._rate:g} requests a second"
            raise HTTPException(429, limit, {"Retry-After": "1"})
        return invitation

    async def _in_turn(self, invitation: Invitation, work: Callable[[Allowance], T]) -> T:
        """Run `work` on a thread, once the same competitor's earlier requests have finished."""
        allowance = self._allowances[invitation.id]

        async def when_free() -> T:
            allowance.waiting += 1
            try:
                async with allowance.turn:
                    return await run_in_threadpool(work, allowance)
            finally:
                allowance.waiting -= 1

        return await asyncio.shield(when_free())  # a client that leaves does not cut the turn short

    async def _answer(self, request: Request) -> Response:
        try:
            reply = await self._in_turn(request.scope["invitation"], await self._work_for(request))
        except InputError as error:
            return PlainTextResponse(self._public(str(error)), 400)
        return Response(reply.model_dump_json(), media_type=_JSON)

    async def _work_for(self, request: Request) -> Callable[[Allowance], BaseModel]:
        if not request.path_params:
            asked = await _parsed(Application, request)
            return lambda _: attempt_for(self._board, request.scope["invitation"], asked).status()
        episode = self._own_attempt(request), request.path_params["number"]
        if request.method == "POST":
            return partial(self._games.move, *episode, move=await _parsed(Move, request))
        if request.scope["path"].endswith("/notes"):
            return partial(self._games.notes, *episode)
        return partial(self._games.position, *episode, past="past" in request.query_params)

    def _public(self, message: str) -> str:
        return message.replace(str(self._board.path / "attempts"), "attempts")

    def _own_attempt(self, request: Request) -> Attempt:
        owner, _, number = request.path_params["id"].partition("-")
        attempt = Attempt(self._board, f"{owner}-{number}")
        is_own = owner == request.scope["invitation"].id and number.isdecimal() and len(number) < 9
        if not (is_own and (attempt.path / "attempt.json").exists()):
            raise HTTPException(404, "you have no such attempt")
        return attempt

    async def _tools(self, context: Any, request: Any) -> types.ListToolsResult:
        listed = []
        for name, (words, own) in TOOLS.items():
            schema = {"type": "object", "properties": own}
            listed.append(types.Tool(name=name, description=words, input_schema=schema))
        return types.ListToolsResult(tools=listed)

    async def _tool_call(
        self, context: Any, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        invitation = context.request.scope["invitation"]
        work = partial(self._mcp_tools.call, invitation, name=call.name, given=call.arguments or {})
        text, is_error = await self._in_turn(invitation, work)
        content = types.TextContent(text=self._public(text))
        return types.CallToolResult(content=[content], is_error=is_error)


async def _parsed(model: type[Body], request: Request) -> Body:
    try:
        return model.model_validate_json(await body_of(request, LARGEST_BODY))
    except ValidationError as error:
        raise InputError(one_line(error)) from None


def serve_board(
    board: Board, rate: float | None, host: str, port: int, announce: Callable[[str], None]
) -> None:
    """Serve the leaderboard's games and site until interrupted. `announce` is given the URL."""
    try:
        lock = locked(board.path / "serving.lock", _WAIT_FOR_THE_LAST_SERVER)
    except Timeout:
        raise InputError(f"another server is serving {board.path}") from None
    with lock:
        prepare_engine(board.calibration, board.edition.rules)
        site.open_if_new(board)
        app = _BoardServer(board, rate or _REQUESTS_A_SECOND)
        listener, address = listen(host, port)
        threading.Thread(target=site.keep_site_current, args=(board,), daemon=True).start()
        announce(f"{address}/\n")
        with listener:
            serve(app, listener)
