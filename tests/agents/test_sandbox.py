"""A user's CLI sees the game, and nothing else that would tell it of the world or of a key."""

import json
import os
import sys
import venv
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, analysis, arena, evaluate
from pitch2board.apps.board.folder import invite
from pitch2board.reports import methods_paragraph, report
from tests.agents.own_classes import Plain, turn
from tests.agents.test_classes import settings
from tests.agents.test_endpoint import CLI, cli_file
from tests.apps.board.hosting import new_board, served
from tests.fake_provider import Raw, continues
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, ROOT, needs_sandbox, p2b

pytestmark = pytest.mark.slow

KEY, SALT = "sk-dummy-0123456789", "a private salt"
# A stand-in that looks for what this test has laid out, says what it found, and then plays.
LOOKS = """
import glob, importlib.util, json, os, socket, sys

def text_of(path):
    try:
        return open(path, errors="replace").read()
    except OSError:
        return ""

def attempt(action):
    try:
        action()
        return True
    except OSError:
        return False

given = json.loads(os.environ["LAID_OUT"])
own = [f"/proc/{os.getppid()}/{name}" for name in ("environ", "cmdline")]
near = glob.glob(given["folder"] + "/**", recursive=True, include_hidden=True)
texts = "".join(map(text_of, own + near))
print(json.dumps({"found": {
    "salt": "private" + " salt" in texts,
    "key": "sk-dummy" + "-0123" in texts,
    "run": any("episodes" in path for path in near),
    "package": bool(importlib.util.find_spec("pitch2board")) or os.path.exists(given["package"]),
    "provider": attempt(lambda: socket.create_connection(("127.0.0.1", given["port"])).close()),
    "written": attempt(lambda: open(given["folder"] + "/lessons.txt", "w").close()),
    "own file": bool(text_of(given["folder"] + "/notes.txt")),
    "listed": bool(text_of(given["listed"])),
}}))
"""


@pytest.fixture(autouse=True)
def only_our_python(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))


def looked(provider, tmp_path_factory, more=""):
    listed = tmp_path_factory.mktemp("elsewhere") / "weights.txt"
    listed.write_text("weights")
    Path("notes.txt").write_text("notes")
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}")
    laid_out = {"folder": str(Path.cwd()), "package": str(ROOT / "pitch2board/__init__.py")}
    laid_out |= {"port": provider.server_port, "listed": str(listed)}
    evaluate(policy="oracle", out="runs/earlier", salt=SALT, **ONE_WORLD)
    cli_file(more=f'pass_env = ["LAID_OUT"]\npaths = [{json.dumps(str(listed))}]\n{more}')
    Path("agent.py").write_text(LOOKS + CLI)
    Path("models.toml").write_text('[models.small]\nmodel = "openai/small"')
    agent = ("--scaffold", "mine.toml", "--model", "openai/big", "--models", "models.toml")
    agent += ("--api-base", provider.url, "--policy", "oracle", "--out", "run")
    secrets = {"P2B_SALT": SALT, "OPENAI_API_KEY": KEY, "LAID_OUT": json.dumps(laid_out)}
    done = p2b("evaluate", *agent, *ONE_WORLD_FLAGS, **secrets)
    assert done.returncode == 0, done.stderr
    first = next(Path("run").glob("transcripts/*/*.jsonl")).read_text().splitlines()[0]
    return {name for name, is_found in json.loads(first)["found"].items() if is_found}, done.stdout


@needs_sandbox
def test_it_finds_neither_the_run_nor_the_salt_the_key_or_the_package(provider, tmp_path_factory):
    found, printed = looked(provider, tmp_path_factory)
    assert (found, "sandbox" in printed) == ({"own file", "listed"}, False)
    assert len(provider.requests) == 2 * 38


def test_with_no_sandbox_it_finds_them_and_its_score_is_marked(provider, tmp_path_factory):
    found, printed = looked(provider, tmp_path_factory, "sandbox = false")
    assert found >= {"key", "run", "package", "provider", "written"}
    runs = analysis.load("run")
    assert all("(unsandboxed)" in text for text in (printed, report(runs, "html")))
    assert "(unsandboxed)" in methods_paragraph(runs)
    rows = json.loads(report(runs, "json"))["summary"]
    assert [row["agent"] for row in rows if row["unsandboxed"]] == ["mine:openai/big"]


@needs_sandbox
def test_a_query_runs_in_it_too_and_the_salt_is_never_passed_on(provider):
    query = json.dumps([sys.executable, "-c", "import pitch2board; print(1)"])
    with pytest.raises(UnfinishedError) as caught:
        evaluate(**settings(provider, cli_file(more=f"queries.own = {query}")))
    assert "No module named 'pitch2board'" in caught.value.failures[0].message
    with pytest.raises(InputError, match="never given P2B_SALT"):
        evaluate(**settings(provider, cli_file(more='pass_env = ["P2B_SALT"]')))


def test_where_there_is_no_sandbox_the_file_must_say_so(provider, monkeypatch):
    monkeypatch.setattr("pitch2board.agents.cli.driver.why_unavailable", lambda: "it needs Linux")
    with pytest.raises(InputError, match=r"it needs Linux; .* sandbox = false"):
        evaluate(**settings(provider, cli_file()))
    assert not Path("run").exists()


