import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pitch2board import Episode, load_rules
from pitch2board.game.text.prompts import render
from pitch2board.game.text.replies import read_object
from pitch2board.policies.builtin import Greedy
from tests.fake_provider import move_for
from tests.forks import Fork

ROOT = Path(__file__).resolve().parents[1]
ONE_WORLD = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": 1, "quiet": True}
ONE_WORLD_FLAGS = ("--tier", "coach", "--world", "compact", "--scenario", "title", "--seeds", "1")
ENV_IDS = [f"pitch2board/{tier}-v0" for tier in ("Coach", "Recruiter", "Manager")]
P2B = (sys.executable, "-m", "pitch2board")
# Not the package's own check, or a fault that broke the sandbox would skip its tests.
needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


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
    """Run a program in a fresh process."""
    environment = os.environ | variables
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def forked(*arguments, limits=None, **variables):
    """Python in the background, with the package loaded and the streams on pipes."""
    return Fork(list(map(str, arguments)), os.environ | variables, limits or {})


def started(*arguments, **options):
    return forked(*P2B[1:], *arguments, **options)


def started_afresh(*arguments, **options):
    """Like `started`, in a new interpreter: for tests of how the command starts or exits."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*P2B, *map(str, arguments)], **pipes | options)


def finished(process, typed=""):
    with process:
        printed = process.communicate(typed)
    return subprocess.CompletedProcess((), process.returncode, *printed)


def p2b(*arguments, **options):
    return finished(started(*arguments, **options))


def python(code, **variables):
    """What `code` prints, with the package and its libraries already imported."""
    return _output_of(finished(forked("-c", code, **variables)))


def fresh_python(code, **variables):
    return _output_of(run(sys.executable, "-c", code, **variables))


def _output_of(done):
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


def lines_of(run, agent):
    (path,) = Path(run, "episodes").glob(f"{agent}*")
    return [json.loads(line) for line in path.read_text().splitlines()]
