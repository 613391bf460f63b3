"""The four tools through which an MCP client plays, and the JSON Schemas of the game's actions."""

import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pitch2board.game.actions import Action, VerbRow
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import briefing, fill, render
from pitch2board.game.text.replies import read_object, read_reply
from pitch2board.inputs import unknown
from pitch2board.journal.lines import Season
from pitch2board.sim.seat.state import When
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Control, ObservationFormat, Tier

DESCRIPTIONS = {
    "briefing": "Your job, the scoring, the rules and the actions. Read it first, unless you have.",
    "observe": "The present decision. Looking is free, and changes nothing.",
    "act": "Take one action at the present decision. Returns the next decision.",
    "score": "The results of your seasons, once the episode is over.",
}
# No types and nothing required, or a client would reject a malformed call before it is counted.
ACT_PARAMETERS: dict[str, Any] = {
    "action": {"description": 'A JSON object: {"action": NAME, "params": {...}}.'},
    "step": {"description": "The observation's step. A call for another step changes nothing."},
}
_TAKEN = "The decision is taken, and the next belongs to another conversation. Stop here."
_TOLD = {"season", "division", "position", "points", "score", "goal_met"}

# Without this, a client that validates calls would reject a malformed one before it is counted.
_ANYTHING = {"description": "Anything else is counted as a malformed action."}


class Answer(NamedTuple):
    text: str
    is_error: bool = False


