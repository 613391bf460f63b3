"""Loads run folders into DataFrames, by summarising each episode's journal (its log) by season.

A large run's summaries are cached in the user's own cache folder, since a pickle in a shared run
could run code. A lost or corrupt cache costs only time. `p2b verify` never reads the cache.
"""

import math
import pickle
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from itertools import compress, takewhile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import platformdirs

from pitch2board.analysis.findings import marks_of, reasons_of
from pitch2board.analysis.foresight import tallies_of
from pitch2board.analysis.runs import (
    CAUSES,
    CELL,
    EPISODE,
    GAME,
    HUMANS,
    OUTCOMES,
    REQUESTS,
    SETTING,
    TOKENS,
    USAGE,
    WORLD,
    Row,
    Runs,
    decision_rows,
    decision_table,
    effort_of,
    episode_fields,
    participants_of,
)
from pitch2board.inputs import InputError, stamp_of
from pitch2board.journal.calls import tools_by_step, truncated
from pitch2board.journal.episodes import Journal, read_journal, read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Call, Charge, Decision, Fault, Header, Launch, Line, Season
from pitch2board.journal.manifest import (
    AgentCard,
    CalibrationRow,
    Manifest,
    PlannedEpisode,
    total_cost,
)
from pitch2board.journal.values import read_values, values_path
from pitch2board.output import write_whole
from pitch2board.sim.spec import file_hash, fingerprint
from pitch2board.vocabulary import MATCH_KINDS, Cause, DecisionKind, is_relegated

FEWEST_EPISODES = 500  # to be cached on disk; a smaller run is read in under a second
_SUMMARISING_CODE = ("analysis", "journal", "sim", ".")  # a change to these voids that cache
_KEPT_COSTLIEST = 5  # how many of each episode's worst decisions are kept
_COUNTS = ["decisions", *OUTCOMES, "neglected", "idle", "signings", "unscouted", *REQUESTS]
_COUNTS += ["bids", "bids_accepted", "sold", "substitutions", "off_topic"]
_COUNTS += [f"{kind}_{count}" for kind in DecisionKind for count in ("decisions", *OUTCOMES)]
_RESULTS = [name for name in Season.model_fields if name not in ("type", "season")]
_ENDING = ("memory", "failure")  # what the last line of a practice episode adds
_PAIRED = ["score", "expected_score", "net_value", "squad_value", *CAUSES.values()]


class _Summary(NamedTuple):
    """One episode's results by season and its worst decisions, as kept in the cache."""

    stamp: object
    """Changes whenever anything does that the summary was made from."""
    damage: str | None
    seasons: list[Row]
    costliest: list[Row]
    priced: bool | None
    """Whether the values count money, as in `Runs.priced`. None if the episode has no values."""


def load(*runs: str | Path, participants: bool = False) -> Runs:
    """Load one or more run folders as one `Runs`. An episode found in two folders counts once.

    The games of a study's participants are pooled as one agent, `humans`. With
    `participants=True`, each participant is a separate agent.
    """
    return RunReader(runs, participants).read()


