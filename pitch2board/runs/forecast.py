"""Estimates the tokens, cost and time of the episodes left to play, for `--dry-run`."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NamedTuple

from pitch2board.agents.cli.driver import CliDriver
from pitch2board.agents.driver import PaidDriver
from pitch2board.agents.models.catalogue import listing_of
from pitch2board.agents.models.params import reply_tokens
from pitch2board.agents.models.provider import Provider
from pitch2board.analysis.statistics import margin_of
from pitch2board.analysis.stopping import StoppingCheck
from pitch2board.game.actions import CONTINUE
from pitch2board.game.observation import Observation
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.journal.episodes import count_decisions, read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Call, Charge, Decision, Launch
from pitch2board.journal.manifest import (
    AgentCard,
    Arena,
    Manifest,
    PlannedEpisode,
    Usage,
    total_cost,
)
from pitch2board.runs.jobs import Job, episodes_in, width_for
from pitch2board.runs.plan import RunPlan
from pitch2board.runs.spending import cap_for, run_costs, spending_of
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import PRACTICE_SALT, EpisodeSpec
from pitch2board.vocabulary import Tier

_QUICK_CALL, _TOKENS_A_SECOND = 2.0, 100  # the seconds of the shortest call, and a model's speed
# The SD of `random`'s luck-free gap within a scenario, in points a season, on 48 compact worlds:
# over one season, and over three.
_GAP_SD = {Tier.COACH: (2.4, 4.6), Tier.RECRUITER: (3.1, 5.0), Tier.MANAGER: (4.7, 6.6)}

_Charges = dict[PlannedEpisode, list[Charge]]


class Purchase(NamedTuple):
    """How many seeds a spending cap pays for, if all the agents play the same seeds."""

    cap: float
    spent: float
    planned: int
    seeds: tuple[int, int]
    """The seeds that would be complete at the high cost, and at the low cost."""
    margins: dict[str, list[float | None]]
    """For each tier, the 95% margin of error of a score, in points, with so many seeds."""


@dataclass
class Forecast:
    """The estimated model calls, input tokens and cost of one agent's unfinished episodes."""

    agent: str
    episodes: int
    calls: int | None = 0
    """None, like the other figures, for a user's scaffold that has finished no episode."""
    input_tokens: int | None = 0
    low_usd: float | None = 0.0
    """The low cost estimate: short replies and full use of the cache. None if no price is known."""
    high_usd: float | None = 0.0
    """The high cost estimate: long replies, and a cache that is always written and never read."""
    output_tokens: tuple[int, int] | None = None
    """The output tokens a call that the low and the high cost allow for."""
    flex_share: float | None = None
    """The share of the cost that `service_tier = "flex"` would leave, if the model has that."""
    overshoot: str | None = None
    """A phrase that says how far each running episode can exceed a spending cap."""
    low_seconds: float | None = 0.0
    """The time with quick calls, if the agent played alone. None if it is not known."""
    high_seconds: float | None = 0.0
    queue: str = ""
    """Agents with the same queue share a limit on episodes at once, so their times add up."""
    measured: int = 0
    """How many of the agent's finished episodes the figures are projected from."""
    guessed: bool = False
    """Whether the agent is a user's scaffold, whose calls are unknown until some are measured."""
    fewest_episodes: int | None = None
    """Under `--precision`, the episodes that are played whatever the scores turn out to be."""
    practising: bool = False
    """True if this forecast is of the agent's practice episodes, and not its scored ones."""
    arena: Arena | None = None
    purchase: Purchase | None = None

    def without_guesses(self) -> "Forecast":
        """Return the forecast, with no figures if the agent is custom code not yet measured."""
        if self.measured or not self.guessed:
            return self
        unknown = Forecast(self.agent, self.episodes, None, None, None, None, guessed=True)
        kept = {name: getattr(self, name) for name in ("overshoot", "arena", "practising")}
        return replace(unknown, low_seconds=None, **kept)

    @property
    def name(self) -> str:
        return self.agent + ", while practising" * self.practising


