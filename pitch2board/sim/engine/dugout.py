"""Changes during a match: substitutions and changes of tactics, including automatic ones."""

from pitch2board.sim.engine.football import (
    ATTACKING,
    DEFENSIVE,
    ELEVEN,
    GOALKEEPER,
    NOBODY,
    PLACES,
    POSITION_COUNT,
    STRIKER,
)
from pitch2board.sim.engine.selection import add_candidate, pick_eleven
from pitch2board.sim.engine.state import MAX_INCIDENTS, Happening, Match, Selection, Side
from pitch2board.sim.engine.strength import believed_in
from pitch2board.sim.jit import copy_into, inlined, kernel
from pitch2board.sim.rules import Rules

FEWEST_MEN = 7
_LOWEST_ENERGY = 10.0
_NO_RATING = -1e9


@kernel
def note(match: Match, team: int, kind: Happening, row: int, other_row: int) -> None:
    """Add an incident to the match's list at the current minute, unless the list is full."""
    if match.incident_count < MAX_INCIDENTS:
        incident = match.incidents[match.incident_count]
        incident.minute = match.minute
        incident.side = team
        incident.kind = kind.value
        incident.row = row
        incident.other_row = other_row
        match.incident_count += 1


@inlined
def tire(rules: Rules, side: Side, place: int, minute: int) -> None:
    """Bring the energy and minutes played of the player in slot `place` up to match `minute`."""
    player = side.sheet[side.field[place]]
    drain = rules.match.drain[PLACES[side.formation, place]] * player.drain
    drain *= rules.tactics.style_effort[side.style]
    player.energy = max(player.energy - drain * (minute - player.since), _LOWEST_ENERGY)
    player.minutes += minute - player.since
    player.since = minute


@kernel
def substitute(rules: Rules, match: Match, team: int, place: int, line: int) -> None:
    """Replace the player in formation slot `place` with the one at team-sheet index `line`."""
    side = match.sides[team]
    tire(rules, side, place, match.minute)
    incoming = side.sheet[line]
    note(match, team, Happening.SUBSTITUTION, side.sheet[side.field[place]].row, incoming.row)
    incoming.used = True
    incoming.substitute = True
    incoming.since = match.minute
    side.field[place] = line
    side.changes += 1


@kernel
def _best_substitute(rules: Rules, side: Side, role: int) -> int:
    """Return the team-sheet index of the best unused substitute for the position `role`.

    Returns NOBODY if the bench is empty or no substitutions are left.
    """
    best, highest = NOBODY, 0.5 * _NO_RATING
    if side.changes < rules.match.substitutions:
        for line in range(ELEVEN, side.headcount):
            rating = believed_in(rules.tactics, side.sheet[line], role)
            if rating + _NO_RATING * side.sheet[line].used > highest:
                best, highest = line, rating
    return best


@kernel
def _rate_bench(rules: Rules, side: Side) -> None:
    """Store in `side.cover` the rating of the best unused substitute for each position."""
    for role in range(POSITION_COUNT):
        side.cover[role] = _NO_RATING
    for line in range(ELEVEN, side.headcount):
        player = side.sheet[line]
        rating = believed_in(rules.tactics, player, player.position) + _NO_RATING * player.used
        misfit = rules.tactics.misfit[player.position]
        rating += misfit[player.position]
        for role in range(POSITION_COUNT):
            side.cover[role] = max(side.cover[role], rating - misfit[role])


@kernel
def take_off(rules: Rules, match: Match, team: int, place: int) -> None:
    """Remove the player in `place` from the pitch, leaving his team one player short.

    If he was in goal, an outfield player takes over, and is then substituted by a goalkeeper from
    the bench if possible.
    """
    side = match.sides[team]
    tire(rules, side, place, match.minute)
    side.field[place] = NOBODY
    side.men -= 1
    if place != 0:
        return
    spare = ELEVEN - 1
    while side.field[spare] == NOBODY:
        spare -= 1
    tire(rules, side, spare, match.minute)
    side.field[0] = side.field[spare]
    side.field[spare] = NOBODY
    line = _best_substitute(rules, side, GOALKEEPER)
    if line != NOBODY and side.sheet[line].position == GOALKEEPER:
        substitute(rules, match, team, 0, line)


@kernel
def replace_injured(rules: Rules, match: Match, team: int, place: int) -> None:
    side = match.sides[team]
    line = _best_substitute(rules, side, PLACES[side.formation, place])
    if line != NOBODY:
        substitute(rules, match, team, place, line)
    elif side.men > FEWEST_MEN:
        take_off(rules, match, team, place)


@kernel
def make_routine_changes(rules: Rules, match: Match, team: int) -> None:
    """Make this 15-minute period's automatic substitutions, choosing those that help most.

    A player who came on as a substitute is never taken off.
    """
    side = match.sides[team]
    changes_left = rules.match.substitutions - side.changes
    for _ in range(min(rules.match.routine_changes[match.period], changes_left)):
        _rate_bench(rules, side)
        best_place, most = NOBODY, rules.match.routine_margin
        for place in range(1, ELEVEN):
            if side.field[place] == NOBODY or side.sheet[side.field[place]].substitute:
                continue
            player, role = side.sheet[side.field[place]], PLACES[side.formation, place]
            gain = side.cover[role] - believed_in(rules.tactics, player, role)
            if gain > most:
                best_place, most = place, gain
        if best_place == NOBODY:
            return
        line = _best_substitute(rules, side, PLACES[side.formation, best_place])
        substitute(rules, match, team, best_place, line)


@kernel
def react_to_score(rules: Rules, match: Match, team: int) -> None:
    """Set a computer-run team's play style from the score, late in a match.

    From a period that the rules set, it attacks when behind. From the period after that, it also
    defends a one-goal lead.
    """
    side = match.sides[team]
    lead = side.tally.goals - match.sides[1 - team].tally.goals
    late = match.period - rules.rivals.reacts_from_period
    if not side.reacts or late < 0:
        return
    if lead < 0:
        side.style = ATTACKING
    elif lead == 1 and late > 0:
        side.style = DEFENSIVE
    else:
        side.style = side.first_style


@kernel
def reshape(rules: Rules, side: Side, formation: int, selection: Selection) -> None:
    """Switch a side to `formation`, giving the players on the pitch the places that fit best."""
    if formation == side.formation:
        return
    selection.count = 0
    for line in side.field:
        # An empty place counts as a striker, so a short-handed team tends to lack a forward.
        add_candidate(selection, 0.0, STRIKER if line == NOBODY else side.sheet[line].position)
    pick_eleven(selection, formation, rules.tactics.misfit)
    for place in range(ELEVEN):
        selection.chosen[place] = side.field[selection.chosen[place]]
    copy_into(side.field, selection.chosen)
    place = ELEVEN - 1
    while side.field[0] == NOBODY:
        side.field[0], side.field[place] = side.field[place], NOBODY
        place -= 1
    side.formation = formation
