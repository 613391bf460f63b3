"""One episode to be played, on a thread, in a process or on another machine."""

from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.driver import Entrant
from pitch2board.settings.rules import Rules


@dataclass(frozen=True)
class Job:
    path: Path
    planned: PlannedEpisode
    entrant: Entrant
    rules: Rules
    salt: str = field(repr=False)

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        return Referee.of_journal(
            self.path, self.planned, self.entrant.card, self.rules, self.salt, supervisor
        )

    def decisions_left(self) -> int:
        """Roughly, for the time left: how many there will be depends on the play."""
        spec = self.planned.spec
        a_season = (38, 70, 95)[spec.tier.code] + 4 * 38 * spec.control.code
        return max(spec.seasons * a_season - count_decisions(self.path), 1)


@dataclass(frozen=True)
class Failure:
    episode: PlannedEpisode
    message: str
    """Empty if it was only told to stop."""
    is_setup: bool = False
    """The agent's settings are wrong, so its other episodes were not started."""
    stops_run: bool = False
    """The user should see this before anything more is paid for."""
