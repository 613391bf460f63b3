"""What one command will play, worked out and checked before anything is written or paid for."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from math import ceil
from pathlib import Path

from pitch2board.agents.classes.policy import ScriptDriver, python_entrant
from pitch2board.agents.driver import Entrant
from pitch2board.analysis.statistics import ENOUGH_WORLDS
from pitch2board.analysis.stopping import StoppingCheck, episodes_of
from pitch2board.analysis.wording import ranges_text
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import edition_of
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import mismatch, read_journal, read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.leagues import PlannedLeague, disagreement, is_over, leagues_of, read_turns
from pitch2board.journal.lines import Decision, Header
from pitch2board.journal.manifest import (
    FEWEST_SEEDS,
    AgentCard,
    Arena,
    Manifest,
    PlannedEpisode,
    StoppingRule,
    repeats_of,
    salt_hash,
    setting_in,
)
from pitch2board.journal.memories import fault_in_memories, memory_after, memory_before
from pitch2board.output import counted
from pitch2board.runs.calibration import Calibration, prepare_engine, read_calibration
from pitch2board.runs.entrants import each_once
from pitch2board.runs.jobs import Failure, Job, LeagueJob
from pitch2board.runs.practice import check_learners, check_unstopped, practice_for
from pitch2board.runs.tracks import Track
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import BENCHMARK_SALT
from pitch2board.vocabulary import ARENA_REFERENCE, DIVISION_SIZE, REFERENCE_POLICY


@dataclass(frozen=True)
class RunPlan:
    """The episodes and agents of one command, and the run folder that they go into."""

    folder: RunFolder
    manifest: Manifest
    """Only this command's episodes and agents, with the run's comparisons and stopping rules."""
    entrants: dict[str, Entrant]
    rules: Rules
    salt: str = field(repr=False)

    def whole(self) -> Manifest:
        """Return the run's manifest with this plan's episodes and agents added. Saves nothing."""
        whole = self.folder.extended_by(self.manifest)
        return whole.model_copy(update={"stopping": self.manifest.stopping})

    def survey(self, whole: Manifest) -> tuple[list[Job], list[Failure]]:
        """Return the jobs still to be played, and a failure for each job whose log is corrupt."""
        left, damaged = list[Job](), list[Failure]()
        to_come = set[Path]()  # the memories that the jobs left will write
        for job in self._jobs():
            is_settled = memory_before(self.folder.path, job.planned) not in to_come
            try:
                if not _is_finished(job, whole, is_settled):
                    left.append(job)
                    to_come.update(filter(None, [memory_after(self.folder.path, job.planned)]))
            except InputError as error:
                damaged.append(Failure(job.planned, str(error)))
        return left, damaged

    def _jobs(self) -> list[Job]:
        folder = RunFolder(self.folder.path.absolute())
        jobs = {
            each: Job(
                folder.journal_of(each), each, self.entrants[each.agent], self.rules, self.salt
            )
            for each in self.manifest.every_episode
        }
        leagues: list[Job] = [
            LeagueJob.of(league.journal_in(folder.path), [jobs[each] for each in league.episodes])
            for league in leagues_of(self.manifest)
        ]
        return leagues or list(jobs.values())


def _is_finished(job: Job, whole: Manifest, checks_memory: bool) -> bool:
    """Whether every episode of the job is logged to its end. A corrupt log raises `InputError`."""
    turns = read_turns(job.path) if whole.arena else []
    finished = not whole.arena or is_over(turns, job.planned.spec)
    for seat, own in enumerate(job.episodes):
        journal = read_sound(own.path, own.planned, whole)
        if journal.damage:
            raise InputError(journal.damage)
        run = own.path.parents[1]
        if checks_memory and (other := fault_in_memories(run, own.planned, journal.lines)):
            raise InputError(f"{own.path} {other}")
        if other := disagreement(turns, seat, journal.lines):
            raise InputError(f"{own.path} {other}; restore the edited one from a copy")
        finished &= journal.finished
    return finished


def stored_manifest(folder: RunFolder) -> Manifest | None:
    return folder.read_manifest() if folder.manifest_path.exists() else None


def chosen_salt(given: str | None) -> str | None:
    """Return the secret seed for generating worlds: `given`, or else $P2B_SALT, or else None."""
    salt = os.environ.get("P2B_SALT") if given is None else given
    if salt is not None and not salt.strip():
        raise InputError("the salt is empty; give some text, or leave it out for the public worlds")
    return salt


def make_plan(
    track: Track,
    entrants: list[Entrant],
    folder: RunFolder,
    rules: Rules,
    calibration_file: str | Path | None = None,
    salt: str | None = None,
    arena: Arena | None = None,
    dry_run: bool = False,
) -> RunPlan:
    """List the episodes that the given agents and the baseline policy must play in an experiment.

    Each agent plays alone, unless `arena` puts them in the same leagues.
    """
    if not arena:
        track.check_solo()
        check_learners(track, entrants)
    edition, salt = edition_of(rules), chosen_salt(salt) or BENCHMARK_SALT
    calibration = read_calibration(calibration_file, edition)
    reference = python_entrant(REFERENCE_POLICY, ARENA_REFERENCE if arena else None)
    everyone = {each.card.label: each for each in each_once([*entrants, reference])}
    specs = track.specs(len(everyone) * (arena.seats if arena else 1), edition)
    episodes = []
    for _, of_seed in groupby(specs, lambda spec: spec.seed):
        for repeat, spec in product(range(track.repeats), of_seed):
            if arena:
                # The reference's own league, whose `play` is None, is the same in each repeat.
                for play in [*range(len(entrants)), *([None] if repeat == 0 else [])]:
                    shared = spec.model_copy(update={"seats": arena.seats})
                    episodes += PlannedLeague(arena, shared, repeat, play).episodes
            else:
                episodes += [
                    PlannedEpisode(agent=label, spec=spec, repeat=repeat, practice=level)
                    for label in everyone
                    if repeat in repeats_of(label, track.repeats)
                    for level in ([0] if label == REFERENCE_POLICY else sorted(track.practice))
                ]
    cards = [each.card for each in everyone.values()]
    manifest = manifest_of(episodes, cards, rules, calibration, salt, arena)
    manifest.practice = practice_for(episodes)
    scripts = [e.driver.name for e in everyone.values() if isinstance(e.driver, ScriptDriver)]
    prepare_engine(calibration, rules, [] if dry_run else scripts)
    if manifest.practice and not dry_run:  # once, and not in each worker that gives feedback
        compile_for(edition=edition, futures=True)
    return RunPlan(folder, manifest, everyone, rules, salt)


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


def arena_of(track: Track, labels: list[str], stored: Arena | None) -> Arena:
    """Return the number of agent-run clubs and the agents' order, as in `stored` on a resume."""
    track.check_unpractised("in an arena", "feedback needs futures, which cannot replay rivals")
    if track.precision not in (None, "none"):
        raise InputError("an arena has no precision rule; start with few --seeds, and add more")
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
    if stored and set(stored.field) == set(labels):  # a resume may name the agents in any order
        return Arena(seats=track.seats or stored.seats, field=stored.field)
    return Arena(seats=track.seats or len(labels), field=tuple(labels))


