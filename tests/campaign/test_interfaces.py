"""A drill reaches the game through every interface."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from starlette.testclient import TestClient

from pitch2board import evaluate, verify
from pitch2board.agents.mcp_tools import GameTools, detailed_parameters
from pitch2board.apps.terminal import play_in_terminal
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.playing import GameSite
from pitch2board.apps.web.server import Access, application
from pitch2board.envs import ClubVectorEnv
from pitch2board.game.editions import CAMPAIGN
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.builtin import Planner
from pitch2board.runs.solo import Venue
from pitch2board.vocabulary import ObservationFormat, Tier
from tests.apps.web.pages import Tab
from tests.helpers import ONE_WORLD, episode, lines_of, make_env, play


def drills_of(agent):
    return [line["drill"]["name"] for line in lines_of("run", agent) if line.get("drill")]


@pytest.mark.parametrize("actions", ["full", "simple"])
@pytest.mark.parametrize("tier", ["coach", "manager"])
def test_tensors_can_follow_the_best_plan_and_a_vector_agrees(tier, actions):
    keywords = {"edition": "campaign", "tier": tier, "world": "compact", "actions": actions}
    vector, env, ended = ClubVectorEnv(2, **keywords), make_env(**keywords), False
    check_env(env, skip_render_check=True)
    vector.reset(seed=[1, 2])
    seen, _ = env.reset(seed=2)
    own = env.episode.observe().preparation
    assert seen["drills"].reshape(10, -1)[0, 3:8].tolist() == [
        change / 2 for change in own.drills["boxes"].values()
    ]
    assert seen["calendar"].reshape(76, -1)[2, 0] == pytest.approx(own.calendar[1].needs[0].worth)
    while not ended:
        many = vector.step(vector.policy_action("planner"))[0]
        seen, _, ended, _, _ = env.step(env.policy_action("planner"))
        assert all(np.array_equal(many[key][1], seen[key]) for key in seen)
    best = play(episode(edition="campaign", tier="coach", seed=2, scenario="rebuild"), Planner())
    assert env.episode.observe().preparation.season_worth == best.preparation.season_worth


@pytest.mark.parametrize("actions", ["full", "simple"])
def test_masked_actions_reach_every_drill_and_are_never_rejected(actions):
    env, drills = make_env(edition="campaign", tier="coach", actions=actions, seasons=3), set()
    env.reset(seed=1)
    env.action_space.seed(1)
    while not env.episode.done:
        assert env.step(env.sample_action())[4]["outcome"] != "rejected"
        drills.add(env.episode.observe().standing_plan.drill)
    assert len(drills) == 7


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_model_drills_on_the_foresight_track(provider, form):
    provider.script = lambda request: '{"action": "SetTactics", "params": {"drill": "Gates"}}'
    model = {"model": "openai/fake", "api_base": provider.url, "observation": form}
    evaluate("foresight", **model, **ONE_WORLD, out="run")
    assert drills_of("stateless") == ["gates"] * 38 and verify("run").difference is None
    system, turn = (message["content"] for message in provider.requests[0]["messages"])
    assert "# Drills" in system and "calendar" in turn.lower()


def test_an_mcp_client_is_told_of_the_drill_and_sets_it():
    referee = Referee(LocalGame(episode(edition="campaign", tier="coach"), "practice"))
    tools = GameTools(referee, {"briefing": CAMPAIGN.briefing, "retry": ""}, ObservationFormat.TEXT)
    assert "optional drill" in json.dumps(detailed_parameters(CAMPAIGN.action, Tier.COACH))
    assert "drill maze" in tools.call("act", {"action": "SetTactics", "drill": "maze"}).text


@pytest.mark.slow
def test_a_person_drills_in_the_terminal_and_the_browser(monkeypatch, capsys):
    venue = Venue(Path("run"), CAMPAIGN.rules, None, None)
    spec = episode(edition="campaign", tier="coach").spec
    typist, clicker = (AgentCard(label=x, kind="person", identity={}) for x in ("keys", "mouse"))
    typed = iter(["drill rondo", "drill ma", "go", "c", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    play_in_terminal(venue, typist, spec, 0)
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("unknown drill 'rondo'", "Calendar", "last drill"))
    with closing(GameSite(Games(venue, clicker, [spec]))) as site:
        tab = Tab("/", TestClient(application(site.routes(), Access(), True), "http://127.0.0.1"))
        assert (tab.fields["drill"], "Calendar" in tab.text) == ("boxes", True)
        tab.press("Plan", drill="maze").press("Plan")
    assert drills_of("keys") == drills_of("mouse") == ["maze", "maze"]
