"""`pitch2board.evaluate`: the same job as `p2b evaluate`."""

from collections import Counter
from pathlib import Path
from typing import Any

from pitch2board.analysis.runs import Runs, load
from pitch2board.evaluation.calibration import read_calibration
from pitch2board.evaluation.entrants import Policies, entrants_of
from pitch2board.evaluation.plan import Plan, make_plan
from pitch2board.evaluation.progress import Display
from pitch2board.evaluation.runner import Failure, Job, Runner
from pitch2board.evaluation.tracks import load_track
from pitch2board.journal.episodes import read_lines
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.models import MAX_CONCURRENCY
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules, load_rules
from pitch2board.settings.spec import BENCHMARK_SALT


class UnfinishedError(RuntimeError):
    """Some episodes did not reach their end. The same call resumes them."""

    def __init__(self, out: Path, count: int, failures: list[Failure]) -> None:
        super().__init__(f"{count} of the episodes in {out} are unfinished; run it again to resume")
        self.out, self.failures = out, failures


def evaluate(
    track: str | Path | Policies = "model",
    *,
    policy: Policies | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    salt: str = BENCHMARK_SALT,
    models_file: str | Path | None = None,
    rules: Rules | str | Path | None = None,
    calibration: str | Path | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Runs:
    """Play a track into a run folder, or resume it there, and return all that the folder holds.

    `track` is a bundled track's name or a TOML file. `policy` is a name, a class, a
    `functools.partial` of a class, a list of those, or a dict of them by label; given in place of
    `track`, it plays the track `model`. `settings` are the keys of a track, and override it.

    Raises `InputError` for bad settings, and `UnfinishedError` if episodes are left to play.
    """
    if not isinstance(track, str | Path):
        track, policy = "model", track
    if jobs is not None and not 1 <= jobs <= MAX_CONCURRENCY:
        raise InputError(f"jobs must be from 1 to {MAX_CONCURRENCY}, not {jobs}")
    if isinstance(policy, str) or (
        isinstance(policy, list) and all(isinstance(name, str) for name in policy)
    ):
        settings, policy = settings | {"policy": policy}, None
    grid = load_track(track, settings, models_file)
    entrants = entrants_of(grid, policy)
    rules = rules if isinstance(rules, Rules) else load_rules(rules)
    reference = read_calibration(Path(calibration) if calibration else None)
    folder = Path(out) if out else Path("runs") / Path(track).stem.lower()
    display = Display(quiet)
    plan = make_plan(grid, entrants, folder, rules, reference, salt)
    _carry_out(plan, jobs, display)
    return load(folder)


def _carry_out(plan: Plan, workers: int | None, display: Display) -> None:
    plan.folder.extended_by(plan.manifest)
    for label in dict.fromkeys(job.planned.agent for job in plan.unfinished()):
        plan.entrants[label].driver.check()
    with plan.folder.claimed():
        plan.folder.write_manifest(plan.folder.extended_by(plan.manifest))
        jobs, planned = plan.unfinished(), len(plan.manifest.episodes)
        display.say(f"{len(jobs)} of {planned} episodes to play, in {plan.folder.path}")
        failures = _play(jobs, workers, display)
        if refusals := [failure for failure in failures if failure.is_setup]:
            for label in {failure.episode.agent for failure in refusals}:
                _withdraw_if_unplayed(plan, label)
            raise InputError(refusals[0].message)
        if left := plan.unfinished():
            raise UnfinishedError(plan.folder.path, len(left), failures)


def _play(jobs: list[Job], workers: int | None, display: Display) -> list[Failure]:
    supervisor, failures = Supervisor(), []
    told: Counter[str] = Counter()

    def tick() -> None:
        note = f"{supervisor.decisions:,} decisions" if supervisor.decisions else ""
        spent = f", ${supervisor.spent_usd:,.2f}" if supervisor.spent_usd else ""
        display.update(len(jobs), note + spent)

    outcomes = Runner(jobs, workers, supervisor).run(tick)
    with display:
        try:
            for failure in outcomes:
                display.advance(len(jobs))
                if failure:
                    failures.append(failure)
                    told[failure.message] += 1
                    if told[failure.message] == 1 and not failure.is_setup:
                        display.say(f"{failure.episode.name} is unfinished: {failure.message}")
        except KeyboardInterrupt:
            display.say("Interrupted. Every reply that was received is saved.")
        finally:
            outcomes.close()
    return failures


def _withdraw_if_unplayed(plan: Plan, label: str) -> None:
    """A mistyped model or setting should not stay in the run, or hold on to its label."""
    manifest = plan.folder.read_manifest()
    paths = [plan.folder.journal_of(e) for e in manifest.episodes if e.agent == label]
    if all(len(read_lines(path)) <= 1 for path in paths):
        for path in paths:
            path.unlink(missing_ok=True)
        del manifest.agents[label]
        manifest.episodes = [episode for episode in manifest.episodes if episode.agent != label]
        plan.folder.write_manifest(manifest)
