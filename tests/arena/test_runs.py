import io
import json
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from pitch2board import InputError, UnfinishedError, arena, estimate, evaluate, verify
from pitch2board.analysis import contests, contrasts, head_to_head, load, summary
from pitch2board.policies.builtin import Random
from pitch2board.reports import report
from pitch2board.runs.review.moments import moment_at
from pitch2board.runs.review.stored import StoredRun
from pitch2board.training import practice_decisions
from tests.apps.board.hosting import new_board
from tests.arena.agents import Dawdler, Fickle, Fragile
from tests.fake_provider import Raw, plays, step_of, stumbles
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, ROOT, needs_sandbox, p2b, started

pytestmark = pytest.mark.slow
FIELD = ["random", "greedy", "expert"]
GRID = ONE_WORLD | {"tier": "manager", "seeds": "1-2", "policy": FIELD, "seats": 4}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    arena(out=(out := tmp_path_factory.mktemp("arena")), **GRID)
    return out


def digests(runs):
    return runs.seasons.sort_values(["agent", "seed", "seat"])["digest"].tolist()


def test_every_agent_has_every_club_and_is_scored_against_all_greedy(run):
    table = pd.read_csv(io.StringIO(report(load(run), "csv")))
    assert len(table) == 2 * 4 * 4
    assert set(table.groupby(["seed", "seat", "club"])["agent"].apply(frozenset)) == {
        frozenset([*FIELD, "all-greedy"])
    }
    leagues = table[table["seed"] == 1].sort_values("seat").groupby("league")["agent"].agg(list)
    assert sorted(leagues) == sorted(
        [["all-greedy"] * 4, *([FIELD[(i + r) % 3] for i in range(4)] for r in range(3))]
    )
    scores = table.pivot(index=["seed", "seat"], columns="agent", values="expected_score")
    rows = {row["agent"]: row for row in summary(load(run))}
    assert rows["expert"]["expected_gap"].mean == pytest.approx(
        (scores["expert"] - scores["all-greedy"]).mean()
    )
    assert [(x, row["rank"], row["worlds"]) for x, row in rows.items()] == [
        ("expert", 1, 2),
        ("greedy", 2, 2),
        ("random", 3, 2),
        ("all-greedy", None, 2),
    ]
    assert table[["z_frozen", "mu"]].isna().all(axis=None)


def test_the_report_compares_the_agents_and_gives_their_matches(run):
    runs = load(run)
    found = json.loads(report(runs, "json"))
    assert found["answers"][0].startswith("As Manager, expert leads")
    assert "ahead of greedy" in found["answers"][0]
    pairs = {(row["agent"], row["opponent"]): row for row in found["head_to_head"]}
    one, other = pairs["expert", "random"], pairs["random", "expert"]
    assert (len(pairs), one["matches"]) == (6, 2 * 2 * 5)
    assert (one["won"], one["goals_for"]) == (other["lost"], other["goals_against"])
    assert 2 < one["expected_points"]["mean"] + other["expected_points"]["mean"] < 3
    assert one["expected_points"]["mean"] > other["expected_points"]["mean"]
    among = [
        r
        for r in contrasts(runs)
        if r["metric"] == "expected_score" and "all-greedy" not in r["agents"]
    ]
    assert [(row["comparisons"], row["declared"]) for row in among] == [(3, False)] * 3
    assert {row["agent"] for row in head_to_head(runs.renamed({"expert": "E"}))} == {
        "E",
        *FIELD[:2],
    }
    assert {row["agent"] for row in head_to_head(runs.select(agent="expert"))} == {"expert"}
    for form in ("table", "markdown", "latex", "html"):
        text = report(runs, form, full=True).lower()
        assert "head to head" in text
        assert "p2b explain" not in text


def test_show_opens_a_seats_decision_and_explain_says_why_not(run):
    address = (
        load(run).decisions.query("agent == 'random' and kind == 'matchday'")["address"].iloc[5]
    )
    shown = p2b("show", run, address).stdout
    assert "Clubs run by other agents" in shown
    assert "In an arena a decision has no value" in shown
    for command in (
        ("explain", run),
        ("ask", run, address, "--policy", "expert"),
        ("export", run, "--out", "examples.jsonl"),
    ):
        done = p2b(*command)
        assert (done.returncode, "cannot replay the other agents" in done.stderr) == (2, True)
    with pytest.raises(InputError, match="cannot replay the other agents"):
        next(practice_decisions(run=run))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"seats": 21}, "of a division's 20 clubs, must be a whole number from 1 to 20"),
        ({"seats": 2}, r"there are 3 agents \(random, greedy, expert\) for 2 seats"),
        ({"policy": [f"a{n}=greedy" for n in range(21)], "seats": None}, "only 20 clubs"),
        ({"policy": "all-greedy=expert"}, "belongs to the reference"),
        ({"precision": 2}, "no precision rule"),
        (
            {"seats": 5},
            "it is an arena of 4 seats for random, greedy, expert, and this is an arena of 5",
        ),
        ({"policy": FIELD[:2]}, "depends on who else is playing, so use another --out"),
    ],
)
def test_a_wrong_arena_is_refused(run, settings, words):
    with pytest.raises(InputError, match=words):
        arena(out=run, **GRID | settings)