class RunReader:
    """Loads run folders repeatedly. Each `read` reopens only the journals that have changed."""

    def __init__(self, runs: Sequence[str | Path], participants: bool) -> None:
        if not runs:
            raise InputError("name at least one run folder")
        self._folders = [RunFolder(Path(run)) for run in runs]
        self._apart = participants
        self._summaries: dict[Path, dict[str, _Summary]] = {}  # by folder, then by journal's name
        self._last: tuple[object, Runs] | None = None

    def read(self) -> Runs:
        """Load the run folders. If no file has changed, returns the same object as last time."""
        stamps = {
            path: stamp_of(path)
            for run in self._folders
            for path in (run.manifest_path, *run.stored_journals(), *run.path.glob("values/*.json"))
        }
        if self._last is None or self._last[0] != stamps:
            self._last = stamps, self._joined(stamps)
        return self._last[1]

    def _joined(self, stamps: Mapping[Path, object]) -> Runs:
        manifests = [folder.read_manifest() for folder in self._folders]
        manifest = manifests[0]
        for index, (folder, own) in enumerate(zip(self._folders, manifests, strict=True)):
            if clash := manifest.clash_with(own):
                earlier = " and ".join(str(each.path) for each in self._folders[:index])
                raise InputError(f"{earlier} cannot be reported with {folder.path}: {clash.cause}")
            manifest = manifest.joined_with(own)
        journals: dict[PlannedEpisode, Path] = {}
        found: dict[PlannedEpisode, _Summary] = {}
        owners: dict[PlannedEpisode, Manifest] = {}
        for folder, own in zip(self._folders, manifests, strict=True):
            for episode, path, summary in self._summarised(folder, own, manifest, stamps):
                if episode not in found or not found[episode].seasons[0]["finished"]:
                    journals[episode], found[episode], owners[episode] = path, summary, own
        faults = {episode: summary.damage for episode, summary in found.items() if summary.damage}
        practice = {episode: journals.pop(episode) for episode in manifest.practice}
        practised = _practice_table([x for e in practice for x in found.pop(e).seasons], manifest)
        # One account never mixes the two kinds of value, so a single unpriced one decides.
        if not (priced := all(summary.priced is not False for summary in found.values())):
            for episode in [episode for episode, summary in found.items() if summary.priced]:
                source = journals[episode], episode, owners[episode], manifest.agents[episode.agent]
                found[episode] = _summarise(None, *source, priced=False)
        rows = [row for summary in found.values() for row in summary.seasons]
        if not self._apart:
            sound = {episode: path for episode, path in journals.items() if episode not in faults}
            manifest, rows = _with_humans(manifest, rows, sound)
        costliest = decision_table(row for summary in found.values() for row in summary.costliest)
        costliest = costliest.sort_values(["value", "address"], ignore_index=True)
        seasons = _season_table(rows, manifest)
        seasons["counted"] = _counted(seasons, manifest, [episode.id for episode in faults])
        return Runs(
            manifest,
            journals,
            seasons,
            faults,
            costliest,
            priced,
            compared_afterwards=manifest.compared_afterwards,
            practice=practised,
            practice_journals=practice,
        )

    def _summarised(
        self, folder: RunFolder, own: Manifest, whole: Manifest, stamps: Mapping[Path, object]
    ) -> Iterator[tuple[PlannedEpisode, Path, _Summary]]:
        """Yield each of the folder's episodes with its log's path and summary, cached if fresh."""
        uses_disk = len(own.episodes) >= FEWEST_EPISODES and folder.path not in self._summaries
        kept = self._summaries.setdefault(folder.path, _cached(folder) if uses_disk else {})
        settings, has_changed = (own.salt_hash, own.rules_fingerprint), False
        cards = {
            x: (own.agents[x].fingerprint, whole.agents[x].model_dump_json()) for x in own.agents
        }
        for episode in own.every_episode:
            path, card = folder.journal_of(episode), whole.agents[episode.agent]
            stamp = stamps.get(path), stamps.get(values_path(path)), cards[episode.agent], settings
            if path.name not in kept or kept[path.name].stamp != stamp or kept[path.name].damage:
                kept[path.name], has_changed = _summarise(stamp, path, episode, own, card), True
            yield episode, path, kept[path.name]
        if uses_disk and has_changed:
            with suppress(OSError):
                _cache_file(folder).parent.mkdir(parents=True, exist_ok=True)
                write_whole(_cache_file(folder), _code_stamp() + pickle.dumps(kept))


@cache
def _code_stamp() -> bytes:
    package = Path(__file__).parents[1]
    sources = sorted(path for name in _SUMMARISING_CODE for path in (package / name).glob("*.py"))
    return f"{fingerprint(version('pydantic'), [file_hash(path) for path in sources])}\n".encode()