def check_unlisted_journals(plan: RunPlan) -> None:
    """Raise `InputError` if an episode log that is missing from the manifest conflicts with `plan`.

    Such a log can be reused only if it was played with the same secret seed, rules and agent.
    """
    folder, whole, stored = plan.folder, plan.whole(), stored_manifest(plan.folder)
    listed = set(map(folder.journal_of, stored.every_episode if stored else ()))
    wanted = set(map(folder.journal_of, plan.manifest.every_episode))
    for path in sorted(folder.stored_journals() - listed):
        # If the run has a manifest, an unlisted journal that the plan does not need is harmless.
        lines = read_journal(path).lines if path in wanted or not listed else []
        if not (lines and isinstance(header := lines[0], Header)):
            continue
        other = mismatch(header, header.episode, whole)
        # Version 1 recorded neither salt nor rules, so only a replay can tell.
        if not (other or header.salt_hash):
            game = LocalGame.of(header.episode.spec, plan.rules, plan.salt)
            if not all(game.restore(line) for line in lines if isinstance(line, Decision)):
                other = "was played under another salt or other rules"
        if other:
            raise InputError(
                f"cannot add to {folder.path}: {path.name}, which its manifest does not list, "
                f"{other}; give the settings that it had, or use another --out"
            )


def seeds_before_judging(scenarios: int) -> int:
    return ceil(ENOUGH_WORLDS / scenarios)


