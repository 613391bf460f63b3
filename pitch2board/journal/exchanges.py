"""Storing a scaffold's requests so that a growing conversation is written once, not once a call."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from pitch2board.journal.lines import Call, Exchange

Item = dict[str, Any]  # a message, or a request's options
_Node = tuple[int, dict[int, "_Node"]]  # the first exchange with a prefix, and the longer prefixes


def item_text(item: Item) -> str:
    return json.dumps(item, sort_keys=True, ensure_ascii=False)


class Request(NamedTuple):
    messages: list[Item]
    options: Item
    repeated: int
    """How many of the first messages an earlier request also started with."""


class Requests:
    """The requests of one journal's exchanges, in order."""

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self._items: list[Item] = []
        self._numbers: dict[str, int] = {}
        self._stored: list[tuple[list[int], int, int]] = []
        self._prefixes: dict[int, _Node] = {}
        for call in calls:
            if call.exchange:
                self.add(call.exchange)

    def __contains__(self, text: object) -> bool:
        return text in self._numbers

    def __getitem__(self, index: int) -> Request:
        numbers, options, repeated = self._stored[index]
        # Version 3 stored a call's headers, which may hold a key, so they are never shown.
        shown = {name: x for name, x in self._items[options].items() if "headers" not in name}
        return Request([self._items[n] for n in numbers], shown, repeated)

    def shared_with(self, messages: list[str]) -> tuple[int, bool]:
        """Return how many first `messages` an earlier request had, and whether it had no more."""
        earlier, count = self._continued(messages) or (0, 0)
        return count, count > 0 and count in (len(self._stored[n][0]) for n in (earlier, -1))

    def packed(self, messages: list[str], options: str) -> dict[str, Any]:
        """Return an `Exchange`'s fields for a request whose parts are given by `item_text`."""
        continues = self._continued(messages)
        rest = [*messages[continues[1] if continues else 0 :], options]
        *own, last = (self._numbers[x] if x in self._numbers else json.loads(x) for x in rest)
        return {"continues": continues, "messages": own, "options": last}

    def add(self, exchange: Exchange) -> None:
        """Take note of an exchange once it has been written to the journal."""
        earlier, repeated = exchange.continues or (0, 0)
        numbers = self._stored[earlier][0][:repeated] if repeated else []
        numbers += map(self._number_of, exchange.messages)
        level = self._prefixes
        for number in numbers:
            level = level.setdefault(number, (len(self._stored), {}))[1]
        self._stored.append((numbers, self._number_of(exchange.options), repeated))

    def _continued(self, messages: list[str]) -> tuple[int, int] | None:
        level, continues = self._prefixes, None
        for count, text in enumerate(messages, 1):
            if (node := level.get(self._numbers.get(text, -1))) is None:
                break
            continues, level = (node[0], count), node[1]
        return continues

    def _number_of(self, item: int | Item) -> int:
        if isinstance(item, int):
            return item
        if (number := self._numbers.setdefault(item_text(item), len(self._items))) == len(
            self._items
        ):
            self._items.append(item)
        return number
