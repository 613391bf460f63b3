import json
import os
import subprocess
import sys
from pathlib import Path

from pitch2board import Episode, load_rules
from pitch2board.policies.builtin import Greedy
from pitch2board.text.replies import read_object
from pitch2board.text.tables import render
from tests.fake_provider import move_for

ROOT = Path(__file__).resolve().parents[1]
ONE_WORLD = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": 1, "quiet": True}
ONE_WORLD_FLAGS = ("--tier", "coach", "--world", "compact", "--scenario", "title", "--seeds", "1")
ENV_IDS = [f"pitch2board/{tier}-v0" for tier in ("Coach", "Recruiter", "Manager")]
P2B = (sys.executable, "-m", "pitch2board")


def episode(**settings):
    return Episode(**{"world": "compact"} | settings)


def make_env(**keywords):
    from pitch2board.envs import ClubEnv

    return ClubEnv(**{"world": "compact"} | keywords)


def act(game, name, **params):
    return game.act({"action": name, "params": params or None})


def play(game, agent=None, until=lambda observation: False):
    """Play on, by default as the reference, and return the observation reached."""
    agent, observation = agent or Greedy(), game.observe()
    while not (observation.done or until(observation)):
        observation = game.act(agent.act(observation))
    return observation


def wait_for(game, until):
    observation = game.observe()
    while not until(observation):
        observation = act(game, "Continue")
    return observation


def world_of(game):
    """The hidden state, writable."""
    return game.simulation.games["world"][0]


def hidden_player(game, identifier):
    players = world_of(game).players
    return players[(players["number"] == int(identifier[1:])).argmax()]


def rules_with(**sections):
    values = load_rules().model_dump()
    for name, changes in sections.items():
        values[name] |= changes
    return type(load_rules()).model_validate(values)


def run(*command, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


def p2b(*arguments, **variables):
    return run(*P2B, *arguments, **variables)


def python(code, **variables):
    done = run(sys.executable, "-c", code, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def scripted_season(**settings):
    """`ONE_WORLD` as the fake model plays it: the episode, and each observation's text."""
    game = episode(
        **{"tier": "coach", "scenario": "title", "seed": 1, "salt": "benchmark"} | settings
    )
    shown = [render(game.observe())]
    while not game.done:
        shown.append(render(game.act(read_object(move_for(shown[-1])))))
    return game, shown


def started(*arguments, stdin=None, **variables):
    """`p2b` in the background, with its output on pipes."""
    return subprocess.Popen(
        [*P2B, *map(str, arguments)],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | variables,
    )


def lines_of(run, agent):
    (path,) = Path(run, "episodes").glob(f"{agent}*")
    return [json.loads(line) for line in path.read_text().splitlines()]
