"""The `expert` policy's line-ups, tactics and in-match changes, from only what an agent sees."""

from pitch2board.sim.campaign.planning import drill_for_today
from pitch2board.sim.engine.football import (
    ATTACK,
    ATTACKING,
    DEFENCE,
    DEFENSIVE,
    ELEVEN,
    FORMATION_COUNT,
    FULL_TIME,
    GOALKEEPER,
    MIDFIELD,
    PERIOD_MINUTES,
    PLACES,
    STARTERS,
    STYLE_COUNT,
    grow,
)
from pitch2board.sim.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.sim.engine.state import Selection, times_used
from pitch2board.sim.jit import Table, entry, kernel, wipe
from pitch2board.sim.rules import Rules, TacticRules
from pitch2board.sim.seat.state import IN_MATCH, UNCHANGED, Command, Verb
from pitch2board.sim.seat.view import PitchRow, SquadRow, View

_MOST_GOALS = 10

_GOALS_BETWEEN_EQUALS = 1.3
POINTS_PER_RATING = 0.1  # league points a match, for one rating point on every player
_MATCH_DRAIN = 30.0  # condition points that a player loses in a match
_STYLE_PRIOR = 0.12  # pseudo-count, in matches, added to each style that the opponent might use
_KICK_OFF_TO_MEAN_ENERGY = 11.0  # condition lost on average over a match, with substitutes
_USUAL_TIREDNESS = 12.0  # condition that a rotated side lacks at kick-off
_ROTATION_LOSS = 2.0  # rating points between a rival's best eleven and the one that it fields
_PLAYER_MORE = 8.0  # rating points that one more player on the pitch is worth


@kernel
def expected_points(ours: float, theirs: float, lead: int) -> float:
    """Return a side's expected league points from a match that it leads by `lead` goals.

    `ours` and `theirs` are the means of the goals still to come, which are independent Poisson
    counts. `lead` may be negative.
    """
    points, chance = 0.0, grow(-ours)
    # The probabilities that the opponent scores exactly `level` goals, and that it scores fewer.
    level, exactly, fewer = 0, grow(-theirs), 0.0
    for goals in range(_MOST_GOALS):
        while level < goals + lead:
            fewer += exactly
            level += 1
            exactly *= theirs / level
        if goals + lead >= 0:
            points += chance * (3.0 * fewer + exactly)
        chance *= ours / (goals + 1)
    return points


@entry
def coach(
    views: Table[View], rules: Table[Rules], commands: Table[Command], selections: Table[Selection]
) -> None:
    wipe(commands[0])
    if views[0].decision == IN_MATCH:
        _manage_match(views[0], rules[0], commands[0])
    else:
        _plan_match(views[0], rules[0], commands[0], selections[0])
        commands[0].drill = drill_for_today(views[0].preparation)


@kernel
def _carry_over(view: View, rules: Rules) -> float:
    """Return the fraction of today's tiredness that a player will still have at the next match."""
    if view.fixture_count < 2:
        return 0.0
    share = 1.0
    for _ in range(view.fixtures[1].days - view.fixtures[0].days):
        share *= 1.0 - rules.health.recovery
    return share


@kernel
def _today(rules: Rules, player: SquadRow) -> float:
    tactics = rules.tactics
    rating = player.ovr - tactics.tiredness_cost * (100 - player.condition)
    rating -= tactics.rust_cost * (100 - player.fitness)
    return rating + tactics.morale_worth * (player.morale - rules.health.settled_morale)


@kernel
def cost_to_next_match(view: View, rules: Rules, player: SquadRow) -> float:
    """Return the rating points that a player loses to tiredness next match if he starts today.

    The loss is capped by his lead over the reserve who could replace him in that match.
    """
    ahead, understudy = 0, 0.0
    for other in view.squad[: view.squad_count]:
        if other.number == player.number or other.days_out > 0:
            continue
        standing_in = other.ovr - rules.tactics.misfit[other.position][player.position]
        if other.position == player.position and other.ovr > player.ovr:
            ahead += 1
        elif not other.named:
            understudy = max(understudy, standing_in)
    places = max(STARTERS[view.plan.formation, player.position], 1)
    if player.position == GOALKEEPER or ahead >= places:
        return 0.0
    lost = rules.tactics.tiredness_cost * _MATCH_DRAIN * _carry_over(view, rules)
    return 0.5 * min(lost, max(player.ovr - understudy, 0.0))


@kernel
def style_belief(view: View, style: int) -> float:
    """Return the probability that the opponent uses `style`, judging by its recent matches."""
    history, seen = view.opponent.history, _STYLE_PRIOR
    for result in history.results[: history.count]:
        seen += int(result.style == style)
    return seen / (history.count + _STYLE_PRIOR * STYLE_COUNT)


