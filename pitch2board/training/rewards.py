"""The training reward for a model's reply, computed by the simulator."""

import math
from collections.abc import Iterable
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import FUTURES
from pitch2board.futures.guards import PENALTY, guarded
from pitch2board.futures.values import Family, Valuer, checked_futures
from pitch2board.game.actions import to_command
from pitch2board.game.core.seat import Command
from pitch2board.game.editions import load_rules
from pitch2board.game.episode import Episode
from pitch2board.jit.records import Table
from pitch2board.journal.lines import Call
from pitch2board.settings.rules import Rules
from pitch2board.text.judging import action_in
from pitch2board.text.memory import Memory
from pitch2board.text.replies import UnreadableError
from pitch2board.training.situations import Situation


class Advantage:
    """Rewards a reply with its value in points, on futures shared by all replies to the decision.

    An unreadable or rejected reply gets the value of `Continue` minus `penalty`. A deal's reward
    counts its fee and wages. With `priced=False` it does not, and so a deal made at a match or
    contract decision gets the value of `Continue`. Pass `rules` only if the decisions were drawn
    under custom rules.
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
        counted = [
            guarded(command, episode.simulation, self._penalty, self._priced)
            for command in (_command_or_none(call, episode, place.memory) for call in calls)
        ]
        commands = [command for command, _ in counted]
        valuer = Valuer(self._futures, Family.TRAINING, self._priced)
        values = valuer.totals(episode.simulation, commands)
        return [each - penalty for each, (_, penalty) in zip(values, counted, strict=True)]


def _command_or_none(call: Call, episode: Episode, memory: Memory | None) -> Table[Command] | None:
    try:
        return to_command(action_in(call, episode.edition.action, memory))
    except UnreadableError:
        return None
