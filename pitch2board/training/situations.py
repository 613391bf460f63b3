"""One decision of a practice world, as a short text from which any process can play it again."""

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
    """It holds no salt, so it can never lead to a world that is scored."""

    edition: str
    spec: EpisodeSpec
    memory: Memory | None
    actions: list[dict[str, Any] | None]
    """Those before it."""
    digest: str

    @classmethod
    def read(cls, text: str) -> "Situation":
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"that is no situation of a data set: {one_line(error)}") from None

    def episode(self, rules: Rules | None = None) -> Episode:
        episode = Episode(**dict(self.spec), rules=load_rules(rules, self.edition))
        for action in self.actions:
            if not episode.done:
                episode.simulation.step(to_command(episode.edition.action.of(action or CONTINUE)))
        if episode.done or episode.digest != self.digest:
            raise InputError("the situation does not replay; give the rules that it was made with")
        return episode