@pytest.mark.parametrize("where", ["solo", "arena", "board"])
@needs_sandbox
def test_the_example_plays_in_it(where, monkeypatch):
    agent = {"scaffold": str(ROOT / "examples/cli_agent.toml"), "model": "none", "out": "run"}
    if where == "board":
        monkeypatch.setenv("P2B_TOKEN", invite(board := new_board(seeds=1), "Lab", 1))
        with served(board) as url:
            runs = evaluate(board=url, quiet=True, **agent)
    else:
        runs = (evaluate if where == "solo" else arena)(policy="expert", **agent, **ONE_WORLD)
    (row,) = (row for row in analysis.summary(runs) if row["scaffold"] == "cli_agent")
    assert (row["complete"], row["unsandboxed"], row["without_model"]) == (True, False, False)
    assert row["rank"] and row["skipped"] == row["decisions"] >= 38


UNTIDY = {
    "bot/run.sh": '#!/bin/sh\nD=${0%/*}; exec python3 "$D/main.py" "$@"',
    "bot/main.py": f"import logging, util\nlogging.basicConfig(filename='out.txt')\n{CLI}",
    "bot/util.py": "H = ''; OWN = (H, 'prompts', 'turn.txt'), f'{H}/system.md', 'trace.json'",
    **dict.fromkeys(["bot/prompts/turn.txt", "bot/system.md", "data/book.json"], "Play."),
    **dict.fromkeys(["bot/out.txt", "bot/unused.txt", "bot/trace.json"], "No part of it."),
}


@needs_sandbox
def test_an_edit_on_the_line_of_the_tools_timeout_is_refused(provider, ask_only):
    ask_only(1)
    toml = Path(cli_file(more='files = { "own.txt" = "calm {{ tool_timeout }}" }'))
    evaluate(**(given := settings(provider, str(toml))))
    toml.write_text(toml.read_text().replace("calm", "bold"))
    with pytest.raises(InputError, match="differs in its"):
        evaluate(**given)


@needs_sandbox
def test_an_edit_to_what_its_scripts_import_or_name_is_refused(provider, ask_only):
    ask_only(1)
    more = 'paths = "../data/book.json"\ncaches = "trace.json"'
    toml = Path(cli_file(more=more)).read_text().replace(f'"{sys.executable}", ', "")
    for name, text in (UNTIDY | {"bot/mine.toml": toml.replace("agent.py", "run.sh")}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("bot/run.sh").chmod(0o755)
    evaluate(**(given := settings(provider, "bot/mine.toml")))
    for name, text in list(UNTIDY.items())[1:]:
        Path(name).write_text(f"{text} ")
        if text == "No part of it.":
            evaluate(**given)
        else:
            with pytest.raises(InputError, match=rf"differs in its file \S*{Path(name).name};"):
                evaluate(**given)
        Path(name).write_text(text)


@needs_sandbox
def test_it_has_the_virtual_environment_and_the_links_in_its_folder(provider, ask_only):
    ask_only(1)
    venv.create("bot/.venv", symlinks=True)
    next(Path("bot/.venv").glob("lib/*/site-packages")).joinpath("installed.py").touch()
    toml = Path(cli_file()).read_text().replace(f'"{sys.executable}", ', "")
    Path("bot/mine.toml").write_text(toml.replace("agent.py", "run.sh"))
    Path("bot/run.sh").write_text('#!/bin/sh\nD=${0%/*}; exec $D/.venv/bin/python $D/main.py "$@"')
    Path("bot/run.sh").chmod(0o755)
    Path("bot/main.py").write_text(f"import helper, installed\n{CLI}")
    Path("common.py").touch()
    Path("bot/helper.py").symlink_to("../common.py")
    runs = evaluate(**settings(provider, "bot/mine.toml"))
    assert set(runs.agents["mine:big"].depends_on) == {"main.py", "helper.py"}


@needs_sandbox
def test_one_that_writes_beside_itself_is_told_where_it_may(provider):
    cli_file()
    Path("agent.py").write_text(f"open(__file__ + '.log', 'a')\n{CLI}")
    with pytest.raises(InputError, match=r"could not start: .*Read-only.* only to its home"):
        evaluate(**settings(provider, "mine.toml"))


class WithItsOwnKey(Plain):
    def act(self, observation):
        token = os.environ["OWN"]
        own = {"extra_headers": {"Authorization": f"Bearer {token}", "X-Pass": token[::-1]}}
        own["extra_body"] = {"api_key": token.upper()}
        return self.context.llm(turn(observation), **own).choices[0].message.content


def test_a_key_in_a_calls_arguments_is_sent_and_stored_nowhere(
    provider, monkeypatch, no_back_off, ask_only
):
    ask_only(2)
    monkeypatch.setenv("OWN", token := "dummy-of-my-own")
    failures = [Raw(500, {"error": {"message": f"I do not like {token}"}})]
    provider.script = lambda request: failures.pop() if failures else continues(request)
    runs = evaluate(**settings(provider, WithItsOwnKey))
    assert provider.requests[-1]["headers"]["authorization"] == f"Bearer {token}"
    stored = "".join(path.read_text() for path in Path("run").rglob("*.json*")).lower()
    assert "i do not like [authorization]" in stored
    for text in (stored, report(runs, "html").lower()):
        assert token not in text and token[::-1] not in text


@pytest.mark.parametrize("apart", [False, True])
def test_the_methods_count_a_studys_participants_and_no_document_names_them(apart):
    text = methods_paragraph(
        runs := analysis.load(ROOT / "tests/frozen/run-v2", participants=apart)
    )
    assert "2 human participants" in text
    assert "human:" not in text
    if not apart:
        documents = (report(runs, form) for form in ("table", "markdown", "latex", "html", "json"))
        assert not any("human:" in document for document in documents)
