"""Measures the mean and standard deviation of the baseline policy's scores, for Z-scores."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from pitch2board.game.agent import Script, reference
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import CLASSIC, Edition, edition_of
from pitch2board.game.episode import Episode
from pitch2board.inputs import InputError, parsed, read_text, validated
from pitch2board.journal.lines import SeasonResult
from pitch2board.journal.manifest import CalibrationRow
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import CALIBRATION_SALT, EpisodeSpec, fingerprint
from pitch2board.vocabulary import Scenario, Tier, WorldSize
from pitch2board.workers import working

_MEASURES = {"score": "", "net_value": "net_value_", "squad_value": "squad_value_"}
_SEASONS_A_SECOND = 25  # on one core
_PROBE = EpisodeSpec.of(
    tier="manager", control="prematch", seasons=2, world="compact", scenario="rebuild", seed=0
)


@dataclass(frozen=True)
class Played:
    results: list[SeasonResult]
    expected_scores: list[float]
    """Each season's score with the luck of matches averaged out. Zero if there were no replays."""


def play_script(
    spec: EpisodeSpec, rules: Rules, salt: str, script: Script, replays: int = 0
) -> Played:
    episode = Episode(**spec.model_dump(), rules=rules, salt=salt)
    simulation, expected = episode.simulation, [0.0] * spec.seasons
    while not simulation.done:
        season, commands = simulation.seasons_finished, script(simulation)
        if replays:
            expected[season] += simulation.appraised_step(commands, None, replays).expected_score
        else:
            simulation.step(commands)
    return Played(episode.results, expected)


class Sample(BaseModel):
    spec: EpisodeSpec
    digest: str


class Calibration(BaseModel):
    rules_fingerprint: str
    probe_digest: str
    """The hash of the final state of one short episode, which is replayed before every run.

    A different hash shows that the engine or the reference policy has changed.
    """
    seeds: int
    samples: list[Sample]
    """Final hashes of seed 0 in each world size, scenario and tier, for `calibrate --check`."""
    rows: list[CalibrationRow]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.model_dump(mode="json"))

    def rows_for(self, specs: Iterable[EpisodeSpec]) -> list[CalibrationRow]:
        known = {(row.world, row.scenario, row.tier, row.season): row for row in self.rows}
        needed = dict.fromkeys(
            (spec.world, spec.scenario, spec.tier, season)
            for spec in specs
            for season in range(1, spec.seasons + 1)
        )
        if missing := [cell for cell in needed if cell not in known]:
            world, _, _, season = missing[0]
            raise InputError(
                f"the calibration does not cover season {season} of the {world} world; "
                "make one that does with p2b calibrate"
            )
        return [known[cell] for cell in needed]

    def as_text(self) -> str:
        """Return the calibration as JSON with one row per line, so that diffs are easy to read."""
        fields = []
        for key, value in self.model_dump(mode="json").items():
            if isinstance(value, list):
                fields.append(f'"{key}": [\n' + ",\n".join(map(json.dumps, value)) + "\n]")
            else:
                fields.append(f'"{key}": {json.dumps(value)}')
        return "{\n" + ",\n".join(fields) + "\n}\n"


def read_calibration(path: str | Path | None = None, edition: Edition = CLASSIC) -> Calibration:
    path = Path(path) if path else edition.calibration_file
    try:
        return validated(Calibration, parsed(json.loads, read_text(path), path), path)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def prepare_engine(calibration: Calibration, rules: Rules, scripts: Sequence[str] = ()) -> None:
    """JIT-compile the game and named policies. Raises `InputError` if the calibration is stale."""
    compile_for(scripts, edition_of(rules))
    if stale := _staleness(calibration, rules):
        raise InputError(f"{stale}; make a new one with p2b calibrate, and pass --calibration")


def _staleness(calibration: Calibration, rules: Rules) -> str | None:
    """Return the reason that the calibration is out of date, or None if it is still valid."""
    if calibration.rules_fingerprint != rules.fingerprint:
        return "the calibration was made for other rules"
    if calibration.probe_digest != _probe_digest(rules):
        return "the engine or the reference policy has changed since the calibration was made"
    return None