def forecasts(plan: RunPlan, workers: int | None, max_cost: float | None) -> list[Forecast]:
    by_agent: dict[tuple[str, bool], list[Job]] = defaultdict(list)
    whole = plan.whole()
    for job in episodes_in(waiting := plan.survey(whole)[0]):
        by_agent[job.planned.agent, job.planned.practising].append(job)
    withheld = StoppingCheck(plan.folder, whole).withheld(plan.manifest.episodes, for_good=False)
    rows = []
    for (label, practising), jobs in by_agent.items():
        row = Forecast(label, len(jobs), practising=practising, arena=plan.manifest.arena)
        rows.append(row)
        if withheld:
            row.fewest_episodes = sum(job.planned not in withheld for job in jobs)
        if isinstance(driver := jobs[0].entrant.driver, PaidDriver):
            row.guessed = not driver.is_foreseeable
            row.queue = "all" if workers else driver.provider.model
            width = width_for(jobs, workers)
            if arena := plan.manifest.arena:  # all the agents play at once, in the same leagues
                leagues = [job for job in waiting if job.entrant.card.is_paid]
                at_once = min(width_for(leagues, workers), len(leagues))
                row.queue, width = label, max(at_once * arena.seats // len(arena.field), 1)
            finished = _finished_by(label, plan.folder, whole.every_episode)
            # Practice has the calls of `end` too, so each kind is projected from its own if it can.
            alike = {e: own for e, own in finished.items() if e.practising == practising}
            if practising:
                width = min(width, len({job.planned.history for job in jobs}))
                finished = finished if driver.is_foreseeable else alike
            _add_calls(row, driver, jobs, alike or finished, width)
        elif jobs[0].entrant.card.kind == "python":
            row.low_usd = row.high_usd = row.low_seconds = row.high_seconds = None
    rows = [row.without_guesses() for row in rows]
    purchase = _purchase(plan, whole, rows, episodes_in(waiting), max_cost)
    return [replace(row, purchase=purchase) for row in rows]


def _purchase(
    plan: RunPlan, whole: Manifest, rows: list[Forecast], jobs: list[Job], max_cost: float | None
) -> Purchase | None:
    """Estimate how many seeds `max_cost` dollars, or the saved cap, pay for. None if unknown."""
    low, high = total_cost(x.low_usd for x in rows), total_cost(x.high_usd for x in rows)
    if (cap := cap_for([], max_cost, whole.max_cost)) is None or not (low and high):
        return None
    # Practice is paid for before any seed.
    first_low, first_high = (
        sum(getattr(x, end) for x in rows if x.practising) for end in ("low_usd", "high_usd")
    )
    spent = spending_of(run_costs(plan.folder, whole, plan.entrants), None, print).counted_usd
    specs = [episode.spec for episode in plan.manifest.episodes]
    planned, scenarios = len({x.seed for x in specs}), len({x.scenario for x in specs})
    paid = (job.planned for job in jobs if job.entrant.card.is_paid)
    left = len({episode.spec.seed for episode in paid if not episode.practising})
    fewest, most = (
        planned - left + int(left * max(cap - spent - first, 0) / (total - first or math.inf))
        for total, first in ((high, first_high), (low, first_low))
    )

    def margin(spec: EpisodeSpec, seeds: int) -> float | None:
        sd = _GAP_SD[spec.tier][spec.seasons > 1]
        return margin_of(sd / math.sqrt(scenarios * max(seeds, 1)), scenarios * (seeds - 1))

    longest = {spec.tier: spec for spec in sorted(specs, key=lambda spec: spec.seasons)}
    margins = {x.value: [margin(spec, fewest), margin(spec, most)] for x, spec in longest.items()}
    return Purchase(cap, spent, planned, (fewest, most), margins)


def _add_calls(
    row: Forecast, driver: PaidDriver, jobs: list[Job], finished: _Charges, width: int
) -> None:
    """Add the remaining model calls, cost and time of `jobs` to a forecast. `width` run at once."""

    @cache  # episodes that differ only in their seed share one estimate
    def estimated(spec: EpisodeSpec) -> list[Usage]:
        return driver.estimate_tokens(spec, jobs[0].rules, _turns(spec.alone(), jobs[0].rules))

    def calls_of(episode: PlannedEpisode) -> list[Usage]:
        calls = estimated(episode.spec.model_copy(update={"seed": 0, "seat": None}))
        return calls + calls[:1] * episode.practising  # `end` is about one more call

    left = [calls_of(x.planned)[driver.calls_a_decision * count_decisions(x.path) :] for x in jobs]
    add_costs(row, driver, [call for calls in left for call in calls])
    if finished:
        _project(row, jobs[0].entrant.card, finished, [c for e in finished for c in calls_of(e)])
    # The episodes that play at once share the calls, but none can be quicker than its own calls.
    share = max(1 / width, max(map(len, left)) / max(sum(map(len, left)), 1))
    row.low_seconds, row.high_seconds = (
        share * (x or 0) for x in (row.low_seconds, row.high_seconds)
    )


def _finished_by(agent: str, folder: RunFolder, episodes: list[PlannedEpisode]) -> _Charges:
    """Return the billed model calls of each of the `episodes` that `agent` has finished."""
    journals = ((e, read_journal(folder.journal_of(e))) for e in episodes if e.agent == agent)
    return {
        episode: [line for line in journal.lines if isinstance(line, Charge)]
        for episode, journal in journals
        if journal.finished
    }


def _project(row: Forecast, card: AgentCard, finished: _Charges, estimated: list[Usage]) -> None:
    """Correct the forecast `row` by the ratio of actual to estimated usage in finished episodes.

    One ratio is of calls and one is of tokens. They give the low and high ends of cost and time.
    """
    charges = [charge for own in finished.values() for charge in own]
    calls = sum(c.calls if isinstance(c, Launch) else isinstance(c, Call) for c in charges)
    if not (tokens := sum(charge.input_tokens for charge in charges)):
        return
    by_calls = (row.calls or 0) / len(estimated)
    by_tokens = (row.input_tokens or 0) / sum(call.input_tokens for call in estimated)
    row.measured, row.calls = len(finished), round(by_calls * calls)
    row.input_tokens = round(by_tokens * tokens)
    (low, high), seconds = sorted((by_calls, by_tokens)), sum(c.seconds for c in charges)
    row.low_seconds, row.high_seconds = low * seconds, high * seconds
    # Later calls will have the present price, whatever these had.
    prices = (card.prices.get(x.model) if x.model else card.price for x in charges)
    costs = (p.cost(x) if p else x.cost_usd for p, x in zip(prices, charges, strict=True))
    if (cost := total_cost(costs)) is not None:
        possible = sum(charge.possible_cost_usd for charge in charges)
        row.low_usd, row.high_usd = low * cost, high * (cost + possible)


def add_costs(row: Forecast, driver: PaidDriver, calls: list[Usage]) -> None:
    """Add the tokens, cost and time of `calls` to a forecast. A bad model raises `InputError`."""
    row.overshoot, provider = driver.overshoot, driver.provider
    if not isinstance(driver, CliDriver):  # to a CLI of the user's, a model may be only a name
        provider.check(with_key=False)
    row.output_tokens = short, long = reply_tokens(provider.listing, provider.params)
    row.calls = (row.calls or 0) + len(calls)
    row.input_tokens = (row.input_tokens or 0) + sum(call.input_tokens for call in calls)
    row.low_seconds, row.high_seconds = (
        row.calls * max(_QUICK_CALL, tokens / _TOKENS_A_SECOND) for tokens in (short, long)
    )
    if not provider.is_priced:
        row.low_usd = row.high_usd = None
        return
    row.flex_share = None if isinstance(driver, CliDriver) else _flex_share(provider)
    for call in calls:
        cached = call.cached_tokens if call.cached_tokens >= provider.listing.least_cached else 0
        warm = Usage(input_tokens=call.input_tokens, output_tokens=short, cached_tokens=cached)
        cold = Usage(input_tokens=call.input_tokens, output_tokens=long, cache_write_tokens=cached)
        row.low_usd = (row.low_usd or 0.0) + (provider.cost_of(warm) or 0.0)
        row.high_usd = (row.high_usd or 0.0) + (provider.cost_of(cold) or 0.0)


def _flex_share(provider: Provider) -> float | None:
    call = Usage(input_tokens=5000, output_tokens=1000)
    usual, flex = provider.cost_of(call), listing_of(provider.model, provider.api_base, "flex")
    share = (flex.cost(call) or 0.0) / usual if usual and not provider.settings.price else 0.0
    return share if 0 < share < 1 else None


@lru_cache(maxsize=12)
def _turns(spec: EpisodeSpec, rules: Rules) -> list[tuple[Observation, Decision]]:
    """Return the observations and decisions of a do-nothing episode, for estimating prompt sizes.

    An active agent may see up to a fifth more text, or less.
    """
    game, turns = LocalGame.of(spec, rules, PRACTICE_SALT), []
    while not game.episode.done:
        turns.append((game.episode.observe(), game.decide(CONTINUE)))
    return turns
