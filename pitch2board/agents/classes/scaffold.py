"""Playing a user's class that calls models. A resume runs it again on the stored replies."""

import json
import re
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pitch2board.agents.classes import lessons, tools
from pitch2board.agents.classes.context import HostServices, ScaffoldContext
from pitch2board.agents.classes.hosting import ActResult
from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.classes.practice import instance_with_memory
from pitch2board.agents.driver import PaidDriver, Turns
from pitch2board.agents.errors import AgentError, DivergedError, SetupError
from pitch2board.agents.mcp_tools import action_functions
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.gateway import CALLS_A_DECISION, OVERFLOWED, Gateway
from pitch2board.agents.models.loop import ModelLoop
from pitch2board.agents.scaffolds import load_scaffold
from pitch2board.game.actions import Action
from pitch2board.game.editions import Edition, edition_of
from pitch2board.game.referee.players import context_of, shown_for_try
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.replies import UnreadableError, action_in, refuse_if_unfinished
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Call
from pitch2board.journal.manifest import Usage
from pitch2board.journal.memories import EMPTY
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec, file_hash, fingerprint, items_of
from pitch2board.vocabulary import ObservationFormat

_CLASS_PATH = re.compile(r"([^=]+=)?[^=]+:\w+")
_MOST_CALLS = 10_000
# Each built-in class and its prompts, which stand for its source in its fingerprint.
_BUILT_IN: dict[str, tuple[type, tuple[str, ...]]] = {
    "tools": (tools.Tools, (tools.HOW_TO_ANSWER,)),
    "lessons": (lessons.Lessons, (lessons.HOW_TO_ANSWER, lessons.REFLECT)),
}


def names_a_class(given: object) -> bool:
    """Return whether a value of `--scaffold` is a class or a path to one, and not a TOML file."""
    return not isinstance(given, str | Path) or (
        str(given).rpartition("=")[2].strip().lower() in _BUILT_IN
        or bool(_CLASS_PATH.fullmatch(str(given)))
    )


@dataclass(frozen=True)
class ClassScaffold:
    name: str
    identity: dict[str, Any]
    models: tuple[str, ...]
    """The names of the other `[models.NAME]` tables that the class uses."""
    max_calls: int
    code: AgentCode

    @classmethod
    def of(cls, given: Any, edition: Edition) -> Self:
        """Build the scaffold for a built-in's name, `module:Class`, a class, or (name, class)."""
        name = None
        if isinstance(given, tuple):
            name, given = given
        elif isinstance(given, str) and "=" in given:
            name, _, given = map(str.strip, given.partition("="))
        ours = _BUILT_IN.get(given.lower()) if isinstance(given, str) else None
        code = AgentCode.of(ours[0] if ours else given)
        kind, identity = code.agent_class, dict(code.identity)
        if ours:
            identity["source"] = fingerprint(*ours[1])
        arguments = f"({identity['arguments']})" if identity["arguments"] else ""
        usual = getattr(kind, "scaffold_name", None) or getattr(kind, "label", kind.__name__)
        limit = getattr(kind, "max_calls", CALLS_A_DECISION)
        if type(limit) is not int or not 1 <= limit <= _MOST_CALLS:
            raise InputError(f"max_calls must be from 1 to {_MOST_CALLS:,}, not {limit!r:.40}")
        identity |= {
            "scaffold": "class",
            "prompts": fingerprint(edition.briefing),
            "max_calls": limit,
        }
        models = tuple(dict.fromkeys(map(str, items_of(getattr(kind, "models", ())))))
        return cls(name or f"{usual}{arguments}", identity, models, limit, code)


