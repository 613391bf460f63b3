"""The prices, the spending and the cap that `p2b ask` starts from."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.streams import write_whole
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Charge, Header
from pitch2board.journal.manifest import AgentCard
from pitch2board.planning.spending import cap_for, spent_so_far
from pitch2board.referee.supervisor import Ledger
from pitch2board.review.questions import asks_of
from pitch2board.review.stored import StoredRun
from pitch2board.scaffolds.driver import Entrant


def priced_cards(stored: StoredRun) -> dict[str, AgentCard]:
    """Return the run's priced models, by each one's label and, for any scaffold, by its model."""
    cards = stored.manifest.agents.values()
    priced = [card for card in cards if card.price or card.prices]
    return {str(card.model): card for card in priced} | {c.label: c for c in priced}


def opening_ledger(
    stored: StoredRun,
    asked: list[Entrant],
    named: Sequence[Entrant],
    max_cost: float | None,
    say: Callable[[str], None],
) -> Ledger:
    """Return what has been spent and the cap, and store a cap that is given. Hold the run's lock.

    `asked` are the agents with questions left, and `named` all that the command names.
    """
    home, run_cap = asks_of(stored.folder.path), stored.manifest.max_cost
    kept = _kept_cap(home)
    cap = cap_for(asked, max_cost, kept)
    home.mkdir(exist_ok=True)
    if max_cost is not None:
        write_whole(home / "cap.json", json.dumps(max_cost).encode())
    cards = [*stored.manifest.agents.values(), *(entrant.card for entrant in named)]
    spent, unknown = _spent(home, cards)
    paid = [entrant for entrant in asked if entrant.card.is_paid]
    if max_cost is None and kept is None and run_cap is not None and paid:
        try:
            cap = cap_for(paid, None, run_cap)
            spent += spent_so_far(stored.folder, stored.manifest.episodes, stored.manifest.agents)[
                0
            ]
            say(f"The run's cap of ${run_cap:,.2f} holds; --max-cost gives asks their own.")
        except InputError:
            say(f"The run's cap of ${run_cap:,.2f} cannot cover a model with no --price.")
    if unknown and cap is not None:
        say(f"The cap leaves out an unknown amount spent by {', '.join(unknown)}.")
    return Ledger(spent, cap)


def _kept_cap(home: Path) -> float | None:
    with suppress(FileNotFoundError, TypeError):
        try:
            return float(json.loads((home / "cap.json").read_bytes()))
        except ValueError:
            raise InputError(f"{home / 'cap.json'} is damaged; delete it") from None
    return None


def _spent(home: Path, cards: Sequence[AgentCard]) -> tuple[float, list[str]]:
    """Return the dollars spent on earlier questions, and the agents whose costs are unknown.

    A call that was stored with no cost is priced at its model's latest price in `cards`.
    """
    priced, total, unknown = {card.model: card for card in cards if card.price}, 0.0, set()
    for path in home.glob("*.jsonl"):
        label = ""
        for line in read_journal(path).lines:
            if isinstance(line, Header):
                label = line.episode.agent
            elif isinstance(line, Charge):
                card = priced.get(label.partition(":")[2])
                cost = card.cost_of(line) if card else line.cost_usd
                total += cost or 0.0
                unknown |= {label} if cost is None else set()
    return total, sorted(unknown)
