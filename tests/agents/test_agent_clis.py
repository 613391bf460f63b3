import itertools
import json
import math
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from pitch2board import InputError, UnfinishedError, evaluate, load_rules
from pitch2board.agents.cli import launcher
from pitch2board.agents.cli.meters import MeterName
from pitch2board.agents.scaffolds import load_scaffold
from pitch2board.analysis import load
from pitch2board.apps.board.folder import invite
from pitch2board.apps.board.wire import unpacked_view
from pitch2board.game.text.prompts import briefing
from tests.agents.short_seasons import digest_after
from tests.apps.board.hosting import new_board, served
from tests.helpers import (
    ONE_WORLD,
    ONE_WORLD_FLAGS,
    ROOT,
    lines_of,
    needs_sandbox,
    scripted_season,
    started,
)

pytestmark = pytest.mark.slow

KEY = "sk-dummy-0123456789"


@pytest.fixture(autouse=True)
def apart_from_this_machine(tmp_path, monkeypatch):
    """No real agent CLI is on this PATH."""
    for folder in ("bin", "temporary"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/sleep").symlink_to("/bin/sleep")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("UNRELATED", "not for the agent")


def write_scaffold(habit, sandbox=False):
    """A sandbox takes a second to build, and would kill the helpers that the launcher should."""
    command = [sys.executable, str(ROOT / "tests/stand_in_cli.py"), habit]
    command += ["{{ url }}", "{{ session }}", "{{ prompt }}"]
    Path("mine.toml").write_text(f"""
        kind = "cli"
        [cli]
        command = {json.dumps(command)}
        sandbox = {json.dumps(sandbox)}
        env = {{ CLUB_TOKEN = "{{{{ token }}}}", MY_KEY = "{{{{ key }}}}" }}
    """)


def season(habit, sandbox=False, **settings):
    write_scaffold(habit, sandbox)
    own = {"scaffold": "mine.toml", "model": "openai/fake", "out": "run"}
    return evaluate(**ONE_WORLD | own | settings).seasons.iloc[0]


def transcripts():
    return sorted(Path("run").glob("transcripts/*/*"))


def printed(key):
    lines = [line for path in transcripts() for line in path.read_text().splitlines()]
    return [json.loads(line)[key] for line in lines if line.startswith(f'{{"{key}"')]


def still_running():
    """The stand-in and its helpers, which have other ids inside the sandbox than here."""
    folder = str(Path("temporary").resolve())
    return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(folder)]


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


def test_a_cli_plays_in_the_fog_over_mcp():
    row = season("plays", edition="fog", knowledge="kept")
    assert row["digest"] == scripted_season(edition="fog")[0].digest
    assert (row["knowledge"], row["acted"]) == ("kept", 38)


@needs_sandbox
def test_a_cli_plays_the_same_game_and_sees_nothing_that_it_should_not():
    row = season("plays", sandbox=True, seeds=987654321, salt="my private salt", price="2,10")
    game, shown = scripted_season(seed=987654321, salt="my private salt")
    assert (row["agent"], row["digest"], row["launches"]) == ("mine:openai/fake", game.digest, 1)
    assert (row["calls"], row["input_tokens"], row["output_tokens"]) == (38, 38_000, 380)
    assert row["cost_usd"] == pytest.approx(38 * 2100 / 1e6)
    assert printed("result") == shown[1:]
    (seen,) = printed("seen")
    assert seen["argv"][-1].startswith(briefing(game.spec, load_rules()))
    assert (seen["files"], seen["env"]["MY_KEY"]) == ([], "[OPENAI_API_KEY]")
    for hidden in ("987654321", "my private salt", "UNRELATED", str(Path("run").absolute())):
        assert hidden not in json.dumps(seen)
    wait_until(lambda: not still_running())
    assert not any(Path("temporary").iterdir())