def _cache_file(folder: RunFolder) -> Path:
    name = fingerprint(str(folder.path.resolve()))
    return platformdirs.user_cache_path("pitch2board") / "readings" / name


def _cached(folder: RunFolder) -> dict[str, _Summary]:
    """Load a run's cached episode summaries, by file name. Those from other code are ignored."""
    with suppress(Exception), _cache_file(folder).open("rb") as file:  # damage can raise anything
        if file.readline() == _code_stamp():
            return dict(pickle.load(file))
    return {}


def _summarise(
    stamp: object,
    path: Path,
    episode: PlannedEpisode,
    manifest: Manifest,
    card: AgentCard,
    priced: bool = True,
) -> _Summary:
    journal = read_sound(path, episode, manifest)
    rows = _season_rows(episode, card, journal)
    if (values := read_values(path, journal)) is None:
        return _Summary(stamp, journal.damage, rows, [], None)
    values, decisions = values if priced else values.unpriced(), journal.decisions
    for row in rows:
        row |= dict.fromkeys(CAUSES.values(), 0.0)
    for row, points in zip(rows, values.unspent, strict=False):
        row[CAUSES[Cause.UNSPENT]] = points
    is_split = values.is_split
    for line, value in zip(decisions, values.decisions, strict=True):
        row = rows[line.season - 1]  # each counts in the season when it was made
        for cause, points in (*value.causes.items(), *value.besides.items()):
            row[CAUSES[cause]] += points
        if is_split:
            paid = row.setdefault("paid", [0.0] * len(rows))
            for season, points in enumerate(value.by_season or (), line.season - 1):
                paid[season] += points
    worst = sorted(values.decisions, key=lambda value: value.value)[:_KEPT_COSTLIEST]
    losses = decision_rows(episode, journal, values, {x.step for x in worst if x.value < 0})
    costliest = [row | {"reply": None} for row in losses]  # replies would swell the cache
    return _Summary(stamp, journal.damage, rows, costliest, values.priced)


def _season_rows(episode: PlannedEpisode, card: AgentCard, journal: Journal) -> list[Row]:
    fields = episode_fields(episode) | {"model": card.model, "scaffold": card.scaffold}
    fields |= {"effort": effort_of(card.model)[1]}
    fields |= {"episode": episode.id, "finished": journal.finished, "estimated": False}
    every_decision, others = journal.decisions, [x for x in journal.lines if x.type != "decision"]
    fields |= {
        x: getattr(journal.lines[-1], x, None) if journal.finished else None for x in _ENDING
    }
    calls = [line for line in others if isinstance(line, Call)]
    cut = set(map(id, compress(calls, truncated(calls))))
    requests = [line for line in others if isinstance(line, Call | Fault)]
    last = {line.step: line for line in requests}.values()
    overflowed = {x.step for x in last if isinstance(x, Fault) and x.overflow_key is not None}
    called = {line.step for line in requests if line.model is None}
    has_model = _has_model_to_call(card, others)
    too_long = {x.step for x in requests if id(x) in cut or (isinstance(x, Fault) and x.overflowed)}
    failing = {n for n, uses in tools_by_step(calls).items() if any(x["failed"] for x in uses)}
    rows, marks = [], marks_of(every_decision, too_long)
    for season in range(1, episode.spec.seasons + 1):
        decisions = [line for line in every_decision if line.season == season]
        own_marks, marks = marks[: len(decisions)], marks[len(decisions) :]
        own = [line for line in others if getattr(line, "season", None) == season]
        charges = [line for line in own if isinstance(line, Charge)]
        row: Row = fields | _counts(decisions) | _usage(card, charges, cut)
        kinds, costs = Counter(line.type for line in own), list(map(card.cost_of, charges))
        is_known = (card.is_paid or card.kind == "scripted" or charges) and None not in costs
        row |= {
            "season": season,
            "marks": own_marks.tobytes(),
            "reasons": reasons_of(decisions),
            "off_topic": int(own_marks["off_topic"].sum()),
            "cost_usd": math.fsum(filter(None, costs)) if is_known else None,
            "seconds": row.pop("waited").seconds + sum(line.seconds or 0 for line in decisions),
            "faults": kinds["fault"],
            "launches": kinds["launch"],
            "malformed": kinds["malformed"],
            "restarts": kinds["restart"],
            "uncalled": sum(has_model and not (x.step in called or x.defaulted) for x in decisions),
            "failed_tools": sum(line.step in failing for line in decisions),
            "overflows": sum(x.action is None and x.step in overflowed for x in decisions),
            # By the name under which the scaffold declared each model. None is the main one.
            "by_model": {
                name: _usage(card, [charge for charge in charges if charge.model == name], cut)
                for name in dict.fromkeys(charge.model for charge in charges)
            },
        }
        if drills := [line.drill for line in decisions if line.drill]:
            row |= {"tallies": tallies_of(drills), "drill_loss": math.fsum(x.loss for x in drills)}
        if episode.spec.seats:
            row["club"] = next((line.club for line in others[:1] if isinstance(line, Header)), None)
            row["match_scores"] = _match_scores(decisions)
        rows.append(row | next((dict(line) for line in own if isinstance(line, Season)), {}))
    return rows