@kernel
def _prospects(
    rules: Rules,
    gap: float,
    ours: tuple[int, int],
    theirs: tuple[int, int],
    share: float,
    lead: int,
) -> float:
    """Return our expected league points, with the fraction `share` of a match left to play.

    We are ahead by `lead` goals, and stronger by `gap` rating points. `ours` and `theirs` are (play
    style, formation) pairs.
    """
    tactics, play = rules.tactics, rules.match
    gap += tactics.matchup[ours[0]][theirs[0]] - tactics.matchup[theirs[0]][ours[0]]
    ball = 2.0 * play.possession_per_point
    ball *= gap + _line(rules, ours, MIDFIELD) - _line(rules, theirs, MIDFIELD)
    chances = play.chances_per_point
    scoring = ball + chances * (gap + _line(rules, ours, ATTACK) - _line(rules, theirs, DEFENCE))
    leaking = chances * (_line(rules, theirs, ATTACK) - _line(rules, ours, DEFENCE) - gap) - ball
    goals = _GOALS_BETWEEN_EQUALS * share
    return expected_points(goals * grow(scoring), goals * grow(leaking), lead)


@kernel
def _line(rules: Rules, side: tuple[int, int], line: int) -> float:
    return rules.tactics.style_lines[side[0]][line] + rules.tactics.formation_lines[side[1]][line]


@kernel
def effort_cost(view: View, rules: Rules, style: int) -> float:
    """Return the rating points per player lost next match to a play style's extra tiredness."""
    extra = _MATCH_DRAIN * (rules.tactics.style_effort[style] - 1.0)
    # Discounted, because some of the tired players will be rested anyway.
    return 0.6 * rules.tactics.tiredness_cost * extra * _carry_over(view, rules)


@kernel
def _style_bonus(view: View, rules: Rules, style: int, energy: float, share: float) -> float:
    tactics = rules.tactics
    legs = tactics.style_legs[style] * (energy - tactics.usual_energy)
    tiring = tactics.tiredness_cost * _KICK_OFF_TO_MEAN_ENERGY * (tactics.style_effort[style] - 1.0)
    return view.style_fit[style] / 10.0 + legs - share * tiring


@kernel
def _their_rating(view: View, rules: Rules) -> float:
    """Estimate the opponent's mean rating, allowing for the venue, rotation and usual tiredness."""
    lines = view.opponent.lines
    rating = (lines[0] + 4 * lines[1] + 3 * lines[2] + 3 * lines[3]) / ELEVEN
    venue = -1.0 if view.fixtures[0].at_home else 1.0
    rating += venue * rules.match.home_advantage
    return rating - _USUAL_TIREDNESS * rules.tactics.tiredness_cost - _ROTATION_LOSS


@kernel
def predictable_cost(view: View, rules: Rules, style: int) -> float:
    """Return the rating points that we expect to lose next match by repeating a play style today.

    Opponents counter a style once we have used it often enough. Until then the loss is 0.
    """
    remembered = view.history.results[: min(view.history.count, len(view.history.results) - 1)]
    return 0.3 if times_used(remembered, style) + 1 >= rules.rivals.predictable else 0.0


@kernel
def _plan_match(view: View, rules: Rules, command: Command, selection: Selection) -> None:
    selection.count = 0
    for player in view.squad[: view.squad_count]:
        merit = _today(rules, player) - cost_to_next_match(view, rules, player)
        absent = player.days_out > 0 or player.banned > 0
        add_candidate(selection, merit + UNAVAILABLE if absent else merit, player.position)
    history, best = view.opponent.history, -1e9
    their_formation = history.results[0].formation if history.count > 0 else view.first_formation
    command.verb, command.count = Verb.SET_MATCH_PLAN.value, ELEVEN
    for formation in range(FORMATION_COUNT):
        pick_eleven(selection, formation, rules.tactics.misfit)
        rating = energy = 0.0
        for place in range(ELEVEN):
            player = view.squad[selection.chosen[place]]
            misfit = rules.tactics.misfit[player.position][PLACES[formation, place]]
            rating += (max(selection.merit[selection.chosen[place]], 0.0) - misfit) / ELEVEN
            energy += (player.condition - _KICK_OFF_TO_MEAN_ENERGY) / ELEVEN
        advantage = rating - _their_rating(view, rules)
        for style in range(STYLE_COUNT):
            gap = advantage + _style_bonus(view, rules, style, energy, 1.0)
            later = effort_cost(view, rules, style) + predictable_cost(view, rules, style)
            worth = -POINTS_PER_RATING * later
            for reply in range(STYLE_COUNT):
                ours, theirs = (style, formation), (reply, their_formation)
                worth += style_belief(view, reply) * _prospects(rules, gap, ours, theirs, 1.0, 0)
            if worth > best:
                best, command.style, command.formation = worth, style, formation
                for place in range(ELEVEN):
                    command.players[place] = view.squad[selection.chosen[place]].number


