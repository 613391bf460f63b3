"""Run folders as DataFrames."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any

import pandas as pd

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import DIVISION_SIZE, REFERENCE_POLICY, DecisionKind, Outcome
from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Call, Charge, Decision, Launch, Season
from pitch2board.journal.manifest import AgentCard, CalibrationRow, Manifest, PlannedEpisode
from pitch2board.journal.soundness import read_sound
from pitch2board.journal.truncation import truncated

Row = dict[str, Any]

SETTING = ("tier", "control", "seasons", "world")
CELL = ["agent", *SETTING]
WORLD = ["scenario", "seed"]
EPISODE = [*CELL, *WORLD, "repeat"]

OUTCOMES = [outcome.value for outcome in Outcome]
USAGE = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "seconds"]
_COUNTS = [
    *("decisions", *OUTCOMES, "neglected", "idle", "signings", "unscouted"),
    *("calls", "faults", "launches", "malformed", "cut_off", "truncated"),
    *(f"{kind}_{count}" for kind in DecisionKind for count in ("decisions", *OUTCOMES)),
]
_RESULTS = [name for name in Season.model_fields if name not in ("type", "season")]
_PAIRED = ["score", "expected_score", "net_value", "squad_value"]


@dataclass(frozen=True)
class Runs:
    """One or more run folders that share their rules, calibration and salt."""

    manifest: Manifest
    journals: dict[PlannedEpisode, Path]
    seasons: pd.DataFrame
    """A row for each planned agent, episode and season. One not yet played has no results."""
    damage: dict[PlannedEpisode, str] = field(default_factory=dict)
    """For each journal that cannot be scored, why, and the remedy. It counts as unfinished."""

    @property
    def agents(self) -> dict[str, AgentCard]:
        return self.manifest.agents

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A row for each decision, with the model's last reply to it. Read on first use."""
        rows = [
            _episode_fields(episode) | row
            for episode, path in self.journals.items()
            if episode not in self.damage
            for row in decision_rows(path)
        ]
        return pd.DataFrame(rows, columns=[*EPISODE, *list(Decision.model_fields), "reply"]).drop(
            columns="type"
        )


def decision_rows(path: Path) -> list[Row]:
    rows, reply = [], None
    for line in read_journal(path).lines:
        if isinstance(line, Call):
            reply = line.said
        elif isinstance(line, Decision):
            rows.append(line.model_dump(mode="json") | {"reply": reply})
            reply = None
    return rows


def load(*runs: str | Path) -> Runs:
    """Read run folders together. An episode that is in two of them counts once."""
    if not runs:
        raise InputError("name at least one run folder")
    folders = [RunFolder(Path(run)) for run in runs]
    manifests = [folder.read_manifest() for folder in folders]
    manifest = manifests[0]
    for folder, own in zip(folders, manifests, strict=True):
        if clash := manifest.clash_with(own):
            raise InputError(f"{folder.path} cannot be reported with the runs before it: {clash}")
        manifest = manifest.joined_with(own)
    journals: dict[PlannedEpisode, Path] = {}
    rows: dict[PlannedEpisode, list[Row]] = {}
    damage: dict[PlannedEpisode, str | None] = {}
    for folder, own in zip(folders, manifests, strict=True):
        for episode in own.episodes:
            if episode not in rows or not rows[episode][0]["finished"]:
                journals[episode] = folder.journal_of(episode)
                journal = read_sound(journals[episode], episode, own)
                rows[episode] = _season_rows(episode, manifest.agents[episode.agent], journal)
                damage[episode] = journal.damage
    columns = [*EPISODE, "model", "scaffold", "season", "finished", *_RESULTS, *_COUNTS, *USAGE]
    seasons = pd.DataFrame(chain(*rows.values()), columns=[*columns, "cost_usd", "served_models"])
    seasons = seasons.astype(dict.fromkeys([*_PAIRED, "points", "cost_usd"], float))
    safe = DIVISION_SIZE - manifest.rules["league"]["promoted"]
    seasons["relegated"] = (seasons["division"] == 1) & (seasons["position"].astype(float) > safe)
    faults = {episode: fault for episode, fault in damage.items() if fault}
    return Runs(manifest, journals, _with_z_scores(seasons, manifest), faults)