@dataclass(frozen=True)
class ClassDriver(PaidDriver):
    scaffold: ClassScaffold

    @property
    def is_foreseeable(self) -> bool:
        return self.scaffold.code.is_built_in

    def check(self) -> None:
        self.scaffold.code.check()
        super().check()

    def play(self, referee: Referee) -> None:
        """Play to the episode's end, restarting the user's class if it diverges on a resume."""
        with closing(Gateway(self.models, referee, self.scaffold.max_calls)) as gateway:
            while referee.needs_agent:
                with ExitStack() as cleanup:
                    player = _Player(self, gateway, referee, cleanup)
                    try:
                        player.catch_up()
                    except DivergedError as error:
                        referee.restart(str(error))
                        continue
                    while not referee.done:
                        player.take_try(referee)
                    if referee.tutor:
                        player.end()

    def estimate_tokens(self, spec: EpisodeSpec, rules: Rules, turns: Turns) -> list[Usage]:
        """Estimate each decision's input tokens: one call, with full lessons or else with tools."""
        stateless = load_scaffold("stateless", edition := edition_of(rules))
        loop = ModelLoop(self.models, self.observation_format, stateless)
        calls = loop.estimate_tokens(spec, rules, turns)
        added = json.dumps(action_functions(edition.action, spec))
        if self.scaffold.code.has_end:
            added = edition.briefing[: lessons.LONGEST_LESSONS]  # prose of the same length
        tokens = count_tokens([{"content": added}])
        for call in calls:
            call.input_tokens += tokens
            call.cached_tokens += tokens
        return calls


