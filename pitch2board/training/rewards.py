"""The training reward for a model's reply, computed by the simulator."""

import math
from collections.abc import Iterable
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import FUTURES, DecisionKind
from pitch2board.futures.stages import stages_of
from pitch2board.futures.values import Family, Valuer, checked_futures
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.editions import load_rules
from pitch2board.game.episode import Episode
from pitch2board.journal.values import DEALS
from pitch2board.settings.rules import Rules
from pitch2board.text.replies import UnreadableError, read_reply
from pitch2board.training.situations import Situation

PENALTY = 0.1  # points; about what a good plan gains on one matchday
_TRADING = (DecisionKind.MARKET, DecisionKind.OFFER)


class Advantage:
    """Rewards a reply with its value in points, on futures shared by all replies to the decision.

    An unreadable or rejected reply gets the value of `Continue` minus `penalty`. A deal made at a
    match or contract decision gets the value of `Continue`, because values ignore price and would
    reward paying any fee. Pass `rules` only if the decisions were drawn under custom rules.
    """

    def __init__(
        self,
        futures: int = FUTURES,
        penalty: float = PENALTY,
        rules: Rules | str | Path | None = None,
    ) -> None:
        if not 0 <= penalty < math.inf:
            raise InputError(f"the penalty must be a number of points, 0 or more, not {penalty}")
        self._futures, self._penalty, self._rules = checked_futures(futures), penalty, rules

    def of(self, situation: str, replies: Iterable[str]) -> list[float]:
        """Return the reward, in points, for each reply to the decision that `situation` encodes.

        One call for a group of replies is faster than a call for each.
        """
        place = Situation.read(situation)
        episode = place.episode(load_rules(self._rules, place.edition))
        commands, penalties = [], []
        for reply in replies:
            answer = place.memory.take_notebook(reply)[0] if place.memory else reply
            action = _legal_action(answer, episode)
            counted = CONTINUE if action is None or _is_stray_deal(action, episode) else action
            commands.append(to_command(counted))
            penalties.append(self._penalty if action is None else 0.0)
        values = Valuer(self._futures, Family.TRAINING).values(episode.simulation, commands)
        return [each.value - penalty for each, penalty in zip(values, penalties, strict=True)]


def _legal_action(answer: str, episode: Episode) -> Action | None:
    try:
        action = read_reply(answer, episode.edition.action)
    except UnreadableError:
        return None
    return None if episode.refusal_of(action) else action


def _is_stray_deal(action: Action, episode: Episode) -> bool:
    simulation = episode.simulation
    if simulation.game.seat.decision in (kind.code for kind in _TRADING):
        return False
    return any(stage.cause in DEALS for stage in stages_of(simulation, to_command(action)))
