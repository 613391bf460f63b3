import json
import math
import re
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from pitch2board import analysis, episode_at, evaluate, explain
from pitch2board.analysis import plots
from pitch2board.inputs import InputError
from pitch2board.reports import report
from pitch2board.runs.review.explanation import _shared_out, values_of
from pitch2board.runs.review.stored import StoredRun
from pitch2board.runs.review.verification import verify
from pitch2board.vocabulary import Cause
from pitch2board.workers import processes_for
from tests.helpers import ONE_WORLD, ROOT, p2b, started

pytestmark = pytest.mark.slow

SOME_WORLDS = ONE_WORLD | {"seeds": "1-2", "tier": "coach,manager"}


def stored(run, part):
    return {path.name: path.read_bytes() for path in Path(run, part).iterdir()}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    out = tmp_path_factory.mktemp("played")
    evaluate(policy="passive,expert", out=out, **SOME_WORLDS)
    return out


@pytest.fixture(scope="module")
def explained(played, tmp_path_factory):
    out = shutil.copytree(played, tmp_path_factory.mktemp("explained") / "run")
    explain(out, futures=2, jobs=1, quiet=True)
    return out


def test_journals_are_left_as_they_were(played, explained):
    assert stored(explained, "episodes") == stored(played, "episodes")


def test_values_verify_though_another_python_rounded_their_last_digits(explained):
    def nudged(text):
        return math.nextafter(float(text), 0)

    for path in shutil.copytree(explained, Path("run")).glob("values/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text(), parse_float=nudged)))
    assert stored("run", "values") != stored(explained, "values")
    assert not verify("run").differences


@pytest.mark.parametrize("edition", ["fog", "campaign"])
def test_threads_change_no_value_where_later_seasons_are_at_stake(edition):
    world = {"world": "compact", "scenario": "crisis", "seeds": [3], "seasons": 2}
    evaluate(policy="random", tier="manager", edition=edition, out="run", quiet=True, **world)
    run = StoredRun.open("run")
    (episode,) = (each for each in run.manifest.episodes if each.agent == "random")
    task = (episode.spec, run.rules, run.salt, run.journal(episode), 2)
    alone = values_of(*task)
    assert any(Cause.DIVISION in value.causes for value in alone.decisions)
    assert values_of(*task, threads=5) == alone


@pytest.mark.parametrize(
    ("agents", "seasons", "jobs", "processes", "threads"),
    [
        ("a greedy", 10, None, 1, 4),
        ("a greedy", 10, 1, 1, 1),
        ("a greedy", 10, 3, 1, 3),
        ("a b greedy", 1, None, 1, 4),
        ("a b c d e greedy", 10, None, 16, 3),
        ("a greedy " * 20, 1, None, 16, 1),
        ("a greedy " * 20, 1, 2, 2, 1),
        ("greedy " * 20, 1, None, 16, 1),
    ],
)
def test_threads_take_the_cores_that_episodes_leave_idle(
    monkeypatch, agents, seasons, jobs, processes, threads
):
    monkeypatch.setattr("pitch2board.workers.granted_cores", lambda: 16)
    spec = SimpleNamespace(seasons=seasons)
    seconds, each = _shared_out([SimpleNamespace(agent=a, spec=spec) for a in agents.split()], jobs)
    assert (processes_for(seconds, jobs), each) == (processes, threads)


def test_a_kill_and_other_workers_change_no_value(explained, every_core):
    shutil.copytree(explained, "run")
    for path in sorted(Path("run/values").iterdir())[::2]:
        path.unlink()
    process = started("explain", "run", "--futures", 2, "--jobs", 1)
    while process.poll() is None and len(list(Path("run").glob("values/*.json"))) < 8:
        time.sleep(0.02)
    process.kill()
    process.communicate()
    done = p2b("explain", "run", "--futures", 2, "--jobs", 2)
    assert re.search("[34] of 12 episodes to explain", done.stderr)
    assert "WHERE THE POINTS WENT" in done.stdout
    assert {n: v for n, v in stored("run", "values").items() if n.endswith(".json")} == stored(
        explained, "values"
    )


def test_a_cluster_gives_the_same_values(played, explained):
    from distributed import LocalCluster

    shutil.copytree(played, "run")
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        explain("run", "Passive", 2, scheduler=cluster.scheduler_address, quiet=True)
    values = stored("run", "values")
    assert len(values) == 8
    assert values.items() <= stored(explained, "values").items()


def test_an_account_adds_up(explained):
    data = json.loads(report(analysis.load(explained), "json"))
    rows = {(row["agent"], row["tier"]): row for row in data["accounts"]}
    for row in rows.values():
        total = sum(cause["mean"] for cause in row["causes"].values())
        assert total == pytest.approx(row["accounted"]["mean"], abs=1e-6)
        assert total + row["chance"]["mean"] == pytest.approx(row["gap"]["mean"], abs=1e-6)
    passive, expert = rows["passive", "coach"], rows["expert", "coach"]
    assert passive["causes"]["lineups"]["mean"] == pytest.approx(passive["accounted"]["mean"])
    assert passive["accounted"]["mean"] < -1 < 1 < expert["causes"]["tactics"]["mean"]
    assert rows["expert", "manager"]["causes"]["signings"]["mean"] != 0


def test_a_contrast_is_the_difference_of_two_accounts(explained):
    runs = analysis.load(explained)
    own = {row["tier"]: row for row in analysis.accounts(runs) if row["agent"] == "expert"}
    (row,) = (
        row
        for row in analysis.contrast_accounts(runs)
        if row["factor"] == "tier" and row["held"]["agent"] == "expert"
    )
    for cause, change in row["causes"].items():
        before, after = (own[tier]["causes"][cause].mean for tier in ("coach", "manager"))
        assert change.mean == pytest.approx(after - before)


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "html"])
def test_a_report_has_the_account_or_says_how_to_add_it(played, explained, form):
    without, with_values = (report(analysis.load(run), form) for run in (played, explained))
    assert "run p2b explain" in " ".join(without.split())
    assert "lineups" in with_values
    assert "run p2b explain" not in " ".join(with_values.split())


