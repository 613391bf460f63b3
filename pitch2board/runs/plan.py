"""What one command will play, worked out and checked before anything is written or paid for."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from math import ceil
from pathlib import Path
from typing import Any

from pitch2board.agents.classes.policy import ScriptDriver, python_entrant
from pitch2board.agents.driver import Entrant
from pitch2board.analysis.statistics import ENOUGH_WORLDS
from pitch2board.analysis.stopping import StoppingCheck, episodes_of
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import edition_of
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import mismatch, read_journal, read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.leagues import PlannedLeague, disagreement, is_over, leagues_of, read_turns
from pitch2board.journal.lines import Decision, Header, Line
from pitch2board.journal.manifest import (
    FEWEST_SEEDS,
    AgentCard,
    Arena,
    CellKey,
    Manifest,
    PlannedEpisode,
    StoppingRule,
    repeats_of,
    salt_hash,
    setting_in,
)
from pitch2board.output import counted
from pitch2board.runs.calibration import Calibration, staleness
from pitch2board.runs.jobs import Failure, Job, LeagueJob
from pitch2board.runs.tracks import Track
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import BENCHMARK_SALT, items_of
from pitch2board.vocabulary import ARENA_REFERENCE, DIVISION_SIZE, REFERENCE_POLICY

_OF_MODELS = ("scaffold", "observation", "reasoning_effort", "api_base", "price")


def seeds_before_judging(scenarios: int) -> int:
    return ceil(ENOUGH_WORLDS / scenarios)


def with_stopping(manifest: Manifest, track: Track, folder: RunFolder) -> Manifest:
    """Return a command's `manifest` with the whole run's comparisons and stopping rules.

    The run keeps its comparisons and its precision until a command gives others.
    """
    whole = folder.extended_by(manifest)
    pairs = whole.comparisons if track.compare is None else whole.pairs_named(track.compare)
    agents = [x for x in manifest.agents if x != REFERENCE_POLICY] or [REFERENCE_POLICY]
    settings = list(dict.fromkeys(setting_in(episode.spec) for episode in manifest.episodes))
    rules = {rule.cell: rule for rule in whole.stopping}
    for agent in agents:
        partners = [b if a == agent else a for a, b in pairs if agent in (a, b)]
        for setting in settings:
            kept = rules.pop((agent, setting), None)
            points = (kept and kept.points) if track.precision is None else track.precision
            limited = isinstance(points, float)
            needed = {*(partners if limited else ()), *(kept.against if kept else ())}
            if absent := needed - manifest.agents.keys():
                raise InputError(
                    f"--precision stops {agent} by its comparison with {min(absent)}, so name both "
                    "agents in this command; no episode is played twice"
                )
            if isinstance(points, float):
                rule = StoppingRule(
                    agent=agent,
                    setting=setting,
                    points=points,
                    against=tuple(partners or [REFERENCE_POLICY]),
                    seeds=tuple(track.seeds),
                    scenarios=tuple(track.scenario),
                    repeats=track.repeats,
                )
                rules[rule.cell] = _covering_what_has_begun(rule, kept, folder)
    for rule in rules.values():
        _check_partners(rule, rules)
    return manifest.model_copy(update={"comparisons": pairs, "stopping": list(rules.values())})


def _covering_what_has_begun(
    rule: StoppingRule, kept: StoppingRule | None, folder: RunFolder
) -> StoppingRule:
    """Return `rule` with its `least`: enough seeds to judge by, and any that have been begun.

    A stored rule that the command repeats keeps its own `least`, so that it stops where it did.
    """
    if len(rule.seeds) < FEWEST_SEEDS:
        raise InputError(
            f"--precision plays at least {FEWEST_SEEDS} seeds, and --seeds gives the most that it "
            f"may play; give more than {len(rule.seeds)}"
        )
    enough = min(seeds_before_judging(len(rule.scenarios)), len(rule.seeds))
    goes_on = kept and kept.seeds == rule.seeds[: len(kept.seeds)]
    if (
        kept
        and goes_on
        and kept.model_copy(update={"seeds": rule.seeds, "least": rule.least}) == rule
    ):
        least = kept.least if kept.seeds == rule.seeds else max(kept.least, enough)
        return rule.model_copy(update={"least": least})
    stored = folder.stored_journals()
    begun = [
        number
        for number, seed in enumerate(rule.seeds if stored else (), 1)
        if any(folder.journal_of(episode) in stored for episode in episodes_of(rule, [seed]))
    ]
    return rule.model_copy(update={"least": max([enough, *begun])})


def _check_partners(rule: StoppingRule, rules: dict[CellKey, StoppingRule]) -> None:
    """Refuse compared agents that would stop by different rules, as a newly declared pair may."""
    for other in set(rule.against) - {REFERENCE_POLICY}:
        theirs = rules.get((other, rule.setting))
        if not theirs or theirs.points != rule.points:
            raise InputError(
                f"{rule.agent} and {other} are compared, so give one --precision for both"
            )


@dataclass(frozen=True)
class RunPlan:
    folder: RunFolder
    manifest: Manifest
    """A manifest of only this command's episodes, without others already in the folder.

    Its comparisons and stopping rules are those of the whole run.
    """
    entrants: dict[str, Entrant]
    rules: Rules
    salt: str = field(repr=False)

    def stopping(self) -> StoppingCheck:
        whole = self.folder.extended_by(self.manifest)
        return StoppingCheck(
            self.folder, whole.model_copy(update={"stopping": self.manifest.stopping})
        )

    def survey(self) -> tuple[list[Job], list[Failure]]:
        """Return a job for each episode or league left to play, and a failure for each damaged."""
        jobs, damaged = list[Job](), list[Failure]()
        whole = self.folder.extended_by(self.manifest)
        if whole.arena:
            for league in leagues_of(self.manifest):
                try:
                    jobs += self._league_jobs(league, whole)
                except InputError as error:
                    damaged.append(Failure(league.episodes[0], str(error)))
            return jobs, damaged
        for episode in self.manifest.episodes:
            journal = read_sound(self.folder.journal_of(episode), episode, whole)
            if journal.damage:
                damaged.append(Failure(episode, journal.damage))
            elif not journal.finished:
                jobs.append(self._job(episode))
        return jobs, damaged

    def _job(self, episode: PlannedEpisode) -> Job:
        path = self.folder.journal_of(episode).absolute()
        return Job(path, episode, self.entrants[episode.agent], self.rules, self.salt)

    def _league_jobs(self, league: PlannedLeague, whole: Manifest) -> list[Job]:
        """Return the league's job, or none if it is over. Raises `InputError` if it is damaged."""
        path, seats = (
            league.journal_in(self.folder.path.absolute()),
            list(map(self._job, league.episodes)),
        )
        finished = is_over(turns := read_turns(path), league.spec)
        for seat, job in enumerate(seats):
            journal = read_sound(job.path, job.planned, whole)
            if journal.damage:
                raise InputError(journal.damage)
            if other := disagreement(turns, seat, journal.lines):
                raise InputError(f"{job.path} {other}; restore the edited one from a copy")
            finished &= journal.finished
        return [] if finished else [LeagueJob.of(path, seats)]


