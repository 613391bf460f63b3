"""Sets up a match: chooses rival clubs' tactics, and picks each side's eleven and bench."""

from pitch2board.sim.engine.calendar import fixture_of, today
from pitch2board.sim.engine.football import (
    BENCH,
    ELEVEN,
    GOALKEEPER,
    NOBODY,
    STAMINA,
    STYLE_COUNT,
    grow,
)
from pitch2board.sim.engine.futures import fortune
from pitch2board.sim.engine.rng import Purpose, keyed, third
from pitch2board.sim.engine.selection import NAMED, UNAVAILABLE, pick_eleven
from pitch2board.sim.engine.squads import contains, is_available
from pitch2board.sim.engine.state import (
    Appearance,
    Club,
    Match,
    Plan,
    Side,
    World,
    is_managed,
    times_used,
)
from pitch2board.sim.fog.world import adjust_sheet
from pitch2board.sim.jit import copy_into, inlined, kernel, wipe


@kernel
def set_up_match(world: World, match: Match, club: int, plan: Plan, their_plan: Plan) -> None:
    """Prepare `match` for the kick-off of `club`'s fixture today.

    `plan` is the line-up and tactics for `club`, and `their_plan` for its opponent. Each applies
    only if an agent runs that club: computer-run clubs choose their own.
    """
    opponent, at_home = fixture_of(world, club, world.rounds_played)
    home, away = (club, opponent) if at_home else (opponent, club)
    wipe(match)
    match.key = keyed(fortune(world, world.key), Purpose.MATCH, home * 1000 + away, world.season)
    for team in range(2):
        own, other = (home, away) if team == 0 else (away, home)
        chosen = plan if own == club else their_plan
        if not is_managed(world, own):
            _plan_for_rival(world, world.clubs[own], world.clubs[other])
            chosen = world.rival_plan
        write_sheet(world, match.sides[team], own, chosen)


@kernel
def _plan_for_rival(world: World, club: Club, opponent: Club) -> None:
    """Choose a computer-run club's formation and play style today, into `world.rival_plan`.

    The club goes by its own habits and the opponent's past matches. It cannot see the opponent's
    plan for today.
    """
    rivals, plan = world.rules.rivals, world.rival_plan
    draw = keyed(fortune(world, club.key), Purpose.PLAN, 0, today(world))
    plan.formation = club.formations[int(third(draw, 0) >= rivals.favourite_formation)]
    plan.style = club.styles[int(third(draw, 1) >= rivals.favourite_style)]
    counter = counter_style(world, club, opponent)
    if counter != NOBODY and third(draw, 2) < club.adapts:
        plan.style = counter


@kernel
def counter_style(world: World, club: Club, opponent: Club) -> int:
    """Return the play style that best counters the one that `opponent` has used most lately.

    Returns NOBODY if the opponent has used no style often enough, or if no style beats it.
    """
    usual = _usual_style(opponent, world.rules.rivals.predictable)
    if usual == NOBODY:
        return NOBODY
    matchup, counter, best = world.rules.tactics.matchup, NOBODY, 0.0
    for step in range(STYLE_COUNT):
        style = (club.styles[0] + step) % STYLE_COUNT
        edge = matchup[style][usual] - matchup[usual][style]
        if edge > best:
            counter, best = style, edge
    return counter


@kernel
def _usual_style(club: Club, times: int) -> int:
    for style in range(STYLE_COUNT):
        if times_used(club.recent[: club.recent_count], style) >= times:
            return style
    return NOBODY


@kernel
def select(world: World, club_index: int, plan: Plan) -> None:
    """Pick a club's starting eleven, and store it in `world.selection` as indices into the squad.

    At an agent's club, players named in `plan` start if available, and the rest are chosen by
    overall rating and position. A computer-run club also weighs tiredness and match fitness.
    """
    club, selection, rivals = world.clubs[club_index], world.selection, world.rules.rivals
    selection.count, is_rival = club.headcount, not is_managed(world, club_index)
    for candidate in range(club.headcount):
        player = world.players[club.squad[candidate]]
        merit = player.ovr
        if not is_available(player):
            merit += UNAVAILABLE
        elif is_rival:
            merit -= rivals.tiredness_weight * (100.0 - player.condition)
            merit -= rivals.rust_weight * (100.0 - player.fitness)
        elif contains(plan.players, plan.count, player.number):
            merit += NAMED
        selection.merit[candidate], selection.position[candidate] = merit, player.position
    pick_eleven(selection, plan.formation, world.rules.tactics.misfit)


@kernel
def write_sheet(world: World, side: Side, club_index: int, plan: Plan) -> None:
    """Fill a zeroed `side` with the club's starting eleven, bench and tactics under `plan`."""
    club, selection = world.clubs[club_index], world.selection
    select(world, club_index, plan)
    side.club = club_index
    side.reacts = not is_managed(world, club_index)
    side.formation = side.first_formation = plan.formation
    side.style = side.first_style = plan.style
    side.men = ELEVEN
    for place in range(ELEVEN):
        side.field[place] = place
        _write_line(world, side.sheet[place], club.squad[selection.chosen[place]])
        side.sheet[place].used = True
    # The bench: one keeper, and the best of the rest.
    lines, keepers, others = ELEVEN, 1, BENCH - 1
    for candidate in selection.order[: selection.count]:
        if selection.merit[candidate] < 0.5 * UNAVAILABLE:
            break
        if selection.place_of[candidate] == NOBODY:
            keeps_goal = selection.position[candidate] == GOALKEEPER
            if (keepers if keeps_goal else others) > 0:
                _write_line(world, side.sheet[lines], club.squad[candidate])
                lines += 1
            keepers -= int(keeps_goal)
            others -= int(not keeps_goal)
    side.headcount = lines
    if is_managed(world, club_index):
        adjust_sheet(world, side)


@inlined
def _write_line(world: World, line: Appearance, row: int) -> None:
    # Reading every field before writing any lets the compiler copy several fields at a time.
    rules, player = world.rules, world.players[row]
    rating = player.ovr - rules.tactics.rust_cost * (100.0 - player.fitness)
    rating += rules.tactics.morale_worth * (player.morale - rules.health.settled_morale)
    drain = grow(-rules.match.stamina_saving * player.leans[STAMINA])
    line.row, line.key, line.position = row, player.key, player.position
    line.rating, line.unseen = rating + player.unseen, player.unseen
    line.risk, line.energy, line.drain = player.risk, player.condition, drain
    copy_into(line.leans, player.leans)
