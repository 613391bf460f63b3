"""Play each episode of a built-in policy once, and copy its journal to every later test.

A script's journal depends only on its job. Tests of playing itself do not ask for the sharing.
"""

import os
import shutil
from pathlib import Path

from pitch2board.runs.jobs import play_episode
from pitch2board.sim.spec import fingerprint

VARIABLE = "SHARED_JOURNALS"  # names the folder; a variable, so that forked commands share too


def play_or_copy(job, budget=None):
    folder, card = os.environ.get(VARIABLE), job.entrant.card
    is_elsewhere = job.planned.spec.seats or not job.salt  # in a league, or at a board
    if not folder or card.kind != "scripted" or is_elsewhere or job.path.exists():
        return play_episode(job, budget)
    key = fingerprint(job.planned.id, card.model_dump(), job.rules.fingerprint, job.salt)
    if (kept := Path(folder, key)).exists():
        shutil.copy(kept, job.path)
    elif failure := play_episode(job, budget):
        return failure
    else:
        shutil.copy(job.path, kept.with_suffix(f".{os.getpid()}")).replace(kept)
    return None
