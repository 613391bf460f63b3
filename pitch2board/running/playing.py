"""Playing one episode, and turning whatever stops it into a `Failure`."""

import errno
import traceback

from pitch2board.basics.errors import InputError
from pitch2board.planning.jobs import Failure, Job
from pitch2board.referee.supervisor import StoppedError, Supervisor
from pitch2board.scaffolds.errors import OutageError, QuotaError, SetupError
from pitch2board.scaffolds.keys import hide_keys


def play_episode(job: Job, supervisor: Supervisor | None = None) -> Failure | None:
    """Play or resume one episode. Return why it stopped early, or None if it finished."""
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
