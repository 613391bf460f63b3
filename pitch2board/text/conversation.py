"""The messages that a model is sent for a decision."""

from collections.abc import Mapping
from typing import Any

from pitch2board.game.observation import Observation
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.settings.vocabulary import ObservationFormat
from pitch2board.text.briefing import briefing, fill
from pitch2board.text.replies import without_thinking
from pitch2board.text.tables import render

Messages = list[dict[str, Any]]
# Of an unreadable reply, quoted back. A runaway one must not overflow the model's context.
_QUOTED_CHARACTERS = 1500


class Conversation:
    """The system message is fixed for the episode, so that providers can cache it.

    `values` are further names for its template, and likewise for a turn's.
    """

    def __init__(
        self,
        spec: EpisodeSpec,
        rules: Rules,
        templates: Mapping[str, str],
        form: ObservationFormat,
        **values: Any,
    ) -> None:
        self._templates, self._form = templates, form
        text = briefing(spec, rules, templates["briefing"])
        self._system = fill(templates["system"], briefing=text, **values)

    def opening(self, observation: Observation, **values: Any) -> Messages:
        turn = fill(self._templates["turn"], observation=render(observation, self._form), **values)
        return [{"role": "system", "content": self._system}, {"role": "user", "content": turn}]

    def second_try(self, reply: str, reason: str) -> Messages:
        # Some providers refuse an empty message.
        quoted = without_thinking(reply).strip()[-_QUOTED_CHARACTERS:] or "(no answer)"
        retry = fill(self._templates["retry"], reason=reason)
        return [{"role": "assistant", "content": quoted}, {"role": "user", "content": retry}]
