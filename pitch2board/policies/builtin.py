"""The scripted agents, by name."""

import random
from collections.abc import Callable
from typing import Any

from pitch2board.engine.football import ELEVEN
from pitch2board.engine.records import unpack
from pitch2board.game.actions import (
    CONTINUE,
    FORMATIONS,
    PARAMETERS,
    STYLES,
    Action,
    ActionName,
    to_action,
)
from pitch2board.game.names import offer_id, player_id
from pitch2board.game.observation import Observation
from pitch2board.policies.agent import Agent, Context
from pitch2board.policies.expert import ExpertScript, OracleScript
from pitch2board.policies.scripts import Script, greedy_command, passive, reference
from pitch2board.settings.rules import Rules, load_rules


class Passive:
    """Always continues."""

    def act(self, observation: Observation) -> Action:
        return CONTINUE


class Greedy:
    """The frozen reference."""

    def act(self, observation: Observation) -> Action:
        return to_action(greedy_command(observation.view_table()))


class Expert:
    """Reads the opponent, plans rotation, and buys for the horizon."""

    def __init__(self) -> None:
        self._script = ExpertScript(load_rules())

    def start(self, context: Context) -> None:
        self._script = ExpertScript(context.rules)

    def act(self, observation: Observation) -> Action:
        return to_action(self._script.choose(observation.view_table()))


class Random:
    """Chooses evenly among the allowed actions, then among that action's legal parameters."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed

    def start(self, context: Context) -> None:
        self._seed = context.seed

    def act(self, observation: Observation) -> Action:
        # A generator for each step, so that a resumed episode goes on as it would have.
        dice = random.Random(f"{self._seed}/{observation.step}")
        name = dice.choice(observation.allowed_actions)
        values = {
            "player_ids": [player.id for player in dice.sample(observation.squad, ELEVEN)],
            "play_style": dice.choice(STYLES),
            "formation": dice.choice(FORMATIONS),
            **_legal_target(observation, name, dice),
        }
        needed, optional = PARAMETERS[name]
        params = {key: values[key] for key in needed + optional}
        return Action.model_validate({"action": name, "params": params or None})


def _legal_target(
    observation: Observation, name: ActionName, dice: random.Random
) -> dict[str, Any]:
    if name is ActionName.SUBSTITUTE and (live := observation.live_match):
        leaving, entering = dice.choice(live.field), dice.choice(live.bench)
        return {"player_out_id": leaving.id, "player_in_id": entering.id}
    if "player_id" not in PARAMETERS[name][0]:
        return {}
    view = unpack(observation.view_table())
    if "offer_id" in PARAMETERS[name][0]:
        offer = dice.choice(list(view.offers[: view.offer_count]))
        fee = dice.randint(0, 2 * offer.fee)
        return {
            "player_id": player_id(offer.player),
            "offer_id": offer_id(offer.number),
            "fee": fee,
        }
    if name in (ActionName.SCOUT, ActionName.MAKE_BID):
        scouts = name is ActionName.SCOUT
        target = dice.choice([t for t in view.market if (t.can_scout if scouts else t.can_bid)])
        fee = dice.randint(0, min(2 * target.value, view.transfer_budget))
        return {"player_id": player_id(target.number), "fee": fee}
    lists = name is ActionName.LIST_PLAYER
    player = dice.choice([p for p in view.squad if (p.can_list if lists else p.can_renew)])
    return {"player_id": player_id(player.number), "years": dice.randint(1, view.longest_contract)}


BUILT_IN: dict[str, Callable[[], Agent]] = {
    "random": Random,
    "passive": Passive,
    "greedy": Greedy,
    "expert": Expert,
}
SCRIPTS: dict[str, Callable[[Rules], Script]] = {
    "passive": lambda rules: passive,
    "greedy": lambda rules: reference,
    "expert": ExpertScript,
    "oracle": OracleScript,
}
