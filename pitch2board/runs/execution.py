"""Carrying out a plan: the checks, the run's lock, the play, and what the user is told."""

from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pitch2board.analysis.stopping import StoppingCheck
from pitch2board.game.referee.budget import Budget, Spending
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Malformed
from pitch2board.journal.manifest import REQUEST, Manifest
from pitch2board.output import cost_text
from pitch2board.runs.jobs import Failure, Job, episodes_in
from pitch2board.runs.plan import RunPlan, refuse_strays
from pitch2board.runs.progress import Display
from pitch2board.runs.runner import ClusterBudget, Runner, Withheld, within_open_files
from pitch2board.runs.spending import cap_for, run_costs, spending_of
from pitch2board.workers import Cluster, connected


class UnfinishedError(RuntimeError):
    """Some episodes did not reach their end. The same call resumes them."""

    def __init__(
        self,
        out: Path,
        count: int,
        failures: list[Failure],
        spending: Spending,
        damaged: int = 0,
        what: str = "episodes",
    ) -> None:
        remedy = "run it again to resume"
        if damaged == count:
            remedy = failures[-1].message
        elif spending.capped:
            remedy = (
                f"{cost_text(spending.spent_usd, spending.possible_usd)} has been spent, and the "
                f"cap is {cost_text(spending.max_cost)}; raise --max-cost to resume"
            )
        super().__init__(f"{count} of the {what} in {out} are unfinished; {remedy}")
        self.out, self.failures = out, failures


def carry_out(
    plan: RunPlan,
    workers: int | None,
    max_cost: float | None,
    scheduler: str | None,
    display: Display,
) -> None:
    refuse_strays(plan)
    labels = list(dict.fromkeys(job.planned.agent for job in episodes_in(plan.survey()[0])))
    for label in labels:
        plan.entrants[label].driver.check()
    cap = cap_for(
        [plan.entrants[x] for x in labels],
        max_cost,
        plan.folder.extended_by(plan.manifest).max_cost,
    )
    with connected(scheduler) if scheduler else nullcontext() as cluster, plan.folder.claimed():
        _say_prices(plan, display)
        manifest = _begin(plan, cap)
        jobs, damaged = plan.survey()
        _announce(plan, jobs, damaged, display)
        spending = spending_of(run_costs(plan.folder, manifest, plan.entrants), cap, display.say)
        stopping, failures = plan.stopping(), list[Failure]()
        withheld = partial(stopping.withheld, plan.manifest.episodes, for_good=False)
        try:
            spending = play_jobs(
                plan.folder, jobs, workers, spending, cluster, display, failures, withheld
            )
        except KeyboardInterrupt:
            _end(plan, stopping, jobs, failures, "interrupt")
            raise
        unfinished = _end(plan, stopping, jobs, failures, "cap" if spending.capped else None)
        _explain_malformed(episodes_in(jobs), display)
        if refusals := [failure for failure in failures if failure.is_setup]:
            for label in {failure.episode.agent for failure in refusals}:
                plan.folder.withdraw_if_unplayed(label)
            raise InputError(refusals[0].message)
        if left := len(damaged) + unfinished:
            what = "leagues" if manifest.arena else "episodes"
            raise UnfinishedError(
                plan.folder.path, left, failures + damaged, spending, len(damaged), what
            )


def _begin(plan: RunPlan, cap: float | None) -> Manifest:
    """Add the plan to the run's manifest, which forgets what last stopped the plan's agents."""
    whole, own = plan.folder.extended_by(plan.manifest), plan.manifest
    retried = {episode.id for episode in own.episodes} if whole.failed else set()
    stored = plan.folder.read_manifest().comparisons if plan.folder.manifest_path.exists() else []
    added = set(map(frozenset, own.comparisons)) - set(map(frozenset, stored))
    begun = {e.agent for e in whole.episodes if plan.folder.journal_of(e).exists()} if added else ()
    return plan.folder.extend(
        own,
        max_cost=cap,
        comparisons=own.comparisons,
        compared_afterwards=whole.compared_afterwards or any(x.issubset(begun) for x in added),
        stopping=own.stopping,
        stopped_by={x: cause for x, cause in whole.stopped_by.items() if x not in own.agents},
        failed=[name for name in whole.failed if name not in retried],
    )


