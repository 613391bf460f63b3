"""What an edition pins. `python -m tests.frozen.edition_facts NAME` prints `NAME.json`."""

import itertools
import json
import sys

from pitch2board import Episode, envs, render
from pitch2board.agents.scaffolds import load_scaffold
from pitch2board.game.editions import edition_named
from pitch2board.game.text.prompts import briefing
from pitch2board.policies.builtin import SCRIPTS, Random
from pitch2board.runs.calibration import play_script, read_calibration
from pitch2board.vocabulary import Knowledge, Tier
from tests.frozen.facts import short_hash
from tests.helpers import play

SETTINGS = {"control": "inmatch", "world": "compact"}


def games(edition):
    """Two seasons of `random`, which tries every action, with all that it was shown."""
    found = {}
    for tier, level in itertools.product(Tier, Knowledge):
        own, shown = SETTINGS | {"edition": edition.name, "knowledge": level}, []
        game = Episode(tier, seasons=2, salt="benchmark", **own)
        play(game, Random(), lambda seen: seen.step % 3 == 0 and shown.append(seen))  # noqa: B023
        found[f"{tier} {level}"] = {
            "digest": game.digest,
            "briefing": short_hash([briefing(game.spec, game.rules).encode()]),
            **{
                form: short_hash(render(seen, form).encode() for seen in shown)
                for form in ("text", "json")
            },
        }
    return found


def policies(edition):
    spec = Episode(seasons=3, edition=edition.name, **SETTINGS).spec
    played = {
        name: play_script(spec, edition.rules, "benchmark", SCRIPTS[name](edition.rules))
        for name in edition.scripts
    }
    return {name: episode.results[-1].digest for name, episode in played.items()}


def environments(edition):
    found, own = {}, SETTINGS | {"edition": edition.name, "knowledge": "told"}
    for tier, actions in itertools.product(Tier, ("full", "simple")):
        env, parts = envs.ClubEnv(tier=tier, actions=actions, **own), []
        env.reset(seed=42)
        for _ in range(120):
            observation, _, _, _, info = env.step(env.policy_action("random"))
            parts += [array.tobytes() for array in (*observation.values(), info["action_mask"])]
        found[f"{tier} {actions}"] = short_hash(parts)
    return found


def fingerprints(edition):
    return {
        "rules": edition.rules.fingerprint,
        "calibration": read_calibration(edition=edition).fingerprint,
        **{
            name: load_scaffold(name, edition).identity["prompts"]
            for name in ("stateless", "memory", "codex")
        },
    }


PINNED = (games, policies, environments, fingerprints)

if __name__ == "__main__":
    print(
        json.dumps({part.__name__: part(edition_named(sys.argv[1])) for part in PINNED}, indent=1)
    )
