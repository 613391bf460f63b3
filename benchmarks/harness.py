"""Shared helpers for the benchmarks: playing scripts on many worlds, and printing tables."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import loky
import pandas as pd

from benchmarks.probes import PROBES
from pitch2board import load_rules
from pitch2board.analysis.statistics import Estimate, stratified_mean
from pitch2board.game import agent
from pitch2board.game.simulation import REPLAYS, Simulation
from pitch2board.policies.builtin import script_named
from pitch2board.reports.table import ReportTable, as_markdown
from pitch2board.runs.calibration import play_script
from pitch2board.sim.jit.records import Table
from pitch2board.sim.seat.state import Command
from pitch2board.sim.spec import EpisodeSpec, key_of
from pitch2board.vocabulary import Formation, PlayStyle, Scenario

T = TypeVar("T")

# The rules are tuned under the salt "tuning", so these figures come from held-out worlds.
SALT = os.environ.get("P2B_BENCHMARK_SALT", "measurement")


def in_parallel(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    return list(loky.get_reusable_executor().map(function, *arguments))


# `greedy`, but always in one style and formation.
FIXED_TACTICS = {f"always {s} {f}": (s.code, f.code) for s in PlayStyle for f in Formation}


def _fixed(style: int, formation: int, simulation: Simulation) -> Table[Command]:
    views = simulation.view()
    views[0].first_formation = formation
    commands = agent.greedy_command(views)
    commands[0].style = style
    return commands


def script_for(name: str, seed: int, edition: str | None = None) -> agent.Script:
    rules = load_rules(edition=edition)
    if name in PROBES:
        return PROBES[name](rules)
    if name in FIXED_TACTICS:
        return partial(_fixed, *FIXED_TACTICS[name])
    return script_named("random" if name.startswith("random") else name, rules, key_of(name, seed))


def _play(name: str, spec: EpisodeSpec, replays: int) -> list[dict[str, Any]]:
    edition = "fog" if spec.knowledge else None
    script = script_for(name, spec.world_key(SALT), edition)
    played = play_script(spec, load_rules(edition=edition), SALT, script, replays)
    return [
        dict(result) | {"scenario": spec.scenario.value, "seed": spec.seed, "expected_score": score}
        for result, score in zip(played.results, played.expected_scores, strict=True)
    ]


def play(
    name: str,
    seeds: int,
    tier: str = "manager",
    seasons: int = 1,
    control: str = "prematch",
    world: str = "medium",
    replays: int = REPLAYS,
    knowledge: str | None = None,
) -> pd.DataFrame:
    """Play the named script in every scenario, and return a row per scenario, seed and season.

    The edition is `fog` if `knowledge` is given, and `classic` otherwise.
    """
    cell = {"tier": tier, "control": control, "seasons": seasons, "world": world}
    cell["knowledge"] = knowledge
    specs = (EpisodeSpec.of(scenario=s, seed=n, **cell) for s in Scenario for n in range(seeds))
    return _play_all(name, tuple(specs), replays)


@cache
def _play_all(name: str, specs: tuple[EpisodeSpec, ...], replays: int) -> pd.DataFrame:
    episodes = in_parallel(lambda spec: _play(name, spec, replays), specs)
    rows = [row for episode in episodes for row in episode]
    return pd.DataFrame(rows).set_index(["scenario", "seed", "season"])


def specs_of(
    seeds: int, scenarios: tuple[Scenario, ...] = tuple(Scenario), **given: Any
) -> tuple[EpisodeSpec, ...]:
    """Return `seeds` worlds of each scenario: by default, one compact season as Manager."""
    cell = {"tier": "manager", "world": "compact", "control": "prematch", "seasons": 1} | given
    return tuple(
        EpisodeSpec.of(scenario=s, seed=n, **cell) for s in scenarios for n in range(seeds)
    )


def mean(values: "pd.Series[Any]") -> Estimate:
    """Return the mean over worlds with its 95% CI, after averaging each world's seasons."""
    by_world = values.astype(float).groupby(["scenario", "seed"]).mean()
    return stratified_mean(by_world, by_world.index.get_level_values("scenario"))


def show(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], note: str = "") -> None:
    print(as_markdown([ReportTable(title, columns, rows, note)]), flush=True)
