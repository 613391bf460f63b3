"""The calls of a user's own scaffold at one decision, as the parts that a reader is shown."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pitch2board.analysis.runs import Row
from pitch2board.basics.printable import cost_text, counted


class Part(NamedTuple):
    title: str
    text: str
    sent: bool


def call_heading(call: Row) -> str:
    tokens = f"{call['input_tokens']:,} tokens in, {call['output_tokens']:,} out"
    ending = (
        [] if call["finish_reason"] in (None, "stop", "tool_calls") else [call["finish_reason"]]
    )
    return "; ".join([call["model"], tokens, cost_text(call["cost_usd"]), *ending])


def call_parts(call: Row, first: bool) -> Iterator[Part]:
    """Yield what a call sent and got. Messages that an earlier call began with are only counted.

    The `first` call of a decision shows its system message all the same.
    """
    messages, skipped = call["messages"], min(call["repeated"], len(call["messages"]) - 1)
    start = int(first and skipped > 0 and messages[0]["role"] == "system")
    yield from map(_sent, messages[:start])
    if (count := skipped - start) > 0:
        yield Part("sent again", f"{counted(count, 'message')} of an earlier call", True)
    yield from map(_sent, messages[skipped:])
    options = dict(call["options"])
    if tools := options.pop("tools", None):
        yield Part("tools offered", ", ".join(map(_tool_name, tools)), True)
    if options:
        yield Part("other arguments", json.dumps(options, ensure_ascii=False), True)
    for name in ("reasoning", "reply", "refusal", "tool_calls"):
        if call[name]:
            yield Part(name.replace("_", " "), call[name], False)


def _sent(message: Row) -> Part:
    content, calls = message.get("content") or "", message.get("tool_calls")
    if isinstance(content, list):
        content = "\n".join(map(_part_text, content))
    lines = [str(content), json.dumps(calls, ensure_ascii=False) if calls else ""]
    return Part(f"sent, as {message['role']}", "\n".join(filter(None, lines)), True)


def _part_text(part: Any) -> str:
    return str(part.get("text") or f"[{part.get('type')}]") if isinstance(part, dict) else str(part)


def _tool_name(tool: Any) -> str:
    function = tool.get("function") if isinstance(tool, dict) else None
    return str(function.get("name")) if isinstance(function, dict) else json.dumps(tool)