def _end(
    plan: RunPlan,
    stopping: StoppingCheck,
    jobs: list[Job],
    failures: list[Failure],
    cause: str | None,
) -> int:
    """Record the stops that the rules have reached, and any `cause` that left jobs unfinished.

    Returns the number of unfinished jobs.
    """
    manifest = stopping.trimmed(stored := plan.folder.read_manifest())
    due = set(manifest.episodes)
    left = sum(
        any(x.planned in due and not read_journal(x.path).finished for x in job.episodes)
        for job in jobs
    )
    if cause and left:
        agents = (label for label in plan.entrants if label != manifest.reference)
        update = {
            "stopped_by": manifest.stopped_by | dict.fromkeys(agents, cause),
            "failed": manifest.failed + [each.episode.id for each in failures if each.message],
        }
        manifest = manifest.model_copy(update=update)
    if manifest != stored:
        plan.folder.write_manifest(manifest)
    return left


def _say_prices(plan: RunPlan, display: Display) -> None:
    """Say which prices have changed, and which a declared model has, since it may be `--price`."""
    stored = plan.folder.read_manifest().agents if plan.folder.manifest_path.exists() else {}
    for label, card in plan.manifest.agents.items():
        before = stored.get(label)
        for name, price in card.prices.items():
            display.say(
                f"{label} calls {name} at {price.input:g},{price.output:g} dollars a million."
            )
        if before and before.price and (before.price, before.prices) != (card.price, card.prices):
            display.say(
                f"The new price of {label} is for later calls; earlier ones keep their cost."
            )


def _announce(plan: RunPlan, jobs: list[Job], damaged: list[Failure], display: Display) -> None:
    count, what = len(plan.manifest.episodes), "episodes"
    if arena := plan.manifest.arena:
        count, what = count // arena.seats, "leagues"
        display.say(f"This is {arena}.")
    display.say(f"{len(jobs)} of {count} {what} to play, in {plan.folder.path}")
    if rules := [rule for rule in plan.manifest.stopping if rule.agent in plan.entrants]:
        points = " or ".join(dict.fromkeys(f"±{rule.points:g}" for rule in rules))
        display.say(
            f"Each setting plays {max(rule.least for rule in rules)} seeds, then stops once its "
            f"gap is known to {points} points. The run keeps that rule; --precision none lifts it."
        )
    for label, card in plan.manifest.agents.items() if jobs else ():
        if card.kind == "cli" and (names := [x for x in card.depends_on if x != REQUEST]):
            shown = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
            display.say(
                f"{label} includes {shown}. List any other file that it reads in `sources`."
            )
    if not jobs and not damaged:
        display.say("No episode is played twice. To start over, give a new --out.")
    for failure in damaged:
        display.say(f"{'A league' if arena else 'An episode'} is left out: {failure.message}")


def play_jobs(
    folder: RunFolder,
    jobs: list[Job],
    workers: int | None,
    spending: Spending,
    cluster: Cluster | None,
    display: Display,
    failures: list[Failure],
    withheld: Withheld = set,
) -> Spending:
    """Play `jobs`, adding to `failures` as they happen, and return the final spending."""
    budget = ClusterBudget(folder, spending) if cluster else Budget(spending)
    if not cluster:
        workers = within_open_files(jobs, workers, display.say)
    runner = Runner(jobs, workers, budget, cluster, withheld)
    told: Counter[str] = Counter([""])
    decisions_left = sum(runner.paid_decisions)

    def on_end(failure: Failure | None) -> None:
        display.advance(len(jobs))
        if failure:
            failures.append(failure)
            told[failure.message] += 1
            if told[failure.message] == 1 and not (failure.is_setup and failure.stops_run):
                display.say(f"{failure.episode.name} is unfinished: {failure.message}")

    with display:
        try:
            runner.run(on_end, lambda: display.show(len(jobs), budget.read(), decisions_left))
        except KeyboardInterrupt:
            display.say(
                "Stopping once the calls in flight are saved. Interrupt again to lose them."
            )
            raise
        finally:
            runner.close()
            display.show(len(jobs), budget.read(), decisions_left)
    return budget.read()


def _explain_malformed(jobs: list[Job], display: Display) -> None:
    """Print each Python agent's first answer that was not an action, which is usually a bug."""
    told = set()
    for job in jobs:
        if job.entrant.card.kind == "python" and job.planned.agent not in told:
            for line in read_journal(job.path).lines:
                if isinstance(line, Malformed):
                    told.add(label := job.planned.agent)
                    display.say(f"{label} answered {line.answer:.120}, no action: {line.reason}")
                    break
