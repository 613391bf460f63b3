"""One request through an Inspect model, judged as our own requests are."""

import time
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    Model,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.solver import TaskState
from inspect_ai.util import LimitExceededError

from pitch2board.journal.lines import CUT_OFF, Call
from pitch2board.journal.usage import Usage
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.models.failures import FailedRequestError, Trouble
from pitch2board.scaffolds.models.responses import finish_reason_of, providers_word
from pitch2board.scaffolds.models.retries import FrameworkModel
from pitch2board.text.conversation import Messages

_ROLES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
_ENDINGS = {"max_tokens": CUT_OFF, "model_length": CUT_OFF, "unknown": None}
# What the provider has returned to the current request: its outputs, each with its raw response.
_HEARD: ContextVar[list[tuple[Any, Any]]] = ContextVar("heard")


async def generated(
    model: Model, source: FrameworkModel, state: TaskState, referee: Referee, messages: Messages
) -> Call:
    """Return the model's reply, and put the exchange in `state` for Inspect's log.

    Raises `FailedRequestError` if there is no reply. A reply that passes one of Inspect's limits
    has been paid for, so it is recorded with `referee` before the limit's error goes on.
    """
    sent: list[ChatMessage] = [_ROLES[m["role"]](content=m["content"]) for m in messages]
    started, state.messages = time.monotonic(), sent
    _listen_to(model)
    heard: list[tuple[Any, Any]] = []
    _HEARD.set(heard)

    def as_call(output: ModelOutput) -> Call:
        state.output, response = output, heard[-1][1] if heard else None
        call = _as_call(output, response, source, round(time.monotonic() - started, 3))
        return call.model_copy(update={"prompt_characters": sum(len(m.text) for m in sent)})

    try:
        call = as_call(await model.generate(sent))
    except LimitExceededError:
        if heard and isinstance(heard[-1][0], ModelOutput):
            with suppress(FailedRequestError):
                referee.record(as_call(heard[-1][0]))
        raise
    with suppress(LimitExceededError):  # a limit on messages; the next request raises it again
        state.messages = [*sent, state.output.message]
    return call


def _listen_to(model: Model) -> None:
    """Make the model's provider add what it returns to `_HEARD`.

    Inspect reads an ending such as vLLM's `abort` as `unknown`, and keeps few raw responses.
    """
    if "generate" in vars(model.api):
        return
    generate = model.api.generate

    @wraps(generate)
    async def overheard(*arguments: Any, **keywords: Any) -> Any:
        result = await generate(*arguments, **keywords)
        output, exchange = result if isinstance(result, tuple) else (result, None)
        _HEARD.get([]).append((output, exchange and exchange.response))
        return result

    vars(model.api)["generate"] = overheard


def _as_call(output: ModelOutput, response: Any, source: FrameworkModel, seconds: float) -> Call:
    counts = output.usage or ModelUsage()
    read, written = counts.input_tokens_cache_read or 0, counts.input_tokens_cache_write or 0
    usage = Usage(
        input_tokens=counts.input_tokens + read + written,
        cached_tokens=read,
        cache_write_tokens=written,
        output_tokens=counts.output_tokens,
        reasoning_tokens=counts.reasoning_tokens or 0,
        cost_usd=counts.total_cost,
        seconds=seconds,
    )
    if output.empty:
        raise FailedRequestError("the response has no choices", usage)
    # Inspect turns these two refusals of a request into outputs, which have no usage.
    if not usage.input_tokens and output.stop_reason in ("model_length", "content_filter"):
        cause = Trouble.TOO_LONG if output.stop_reason == "model_length" else Trouble.TEMPORARY
        raise FailedRequestError(output.completion, cause=cause)
    own_word = providers_word(((response or {}).get("choices") or [{}])[0])
    usual = _ENDINGS.get(output.stop_reason, output.stop_reason)
    called = "\n".join(
        f"{one.function}({one.arguments})" for one in output.message.tool_calls or ()
    )
    return Call(
        **dict(usage),
        reply=source.storable(output.completion, in_play=True),
        tool_calls=source.storable(called, in_play=True) or None,
        finish_reason=finish_reason_of(own_word, usual, usage),
        served_model=output.model,
        endpoint=source.endpoint,
    )
