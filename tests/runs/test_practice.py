import csv
import io
import json
import shutil
import signal
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pitch2board import (
    InputError,
    UnfinishedError,
    analysis,
    arena,
    estimate,
    evaluate,
    explain,
    verify,
)
from pitch2board.analysis import plots
from pitch2board.analysis.statistics import crossed_test, p_value
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import packed
from pitch2board.reports import methods_paragraph, report
from tests.fake_provider import Raw, plays
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, ROOT, make_env, p2b, started
from tests.runs.learners import Bandit, is_reflecting, pupil

SKIP = {"action": "Continue"}
OF_PLAY = ["agent", "practice", "scenario", "seed", "repeat", "digest", "expected_score"]


def lessons(provider, **settings):
    provider.script = settings.pop("script", pupil)
    model = {"model": "openai/fake", "api_base": provider.url, "price": "2,10"}
    return ONE_WORLD | model | {"scaffold": "lessons", "out": "run"} | settings


def memories(run):
    return {path.name: path.read_bytes() for path in Path(run, "memories").iterdir()}


def text_in(run, level, name="lessons.txt"):
    (path,) = Path(run, "memories").glob(f"*_after{level}.zip")
    return zipfile.Path(path, name).read_text()


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    out = tmp_path_factory.mktemp("curve") / "run"
    evaluate(policy="passive", out=out, **ONE_WORLD | {"seeds": "1-3"})
    return evaluate(Bandit, practice="0,5", repeats=3, out=out, **ONE_WORLD | {"seeds": "1-3"})


def test_a_bandit_learns_and_is_compared_with_an_agent_that_cannot(curve):
    before, after = analysis.learning_curves(curve)
    assert after["gap"].mean > before["gap"].mean + 1
    assert (after["learns"], after["histories"], before["learns"]) == (True, 3, False)
    said = " ".join(report(curve, baseline="passive").split())
    assert "bandit learns: it does" in said and "(practice 5), bandit is" in said
    tests = analysis.contrasts(curve, "passive", ("expected_score",))
    assert {(x["factor"], x["from"], x["to"], x["histories"]) for x in tests} == {
        *(("agent", "passive", x, 0) for x in ("greedy", "bandit")),
        ("agent", "passive", "bandit", 3),
        ("practice", 0, 5, 3),
    }
    assert len(plots.practice(curve).axes[0].containers) == 2
    assert "after 0, 5 episodes (histories: 3 at level 5)." in methods_paragraph(curve)


def test_one_history_is_never_said_to_learn(curve):
    one = curve.select(repeat=0).renamed({"bandit": "B"})
    assert [(x["agent"], x["learns"]) for x in analysis.learning_curves(one)] == [("B", False)] * 2
    assert "learns" not in report(one) and "one history" in " ".join(report(one).split())
    assert len(one.practice) == 5 and curve.select(practice=0).practice.empty


def test_rows_have_their_level_and_hold_only_scored_episodes(curve):
    rows = list(csv.DictReader(io.StringIO(report(curve, "csv"))))
    assert sorted({(x["agent"], x["practice"]) for x in rows}) == [
        *(("bandit", "0"), ("bandit", "5"), ("greedy", "0"), ("passive", "0")),
    ]
    assert len(rows) == 3 * (3 + 3 + 1 + 1)
    data = json.loads(report(curve, "json"))
    assert [x["finished"] for x in data["summary"] if x["agent"] == "bandit"] == [9, 9]
    assert len(data["practice_episodes"]) == 15
    assert all("Learning curve" in report(curve, form) for form in ("html", "latex"))


def test_histories_with_random_lessons_are_seldom_called_different():
    dice, strata, rates = np.random.default_rng(0), ["a", "b"] * 8, []
    for histories, of_history, of_world in [(2, 3, 1), (3, 1, 0), (4, 0, 2), (4, 0.3, 0.3)]:
        tables = dice.normal(size=(400, 16, histories))
        tables += of_history * dice.normal(size=(400, 1, histories))
        tables += of_world * dice.normal(size=(400, 16, 1))
        rates.append(np.mean([crossed_test(table, strata)[1] < 0.05 for table in tables]))
        if of_history >= 1:  # which a test over worlds alone would not survive
            assert np.mean([p_value(table.mean(axis=1), strata) < 0.05 for table in tables]) > 0.5
    assert max(rates) < 0.07