def chosen_salt(given: str | None) -> str | None:
    """Return the salt `given`, or else the environment variable P2B_SALT, or else None."""
    salt = os.environ.get("P2B_SALT") if given is None else given
    if salt is not None and not salt.strip():
        raise InputError("the salt is empty; give some text, or leave it out for the public worlds")
    return salt


def make_plan(
    track: Track,
    entrants: list[Entrant],
    out: Path,
    rules: Rules,
    calibration: Calibration,
    salt: str | None,
    dry_run: bool = False,
) -> RunPlan:
    track.check_solo()
    salt = chosen_salt(salt) or BENCHMARK_SALT
    specs = track.specs(len(entrants), edition_of(rules))
    episodes = [
        PlannedEpisode(agent=entrant.card.label, spec=spec, repeat=repeat)
        for _, of_seed in groupby(specs, lambda spec: spec.seed)
        for repeat, spec in product(range(track.repeats), of_seed)
        for entrant in entrants
        if repeat in repeats_of(entrant.card.label, track.repeats)
    ]
    return plan_of(episodes, entrants, out, rules, calibration, salt, dry_run=dry_run)


def plan_of(
    episodes: list[PlannedEpisode],
    entrants: list[Entrant],
    out: Path,
    rules: Rules,
    calibration: Calibration,
    salt: str,
    arena: Arena | None = None,
    dry_run: bool = False,
) -> RunPlan:
    calibration.rows_for(episode.spec for episode in episodes)  # refuses a gap, before compiling
    scripted = [e.driver.name for e in entrants if isinstance(e.driver, ScriptDriver)]
    compile_for([] if dry_run else scripted, edition_of(rules))
    if stale := staleness(calibration, rules):
        raise InputError(f"{stale}; make a new one with p2b calibrate, and pass --calibration")
    manifest = manifest_of(
        episodes, [entrant.card for entrant in entrants], rules, calibration, salt, arena
    )
    return RunPlan(RunFolder(out), manifest, {e.card.label: e for e in entrants}, rules, salt)


def manifest_of(
    episodes: list[PlannedEpisode],
    cards: list[AgentCard],
    rules: Rules,
    calibration: Calibration,
    salt: str,
    arena: Arena | None = None,
) -> Manifest:
    return Manifest(
        edition=edition_of(rules).name,
        salt_hash=salt_hash(salt),
        rules_fingerprint=rules.fingerprint,
        calibration_fingerprint=calibration.fingerprint,
        arena=arena,
        agents={card.label: card for card in cards},
        episodes=episodes,
        calibration=calibration.rows_for(episode.spec for episode in episodes),
        rules=rules.model_dump(mode="json"),
    )


def with_precision(plan: RunPlan, track: Track) -> RunPlan:
    """Return `plan` with the run's comparisons and stopping rules, and nothing past a stop."""
    plan = replace(plan, manifest=with_stopping(plan.manifest, track, plan.folder))
    return replace(plan, manifest=plan.stopping().trimmed(plan.manifest))


