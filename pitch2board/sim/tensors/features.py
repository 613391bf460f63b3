"""Writes an observation's features from the view: the team, the league, money and the market."""

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    DAYS,
    DIVISION_SIZE,
    ELEVEN,
    FULL_TIME,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.sim.engine.selection import add_candidate, rank_candidates
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.state import CONTRACT, IN_MATCH, OFFER, WAITING
from pitch2board.sim.seat.view import History, LiveView, MarketRow, OfferRow, SquadRow, View
from pitch2board.sim.tensors.layout import (
    Desk,
    Features,
    LiveFeatures,
    OfferFeatures,
    PlayerFeatures,
    ResultFeatures,
    SituationFeatures,
    TargetFeatures,
    scaled_age,
    scaled_money,
    scaled_rating,
)
from pitch2board.vocabulary import MAX_SEASONS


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


@kernel
def describe_team(desk: Desk, out: Features) -> None:
    view = desk.seen
    _describe_situation(view, out.situation)
    out.plan.style[view.plan.style] = out.plan.formation[view.plan.formation] = 1.0
    for style in range(STYLE_COUNT):
        out.plan.style_fit[style] = view.style_fit[style] / 10.0
    for slot in range(view.squad_count):
        player = view.squad[desk.slots[slot]]
        _describe_player(player, out.squad[slot])
        if player.starts_as != NOBODY:
            out.plan.ovr += scaled_rating(player.ovr) / ELEVEN
            out.plan.condition += player.condition / 100.0 / ELEVEN
    _describe_league(view, out)
    if view.decision == IN_MATCH:
        _describe_match(view.live, out.live)
        _describe_team_sheet(desk, out.squad)


@kernel
def _describe_situation(view: View, out: SituationFeatures) -> None:
    if view.decision != WAITING:
        out.decision[view.decision] = 1.0
    for verb in range(len(out.allowed)):
        out.allowed[verb] = view.allowed[verb]
    out.rejected = view.rejected
    out.season = view.season / MAX_SEASONS
    out.seasons_left = (view.seasons - view.season - 1) / MAX_SEASONS
    out.day, out.rounds_played = view.day / DAYS, view.rounds_played / ROUNDS
    out.second_division = view.division - 1
    out.position, out.points = view.position / DIVISION_SIZE, view.points / 100.0
    for item in view.news[: view.news_count]:
        if item.kind < len(out.news):
            out.news[item.kind] += 0.25


@kernel
def _describe_player(player: SquadRow, out: PlayerFeatures) -> None:
    out.present = out.position[player.position] = 1.0
    out.ovr, out.age = scaled_rating(player.ovr), scaled_age(player.age)
    out.condition, out.fitness = player.condition / 100.0, player.fitness / 100.0
    out.morale = player.morale / 100.0
    for attribute in range(ATTRIBUTE_COUNT):
        out.attributes[attribute] = player.attributes[attribute] / 100.0
    out.potential_low = scaled_rating(player.potential_low)
    out.potential_high = scaled_rating(player.potential_high)
    out.days_out, out.suspended = player.days_out / 40.0, player.banned
    out.yellows, out.goals = player.yellows / 10.0, player.goals / 20.0
    out.appearances = player.appearances / ROUNDS
    out.named, out.academy, out.retiring = player.named, player.academy, player.retiring
    if player.starts_as != NOBODY:
        out.starts_as[player.starts_as] = 1.0


@kernel
def _describe_league(view: View, out: Features) -> None:
    _describe_results(view.history, out.results)
    for index in range(view.fixture_count):
        fixture, row = view.fixtures[index], out.fixtures[index]
        row.present, row.days, row.at_home = 1.0, fixture.days / 20.0, fixture.at_home
        row.strength = scaled_rating(fixture.strength)
    for place in range(DIVISION_SIZE):
        club, line = view.table[place], out.table[place]
        line.ours = club.club == view.club
        line.next_opponent = view.fixture_count > 0 and club.club == view.fixtures[0].opponent
        line.won, line.drawn, line.lost = club.won / ROUNDS, club.drawn / ROUNDS, club.lost / ROUNDS
        line.scored, line.conceded = club.scored / 100.0, club.conceded / 100.0
        line.points = club.points / 100.0
    if view.fixture_count == 0:
        return
    opponent, history = out.opponent, view.opponent.history
    opponent.at_home = view.fixtures[0].at_home
    opponent.position = view.opponent.position / DIVISION_SIZE
    for group in range(len(opponent.lines)):
        opponent.lines[group] = scaled_rating(view.opponent.lines[group])
    for result in history.results[: history.count]:
        opponent.styles[result.style] += 1.0 / history.count
        opponent.formations[result.formation] += 1.0 / history.count
    _describe_results(history, out.opponent_results)


