"""Squad slots. A slot is a player's row in the observation, and the index that actions use."""

from pitch2board.engine.football import NOBODY
from pitch2board.engine.selection import add_candidate, rank_candidates
from pitch2board.envs.core.layout import Desk
from pitch2board.jit import kernel


@kernel
def assign_slots(desk: Desk) -> None:
    view, selection = desk.seen, desk.selection
    selection.count = 0
    for player in view.squad[: view.squad_count]:
        add_candidate(selection, player.ovr - 1000.0 * player.position, player.position)
    rank_candidates(selection)
    for slot in range(view.squad_count):
        desk.slots[slot] = selection.order[slot]


@kernel
def number_in(desk: Desk, slot: int) -> int:
    """Return the number of the player in `slot`, or NOBODY if the slot is empty.

    The legality check refuses a command that names NOBODY.
    """
    return desk.seen.squad[desk.slots[slot]].number if slot < desk.seen.squad_count else NOBODY


@kernel
def slot_of(desk: Desk, number: int) -> int:
    slot = 0
    while desk.seen.squad[desk.slots[slot]].number != number:
        slot += 1
    return slot
