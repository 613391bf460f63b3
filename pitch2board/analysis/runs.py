"""`Runs`, which holds run folders as DataFrames, and the code that builds those from journals."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import compress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import pandas as pd

from pitch2board.analysis.subsets import renamed, selected
from pitch2board.journal.calls import truncated
from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.lines import Call, Charge, Decision, Fault, Header, Launch, Line, Season
from pitch2board.journal.manifest import (
    AgentCard,
    CalibrationRow,
    Manifest,
    PlannedEpisode,
    total_cost,
)
from pitch2board.journal.values import Values, read_values
from pitch2board.sim.spec import pair_items
from pitch2board.vocabulary import MATCH_KINDS, Cause, DecisionKind, Outcome, is_relegated

Row = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
HUMANS = "humans"

SETTING = ("tier", "control", "seasons", "world", "knowledge")
CELL = ["agent", *SETTING]
WORLD = ["scenario", "seed"]
EPISODE = [*CELL, *WORLD, "repeat"]

OUTCOMES = [outcome.value for outcome in Outcome]
TOKENS = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"]
USAGE = [*TOKENS, "seconds", "possible_cost_usd"]
_COUNTS = [
    *("decisions", *OUTCOMES, "neglected", "idle", "signings", "unscouted"),
    *("calls", "faults", "launches", "malformed", "cut_off", "truncated", "restarts", "defaulted"),
    *("overflows", "uncalled"),
    *(f"{kind}_{count}" for kind in DecisionKind for count in ("decisions", *OUTCOMES)),
]
_RESULTS = [name for name in Season.model_fields if name not in ("type", "season")]
# The column for each cause. In `Runs.seasons` it holds the agent's values minus the reference's.
CAUSES = {cause.value: f"cause_{cause}" for cause in Cause}
_COLUMN_OF = {cause: CAUSES[cause] for cause in Cause}
ACCOUNT = [*CAUSES.values(), "accounted", "chance"]
REFERENCE_CAUSES = {cause: f"reference_{column}" for cause, column in CAUSES.items()}
_VALUED = ["value", "value_error", "futures", "deal", "value_unpriced", "told"]
_KEPT_COSTLIEST = 5  # how many of each episode's worst decisions are kept
_PAIRED = ["score", "expected_score", "net_value", "squad_value", *CAUSES.values()]


@dataclass(frozen=True)
class Runs:
    """The results of one or more run folders that share their rules, calibration and salt."""

    manifest: Manifest
    journals: dict[PlannedEpisode, Path]
    seasons: pd.DataFrame
    """One row per season of each planned episode. A season not yet played has no results.

    `counted` is false for the seeds that a report leaves out, because the run was stopped in them.
    `estimated` is true for a participant's unfinished game, which is scored from its matches.
    """
    damage: dict[PlannedEpisode, str] = field(default_factory=dict)
    """The fault and its remedy, for each episode whose journal cannot be scored.

    Such an episode counts as unfinished.
    """
    costliest: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The decisions that lost the most points, worst first: up to five per explained episode."""
    priced: bool = True
    """False if any stored values are version 2's, which give money no price. Then all the values
    here are unpriced, so that no account mixes the two kinds."""
    names: dict[str, str] = field(default_factory=dict)
    """After `renamed`, each agent's name by its label in `journals` and `damage`."""
    compared_afterwards: bool = False
    """Whether the manifest's comparisons are not those that were declared before play."""
    memo: dict[object, Any] | None = field(default=None, init=False, repr=False, compare=False)
    """The results that `remembered` functions have given, if these runs come from `remembering`."""

    def remembering(self) -> "Runs":
        """Return these runs for work that will not change them, so that analyses are done once."""
        if self.memo is not None:
            return self
        object.__setattr__(twin := replace(self), "memo", {})
        return twin

    @property
    def agents(self) -> dict[str, AgentCard]:
        return self.manifest.agents

    @property
    def reference(self) -> str:
        """The agent from which every gap is measured: `greedy`, or an arena's `all-greedy`."""
        return self.manifest.reference

    def name_of(self, episode: PlannedEpisode) -> str:
        return self.names.get(episode.agent, episode.agent)

    def shown_as(self, agent: str) -> str:
        """Return an agent's name for a report, which never names a pooled study's participants."""
        is_pooled = HUMANS in self.agents and self.agents[agent].identity.get("among") == HUMANS
        return HUMANS if is_pooled else agent

    def select(self, *, reference: bool = True, **levels: Any) -> "Runs":
        """Return only the matching episodes, as in `select(agent=["a", "b"], tier="coach")`.

        The fields are `agent`, `model`, `scaffold`, `tier`, `control`, `seasons`, `world`,
        `knowledge`, `scenario`, `seed` and `repeat`. `greedy` stays unless `reference` is false.
        """
        return selected(self, levels, reference)

    def renamed(self, names: Mapping[str, str]) -> "Runs":
        """Return these runs with new names for agents, models or scaffolds. No file changes."""
        return renamed(self, names)

    def comparing(self, pairs: Any) -> "Runs":
        """Return these runs with other declared comparisons, such as `["a,b", "a,c"]`."""
        named = self.manifest.pairs_named(pair_items(pairs))
        is_new = set(map(frozenset, named)) != set(map(frozenset, self.manifest.comparisons))
        manifest = self.manifest.model_copy(update={"comparisons": named})
        return replace(
            self, manifest=manifest, compared_afterwards=is_new or self.compared_afterwards
        )

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A table with one row per decision, including the model's last reply. Read on first use.

        `value` and its standard error, `value_error`, are in points over the rest of the episode.
        They are means over `futures`, and NaN until `explain` has run. `value_unpriced` leaves out
        the price of any money.
        `told` says in a sentence what a decision that had a value did.
        """
        rows = (
            row
            for episode in self.journals
            if episode not in self.damage
            for row in self.decisions_of(episode)
        )
        return decision_table(rows)

    def decisions_of(self, episode: PlannedEpisode) -> list[Row]:
        """Return one episode's rows of `decisions`."""
        journal = read_journal(path := self.journals[episode])
        values = read_values(path, journal)
        values = values and (values if self.priced else values.unpriced())
        name = {"agent": self.name_of(episode)}
        return [row | name for row in decision_rows(episode, journal, values)]


