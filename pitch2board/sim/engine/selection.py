"""Picks the best starting eleven. Rival clubs, the agent's assistant and policies all use it."""

from collections.abc import Sequence

from pitch2board.sim.engine.football import ELEVEN, MAX_SQUAD, NOBODY, PLACES, POSITION_COUNT
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.jit import kernel

# Added to the merit of a named or unavailable player, these outweigh any rating or misfit.
NAMED = 1000.0
UNAVAILABLE = -10000.0
_NO_MERIT = -1e9
_FAR = 1e18


@kernel
def add_candidate(selection: Selection, merit: float, position: int) -> None:
    selection.merit[selection.count] = merit
    selection.position[selection.count] = position
    selection.count += 1


@kernel
def rank_candidates(selection: Selection) -> None:
    """Sort the players' indices into `selection.order`, best first. Ties keep their order."""
    # Counting the better candidates needs no branch, and is several times faster than sorting.
    # `max` hides the loop's length from the compiler, which would unroll it and not vectorise it.
    length = max(selection.count, MAX_SQUAD)
    for absent in range(selection.count, length):
        selection.merit[absent] = _NO_MERIT
    for candidate in range(selection.count):
        merit, ahead = selection.merit[candidate], 0
        for other in range(length):
            earlier_equal = (selection.merit[other] == merit) & (other < candidate)
            ahead += int((selection.merit[other] > merit) | earlier_equal)
        selection.order[ahead] = candidate


@kernel
def pick_eleven(selection: Selection, formation: int, misfit: Sequence[Sequence[float]]) -> None:
    """Choose the eleven for a formation with the highest total rating, net of position penalties.

    Needs at least eleven candidates, and writes `selection.chosen` and `selection.place_of`.
    `misfit[position][role]` is the penalty for playing out of position.

    The result is optimal. Misfit depends only on position, so the solver chooses which position
    supplies each place. It fills places one by one along shortest augmenting paths (the Hungarian
    method).
    """
    _queue_by_position(selection)
    for place in range(ELEVEN):
        position = _end_of_cheapest_chain(selection, formation, misfit, place)
        queue = selection.queues[position]
        queue.next_free = selection.behind[queue.next_free]
        filled = NOBODY
        while filled != place:
            filled = selection.queues[position].reached_from
            position, selection.supplier[filled] = selection.supplier[filled], position
    for place in range(ELEVEN):
        queue = selection.queues[selection.supplier[place]]
        selection.chosen[place] = queue.first
        selection.place_of[queue.first] = place
        queue.first = selection.behind[queue.first]


@kernel
def _queue_by_position(selection: Selection) -> None:
    rank_candidates(selection)
    for position in range(POSITION_COUNT):
        selection.queues[position].first = NOBODY
    for rank in range(selection.count - 1, -1, -1):
        candidate = selection.order[rank]
        queue = selection.queues[selection.position[candidate]]
        selection.behind[candidate], queue.first = queue.first, candidate
        selection.place_of[candidate] = NOBODY
    for position in range(POSITION_COUNT):
        queue = selection.queues[position]
        queue.next_free = queue.first
        queue.worth = _merit_of(selection, queue.first)


@kernel
def _merit_of(selection: Selection, candidate: int) -> float:
    return _NO_MERIT if candidate == NOBODY else selection.merit[candidate]


@kernel
def _end_of_cheapest_chain(
    selection: Selection, formation: int, misfit: Sequence[Sequence[float]], place: int
) -> int:
    """Find the cheapest chain of player moves (shortest augmenting path) to fill slot `place`.

    Returns the position at the end of the chain, whose best unused player joins the eleven.
    """
    queues, role = selection.queues, PLACES[formation, place]
    for position in range(POSITION_COUNT):
        queue = queues[position]
        queue.distance = misfit[position][role] - queue.worth
        queue.reached_from, queue.settled = place, False
    end, shortest = NOBODY, _FAR
    while True:
        nearest, distance = NOBODY, shortest
        for position in range(POSITION_COUNT):
            unsettled = queues[position].distance + _FAR * queues[position].settled
            if unsettled < distance:
                nearest, distance = position, unsettled
        if nearest == NOBODY:
            break
        queue = queues[nearest]
        queue.settled = True
        drop = queue.worth - _merit_of(selection, queue.next_free)
        if distance + drop < shortest:
            end, shortest = nearest, distance + drop
        if drop <= 0.0:
            break
        for vacated in range(place):
            if selection.supplier[vacated] == nearest:
                _try_refilling(selection, misfit, vacated, PLACES[formation, vacated])
    for position in range(POSITION_COUNT):
        queues[position].worth -= max(shortest - queues[position].distance, 0.0)
    return end


@kernel
def _try_refilling(
    selection: Selection, misfit: Sequence[Sequence[float]], place: int, role: int
) -> None:
    """Relax the edges through formation slot `place`, in the line-up's shortest-path search.

    Players of each position are tried as replacements in that slot, whose own position is `role`.
    """
    supplier = selection.queues[selection.supplier[place]]
    so_far = supplier.distance + supplier.worth - misfit[selection.supplier[place]][role]
    for position in range(POSITION_COUNT):
        queue = selection.queues[position]
        distance = so_far + misfit[position][role] - queue.worth
        nearer = (distance < queue.distance) & (not queue.settled)
        queue.reached_from = place if nearer else queue.reached_from
        queue.distance = distance if nearer else queue.distance
