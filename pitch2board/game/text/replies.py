"""Parses a language model's reply into an action, and any notes that it wrote for itself.

Loose formatting is accepted, but meaning is never guessed. Only the last action in the reply
counts: if it is malformed, the reply is unreadable, even when an earlier action is valid.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any

import pyjson5
from pydantic import ValidationError

from pitch2board.game.actions import CONTINUE, Action
from pitch2board.inputs import InputError, Written, one_line
from pitch2board.journal.lines import Call, Decision
from pitch2board.output import encodable
from pitch2board.sim.spec import whole_number
from pitch2board.vocabulary import choice_among, squash

_MAX_REPLY_CHARACTERS = 1_000_000
_MAX_OBJECT_CHARACTERS = 50_000
_MAX_OPENINGS = 50

_THINKING = r"(?:think|thinking|thought|reasoning)"
_END_OF_THINKING = re.compile(rf"</{_THINKING}>", re.IGNORECASE)
_START_OF_THINKING = re.compile(rf"<{_THINKING}>", re.IGNORECASE)
_ACTION_KEY = re.compile(r"""(?:["']action["']|(?<=\{)\s{0,20}action)\s{0,20}:""", re.IGNORECASE)
_PYTHON_NONE = re.compile(r":\s{0,20}None\b")
_AMOUNT = re.compile(r"(\d{1,3}(?:[,_ ]\d{3})+|\d+(?:\.\d+)?(?:e\+?\d\d?)?) ?([a-z]*)")
_UNITS = {"": 1, "k": 10**3, "thousand": 10**3, "m": 10**6, "mil": 10**6, "million": 10**6}
_ALIASES = {"play_style": "style", "player_out_id": "playerout", "player_in_id": "playerin"}

_OPENING = re.compile("<notebook>", re.IGNORECASE)
_CLOSING = re.compile("</notebook>", re.IGNORECASE)


class UnreadableError(ValueError):
    """No action could be read. The message is for the agent."""


def read_reply(reply: str, model: type[Action] = Action) -> Action:
    if len(reply) > _MAX_REPLY_CHARACTERS:
        raise UnreadableError(f"the reply is longer than {_MAX_REPLY_CHARACTERS:,} characters")
    answer = without_thinking(reply)
    if squash(answer) == "continue":
        return CONTINUE
    return read_object(_last_object(answer), model)


def read_answer(answer: object, model: type[Action] = Action) -> Action:
    """Convert what a Python agent returned into an action, or raise `UnreadableError`.

    A string is parsed as a model's reply. Anything else must match the action schema exactly.
    """
    if isinstance(answer, str):
        return read_reply(answer, model)
    if isinstance(answer, list) and len(answer) > 1:
        raise UnreadableError(f"there are {len(answer)} actions, and a decision takes only one")
    try:
        return model.of(answer)
    except ValidationError as error:
        raise UnreadableError(one_line(error)) from None


def without_thinking(reply: str) -> str:
    # Some chat templates open the block themselves, and a cut-off reply never closes it.
    return _START_OF_THINKING.split(_END_OF_THINKING.split(reply)[-1])[0]


def with_thinking_opened(reply: str) -> str:
    """Prepend `<think>` if a reply has only `</think>`, as when the prompt held the opening tag."""
    end = _END_OF_THINKING.search(reply)
    if end and not _START_OF_THINKING.search(reply, 0, end.start()):
        return f"{end[0].replace('/', '')}\n{reply.lstrip()}"
    return reply


def _last_object(answer: str) -> dict[str, Any]:
    """Return the JSON object that holds the last `action` key, or raise `UnreadableError`."""
    answer = _PYTHON_NONE.sub(": null", answer)
    keys = list(_ACTION_KEY.finditer(answer))
    if not keys:
        found = 'has no JSON object with an "action" key' if answer.strip() else "is empty"
        raise UnreadableError(f"the reply {found}")
    opening = position = keys[-1].start()
    for _ in range(_MAX_OPENINGS):
        opening = answer.rfind("{", max(position - _MAX_OBJECT_CHARACTERS, 0), opening)
        if opening < 0:
            break
        whole = _leading_object(answer[opening : opening + _MAX_OBJECT_CHARACTERS])
        # An object that closes before the key does not hold it.
        if whole is not None and _leading_object(answer[opening:position]) is None:
            return whole
    raise UnreadableError("the last action in the reply is not valid JSON")


def _leading_object(text: str) -> dict[str, Any] | None:
    try:
        found: dict[str, Any] = pyjson5.decode(text, None, True)
    except (pyjson5.Json5Exception, ValueError):  # ValueError: an escape beyond Unicode
        return None
    return found


def read_object(given: object, model: type[Action] = Action) -> Action:
    """Build an action from a mapping, accepting loose names, letter case and number formats."""
    if not isinstance(given, Mapping):
        raise UnreadableError('an action is a JSON object with an "action" key')
    fields = _squashed(given)
    for key in ("params", "parameters", "arguments", "args"):
        if isinstance(fields.get(key), Mapping):
            fields = fields | _squashed(fields[key]) | {"action": fields.get("action")}
    try:
        name = choice_among("action name", fields.get("action"), model.verbs)
        params: dict[str, object] = {}
        for key, parameter in model.verbs[name].parameters.items():
            value = fields.get(squash(key), fields.get(_ALIASES.get(key, key)))
            if value is not None and parameter.choices:
                params[key] = choice_among(key.replace("_", " "), value, parameter.choices)
            elif value is not None:
                params[key] = (parameter.read or _READERS[key])(value)
        for key in model.never_dropped:
            if fields.get(key) and key not in params:
                takers = [verb.name for verb in model.verbs.values() if key in verb.parameters]
                raise InputError(f"{name} does not take {key}; only {', '.join(takers)} do")
        return model.model_validate({"action": name, "params": params or None})
    except InputError as error:
        raise UnreadableError(str(error)) from None
    except ValidationError as error:
        raise UnreadableError(one_line(error)) from None


def _squashed(fields: Mapping[Any, Any]) -> dict[str, Any]:
    return {squash(str(key)): value for key, value in fields.items()}


def _identifier(prefix: str) -> Callable[[object], str]:
    """Return a function that normalises ids that start with `prefix`.

    With the prefix `P`, it reads `p48213`, `48213` and `K. Varen (P48213)` as `P48213`. Text that
    does not hold exactly one id is passed through.
    """
    pattern = re.compile(rf"^(\d{{1,9}})$|\b{prefix}(\d{{1,9}})\b", re.IGNORECASE)

    def read(value: object) -> str:
        if not isinstance(value, str | int):
            raise InputError(f"an id is a string such as {prefix}123, not {value!r:.60}")
        text = str(value).strip()
        found = pattern.findall(text)
        return prefix + "".join(found[0]) if len(found) == 1 else encodable(text)

    return read


_player = _identifier("P")


def _players(value: object) -> list[str]:
    items = re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value
    if not isinstance(items, list):
        raise InputError("player_ids must be a list of ids")
    return [_player(item) for item in items]


def _read_fee(value: object) -> int:
    """Parse a fee in euros, such as `12500000`, `12,500,000`, `1.25e7` or `€12.5M`.

    Raises `InputError` for anything else, including an ambiguous amount such as `12.5`.
    """
    text = re.sub(r"[€$£]|euros?|eur", "", str(value)[:60].lower()).strip()
    found = _AMOUNT.fullmatch(text.removeprefix("-"))
    if found and found[2] in _UNITS:
        amount = Decimal(re.sub(r"[,_ ]", "", found[1])) * _UNITS[found[2]]
        # Refuse a small amount with a point: it may mean millions, or the point may mark thousands.
        if amount >= 1000 or "." not in text or amount == 0:
            return -int(amount) if text.startswith("-") else int(amount)
    raise InputError(f"fee must be a whole number of euros, such as 12500000, not {value!r:.60}")


def _years(value: object) -> int:
    found = re.fullmatch(
        r"(-?\d{1,9})(?:\.0)?(?: ?(?:years?|seasons?))?", str(value).strip().lower()
    )
    if not found:
        raise InputError(f"years must be a whole number, not {value!r:.60}")
    return int(found[1])


_READERS: dict[str, Callable[[object], object]] = {
    "player_ids": _players,
    "player_out_id": _player,
    "player_in_id": _player,
    "player_id": _player,
    "offer_id": _identifier("O"),
    "fee": _read_fee,
    "years": _years,
}


class Memory(Written):
    """What a model carries between decisions: a notebook that it writes, and its last actions."""

    notebook_characters: Annotated[int, whole_number("notebook_characters", 0, 100_000)] = 2000
    recent_decisions: Annotated[int, whole_number("recent_decisions", 0, 1000)] = 8

    def recalled(self, decisions: Sequence[Decision]) -> dict[str, Any]:
        """Return the latest notebook and recent decisions, as variables for a prompt template."""
        notebook = next((d.notebook for d in reversed(decisions) if d.notebook is not None), "")
        recent = [
            {
                "date": past.date,
                "kind": past.kind.value,
                "action": json.dumps(past.action) if past.action else "(unreadable)",
                "result": past.result,
            }
            for past in decisions[max(len(decisions) - self.recent_decisions, 0) :]
        ]
        full = len(notebook) == self.notebook_characters > 0
        return {"notebook": notebook, "notebook_full": full, "recent": recent}

    def take_notebook(self, reply: str) -> tuple[str, str | None]:
        """Return the reply without its notebook blocks, and the last notebook's text or None.

        The blocks are removed because they may quote actions.
        """
        rest, *blocks = _OPENING.split(without_thinking(reply))
        notebook = None
        for block in blocks:
            *inside, after = _CLOSING.split(block, maxsplit=1)
            if inside:
                rest += after
                notebook = inside[0].strip()[: self.notebook_characters]
        return rest, notebook


def action_in(call: Call, model: type[Action], memory: Memory | None) -> Action:
    """Return the action in a model's reply, or raise `UnreadableError` with the reason.

    A truncated reply is refused even if it holds an action, since the model had not finished.
    """
    if call.tool_calls and not call.reply.strip():
        raise UnreadableError("the reply is a tool call, but there are no tools; write the action")
    action = read_reply(memory.take_notebook(call.reply)[0] if memory else call.reply, model)
    if call.shortfall:
        raise UnreadableError(call.shortfall)
    return action


def refuse_if_unfinished(answer: str | None, calls: Sequence[Call]) -> None:
    """Raise `UnreadableError` if `answer` is the text of a model reply that was cut short."""
    for call in reversed(calls) if answer is not None else ():
        if call.reply.strip() == (answer or "").strip():
            if call.shortfall:
                raise UnreadableError(call.shortfall)
            break


def notebook_in(calls: Sequence[Call], memory: Memory | None) -> str | None:
    """Return the last notebook that one decision's replies wrote, or None if they wrote none."""
    written = (memory.take_notebook(call.reply)[1] for call in reversed(calls) if memory)
    return next((notebook for notebook in written if notebook is not None), None)