def test_arena_and_solo_runs_are_never_mixed(run):
    evaluate(policy="passive", out="solo", **ONE_WORLD)
    with pytest.raises(InputError, match="it is of the solo game, and this is an arena of 4 seats"):
        load("solo", run)
    with pytest.raises(InputError, match="this is of the solo game"):
        evaluate(policy="passive", out=run, **ONE_WORLD)
    with pytest.raises(InputError, match="play this track with p2b arena"):
        evaluate(policy="passive", seats=2)
    with pytest.raises(InputError, match="play this track with p2b arena"):
        new_board(seats=2)


def test_an_arena_verifies_from_its_archive():
    arena(policy="expert", seats=2, out="run", **ONE_WORLD)
    found = verify(shutil.make_archive("arena", "zip", "run"))
    assert (found.difference, found.episodes, found.unfinished) == (None, 4, 0)


def test_a_beaten_bid_is_not_told_as_a_signing(capfd):
    grid = ONE_WORLD | {"tier": "manager", "quiet": False}
    runs = arena(policy="expert,expert", seats=6, out="run", **grid)
    assert "expert is named more than once" in capfd.readouterr().err
    rows, stored = runs.decisions.query("agent == 'expert'"), StoredRun.open("run")
    beaten, signed = rows[rows["result"].str.contains("was beaten")], rows[rows["signed"]]
    for own, is_told in ((beaten, False), (signed, True)):
        told = moment_at(stored, own["address"].iloc[0]).described()["told"]
        assert (told or "").startswith("Signed") == is_told
    (counts,) = contests(runs)
    assert len(counts["players"]["outbid"]) == counts["outbid"] == len(beaten)


def test_a_resume_may_name_the_agents_in_any_order(run):
    assert (
        estimate(
            arena=True,
            out=run,
            **{k: v for k, v in GRID.items() if k != "quiet"}
            | {"policy": FIELD[::-1], "seats": None},
        )
        == []
    )


def test_the_order_in_which_seats_answer_changes_nothing():
    grid = ONE_WORLD | {"tier": "manager", "seats": 4}
    quick, slow = (arena({"a": kind}, out=kind.__name__, **grid) for kind in (Random, Dawdler))
    assert digests(quick) == digests(slow)
    files = [sorted(Path(x, "leagues").iterdir()) for x in ("Random", "Dawdler")]
    assert [path.read_bytes() for path in files[0]] == [path.read_bytes() for path in files[1]]


def test_verify_finds_an_edit_to_either_journal_and_a_lost_one_is_rebuilt():
    one = ONE_WORLD | {"policy": "expert", "seats": 2, "out": "run"}
    whole = digests(arena(**one))
    (league,), seat = Path("run/leagues").glob("play*"), next(Path("run/episodes").glob("expert*"))
    for path, old, new, words in (
        (league, '"goals":[1,', '"goals":[7,', "does not replay"),
        (league, '"play_style":"Counter"', '"play_style":"Balanced"', "another action"),
        (seat, '"club":"', '"club":"Real ', "another club"),
    ):
        kept = path.read_text()
        old = old if old in kept else '"goals":[0,'
        path.write_text(kept.replace(old, new))
        assert any(words in found for found in verify("run").differences)
        path.write_text(kept)
    kept = league.read_bytes()
    league.unlink()
    assert "journal of 1 league is missing or damaged" in report(load("run"))
    assert digests(arena(**one)) == whole
    assert league.read_bytes() == kept
    assert verify("run").difference is None