def _has_model_to_call(card: AgentCard, lines: Sequence[Line]) -> bool:
    """Whether the agent is a user's own program whose LLM calls should appear in its journal."""
    launches = [(line.calls, line.cost_usd) for line in lines if isinstance(line, Launch)]
    if card.kind == "remote":  # at a board, only its label tells that it is a scaffold
        return card.label == f"{card.scaffold}:{card.model}" and set(launches) <= {(0, 0.0)}
    return card.kind == "class" or set(launches) == {(0, 0.0)}


def _counts(decisions: list[Decision]) -> Row:
    counts = dict.fromkeys(_COUNTS, 0)
    for (kind, outcome), count in Counter((line.kind, line.outcome) for line in decisions).items():
        for name in ("decisions", outcome.value, f"{kind}_decisions", f"{kind}_{outcome}"):
            counts[name] += count
    verbs = Counter(x.action["action"] for x in decisions if x.action and x.outcome == "acted")
    signings = sum(line.signed for line in decisions)
    return counts | {
        "bids": verbs["MakeBid"],
        "bids_accepted": signings,
        "sold": sum(line.result.startswith("Sold ") for line in decisions),
        "substitutions": verbs["Substitute"],
        "neglected": sum(line.neglected for line in decisions),
        "defaulted": sum(bool(line.defaulted) for line in decisions),
        "idle": sum(line.idle for line in decisions),
        "signings": signings,
        "unscouted": sum(line.unscouted for line in decisions),
    }


@dataclass(frozen=True)
class _Waited:
    """Seconds spent waiting for an LLM. `==` ignores them, so that reruns compare equal."""

    seconds: float = field(compare=False)


def _usage(card: AgentCard, charges: Sequence[Charge], truncated_ids: set[int]) -> Row:
    """Return the totals of some requests to models. The cost is None if any part is unknown."""
    served = {getattr(charge, "served_model", None) for charge in charges}
    return {
        **{name: sum(getattr(c, name) for c in charges) for name in (*TOKENS, "possible_cost_usd")},
        "waited": _Waited(sum(charge.seconds for charge in charges)),
        "calls": sum(c.calls if isinstance(c, Launch) else isinstance(c, Call) for c in charges),
        "cut_off": sum(isinstance(charge, Call) and charge.cut_off for charge in charges),
        "truncated": sum(id(charge) in truncated_ids for charge in charges),
        "cost_usd": total_cost(map(card.cost_of, charges)),
        "served_models": tuple(sorted(filter(None, served))),
    }


