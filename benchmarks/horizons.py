"""Agents whose decisions are known to pay early or late, used to check the split by season."""

from pitch2board import Action, Context, Observation
from pitch2board.game.actions import CONTINUE
from pitch2board.policies.builtin import Expert
from pitch2board.policies.expert import ExpertScript
from pitch2board.policies.trading import Temperament

SPENDER, BUILDER = Temperament(horizon=(1.0,)), Temperament(horizon=(0.3, 0.8, 1.0, 1.0))


class Usual(Expert):
    label, temperament = "expert", Temperament()

    def start(self, context: Context) -> None:
        self._script = ExpertScript(context.rules, self.temperament)


class Spender(Usual):
    label, temperament = "spender", SPENDER


class Builder(Usual):
    label, temperament = "builder", BUILDER


class LetsContractsGo(Usual):
    """Renews nobody in its first season."""

    label = "lets contracts go"

    def act(self, observation: Observation) -> Action:
        action = super().act(observation)
        return CONTINUE if observation.season == 1 and action.action == "RenewContract" else action
