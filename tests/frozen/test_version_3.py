"""A failure here is a break of a release. See docs/versions.md before changing what is pinned."""

import json
import lzma
import pickle
import shutil
from pathlib import Path

import pytest

from pitch2board import InputError, estimate, evaluate, verify
from pitch2board.apps.board.folder import Board
from tests.apps.board.hosting import ByHand, served
from tests.fake_provider import move_for, plays, prompt_of, tool_calling
from tests.frozen import release_3, release_3_agents, release_3_pickles
from tests.frozen.comparing import comparable_with, lost_names, with_csv_parsed
from tests.helpers import lines_of, scripted_season

pytestmark = pytest.mark.slow

V3 = json.loads((release_3.HERE / "v3.json").read_text())
RUNS = pytest.mark.parametrize(
    ("stored", "play"),
    [(release_3.RUN, release_3.play_run), (release_3.ARENA, release_3.play_arena)],
    ids=["solo", "arena"],
)


def test_every_public_name_flag_and_key_is_still_there():
    then = json.loads((release_3.HERE / "v3-names.json").read_text())
    assert not lost_names(then, release_3.names())


@pytest.mark.parametrize("part", release_3.PINNED)
def test_play_prompts_and_rewards_are_those_of_version_3(part):
    assert part() == V3[part.__name__]


def test_the_arenas_tensors_are_those_of_version_3_and_its_pickle_plays_on():
    pytest.importorskip("pettingzoo")
    assert release_3.arena_environments() == V3["arena_environments"]
    env = pickle.loads(lzma.decompress(release_3.PICKLES.read_bytes()))
    assert release_3.stepped(env, 120) == V3["played_on"]


@RUNS
def test_a_version_3_run_opens_whole_verifies_and_resumes(stored, play, provider):
    run = shutil.copytree(stored, Path("run"))
    then, now = map(with_csv_parsed, (V3[stored.name]["figures"], release_3.figures(run)))
    assert comparable_with(then, now) == then
    found = verify(run)
    assert (found.difference, found.unfinished > 0) == (None, True)
    provider.script = plays
    resumed = release_3.digests(play(run, provider.url, seeds="1-2", max_cost=100))
    assert [resumed, len(provider.requests)] == V3[stored.name]["resumed"]


def test_a_version_3_board_builds_the_same_figures():
    then = V3["board"]["site"]
    assert comparable_with(then, release_3.site_data(release_3.BOARD)) == then


def test_an_attempt_at_a_version_3_board_plays_on():
    board = Board.open(shutil.copytree(release_3.BOARD, Path("board").absolute()))
    with served(board) as url:
        entrant = ByHand(board, url)
        entrant.http.headers["authorization"] = f"Bearer {V3['board']['token']}"
        assert entrant.apply().json()["id"] == V3["board"]["attempt"]
        assert len(entrant.position().json()["decisions"]) == release_3.MOVES_MADE
        entrant.finish()
        assert entrant.apply().json()["salt"]


def test_an_unfinished_episode_of_tools_resumes_and_pays_for_nothing_twice(provider):
    def calls_a_function(request):
        move = move_for(prompt_of(request))
        return tool_calling(request, (move["action"], move["params"]))

    provider.script, agent = calls_a_function, ("tools", "openai/fake", None)
    paid = sum(x["type"] == "call" for x in lines_of(release_3_agents.copied(), "tools"))
    seasons = evaluate(**release_3_agents.settings(agent, provider.url)).seasons
    row = seasons[seasons["scaffold"] == "tools"].iloc[0]
    assert (row["digest"], row["restarts"]) == (scripted_season()[0].digest, 0)
    assert len(provider.requests) == 38 - paid < 38


@pytest.mark.parametrize("agent", list(release_3_agents.AGENTS)[1:], ids=str)
def test_an_agent_cli_is_the_same_agent_unless_its_request_was_wrong(agent, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))  # where no CLI is installed
    release_3_agents.copied()
    given = release_3_agents.settings(agent, "http://127.0.0.1:1/v1")
    del given["quiet"], given["max_cost"]
    if release_3_agents.AGENTS[agent]:
        assert estimate(**given)[0].episodes == 1
        return
    with pytest.raises(InputError, match=r"--scaffold NEW=.* use pitch2board 3\.0\.0"):
        estimate(**given)
    assert estimate(**given | {"scaffold": f"new={agent[0]}"})[0].agent.startswith("new:")


@pytest.mark.parametrize("pickled_again", [False, True])
@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_an_episode_and_each_environment_of_version_3_play_on(edition, pickled_again):
    pytest.importorskip("pettingzoo")
    things = pickle.loads(lzma.decompress(release_3_pickles.PICKLES.read_bytes()))[edition]
    things = pickle.loads(pickle.dumps(things)) if pickled_again else things
    then = json.loads(release_3_pickles.PLAYED_ON.read_text())[edition]
    assert release_3_pickles.played_on(things) == then
