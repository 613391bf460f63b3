"""Rebuilding the site while the server runs, in another process so that moves never wait."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.board.attempts import Attempt
from pitch2board.board.folder import Board
from pitch2board.scaffolds.agent_cli.process import Child

_POLL_SECONDS = 1.0
_SECONDS_AFTER_FAILING = 60


def keep_site_current(board: Board) -> None:
    """Build the site now and after every change. A build ends when this process does."""
    command = ["nice", "-n", "15", sys.executable, "-P", "-m", "pitch2board", "board", "build"]
    command += [str(board.path), "--jobs", "1", "--quiet"]
    built = None
    while True:
        with suppress(InputError, OSError):  # a file may be in the middle of being replaced
            if (state := state_of(board)) != built:
                with Child(command, Path.cwd(), dict(os.environ), _say) as builder:
                    while not builder.has_ended(_POLL_SECONDS):
                        pass
                if builder.exit_status == 0:
                    built = state
                else:
                    time.sleep(_SECONDS_AFTER_FAILING)
        time.sleep(_POLL_SECONDS)


def _say(line: str) -> None:
    sys.stderr.write(line)


def state_of(board: Board) -> object:
    """Return a value that changes when an invitation, an attempt or a reported run does."""
    records = [*board.path.glob("invitations/*.json"), *board.path.glob("reported/*/entry.json")]
    records += (begun := list(board.path.glob("attempts/*/attempt.json")))
    attempts = [Attempt(board, path.parent.name) for path in begun]
    stages = {each.id: "ended" if each.has_ended else each.is_overdue for each in attempts}
    return {path: path.stat().st_mtime_ns for path in records}, stages
