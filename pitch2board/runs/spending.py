"""A run's cap on model costs: validating it, totalling the costs, and sharing it on a cluster."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import NamedTuple

from filelock import FileLock

from pitch2board.agents.cli.driver import CliDriver
from pitch2board.agents.driver import Entrant, PaidDriver
from pitch2board.game.referee.budget import Budget, Spending
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder, transcripts_of
from pitch2board.journal.lines import Charge, Header, Launch
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.output import write_whole


class Cost(NamedTuple):
    agent: str
    usd: float | None
    possible_usd: float = 0.0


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


def spending_of(costs: Iterable[Cost], cap: float | None, say: Callable[[str], None]) -> Spending:
    """Total the dollars already spent. Under a cap, warn through `say` of any unknown costs."""
    spending, unknown = Spending(max_cost=cap), set()
    for label, known, possible in costs:
        spending.spent_usd += known or 0.0
        spending.possible_usd += possible
        unknown |= {label} if known is None else set()
    if unknown and cap is not None:
        say(f"The cap leaves out an unknown amount spent by {', '.join(sorted(unknown))}.")
    return spending


def run_costs(
    folder: RunFolder, manifest: Manifest, entrants: Mapping[str, Entrant]
) -> Iterator[Cost]:
    """Yield the costs under the run's cap: episodes', and `p2b ask`'s unless capped separately."""
    yield from episode_costs(folder, manifest.every_episode, manifest.agents, entrants)
    if _asks_cap(folder) is None:
        yield from _question_costs(folder, manifest, entrants)


def episode_costs(
    folder: RunFolder,
    episodes: Iterable[PlannedEpisode],
    cards: Mapping[str, AgentCard],
    entrants: Mapping[str, Entrant],
) -> Iterator[Cost]:
    for episode in (episode for episode in episodes if cards[episode.agent].is_paid):
        card, path = cards[episode.agent], folder.journal_of(episode)
        charges = [line for line in read_journal(path).lines if isinstance(line, Charge)]
        yield from (Cost(card.label, card.cost_of(x), x.possible_cost_usd) for x in charges)
        launches = [charge for charge in charges if isinstance(charge, Launch)]
        entrant, transcripts = entrants.get(episode.agent), transcripts_of(path)
        if entrant and isinstance(entrant.driver, CliDriver):
            lost = entrant.driver.unrecorded_costs(transcripts, launches)
            yield from (Cost(card.label, cost) for cost in lost)
        elif len(list(transcripts.glob("*.jsonl"))) > len(launches):
            yield Cost(card.label, None)


def _question_costs(
    folder: RunFolder, manifest: Manifest, entrants: Mapping[str, Entrant]
) -> Iterator[Cost]:
    """Yield the cost of each model call by `p2b ask`, at the model's latest price if unlogged."""
    cards = [*manifest.agents.values(), *(entrant.card for entrant in entrants.values())]
    priced = {card.model: card for card in cards if card.price}
    for path in folder.asks.glob("*.jsonl"):
        label = ""
        for line in read_journal(path).lines:
            if isinstance(line, Header):
                label = line.episode.agent
            elif isinstance(line, Charge):
                card = priced.get(label.partition(":")[2])
                cost = card.cost_of(line) if card else line.cost_usd
                yield Cost(label, cost, line.possible_cost_usd)


def _asks_cap(folder: RunFolder) -> float | None:
    with suppress(FileNotFoundError, TypeError):
        try:
            return float(json.loads((folder.asks / "cap.json").read_bytes()))
        except ValueError:
            raise InputError(f"{folder.asks / 'cap.json'} is damaged; delete it") from None
    return None


def spending_for_questions(
    folder: RunFolder,
    asked: list[Entrant],
    named: Iterable[Entrant],
    max_cost: float | None,
    say: Callable[[str], None],
) -> Spending:
    """Return what `p2b ask` has already spent and its cap. Save `max_cost` as that cap, if given.

    `asked` are the agents with questions left, and `named` all that the command names. The caller
    must hold the run's lock.
    """
    manifest, entrants = folder.read_manifest(), {each.card.label: each for each in named}
    cap = cap_for(asked, max_cost, kept := _asks_cap(folder))
    folder.asks.mkdir(exist_ok=True)
    if max_cost is not None:
        write_whole(folder.asks / "cap.json", json.dumps(max_cost).encode())
    elif (
        kept is None and any(each.card.is_paid for each in asked) and manifest.max_cost is not None
    ):
        cap = cap_for(asked, None, manifest.max_cost)
        say(f"The run's cap of ${cap:,.2f} holds; --max-cost gives asks their own.")
        return spending_of(run_costs(folder, manifest, entrants), cap, say)
    return spending_of(_question_costs(folder, manifest, entrants), cap, say)


class ClusterBudget(Budget):
    """A budget that a cluster's machines share, through a file in the run folder."""

    def __init__(self, folder: RunFolder, spending: Spending) -> None:
        self._folder = RunFolder(folder.path.absolute())
        self._path = self._folder.locks / f"{time.time_ns()}.spending"
        self._store(spending)

    def read(self) -> Spending:
        # The file is replaced whole, so a reader needs no lock, and can hold up no worker.
        try:
            return Spending(**json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return Spending(stopped=True)  # a later command has taken over

    def ensure_running(self, paid: bool = True) -> None:
        # A cluster must not go on spending for a command that has been killed. Testing the run's
        # lock takes it for a moment, so workers test one at a time, or one would find another's.
        with self._opened() as spending:
            spending.stopped |= not self._folder.is_claimed()
        super().ensure_running(paid)

    @contextmanager
    def _opened(self) -> Iterator[Spending]:
        with FileLock(self._folder.locks / "spending"):
            yield (spending := replace(before := self.read()))
            if spending != before and self._path.exists():
                self._store(spending)

    def _store(self, spending: Spending) -> None:
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(spending)))
        partial.replace(self._path)
