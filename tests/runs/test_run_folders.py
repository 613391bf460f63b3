"""A journal is scored only under the settings it was played with, and damage stays local."""

import errno
import json
import resource
import shutil
import signal
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from pitch2board import InputError, UnfinishedError, evaluate, verify
from pitch2board.analysis import load, summary
from pitch2board.journal.episodes import JournalWriter
from pitch2board.reports import Format, report
from tests.fake_provider import continues, step_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, ROOT, forked, p2b, started, started_afresh

pytestmark = pytest.mark.slow

SETTINGS = ONE_WORLD | {"policy": "random", "seeds": "1-2", "out": "run"}
NOT_UNDER_NOHUP = """
import signal
from pitch2board.apps.cli import main
signal.signal(signal.SIGHUP, signal.SIG_DFL)
main()
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    evaluate(**SETTINGS | {"out": (out := tmp_path_factory.mktemp("played"))})
    return out


@pytest.fixture
def run(played):
    """A finished run of `SETTINGS`, in the folder `run`."""
    shutil.copytree(played, "run")


def journal(agent="random", run="run"):
    return min(Path(run, "episodes").glob(f"{agent}*"))


def contents(run="run"):
    return {path: path.read_bytes() for path in Path(run).rglob("*.json*")}


def paid(provider, *more):
    model = ("--model", "openai/fake", "--api-base", provider.url)
    return ("evaluate", *model, *ONE_WORLD_FLAGS, "--out", "run", *more)


def test_a_lost_manifest_is_rebuilt_only_under_the_same_settings(provider):
    provider.script = continues
    model = ONE_WORLD | {"api_base": provider.url, "out": "run"}
    model["models"] = {"m": {"model": "openai/fake"}}
    before = report(evaluate(**model), "csv")
    Path("run/manifest.json").unlink()
    left = contents()
    warmer = {"models": {"m": {"model": "openai/fake", "params": {"temperature": 1}}}}
    for change, message in (
        ({"salt": "another"}, "another salt"),
        ({"salt": "another", "seeds": 7}, "another salt"),
        (warmer, "with other settings"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate(**model | change)
    with pytest.raises(InputError, match="rebuild it"):
        load("run")
    assert contents() == left
    assert (report(evaluate(**model), "csv"), len(provider.requests)) == (before, 38)


def test_journals_of_version_1_are_taken_in_only_if_they_replay():
    shutil.copytree(ROOT / "tests/frozen/run-v1", "run")
    Path("run/manifest.json").unlink()
    settings = SETTINGS | {"seeds": 1, "seasons": 2}
    with pytest.raises(InputError, match="another salt or other rules"):
        evaluate(salt="another", **settings)
    journals = contents()
    assert evaluate(**settings).seasons["finished"].all()
    assert journals.items() <= contents().items()


def test_a_journal_from_another_run_is_scored_by_no_command(run):
    evaluate(**SETTINGS | {"out": "other", "salt": "another"})
    shutil.copy(journal("greedy", "other"), journal("greedy"))
    runs = load("run")
    assert set(runs.seasons.query("seed == 1")["z"].isna()) == {True}
    assert "another salt" in " ".join(report(runs).split())
    assert "another salt" in verify("run").difference
    with pytest.raises(UnfinishedError, match="another salt; move it out of the run"):
        evaluate(**SETTINGS)


def test_a_journal_as_an_editor_saves_it_is_whole():
    before = report(evaluate(**SETTINGS), "csv")
    saved = b"\xef\xbb\xbf" + journal().read_bytes().replace(b"\n", b"\r\n \r\n") + b"\n" * 300
    journal().write_bytes(saved)
    assert (report(evaluate(**SETTINGS), "csv"), journal().read_bytes()) == (before, saved)
    assert (verify("run").difference, verify("run").unfinished) == (None, 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines.__setitem__(9, lines[9][:50] + b"\n"), "line 10 of .* delete that"),
        (lambda lines: lines.__setitem__(9, b"\0\xff" * 9 + b"\n"), "line 10 of"),
        (lambda lines: lines.insert(9, b"[" * 5000 + b"\n"), "line 10 of"),
        (lambda lines: lines.pop(9), "missing or repeated at decision 8"),
        (lambda lines: lines.pop(-2), "missing or repeated at its end"),
        (lambda lines: lines.pop(0), "header"),
        (lambda lines: lines.extend(lines), "missing or repeated"),
    ],
)
def test_a_damaged_episode_is_named_and_blocks_no_other(run, damage, message):
    damage(lines := journal().read_bytes().splitlines(keepends=True))
    journal().write_bytes(damaged := b"".join(lines))
    with pytest.raises(UnfinishedError, match=f"1 of the episodes.*{message}"):
        evaluate(**SETTINGS | {"seeds": "1-3"})
    runs = load("run")
    row = next(row for row in summary(runs) if row["agent"] == "random")
    assert (row["finished"], row["planned"], row["rank"], len(runs.decisions)) == (2, 3, None, 190)
    assert "Not scored" in report(runs)
    assert journal().read_bytes() == damaged


def test_the_remedy_for_a_damaged_line_gives_the_same_journal(run):
    whole = journal().read_bytes()
    lines = whole.splitlines(keepends=True)
    for path in (journal(), journal("greedy")):
        path.write_bytes(b"".join([*path.read_bytes().splitlines(True)[:9], b"?\n", *lines[10:]]))
    assert all("random" in report(load("run"), form) for form in Format)
    assert len(verify("run").differences) == 2
    journal().write_bytes(b"".join(lines[:9]))
    journal("greedy").unlink()
    evaluate(**SETTINGS)
    assert journal().read_bytes() == whole


@pytest.mark.parametrize("text", ["", "{", "[" * 5000, "1" * 5000, '{"format": 1}'])
def test_a_damaged_manifest_is_named(text):
    Path("run").mkdir()
    Path("run/manifest.json").write_text(text)
    with pytest.raises(InputError, match=r"manifest\.json"):
        load("run")


def test_no_output_overwrites_a_part_of_a_run(run):
    Path("link.json").symlink_to("run/manifest.json")
    before = contents()
    for out in ("run/manifest.json", "link.json", journal(), "run/episodes/../manifest.json"):
        done = p2b("report", "run", "--format", "json", "--out", out)
        assert (done.returncode, "part of a run" in done.stderr) == (2, True)
    assert p2b("calibrate", "--out", "run/manifest.json").returncode == 2
    assert contents() == before
    assert p2b("report", "run", "--out", "run/report.json").returncode == 0
    assert json.loads(p2b("report", "run", "--format", "json", "--out", "/dev/stdout").stdout)


def test_a_full_disk_leaves_the_old_report(run):
    Path("old.json").write_text("the old one")
    done = p2b("report", "run", "--out", "old.json", limits={resource.RLIMIT_FSIZE: (999, 999)})
    assert (done.returncode, Path("old.json").read_text()) == (2, "the old one")
    assert sorted(path.name for path in Path().iterdir()) == ["old.json", "run"]


def test_deleting_the_locks_of_a_live_run_lets_nobody_else_in(provider, monkeypatch):
    reached, released = threading.Event(), threading.Event()

    def script(request):
        if step_of(request) == 5:
            reached.set()
            released.wait(120)
        return continues(request)

    provider.script = script
    monkeypatch.setattr("pitch2board.journal.episodes._LOCK_WAIT_SECONDS", 0)
    with started(*paid(provider)) as first:
        assert reached.wait(300)
        shutil.rmtree("run/locks")
        second = p2b(*paid(provider))
        with pytest.raises(InputError, match="another process"):
            JournalWriter(journal("stateless"))
        released.set()
        first.communicate()
    assert (first.returncode, second.returncode, len(provider.requests)) == (0, 2, 38)


def test_a_run_goes_on_when_nobody_reads_its_output():
    with started_afresh("evaluate", "quick", *ONE_WORLD_FLAGS, "--out", "run") as process:
        process.stdout.close()
        process.stderr.close()
    assert (process.returncode, load("run").seasons["finished"].all()) == (0, True)


def test_a_closed_terminal_stops_a_run_as_an_interrupt_does(provider):
    def script(request):
        if step_of(request) == 5:
            process.send_signal(signal.SIGHUP)
        return continues(request)

    provider.script = script
    with forked("-c", NOT_UNDER_NOHUP, *paid(provider)) as process:
        process.communicate()
    assert (process.returncode, load("run").seasons["calls"].sum()) == (3, len(provider.requests))


@pytest.mark.skipif(sys.platform != "linux", reason="counts Linux's descriptors")
@pytest.mark.parametrize(("hard", "is_told"), [(90, True), (1024, False)])
def test_few_open_files_mean_fewer_episodes_at_once(provider, hard, is_told):
    provider.script = continues
    command = paid(provider, "--seeds", "2-30", "--jobs", "30", "--price", "1000,0")
    done = p2b(*command, "--max-cost", 60, limits={resource.RLIMIT_NOFILE: (90, hard)})
    assert (done.returncode, "ulimit -n" in done.stderr) == (3, is_told)
    assert "Traceback" not in done.stderr
    assert load("run").seasons["faults"].sum() == 0


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_run_goes_on_where_the_file_system_has_no_flock(run, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOSYS, "Not implemented")))
    assert evaluate(**SETTINGS | {"seeds": "1-3"}).seasons["finished"].all()
