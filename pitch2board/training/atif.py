"""`p2b export --format atif`: episodes in Harbor's Agent Trajectory Interchange Format.

Inspect Scout drops every `extra` field, so what a reader needs is also written as text.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from pitch2board.agents.scaffolds import stored_scaffold
from pitch2board.game.text.prompts import Messages, briefing, render
from pitch2board.inputs import InputError
from pitch2board.journal.calls import Requests
from pitch2board.journal.episodes import Journal, address_of
from pitch2board.journal.lines import Call, Charge, Fault, Header, Launch
from pitch2board.journal.manifest import AgentCard, PlannedEpisode, total_cost, total_tokens
from pitch2board.journal.values import Values, read_values
from pitch2board.runs.review.explanation import explain
from pitch2board.runs.review.moments import value_fields
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.sim.spec import BENCHMARK_SALT, PRACTICE_SALT, fingerprint
from pitch2board.training.examples import episodes_to_export

Json = dict[str, Any]
_OURS = "[pitch2board] "
_UNKNOWN = f"{_OURS}No prompt was recorded here, so this is the game's own text:\n"
_TOKENS = {"prompt": "input_tokens", "completion": "output_tokens", "cached": "cached_tokens"}
_OF_A_DECISION = {"season", "date", "kind", "action", "outcome", "result", "notebook", "defaulted"}
_OF_A_CHARGE = {"cache_write_tokens", "reasoning_tokens", "possible_cost_usd", "estimated"}
_GUIDE = (
    f"Text that starts with {_OURS}was added by the export. A message is not written again if the "
    "model's previous request or reply held it. A model may have been sent less than all that "
    "comes before its reply. Where no reply was recorded, the action stands for it. A value is the "
    "league points that a decision gained over the default action; the agent never saw it. Scores "
    "are means over seasons. Null means not known."
)


def trajectories(
    run: str | Path, agent: str | None = None, *, salt: str | None = None, quiet: bool = False
) -> Iterator[Json]:
    """Return an ATIF trajectory, as JSON data, for each episode of a run that has begun.

    Decisions get values, by rollouts that are run now if need be, except in an arena or an
    unfinished episode. Without `agent`, the baseline is left out unless it is alone.
    """
    stored = StoredRun.open(run, salt)
    episodes = episodes_to_export(stored.manifest, agent)
    priced = not stored.manifest.arena and (
        explain(run, agent, salt=stored.salt, quiet=quiet, add_prices=False).priced
    )
    return filter(None, (_trajectory(stored, planned, priced) for planned in episodes))


def _trajectory(stored: StoredRun, planned: PlannedEpisode, priced: bool) -> Json | None:
    journal, card = stored.journal(planned), stored.manifest.agents[planned.agent]
    if journal.damage:
        raise InputError(journal.damage)
    values = read_values(stored.folder.journal_of(planned), journal)
    log = _log_of(stored, planned, journal, values and (values if priced else values.unpriced()))
    if not (log.steps and isinstance(header := journal.lines[0], Header)):
        return None
    seasons = [x.model_dump(mode="json") for x in journal.lines if x.type == "season"]
    facts: Json = {"episode": planned.id, "name": planned.name, "edition": stored.manifest.edition}
    facts |= planned.spec.model_dump(mode="json") | {"repeat": planned.repeat}
    facts["practice"] = planned.practice
    facts["worlds"] = stored.salt if stored.salt in (BENCHMARK_SALT, PRACTICE_SALT) else "private"
    scores: Json = {"finished": journal.finished, "season_results": seasons}
    for name in ("score", "expected_score"):
        scores[name] = sum(x[name] for x in seasons) / len(seasons) if journal.finished else None
    charges = [line for line in journal.lines if isinstance(line, Charge)]
    usage, totals = total_tokens(charges), dict[str, Any]()
    if charges or card.is_paid or card.kind == "scripted":  # no other agent's spending is known
        totals = {f"total_{name}_tokens": getattr(usage, ours) for name, ours in _TOKENS.items()}
        totals["total_cost_usd"] = total_cost(map(card.cost_of, charges))
    scores |= {"cost_usd": totals.get("total_cost_usd"), "agent_kind": card.kind}
    lacks = "An arena" if stored.manifest.arena else "An unfinished episode"
    guide = _GUIDE if values else f"{_GUIDE} {lacks} has no values."
    notes = json.dumps({"guide": guide} | facts | scores)
    agent = {
        "name": planned.agent,
        "version": header.package_version,
        "model_name": _model_of(card),
    }
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": planned.id,
        # Episodes of two runs can share an id, and Scout would silently keep only the first.
        "trajectory_id": f"{planned.id}-{fingerprint(notes, log.steps)}",
        "agent": agent | {"tool_definitions": log.tools or None},
        "notes": notes,
        "extra": facts | scores,
        "final_metrics": totals | {"total_steps": len(log.steps)},
        "steps": log.steps,
    }


def _log_of(
    stored: StoredRun, planned: PlannedEpisode, journal: Journal, values: Values | None
) -> "_Log":
    """Replay an episode, and return its prompts, replies and decisions as ATIF steps."""
    card, game, log = stored.manifest.agents[planned.agent], stored.game(planned), _Log()
    scaffold = stored_scaffold(card, game.episode.edition)
    conversation = scaffold and scaffold.conversation(planned.spec, stored.rules, card.form)
    rules = {"role": "system", "content": _UNKNOWN + briefing(planned.spec, stored.rules)}
    requests, replay, retry = Requests(), replayed(game, journal), Messages()
    next(replay, None)
    call: Call | None = None  # the latest at this decision

    def show_game() -> None:
        seen = _UNKNOWN + render(game.episode.observe(), card.form)
        log.send([rules, {"role": "user", "content": seen}], _UNKNOWN)

    def answer(text: str) -> Json:
        """Return the step of this decision's last request or, if it had none, a new one."""
        if call is None:
            show_game()
        return log.steps[-1] if call else log.add("agent", text)

    for line in journal.lines:
        if isinstance(line, Charge):
            model, sent = _model_of(card, line.model), None
            if isinstance(line, Call) and line.exchange:
                requests.add(line.exchange)
                sent, options, _ = requests[-1]
                log.tools += [tool for tool in options.get("tools", []) if tool not in log.tools]
            elif conversation:
                sent = conversation.opening(game.episode.observe(), game.decisions) + retry
            if sent:
                log.send(sent, model)
            elif isinstance(line, Call):
                show_game()
            step = log.charge(line, model, card.cost_of(line))
            step["extra"] = {"messages_sent": len(sent) if sent else None}
            call = line if isinstance(line, Call) else call
        elif line.type == "malformed":
            quoted = f" The answer was: {line.answer}" if call and line.answer else ""
            _remark(answer(line.answer or ""), f"Unreadable: {line.reason}.{quoted}")
            retry += (
                conversation.second_try(call.reply, line.reason) if conversation and call else []
            )
        elif line.type == "restart":
            log.add("user", f"{_OURS}The agent was restarted: {line.reason}")
        elif line.type == "decision":
            record: Json = {"address": address_of(planned, line.step), "value": None}
            record |= line.model_dump(mode="json", include=_OF_A_DECISION)
            record |= value_fields(values.decisions[line.step], values.priced) if values else {}
            step = answer(json.dumps(line.action) if line.action else "")
            step["extra"] = step.get("extra", {}) | record
            called = {x["function_name"]: x["tool_call_id"] for x in step.get("tool_calls", [])}
            link = called.get(line.action["action"]) if line.action else None
            _remark(step, f"Decision: {json.dumps(record, ensure_ascii=False)}", link)
            call, retry = None, []
            next(replay, None)
    return log


