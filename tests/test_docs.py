"""The docs' snippets run as they are. Those that cannot run here are fenced as `py`."""

import os
import re
import shlex
from pathlib import Path

import pytest

from pitch2board import evaluate
from pitch2board.sim.jit.code_cache import cache_root
from tests.fake_provider import continues
from tests.helpers import P2B, ROOT, p2b, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
@pytest.mark.slow
def test_python_snippets_run(page):
    if page.name == "run-format.md":
        evaluate(policy="passive", tier="coach", world="compact", seeds=1, out="runs/mine")
    # An MCP client clears its server's variables, and without these all would be compiled anew.
    kept = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    kept["NUMBA_CACHE_DIR"] = str(cache_root())
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in kept.items())
    Path("p2b").write_text(f'#!/bin/sh\n{variables} exec {shlex.join(P2B)} "$@"')
    Path("p2b").chmod(0o755)
    path = f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"
    output = python("\n".join(blocks(page, "python")), PATH=path)
    assert output or list(Path().glob("*.pdf"))


def test_the_readmes_commands_run_and_print_what_it_shows(provider):
    provider.script = continues
    Path("mine.py").write_text(blocks(PAGES[0], "py")[0])
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("p2b ")]
    commands = [command for command in commands if not {"serve", "view"} & set(command)]
    demo = re.findall(r"@\$\(BIN\)/p2b ([^>\n]*)", (ROOT / "Makefile").read_text())
    commands = [*map(str.split, demo), *commands]
    smaller = [
        "--api-base",
        provider.url,
        "--seeds",
        "1",
        "--scenario",
        "title",
        "--world",
        "compact",
    ]
    extras = {"--model": smaller, "arena": ["--scenario", "title"]}
    extras["demo"] = ["--policy", "planner,planner-4"]  # the rows that the README shows
    runs = [p2b(*own, *(x for word in own for x in extras.get(word, ()))) for own in commands]
    assert [done.returncode for done in runs] == [0] * 11, [done.stderr for done in runs]
    samples = re.findall(r"^```\n([A-Z].*?)^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL)
    *shown, printed = (re.sub(r"[\s─]+", " ", text) for text in (*samples, runs[2].stdout))
    assert [text in printed for text in shown] == [True, True]
    assert "stateless:openai/gpt-5.5" in Path("report.html").read_text()


def test_the_first_loop_plays_a_season():
    assert "points, position" in python((ROOT / "examples/first_loop.py").read_text())


def test_links_lead_somewhere():
    pattern = r"\]\((?!http)([^)#]*)#?([^)]*)\)"
    links = [(page, *link) for page in PAGES for link in re.findall(pattern, page.read_text())]
    assert any(anchor for *_, anchor in links)
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), (page.name, file)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w-]", "", words.lower().replace(" ", "-")) for words in headings]
            assert anchor in slugs, page.name
