"""Deterministic match forecasts, and the `oracle` policy's search for the best line-up and tactics.

A forecast adds up each side's expected goals, period by period. It leaves out cards and injuries.
For comparing two similar teams it is far less noisy than random simulation, so rollouts use it too.

The search reads a copy of the game that has every hidden attribute but no random seeds.
"""

from pitch2board.sim.engine.calendar import fixture_of
from pitch2board.sim.engine.dugout import make_routine_changes, react_to_score, substitute
from pitch2board.sim.engine.football import (
    ELEVEN,
    FORMATION_COUNT,
    NOBODY,
    PERIOD_MINUTES,
    PERIODS,
    PLACES,
    SHOOTING,
    STYLE_COUNT,
    grow,
)
from pitch2board.sim.engine.match import end_period
from pitch2board.sim.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.sim.engine.squads import contains, is_available
from pitch2board.sim.engine.state import Match, Side
from pitch2board.sim.engine.strength import rate_side, rating_in, weigh_sides
from pitch2board.sim.engine.teamsheet import counter_style, write_sheet
from pitch2board.sim.jit import Table, copy_into, entry, kernel, wipe
from pitch2board.sim.rules import Rules
from pitch2board.sim.scripts import expert
from pitch2board.sim.seat.legality import own_team
from pitch2board.sim.seat.matches import point_weight
from pitch2board.sim.seat.state import IN_MATCH, UNCHANGED, Command, Game, Verb
from pitch2board.sim.seat.view import View

_SWAP_REACH = 9.0  # rating points below a starter within which a swap is tried

_LEVEL = 5  # the index of a tied score among the goal leads, which run from -5 to +5
LEADS = 2 * _LEVEL + 1


@entry
def foresee(forks: Table[Game], views: Table[View], commands: Table[Command]) -> None:
    """Search for a better line-up, tactic or substitution, and overwrite `commands[0]` with it.

    `forks` holds a throwaway copy of the game, which the search modifies.
    """
    if views[0].decision == IN_MATCH:
        _search_changes(forks[0], views[0], commands[0])
    else:
        _search_plans(forks[0], views[0], commands[0])


@kernel
def _goals_a_minute(rules: Rules, side: Side, other: Side) -> float:
    play, skill, shooters = rules.match, 0.0, 0.0
    for place in range(1, ELEVEN):
        if side.field[place] != NOBODY:
            player, role = side.sheet[side.field[place]], PLACES[side.formation, place]
            shooting = rating_in(rules.tactics, player, role) + player.leans[SHOOTING]
            skill += play.shooters[role] * shooting
            shooters += play.shooters[role]
    shots = play.shots * play.conversion
    shots *= grow(play.finishing_per_point * (skill / shooters - other.keeper))
    headers = play.corners * play.corner_shots * play.corner_conversion
    edge = side.heading - 0.5 * (other.heading + other.keeper)
    headers *= grow(play.finishing_per_point * edge)
    return side.threat * (shots + headers + play.penalties * play.penalty_conversion)


@kernel
def _play_out(rules: Rules, match: Match, team: int) -> float:
    """Play `match` to its end in place, and return the expected league points of side `team`."""
    ours, theirs, scored, conceded = match.sides[team], match.sides[1 - team], 0.0, 0.0
    while match.period < PERIODS:
        for each in range(2):
            react_to_score(rules, match, each)
            make_routine_changes(rules, match, each)
            rate_side(rules.tactics, match.sides[each])
        weigh_sides(rules, match)
        minutes = PERIOD_MINUTES + rules.match.added_minutes[match.period]
        scored += minutes * _goals_a_minute(rules, ours, theirs)
        conceded += minutes * _goals_a_minute(rules, theirs, ours)
        end_period(rules, match)
    return expert.expected_points(scored, conceded, ours.tally.goals - theirs.tally.goals)


