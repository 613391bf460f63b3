"""One episode to be played, on a thread, in a process or on another machine."""

import errno
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import StoppedError, Supervisor
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.errors import OutageError, QuotaError, SetupError
from pitch2board.scaffolds.keys import hide_keys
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


def play_episode(job: Job, supervisor: Supervisor | None = None) -> Failure | None:
    """Play one episode into its journal, from wherever that has got to."""
    referee = None
    try:
        if supervisor:
            supervisor.ensure_running(paid=job.entrant.card.is_paid)
        with job.referee(supervisor) as referee:
            job.entrant.driver.play(referee)
    except StoppedError:
        return Failure(job.planned, "")
    except SetupError as error:
        stops_run = isinstance(error, QuotaError) or not (referee and referee.decisions)
        return Failure(job.planned, str(error), is_setup=True, stops_run=stops_run)
    except (OutageError, InputError) as error:
        return Failure(job.planned, str(error))
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message = f"{error.strerror}; make room, and run the same command"
            return Failure(job.planned, message, stops_run=True)
        return Failure(job.planned, hide_keys(traceback.format_exc()))
    return None


Pending = Future[Failure | None]
Submit = Callable[[Job], Pending]
