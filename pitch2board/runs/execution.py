"""Plays a planned run: checks the agents, locks the folder, runs the episodes, reports problems."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pitch2board.analysis.runs import GAME
from pitch2board.analysis.stopping import StoppingCheck
from pitch2board.analysis.wording import ranges_text
from pitch2board.game.referee.budget import Spending
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Malformed
from pitch2board.journal.manifest import REQUEST, Manifest, PlannedEpisode
from pitch2board.output import cost_text, counted
from pitch2board.runs.jobs import Failure, Job, episodes_in
from pitch2board.runs.plan import RunPlan, check_unlisted_journals, stored_manifest
from pitch2board.runs.practice import PracticeOrder
from pitch2board.runs.progress import Display
from pitch2board.runs.runner import Runner
from pitch2board.runs.spending import cap_for, run_costs, spending_of
from pitch2board.workers import connected


class UnfinishedError(RuntimeError):
    """Some episodes stopped before their end. Repeating the call that raised this resumes them."""

    def __init__(
        self,
        out: Path,
        count: int,
        failures: list[Failure],
        spending: Spending,
        damaged: int = 0,
        unit: str = "episodes",
    ) -> None:
        remedy = "run it again to resume"
        if damaged == count:
            remedy = failures[-1].message
        elif spending.capped:
            remedy = (
                f"{cost_text(spending.spent_usd, spending.possible_usd)} has been spent, and the "
                f"cap is {cost_text(spending.max_cost)}; raise --max-cost to resume"
            )
        super().__init__(f"{count} of the {unit} asked for in {out} are unfinished; {remedy}")
        self.out, self.failures = out, failures


def raise_any_setup_error(failures: list[Failure]) -> None:
    """Raise `InputError` if an agent failed by being set up wrongly, as with a bad API key."""
    for failure in failures:
        if failure.is_setup:
            raise InputError(failure.message)


def carry_out(
    plan: RunPlan,
    at_once: int | None,
    max_cost: float | None,
    scheduler: str | None,
    display: Display,
) -> None:
    """Play the plan's unfinished episodes. Raises `UnfinishedError` if any do not finish."""
    folder, whole = plan.folder, plan.whole()
    check_unlisted_journals(plan)
    labels = dict.fromkeys(job.planned.agent for job in episodes_in(plan.survey(whole)[0]))
    playing = [plan.entrants[label] for label in labels]
    for entrant in playing:
        entrant.driver.check()
    cap = cap_for(playing, max_cost, whole.max_cost)
    with connected(scheduler, at_once) as cluster, folder.claimed():
        stopped_before, still_stopped = whole.stopped_by, say_what_is_left_out(plan, display)
        whole = _begin(plan, cap, display)
        jobs, damaged = plan.survey(whole)
        _announce(plan, jobs, damaged, display)
        spending = spending_of(run_costs(folder, whole, plan.entrants), cap, display.say)
        stopping, order = StoppingCheck(folder, whole), PracticeOrder(plan.manifest, jobs, damaged)
        failures = list[Failure]()

        def withheld() -> set[PlannedEpisode]:
            return stopping.withheld(plan.manifest.episodes, for_good=False) | order.waiting()

        # An agent that an earlier command finished keeps all its seeds in the report.
        agents = {*labels, *stopped_before} & plan.entrants.keys()
        end = partial(_end, plan, stopping, jobs, agents, still_stopped)
        try:
            runner = Runner(folder, jobs, at_once, spending, cluster, display, withheld)
            failures = runner.failures
            spending = runner.run()
        except KeyboardInterrupt:
            end(failures, "interrupt")
            raise
        unfinished = end(failures, "cap" if spending.capped else None)
        _explain_malformed(episodes_in(jobs), display)
        for label in {failure.episode.agent for failure in failures if failure.is_setup}:
            folder.withdraw_if_unplayed(label)
    raise_any_setup_error(failures)
    if left := len(damaged) + unfinished:
        failures += damaged
        raise UnfinishedError(folder.path, left, failures, spending, len(damaged), display.unit)


