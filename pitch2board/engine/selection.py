"""The one routine that picks an eleven: for rivals, for the assistant and for policies."""

from collections.abc import Sequence

from pitch2board.engine.compiler import kernel
from pitch2board.engine.football import ELEVEN, NOBODY, PLACES
from pitch2board.engine.state import Selection

# Added to merit, these outweigh any difference of rating or position.
NAMED = 1000.0
UNAVAILABLE = -10000.0

_FAR = 1e18


@kernel
def add_candidate(selection: Selection, merit: float, position: int) -> None:
    selection.merit[selection.count] = merit
    selection.position[selection.count] = position
    selection.count += 1


@kernel
def pick_eleven(selection: Selection, formation: int, misfit: Sequence[Sequence[float]]) -> None:
    """Fill the places, from eleven candidates or more, for the most merit less misfit.

    Exact: places are filled one by one along shortest augmenting paths (the Hungarian method).
    """
    for candidate in range(selection.count):
        selection.place_of[candidate] = NOBODY
        selection.price[candidate] = 0.0
    for place in range(ELEVEN):
        candidate = _nearest_free(selection, formation, misfit, place)
        filled = NOBODY
        while filled != place:
            filled = selection.reached_from[candidate]
            selection.place_of[candidate] = filled
            candidate, selection.chosen[filled] = selection.chosen[filled], candidate


@kernel
def _nearest_free(
    selection: Selection, formation: int, misfit: Sequence[Sequence[float]], place: int
) -> int:
    """The unpicked candidate at the end of the cheapest chain of moves that fills `place`."""
    for candidate in range(selection.count):
        selection.distance[candidate] = _FAR
        selection.settled[candidate] = False
    offset = 0.0
    while True:
        role = PLACES[formation, place]
        best, shortest = 0, _FAR
        for candidate in range(selection.count):
            if selection.settled[candidate]:
                continue
            distance = offset + _cost(selection, misfit, candidate, role)
            if distance < selection.distance[candidate]:
                selection.distance[candidate] = distance
                selection.reached_from[candidate] = place
            if selection.distance[candidate] < shortest:
                best, shortest = candidate, selection.distance[candidate]
        place = selection.place_of[best]
        if place == NOBODY:
            break
        selection.settled[best] = True
        offset = shortest - _cost(selection, misfit, best, PLACES[formation, place])
    for candidate in range(selection.count):
        if selection.settled[candidate]:
            selection.price[candidate] += shortest - selection.distance[candidate]
    return best


@kernel
def _cost(
    selection: Selection, misfit: Sequence[Sequence[float]], candidate: int, role: int
) -> float:
    worth = selection.merit[candidate] - misfit[selection.position[candidate]][role]
    return selection.price[candidate] - worth
