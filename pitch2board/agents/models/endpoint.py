"""A local OpenAI-compatible chat server, through which a user's agent calls its models.

A process has one server. Each episode has its own URL path on it, and its own API key.
"""

import asyncio
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pitch2board.agents.errors import PromptTooLongError, TooManyCallsError
from pitch2board.agents.models.completion import BOOKKEEPING
from pitch2board.agents.models.gateway import Gateway, chunks_of, request_of, too_long
from pitch2board.agents.models.provider import MAIN
from pitch2board.inputs import InputError
from pitch2board.serving import ThreadServer, bears, body_of, listen, new_token

LARGEST_BODY = 16_000_000  # bytes
# Only these are passed on, since others of litellm's arguments could send the real key elsewhere.
_PASSED_ON = {
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "n", "stop"),
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k", "min_p", "seed"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty", "logit_bias", "logprobs"),
    *("top_logprobs", "response_format", "reasoning_effort", "thinking", "verbosity"),
    *("prediction", "chat_template_kwargs", *BOOKKEEPING),
}
_EPISODES: dict[str, tuple[str, Gateway]] = {}  # each episode's key and gateway, by its path
_STARTING = threading.Lock()


@dataclass(frozen=True)
class Endpoint:
    """What an OpenAI client needs, as in `OpenAI(base_url=..., api_key=...)`."""

    base_url: str
    api_key: str = field(repr=False)
    model: str = MAIN
    """The main model's own name. A declared model is called by the name of its table."""


@contextmanager
def endpoint_to(gateway: Gateway) -> Iterator[Endpoint]:
    path, key = new_token()[:12], new_token()
    with _STARTING:
        address = _address(os.getpid())
    gateway.secrets[key] = "endpoint key"
    _EPISODES[path] = key, gateway
    try:
        yield Endpoint(f"{address}/{path}/v1", key, gateway.models.main_name)
    finally:
        del _EPISODES[path]


@cache
def _address(process: int) -> str:
    """Start this process's server, which runs until the process ends, and return its address."""
    routes = [
        Route("/{path}/v1/chat/completions", _chat, methods=["POST"]),
        Route("/{path}/v1/models", _models),
    ]
    listener, address = listen("127.0.0.1", 0)
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refusal})
    ThreadServer(app, listener)
    return address


def _refusal(request: Request, error: Any) -> Response:
    message = error.detail
    if error.status_code in (404, 405):
        message = "only /chat/completions and /models are served; choose the Chat Completions API"
    return _error(error.status_code, message)


def _error(status: int, message: str, code: str | None = None) -> Response:
    body = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    # The gateway has already retried whatever a retry could mend.
    return JSONResponse({"error": body}, status, {"x-should-retry": "false"})


def _gateway_of(request: Request) -> Gateway:
    key, gateway = _EPISODES.get(request.path_params["path"], ("", None))
    if gateway is None or not bears(request.headers.get("authorization", ""), key):
        raise HTTPException(401, "that is not the key of an episode in play at this address")
    return gateway


async def _models(request: Request) -> Response:
    models = _gateway_of(request).models
    names = (models.main_name, *models.others)
    listed = [{"id": x, "object": "model", "created": 0, "owned_by": "pitch2board"} for x in names]
    return JSONResponse({"object": "list", "data": listed})


async def _fields_of(request: Request) -> dict[str, Any]:
    try:
        fields = json.loads(await body_of(request, LARGEST_BODY))
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise HTTPException(400, "the body must be a JSON object")
    return {name: value for name, value in fields.items() if value is not None}


async def _chat(request: Request) -> Response:
    gateway, options = _gateway_of(request), await _fields_of(request)
    names = ("messages", "model", "stream", "stream_options")
    messages, model, stream, stream_options = (options.pop(name, None) for name in names)
    if others := sorted(options.keys() - _PASSED_ON):
        message = f"{others[0]!r:.60} is not passed on; set it in the model's params"
        raise HTTPException(400, message)
    again = request.headers.get("x-stainless-retry-count", "0") != "0"  # from OpenAI's clients
    try:
        # On a thread, since `submit` may wait for its episode, and this loop serves them all.
        asked = request_of(messages, options)
        answer = await asyncio.to_thread(gateway.submit, asked, model, again)
        call = await asyncio.shield(asyncio.wrap_future(answer))
    except PromptTooLongError as error:
        return _error(400, too_long(error), "context_length_exceeded")
    except (InputError, TooManyCallsError) as error:
        raise HTTPException(400, str(error)) from None
    except Exception:
        # The cause is the runner's to report, and its words may hold the run's path.
        raise HTTPException(403, "the episode has been stopped; make no more calls") from None
    assert call.exchange
    response = _with_nulls(call.exchange.response)
    if not stream:
        return JSONResponse(response)
    events = (*map(json.dumps, chunks_of(response, stream_options)), "[DONE]")
    body = "".join(f"data: {event}\n\n" for event in events)
    return Response(body, media_type="text/event-stream")


def _with_nulls(response: dict[str, Any]) -> dict[str, Any]:
    """Return a stored response with the fields that OpenAI always sends, if only as null."""

    def whole(choice: dict[str, Any]) -> dict[str, Any]:
        moved = choice["message"].get("provider_specific_fields") or {}  # by litellm
        own = {name: moved[name] for name in ("refusal", "reasoning_details") if name in moved}
        message = {"content": None, "refusal": None} | own | choice["message"]
        return {"logprobs": None} | choice | {"message": message}

    return response | {"choices": list(map(whole, response["choices"]))}