def remembered(
    analyse: Callable[Concatenate[Runs, P], list[T]],
) -> Callable[Concatenate[Runs, P], list[T]]:
    """Let an analysis give its earlier rows again, for runs that come from `Runs.remembering`."""

    @wraps(analyse)
    def recalled(runs: Runs, *arguments: P.args, **keywords: P.kwargs) -> list[T]:
        if runs.memo is None:
            return analyse(runs, *arguments, **keywords)
        if (key := (analyse, *arguments, *keywords.items())) not in runs.memo:
            runs.memo[key] = analyse(runs, *arguments, **keywords)
        return list(runs.memo[key])

    return cast("Callable[Concatenate[Runs, P], list[T]]", recalled)


def decision_rows(episode: PlannedEpisode, journal: Journal, values: Values | None) -> list[Row]:
    rows, reply = [], None
    fields, identifier = episode_fields(episode), episode.id
    for line in journal.lines:
        if isinstance(line, Call):
            reply = line.said
        elif isinstance(line, Decision):
            own = {"reply": reply, "address": f"{identifier}:{line.step}", "deal": False}
            rows.append(fields | line.model_dump(mode="json") | own | _valued(values, line.step))
            reply = None
    return rows


def _valued(values: Values | None, step: int) -> Row:
    if values is None:
        return {"value": None, "value_error": None, "futures": None, "told": None}
    value = values.decisions[step]
    causes = {column: value.causes.get(cause, 0.0) for cause, column in _COLUMN_OF.items()}
    figures = (
        value.value,
        value.error,
        values.futures,
        value.is_deal,
        value.value_unpriced,
        value.told,
    )
    return dict(zip(_VALUED, figures, strict=True)) | causes


def decision_table(rows: Iterable[Row]) -> pd.DataFrame:
    own = [name for name in Decision.model_fields if name != "type"]
    if (rows := list(rows)) and "seat" in rows[0]:
        own.insert(0, "seat")
    table = pd.DataFrame(
        rows, columns=[*EPISODE, *own, "reply", "address", *_VALUED, *CAUSES.values()]
    )
    numbers = dict.fromkeys([*_VALUED[:3], "value_unpriced", *CAUSES.values()], float)
    return table.astype(numbers | {"deal": bool})


