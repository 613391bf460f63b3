"""Keeping the episodes in play within the limit on open files."""

import sys
from collections.abc import Callable
from contextlib import suppress

import psutil

from pitch2board.parallel.pools import granted_cores
from pitch2board.planning.jobs import EPISODES_A_MODEL, Job

# A model's episode opens a journal, two locks and a socket. A class may make several calls
# at once or through the endpoint, and a CLI adds a server and pipes.
_FILES_AN_EPISODE = {"model": 5, "class": 16, "cli": 30, "python": 6}
_SPARE_FILES = 48  # for imports, the manifest and the workers' queues


def within_open_files(
    jobs: list[Job], workers: int | None, say: Callable[[str], None]
) -> int | None:
    """Raise the limit on open files for these jobs. Return `workers`, or fewer if it must be."""
    if sys.platform == "win32" or not jobs:
        return workers
    import resource

    each = max(
        sum(_FILES_AN_EPISODE.get(x.entrant.card.kind, 3) for x in job.episodes) for job in jobs
    )
    limits = {job.planned.agent: job.entrant.concurrency or EPISODES_A_MODEL for job in jobs}
    at_once = min(workers or max(sum(limits.values()), granted_cores()), len(jobs))
    taken = psutil.Process().num_fds() + _SPARE_FILES
    needed, (soft, hard) = taken + each * at_once, resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return workers
    with suppress(ValueError, OSError):
        allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    if needed <= soft:
        return workers
    fewer = max((soft - taken) // each, 1)
    say(f"Playing {fewer} episodes at once, as only {soft} files may be open; see ulimit -n.")
    return fewer
