"""What version 1 pins. `python -m tests.frozen.facts` prints it, as `v1.json` holds it."""

import hashlib
import inspect
import itertools
import json

import typer

import pitch2board
from pitch2board import Episode, analysis, envs, load_rules, render, training
from pitch2board.agents.cli.program import Program
from pitch2board.agents.models.provider import ModelSettings
from pitch2board.agents.scaffolds import load_scaffold
from pitch2board.analysis import plots
from pitch2board.apps.cli import app
from pitch2board.game.text.prompts import briefing
from pitch2board.policies.builtin import SCRIPTS, Expert, Greedy, Passive, Random
from pitch2board.runs.calibration import play_script, read_calibration
from pitch2board.runs.tracks import Track
from pitch2board.vocabulary import Control, Scenario, Tier
from tests.helpers import play


def short_hash(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def games():
    """Two seasons of `random`, which tries every action, with all that it was shown."""
    found = {}
    for tier, scenario, control in itertools.product(Tier, Scenario, Control):
        game, shown = Episode(tier, scenario, 42, 2, control, "compact", salt="benchmark"), []
        play(game, Random(), lambda seen: seen.step % 5 == 0 and shown.append(render(seen)))  # noqa: B023
        found[f"{tier} {scenario} {control}"] = {
            "digest": game.digest,
            "briefing": short_hash([briefing(game.spec, game.rules).encode()]),
            "observations": short_hash(map(str.encode, shown)),
        }
    return found


def policies():
    found = {}
    for agent in (Random, Passive, Greedy, Expert):
        play(game := Episode(control="inmatch", salt="benchmark"), agent())
        found[agent.__name__.lower()] = game.digest
    oracle = play_script(game.spec, game.rules, "benchmark", SCRIPTS["oracle"](game.rules))
    return found | {"oracle": oracle.results[0].digest}


def environments():
    found = {}
    for tier, actions in itertools.product(Tier, ("full", "simple")):
        settings = {"control": "inmatch", "world": "compact", "reward": "expected", "replays": 4}
        env, parts = envs.ClubEnv(tier=tier, actions=actions, **settings), []
        env.reset(seed=42)
        sizes = getattr(env.action_space, "nvec", None)
        for step in range(150):
            action = (
                step * 7 % env.action_space.n if sizes is None else step * (sizes + 6) // 5 % sizes
            )
            observation, reward, *_, info = env.step(action)
            parts += [values.tobytes() for values in (*observation.values(), info["action_mask"])]
            parts.append(f"{reward} {info['digest']}".encode())
        found[f"{tier} {actions}"] = short_hash(parts)
    return found


def fingerprints():
    names = ("stateless", "memory", "claude-code", "codex", "pi")
    return {name: load_scaffold(name).identity for name in names} | {
        "rules": load_rules().fingerprint,
        "calibration": read_calibration().fingerprint,
    }


def public_names():
    """Each with its parameters or fields. Later versions may only add to these."""

    def parts(thing):
        if hasattr(thing, "model_fields"):
            return list(thing.model_fields)
        own = [name for name in vars(thing) if name[0] != "_"] if inspect.isclass(thing) else []
        function = thing.__init__ if inspect.isclass(thing) else thing
        return [*(name for name in inspect.signature(function).parameters if name != "self"), *own]

    found = {
        f"{module.__name__}.{name}": parts(getattr(module, name))
        for module in (pitch2board, analysis, plots, envs, training)
        for name in module.__all__
    }
    commands = dict(typer.main.get_command(app).commands)
    commands |= {f"board {name}": own for name, own in commands["board"].commands.items()}
    for name, command in commands.items():
        found[f"p2b {name}"] = [option for each in command.params for option in each.opts]
    for table in (Track, ModelSettings, Program, type(envs.ClubEnv().options)):
        found[f"keys of {table.__name__}"] = parts(table)
    return found


PINNED = (games, policies, environments, fingerprints)

if __name__ == "__main__":
    print(json.dumps({part.__name__: part() for part in (*PINNED, public_names)}, indent=1))