@kernel
def _plan_worth(game: Game, view: View, team: int) -> float:
    """Return the league points expected from the line-up and tactics being tried for a match.

    They are averaged over the opponent's likely play styles, less the cost to the next match.
    """
    world, trial = game.world, game.trial
    rules, side = world.rules, trial.match.sides[team]
    rival = world.clubs[trial.match.sides[1 - team].club]
    wipe(side)
    write_sheet(world, side, game.seat.club, trial.plan)
    counter = counter_style(world, rival, world.clubs[game.seat.club])
    adapts, usual = 0.0 if counter == NOBODY else rival.adapts, rules.rivals.favourite_style
    styles = (rival.styles[0], rival.styles[1], counter)
    chances = ((1.0 - adapts) * usual, (1.0 - adapts) * (1.0 - usual), adapts)
    worth = 0.0
    for case in range(len(styles)):
        if chances[case] > 0.0:
            copy_into(trial.replay, trial.match)
            other = trial.replay.sides[1 - team]
            other.style = other.first_style = styles[case]
            worth += chances[case] * _play_out(rules, trial.replay, team)
    later = expert.effort_cost(view, rules, trial.plan.style)
    later += expert.predictable_cost(view, rules, trial.plan.style)
    for player in view.squad[: view.squad_count]:
        if contains(trial.plan.players, ELEVEN, player.number):
            later += expert.cost_to_next_match(view, rules, player) / ELEVEN
    return worth - expert.POINTS_PER_RATING * later


@kernel
def _search_plans(game: Game, view: View, command: Command) -> None:
    world, trial, plan = game.world, game.trial, game.trial.plan
    opponent, at_home = fixture_of(world, game.seat.club, world.rounds_played)
    team = int(not at_home)
    wipe(trial.match)
    world.rival_plan.formation = world.clubs[opponent].formations[0]
    write_sheet(world, trial.match.sides[1 - team], opponent, world.rival_plan)
    plan.count, plan.style, plan.formation = ELEVEN, command.style, command.formation
    copy_into(plan.players, command.players)
    # The fork's standing plan is not needed, so it stores the best plan so far.
    best, chosen = _plan_worth(game, view, team), game.seat.plan
    copy_into(chosen, plan)
    for _ in range(3):
        for option in range(STYLE_COUNT + FORMATION_COUNT):
            if option < STYLE_COUNT:
                plan.style = option
            else:
                _pick_for(game, view, option - STYLE_COUNT)
            worth = _plan_worth(game, view, team)
            if worth > best:
                best = worth
                copy_into(chosen, plan)
            copy_into(plan, chosen)
        best = _try_swaps(game, view, team, best)
        copy_into(chosen, plan)
    command.style, command.formation = plan.style, plan.formation
    copy_into(command.players, plan.players)


@kernel
def _pick_for(game: Game, view: View, formation: int) -> None:
    """Set the line-up being tried to the best eleven for `formation`, by true, hidden ratings."""
    world, plan, selection = game.world, game.trial.plan, game.world.selection
    club, tactics = world.clubs[game.seat.club], world.rules.tactics
    selection.count = 0
    for index in range(club.headcount):
        player = world.players[club.squad[index]]
        merit = player.ovr + player.unseen - tactics.tiredness_cost * (100.0 - player.condition)
        merit += tactics.rust_cost * player.fitness + tactics.morale_worth * player.morale
        merit += tactics.style_fit[plan.style] * player.leans[tactics.style_attribute[plan.style]]
        merit -= expert.cost_to_next_match(view, world.rules, view.squad[index])
        add_candidate(selection, merit if is_available(player) else UNAVAILABLE, player.position)
    pick_eleven(selection, formation, tactics.misfit)
    plan.formation = formation
    for place in range(ELEVEN):
        plan.players[place] = view.squad[selection.chosen[place]].number