def season_table(rows: list[Row], manifest: Manifest) -> pd.DataFrame:
    columns = [*EPISODE, "model", "scaffold", "season", "finished", *_RESULTS, *_COUNTS, *USAGE]
    columns += [*CAUSES.values(), "cost_usd", "served_models", "by_model", "episode", "participant"]
    columns.append("estimated")
    if manifest.arena:
        columns += ["seat", "club", "match_scores"]
    seasons = pd.DataFrame(rows, columns=columns)
    seasons = seasons.astype(
        dict.fromkeys([*_PAIRED, "points", "cost_usd"], float) | {"participant": object}
    )
    place, going_down = seasons["position"].astype(float), manifest.rules["league"]["promoted"]
    seasons["relegated"] = is_relegated(seasons["division"], place, going_down)
    return _with_z_scores(seasons, manifest)


def add_values(
    seasons: list[Row], episode: PlannedEpisode, journal: Journal, values: Values
) -> list[Row]:
    """Add each decision's value, by cause, to the row in `seasons` of the season when it was made.

    Returns rows for the decisions with the most negative values, five at most.
    """
    decisions = journal.decisions
    for row in seasons:
        row |= dict.fromkeys(CAUSES.values(), 0.0)
    for row, points in zip(seasons, values.unspent, strict=False):
        row[CAUSES[Cause.UNSPENT]] = points
    for line, value in zip(decisions, values.decisions, strict=True):
        for cause, points in value.causes.items():
            seasons[line.season - 1][CAUSES[cause]] += points
    worst = sorted(values.decisions, key=lambda value: value.value)[:_KEPT_COSTLIEST]
    lines: list[Line] = [decisions[value.step] for value in worst if value.value < 0]
    return decision_rows(episode, Journal(lines), values)


def episode_fields(episode: PlannedEpisode) -> Row:
    fields = {"agent": episode.agent, "repeat": episode.repeat, "knowledge": None}
    return fields | episode.spec.model_dump(mode="json")


def season_rows(episode: PlannedEpisode, card: AgentCard, journal: Journal) -> list[Row]:
    fields = episode_fields(episode) | {"model": card.model, "scaffold": card.scaffold}
    fields["estimated"] = False
    fields["finished"], fields["episode"], lines = journal.finished, episode.id, journal.lines
    every_decision, others = journal.decisions, [x for x in lines if x.type != "decision"]
    calls = [line for line in others if isinstance(line, Call)]
    cut = list(compress(calls, truncated(calls)))
    last_requests = {line.step: line for line in others if isinstance(line, Call | Fault)}
    overflowed = {
        x.step
        for x in last_requests.values()
        if isinstance(x, Fault) and x.overflow_key is not None
    }
    called = {x.step for x in others if isinstance(x, Call | Fault) and x.model is None}
    has_model = _has_model_to_call(card, others)
    rows = []
    for season in range(1, episode.spec.seasons + 1):
        decisions = [line for line in every_decision if line.season == season]
        own = [line for line in others if getattr(line, "season", None) == season]
        charges = [line for line in own if isinstance(line, Charge)]
        row: Row = fields | _counts(decisions)
        row |= {name: sum(getattr(charge, name) for charge in charges) for name in USAGE}
        row["seconds"] += sum(line.seconds or 0 for line in decisions)
        costs = [cost for cost in map(card.cost_of, charges) if cost is not None]
        is_metered = card.is_paid or card.kind == "scripted" or bool(charges)
        known = is_metered and len(costs) == len(charges)
        kinds = Counter(line.type for line in own)
        row |= {
            "season": season,
            "calls": kinds["call"] + sum(c.calls for c in charges if isinstance(c, Launch)),
            "faults": kinds["fault"],
            "launches": kinds["launch"],
            "malformed": kinds["malformed"],
            "cut_off": sum(isinstance(c, Call) and c.cut_off for c in charges),
            "truncated": sum(call.season == season for call in cut),
            "served_models": tuple(
                sorted({getattr(c, "served_model", "") or "" for c in charges} - {""})
            ),
            "cost_usd": math.fsum(costs) if known else None,
            "restarts": kinds["restart"],
            "uncalled": sum(has_model and not (x.step in called or x.defaulted) for x in decisions),
            "overflows": sum(x.action is None and x.step in overflowed for x in decisions),
            "by_model": _by_model(card, charges, cut),
        }
        if episode.spec.seats:
            row["club"] = next((line.club for line in lines[:1] if isinstance(line, Header)), None)
            row["match_scores"] = match_scores(decisions)
        rows.append(row | next((dict(line) for line in own if isinstance(line, Season)), {}))
    return rows