def test_with_no_continuity_each_launch_is_new_and_sees_and_takes_one_decision(ask_only):
    ask_only(3)
    write_scaffold("plays on")
    Path("fresh.toml").write_text('extends = "mine.toml"\ncli.continuity = false')
    row = evaluate(scaffold="fresh.toml", model="openai/fake", out="run", **ONE_WORLD).seasons.iloc[
        0
    ]
    assert (row["digest"], row["launches"]) == (digest_after(3), 3)
    assert [seen["resumed"] for seen in printed("seen")] == [False] * 3
    assert all("takes one decision" in seen["argv"][-1] for seen in printed("seen"))
    assert all("Stop here" in result for result in printed("result")[:-1])
    assert not any(Path("temporary").iterdir())


def test_continuity_alone_leaves_a_bundled_cli_as_it_is_shipped():
    Path("off.toml").write_text('extends = "pi"\ncli.Continuity = false')
    Path("on.toml").write_text('extends = "pi-fresh"\ncli.continuity = true')
    off, on, fresh, usual = map(load_scaffold, ("off.toml", "on.toml", "pi-fresh", "pi"))
    assert off.identity == fresh.identity != usual.identity == on.identity
    assert off.is_shipped


@pytest.mark.parametrize("habit", ["stops", pytest.param("dies", marks=needs_sandbox), "hangs"])
def test_one_that_stops_early_is_launched_again_in_its_conversation(habit, clock):
    if habit == "hangs":
        clock.is_racing = lambda: (len(transcripts()), len(printed("result"))) == (1, 20)
    row = season(habit, sandbox=habit == "dies")
    assert (row["digest"], row["calls"]) == (scripted_season()[0].digest, 38)
    first, second = printed("seen")[0], printed("seen")[-1]
    assert (first["resumed"], second["resumed"]) == (False, True)
    assert second["argv"][-1].startswith("The episode is not over.")
    wait_until(lambda: not still_running())


@pytest.mark.parametrize("habit", ["idle", "loops"])
def test_one_that_makes_no_progress_is_given_up_unscored(habit):
    with pytest.raises(UnfinishedError) as caught:
        season(habit)
    assert "took no decision in 3 launches" in caught.value.failures[0].message
    row = load("run").seasons.iloc[0]
    assert (row["launches"], row["decisions"]) == (launcher.FRUITLESS_LAUNCHES, 0)


def test_one_that_cannot_reach_the_server_is_a_fault_of_the_set_up():
    with pytest.raises(InputError, match=r"never reached .* no route to the server"):
        season("deaf")
    assert list(load("run").agents) == ["greedy"]


@needs_sandbox
def test_a_killed_runner_takes_its_cli_with_it_and_a_resume_counts_what_that_spent():
    write_scaffold("hangs", sandbox=True)
    agent = ("--scaffold", "mine.toml", "--model", "openai/fake", "--out", "run")
    with started("evaluate", *agent, *ONE_WORLD_FLAGS) as process:
        wait_until(lambda: len(printed("result")) == 20)
        assert len(still_running()) >= 3
        process.kill()
    wait_until(lambda: not still_running())
    with pytest.raises(UnfinishedError, match=r"\$20.00 has been spent"):
        season("hangs", sandbox=True, price="1000,0", max_cost=15)
    row = season("hangs", sandbox=True, max_cost=math.inf)
    assert (row["digest"], row["input_tokens"]) == (scripted_season()[0].digest, 38_000)
    assert [line["calls"] for line in lines_of("run", "mine") if "calls" in line] == [20, 18]
    assert printed("seen")[1]["resumed"]


def test_an_outage_never_costs_a_conversation(monkeypatch):
    monkeypatch.setattr(launcher, "_PAUSE_SECONDS", 0)
    with pytest.raises(UnfinishedError):
        season("loses its provider")
    assert [seen["resumed"] for seen in printed("seen")] == [False, True, True, True]