class GameTools:
    """Runs the tools briefing, observe, act and score for one episode, one call at a time."""

    def __init__(
        self,
        referee: Referee,
        templates: Mapping[str, str],
        form: ObservationFormat,
        ends_journal: bool = False,
        reference: Sequence[Season] = (),
    ) -> None:
        """Set up the MCP tools for the episode that `referee` runs.

        Given the baseline policy's seasons in `reference`, the `score` tool also reports their
        totals, and the agent's score with match luck averaged out. With `ends_journal`, the last
        action also marks the episode's log as finished.
        """
        self.briefing = briefing(referee.spec, referee.rules, templates["briefing"])
        self.contacted = False
        """Whether a client has listed the tools or called one."""
        self.calls = 0
        self.only_step: int | None = None
        """If set, the one decision that the present client may see and take."""
        self.failure: Exception | None = None
        """The exception that a call raised, such as a failed write. Later calls are refused."""
        self._referee, self._retry, self._form = referee, templates["retry"], form
        self._ends_journal, self.lock = ends_journal, threading.Lock()
        self._reference, self._closed = reference, False

    def call(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        with self.lock:
            self.contacted, self.calls = True, self.calls + 1
            try:
                if self.failure is None and not self._closed:
                    return self._call(name, arguments)
            except Exception as error:
                self.failure = error
            # The exception may contain the run's path, so the agent is not shown it.
            return Answer("The game has stopped for a fault of its host. Stop here.", True)

    def close(self) -> None:
        """Wait for any call in progress to finish, and refuse all later calls."""
        with self.lock:
            self._closed = True

    @property
    def is_spent(self) -> bool:
        """Whether the client may take no more decisions."""
        return self._referee.done or self.only_step not in (None, len(self._referee.decisions))

    def _call(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        match name:
            case "briefing":
                return Answer(self.briefing)
            case "observe":
                return Answer(self._observation())
            case "act":
                return self._act(arguments)
            case "score":
                return self._score()
        return Answer(str(unknown("tool", name, DESCRIPTIONS)), True)

    def _observation(self) -> str:
        if self.is_spent and not self._referee.done:
            return _TAKEN
        return render(self._referee.observation, self._form)

    def _act(self, arguments: Mapping[str, Any]) -> Answer:
        referee, named = self._referee, arguments.get("step")
        step = len(referee.decisions)
        if referee.done:
            return Answer("The episode is over. Call score for the result.", True)
        if self.is_spent:
            return Answer(_TAKEN, True)
        if named is not None and str(named).strip().removesuffix(".0") != str(step):
            notice = f"Nothing was done: the present step is {step}, not {named!r:.20}."
            return Answer(f"{notice}\n\n{self._observation()}", True)
        if reason := referee.answer(arguments, _action_in, json.dumps):
            allowed = ", ".join(referee.observation.allowed_actions)
            return Answer(f"{fill(self._retry, reason=reason)} Allowed now: {allowed}.", True)
        if self._ends_journal:
            referee.end_if_done()
        return Answer(self._observation(), referee.decisions[-1].action is None)

    def _score(self) -> Answer:
        if not self._referee.done:
            go_on = "The episode is not over yet. Call observe, and go on."
            return Answer(_TAKEN if self.is_spent else go_on, True)
        if not (results := self._referee.seasons):
            return Answer("The episode is over. Its result is known once the whole attempt is.")
        totals = _totals(results)
        score: dict[str, Any] = {
            "score": totals["score"],
            "points": totals["points"],
            "seasons": [result.model_dump(include=_TOLD) for result in results],
            "digest": results[-1].digest,
        }
        if self._reference:
            score["expected_score"] = totals["expected_score"]
            score["reference"] = _totals(self._reference)
        return Answer(json.dumps(score))


def _totals(seasons: Sequence[Season]) -> dict[str, float]:
    names = ("score", "points", "expected_score")
    return {name: sum(getattr(season, name) for season in seasons) for name in names}


def _action_in(arguments: Mapping[str, Any], model: type[Action]) -> Action:
    """Read an action from the arguments of an `act` call.

    The argument `action` may be the action object, that object as JSON text, or the action's name
    with its parameters as further arguments.
    """
    given = arguments.get("action")
    if isinstance(given, Mapping):
        return read_object({**arguments, "action": None, **given}, model)
    if isinstance(given, str) and "{" in given:
        return read_reply(given, model)
    return read_object(arguments, model)


def detailed_parameters(model: type[Action], tier: Tier) -> dict[str, Any]:
    """Return the JSON Schema of the `act` tool's parameters, with every action that `tier` allows.

    The description lists the actions in words too, since some clients drop `anyOf`.
    """
    verbs = [verb for verb in model.verbs.values() if verb.tier.code <= tier.code]
    types = _parameter_types(model)
    choices = (
        f"{name} is one of {', '.join(schema['enum'])}."
        for name, schema in types.items()
        if "enum" in schema and any(name in verb.parameters for verb in verbs)
    )
    names = f"The names, with their params: {'; '.join(map(_signature, verbs))}."
    action = {
        "description": " ".join([ACT_PARAMETERS["action"]["description"], names, *choices]),
        "anyOf": [*(_shape(verb, types) for verb in verbs), _ANYTHING],
    }
    return ACT_PARAMETERS | {"action": action}


def action_functions(model: type[Action], spec: EpisodeSpec) -> list[dict[str, Any]]:
    """Return a function for each action that `spec` allows, in the form of OpenAI's `tools`."""
    types = _parameter_types(model)
    functions = (
        {"name": verb.name, "description": _signature(verb), "parameters": _params(verb, types)}
        for verb in model.verbs.values()
        if verb.tier.code <= spec.tier.code
        and (verb.when is not When.IN_A_MATCH or spec.control is Control.INMATCH)
    )
    return [{"type": "function", "function": function} for function in functions]


def _params(verb: VerbRow, types: dict[str, Any]) -> dict[str, Any]:
    required = tuple(each.name for each in verb.needs)
    return _object({name: types[name] for name in verb.parameters}, required)


def _signature(verb: VerbRow) -> str:
    names = [each.name for each in verb.needs] + [f"optional {each.name}" for each in verb.may_have]
    return f"{verb.name}({', '.join(names)})"


def _shape(verb: VerbRow, types: dict[str, Any]) -> dict[str, Any]:
    fields = {"action": {"type": "string", "enum": [verb.name]}}
    fields |= {"params": _params(verb, types)} if verb.parameters else {}
    return _object(fields, tuple(fields))


def _object(properties: dict[str, Any], required: tuple[str, ...]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def _parameter_types(model: type[Action]) -> dict[str, Any]:
    """Return each action parameter's JSON Schema by name, without null and with `$ref` inlined."""
    whole = model.model_json_schema()

    def given(field: dict[str, Any]) -> Any:
        schema = field["anyOf"][0]
        return whole["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    fields = given(whole["properties"]["params"])["properties"]
    return {name: given(field) for name, field in fields.items()}
