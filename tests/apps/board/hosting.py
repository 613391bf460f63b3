"""Boards on loopback, and an entrant who speaks the API by hand."""

from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import httpx

from pitch2board.apps.board import folder, standings
from pitch2board.apps.board.attempts import Attempt
from pitch2board.apps.board.folder import Board
from pitch2board.apps.board.wire import VERSION, VERSION_HEADER, unpacked_view
from pitch2board.runs.tracks import load_track
from tests.helpers import forked, started

TWO_WORLDS = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": "1-2"}
CONTINUE = {"action": "Continue"}
# `p2b board serve`, less the process that rebuilds the site, which takes seconds to start.
_REFEREE_ONLY = """
import sys
from pitch2board.apps.board import site
from pitch2board.apps.cli import app
site.keep_site_current = lambda board: None
app(sys.argv[1:])
"""


def new_board(path="board", hours=72, **settings):
    track = load_track("model", TWO_WORLDS | settings)
    return Board.create(Path(path).absolute(), track, "A board", hours)


def start_server(board, port=0, rate=1000, building=False):
    arguments = ("board", "serve", board.path, "--port", port, "--rate", rate)
    process = started(*arguments) if building else forked("-c", _REFEREE_ONLY, *arguments)
    url = process.stdout.readline().strip()
    assert url.startswith("http://"), process.stderr.read()
    return process, url


def undescribed(home, *_):
    """Stands in for `describe`, which takes seconds to value a run and write its page."""
    (home / standings.PAGE).touch()
    (home / standings._PAGE_VERSION).write_text(VERSION)


@contextmanager
def served(board, **options):
    process, url = start_server(board, **options)
    with process:
        try:
            yield url
        finally:
            process.kill()


class ByHand:
    def __init__(self, board, url, name="Lab", attempts=1, label="agent"):
        self.board, self.label = board, label
        self.token = folder.invite(board, name, attempts)
        headers = {VERSION_HEADER: version("pitch2board"), "authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=f"{url}api/", headers=headers, timeout=120)

    def apply(self, key="first", **changes):
        agent = {"label": self.label, "fingerprint": "0" * 16}
        body = {"key": key, "edition": self.board.edition.name, "agent": agent} | changes
        if (reply := self.http.post("attempts", json=body)).is_success:
            self.attempt = Attempt(self.board, reply.json()["id"])
        return reply

    def position(self, episode=0, query=""):
        return self.http.get(f"attempts/{self.attempt.id}/{episode}{query}")

    def move(self, step, action=CONTINUE, episode=0, **more):
        body = {"step": step, "action": action} | more
        return self.http.post(f"attempts/{self.attempt.id}/{episode}/moves", json=body)

    def finish(self):
        """Play the rest of a Coach's seasons with Continue."""
        for episode in range(len(self.attempt.episodes)):
            for step in range(len(self.position(episode).json()["decisions"]), 38):
                self.move(step, episode=episode).raise_for_status()
            self.move(38, None, episode, closing=True).raise_for_status()


def view_in(reply):
    return unpacked_view(reply.json()["view"])