@kernel
def _describe_results(history: History, out: Table[ResultFeatures]) -> None:
    for index in range(history.count):
        result, row = history.results[index], out[index]
        row.present, row.at_home = 1.0, result.at_home
        row.scored, row.conceded = result.scored / 4.0, result.conceded / 4.0
        row.style[result.style] = row.formation[result.formation] = 1.0
        row.their_style[result.their_style] = row.their_formation[result.their_formation] = 1.0


@kernel
def _describe_match(live: LiveView, out: LiveFeatures) -> None:
    out.minute, out.possession = live.minute / FULL_TIME, live.possession / 100.0
    out.changes_left = (live.most_changes - live.changes) / 5.0
    for team in range(2):
        side = out.sides[team]
        side.goals, side.shots = live.goals[team] / 4.0, live.shots[team] / 20.0
        side.men = live.men[team] / ELEVEN
        side.style[live.styles[team]] = side.formation[live.formations[team]] = 1.0
    for incident in live.incidents[: live.incident_count]:
        out.sides[1 - incident.ours].events[incident.kind] += 0.25


@kernel
def _describe_team_sheet(desk: Desk, out: Table[PlayerFeatures]) -> None:
    """Update the squad's features with the live match's line-up, bench, condition and bookings."""
    live = desk.seen.live
    for slot in range(desk.seen.squad_count):
        for position in range(POSITION_COUNT):
            out[slot].starts_as[position] = 0.0
    for player in live.field[: live.field_count]:
        row = out[slot_of(desk, player.number)]
        row.on_pitch = row.starts_as[player.role] = 1.0
        row.condition, row.booked = player.energy / 100.0, player.booked
    for player in live.bench[: live.bench_count]:
        out[slot_of(desk, player.number)].on_bench = 1.0


@kernel
def describe_trade(desk: Desk, out: Features) -> None:
    view, finances = desk.seen, out.finances
    finances.window_days_left = view.window_days_left / 60.0
    finances.transfer_budget = scaled_money(view.transfer_budget)
    finances.wage_bill = scaled_money(view.wage_bill)
    finances.wage_budget = scaled_money(view.wage_budget)
    finances.wage_room = scaled_money(view.wage_budget - view.wage_bill)
    finances.balance = scaled_money(view.balance)
    for slot in range(view.squad_count):
        player, row = view.squad[desk.slots[slot]], out.contracts[slot]
        row.wage, row.value = scaled_money(player.wage), scaled_money(player.value)
        row.seasons_left, row.listed = player.seasons_left / 5.0, player.listed
        row.wage_demand = scaled_money(player.wage_demand)
        row.subject = view.decision == CONTRACT and view.subject == player.number
    for index in range(view.market_count):
        _describe_target(view.market[index], out.market[index])
    for index in range(view.offer_count):
        _describe_offer(desk, view.offers[index], out.offers[index])


@kernel
def _describe_target(target: MarketRow, out: TargetFeatures) -> None:
    out.present = out.position[target.position] = 1.0
    out.age, out.free_agent = scaled_age(target.age), target.club == NOBODY
    out.reputation = scaled_rating(target.reputation)
    out.value, out.wage_demand = scaled_money(target.value), scaled_money(target.wage_demand)
    out.days_out, out.report_due = target.days_out / 40.0, target.report_due / 3.0
    out.asking_price, out.patience = scaled_money(target.quoted), target.patience / 3.0
    if target.scouted:
        out.scouted, out.reported_ovr = 1.0, scaled_rating(target.reported_ovr)
        out.potential_low = scaled_rating(target.potential_low)
        out.potential_high = scaled_rating(target.potential_high)


@kernel
def _describe_offer(desk: Desk, offer: OfferRow, out: OfferFeatures) -> None:
    view, slot = desk.seen, slot_of(desk, offer.player)
    player = view.squad[desk.slots[slot]]
    out.present, out.subject = 1.0, view.decision == OFFER and view.subject == offer.number
    out.slot, out.starts = slot / MAX_SQUAD, player.starts_as != NOBODY
    out.ovr, out.age = scaled_rating(player.ovr), scaled_age(player.age)
    out.fee, out.premium = scaled_money(offer.fee), offer.fee / max(player.value, 1) - 1.0
    out.haggle, out.days_left = offer.haggle / 3.0, offer.days_left / 4.0
