"""The `info` that comes with each observation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pitch2board.basics.results import SeasonResult
from pitch2board.basics.vocabulary import DecisionKind
from pitch2board.game.core.seat import Game, Seat
from pitch2board.game.simulation import outcome_of, season_results
from pitch2board.jit.records import Table, as_array
from pitch2board.settings.spec import EpisodeSpec

# A seat that waits, or whose episode has ended, has the decision -1.
_DECISIONS = (*(kind.value for kind in DecisionKind), None)
_NO_SEASON = {name: kind() for name, kind in SeasonResult.__annotations__.items()}


class Bulletin:
    """Builds `info` entries from the current state of a batch of games."""

    def __init__(self, games: Table[Game], steady: bool, seats: Table[Seat] | None = None) -> None:
        """An arena gives its `seats`, which all share the one game."""
        seat: Any = as_array(games)["seat"] if seats is None else seats
        self._seats, self._steady = seat, steady
        self.done, self.finished = seat["done"], seat["finished"]
        self._decision, self._digest = (
            seat["decision"],
            np.broadcast_to(as_array(games)["world"]["digest"], len(seat)),
        )
        self._last = (seat["step"], seat["verdict"]["verb"], seat["verdict"]["refusal"])

    def columns(self, specs: Sequence[EpisodeSpec]) -> dict[str, list[Any]]:
        """Return each `info` key with a list that holds one value per game."""
        last = zip(*(field.tolist() for field in self._last), strict=True)
        nothing = "" if self._steady else None
        return {
            "digest": [f"{digest:016x}" for digest in self._digest.tolist()],
            "scenario": [str(spec.scenario) for spec in specs],
            "seed": [spec.seed for spec in specs],
            "decision": [_DECISIONS[code] or nothing for code in self._decision.tolist()],
            "outcome": [str(outcome_of(*verdict)) if step else nothing for step, *verdict in last],
        }

    def season(self, index: int, finished_before: int) -> dict[str, Any]:
        """Return the `season` entry of `info` for the game at `index`.

        It holds the latest result if more than `finished_before` seasons have ended. Otherwise the
        dict is empty, or with `steady_info` holds a result of zeros.
        """
        if self.finished[index] > finished_before:
            return {"season": dict(season_results(self._seats[index : index + 1])[-1])}
        return {"season": dict(_NO_SEASON)} if self._steady else {}