def make_arena_plan(
    track: Track,
    entrants: list[Entrant],
    folder: RunFolder,
    rules: Rules,
    calibration: Calibration,
    salt: str | None,
    dry_run: bool = False,
) -> RunPlan:
    if track.precision not in (None, "none"):
        raise InputError("an arena has no precision rule; start with few --seeds, and add more")
    arena = _arena_of(track, [entrant.card.label for entrant in entrants], folder)
    specs = track.specs((len(entrants) + 1) * arena.seats, edition_of(rules))
    leagues = [
        PlannedLeague(arena, spec.model_copy(update={"seats": arena.seats}), repeat, play)
        for _, of_seed in groupby(specs, lambda spec: spec.seed)
        for repeat, spec in product(range(track.repeats), of_seed)
        for play in (*range(len(entrants)), None)
        if repeat == 0 or play is not None
    ]
    episodes = [episode for league in leagues for episode in league.episodes]
    everyone = [*entrants, python_entrant(REFERENCE_POLICY, ARENA_REFERENCE)]
    salt = chosen_salt(salt) or BENCHMARK_SALT
    return plan_of(episodes, everyone, folder.path, rules, calibration, salt, arena, dry_run)


def _arena_of(track: Track, labels: list[str], folder: RunFolder) -> Arena:
    if not labels:
        raise InputError("nobody is named to play; give --model or --policy")
    if ARENA_REFERENCE in labels:
        raise InputError(f"the name {ARENA_REFERENCE} belongs to the reference; choose another")
    agents = counted(len(labels), "agent")
    if len(labels) > DIVISION_SIZE:
        raise InputError(f"there are {agents}, and a division has only {DIVISION_SIZE} clubs")
    if track.seats and track.seats < len(labels):
        raise InputError(
            f"there are {agents} ({', '.join(labels)}) for {counted(track.seats, 'seat')}; "
            f"give --seats {len(labels)} or more"
        )
    stored = folder.read_manifest().arena if folder.manifest_path.exists() else None
    if stored and set(stored.field) == set(labels):  # a resume may name the agents in any order
        return Arena(seats=track.seats or stored.seats, field=stored.field)
    return Arena(seats=track.seats or len(labels), field=tuple(labels))


def refuse_strays(plan: RunPlan) -> None:
    """Raise `InputError` if a journal that the manifest does not list conflicts with the plan.

    The plan can reuse such a journal only if it was played with the same salt, rules and agent.
    """
    folder, whole = plan.folder, plan.folder.extended_by(plan.manifest)
    listed = folder.read_manifest().episodes if folder.manifest_path.exists() else []
    wanted = set(map(folder.journal_of, plan.manifest.episodes))
    for path in sorted(folder.stored_journals() - set(map(folder.journal_of, listed))):
        # If the run has a manifest, an unlisted journal that the plan does not need is harmless.
        lines = read_journal(path).lines if path in wanted or not listed else []
        if lines and isinstance(header := lines[0], Header):
            other = mismatch(header, header.episode, whole)
            if not (other or header.salt_hash or _replays(plan, header, lines)):
                other = "was played under another salt or other rules"
            if other:
                raise InputError(
                    f"cannot add to {folder.path}: {path.name}, which its manifest does not list, "
                    f"{other}; give the settings that it had, or use another --out"
                )


def _replays(plan: RunPlan, header: Header, lines: list[Line]) -> bool:
    """Whether the journal's decisions replay to the same digests under the plan's salt and rules.

    This is the only check possible for version 1 journals, which record neither salt nor rules.
    """
    game = LocalGame.of(header.episode.spec, plan.rules, plan.salt)
    return all(game.restore(line) for line in lines if isinstance(line, Decision))


def unused_settings(settings: Mapping[str, Any], entrants: Iterable[Entrant]) -> Iterator[str]:
    """Yield a notice if the caller gave a setting of models, and only scripts play."""
    given = [f"--{name.replace('_', '-')}" for name in _OF_MODELS if settings.get(name)]
    if given and not any(entrant.card.is_paid for entrant in entrants):
        yield f"No model plays, so these have no effect: {', '.join(given)}. Add --model."


def notices_of(plan: RunPlan, settings: Mapping[str, Any]) -> Iterator[str]:
    yield from unused_settings(settings, plan.entrants.values())
    if plan.manifest.arena:
        yield from _named_twice(settings)
    stored = plan.folder.read_manifest().comparisons if plan.folder.manifest_path.exists() else []
    kept = set(map(frozenset, plan.manifest.comparisons))
    if lost := [f"--compare {a},{b}" for a, b in stored if frozenset((a, b)) not in kept]:
        yield f"These comparisons replace the run's own. To keep those too, add {' '.join(lost)}."


def _named_twice(settings: Mapping[str, Any]) -> Iterator[str]:
    for flag in ("policy", "model"):
        names = Counter(x for x in items_of(settings.get(flag) or []) if isinstance(x, str))
        for name in (name for name, count in names.items() if count > 1):
            yield (
                f"{name} is named more than once, and is still one agent. Give more --seats, or "
                f"labels, as in --{flag} a={name},b={name}."
            )
