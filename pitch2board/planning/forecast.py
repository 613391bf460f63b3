"""Estimating the tokens and cost of a plan's remaining episodes for `--dry-run`, with no calls."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from pitch2board.game.actions import CONTINUE
from pitch2board.game.observation import Observation
from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.lines import Decision
from pitch2board.journal.usage import Usage
from pitch2board.planning.jobs import Job
from pitch2board.planning.plan import RunPlan
from pitch2board.referee.scorer import Scorer
from pitch2board.scaffolds.driver import PaidDriver
from pitch2board.scaffolds.models.params import most_output
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import PRACTICE_SALT, EpisodeSpec

SHORT_REPLY, LONG_REPLY = 60, 2000  # output tokens: a bare action, and one with reasoning


@dataclass
class Forecast:
    """The estimated model calls, input tokens and cost of one agent's unfinished episodes."""

    agent: str
    episodes: int
    calls: int = 0
    input_tokens: int = 0
    low_usd: float | None = 0.0
    """The low cost estimate: short replies and full use of the cache. None if no price is known."""
    high_usd: float | None = 0.0
    """The high cost estimate: long replies, and a cache that is always written and never read."""
    overshoot: str | None = None
    """A phrase that says how far each running episode can exceed a spending cap."""


def forecasts(plan: RunPlan) -> list[Forecast]:
    by_agent: dict[str, list[Job]] = defaultdict(list)
    for job in plan.survey()[0]:
        by_agent[job.planned.agent].append(job)
    rows = []
    for label, jobs in by_agent.items():
        rows.append(row := Forecast(label, len(jobs)))
        if isinstance(driver := jobs[0].entrant.driver, PaidDriver):
            _add_calls(row, driver, jobs)
        elif jobs[0].entrant.card.kind == "python":
            row.low_usd = row.high_usd = None
    return rows


def _add_calls(row: Forecast, driver: PaidDriver, jobs: list[Job]) -> None:
    """Add the estimated remaining calls of `jobs`, and their cost, to `row`.

    Jobs that differ only in their seed share one simulated episode.
    """
    rehearsed: dict[EpisodeSpec, list[Usage]] = {}
    calls = []
    for job in jobs:
        cell = job.planned.spec.model_copy(update={"seed": 0})
        if cell not in rehearsed:
            rehearsed[cell] = driver.rehearse(cell, job.rules, _turns(cell, job.rules))
        calls += rehearsed[cell][count_decisions(job.path) :]
    add_costs(row, driver, calls)


def add_costs(row: Forecast, driver: PaidDriver, calls: list[Usage]) -> None:
    row.calls += len(calls)
    row.input_tokens += sum(call.input_tokens for call in calls)
    row.overshoot, provider = driver.overshoot, driver.provider
    if not provider.is_priced:
        row.low_usd = row.high_usd = None
        return
    longest = most_output(provider.params) or LONG_REPLY
    for call in calls:
        cached = call.cached_tokens if call.cached_tokens >= provider.listing.least_cached else 0
        warm = Usage(input_tokens=call.input_tokens, output_tokens=min(SHORT_REPLY, longest))
        cold = Usage(input_tokens=call.input_tokens, output_tokens=longest)
        warm.cached_tokens = cold.cache_write_tokens = cached
        row.low_usd = (row.low_usd or 0.0) + (provider.cost_of(warm) or 0.0)
        row.high_usd = (row.high_usd or 0.0) + (provider.cost_of(cold) or 0.0)


@lru_cache(maxsize=12)
def _turns(spec: EpisodeSpec, rules: Rules) -> list[tuple[Observation, Decision]]:
    """Return each observation and decision of a practice episode in which the agent only skips.

    An active agent may see up to a fifth more text, or less.
    """
    scorer, turns = Scorer.of(spec, rules, PRACTICE_SALT), []
    while not scorer.episode.done:
        turns.append((scorer.episode.observe(), scorer.decide(CONTINUE)))
    return turns
