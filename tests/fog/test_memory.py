import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from benchmarks.forgetful import BenchesForGood, LastThree, LastTwelve
from pitch2board import analysis, evaluate, verify
from pitch2board.analysis import plots
from pitch2board.policies.builtin import Greedy, Learner
from pitch2board.reports import Format, report
from pitch2board.sim.jit.records import as_array
from tests.helpers import ONE_WORLD, act, episode, hidden_player, make_env, play

FOG = ONE_WORLD | {"edition": "fog"}


def seen_in(game):
    shown = []
    shown.append(play(game, until=shown.append))
    return shown


@pytest.mark.slow
def test_once_shows_each_thing_once_and_kept_shows_it_until_its_match():
    once, kept = (seen_in(episode(edition="fog", seasons=2, knowledge=k)) for k in ("once", "kept"))
    counts = Counter((n.notice_id, n.advice) for seen in once for n in seen.notices)
    assert set(counts.values()) == {1}
    assert {advice for _, advice in counts} == {"rest", "start", "withdrawn"}
    assert sum(seen.match_report is not None for seen in once) == 76
    assert {seen.records for seen in once} == {None}
    standing = {}
    for fleeting, lasting in zip(once, kept, strict=True):
        standing |= {notice.notice_id: notice for notice in fleeting.notices}
        squad = {player.id for player in lasting.squad}
        if lasting.is_matchday:
            assert {n.notice_id for n in lasting.notices if n.advice != "withdrawn"} >= {
                n.notice_id
                for n in standing.values()
                if n.advice != "withdrawn" and n.date >= lasting.date and n.player_id in squad
            }
        assert all(standing[notice.notice_id].advice == notice.advice for notice in lasting.notices)


def test_the_band_of_a_lag_says_nothing_of_the_time_of_season():
    tables = [
        as_array(episode(edition="fog", seed=n, seasons=2).simulation.games)["seat"]["evidence"][
            "notices"
        ][0]
        for n in range(60)
    ]
    _, matches = np.nonzero(np.array(tables)["advice"])
    notices = np.array(tables)[np.array(tables)["advice"] > 0]
    assert len(notices) / 120 == pytest.approx(15, abs=1)
    assert np.mean(notices["withdrawn_at"] > 0) == pytest.approx(0.2, abs=0.04)
    assert abs(np.corrcoef(matches % 38, np.digitize(notices["lag"], [4, 13]))[0, 1]) < 0.07
    assert (notices["lag"].min(), notices["lag"].max() > 38) == (1, True)


@pytest.mark.parametrize(("advice", "sign"), [("rest", -1), ("start", 1), ("withdrawn", 0)])
def test_a_notice_comes_true_for_one_who_starts(advice, sign):
    game, told = episode(edition="fog", tier="coach", seasons=3), {}

    def is_due(seen):
        told.update({notice.date: notice for notice in seen.notices})
        notice = told.get(seen.date)
        fit = {player.id for player in seen.squad if not (player.injured or player.suspended)}
        return notice and notice.advice == advice and notice.player_id in fit

    named = told[play(game, until=is_due).date].player_id
    usual, number = hidden_player(game, named).unseen, int(named[1:])
    act(game, "SetLineup", player_ids=[named])
    state = as_array(game.simulation.games)[0]
    sheets = state["seat"]["match"]["sides"]["sheet"].ravel()
    (line,) = sheets[
        (state["world"]["players"]["number"][sheets["row"]] == number) & (sheets["used"] > 0)
    ]
    assert line["unseen"] - usual == pytest.approx(sign * game.rules.fog.notices.swing)


@pytest.mark.slow
def test_a_learner_that_keeps_its_own_notes_plays_as_the_script_does_also_after_a_kill():
    settings = FOG | {"tier": "manager", "seasons": 2, "knowledge": "kept,once", "out": "run"}
    evaluate(policy="learner", **settings)
    before = evaluate(policy={"own": Learner}, **settings).seasons.query("agent != 'greedy'")
    assert before.groupby("season")["digest"].nunique().tolist() == [1, 1]
    for path in Path("run/episodes").glob("own*"):
        lines = path.read_text().splitlines(keepends=True)
        assert len(lines) > 150
        path.write_text("".join(lines[:130]))
    after = evaluate(policy={"own": Learner}, **settings).seasons.query("agent != 'greedy'")
    assert list(after["digest"]) == list(before["digest"])
    assert not verify("run").differences


@pytest.mark.parametrize("policy", ["learner", Learner])
def test_a_learner_can_take_over_at_any_point(policy):
    whole = episode(edition="fog", tier="coach", scenario="title", seed=4)
    play(whole, Learner())
    env = make_env(edition="fog", tier="coach", scenario="title", interface="text")
    env.reset(seed=4)
    for _ in range(20):
        env.step(env.policy_action("learner"))
    env.finish(policy if isinstance(policy, str) else policy())
    assert env.episode.digest == whole.digest


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    out, grid = tmp_path_factory.mktemp("recall"), FOG | {"scenario": "all", "seeds": "1-2"}
    evaluate(policy=[LastThree, LastTwelve, BenchesForGood], out=out, **grid)
    return evaluate(policy="expert,learner", knowledge="told,kept,once", out=out, **grid)


def test_recall_reads_true(forgetful):
    rows = {
        (r["agent"], r["lag_from"]): r
        for r in analysis.recall(forgetful)
        if r["knowledge"] == "once"
    }
    for agent, span in (
        ("remembers 3", 3),
        ("remembers 12", 12),
        ("benches for good", 0),
        ("learner", 99),
    ):
        for lag in (1, 4, 13):
            heeded, chance = (rows[agent, lag][name].mean for name in ("heeded", "by_chance"))
            assert heeded > 0.9 > 0.6 > chance if lag < span else abs(heeded - chance) < 0.25, (
                agent,
                lag,
            )


def test_the_prices_are_those_of_the_agent(forgetful):
    paid = {(r["agent"], r["price_of"]): r["points"].mean for r in analysis.prices(forgetful)}
    assert paid["learner", "forgetting"] == 0
    assert min(paid["expert", "forgetting"], paid["learner", "learning"]) > 1


@pytest.mark.slow
def test_every_format_and_plot_has_them():
    runs = evaluate(
        policy="expert", knowledge="told,kept,once", out="run", **FOG | {"seeds": "1-2"}
    )
    for form in set(Format) - {Format.CSV}:
        assert "forgetting" in report(runs, form)
    assert {"told", "kept", "once"} == {
        row["knowledge"] for row in csv.DictReader(report(runs, "csv").splitlines())
    }
    row = json.loads(report(runs, "json"))["recall"][0]
    assert row.keys() >= {
        "agent",
        "tier",
        "knowledge",
        "lag_from",
        "lag_to",
        "due",
        "heeded",
        "by_chance",
    }
    assert [t.get_text() for t in plots.knowledge(runs).axes[0].get_xticklabels()] == [
        "Told",
        "Kept",
        "Once",
    ]
    assert len(plots.recall(runs).axes) == 3


def test_greedy_plays_alike_at_every_level_and_horizon():
    games = [episode(edition="fog", knowledge=k, seasons=n) for k, n in (("told", 1), ("once", 2))]
    for game in games:
        play(game, Greedy())
    assert games[0].results[0].points == games[1].results[0].points
