"""The host's commands, the server's builder, and what a client makes of other servers."""

import json
import signal
import threading
import time
import zipfile
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
import pytest

from pitch2board import InputError, estimate, evaluate, verify
from pitch2board.apps.board import folder, reported, site
from pitch2board.apps.board.standings import baselines_of
from pitch2board.journal.folder import files_of
from pitch2board.runs.review.explanation import values_of
from tests.apps.board.hosting import TWO_WORLDS, new_board, start_server, undescribed
from tests.helpers import p2b

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    out = tmp_path_factory.mktemp("public") / "run"
    evaluate(policy="passive", **TWO_WORLDS | {"seeds": "1-3"}, repeats=2, out=out, quiet=True)
    return out


def self_reported(board):
    return json.loads((board.path / "site/board.json").read_text())["self_reported"]


@pytest.mark.parametrize("when", ["while it is valued", "afterwards"])
def test_a_run_is_withdrawn_at_any_time(when, public, no_pages, monkeypatch):
    reported.add(board := new_board(), public, "A lab")
    folder.invite(board, "Guest", 2)
    undescribed(baselines_of(board))
    (run,) = reported.reported_runs(board)
    listed = p2b("board", "list", board.path).stdout
    assert all(x in listed for x in (run.path.name, "A lab", "passive", "0 of 2 attempts"))

    def withdraw():
        assert [row["worlds"] for row in self_reported(board)] == [2]
        assert "Withdrew passive" in p2b("board", "withdraw", board.path, run.path.name).stdout

    def value(*task):
        if when == "while it is valued" and run.path.exists():
            withdraw()
        return values_of(*task)

    monkeypatch.setattr("pitch2board.runs.review.explanation.values_of", value)
    site.build(board, board.path / "site", jobs=1, quiet=True)
    if when == "afterwards":
        withdraw()
    assert self_reported(board) == list(board.path.glob(f"site/runs/{run.path.name}*")) == []
    assert "A lab" not in "".join(x.read_text() for x in board.path.glob("site/*.html"))
    assert p2b("board", "withdraw", board.path, "A lab").returncode == 2
    assert reported.add(board, public, "A lab") == ["passive"]


def test_another_entrants_trouble_does_not_cost_a_run_its_values(public, no_pages, monkeypatch):
    reported.add(board := new_board(), public, "A lab")
    undescribed(baselines_of(board))
    record = board.path / "invitations" / "half-written.json"

    def value(*task):
        record.unlink() if record.exists() else record.write_text("{")
        return values_of(*task)

    record.parent.mkdir()
    monkeypatch.setattr("pitch2board.runs.review.explanation.values_of", value)
    site.build(board, board.path / "site", jobs=1, quiet=True)
    assert self_reported(board)[0]["causes"]["lineups"]["mean"] < 0


def test_a_zip_with_backslashes_is_read_and_only_the_tracks_episodes_are_kept(public):
    with zipfile.ZipFile("run.zip", "w") as archive:
        for name, path in files_of(public).items():
            archive.writestr(f"my run/{name}".replace("/", "\\"), path.read_bytes())
    assert verify("run.zip").episodes == 9
    reported.add(board := new_board(), Path("run.zip"), "A lab")
    assert verify(reported.reported_runs(board)[0].path / "run").episodes == 4


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_builder_ends_with_its_server_and_no_page_is_cached(ending):
    server, url = start_server(new_board(seeds="1-40"), building=True)
    with server:
        try:
            assert httpx.get(url).headers["cache-control"] == "no-cache"
            while not (builders := psutil.Process(server.pid).children()):
                time.sleep(0.05)
            time.sleep(0.5)
        finally:
            server.send_signal(ending)
    psutil.wait_procs(builders, timeout=20)
    assert {each.status() for each in builders if each.is_running()} <= {psutil.STATUS_ZOMBIE}


def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}"


@pytest.mark.parametrize(
    ("statuses", "said"),
    [([301], "has moved to http://127.0.0.1:1/new;"), ([408, 408, 403], "may be a static copy")],
)
def test_what_a_proxy_answers_is_named_or_tried_again(statuses, said, monkeypatch):
    monkeypatch.setenv("P2B_TOKEN", "secret")
    left, seen = list(statuses), []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers.get("authorization"))
            self.send_response(left.pop(0))
            self.send_header("Location", "http://127.0.0.1:1/new/api/terms")
            self.end_headers()
            self.wfile.write(b"<html><body>nginx</body></html>")

    server, url = serving(Proxy)
    with server, pytest.raises(InputError, match=said) as refusal:
        estimate(policy="passive", board=url)
    server.shutdown()
    assert (seen, "<html>" in str(refusal.value)) == ([None] * len(statuses), False)


def test_a_static_site_is_named():
    server, url = serving(partial(SimpleHTTPRequestHandler, directory="."))
    with server, pytest.raises(InputError, match="may be a static copy"):
        estimate(policy="passive", board=url)
    server.shutdown()
