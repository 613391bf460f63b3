"""A decision in a practice world, encoded as text from which any process can rebuild the game."""

from typing import Any

from pydantic import BaseModel, ValidationError

from pitch2board.basics.errors import InputError, one_line
from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.game.editions import load_rules
from pitch2board.game.episode import Episode
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.text.memory import Memory


class Situation(BaseModel):
    """The settings and earlier actions that are needed to replay an episode up to one decision.

    It holds no salt, so it can only rebuild a practice world, never one that is used for scoring.
    """

    edition: str
    spec: EpisodeSpec
    memory: Memory | None
    actions: list[dict[str, Any] | None]
    """The actions taken before this decision, with None for an unreadable answer."""
    digest: str

    @classmethod
    def read(cls, text: str) -> "Situation":
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"the text holds no situation from a training data set: {one_line(error)}"
            ) from None

    def episode(self, rules: Rules | None = None) -> Episode:
        episode = Episode(**self.spec.model_dump(), rules=load_rules(rules, self.edition))
        for action in self.actions:
            if not episode.done:
                episode.simulation.step(to_command(episode.edition.action.of(action or CONTINUE)))
        if episode.done or episode.digest != self.digest:
            raise InputError("the situation does not replay; give the rules that it was made with")
        return episode
