"""The reward for training an LLM: replays a game to a decision, and scores a reply by rollouts."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.game.editions import load_rules
from pitch2board.game.episode import Episode
from pitch2board.game.futures.values import PENALTY, advantages, checked_futures
from pitch2board.game.text.replies import Memory, UnreadableError, action_in
from pitch2board.inputs import InputError, one_line
from pitch2board.journal.lines import Call
from pitch2board.sim.jit import Table
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Command
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import FUTURES


class Situation(BaseModel):
    """The settings and earlier actions that are needed to replay an episode up to one decision.

    It can rebuild only the worlds meant for training, never those on which agents are scored.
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


class Advantage:
    """Rewards an LLM's reply with the league points that it gains over the default action.

    The default is the `greedy` policy's line-up or contract renewal, or else doing nothing. The
    gain is a mean over `futures` rollouts, whose random draws all replies to a decision share.

    An unparsable or illegal reply is scored as doing nothing, minus `penalty`. Transfer fees and
    wages are converted to points and counted. `priced=False` ignores them, and then scores a
    transfer made at a match or contract decision as doing nothing. Pass `rules` only if the prompts
    were made under custom rules.
    """

    _priced = False  # the default for version 2 pickles

    def __init__(
        self,
        futures: int = FUTURES,
        penalty: float = PENALTY,
        rules: Rules | str | Path | None = None,
        *,
        priced: bool = True,
    ) -> None:
        self._priced = priced
        if not 0 <= penalty < math.inf:
            raise InputError(f"the penalty must be a number of points, 0 or more, not {penalty}")
        self._futures, self._penalty, self._rules = checked_futures(futures), penalty, rules

    def of(self, situation: str, replies: Iterable[str | Call]) -> list[float]:
        """Return the reward, in points, for each reply to the decision that `situation` encodes.

        A string counts as a finished reply. Give a `Call` to say how the reply ended.
        One call for a group of replies is faster than a call for each.
        """
        place = Situation.read(situation)
        episode = place.episode(load_rules(self._rules, place.edition))
        calls = (Call(reply=reply) if isinstance(reply, str) else reply for reply in replies)
        choices = (_command_or_none(call, episode, place.memory) for call in calls)
        return advantages(episode.simulation, choices, self._futures, self._penalty, self._priced)


def _command_or_none(call: Call, episode: Episode, memory: Memory | None) -> Table[Command] | None:
    try:
        return to_command(action_in(call, episode.edition.action, memory))
    except UnreadableError:
        return None
