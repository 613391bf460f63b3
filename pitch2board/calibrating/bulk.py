"""Plays a script through an episode quickly, with no observations and no journal."""

from dataclasses import dataclass

from pitch2board.basics.results import SeasonResult
from pitch2board.game.episode import Episode
from pitch2board.policies.scripts import Script
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


@dataclass(frozen=True)
class Played:
    results: list[SeasonResult]
    expected_scores: list[float]
    """The luck-free score of each season. All are zero if no replays were played."""


def play_script(
    spec: EpisodeSpec, rules: Rules, salt: str, script: Script, replays: int = 0
) -> Played:
    episode = Episode(**spec.model_dump(), rules=rules, salt=salt)
    simulation, expected = episode.simulation, [0.0] * spec.seasons
    while not simulation.done:
        season, commands = simulation.seasons_finished, script(simulation)
        if replays:
            expected[season] += simulation.appraised_step(commands, None, replays).expected_score
        else:
            simulation.step(commands)
    return Played(episode.results, expected)
