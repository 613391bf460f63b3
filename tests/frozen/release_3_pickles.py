"""Everything that version 3 could pickle, in each edition. It uses only documented names.

`python -m tests.frozen.release_3_pickles` wrote `v3-every.pickle.xz` and `v3-every.json`, with
version 3.
"""

import hashlib
import json
import lzma
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np

from pitch2board import Episode, render
from pitch2board.envs import arena_env
from pitch2board.policies.builtin import Expert

PICKLES = Path(__file__).parent / "v3-every.pickle.xz"
PLAYED_ON = Path(__file__).parent / "v3-every.json"
MANAGER = "pitch2board/Manager-v0"
REPLY = '{"action": "SetTactics", "params": {"play_style": "Counter"}, "notebook": "Go on."}'


def hashed(things):
    with np.printoptions(threshold=1_000_000):
        return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def in_progress(edition):
    world = {"edition": edition, "world": "compact", "scenario": "rebuild", "control": "inmatch"}
    episode, agent = Episode(**world), Expert()
    while episode.observe().step < 40 or not episode.observe().live_match:
        episode.act(agent.act(episode.observe()))
    things = {
        "episode": (episode, agent, episode.observe()),
        "unused": gym.make(MANAGER, **world),
        "tensors": gym.make(MANAGER, reward="expected", replays=2, render_mode="ansi", **world),
        "text": gym.make(MANAGER, interface="text", scaffold="memory", **world),
        "vector": gym.make_vec(MANAGER, 2, actions="simple", **world),
        "arena": arena_env(seats=2, **world),
    }
    for name in ("tensors", "text", "vector", "arena"):
        things[name].reset(seed=42)
        play(name, things[name], 25)
    things["text"].step("No idea.")  # so that a second try is due
    return things


def play(name, thing, steps):
    """What the next steps return."""
    if name == "episode":
        episode, agent, seen = thing
        return [render(seen := episode.act(agent.act(seen)), "json") for _ in range(steps)]
    if name == "unused":
        return [thing.reset(seed=1), *play("tensors", thing, steps)]
    if name == "text":
        return [thing.step(REPLY if step % 5 else "No idea.") for step in range(steps)]
    if name == "arena":
        return [
            thing.step({seat: thing.policy_action(seat, "greedy") for seat in thing.agents})
            for _ in range(steps)
        ]
    return [thing.step(thing.unwrapped.policy_action("greedy")) for _ in range(steps)]


def played_on(things):
    """A hash of each thing's next steps and, for an environment, of the world that comes next."""
    found = {name: hashed(play(name, thing, 30)) for name, thing in things.items()}
    resets = {name: hashed(things[name].reset()) for name in things if name != "episode"}
    return {"steps": found, "resets": resets}


if __name__ == "__main__":
    begun = {edition: in_progress(edition) for edition in ("classic", "fog")}
    PICKLES.write_bytes(lzma.compress(pickle.dumps(begun)))
    results = {edition: played_on(things) for edition, things in begun.items()}
    PLAYED_ON.write_text(json.dumps(results, indent=1) + "\n")
