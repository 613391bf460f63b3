"""The `info` that comes with each observation."""

from typing import Any

from pitch2board.engine.records import Table, as_array
from pitch2board.game.core.seat import Game
from pitch2board.game.simulation import outcome_of, season_results
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.settings.vocabulary import DecisionKind

_DECISIONS = tuple(kind.value for kind in DecisionKind)


class Bulletin:
    """Reads the state of some games, as it changes."""

    def __init__(self, games: Table[Game]) -> None:
        self._games = games
        seat = as_array(games)["seat"]
        self.done, self.finished = seat["done"], seat["finished"]
        self._step, self._decision = seat["step"], seat["decision"]
        self._verb, self._refusal = seat["verdict"]["verb"], seat["verdict"]["refusal"]
        self._digest = as_array(games)["world"]["digest"]

    def info(self, index: int, spec: EpisodeSpec, seasons_before: int) -> dict[str, Any]:
        outcome = outcome_of(self._verb.item(index), self._refusal.item(index))
        info = {
            "digest": f"{self._digest.item(index):016x}",
            "scenario": spec.scenario.value,
            "seed": spec.seed,
            "decision": None if self.done.item(index) else _DECISIONS[self._decision.item(index)],
            "outcome": outcome.value if self._step.item(index) else None,
        }
        if self.finished.item(index) > seasons_before:
            return info | {"season": dict(season_results(self._games[index : index + 1])[-1])}
        return info
