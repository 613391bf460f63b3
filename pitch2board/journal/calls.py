"""Reading the model calls in a journal: requests, a decision's replies, and truncated prompts."""

import json
import re
import statistics
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from pitch2board.journal.lines import Call, Exchange, Line, Malformed
from pitch2board.journal.manifest import AgentCard

Item = dict[str, Any]  # a message, or a request's options
_Node = tuple[int, dict[int, "_Node"]]  # the first exchange with a prefix, and the longer prefixes

_BLANK = dict.fromkeys(("reply", "reasoning", "refusal", "finish_reason", "unreadable", "messages"))
_OF_A_CALL = {
    *("reply", "reasoning", "refusal", "tool_calls", "finish_reason", "served_model"),
    *("input_tokens", "output_tokens", "seconds"),
}

STEADY_CALLS = 8  # this many calls in a row with the same token count is not chance
_MOST_CHARACTERS_A_TOKEN = 5.5  # prose has under 5, and our tables under 3.2
_MOST_IN_ANY_TEXT = 8.0  # characters a token
_LEAST_CONTEXT = 250  # tokens; no server keeps fewer
_LEAST_OF_USUAL = 0.7  # of the median tokens per character; kinds of decision differ by a fifth
_CLEARLY_LONGER = 1.04
_A_FEW_WORDS = 40  # characters
# The chat format has no flag for a failed tool, so this goes by how frameworks begin its result.
_FAILURE = re.compile(
    r"\s*(\{\s*[\"']error[\"']:\s*(?!\s|null|false|None|False|\"\")"
    r"|\"?[\w .'`-]{0,40}?(error|exception|failed|traceback|not a valid tool|unknown tool)\b)",
    re.IGNORECASE,
)


def item_text(item: Item) -> str:
    return json.dumps(item, sort_keys=True, ensure_ascii=False)


class StoredRequest(NamedTuple):
    messages: list[Item]
    options: Item
    repeated: int
    """How many of the first messages an earlier request also started with."""


class Requests:
    """The requests in one journal, which stores each message once and then refers to it by number.

    Indexing gives a whole request. `packed` gives the stored form of a new one.
    """

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self._items: list[Item] = []
        self._numbers: dict[str, int] = {}
        self._stored: list[tuple[list[int], int, int]] = []
        self._prefixes: dict[int, _Node] = {}
        for call in calls:
            if call.exchange:
                self.add(call.exchange)

    def __contains__(self, text: object) -> bool:
        return text in self._numbers

    def __getitem__(self, index: int) -> StoredRequest:
        numbers, options, repeated = self._stored[index]
        # Version 3 stored a call's headers, which may hold a key, so they are never shown.
        shown = {name: x for name, x in self._items[options].items() if "headers" not in name}
        return StoredRequest([self._items[n] for n in numbers], shown, repeated)

    def shared_with(self, messages: list[str]) -> tuple[int, bool]:
        """Return how many leading `messages` match an earlier request, and if that is all of it."""
        earlier, count = self._continued(messages) or (0, 0)
        return count, count > 0 and count in (len(self._stored[n][0]) for n in (earlier, -1))

    def packed(self, messages: list[str], options: str) -> dict[str, Any]:
        """Return a request's compact form, with each message stored before given as a number."""
        continues = self._continued(messages)
        rest = [*messages[continues[1] if continues else 0 :], options]
        *own, last = (self._numbers[x] if x in self._numbers else json.loads(x) for x in rest)
        return {"continues": continues, "messages": own, "options": last}

    def add(self, exchange: Exchange) -> None:
        """Number the messages of a request that has just been written to the journal."""
        earlier, repeated = exchange.continues or (0, 0)
        numbers = self._stored[earlier][0][:repeated] if repeated else []
        numbers += map(self._number_of, exchange.messages)
        level = self._prefixes
        for number in numbers:
            level = level.setdefault(number, (len(self._stored), {}))[1]
        self._stored.append((numbers, self._number_of(exchange.options), repeated))

    def _continued(self, messages: list[str]) -> tuple[int, int] | None:
        level, continues = self._prefixes, None
        for count, text in enumerate(messages, 1):
            if (node := level.get(self._numbers.get(text, -1))) is None:
                break
            continues, level = (node[0], count), node[1]
        return continues

    def _number_of(self, item: int | Item) -> int:
        if isinstance(item, int):
            return item
        number = self._numbers.setdefault(item_text(item), len(self._items))
        if number == len(self._items):
            self._items.append(item)
        return number