def _has_model_to_call(card: AgentCard, lines: Sequence[Line]) -> bool:
    """Whether an agent is a user's scaffold whose calls to its model would come through us."""
    launches = [(line.calls, line.cost_usd) for line in lines if isinstance(line, Launch)]
    if card.kind == "remote":  # at a board, only its label tells that it is a scaffold
        return card.label == f"{card.scaffold}:{card.model}" and set(launches) <= {(0, 0.0)}
    return card.kind == "class" or set(launches) == {(0, 0.0)}


def match_scores(decisions: Iterable[Decision]) -> dict[str, float]:
    """Return the luck-free score of each match, by its date."""
    scores: dict[str, float] = {}
    for line in decisions:
        if line.kind in MATCH_KINDS:
            scores[line.date] = scores.get(line.date, 0.0) + line.expected_score
    return scores


@dataclass(frozen=True)
class _Waited:
    """A time that takes no part in comparisons, so that two plays of a run have equal tables."""

    seconds: float = field(compare=False)


def _by_model(card: AgentCard, charges: Sequence[Charge], cut: list[Call]) -> dict[str | None, Row]:
    """Return each called model's usage, by its declared name. None is the main model."""
    found: dict[str | None, Row] = {}
    for name in dict.fromkeys(charge.model for charge in charges):
        own, truncations = [charge for charge in charges if charge.model == name], set(map(id, cut))
        found[name] = {key: sum(getattr(charge, key) for charge in own) for key in TOKENS} | {
            "waited": _Waited(sum(charge.seconds for charge in own)),
            "calls": sum(c.calls if isinstance(c, Launch) else isinstance(c, Call) for c in own),
            "cut_off": sum(isinstance(c, Call) and c.cut_off for c in own),
            "truncated": sum(id(charge) in truncations for charge in own),
            "cost_usd": total_cost(map(card.cost_of, own)),
            "possible_cost_usd": sum(charge.possible_cost_usd for charge in own),
            "served_models": {getattr(c, "served_model", None) for c in own} - {None, ""},
        }
    return found


def _counts(decisions: list[Decision]) -> Row:
    counts = dict.fromkeys(_COUNTS, 0)
    for (kind, outcome), count in Counter((line.kind, line.outcome) for line in decisions).items():
        for name in ("decisions", outcome.value, f"{kind}_decisions", f"{kind}_{outcome}"):
            counts[name] += count
    return counts | {
        "neglected": sum(line.neglected for line in decisions),
        "defaulted": sum(bool(line.defaulted) for line in decisions),
        "idle": sum(line.idle for line in decisions),
        "signings": sum(line.signed for line in decisions),
        "unscouted": sum(line.unscouted for line in decisions),
    }


def _with_z_scores(seasons: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    pair = [*SETTING, *WORLD, "season", *(["seat"] if manifest.arena else [])]
    reference = seasons.loc[(seasons["agent"] == manifest.reference) & (seasons["repeat"] == 0)]
    reference = reference[pair + _PAIRED].rename(columns={n: f"reference_{n}" for n in _PAIRED})
    frozen = pd.DataFrame(
        [row.model_dump(mode="json") for row in manifest.calibration],
        columns=list(CalibrationRow.model_fields),
    )
    if manifest.arena:  # the calibration's means are of the scenario's own club, with no company
        frozen[["mu", "net_value_mu", "squad_value_mu"]] = math.nan
    table = seasons.merge(reference, how="left", on=pair)
    table = table.merge(frozen, how="left", on=["world", "scenario", "tier", "season"])
    gap = table["expected_score"] - table["reference_expected_score"]
    scores: Row = {
        "z": (table["score"] - table["reference_score"]) / table["sigma"],
        "z_expected": gap / table["sigma"],
        "z_frozen": (table["score"] - table["mu"]) / table["sigma"],
        "expected_gap": gap,
    }
    scores |= {column: table[column] - table[f"reference_{column}"] for column in CAUSES.values()}
    scores["accounted"] = pd.DataFrame({c: scores[c] for c in CAUSES.values()}).sum(
        axis=1, skipna=False
    )
    scores["chance"] = gap - scores["accounted"]
    for name in ("net_value", "squad_value"):
        sigma = table[f"{name}_sigma"]
        scores[f"z_{name}"] = (table[name] - table[f"reference_{name}"]) / sigma
        scores[f"z_frozen_{name}"] = (table[name] - table[f"{name}_mu"]) / sigma
    scores |= {"salt_hash": manifest.salt_hash, "edition": manifest.edition}
    # Copying defragments the DataFrame. Otherwise pandas warns whenever a column is added.
    return table.copy().assign(**scores).copy()
