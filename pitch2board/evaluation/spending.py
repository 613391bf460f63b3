"""What a run has cost so far, and whether it can be held to a cap."""

import math

from pitch2board.evaluation.plan import Plan
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.lines import Charge
from pitch2board.journal.manifest import Manifest
from pitch2board.scaffolds.driver import PaidDriver
from pitch2board.settings.errors import InputError


def check_cap(plan: Plan, labels: list[str], max_cost: float | None) -> None:
    if max_cost is None:
        return
    if not (math.isfinite(max_cost) and max_cost >= 0):
        raise InputError(f"max_cost must be a number of dollars, 0 or more, not {max_cost}")
    for label in labels:
        entrant = plan.entrants[label]
        if entrant.card.kind == "python":
            raise InputError(f"what {label} spends is not known here, so it cannot be capped")
        if isinstance(entrant.driver, PaidDriver) and not entrant.driver.provider.price():
            raise InputError(
                f"--max-cost needs a price, and none is known for {entrant.driver.provider.model}; "
                "give --price IN,OUT, or a price in its table"
            )


def spent_so_far(plan: Plan, manifest: Manifest) -> float:
    """By every agent in the folder. Tokens that had no price are given today's, if there is one."""
    total = 0.0
    for episode in manifest.episodes:
        if not manifest.agents[episode.agent].is_paid:
            continue
        entrant = plan.entrants.get(episode.agent)
        lines = read_lines(plan.folder.journal_of(episode))
        for charge in (line for line in lines if isinstance(line, Charge)):
            cost = charge.cost_usd
            if cost is None and entrant and isinstance(entrant.driver, PaidDriver):
                cost = entrant.driver.provider.cost_of(charge)
            total += cost or 0.0
    return total
