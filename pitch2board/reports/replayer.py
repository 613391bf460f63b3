"""Replaying a stored episode, to show one of its decisions with the game as it was then."""

from pathlib import Path

from pitch2board.analysis.runs import Row, Runs
from pitch2board.game.screen import Screen
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.runs.review.moments import moments_of
from pitch2board.runs.review.stored import StoredRun


class Replayer:
    """Replays stored episodes to show their decisions. `salt` is needed only if it is private."""

    def __init__(self, runs: Runs, salt: str | None) -> None:
        self._runs, self._salt, self._opened = runs, salt, dict[Path, StoredRun]()

    def run_of(self, episode: PlannedEpisode) -> StoredRun:
        folder = self._runs.journals[episode].parents[1]
        if folder not in self._opened:
            self._opened[folder] = StoredRun.open(folder, self._salt)
        return self._opened[folder]

    def decision(self, episode: PlannedEpisode, step: int) -> tuple[Row, Screen]:
        """Replay to `step`, and return that decision's `p2b show` data and the game's screen."""
        moment = next(moments_of(self.run_of(episode), episode, [step]))
        return moment.described(), moment.game.episode.screen()
