"""What one command will play, worked out and checked before anything is written or paid for."""

import os
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from pathlib import Path

from pitch2board.analysis.stopping import Judge
from pitch2board.basics.errors import InputError
from pitch2board.calibrating.calibration import Calibration, staleness
from pitch2board.game.editions import edition_of
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.leagues import PlannedLeague, disagreement, is_over, leagues_of, read_turns
from pitch2board.journal.manifest import (
    AgentCard,
    Arena,
    Manifest,
    PlannedEpisode,
    repeats_of,
    salt_hash,
)
from pitch2board.journal.soundness import read_sound
from pitch2board.planning.compiling import compile_for
from pitch2board.planning.jobs import Failure, Job, LeagueJob
from pitch2board.planning.precision import with_stopping
from pitch2board.planning.tracks import Track
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.python_agents.driver import ScriptDriver
from pitch2board.settings.fog_rules import fog_of
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import BENCHMARK_SALT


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

    def judge(self) -> Judge:
        whole = self.folder.extended_by(self.manifest)
        return Judge(self.folder, whole.model_copy(update={"stopping": self.manifest.stopping}))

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
    compile_for([] if dry_run else scripted, fog=fog_of(rules) is not None)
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
    return replace(plan, manifest=plan.judge().trimmed(plan.manifest))
