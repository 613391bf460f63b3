"""Adding up what a run has cost so far, and checking that a spending cap can be enforced."""

import math
from collections.abc import Iterable, Mapping

from pitch2board.basics.errors import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder, transcripts_of
from pitch2board.journal.lines import Charge, Launch
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.scaffolds.agent_cli.driver import CliDriver
from pitch2board.scaffolds.driver import Entrant, PaidDriver


def cap_for(entrants: list[Entrant], given: float | None, kept: float | None) -> float | None:
    """Return the spending cap in dollars: `given`, or else `kept`, the run's stored cap.

    Returns None if there is no cap, or it is infinite. Raises `InputError` if an agent's costs are
    unknown, so that the cap could not be enforced.
    """
    if given is not None and not given >= 0:
        raise InputError(f"max_cost must be a number of dollars, 0 or more, not {given}")
    cap = kept if given is None else given
    if cap is None or math.isinf(cap):
        return None
    for entrant in entrants:
        label = entrant.card.label
        if entrant.card.kind == "python" and given is not None:
            raise InputError(
                f"the spending of {label} is not known here, so it cannot be capped; "
                "a class that is given as --scaffold and calls context.llm can be"
            )
        if isinstance(entrant.driver, PaidDriver) and entrant.driver.unpriced:
            raise InputError(
                f"a cap needs a price, and none is known for {entrant.driver.unpriced[0]}; "
                "give --price IN,OUT or a price in its table, or lift the cap with --max-cost inf"
            )
    return cap


def spent_so_far(
    folder: RunFolder,
    episodes: Iterable[PlannedEpisode],
    cards: Mapping[str, AgentCard],
    entrants: Mapping[str, Entrant] | None = None,
) -> tuple[float, list[str]]:
    """Return the run's known spending in dollars, and the labels of agents with unknown costs."""
    total, unknown = 0.0, set()
    for episode in episodes:
        card, path = cards[episode.agent], folder.journal_of(episode)
        if not card.is_paid:
            continue
        charges = [line for line in read_journal(path).lines if isinstance(line, Charge)]
        launches = [charge for charge in charges if isinstance(charge, Launch)]
        costs = list(map(card.cost_of, charges))
        entrant, transcripts = (entrants or {}).get(episode.agent), transcripts_of(path)
        if entrant and isinstance(entrant.driver, CliDriver):
            costs += entrant.driver.unrecorded_costs(transcripts, launches)
        elif len(list(transcripts.glob("*.jsonl"))) > len(launches):
            costs.append(None)
        total += sum(filter(None, costs))
        unknown |= {card.label} if None in costs else set()
    return total, sorted(unknown)