def test_the_waterfall_ends_at_the_gap(played, explained):
    runs = analysis.load(explained)
    *_, chance, gap = plots.account(runs, "expert").axes[0].patches
    assert chance.get_x() + chance.get_width() == pytest.approx(gap.get_width())
    with pytest.raises(plots.NothingToPlotError, match="p2b explain"):
        plots.account(analysis.load(played))


def test_verify_finds_values_that_were_changed(explained):
    assert verify(explained).values_checked > 8
    shutil.copytree(explained, "run")
    for path in Path("run/values").iterdir():
        data = json.loads(path.read_text())
        data["decisions"][5]["value"] = 99.0
        path.write_text(json.dumps(data))
    assert "99.0 as stored" in verify("run").differences[0]


def test_damaged_values_are_made_again(explained):
    shutil.copytree(explained, "run")
    min(Path("run/values").iterdir()).write_text("{")
    explain("run", futures=2, quiet=True)
    assert stored("run", "values") == stored(explained, "values")


def test_a_run_of_release_1_is_explained():
    shutil.copytree(ROOT / "tests/frozen/run-v1", "run")
    decisions = explain("run", futures=1, quiet=True).decisions
    assert decisions["value"].abs().sum() > 0
    assert not verify("run").differences


def test_a_private_salt_is_asked_for_and_never_stored():
    evaluate(policy="passive", out="run", salt="our own secret", **ONE_WORLD)
    for salt, words in ((None, "private salt"), ("another", "not the run's salt")):
        with pytest.raises(InputError, match=words):
            explain("run", salt=salt)
    assert explain("run", futures=1, salt="our own secret").decisions["value"].notna().all()
    files = [path for path in Path("run").rglob("*") if path.is_file()]
    assert len(files) >= 5  # the manifest, two journals and their values
    assert not [path for path in files if b"own secret" in path.read_bytes()]


def test_evaluate_can_explain_as_well(monkeypatch):
    monkeypatch.setattr("pitch2board.runs.review.explanation.FUTURES", 1)
    runs = evaluate(policy="passive", explain=True, **ONE_WORLD)
    assert runs.decisions["value"].notna().all()


def test_an_address_opens_the_episode_as_it_stood(explained):
    rows = analysis.load(explained).decisions
    row = rows[(rows["agent"] == "expert") & (rows["step"] == 20)].iloc[0]
    name, _, step = row["address"].partition(":")
    game = episode_at(explained, f" {name[:6].upper()}:{step}")
    assert game.observe().step == 20
    shown = json.loads(p2b("show", explained, row["address"], "--format", "json").stdout)
    assert game.act(shown["action"]).last_action_result == shown["result"]
    assert shown["value"] == row["value"] == shown["alternatives"]["expert"]["value"]
    assert shown["messages"] is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["show", "RUN", "nonsense"], "address"),
        (["show", "RUN", "0000000:1"], "0000000"),
        (["show", "RUN", "ID:9999"], "no decision 9999"),
        (["explain", "RUN", "--agent", "pasive"], "did you mean 'passive'"),
        (["explain", "RUN", "--futures", "0"], "futures"),
        (["explain", "RUN", "--salt", "wrong"], "not the run's salt"),
        (["explain", "nowhere"], "not a run folder"),
        (["ask", "RUN", "--policy", "expert"], "--worst"),
        (["ask", "RUN", "--worst", "3", "--policy", "expert"], "whose"),
    ],
)
def test_bad_input_gets_one_line(explained, arguments, words):
    name = analysis.load(explained).decisions["address"].iloc[0].partition(":")[0]
    done = p2b(*(a.replace("ID", name).replace("RUN", str(explained)) for a in arguments))
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, words in line) == (2, "", True), line


def test_added_episodes_are_valued_on_the_runs_stored_number_of_futures():
    evaluate(policy="passive", out="run", **ONE_WORLD)
    explain("run", futures=2, quiet=True)
    evaluate(policy="passive", out="run", **ONE_WORLD | {"seeds": 2})
    assert set(explain("run", quiet=True).decisions["futures"]) == {2}


def test_an_account_says_when_it_lacks_some_repeats():
    evaluate(policy="random", out="run", **ONE_WORLD)
    explain("run", futures=1, quiet=True)
    runs = evaluate(policy="random", out="run", repeats=2, **ONE_WORLD)
    assert "1 of 2 episodes" in report(runs, "markdown", tables=["account"])
