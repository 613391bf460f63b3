"""Playing one episode or league, and turning whatever stops it into a `Failure`."""

import errno
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import partial

from pitch2board.basics.errors import InputError
from pitch2board.planning.jobs import Failure, Job, LeagueJob
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import StoppedError, Supervisor
from pitch2board.running.seating import gathered, seat_referee
from pitch2board.scaffolds.errors import AgentError, OutageError, QuotaError, SetupError
from pitch2board.scaffolds.keys import hide_keys


def play_episode(job: Job, supervisor: Supervisor | None = None) -> Failure | None:
    """Play or resume one episode or league. Return why it stopped early, or None if it finished."""
    if isinstance(job, LeagueJob):
        return _play_league(job, supervisor)
    return _play(job, partial(job.referee, supervisor), supervisor)


def _play(
    job: Job, opened: Callable[[], AbstractContextManager[Referee]], supervisor: Supervisor | None
) -> Failure | None:
    referee = None
    try:
        if supervisor:
            supervisor.ensure_running(paid=job.entrant.card.is_paid)
        with opened() as referee:
            job.entrant.driver.play(referee)
    except (Exception, SystemExit) as error:
        return _failure_of(job, error, begun=bool(referee and referee.decisions))
    return None


def _play_league(job: LeagueJob, supervisor: Supervisor | None) -> Failure | None:
    """Play each seat on its own thread. Return the failure that paused the league, if one did."""

    def play(seat: Job) -> Failure | None:
        try:
            return _play(seat, partial(seat_referee, seat, gathering, supervisor), supervisor)
        finally:
            gathering.pause()  # the others have no turn left to wait for, unless this seat failed

    try:
        with ExitStack() as stack:
            gathering = stack.enter_context(gathered(job))
            threads = stack.enter_context(ThreadPoolExecutor(len(job.seats)))
            stack.callback(gathering.pause)
            failures = list(filter(None, threads.map(play, job.seats)))
    except Exception as error:
        return _failure_of(job, error, begun=True)
    return max(failures, key=lambda x: (x.stops_run, x.is_setup, bool(x.message)), default=None)


def _failure_of(job: Job, error: BaseException, begun: bool) -> Failure:
    if isinstance(error, StoppedError):
        return Failure(job.planned, "")
    if isinstance(error, SetupError):
        stops_run = isinstance(error, QuotaError) or not begun
        return Failure(job.planned, str(error), is_setup=True, stops_run=stops_run)
    if isinstance(error, OutageError | InputError | AgentError):
        return Failure(job.planned, str(error), is_outage=isinstance(error, OutageError))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message = f"{error.strerror}; make room, and run the same command"
        return Failure(job.planned, message, stops_run=True)
    return Failure(job.planned, hide_keys("".join(traceback.format_exception(error))))
