"""The messages that a model is sent: the briefing, and each decision."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from pitch2board.game.editions import edition_of, edition_showing
from pitch2board.game.names import date_of
from pitch2board.game.observation import Observation
from pitch2board.game.text.replies import Memory, without_thinking
from pitch2board.inputs import InputError, Written, bundled, read_text
from pitch2board.journal.lines import Decision
from pitch2board.sim.engine.football import DIVISION_SIZE, FORMATION_PLACES, ROUNDS
from pitch2board.sim.rules import OLDEST, YOUNGEST, Rules
from pitch2board.sim.spec import EpisodeSpec, whole_number
from pitch2board.vocabulary import ATTRIBUTES, POSITIONS, Formation, ObservationFormat, PlayStyle

Messages = list[dict[str, Any]]
Tries = Sequence[tuple[str, str | None]]  # a decision's replies, each with why it was unreadable
# The most of an unreadable reply that is quoted back, so that it cannot overflow the context.
_QUOTED_CHARACTERS = 1500
_SECOND_TRY_CHARACTERS = 2500  # that quote, and the request to answer again
_ARENA_BRIEFING = bundled("scaffolds") / "prompts" / "arena.md.jinja"


def _day(day: int) -> str:
    date = date_of(0, day)
    return f"{date.day} {_MONTHS[date.month - 1]}"


# Not strftime, whose names follow the locale.
_MONTHS = (
    "January February March April May June July August September October November December"
).split()

_ENVIRONMENT = ImmutableSandboxedEnvironment(
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_ENVIRONMENT.filters |= {
    "day": _day,
    "plain": lambda number: f"{number:g}",
    "signed": lambda number: f"{number:+g}" if number else "0",
    "percent": lambda share: f"{100 * share:.3g}%",
}
_compiled = lru_cache(maxsize=64)(_ENVIRONMENT.from_string)


def fill(source: str, **values: Any) -> str:
    try:
        return _compiled(source).render(**values).strip()
    except Exception as error:  # a template is a program, and can fail in any way
        raise InputError(f"a template cannot be filled in: {error}") from None


def variables_in(source: str) -> set[str]:
    try:
        return jinja2.meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
    except jinja2.TemplateError as error:
        raise InputError(f"a template cannot be filled in: {error}") from None


def render(observation: Observation, form: str = "text") -> str:
    """Format an observation for a language model, as `text` tables or as `json`."""
    if ObservationFormat.parse(form) is ObservationFormat.JSON:
        return observation.model_dump_json()
    return edition_showing(observation).text(observation).whole()


def briefing(spec: EpisodeSpec, rules: Rules, template: str | None = None) -> str:
    """Return the text that gives an agent its role, goal, scoring, rules and actions.

    The text is the same for every seed, and for every agent in a shared league.
    """
    source = edition_of(rules).briefing if template is None else template
    if spec.has_company:
        source = f"{source.rstrip()}\n\n{read_text(_ARENA_BRIEFING)}"
    return fill(
        source,
        seats=spec.seats or 1,
        tier=spec.tier.value,
        control=spec.control.value,
        seasons=spec.seasons,
        knowledge=edition_of(rules).knowledge_for(spec.knowledge),
        goal=rules.goal_for(spec.scenario, spec.tier),
        rules=rules,
        clubs=DIVISION_SIZE,
        rounds=ROUNDS,
        positions=POSITIONS,
        attributes=ATTRIBUTES,
        styles=list(PlayStyle),
        formations=[(formation, FORMATION_PLACES[formation]) for formation in Formation],
        ages=range(YOUNGEST, OLDEST + 1),
    )


def rules_text(spec: EpisodeSpec, rules: Rules) -> str:
    """Return the rules in plain words, for a person."""
    return briefing(spec, rules, read_text(_ARENA_BRIEFING.with_name("for-people.md.jinja")))


def exact_rules_text(spec: EpisodeSpec, rules: Rules) -> str:
    """Return the agents' briefing for a person, without its last part on actions as JSON."""
    text = briefing(spec, rules).partition("# Actions")[0]
    return text.replace(
        "is not allowed changes nothing and uses up the decision",
        "is not allowed is refused with the reason, and costs you nothing",
    )