def _match_scores(decisions: Iterable[Decision]) -> dict[str, float]:
    """Return the agent's expected points from each match, luck averaged out, by match date."""
    scores: dict[str, float] = {}
    for line in decisions:
        if line.kind in MATCH_KINDS:
            scores[line.date] = scores.get(line.date, 0.0) + line.expected_score
    return scores


def _with_humans(
    manifest: Manifest, rows: list[Row], journals: Mapping[PlannedEpisode, Path]
) -> tuple[Manifest, list[Row]]:
    """Return the manifest and season rows with a study's human players merged into one agent.

    Each person counts as one repetition of the agent `humans`. `journals` omits corrupt files.
    """
    if not (people := participants_of(manifest)) or HUMANS in manifest.agents:
        return manifest, rows
    unfinished = {row["episode"] for row in rows if row["agent"] in people and not row["finished"]}
    estimates: dict[tuple[str, int], Row] = {}
    for episode, path in journals.items():
        beside = journals.get(PlannedEpisode(agent=manifest.reference, spec=episode.spec))
        if unfinished and beside and episode.id in unfinished:
            estimates |= {(episode.id, n): row for n, row in _estimated(path, beside).items()}
    pooled = [
        row
        | {"agent": HUMANS, "participant": row["agent"], "repeat": people.index(row["agent"])}
        | estimates.get((row["episode"], row["season"]), {})
        for row in rows
        if row["agent"] in people
    ]
    agents = manifest.agents | {HUMANS: AgentCard(label=HUMANS, kind="person", identity={})}
    others = [row for row in rows if row["agent"] not in people]
    return manifest.model_copy(update={"agents": agents}), others + pooled


def _estimated(path: Path, reference: Path) -> dict[int, Row]:
    """Extrapolate the season scores of a game that a person abandoned, if it had any match.

    Each unplayed match gets the baseline policy's score plus the person's mean lead a match so far.
    Leaving the game out would raise the mean, since people give up when they are losing.
    """
    own, theirs = read_journal(path), read_journal(reference)
    ends = [line for line in theirs.lines if isinstance(line, Season)]
    gaps, left = {}, {}
    for season in (end.season for end in ends):
        played, beside = (
            _match_scores(line for line in each.decisions if line.season == season).values()
            for each in (own, theirs)
        )
        gaps[season] = [a - b for a, b in zip(played, beside, strict=False)]
        left[season] = len(beside) - len(played)
    if not (theirs.finished and (every := [gap for each in gaps.values() for gap in each])):
        return {}
    found, ended = {}, {line.season for line in own.lines if isinstance(line, Season)}
    for end in ends:
        gap = sum(gaps[end.season]) + left[end.season] * sum(every) / len(every)
        scores = {"score": end.score + gap, "expected_score": end.expected_score + gap}
        found[end.season] = {"estimated": True} | ({} if end.season in ended else scores)
    return found


def _season_table(rows: list[Row], manifest: Manifest) -> pd.DataFrame:
    columns = [*EPISODE, "model", "scaffold", "season", "finished", *_RESULTS, *_COUNTS, *USAGE]
    columns += [*CAUSES.values(), "cost_usd", "served_models", "by_model", "episode", "participant"]
    columns += ["drill_loss", "tallies", "paid", "effort", "marks", "reasons"]
    columns += ["estimated", "seat", "club", "match_scores"] if manifest.arena else ["estimated"]
    types: Row = dict.fromkeys([*_PAIRED, "points", "cost_usd", "drill_loss", "released"], float)
    types |= dict.fromkeys(["participant", "tallies", "paid", "effort"], object)
    seasons = pd.DataFrame(rows, columns=columns).astype(types)
    place, going_down = seasons["position"].astype(float), manifest.rules["league"]["promoted"]
    seasons = seasons.copy().assign(  # copying defragments it, or pandas warns of each new column
        relegated=is_relegated(seasons["division"], place, going_down),
        goal_difference=seasons["goals_for"] - seasons["goals_against"],
    )
    return _with_z_scores(seasons, manifest)