def test_one_failing_seat_pauses_its_league_and_no_answer_is_lost():
    Path("broken").touch()
    grid = ONE_WORLD | {"scenario": "title,crisis", "out": "run", "policy": [Fickle, Fragile]}
    with pytest.raises(UnfinishedError, match="2 of the leagues") as raised:
        arena(**grid)
    assert ["a bug in the agent" in each.message for each in raised.value.failures] == [True] * 2
    seasons = load("run").seasons.query("agent != 'all-greedy'")
    assert seasons.groupby("scenario")["finished"].sum().to_dict() == {"crisis": 4, "title": 0}
    # As a power cut would, take from one seat what the other seat's journal already has.
    cut = next(Path("run/episodes").glob("*fickle*title*"))
    before = cut.read_text().splitlines(keepends=True)
    cut.write_text("".join(before[:4]))
    Path("broken").unlink()
    assert arena(**grid).seasons["finished"].all()
    assert cut.read_text().startswith("".join(before))
    assert verify("run").difference is None


def test_three_seats_of_a_model_finish_under_a_cap_and_across_a_kill(provider):
    def script(request):
        if len(provider.requests) == 150:
            process.kill()
        notes = f"<notebook>at {step_of(request)}</notebook>"
        return notes + plays(request)

    provider.script = script
    command = ("arena", "--model", "openai/fake", "--scaffold", "memory", "--seats", 3)
    command += ("--api-base", provider.url, "--price", "1,1", "--world", "compact")
    command += ("--tier", "manager", "--scenario", "title", "--seeds", "1", "--out", "run")
    done = p2b(*command, "--max-cost", "0.25")
    assert (done.returncode, "raise --max-cost" in done.stderr) == (3, True)
    counted = load("run").seasons[["cost_usd", "possible_cost_usd"]].to_numpy().sum()
    assert 0.25 <= counted < 0.25 + 3 * 0.01
    with started(*command, "--max-cost", "50") as process:
        assert process.wait() == -signal.SIGKILL
    assert p2b(*command).returncode == 0
    seasons = load("run").seasons.query("agent != 'all-greedy'")
    assert seasons["calls"].tolist() == seasons["decisions"].tolist()
    assert 0 < len(provider.requests) - seasons["calls"].sum() <= 3
    assert "2 other clubs are run by agents" in provider.requests[0]["messages"][0]["content"]
    assert verify("run").difference is None


@pytest.mark.parametrize(("concurrency", "most"), [(None, 3), (2, 2)])
def test_seats_call_at_once_within_their_models_limit(provider, concurrency, most):
    flying, lock, all_in = Counter(), threading.Lock(), threading.Barrier(most)

    def script(request):
        with lock:
            flying["now"] += 1
            flying["most"] = max(flying["most"], flying["now"])
            is_early = len(provider.requests) <= most
        if is_early:
            all_in.wait(120)
        time.sleep(0.005)
        with lock:
            flying["now"] -= 1
        return stumbles(request)

    provider.script = script
    table = {"model": "openai/fake", "api_base": provider.url, "concurrency": concurrency}
    arena(models={"a": table}, seats=3, out="run", **ONE_WORLD)
    assert flying["most"] == most
    assert verify("run").difference is None


def test_a_mistyped_model_leaves_the_folder_free(provider):
    provider.script = lambda request: Raw(404) if request["model"] == "typo" else plays(request)
    own = ONE_WORLD | {"api_base": provider.url, "policy": "expert", "out": "run"}
    with pytest.raises(InputError):
        arena(model="openai/typo", **own)
    assert arena(model="openai/fake", **own).seasons["finished"].all()


@needs_sandbox
def test_a_class_and_a_cli_share_a_league_and_the_class_resumes_for_free(provider):
    shutil.copy(ROOT / "examples/cli_agent.py", ".")
    scaffold = (ROOT / "examples/cli_agent.toml").read_text()
    Path("cli_agent.toml").write_text(scaffold.replace('"python3"', json.dumps(sys.executable)))
    failing = {"at": 12}
    provider.script = lambda r: Raw(402) if step_of(r) == failing["at"] else plays(r)
    own = ONE_WORLD | {"model": "openai/fake", "api_base": provider.url, "out": "run"}
    own["scaffold"] = ["tests.agents.own_classes:Plain", "cli_agent.toml"]
    with pytest.raises(InputError, match="quota or credit"):
        arena(**own)
    failing["at"] = None
    seasons = arena(**own).seasons
    assert seasons["finished"].all()
    assert (len(provider.billed), seasons["restarts"].sum()) == (2 * 38, 0)
    assert verify("run").difference is None


def test_a_dry_run_makes_the_cost_of_the_rotation_plain():
    flags = ("--model", "openai/a,openai/b", "--price", "1,1", *ONE_WORLD_FLAGS, "--dry-run")
    text = " ".join(p2b("arena", *flags, "--seats", "6").stdout.split())
    assert "stateless:openai/a 6 228" in text
    assert "Each world is played 2 times" in text
    assert "costs 6 times what it would in p2b evaluate" in text
    assert not Path("runs").exists()