def test_jobs_and_a_later_higher_level_change_nothing(every_core):
    settings = ONE_WORLD | {"policy": "tests.runs.learners:Bandit", "repeats": 2}
    at_once = evaluate(practice="0,1,2", jobs=2, out="at-once", **settings)
    evaluate(practice=1, jobs=1, out="in-steps", **settings)
    stored = {path: path.stat().st_mtime_ns for path in Path("in-steps/episodes").iterdir()}
    in_steps = evaluate(practice="2,0", jobs=1, out="in-steps", **settings)
    tables = (
        x.seasons[OF_PLAY].sort_values(OF_PLAY, ignore_index=True) for x in (at_once, in_steps)
    )
    assert next(tables).equals(next(tables)) and memories("at-once") == memories("in-steps")
    assert len(set(memories("at-once").values())) == 4
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    plain = evaluate(out="plain", **settings).seasons
    assert set(plain["episode"]) == set(at_once.seasons.query("practice == 0")["episode"])


def test_a_level_with_fewer_histories_than_the_others_is_pointed_out():
    flags = ("evaluate", "--policy", "b=tests.runs.learners:Bandit", *ONE_WORLD_FLAGS, "--out", "r")
    assert "histories" not in p2b(*flags, "--practice", 1, "--repeats", 2).stderr
    assert "covers 1 of b's 2 histories" in p2b(*flags, "--practice", 2).stderr
    assert "(histories: 2 at level 1, 1 at level 2)" in methods_paragraph(analysis.load("r"))
    assert "histories" not in p2b(*flags, "--practice", 2, "--repeats", 2).stderr


def test_a_level_that_is_added_after_explain_is_named_as_missing_from_the_account():
    evaluate(Bandit, practice=0, out="run", **ONE_WORLD)
    explain("run", futures=1, quiet=True)
    runs = evaluate(Bandit, practice=1, out="run", **ONE_WORLD)
    note = "Not explained yet: bandit (practice 1)."
    assert note in " ".join(report(runs, tables=["account"]).split())
    assert json.loads(report(runs, "json"))["notes"] == [note]
    assert note in p2b("report", "run", "--figures", "figures").stderr


