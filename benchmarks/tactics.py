"""Checks that no tactic dominates, by trying every style and formation in `greedy`'s fixtures."""

from itertools import product
from typing import Any

import numpy as np

from benchmarks.harness import SALT, in_parallel, show
from pitch2board import Episode
from pitch2board.game.agent import greedy_command
from pitch2board.policies.expert import ExpertScript
from pitch2board.sim.engine.football import FORMATION_COUNT, ROUNDS, STYLE_COUNT
from pitch2board.sim.jit.records import as_array
from pitch2board.sim.seat import luck
from pitch2board.vocabulary import Formation, PlayStyle, Scenario

REPLAYS = 256
EVERY = 4  # rounds
_OTHER_KEYS = 1


def fixtures(scenario: str, seed: int, replays: int = REPLAYS) -> list[dict[str, Any]]:
    """Play a season as `greedy`, and return the expected points of other plans in sampled matches.

    Each row covers `greedy`'s plan, the expert's, and every style and formation with the eleven
    that `greedy` would pick. The best style is chosen on one set of replays and scored on another.
    """
    episode = Episode("coach", scenario, seed, world="compact", salt=SALT)
    simulation, found = episode.simulation, []

    def worth(commands: Any, other_keys: bool = False) -> float:
        twin = simulation.having_taken(commands)
        as_array(twin.games)["seat"]["match"]["key"] ^= _OTHER_KEYS * other_keys
        return luck.match_worth(twin.games, replays)

    for played in range(ROUNDS):
        own = greedy_command(simulation.view())
        if played % EVERY == EVERY - 1:
            grid, choosing = np.zeros((STYLE_COUNT, FORMATION_COUNT)), np.zeros(STYLE_COUNT)
            for style, formation in product(range(STYLE_COUNT), range(FORMATION_COUNT)):
                views = simulation.view()
                views[0].first_formation = formation
                commands = greedy_command(views)
                commands[0].style = style
                grid[style, formation] = worth(commands)
                if formation == own[0].formation:
                    choosing[style] = worth(commands, other_keys=True)
            best = int(choosing.argmax())
            found.append(
                {"grid": grid, "best": best, "reply": grid[best, own[0].formation]}
                | {"greedy": worth(own), "expert": worth(ExpertScript(episode.rules)(simulation))}
            )
        simulation.step(own)
    return found


def main(seeds: int = 8) -> None:
    worlds = in_parallel(lambda cell: fixtures(*cell), product(Scenario, range(seeds)))
    rows = [row for world in worlds for row in world]
    base = np.mean([row["greedy"] for row in rows])
    gains = {
        k: ROUNDS * (np.mean([row[k] for row in rows], axis=0) - base)
        for k in ("grid", "reply", "expert")
    }
    shares = np.bincount([row["best"] for row in rows], minlength=STYLE_COUNT) / len(rows)
    style, formation = np.unravel_index(gains["grid"].argmax(), gains["grid"].shape)
    fixed = gains["grid"][style, formation]
    table = [
        [
            name,
            f"{gains['grid'][name.code].mean():+.1f}",
            f"{share:.0%}",
        ]
        for name, share in zip(PlayStyle, shares, strict=True)
    ]
    note = (
        f"{len(rows)} fixtures, {REPLAYS} replays each; gains are same-day points a season over "
        f"greedy. The best fixed tactic, {list(PlayStyle)[style]} in {list(Formation)[formation]}, "
        f"gains {fixed:+.1f}. The best reply, chosen on one set of keys and scored on another, "
        f"gains {gains['reply']:+.1f}, and the expert's plan {gains['expert']:+.1f}."
    )
    show("Tactics", ["Style", "Always, over all formations", "Best reply in"], table, note)