class _Player:
    """Runs one instance of a user's class, until the episode ends or it diverges on a resume."""

    def __init__(
        self, driver: ClassDriver, gateway: Gateway, referee: Referee, cleanup: ExitStack
    ) -> None:
        code, form = driver.scaffold.code, driver.observation_format
        self._name, self._gateway, self._referee, self._form = code.name, gateway, referee, form
        self._own = HostServices(gateway, cleanup, referee.transcripts / "folder", form)
        self._instance = cleanup.enter_context(
            instance_with_memory(code, referee, calls_models=True)
        )
        self._shared = self._instance.share(self._own)
        self._last_answered: Call | None = None  # the last reply that led to an action
        self._excused: set[str] = set()  # the kinds of exception that a reply has caused

    def catch_up(self) -> None:
        """Rebuild the class's state, by running it on the stored replies up to this decision.

        Raises `DivergedError` if its calls or actions differ from those in the journal.
        """
        gateway, referee = self._gateway, self._referee
        past = referee.rewound()
        gateway.start_afresh()
        gateway.replayed_step = None if past is referee else len(past.decisions)
        tools = action_functions(referee.edition.action, referee.spec)
        context = ScaffoldContext(**vars(context_of(past)), action_tools=tools, _own=self._shared)
        outcome = self._call("start", context)
        if isinstance(outcome, Exception) and not gateway.is_over_limit:
            raise outcome
        while past.point < referee.point:
            gateway.replayed_step = step = len(past.decisions)
            was_forfeited = self.take_try(past)
            if len(past.decisions) == step:
                continue
            if step == len(referee.decisions) and was_forfeited:
                referee.submit(None)  # the forfeit was cut short between its two lines
            if not referee.took(past.decisions[step]):
                raise DivergedError(f"it chose another action at decision {step}")
        gateway.replayed_step = None

    def take_try(self, referee: Referee) -> bool:
        """Play one answer from the user's class. True if a call or context limit forfeited it."""
        gateway = self._gateway
        referee.budget.ensure_running(paid=False)
        seen = shown_for_try(referee)
        asked, paid_for = len(gateway.asked_at_this_decision()), gateway.paid_for
        self._own.refusals = 0
        outcome = self._call("act", seen)
        if gateway.is_over_limit or (isinstance(outcome, Exception) and gateway.overflow(asked)):
            referee.forfeit(gateway.over_limit_reason if gateway.is_over_limit else OVERFLOWED)
            return True
        if isinstance(outcome, Exception):
            outcome = self._as_unreadable(outcome, referee, asked, gateway.paid_for == paid_for)
        elif self._form is not ObservationFormat.TEXT and not self._own.form_was_read:
            raise SetupError(
                f"{self._name} ignores --observation {self._form}, so its label would be wrong; "
                "have it call render(observation, context.observation_format)"
            )

        calls = gateway.answered_calls()
        self._last_answered = calls[-1] if calls and outcome.action else self._last_answered

        def read(given: ActResult, model: type[Action]) -> Action:
            refuse_if_unfinished(given.text, calls)
            return given.read(model)

        referee.answer(outcome, read, ActResult.quoted)
        return False

    def end(self) -> None:
        """Run the class's `end`. If a model's reply makes it fail, practice goes on without it.

        So does too long a prompt, or too many calls, unless the memory is still empty.
        """
        gateway, referee, paid_for = self._gateway, self._referee, self._gateway.paid_for
        self._own.refusals, self._last_answered = 0, None
        if not isinstance(error := self._call("end", referee.observation), Exception):
            return
        has_learnt = referee.memory is not None and file_hash(referee.memory) != EMPTY
        if not (gateway.is_over_limit or gateway.overflow()):
            # Until an `end` has worked, an error that recurs is more likely the class's own.
            if not self._is_from_a_reply(error, 0, has_learnt and gateway.paid_for == paid_for):
                raise error
        elif not has_learnt:
            over = f"made more than its {gateway.limit} model calls; raise the class's max_calls"
            cause = over if gateway.is_over_limit else f"failed, as {OVERFLOWED}"
            raise SetupError(f"the end of {self._name} {cause}")
        referee.budget.warn(
            f"The end of {self._name} failed, so that episode left the memory as it was. "
            "p2b report --table practice-episodes says which."
        )

    def _is_from_a_reply(self, error: Exception, asked: int, is_repeat: bool) -> bool:
        """Whether a model's reply, since the first `asked` calls, caused the class's exception.

        It did if the reply was cut off, refused or unparsable, or lacks an action though earlier
        ones had one. An exception also counts if it recurs on a resume (`is_repeat`), since it
        would block every resume. Later exceptions of the same type then count too.
        """
        if not (isinstance(error, AgentError) and (calls := self._gateway.answered_calls(asked))):
            return False
        last, kind = calls[-1], error.summary.partition(":")[0]
        is_bad = last.shortfall or not (last.reply.strip() or last.tool_calls)
        is_bad = is_bad or self._lacks_its_action(last)
        return bool(is_bad or error.is_from_parsing or is_repeat or kind in self._excused)

    def _as_unreadable(
        self, error: Exception, referee: Referee, asked: int, is_repeat: bool
    ) -> ActResult:
        """Count an exception that a reply caused as an unreadable answer. Re-raise any other."""
        calls = self._gateway.answered_calls(since=asked)
        if not (calls and isinstance(error, AgentError)):
            raise error
        last, step, kind = calls[-1], len(referee.decisions), error.summary.partition(":")[0]
        if referee is self._referee:
            is_caused = self._is_from_a_reply(error, asked, is_repeat)
        else:
            is_caused = self._referee.misread_at.count(step) > len(referee.misreadings)
        if not is_caused:
            raise error
        self._excused.add(kind)
        reason = last.shortfall or "the reply could not be read"
        referee.budget.warn(
            f"{self._name} raised {kind} at a model's reply. That "
            "counts as a malformed answer, whose text p2b show gives."
        )
        return ActResult(reason=reason, quote=error.summary)

    def _lacks_its_action(self, call: Call) -> bool:
        """Whether `call`'s reply has no readable action, though the last usable reply had one."""
        holds = []
        for each in filter(None, (self._last_answered, call)):
            try:
                holds.append(bool(action_in(each, self._referee.edition.action, None)))
            except UnreadableError:
                holds.append(False)
        return holds == [True, False]

    def _call(self, method: str, argument: object) -> ActResult | Exception:
        """Run a method of the user's class. Raise its model calls' fatal errors, even if caught."""
        outcome: ActResult | Exception = self._instance.call(method, argument)
        self._gateway.settle()
        if self._gateway.diverged:
            raise DivergedError(f"it made another call at decision {self._gateway.replayed_step}")
        return outcome
