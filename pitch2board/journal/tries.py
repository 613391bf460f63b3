"""Reading from a journal each attempt that an agent made to answer one decision."""

from collections.abc import Iterable
from typing import Any

from pitch2board.journal.lines import Call, Line, Malformed

_BLANK = dict.fromkeys(("reply", "reasoning", "refusal", "finish_reason", "unreadable", "messages"))


def tries_at(lines: Iterable[Line], step: int) -> list[dict[str, Any]]:
    """Return one dict for each model reply or unreadable answer at decision `step`, in order.

    The key `unreadable` says why the answer could not be read, if so. `messages` is always None,
    since journals do not store prompts.
    """
    found: list[dict[str, Any]] = []
    for line in lines:
        if isinstance(line, Call) and line.step == step:
            tools = {"tool_calls": line.tool_calls} if line.tool_calls else {}
            found.append(_BLANK | line.model_dump(include=set(_BLANK)) | tools)
        elif isinstance(line, Malformed) and line.step == step:
            if line.answer is not None or not found:
                found.append(_BLANK | {"reply": line.answer})
            found[-1]["unreadable"] = line.reason
    return found