@kernel
def _try_swaps(game: Game, view: View, team: int, best: float) -> float:
    world, plan = game.world, game.trial.plan
    club, tactics = world.clubs[game.seat.club], world.rules.tactics
    for row in club.squad[: club.headcount]:
        entering = world.players[row]
        for other in club.squad[: club.headcount]:
            leaving = world.players[other]
            if not is_available(entering) or contains(plan.players, ELEVEN, entering.number):
                break
            drop = leaving.ovr + leaving.unseen - entering.ovr - entering.unseen
            drop += tactics.misfit[entering.position][leaving.position]
            drop += tactics.tiredness_cost * (leaving.condition - entering.condition)
            for place in range(ELEVEN):
                if plan.players[place] == leaving.number and drop < _SWAP_REACH:
                    plan.players[place] = entering.number
                    worth = _plan_worth(game, view, team)
                    if worth > best:
                        best = worth
                    else:
                        plan.players[place] = leaving.number
    return best


@kernel
def _search_changes(game: Game, view: View, command: Command) -> None:
    world, match, replay, team = game.world, game.seat.match, game.trial.replay, own_team(game.seat)
    rules, side = world.rules, match.sides[team]
    share, best = 1.0 - match.period / PERIODS, -1e9
    wipe(command)
    for step in range(STYLE_COUNT):
        copy_into(replay, match)
        style = replay.sides[team].style = (side.style + step) % STYLE_COUNT
        later = expert.effort_cost(view, rules, style) - expert.effort_cost(view, rules, side.style)
        worth = _play_out(rules, replay, team) - expert.POINTS_PER_RATING * share * later
        if worth > best:
            best, command.style, command.formation = worth, style, UNCHANGED
            command.verb = Verb.MATCH_TACTICS.value if step > 0 else Verb.CONTINUE.value
    # One change is kept for an injury until the last stop.
    if side.changes >= rules.match.substitutions - int(match.period < PERIODS - 1):
        return
    for place in range(1, ELEVEN):
        for line in range(ELEVEN, side.headcount):
            entering = side.sheet[line]
            misfit = rules.tactics.misfit[entering.position][PLACES[side.formation, place]]
            if side.field[place] == NOBODY or entering.used or misfit > _SWAP_REACH:
                continue
            copy_into(replay, match)
            substitute(rules, replay, team, place, line)
            worth = _play_out(rules, replay, team)
            if worth > best:
                best, command.verb = worth, Verb.SUBSTITUTE.value
                command.player = world.players[side.sheet[side.field[place]].row].number
                command.other = world.players[entering.row].number


@entry
def forecast_score(games: Table[Game], leads: Table[float]) -> float:
    """Return the agent's expected league points from the match that is about to kick off.

    Second-division points are weighted down. `leads` is scratch space for goal-lead probabilities.
    """
    game, team = games[0], own_team(games[0].seat)
    rules, match = game.world.rules, game.trial.replay
    copy_into(match, game.seat.match)
    ours, theirs = match.sides[team], match.sides[1 - team]
    for lead in range(LEADS):
        leads[lead] = 1.0 if lead == _LEVEL else 0.0
    while match.period < PERIODS:
        for each in range(2):
            make_routine_changes(rules, match, each)
            rate_side(rules.tactics, match.sides[each])
        weigh_sides(rules, match)
        scoring = _goals_a_minute(rules, ours, theirs)
        leaking = _goals_a_minute(rules, theirs, ours)
        minutes = PERIOD_MINUTES + rules.match.added_minutes[match.period]
        _pass_minutes(rules, leads, scoring, leaking, minutes)
        end_period(rules, match)
    points = leads[_LEVEL]
    for lead in range(_LEVEL + 1, LEADS):
        points += 3.0 * leads[lead]
    return point_weight(game.world, game.seat) * points


@kernel
def _pass_minutes(
    rules: Rules, leads: Table[float], scoring: float, leaking: float, minutes: int
) -> None:
    push, ease = grow(rules.match.trailing_push), grow(-rules.match.leading_ease)
    for _ in range(minutes):
        rising = 0.0
        for lead in range(LEADS):
            ours = push if lead < _LEVEL else ease if lead > _LEVEL else 1.0
            theirs = ease if lead < _LEVEL else push if lead > _LEVEL else 1.0
            up = leads[lead] * scoring * ours if lead < LEADS - 1 else 0.0
            down = leads[lead] * leaking * theirs if lead > 0 else 0.0
            leads[lead] += rising - up - down
            leads[max(lead - 1, 0)] += down
            rising = up
