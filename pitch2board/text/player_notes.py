"""The order and notes of players, shared by the text for agents and the screens for people."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pitch2board.basics.vocabulary import POSITIONS
from pitch2board.game.editions import edition_showing
from pitch2board.game.observation import Band, Observation, SquadPlayer

P = TypeVar("P", bound=SquadPlayer)


def by_position(players: Iterable[P]) -> list[P]:
    """Sort players from goalkeepers to strikers, with the highest ovr first in each position."""
    return sorted(players, key=lambda player: (POSITIONS.index(player.position), -player.ovr))


def band_text(band: Band | None) -> str | None:
    if band is None:
        return None
    return str(band.low) if band.low == band.high else f"{band.low}-{band.high}"


def notes_by_id(seen: Observation, money: Callable[[int], str] = str) -> dict[str, str]:
    """Return a note such as `injured 12d, listed` for each squad and market player, by id."""
    due = {trip.player_id: trip.days_left for trip in seen.scouting_in_progress}
    facts: dict[str, dict[str | None, object]] = {}
    for player in seen.squad:
        facts[player.id] = {
            f"injured {player.days_out}d": player.injured,
            f"suspended {player.suspended}": player.suspended,
            "academy fill-in": player.academy,
            "retiring": player.retiring,
            "listed": player.transfer_listed,
            f"renews for {money(player.wage_demand or 0)}": player.wage_demand,
        }
    for target in seen.market:
        facts[target.player_id] = {
            f"injured {target.days_out}d": target.days_out,
            f"report in {due.get(target.player_id)}d": target.scouting,
            f"price {money(target.asking_price or 0)}": target.asking_price,
        }
    for identifier, obstacle in edition_showing(seen).text_additions(seen).obstacles().items():
        facts[identifier][obstacle] = True
    return {
        identifier: ", ".join(note for note, holds in own.items() if note and holds)
        for identifier, own in facts.items()
    }