def _practice_table(rows: list[Row], manifest: Manifest) -> pd.DataFrame:
    """Return the learners' practice seasons, each with its luck-free gap to the reference."""
    if not rows:
        return pd.DataFrame()
    columns = [*EPISODE, "model", "scaffold", "season", "episode", "finished", "decisions"]
    columns += ["score", "expected_score", *REQUESTS, *USAGE, "cost_usd", "by_model"]
    table = pd.DataFrame(rows, columns=columns).astype({"expected_score": float, "cost_usd": float})
    for name in _ENDING:
        table[name] = pd.Series([row[name] for row in rows], dtype=object)
    is_reference = table["agent"] == manifest.reference
    worlds = [table[name] for name in (*GAME, *WORLD, "repeat", "season")]
    theirs = table["expected_score"].where(is_reference).groupby(worlds, dropna=False)
    table["expected_gap"] = table["expected_score"] - theirs.transform("max")
    return table[~is_reference].reset_index(drop=True)


def _with_z_scores(seasons: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    pair = [*GAME, *WORLD, "season", *(["seat"] if manifest.arena else [])]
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
    causes = {column: table[column] - table[f"reference_{column}"] for column in CAUSES.values()}
    scores |= causes | {"accounted": pd.DataFrame(causes).sum(axis=1, skipna=False)}
    scores["chance"] = gap - scores["accounted"]
    for name in ("net_value", "squad_value"):
        sigma = table[f"{name}_sigma"]
        scores[f"z_{name}"] = (table[name] - table[f"reference_{name}"]) / sigma
        scores[f"z_frozen_{name}"] = (table[name] - table[f"{name}_mu"]) / sigma
    scores |= {"salt_hash": manifest.salt_hash, "edition": manifest.edition}
    # Copying defragments the DataFrame. Otherwise pandas warns whenever a column is added.
    return table.copy().assign(**scores).copy()


def _counted(
    seasons: pd.DataFrame, manifest: Manifest, damaged: Collection[str]
) -> "pd.Series[bool]":
    """Flag the seasons to report. In a run cut short, those are of its leading complete seeds.

    A setting that was finished keeps them all. If an episode failed or its journal is corrupt
    (`damaged`), none of that agent's rows in that setting is dropped. It is then reported as
    incomplete, so that no mean hides the failure.
    """
    # A participant's game that has had no match says nothing.
    counted = seasons["participant"].isna() | seasons["finished"] | seasons["estimated"]
    if not manifest.stopped_by and counted.all():
        return counted
    failed = seasons["episode"].isin({*manifest.failed, *damaged}) & ~seasons["finished"]
    spoilt, has_begun = (
        flags.groupby([seasons[name] for name in CELL], dropna=False).transform("any")
        for flags in (failed, seasons["finished"] | (seasons["practice"] == 0))
    )
    spoilt |= ~has_begun  # a level that practice has not reached must not hide the lower ones
    stopped = seasons["agent"].isin(manifest.stopped_by) & ~spoilt
    scored = seasons["finished"] & seasons["z"].notna()
    settings = [seasons[name] for name in SETTING]
    stopped &= (stopped & ~scored).groupby(settings, dropna=False).transform("any")
    complete = scored[stopped].groupby(seasons["seed"], sort=False).all()
    leading = list(takewhile(lambda seed: complete[seed], complete.index))
    counted &= ~stopped | seasons["seed"].isin(leading)
    # The reference counts on the worlds where another agent does, or where none was planned.
    others = seasons["agent"] != manifest.reference
    worlds = [seasons[x] for x in (*GAME, *WORLD)]
    wanted, planned = (
        x.groupby(worlds, dropna=False).transform("any") for x in (counted & others, others)
    )
    return counted.where(others, wanted | ~planned)
