import pytest

from pitch2board.apps.board import folder
from tests.apps.board.hosting import new_board, served


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """A board of two worlds, and its address."""
    board = new_board(tmp_path_factory.mktemp("host") / "board")
    with served(board) as url:
        yield board, url


@pytest.fixture
def invited(hosted, monkeypatch, request):
    """The keywords of `evaluate` for an entrant who has two attempts."""
    monkeypatch.setenv("P2B_TOKEN", folder.invite(hosted[0], request.node.name, 2))
    return {"board": hosted[1], "out": "run", "quiet": True}


@pytest.fixture(autouse=True)
def one_rollout(monkeypatch):
    """A site that is built in this process values each decision by one rollout."""
    monkeypatch.setattr("pitch2board.runs.review.explanation.FUTURES", 1)


@pytest.fixture
def no_pages(monkeypatch):
    """Leave each run's own page blank, since making it replays the run's worst decisions."""
    monkeypatch.setattr("pitch2board.apps.board.standings.as_html", lambda *_: "")