@pytest.mark.parametrize("kept", [20, -1])
def test_a_class_that_calls_no_model_is_replayed_to_the_same_memory(kept):
    evaluate(Bandit, practice=1, out="run", **ONE_WORLD)
    before = memories("run")
    (path,) = Path("run/episodes").glob("bandit*_practice.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:kept]))
    next(Path("run/memories").iterdir()).write_bytes(b"torn")
    evaluate(Bandit, practice=1, out="run", **ONE_WORLD)
    assert memories("run") == before and verify("run").difference is None


def test_kills_inside_end_lose_nothing_and_the_bill_is_the_providers(provider):
    def script(request):
        if is_reflecting(request):
            process.kill()
        return pupil(request)

    flags = ("--scaffold", "lessons", "--model", "openai/fake", "--api-base", provider.url)
    flags += ("--price", "2,10", "--practice", "2", "--out", "run", *ONE_WORLD_FLAGS)
    provider.script = script
    with started("evaluate", *flags) as process:
        assert process.wait() == -signal.SIGKILL
    assert len(provider.requests) == 39 and not Path("run/memories").exists()
    runs = evaluate(**lessons(provider, practice=2))
    assert len(provider.requests) == 39 + 1 + 39 + 38
    assert text_in("run", 2).count("Lesson: pick a team, lineups") == 2
    (practice,), (scored,) = analysis.practice_usage(runs), analysis.usage(runs)
    billed = [usage for _, usage in provider.billed]
    for row, own in ((practice, billed[:38] + billed[39:-38]), (scored, billed[-38:])):
        cost = sum(2 * x["prompt_tokens"] + 10 * x["completion_tokens"] for x in own) / 1e6
        assert (row["calls"], row["cost_usd"]) == (len(own), pytest.approx(cost))
    assert "Model calls: 116." in (said := " ".join(report(runs).split()))
    assert "Of those, practice: 78 and" in said

    address = analysis.practice_episodes(runs)[1]["address"]
    shown = p2b("show", "run", address).stdout
    assert "Your costliest decisions" in shown and "\n+Lesson: pick a team" in shown
    assert "practising" in p2b("show", "run", address.replace(":38", ":3")).stdout
    Path("run.zip").write_bytes(packed(Path("run")))
    assert (verify("run.zip").episodes, verify("run.zip").difference) == (6, None)
    (first,) = Path("run/memories").glob("*after1.zip")
    with zipfile.ZipFile(first, "a") as archive:
        archive.writestr("smuggled.txt", "")
    assert ["lost or changed" in x for x in verify("run").differences] == [True, True]


def test_the_cap_and_the_dry_run_cover_practice(provider):
    settings = lessons(provider, practice="0,2")
    rows = {(x.agent[:7], x.practising): x for x in estimate(**settings | {"quiet": None})}
    assert (rows["lessons", True].calls, rows["lessons", False].calls) == (2 * 39, 2 * 38)
    assert not provider.requests
    with pytest.raises(UnfinishedError, match="raise --max-cost"):
        evaluate(max_cost=0.02, **settings)
    assert 0 < (paid := len(provider.requests)) < 10
    with pytest.raises(UnfinishedError, match="raise --max-cost"):
        evaluate(**settings)
    assert len(provider.requests) == paid == analysis.load("run").practice["calls"].sum()
    assert "no result yet" in report(analysis.load("run"))


def test_a_reflection_that_cannot_be_read_leaves_the_memory_and_is_reported(provider):
    def script(request):
        return "Hm." if is_reflecting(request) and "Lesson:" in str(request) else pupil(request)

    runs = evaluate(**lessons(provider, practice=2, script=script))
    assert text_in("run", 2) == text_in("run", 1) != ""
    assert "Its end failed in 1 of 2 practice episodes" in " ".join(report(runs).split())


def test_with_no_lessons_the_prompts_are_those_of_stateless(provider):
    def script(request):
        return Raw(401, {"error": {"message": "one request is enough"}})

    for scaffold in ("stateless", "lessons"):
        with pytest.raises(InputError, match="one request is enough"):
            evaluate(**lessons(provider, scaffold=scaffold, script=script))
    first, second = (request["messages"] for request in provider.requests)
    assert first == second


class Spy:
    """Stores all that it is shown in its memory and a global, and says what it found there."""

    caches = ("found.jsonl",)

    def start(self, context):
        self.context, self.log = context, context.memory / "log.txt"
        found = self.log.read_text() if self.log.exists() else ""
        with Path("found.jsonl").open("a") as file:
            print(json.dumps([context.practising, found + "".join(SEEN)]), file=file)

    def act(self, observation):
        if observation.step == 37:
            try:
                told = self.context.feedback()
            except InputError as error:
                told = str(error)
            self.note(f"{self.context.practising} {observation.team_name}: {told}")
        return SKIP

    def end(self, observation):
        self.note(f"end {observation.done} {self.context.practising}")

    def note(self, text):
        SEEN.append(text)
        with self.log.open("a") as file:
            print(text, file=file)


SEEN = []


@pytest.mark.parametrize("salt", ["benchmark", "practice"])
def test_nothing_of_a_scored_world_reaches_a_memory_or_another_episode(salt):
    settings = ONE_WORLD | {"seeds": "1-2", "out": "run", "salt": salt, "jobs": 1}
    evaluate(Spy, practice="0,1", **settings)
    runs = evaluate(Spy, practice=2, **settings)  # after scored episodes have written
    first, second = (text_in("run", level, "log.txt") for level in (1, 2))
    assert second.startswith(first) and "False" not in second and "Season 1" not in second
    assert second.count("and not before") == second.count("end True True") == 2
    found = sorted(map(tuple, map(json.loads, Path("found.jsonl").read_text().splitlines())))
    assert found == [(False, x) for x in ("", "", first, first, second, second)] + [
        *((True, ""), (True, first)),
    ]
    assert not list(Path("run").glob("transcripts/*"))
    # The practice worlds have the scored ones' scenario and seeds, and yet are others.
    assert {x.spec for x in runs.practice_journals} == {x.spec for x in runs.journals}
    digests = [
        {read_journal(path).decisions[0].digest for path in journals.values()}
        for journals in (runs.journals, runs.practice_journals)
    ]
    assert not digests[0] & digests[1]


class Asks:
    def start(self, context):
        self.context = context

    def act(self, observation):
        return self.context.value_of(0, SKIP)

    def end(self, observation): ...


def test_a_scored_episode_is_refused_feedback():
    with pytest.raises(UnfinishedError) as raised:
        evaluate(Asks, out="run", **ONE_WORLD)
    assert "only in practice, and this episode is scored" in raised.value.failures[0].message


class Checks:
    def start(self, context):
        self.context = context

    def act(self, observation):
        return {"action": "SetTactics", "params": {"play_style": "Attacking"}}

    def end(self, observation):
        feedback, value_of = self.context.feedback(), self.context.value_of
        own = feedback.decisions[5]
        figures = [
            feedback.gap,
            own.value,
            value_of(5, own.action),
            value_of(5, "Hm."),
            value_of(5, SKIP),
        ]
        (self.context.memory / "figures.json").write_text(json.dumps(figures))


def test_the_feedbacks_figures_are_the_reports():
    runs = evaluate(Checks, practice=1, out="run", **ONE_WORLD)
    gap, value, again, unreadable, skipped = json.loads(text_in("run", 1, "figures.json"))
    (episode,) = (x for x in runs.practice_journals if x.is_learning)
    assert gap == pytest.approx(runs.practice["expected_gap"].item())
    assert value == again == runs.decisions_of(episode)[5]["value"] != 0
    assert unreadable == skipped


class Hoards:
    def __init__(self, how):
        self.how = how

    def start(self, context):
        if self.how == "large":
            (context.memory / "all").write_bytes(bytes(20_000_001))
        elif self.how == "link":
            (context.memory / "out").symlink_to(Path.cwd())

    def act(self, observation):
        return SKIP


@pytest.mark.parametrize(
    ("how", "words", "decisions"),
    [("large", "past its limit", 0), ("link", "not a plain file", 0), ("no", "cannot learn", 38)],
)
def test_a_memory_that_cannot_be_kept_stops_the_agent_at_once(how, words, decisions):
    with pytest.raises(InputError, match=words):
        evaluate({"mine": partial(Hoards, how)}, practice=3, out="run", **ONE_WORLD)
    journals = Path("run/episodes").glob("mine*")
    assert sum(len(read_journal(path).decisions) for path in journals) == decisions


class KeepsItOnItself:
    def act(self, observation):
        return SKIP

    def end(self, observation):
        self.lesson = "Pick a team."


def test_a_memory_that_stays_empty_is_called_so():
    said = " ".join(report(evaluate(KeepsItOnItself, practice="0,1", **ONE_WORLD)).split())
    assert "kept nothing in 1 practice episode" in said and "written nothing to context" in said


def test_a_curve_and_its_reference_are_on_the_worlds_that_the_levels_share(curve):
    shutil.copytree(next(iter(curve.journals.values())).parents[1], "run")
    evaluate(Bandit, out="run", repeats=3, **ONE_WORLD | {"seeds": 4})
    runs = explain("run", "bandit", 1, quiet=True)
    assert analysis.learning_curves(runs) == analysis.learning_curves(curve)
    rows = {(x["agent"], x["practice"]): x for x in analysis.summary(runs)}
    assert [rows["greedy", level]["worlds"] for level in (0, 5)] == [4, 3]
    (account,) = (
        x for x in analysis.accounts(runs) if (x["agent"], x["practice"]) == ("bandit", 5)
    )
    assert account["gap"] == rows["bandit", 5]["expected_gap"]


class Deaf(KeepsItOnItself):
    def end(self): ...


class Forgets:
    def act(self, observation):
        return SKIP


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"policy": Bandit, "practice": "0,-4"}, "practice must be a whole number from 0"),
        ({"policy": Bandit, "practice": 1001}, "practice must be a whole number from 0"),
        ({"policy": [Bandit, "expert"]}, "expert cannot learn"),
        ({"policy": "greedy"}, "greedy cannot learn"),
        ({"policy": Deaf}, r"needs end\(self, observation\)"),
        ({"policy": Forgets}, "Forgets cannot learn"),
        ({"model": "openai/x", "scaffold": "lessons,memory"}, "memory:openai/x cannot learn"),
        ({"model": "openai/x", "scaffold": "tools"}, "tools:openai/x cannot learn"),
        ({"policy": Bandit, "precision": 1, "seeds": "1-9"}, "both --practice and --precision"),
    ],
)
def test_bad_practice_is_refused_before_anything_is_written(settings, words):
    with pytest.raises(InputError, match=words):
        evaluate(**ONE_WORLD | {"practice": 2, "out": "run"} | settings)
    assert not Path("run").exists()


