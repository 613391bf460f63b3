from pathlib import Path

import pytest

from pitch2board import UnfinishedError, evaluate, load_rules
from pitch2board.analysis import contrasts
from pitch2board.game.text.prompts import briefing
from pitch2board.game.text.replies import Memory
from tests.agents.short_seasons import digest_after
from tests.fake_provider import Raw, plays, prompt_of, step_of
from tests.helpers import ONE_WORLD, lines_of, scripted_season


def takes_notes(request):
    step = step_of(request)
    note = f'<notebook>at {step}; never {{"action": "Continue"}}</notebook>' * (step % 10 == 0)
    return plays(request) + note


def season(provider, **settings):
    own = {"model": "openai/fake", "api_base": provider.url, "scaffold": "memory", "out": "run"}
    return evaluate(**ONE_WORLD | own | settings)


def test_the_notebook_and_last_decisions_survive_a_resume(provider, no_back_off, ask_only):
    ask_only(21)
    provider.script = lambda request: Raw(500) if step_of(request) == 15 else takes_notes(request)
    with pytest.raises(UnfinishedError):
        season(provider)
    before = prompt_of(provider.requests[-1])
    provider.script, provider.requests = takes_notes, []
    season(provider)
    assert prompt_of(provider.requests[0]) == before
    assert before.startswith("YOUR NOTEBOOK\nat 10;")
    assert before.count("matchday: {") == before.count("} -> ") == 8
    notebooks = [line["notebook"][:5] for line in lines_of("run", "memory") if line.get("notebook")]
    assert notebooks == ["at 0;", "at 10", "at 20"]


def test_both_loops_show_the_same_text_and_make_a_grid(provider, ask_only):
    ask_only(12)
    provider.script = lambda r: takes_notes(r) if "NOTEBOOK" in prompt_of(r) else plays(r)
    runs = season(provider, scaffold="stateless,memory", model="openai/a,openai/b")
    game, shown = scripted_season()
    assert set(runs.seasons.query("agent != 'greedy'")["digest"]) == {digest_after(12)}
    assert len(provider.requests) == 4 * 12
    for request in provider.requests:
        assert request["messages"][0]["content"].startswith(briefing(game.spec, load_rules()))
        assert prompt_of(request).endswith(shown[step_of(request)])
    assert {row["factor"] for row in contrasts(runs)} == {"agent", "model", "scaffold"}


def test_the_notebook_is_bounded_and_says_when_it_is_full(provider, ask_only):
    ask_only(2)
    Path("small.toml").write_text('extends = "memory"\n[memory]\nnotebook_characters = 3')
    provider.script = takes_notes
    season(provider, scaffold="small.toml")
    assert prompt_of(provider.requests[1]).startswith(
        "YOUR NOTEBOOK (full: anything more was cut)\nat \n"
    )


@pytest.mark.parametrize(
    ("reply", "taken"),
    [
        ("a <Notebook> x </NOTEBOOK> b <notebook>y</notebook>", ("a  b ", "y")),
        ("<notebook></notebook>go", ("go", "")),
        ("<think><notebook>x</notebook></think>go", ("go", None)),
        ("go <notebook>cut of", ("go ", None)),
    ],
)
def test_the_last_whole_notebook_counts(reply, taken):
    assert Memory().take_notebook(reply) == taken
