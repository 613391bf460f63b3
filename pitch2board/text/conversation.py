"""The messages that a model is sent for a decision."""

from collections.abc import Mapping, Sequence
from typing import Any

from pitch2board.basics.vocabulary import ObservationFormat
from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Decision
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.text.briefing import briefing, fill
from pitch2board.text.memory import Memory
from pitch2board.text.replies import without_thinking
from pitch2board.text.tables import render

Messages = list[dict[str, Any]]
# The most of an unreadable reply that is quoted back, so that it cannot overflow the context.
_QUOTED_CHARACTERS = 1500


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