def with_stopping_rules(plan: RunPlan, track: Track) -> RunPlan:
    """Add the comparisons and early-stopping rules to `plan`, and drop episodes they make needless.

    They come from `--compare` and `--precision`, and the run remembers them until others are given.
    """
    manifest, folder = plan.manifest, plan.folder
    whole = folder.extended_by(manifest)
    pairs = whole.comparisons if track.compare is None else whole.pairs_named(track.compare)
    agents = [x for x in manifest.agents if x != REFERENCE_POLICY] or [REFERENCE_POLICY]
    settings = list(dict.fromkeys(setting_in(episode.spec) for episode in manifest.episodes))
    rules = {rule.cell: rule for rule in whole.stopping}
    # An agent or setting that is new to the run gets the precision that its others have.
    stored, usual = stored_manifest(folder), {rule.points for rule in whole.stopping}
    played = {
        (x.agent, setting_in(x.spec), x.spec.seed) for x in (stored.episodes if stored else ())
    }
    # A trial of fewer seeds could have had no rule, so it leaves the agent new.
    old = {cell for cell, seeds in Counter(x[:2] for x in played).items() if seeds >= FEWEST_SEEDS}
    may_stop = len(track.seeds) >= FEWEST_SEEDS and not manifest.practice
    inherited = usual.pop() if len(usual) == 1 and may_stop else None
    for agent in agents:
        partners = [b if a == agent else a for a, b in pairs if agent in (a, b)]
        for setting in settings:
            kept = rules.pop((agent, setting), None)
            own = kept.points if kept else None if (agent, setting) in old else inherited
            points = own if track.precision is None else track.precision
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
                if kept and _is_part_of(rule, kept):
                    rules[rule.cell] = kept
                else:
                    _check_seeds(rule, kept, whole)
                    rules[rule.cell] = _covering_what_has_begun(rule, kept, folder)
    for rule in rules.values():
        for other in set(rule.against) - {REFERENCE_POLICY}:
            theirs = rules.get((other, rule.setting))
            if not theirs or theirs.points != rule.points:
                raise InputError(
                    f"{rule.agent} and {other} are compared, so give one --precision for both"
                )
    check_unstopped(whole, rules.values())
    update = {"comparisons": pairs, "stopping": list(rules.values())}
    stopping = StoppingCheck(folder, whole.model_copy(update=update))
    return replace(plan, manifest=stopping.trimmed(manifest.model_copy(update=update)))


def _is_part_of(rule: StoppingRule, whole: StoppingRule) -> bool:
    """Whether a command's early-stopping `rule` asks only for part of the stored rule, `whole`.

    Seeds are played in order, so that part must be its first seeds, or ones that it always plays.
    """
    if (rule.points, rule.against) != (whole.points, whole.against):
        return False
    played_anyway = episodes_of(whole, whole.seeds[: whole.least])
    return rule.is_start_of(whole) or set(episodes_of(rule, rule.seeds)) <= set(played_anyway)


def _check_seeds(rule: StoppingRule, kept: StoppingRule | None, whole: Manifest) -> None:
    """Refuse a new early-stopping `rule` whose seeds are too few for a confidence interval.

    Also refuse one that leaves out planned episodes of `kept`, the stored rule that it replaces.
    """
    covered = set(episodes_of(kept, kept.seeds) if kept else ()) & set(whole.episodes)
    if kept and covered - set(episodes_of(rule, rule.seeds)):
        repeats = f" --repeats {kept.repeats}" if kept.repeats > 1 else ""
        raise InputError(
            f"--precision stops {rule.agent} on --seeds {ranges_text(kept.seeds).replace(' ', '')} "
            f"--scenario {','.join(kept.scenarios)}{repeats}, and this command leaves some out; "
            "give those and any more, or lift the rule with --precision none"
        )
    if len(rule.seeds) < FEWEST_SEEDS:
        raise InputError(
            f"--precision plays at least {FEWEST_SEEDS} seeds, and --seeds gives the most that it "
            f"may play; give more than {len(rule.seeds)}"
        )


def _covering_what_has_begun(
    rule: StoppingRule, kept: StoppingRule | None, folder: RunFolder
) -> StoppingRule:
    """Return the early-stopping `rule` with the minimum number of seeds to play filled in.

    The minimum is enough for a confidence interval, and covers every seed already started, so that
    nothing that was paid for leaves the run. If the rule only adds seeds to the saved one, `kept`,
    the old minimum stands for the old seeds, so that the run stops where it did.
    """
    least, judged = min(seeds_before_judging(len(rule.scenarios)), len(rule.seeds)), 0
    if kept and kept.is_start_of(rule):
        least, judged = max(kept.least, least), len(kept.seeds)
    stored = folder.stored_journals()
    for number, seed in enumerate(rule.seeds[judged:] if stored else (), judged + 1):
        if any(folder.journal_of(episode) in stored for episode in episodes_of(rule, [seed])):
            least = max(least, number)
    return rule.model_copy(update={"least": least})