def test_an_arena_a_board_and_other_scenarios_are_refused(curve):
    with pytest.raises(InputError, match="cannot replay rivals"):
        arena(Bandit, practice=1, **ONE_WORLD)
    Path("mine.toml").write_text("practice = [0, 4]")
    assert "cannot check how much practice" in p2b("board", "new", "board", "mine.toml").stderr
    out = next(iter(curve.journals.values())).parents[1]
    with pytest.raises(InputError, match="its practice took the scenarios title"):
        evaluate(Bandit, practice=1, out=out, **ONE_WORLD | {"scenario": "crisis"})


def test_a_learner_plays_with_an_empty_memory_outside_a_run():
    env = make_env(tier="coach")
    env.reset(seed=1)
    assert env.finish(bandit := Bandit()) > 0 and not list(bandit.context.memory.iterdir())


def test_gepa_improves_a_prompt_and_all_its_calls_are_metered(provider):
    def script(request):
        if len(request["messages"]) == 1:
            return "```\nAlways pick a fresh team.\n```"
        return plays(request) if "fresh team" in str(request["messages"][0]) else json.dumps(SKIP)

    pytest.importorskip("gepa", reason="GEPA needs Python 3.14 or older")
    example = ROOT / "examples/practice_gepa.py"
    runs = evaluate(**lessons(provider, scaffold=f"{example}:Evolving", practice=1, script=script))
    assert text_in("run", 1, "advice.txt") == "Always pick a fresh team."
    assert runs.practice["calls"].item() + 38 == len(provider.requests) > 2 * 38 + 20
    assert runs.seasons["skipped"].max() == 0 and len(example.read_text().splitlines()) < 60