@needs_sandbox
def test_the_example_plays_but_cannot_be_edited_or_capped_unnoticed():
    Path("bin/python3").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"')
    Path("bin/python3").chmod(0o755)
    shutil.copytree(ROOT / "examples", "examples")
    settings = ONE_WORLD | {"scaffold": "examples/cli_agent.toml", "model": "none"}
    with pytest.raises(InputError, match="reports no usage"):
        evaluate(max_cost=1, price="1,1", **settings)
    row = evaluate(**settings).seasons.iloc[0]
    assert (row["finished"], row["skipped"], math.isnan(row["cost_usd"])) == (True, 38, True)
    with Path("examples/cli_agent.py").open("a") as source:
        source.write("# another agent")
    with pytest.raises(InputError, match="differs in its source"):
        evaluate(**settings)


@needs_sandbox
def test_a_mistyped_name_in_a_template_is_refused_with_the_names():
    Path("mine.toml").write_text('kind = "cli"\ncli.command = ["sleep", "{{ server }}"]')
    with pytest.raises(InputError, match=r"'server' is undefined; the names are .*url"):
        evaluate(scaffold="mine.toml", model="none", **ONE_WORLD)


def test_a_cap_stops_a_cli_that_counts_as_it_goes():
    with pytest.raises(UnfinishedError, match="raise --max-cost"):
        season("hangs", price="1000,0", max_cost=19.5)
    assert load("run").seasons["cost_usd"].sum() == pytest.approx(20)


@pytest.mark.parametrize(
    ("settings", "version", "message"),
    [
        ({"scaffold": "codex"}, None, "codex, which is not found; to install it: npm install"),
        ({"scaffold": "pi"}, "0.74.2", r"pi is 0.74.2, and must be 1.10.0 or later; .*Node"),
        ({"scaffold": "pi", "observation": "json"}, "1.10.0", "would cut json observations"),
        ({"scaffold": "claude-code"}, "9.0", "cannot use openai/x: it speaks only to anthropic"),
        ({"scaffold": "claude-code", "model": "anthropic/x"}, "9.0", "set ANTHROPIC_API_KEY"),
        (
            {"scaffold": "codex", "models": {"openai/x": {"params": {"seed": 1}}}},
            "9.0",
            "pass seed",
        ),
    ],
)
def test_a_bad_set_up_is_refused_before_anything_is_written(settings, version, message):
    for name in ("claude", "codex", "pi") if version else ():
        Path("bin", name).write_text(f"#!/bin/sh\necho {name} {version}")
        Path("bin", name).chmod(0o755)
    with pytest.raises(InputError, match=message):
        evaluate(**ONE_WORLD | {"model": "openai/x"} | settings)
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", list(MeterName))
def test_a_meter_passes_over_chatter_but_not_over_an_event_of_another_shape(name):
    meter = name.new_meter()
    for line in ("Starting...", "[1]", "7", '{"note": 1}'):
        meter.read(line)
    assert meter.misread is None
    for kind in ("stream_event", "token_usage_record", "message_end"):
        meter.read(f'{{"type": "{kind}", "usage": 3}}')
    assert (meter.calls, "Error" in meter.misread) == ([], True)


def test_one_can_enter_a_board(monkeypatch):
    def slowly(view):
        """Make the launcher look at the game while a move is half applied."""
        time.sleep(0.05 if next(moves) < 10 else 0)
        return unpacked_view(view)

    moves = itertools.count()
    monkeypatch.setattr("pitch2board.apps.board.client.unpacked_view", slowly)
    write_scaffold("plays")
    monkeypatch.setenv("P2B_TOKEN", invite(board := new_board(seeds=1), "Lab", 1))
    with served(board) as url:
        runs = evaluate(scaffold="mine.toml", model="openai/fake", board=url, out="run", quiet=True)
    assert list(runs.seasons["decisions"]) == [38, 38]
    assert list(Path("run").glob("transcripts/*/*"))