def _episode_fields(episode: PlannedEpisode) -> Row:
    return {"agent": episode.agent, "repeat": episode.repeat} | episode.spec.model_dump(mode="json")


def _season_rows(episode: PlannedEpisode, card: AgentCard, journal: Journal) -> list[Row]:
    fields = _episode_fields(episode) | {"model": card.model, "scaffold": card.scaffold}
    fields["finished"], lines = journal.finished, journal.lines
    calls = [line for line in lines if isinstance(line, Call)]
    cut_short = Counter(call.season for call in compress(calls, truncated(calls)))
    rows = []
    for season in range(1, episode.spec.seasons + 1):
        own = [line for line in lines if getattr(line, "season", None) == season]
        charges = [line for line in own if isinstance(line, Charge)]
        row = fields | _counts([line for line in own if isinstance(line, Decision)])
        row |= {name: sum(getattr(charge, name) for charge in charges) for name in USAGE}
        costs = [cost for cost in map(card.cost_of, charges) if cost is not None]
        known = len(costs) == len(charges) and (card.is_paid or card.kind == "scripted")
        kinds = Counter(line.type for line in own)
        row |= {
            "season": season,
            "calls": kinds["call"] + sum(c.calls for c in charges if isinstance(c, Launch)),
            "faults": kinds["fault"],
            "launches": kinds["launch"],
            "malformed": kinds["malformed"],
            "cut_off": sum(isinstance(c, Call) and c.cut_off for c in charges),
            "truncated": cut_short[season],
            "served_models": tuple(
                sorted({getattr(c, "served_model", "") or "" for c in charges} - {""})
            ),
            "cost_usd": math.fsum(costs) if known else None,
        }
        rows.append(row | next((dict(line) for line in own if isinstance(line, Season)), {}))
    return rows


def _counts(decisions: list[Decision]) -> Row:
    counts = dict.fromkeys(_COUNTS, 0)
    for (kind, outcome), count in Counter((line.kind, line.outcome) for line in decisions).items():
        for name in ("decisions", outcome.value, f"{kind}_decisions", f"{kind}_{outcome}"):
            counts[name] += count
    return counts | {
        "neglected": sum(line.neglected for line in decisions),
        "idle": sum(line.idle for line in decisions),
        "signings": sum(line.signed for line in decisions),
        "unscouted": sum(line.unscouted for line in decisions),
    }


def _with_z_scores(seasons: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    pair = [*SETTING, *WORLD, "season"]
    reference = seasons.loc[(seasons["agent"] == REFERENCE_POLICY) & (seasons["repeat"] == 0)]
    reference = reference[pair + _PAIRED].rename(columns={n: f"reference_{n}" for n in _PAIRED})
    frozen = pd.DataFrame(
        [row.model_dump(mode="json") for row in manifest.calibration],
        columns=list(CalibrationRow.model_fields),
    )
    table = seasons.merge(reference, how="left", on=pair)
    table = table.merge(frozen, how="left", on=["world", "scenario", "tier", "season"])
    gap = table["expected_score"] - table["reference_expected_score"]
    scores = {
        "z": (table["score"] - table["reference_score"]) / table["sigma"],
        "z_expected": gap / table["sigma"],
        "z_frozen": (table["score"] - table["mu"]) / table["sigma"],
        "expected_gap": gap,
    }
    for name in ("net_value", "squad_value"):
        sigma = table[f"{name}_sigma"]
        scores[f"z_{name}"] = (table[name] - table[f"reference_{name}"]) / sigma
        scores[f"z_frozen_{name}"] = (table[name] - table[f"{name}_mu"]) / sigma
    return table.assign(**scores, salt_hash=manifest.salt_hash, edition=manifest.edition)