def say_what_is_left_out(plan: RunPlan, display: Display) -> Mapping[str, str]:
    """Tell the user if this command skips episodes that a cap or an interrupt left unfinished.

    Returns what had stopped each of their agents, by label.
    """
    whole, own = plan.whole(), set(plan.manifest.episodes)
    others = (x for x in whole.episodes if x.agent in whole.stopped_by and x not in own)
    if left := [x for x in others if not read_journal(plan.folder.journal_of(x)).finished]:
        asked, lacking = _options_of(own), []
        for name, values in _options_of(left).items():
            if only := sorted(values - asked[name]):
                listed = ranges_text(only) if name == "seeds" else ", ".join(map(str, only))
                lacking.append(f"{name}: {listed}")
        display.say(
            f"This command leaves out {counted(len(left), 'unfinished episode')} of an earlier "
            f"one{' (' + '; '.join(lacking) + ')' if lacking else ''}. To resume that, repeat it."
        )
    return {episode.agent: whole.stopped_by[episode.agent] for episode in left}


def _options_of(episodes: Collection[PlannedEpisode]) -> dict[str, set[Any]]:
    return {
        "agent": {x.agent for x in episodes},
        **{name: {getattr(x.spec, name) for x in episodes} for name in (*GAME, "scenario")},
        "seeds": {x.spec.seed for x in episodes},
        "practice": {x.practice for x in episodes},
    }


def _begin(plan: RunPlan, cap: float | None, display: Display) -> Manifest:
    """Save the plan in the run's manifest, clear its agents' old failures, return the manifest."""
    own, whole, stored = plan.manifest, plan.whole(), stored_manifest(plan.folder)
    _say_prices(own, stored, display)
    _say_if_fewer_histories(own, whole, display)
    retried = {episode.id for episode in own.every_episode} if whole.failed else set()
    added = set(map(frozenset, own.comparisons))
    added -= set(map(frozenset, stored.comparisons if stored else ()))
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
    agents: set[str],
    still_stopped: Mapping[str, str],
    failures: list[Failure],
    cause: str | None,
) -> int:
    """Update the manifest after play, and return the number of unfinished jobs.

    Episodes not needed to reach the requested `--precision` are dropped. If jobs are unfinished,
    `cause` (an interrupt or the spending cap) is recorded as what stopped `agents`. Else the
    earlier causes in `still_stopped` hold again.
    """
    manifest = stopping.trimmed(stored := plan.folder.read_manifest())
    # The run may keep episodes of the reference that only an earlier command's agents need.
    due = set(manifest.every_episode) - stopping.withheld(plan.manifest.episodes, for_good=True)
    left = sum(
        any(x.planned in due and not read_journal(x.path).finished for x in job.episodes)
        for job in jobs
    )
    if cause and left:
        stopped = sorted(agents - {manifest.reference})
        update = {
            "stopped_by": manifest.stopped_by | dict.fromkeys(stopped, cause),
            "failed": manifest.failed + [each.episode.id for each in failures if each.message],
        }
        manifest = manifest.model_copy(update=update)
    elif not left:
        manifest = manifest.model_copy(
            update={"stopped_by": {**manifest.stopped_by, **still_stopped}}
        )
    if manifest != stored:
        plan.folder.write_manifest(manifest)
    return left


def _say_prices(own: Manifest, stored: Manifest | None, display: Display) -> None:
    """Print the token prices of any helper models that agents call, and note changed prices."""
    for label, card in own.agents.items():
        before = stored.agents.get(label) if stored else None
        for name, price in card.prices.items():
            display.say(
                f"{label} calls {name} at {price.input:g},{price.output:g} dollars a million."
            )
        if before and before.price and (before.price, before.prices) != (card.price, card.prices):
            display.say(
                f"The new price of {label} is for later calls; earlier ones keep their cost."
            )


def _say_if_fewer_histories(own: Manifest, whole: Manifest, display: Display) -> None:
    """Tell the user if this command repeats an agent's practice less often than an earlier one."""
    for label in (x for x in own.agents if x != own.reference):
        asked, planned = (
            len({x.repeat for x in each.practice if x.agent == label}) for each in (own, whole)
        )
        if 0 < asked < planned:
            display.say(
                f"This command covers {asked} of {label}'s {planned} histories of practice. For "
                f"all of them, give --repeats {planned}."
            )


def _announce(plan: RunPlan, jobs: list[Job], damaged: list[Failure], display: Display) -> None:
    count = len(plan.manifest.every_episode)
    if arena := plan.manifest.arena:
        count //= arena.seats
        display.say(f"This is {arena}.")
    display.say(f"{len(jobs)} of {count} {display.unit} to play, in {plan.folder.path}")
    if practice := sum(job.planned.practising for job in jobs):
        beside = f"with {plan.manifest.reference}'s on the same worlds"
        display.say(f"{practice} of them are practice, {beside}. Each agent plays its own in turn.")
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