class HistoryWindow(Written):
    """The limit on a kept conversation. It is in characters, so that no tokenizer can change it."""

    window_characters: Annotated[int, whole_number("window_characters", 50_000, 10**8)] = 200_000


class ReplayedDecision(Decision):
    """A decision's journal line, with the observation and the model's replies that led to it."""

    shown: str
    tries: Tries


class Conversation:
    """Builds the chat messages for each decision of one episode.

    The system message is the same throughout, so that providers can cache it.
    """

    _memory: Memory | None = None  # the defaults for older pickles, which lack these attributes
    history: HistoryWindow | None = None

    def __init__(
        self,
        spec: EpisodeSpec,
        rules: Rules,
        templates: Mapping[str, str],
        form: ObservationFormat,
        memory: Memory | None = None,
        history: HistoryWindow | None = None,
    ) -> None:
        self._templates, self._form, self._memory = templates, form, memory
        text = briefing(spec, rules, templates["briefing"])
        self._system = fill(templates["system"], briefing=text, **dict(memory or {}))
        self.history, self._kept = history, list[Messages]()
        self.remembered = 0
        """How many decisions have been added to the history, including those since dropped."""

    def opening(self, observation: Observation, past: Sequence[Decision] = ()) -> Messages:
        """Return the messages that ask for the decision at `observation`, after those in `past`.

        With a history, ask in the order of play, and first `remember` any that was not replayed.
        """
        values = self._memory.recalled(past) if self._memory else {}
        turn, kept = self._turn(render(observation, self._form), **values), []
        if self.history:
            for line in past[self.remembered :]:
                assert isinstance(line, ReplayedDecision), "its observation is not known"
                self.remember(line, line.shown, line.tries)
            kept = [dict(message) for each in self._fitting(turn) for message in each]
        return [{"role": "system", "content": self._system}, *kept, *turn]

    def remember(self, line: Decision, shown: Observation | str, tries: Tries) -> None:
        """Add the next decision to the history, without the model's thinking.

        If no model took the decision, its action stands for the reply.
        """
        turn = self._turn(shown if isinstance(shown, str) else render(shown, self._form))
        self._kept, self.remembered = self._fitting(turn), self.remembered + 1
        *earlier, (reply, reason) = tries or [
            (json.dumps(line.action) if line.action else "", None)
        ]
        for unread, why in earlier:
            turn += self.second_try(unread, why or "")
        self._kept.append([*turn, _quoted(reply, _QUOTED_CHARACTERS if reason else len(reply))])

    def _fitting(self, turn: Messages) -> list[Messages]:
        """Return the past decisions to send before `turn`, leaving room for a second try.

        If they overflow the window, the oldest are dropped until a third of their room is used.
        Each drop loses the provider's cache, so drops are large and rare.
        """
        assert self.history
        room = self.history.window_characters - len(self._system) - _SECOND_TRY_CHARACTERS
        *sizes, own = (sum(len(x["content"]) for x in each) for each in (*self._kept, turn))
        if sum(sizes) + own <= room:
            return self._kept
        starts = (n for n in range(len(sizes)) if 3 * sum(sizes[n:]) <= room - own)
        return self._kept[next(starts, len(sizes)) :]

    def _turn(self, shown: str, **values: Any) -> Messages:
        text = fill(self._templates["turn"], observation=shown, **values)
        return [{"role": "user", "content": text}]

    @property
    def memory(self) -> Memory | None:
        return self._memory

    def second_try(self, reply: str, reason: str) -> Messages:
        retry = fill(self._templates["retry"], reason=reason)
        return [_quoted(reply, _QUOTED_CHARACTERS), {"role": "user", "content": retry}]


def _quoted(reply: str, characters: int) -> dict[str, Any]:
    # Some providers refuse an empty message.
    text = without_thinking(reply).strip()[-characters:] or "(no answer)"
    return {"role": "assistant", "content": text}