@kernel
def _their_next_style(view: View, rules: Rules) -> int:
    """Predict the opponent's style in the next period of the match.

    Late in a match, a rival attacks when behind and defends a one-goal lead.
    """
    live = view.live
    late = live.minute // PERIOD_MINUTES - rules.rivals.reacts_from_period
    if late >= 0 and live.goals[1] < live.goals[0]:
        return ATTACKING
    return DEFENSIVE if late > 0 and live.goals[1] == live.goals[0] + 1 else live.styles[1]


@kernel
def _manage_match(view: View, rules: Rules, command: Command) -> None:
    """Write the best change of style or substitution into `command`, if any is an improvement."""
    live, tactics = view.live, rules.tactics
    share, lead = 1.0 - live.minute / FULL_TIME, live.goals[0] - live.goals[1]
    theirs = (_their_next_style(view, rules), live.formations[1])
    rating = energy = 0.0
    for player in live.field[: live.field_count]:
        rating += (player.ovr - tactics.misfit[player.position][player.role]) / live.field_count
        energy += player.energy / live.field_count
    gap = rating - _USUAL_TIREDNESS * tactics.tiredness_cost - _their_rating(view, rules)
    gap += _PLAYER_MORE * (live.men[0] - live.men[1])
    staying = best = -1e9
    for step in range(STYLE_COUNT):
        style = (live.styles[0] + step) % STYLE_COUNT
        bonus = _style_bonus(view, rules, style, energy, share)
        worth = _prospects(rules, gap + bonus, (style, live.formations[0]), theirs, share, lead)
        worth -= POINTS_PER_RATING * share * effort_cost(view, rules, style)
        if step == 0:
            staying = best = worth
        elif worth > best:
            best, command.verb = worth, Verb.MATCH_TACTICS.value
            command.style, command.formation = style, UNCHANGED
    # Keep back enough substitutions for the routine ones that the assistant has yet to make.
    routine = 0
    for period in range(live.minute // PERIOD_MINUTES, len(rules.match.routine_changes)):
        routine += rules.match.routine_changes[period]
    if live.changes + routine >= live.most_changes or live.minute < FULL_TIME // 2:
        return
    for leaving in live.field[1 : live.field_count]:
        for entering in live.bench[: live.bench_count]:
            gain = substitution_gain(tactics, leaving, entering)
            # Halved, as the assistant would soon have taken off the most tired player anyway.
            worth = staying + 0.5 * POINTS_PER_RATING * share * gain / ELEVEN
            if worth > best:
                best, command.verb = worth, Verb.SUBSTITUTE.value
                command.player, command.other = leaving.number, entering.number


@kernel
def substitution_gain(tactics: TacticRules, leaving: PitchRow, entering: PitchRow) -> float:
    """Return the rating points gained, for one position, if `entering` replaces `leaving`."""
    gain = entering.ovr - tactics.misfit[entering.position][leaving.role]
    gain -= leaving.ovr - tactics.misfit[leaving.position][leaving.role]
    return gain + tactics.tiredness_cost * (entering.energy - leaving.energy)


@entry
def squad_rating(
    ratings: Table[Table[float]],
    positions: Table[int],
    formation: int,
    rules: Table[Rules],
    selections: Table[Selection],
    out: Table[float],
) -> None:
    """Write to `out` a squad's strength, in rating points, for each row of player ratings.

    Strength is a weighted mean of the best eleven's rating and, with less weight, that of the best
    eleven for a second match, in which the first eleven are tired.
    """
    selection, misfit = selections[0], rules[0].tactics.misfit
    for row in range(len(ratings)):
        selection.count = 0
        for index in range(len(positions)):
            add_candidate(selection, ratings[row][index], positions[index])
        out[row] = 0.0
        for weight in (0.66, 0.34):
            pick_eleven(selection, formation, misfit)
            for place in range(ELEVEN):
                chosen, role = selection.chosen[place], PLACES[formation, place]
                worth = selection.merit[chosen] - misfit[positions[chosen]][role]
                out[row] += weight * worth / ELEVEN
                # A starter can also play the second match, but tired. A keeper hardly tires.
                selection.merit[chosen] -= 2.0 if place == 0 else 9.0