def tries_at(lines: Iterable[Line], step: int) -> list[dict[str, Any]]:
    """Return one dict for each model reply or unreadable answer at decision `step`, in order.

    The key `unreadable` says why the answer could not be read, if so. `messages` is always None,
    since these prompts are not stored. Calls made by a user's own agent code are left out.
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
    """Return one dict for each model call that a user's agent code made at decision `step`.

    In each, `messages` is the prompt, and `repeated` counts its leading messages sent before.
    """
    calls = [x for x in lines if isinstance(x, Call) and x.exchange and x.step <= step + 1]
    requests = Requests(calls)
    return [
        {"model": call.model or card.model, **requests[index]._asdict()}
        | call.model_dump(include=_OF_A_CALL)
        | {"cost_usd": card.cost_of(call), "tools": _tools_of(calls, requests, index)}
        for index, call in enumerate(calls)
        if call.step == step
    ]


def tools_by_step(lines: Iterable[Line]) -> dict[int, list[dict[str, Any]]]:
    """Return the tool calls of a user's agent code at each decision, as `calls_at` has them."""
    calls = [line for line in lines if isinstance(line, Call) and line.exchange]
    found: dict[int, list[dict[str, Any]]] = {}
    if any(call.tool_calls for call in calls):
        requests = Requests(calls)
        for index, call in enumerate(calls):
            found.setdefault(call.step, []).extend(_tools_of(calls, requests, index))
    return found


def _tools_of(calls: list[Call], requests: Requests, index: int) -> list[dict[str, Any]]:
    """Pair each tool call in a reply with its result, from the next request that holds one."""
    exchange, uses = calls[index].exchange, []
    choices = exchange.response.get("choices") if exchange and calls[index].tool_calls else None
    later = takewhile(
        lambda n: calls[n].step <= calls[index].step + 1, range(index + 1, len(calls))
    )
    # Some servers number each reply's calls afresh, so only a request's new messages can answer.
    news = [
        x for n in (later if choices else ()) for x in requests[n].messages[requests[n].repeated :]
    ]
    for use in choices[0]["message"].get("tool_calls") or () if choices else ():
        answer = next((x for x in news if x.get("tool_call_id", ()) == use.get("id")), None)
        result, function = answer and message_text(answer), use.get("function") or {}
        uses.append(
            {name: str(function.get(name) or "") for name in ("name", "arguments")}
            | {"result": result, "failed": bool(result and _FAILURE.match(result))}
        )
    return uses


def message_text(message: Item) -> str:
    """Return a message's content as text, with a mark for each part that is not text."""
    if not isinstance(content := message.get("content") or "", list):
        return str(content)
    parts = (x if isinstance(x, dict) else {"text": x} for x in content)
    return "\n".join(str(part.get("text") or f"[{part.get('type')}]") for part in parts)


def truncated(calls: Sequence[Call]) -> list[bool]:
    """Return whether each of one episode's calls, in order, seems to have had its prompt cut.

    Servers do not report truncation, and their tokenizers are not available. So each count of input
    tokens is compared with the prompt's length, and with the same server's other counts.
    """
    counted = [call for call in calls if not call.estimated]
    short = 0.0  # a prompt of fewer characters is too unlike the others to be compared with them
    ceilings: set[tuple[str | None, int]] = set()  # a model, and a count of tokens that it stuck at
    if any(call.exchange for call in calls):
        # A user's prompts may be prose or tables of any length, so only the plainest signs count.
        in_order = sorted(counted, key=lambda call: call.model or "")
        least_density, least_context, shortest_run = 1 / _MOST_IN_ANY_TEXT, _LEAST_CONTEXT, 3
    else:
        tries = [list(own) for _, own in groupby(counted, lambda call: call.step)]
        in_order, least_context, shortest_run = [own[0] for own in tries], 0, 1
        # A second try's prompt is longer than the first's, unless the server dropped text.
        for first, *later in tries:
            if later and later[-1].input_tokens <= first.input_tokens:
                ceilings.add((first.model, later[-1].input_tokens))
        densities = [c.input_tokens / c.prompt_characters for c in counted if c.prompt_characters]
        usual = statistics.median(densities or [0])
        least_density = max(1 / _MOST_CHARACTERS_A_TOKEN, _LEAST_OF_USUAL * usual)
        # A kept conversation starts as mostly prose, which takes fewer tokens than tables do.
        short = statistics.median([call.prompt_characters for call in counted] or [0]) / 2
    for (model, tokens), same in groupby(in_order, lambda call: (call.model, call.input_tokens)):
        if tokens >= least_context and len(run := list(same)) >= shortest_run and _is_ceiling(run):
            ceilings.add((model, tokens))
    return [
        not call.estimated
        and (
            (call.model, call.input_tokens) in ceilings
            or max(call.input_tokens, least_context)
            < call.prompt_characters
            * (1 / _MOST_CHARACTERS_A_TOKEN if call.prompt_characters < short else least_density)
        )
        for call in calls
    ]


def _is_ceiling(run: list[Call]) -> bool:
    """Whether consecutive calls with the same token count suggest that a context limit was hit.

    They do if their prompts differ enough in length or, with lengths unknown, if there are many.
    """
    lengths = [call.prompt_characters for call in run]
    shortest, longest = min(lengths), max(lengths)
    if not shortest:
        return len(run) >= STEADY_CALLS
    steady = len(run) >= STEADY_CALLS and longest > shortest + _A_FEW_WORDS
    return steady or longest > _CLEARLY_LONGER * shortest
