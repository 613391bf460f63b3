"""Run folders as DataFrames."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pitch2board.journal.episodes import is_finished, read_lines
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Call, Charge, Decision, End, Launch, Line, Season
from pitch2board.journal.manifest import AgentCard, CalibrationRow, Manifest, PlannedEpisode
from pitch2board.settings.errors import InputError
from pitch2board.settings.vocabulary import REFERENCE_POLICY, DecisionKind, Outcome

Row = dict[str, Any]

SETTING = ("tier", "control", "seasons", "world")
CELL = ["agent", *SETTING]
WORLD = ["scenario", "seed"]
EPISODE = [*CELL, *WORLD, "repeat"]

OUTCOMES = [outcome.value for outcome in Outcome]
USAGE = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "seconds"]
_COUNTS = [
    *("decisions", *OUTCOMES, "neglected", "idle", "signings", "unscouted"),
    *("calls", "faults", "launches", "malformed"),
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

    @property
    def agents(self) -> dict[str, AgentCard]:
        return self.manifest.agents

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A row for each decision, with the model's last reply to it. Read on first use."""
        rows = [
            _episode_fields(episode) | row
            for episode, path in self.journals.items()
            for row in decision_rows(path)
        ]
        return pd.DataFrame(rows, columns=[*EPISODE, *list(Decision.model_fields), "reply"]).drop(
            columns="type"
        )


def decision_rows(path: Path) -> list[Row]:
    rows, reply = [], None
    for line in read_lines(path):
        if isinstance(line, Call):
            reply = line.reply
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
    journals: dict[PlannedEpisode, Path] = {}
    for folder, own in zip(folders, manifests, strict=True):
        if clash := manifest.clash_with(own):
            raise InputError(f"{folder.path} cannot be reported with the runs before it: {clash}")
        manifest = manifest.joined_with(own)
        for episode in own.episodes:
            if episode not in journals or not is_finished(journals[episode]):
                journals[episode] = folder.journal_of(episode)
    rows = [
        row
        for episode, path in journals.items()
        for row in _season_rows(episode, manifest.agents[episode.agent], read_lines(path))
    ]
    columns = [*EPISODE, "model", "scaffold", "season", "finished"]
    seasons = pd.DataFrame(rows, columns=[*columns, *_RESULTS, *_COUNTS, *USAGE, "cost_usd"])
    seasons = seasons.astype(dict.fromkeys([*_PAIRED, "points", "cost_usd"], float))
    return Runs(manifest, journals, _with_z_scores(seasons, manifest))


def _episode_fields(episode: PlannedEpisode) -> Row:
    return {"agent": episode.agent, "repeat": episode.repeat} | episode.spec.model_dump(mode="json")


def _season_rows(episode: PlannedEpisode, card: AgentCard, lines: list[Line]) -> list[Row]:
    fields = _episode_fields(episode) | {"model": card.model, "scaffold": card.scaffold}
    fields["finished"] = bool(lines) and isinstance(lines[-1], End)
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
    return table.assign(**scores, salt_hash=manifest.salt_hash)
