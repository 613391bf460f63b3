"""Agents with known memory limits, used to check the metric of how well notices are recalled."""

from pitch2board import Action, Observation
from pitch2board.game.fog import FogObservation
from pitch2board.policies.builtin import Expert, Learner


class LastThree(Learner):
    label = "remembers 3"

    def __init__(self) -> None:
        super().__init__(span=3)


class LastTwelve(Learner):
    label = "remembers 12"

    def __init__(self) -> None:
        super().__init__(span=12)


class BenchesForGood(Expert):
    """An agent that benches a player for good once a notice says to rest him for one match."""

    label = "benches for good"

    def __init__(self) -> None:
        super().__init__()
        self._benched: set[str] = set()

    def act(self, observation: Observation) -> Action:
        assert isinstance(observation, FogObservation)
        self._benched |= {n.player_id for n in observation.notices if n.advice == "rest"}
        views = observation.view_table()
        for player, row in zip(observation.squad, views[0].squad, strict=False):
            row.ovr -= 50 * (player.id in self._benched)
        observation._view = views.tobytes()  # type: ignore[attr-defined]
        return super().act(observation)
