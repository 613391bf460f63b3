"""Play each episode of a built-in policy once, and copy its journal to every later test.

A script's journal depends only on its job. Likewise, a decision of any agent is scored once in a
process. Tests of playing itself do not ask for the sharing.
"""

import os
import shutil
from pathlib import Path

from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.simulation import Appraisal
from pitch2board.runs import runner
from pitch2board.runs.jobs import play_episode
from pitch2board.sim.spec import fingerprint

VARIABLE = "SHARED_JOURNALS"  # names the folder; a variable, so that forked commands share too
_APPRAISALS, _decide = {}, LocalGame.decide


def share(patch=setattr):
    patch(runner, "play_episode", play_or_copy)
    patch(LocalGame, "decide", decide_or_recall)


def decide_or_recall(game, action):
    edition = game.episode.edition
    if VARIABLE not in os.environ or game.spec.seats or game.rules is not edition.rules:
        return _decide(game, action)
    seal = game._seal(action and action.as_dict())  # a hash of every action so far
    key = edition.name, game.spec, game._salt, game.digest, game.steps, seal
    if key in _APPRAISALS:
        appraisal, drill = _APPRAISALS[key]
        line = game._keep(action, game.episode.play(action)[0], appraisal)
        line.drill = drill
        return line
    line = _decide(game, action)
    _APPRAISALS[key] = Appraisal(line.expected_score, line.edge), line.drill
    return line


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
