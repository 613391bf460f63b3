"""A whole chat response, as the chunks that a client who asked for a stream expects."""

from collections.abc import Iterator
from typing import Any


def chunks_of(response: dict[str, Any], options: object) -> Iterator[dict[str, Any]]:
    """Yield each choice's message and then its end. `options` is the request's `stream_options`."""
    head = {name: response.get(name) for name in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    for index, choice in enumerate(response["choices"]):
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": number} for number, call in enumerate(calls)]
        whole = {"index": index, "delta": delta, "logprobs": choice.get("logprobs")}
        yield head | {"choices": [whole | {"finish_reason": None}]}
        end = {"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield head | {"choices": [end]}
    if isinstance(options, dict) and options.get("include_usage"):
        yield head | {"choices": [], "usage": response.get("usage")}
