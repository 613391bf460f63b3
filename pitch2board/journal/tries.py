"""Reading from a journal each attempt and each call that an agent made at one decision."""

from collections.abc import Iterable, Sequence
from typing import Any

from pitch2board.journal.exchanges import Requests
from pitch2board.journal.lines import Call, Line, Malformed
from pitch2board.journal.manifest import AgentCard

_BLANK = dict.fromkeys(("reply", "reasoning", "refusal", "finish_reason", "unreadable", "messages"))
_OF_A_CALL = {
    *("reply", "reasoning", "refusal", "tool_calls", "finish_reason", "served_model"),
    *("input_tokens", "output_tokens", "seconds"),
}


def tries_at(lines: Iterable[Line], step: int) -> list[dict[str, Any]]:
    """Return one dict for each model reply or unreadable answer at decision `step`, in order.

    The key `unreadable` says why the answer could not be read, if so. `messages` is always None,
    since journals do not store prompts. The calls of a user's own scaffold are in `calls_at`.
    """
    found: list[dict[str, Any]] = []
    for line in lines:
        if isinstance(line, Call) and line.step == step and not line.exchange:
            tools = {"tool_calls": line.tool_calls} if line.tool_calls else {}
            found.append(_BLANK | line.model_dump(include=set(_BLANK)) | tools)
        elif isinstance(line, Malformed) and line.step == step:
            if line.answer is not None or not found or found[-1]["unreadable"]:
                found.append(_BLANK | {"reply": line.answer})
            found[-1]["unreadable"] = line.reason
    return found


def calls_at(lines: Sequence[Line], step: int, card: AgentCard) -> list[dict[str, Any]]:
    """Return one dict for each call that a user's own scaffold made at decision `step`, in order.

    `messages` is the whole request, of which the first `repeated` had been sent in an earlier call.
    """
    calls = [
        line for line in lines if isinstance(line, Call) and line.exchange and line.step <= step
    ]
    requests = Requests(calls)
    return [
        {"model": call.model or card.model, **requests[index]._asdict()}
        | call.model_dump(include=_OF_A_CALL)
        | {"cost_usd": card.cost_of(call)}
        for index, call in enumerate(calls)
        if call.step == step
    ]
