"""The score that one command gains over another when both are played on the same future."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pitch2board.engine.football import ROUNDS
from pitch2board.engine.state import Scope
from pitch2board.futures.rollout import REAL_PLAY, Rollout
from pitch2board.game.core.seat import Command
from pitch2board.game.simulation import Simulation
from pitch2board.jit import Table

SHORT_ROUNDS = 6  # tiredness fades in a fortnight, and rivals remember a club's last five styles
TODAYS_REPLAYS = 32
# Promotion and relegation are smoothed over this many league points on either side of the cut-off.
# A sharp cut-off would give the same mean, but would need many times as many futures.
_NEAR_THE_LINE = 7.0


class Gain(NamedTuple):
    direct: float
    by_division: float = 0.0


@dataclass
class Season:
    score: float
    weight: float
    tables: NDArray[Any] | None = None
    """The final league tables. This and the later fields are set only if a season follows."""
    margin: int = 0
    on_top: bool = True
    in_june: Rollout | None = None
    later: float = 0.0
    """The total score of all later seasons."""
    _stake: float | None = field(default=None, repr=False)

    def stake(self) -> float:
        """Return the score, to the horizon, gained by being in the top division next season."""
        if self._stake is None and self.in_june:
            self.in_june.cross_the_line()
            self.in_june.score = 0.0
            self.in_june.start_next_season()
            otherwise = sum(season.score for season in _seasons(self.in_june))
            self._stake = self.later - otherwise if self.on_top else otherwise - self.later
        return self._stake or 0.0

    def worth_of(self, points: float) -> float:
        """Return the score that `points` more league points in this season add to later seasons.

        The gain comes from a better chance of being in the top division next season.
        """
        shift = _share_on_top(self.margin + points) - _share_on_top(self.margin)
        return shift * self.stake() if shift and self.in_june else 0.0


def _share_on_top(margin: float) -> float:
    way = min(max(0.5 + margin / (2 * _NEAR_THE_LINE), 0.0), 1.0)
    return way * way * (3.0 - 2.0 * way)


def real_score(simulation: Simulation, commands: Table[Command]) -> float:
    """Return the whole episode's score if `commands` is taken and the caretaker then plays on.

    The rollout uses the random draws of real play, and takes no short cuts.
    """
    rollout = Rollout(simulation, REAL_PLAY)
    rollout.take(commands)
    rollout.play_to_the_end()
    return float(sum(record.score for record in rollout.simulation.game.seat.records))


def long_seasons(
    simulation: Simulation, key: int, commands: Table[Command], like: list[Season] | None = None
) -> list[Season]:
    """Return the seasons of future `key`, in which the caretaker plays on after `commands`.

    If `like` is given, each season ends with the league tables of that earlier rollout, so that the
    same clubs go up and down and the two rollouts stay comparable.
    """
    rollout = Rollout(simulation, key)
    rollout.narrow_to(Scope.NATION if rollout.seasons_after else Scope.DIVISION)
    rollout.take(commands)
    return _seasons(rollout, like)


def carried_by_a_point(simulation: Simulation, key: int, commands: Table[Command]) -> float:
    """Return the score that one more point of score this season adds to later ones, on `key`."""
    rollout = Rollout(simulation, key)
    rollout.narrow_to(Scope.NATION)
    rollout.take(commands)
    rollout.play_to_june()
    moves = simulation.game.world.rules.league.promoted > 0
    if not moves or abs(rollout.standing()[0]) > _NEAR_THE_LINE + 1:
        return 0.0
    season = _seasons(rollout)[0]
    slope = (season.worth_of(1.0) - season.worth_of(-1.0)) / 2
    return slope / season.weight if season.weight else 0.0


def _seasons(rollout: Rollout, like: list[Season] | None = None) -> list[Season]:
    seasons: list[Season] = []
    moves = rollout.simulation.game.world.rules.league.promoted > 0
    while rollout.seasons_after:
        rollout.play_to_june()
        seasons.append(season := Season(rollout.score, rollout.point_weight))
        if like:
            rollout.tables[:] = like[len(seasons) - 1].tables
        else:
            season.tables = rollout.tables.copy()
            if moves:
                (season.margin, season.on_top), season.in_june = (
                    rollout.standing(),
                    rollout.branch(),
                )
        rollout.score = 0.0
        rollout.start_next_season()
    rollout.narrow_to(Scope.DIVISION)
    rollout.play_to_round(ROUNDS)
    seasons.append(Season(rollout.score, rollout.point_weight))
    for index, season in enumerate(seasons):
        season.later = sum(later.score for later in seasons[index + 1 :])
    return seasons


def long_gain(base: list[Season], other: list[Season]) -> Gain:
    gaps = [theirs.score - ours.score for ours, theirs in zip(base, other, strict=True)]
    carried = (s.worth_of(gap / s.weight) for s, gap in zip(base, gaps, strict=True) if s.weight)
    return Gain(sum(gaps), sum(carried))