@lru_cache(maxsize=8)
def _probe_digest(rules: Rules) -> str:
    return _play_reference(_PROBE, rules)[-1].digest


def _play_reference(spec: EpisodeSpec, rules: Rules) -> list[SeasonResult]:
    return play_script(spec, rules, CALIBRATION_SALT, reference).results


def _play_all(
    specs: list[EpisodeSpec], rules: Rules, jobs: int | None, on_episode: Callable[[int], None]
) -> dict[EpisodeSpec, list[SeasonResult]]:
    results = {}
    with working(jobs, None, sum(spec.seasons for spec in specs) // _SEASONS_A_SECOND) as workers:
        played = workers.in_order(_play_reference, ((spec, rules) for spec in specs))
        for spec, seasons in zip(specs, played, strict=True):
            results[spec] = seasons
            on_episode(len(specs))
    return results


def calibrate(
    rules: Rules,
    seeds: int,
    seasons: int,
    worlds: Iterable[WorldSize],
    jobs: int | None = 1,
    on_episode: Callable[[int], None] = lambda total: None,
) -> Calibration:
    """Measure the baseline policy's mean and spread in each world size, scenario and job role.

    In-match decisions are not enabled, because that policy (`greedy`) never acts during a match.
    """
    probe = _play_reference(_PROBE, rules)[-1].digest
    groups = list(product(worlds, Scenario))
    usual = {"control": "prematch", "seasons": seasons}
    specs = [
        EpisodeSpec.of(world=world, scenario=scenario, tier=tier, seed=seed, **usual)
        for (world, scenario), tier, seed in product(groups, Tier, range(seeds))
    ]
    results = _play_all(specs, rules, jobs, on_episode)
    return Calibration(
        rules_fingerprint=rules.fingerprint,
        probe_digest=probe,
        seeds=seeds,
        samples=[Sample(spec=s, digest=r[-1].digest) for s, r in results.items() if s.seed == 0],
        rows=[row for world, scenario in groups for row in _rows(world, scenario, results)],
    )


def _rows(
    world: WorldSize, scenario: Scenario, results: dict[EpisodeSpec, list[SeasonResult]]
) -> list[CalibrationRow]:
    """Return the baseline's mean results by job role (tier) and season, for one world and scenario.

    `results` must be ordered by tier. All rows share one standard deviation per measure: that of
    the first season, pooled within tiers.
    """
    episodes = [
        x for spec, x in results.items() if (spec.world, spec.scenario) == (world, scenario)
    ]
    seasons = len(episodes[0])
    figures: dict[tuple[Tier, int], dict[str, float]] = {
        cell: {} for cell in product(Tier, range(seasons))
    }
    for measure, prefix in _MEASURES.items():
        values = np.array([[getattr(result, measure) for result in e] for e in episodes], float)
        values = values.reshape(len(Tier), -1, seasons)
        sigma = float(np.sqrt(values[:, :, 0].var(axis=1, ddof=1).mean()))
        if sigma == 0:
            raise InputError(f"{measure} does not vary in {scenario}; calibrate on more seeds")
        for (tier, season), row in figures.items():
            row[f"{prefix}mu"] = round(float(values[tier.code, :, season].mean()), 4)
            row[f"{prefix}sigma"] = round(sigma, 4)
    return [
        CalibrationRow(world=world, scenario=scenario, tier=tier, season=season + 1, **row)
        for (tier, season), row in figures.items()
    ]


def first_mismatch(
    calibration: Calibration, rules: Rules, jobs: int | None, on_episode: Callable[[int], None]
) -> str | None:
    """Replay the calibration's sample episodes. Return the first difference, or None."""
    if stale := _staleness(calibration, rules):
        return stale
    results = _play_all([sample.spec for sample in calibration.samples], rules, jobs, on_episode)
    for sample in calibration.samples:
        if results[sample.spec][-1].digest != sample.digest:
            spec = sample.spec
            return f"the reference now plays differently as {spec.tier} in {spec.scenario}"
    return None