def _model_of(card: AgentCard, declared: str | None = None) -> str | None:
    """Return the id by which an agent's main or `declared` model was called, not its label."""
    identity = card.identity.get("models", {}).get(declared, {}) if declared else card.identity
    name: str | None = identity.get("model") or declared or card.model
    return name


class _Log:
    """A trajectory's steps, in which a message that is sent again is not written again."""

    def __init__(self) -> None:
        self.steps: list[Json] = []
        self.tools: list[Json] = []
        self._sent: dict[str | None, list[object]] = {}  # each model's previous request
        self._replies: dict[str | None, str] = {}  # and its previous reply
        self._callers: dict[str, Json] = {}  # the latest step that used each tool call id

    def add(self, source: str, message: str, calls: list[Json] | None = None, **more: Any) -> Json:
        step = {"step_id": len(self.steps) + 1, "source": source, "message": message, **more}
        for call in calls or []:
            self._callers[call.get("id", "")], function = step, call.get("function", {})
            # Some servers reuse ids, and Scout finds a result's function by the id alone.
            own: Json = {"tool_call_id": f"{call.get('id', '')}@{step['step_id']}"}
            own |= {"function_name": function.get("name") or "", "arguments": _arguments(function)}
            step.setdefault("tool_calls", []).append(own)
        self.steps.append(step)
        return step

    def send(self, messages: Messages, model: str | None) -> None:
        """Add the messages of a request that the previous request to `model` did not have."""
        earlier, self._sent[model] = self._sent.get(model, []), []
        for message in messages:
            role, text, calls = message["role"], _text(message), message.get("tool_calls") or []
            ids, answered = [call.get("id") for call in calls], message.get("tool_call_id", "")
            self._sent[model].append(key := (role, text, ids, answered))
            if key in earlier:
                earlier = earlier[earlier.index(key) + 1 :]
            elif role == "tool" and (caller := self._callers.get(answered)):
                _observe(caller, text, f"{answered}@{caller['step_id']}")
            elif role != "assistant":
                self.add("system" if role in ("system", "developer") else "user", text)
            elif text.strip() not in self._replies.get(model, "") or {*ids} - self._callers.keys():
                said = f"{_OURS}Sent to the model as an earlier reply of its own:\n{text}"
                self.add("agent", said, calls, is_copied_context=True)

    def charge(self, line: Charge, model: str | None, cost: float | None) -> Json:
        """Add a model's reply, a failed request or a CLI's launch, with its tokens and cost."""
        metrics = {f"{name}_tokens": getattr(line, ours) for name, ours in _TOKENS.items()}
        metrics["extra"] = line.model_dump(include=_OF_A_CHARGE)
        more: Json = {"timestamp": line.time or None, "model_name": model}
        more |= {"metrics": metrics | {"cost_usd": cost}}
        if isinstance(line, Call):
            first, *rest = (line.exchange and line.exchange.response.get("choices")) or [{}]
            calls = first.get("message", {}).get("tool_calls")
            said = self._replies[model] = line.reply if calls else line.said
            step = self.add("agent", said, calls, reasoning_content=line.reasoning, **more)
            for choice in rest:
                _remark(step, f"Another reply to this request: {json.dumps(choice['message'])}")
            return step
        step = self.add("agent", "", **more)
        if isinstance(line, Fault):
            _remark(step, f"The request failed: {line.error}")
        elif isinstance(line, Launch):
            where = (
                f"Its own output is not exported; see {line.transcript} in the run's transcripts"
            )
            _remark(step, f"The CLI ended ({line.error or 'no error was recorded'}). {where}.")
        return step


def _observe(step: Json, text: str, call_id: str | None) -> None:
    results = step.setdefault("observation", {"results": []})["results"]
    results.append({"source_call_id": call_id, "content": text})


def _remark(step: Json, text: str, call_id: str | None = None) -> None:
    """Add our own words as a step's result, since Scout's scanners skip system messages."""
    _observe(step, _OURS + text, call_id)


def _text(message: Json) -> str:
    if not isinstance(content := message.get("content") or "", list):
        return str(content)
    parts = (x if isinstance(x, dict) else {"text": x} for x in content)
    return "\n".join(str(x.get("text", f"{_OURS}Left out: {x.get('type')}")) for x in parts)


def _arguments(function: Json) -> Json:
    given = function.get("arguments") or "{}"
    with suppress(ValueError, TypeError):
        given = from_json(given, allow_inf_nan=False)
    return given if isinstance(given, dict) else {"unparsed": given}
