"""The messages that a model is sent: the briefing, and each decision."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from pitch2board.game.editions import edition_of, edition_showing
from pitch2board.game.names import date_of
from pitch2board.game.observation import Observation
from pitch2board.game.text.replies import Memory, without_thinking
from pitch2board.inputs import InputError, bundled, read_text
from pitch2board.journal.lines import Decision
from pitch2board.sim.engine.football import DIVISION_SIZE, FORMATION_PLACES, ROUNDS
from pitch2board.sim.rules import OLDEST, YOUNGEST, Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import ATTRIBUTES, POSITIONS, Formation, ObservationFormat, PlayStyle

Messages = list[dict[str, Any]]
# The most of an unreadable reply that is quoted back, so that it cannot overflow the context.
_QUOTED_CHARACTERS = 1500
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
    """Return the briefing for a person, without the last part on writing actions as JSON."""
    text = briefing(spec, rules).partition("# Actions")[0]
    return text.replace(
        "is not allowed changes nothing and uses up the decision",
        "is not allowed is refused with the reason, and costs you nothing",
    )


class Conversation:
    """Builds the chat messages for each decision of one episode.

    The system message is the same throughout, so that providers can cache it.
    """

    _memory: Memory | None = None  # the default for version 1 pickles, which lack this attribute

    def __init__(
        self,
        spec: EpisodeSpec,
        rules: Rules,
        templates: Mapping[str, str],
        form: ObservationFormat,
        memory: Memory | None = None,
    ) -> None:
        self._templates, self._form, self._memory = templates, form, memory
        text = briefing(spec, rules, templates["briefing"])
        self._system = fill(templates["system"], briefing=text, **dict(memory or {}))

    def opening(self, observation: Observation, past: Sequence[Decision] = ()) -> Messages:
        """Return the system and user messages that ask for the decision at `observation`."""
        values = self._memory.recalled(past) if self._memory else {}
        turn = fill(self._templates["turn"], observation=render(observation, self._form), **values)
        return [{"role": "system", "content": self._system}, {"role": "user", "content": turn}]

    @property
    def memory(self) -> Memory | None:
        return self._memory

    def second_try(self, reply: str, reason: str) -> Messages:
        # Some providers refuse an empty message.
        quoted = without_thinking(reply).strip()[-_QUOTED_CHARACTERS:] or "(no answer)"
        retry = fill(self._templates["retry"], reason=reason)
        return [{"role": "assistant", "content": quoted}, {"role": "user", "content": retry}]
