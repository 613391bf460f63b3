"""The numbers that a person types for players and offers."""

from collections.abc import Iterable

from pitch2board.basics.errors import InputError
from pitch2board.game.observation import Observation
from pitch2board.text.player_notes import by_position


class NumberedList:
    """Numbers the players or offers in one list. A number never changes and is never reused."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._numbers: dict[str, int] = {}
        self.names: dict[str, str] = {}
        """The player's name for each entry that is on the list now, keyed by the entry's id."""

    def __getitem__(self, identifier: str) -> int:
        return self._numbers[identifier]

    def update(self, present: Iterable[tuple[str, str]]) -> None:
        self.names = dict(present)
        for identifier in self.names:
            self._numbers.setdefault(identifier, len(self._numbers) + 1)

    def find(self, given: str) -> str:
        """Return the id of the one entry whose number, id or surname is `given`.

        Raises `InputError` if no entry matches, or several do.
        """
        found = [
            identifier
            for identifier, name in self.names.items()
            if given.lower()
            in (str(self[identifier]), identifier.lower(), name.split()[-1].lower())
        ]
        if len(found) == 1:
            return found[0]
        if found:
            numbers = " and ".join(str(self[identifier]) for identifier in found)
            raise InputError(f"{given!r:.30} could be numbers {numbers}; use the number")
        if given in map(str, self._numbers.values()):
            raise InputError(f"number {given} is no longer {self._where}")
        raise InputError(
            f"{given!r:.30} is not one {self._where}; use the number in the first column"
        )


class Numbering:
    def __init__(self, shown: Iterable[Observation]) -> None:
        """Number the squad, the market and the offers, starting from the earlier observations.

        `shown` is every observation shown so far, so that a resumed game keeps its numbers.
        """
        self.squad, self.market = NumberedList("in your squad"), NumberedList("on the market")
        self.offers = NumberedList("among the offers")
        for seen in shown:
            self.see(seen)

    def see(self, seen: Observation) -> None:
        self.squad.update((player.id, player.name) for player in by_position(seen.squad))
        self.market.update((target.player_id, target.player_name) for target in seen.market)
        self.offers.update((offer.offer_id, offer.player_name) for offer in seen.offers)

    def __getitem__(self, identifier: str) -> int:
        lists = (self.squad, self.market, self.offers)
        return next(each[identifier] for each in lists if identifier in each.names)
