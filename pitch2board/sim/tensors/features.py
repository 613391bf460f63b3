"""The layout of an RL observation's arrays, and the compiled code that fills them.

The docstring of `ClubEnv` explains each feature.
"""

from typing import Annotated

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    DAYS,
    DIVISION_SIZE,
    ELEVEN,
    FORMATION_COUNT,
    FULL_TIME,
    MARKET_SIZE,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    RECENT,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.sim.engine.selection import add_candidate, rank_candidates
from pitch2board.sim.engine.state import Happening, Selection
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.state import CONTRACT, IN_MATCH, MAX_OFFERS, OFFER, RECRUITER, WAITING
from pitch2board.sim.seat.view import (
    UPCOMING,
    History,
    LiveView,
    MarketRow,
    OfferRow,
    SquadRow,
    View,
)
from pitch2board.vocabulary import GROUPS, MAX_SEASONS, DecisionKind

_VERBS = _NEWS = 13  # other editions show further verbs and news under their own keys
ByPosition = Annotated[Table[float], POSITION_COUNT]
ByStyle = Annotated[Table[float], STYLE_COUNT]
ByFormation = Annotated[Table[float], FORMATION_COUNT]

BOUND = 5.0  # every feature is clipped to this on either side
_MIDDLE_RATING, _RATING_UNIT = 75.0, 10.0
_MIDDLE_AGE, _AGE_UNIT = 26.0, 8.0
_MILLION = 1e6
_DOUBLINGS_UNIT = 4.0


class SituationFeatures:
    decision: Annotated[Table[float], len(DecisionKind)]
    allowed: Annotated[Table[float], _VERBS]
    rejected: float
    season: float
    seasons_left: float
    day: float
    rounds_played: float
    second_division: float
    position: float
    points: float
    news: Annotated[Table[float], _NEWS]


class PlanFeatures:
    style: ByStyle
    formation: ByFormation
    style_fit: ByStyle
    ovr: float
    condition: float


class PlayerFeatures:
    present: float
    position: ByPosition
    ovr: float
    age: float
    condition: float
    fitness: float
    morale: float
    attributes: Annotated[Table[float], ATTRIBUTE_COUNT]
    potential_low: float
    potential_high: float
    days_out: float
    suspended: float
    yellows: float
    appearances: float
    goals: float
    named: float
    starts_as: ByPosition
    academy: float
    retiring: float
    on_pitch: float
    on_bench: float
    booked: float


class OpponentFeatures:
    at_home: float
    position: float
    lines: Annotated[Table[float], len(GROUPS)]
    styles: ByStyle
    formations: ByFormation


class ResultFeatures:
    present: float
    at_home: float
    scored: float
    conceded: float
    style: ByStyle
    formation: ByFormation
    their_style: ByStyle
    their_formation: ByFormation


class FixtureFeatures:
    present: float
    days: float
    at_home: float
    strength: float


class TableFeatures:
    ours: float
    next_opponent: float
    won: float
    drawn: float
    lost: float
    scored: float
    conceded: float
    points: float


class SideFeatures:
    goals: float
    shots: float
    men: float
    style: ByStyle
    formation: ByFormation
    events: Annotated[Table[float], len(Happening)]


class LiveFeatures:
    minute: float
    possession: float
    changes_left: float
    sides: Annotated[Table[SideFeatures], 2]


class Finances:
    window_days_left: float
    transfer_budget: float
    wage_bill: float
    wage_budget: float
    wage_room: float
    balance: float


class ContractFeatures:
    wage: float
    value: float
    seasons_left: float
    listed: float
    wage_demand: float
    subject: float


class TargetFeatures:
    present: float
    position: ByPosition
    age: float
    free_agent: float
    reputation: float
    value: float
    wage_demand: float
    days_out: float
    report_due: float
    scouted: float
    reported_ovr: float
    potential_low: float
    potential_high: float
    asking_price: float
    patience: float


class OfferFeatures:
    present: float
    subject: float
    slot: float
    ovr: float
    age: float
    starts: float
    fee: float
    premium: float
    haggle: float
    days_left: float


class ClassicFeatures:
    """The observation arrays common to all editions. An agent gets those that its role uses."""

    situation: SituationFeatures
    plan: PlanFeatures
    squad: Annotated[Table[PlayerFeatures], MAX_SQUAD]
    opponent: OpponentFeatures
    opponent_results: Annotated[Table[ResultFeatures], RECENT]
    results: Annotated[Table[ResultFeatures], RECENT]
    fixtures: Annotated[Table[FixtureFeatures], UPCOMING]
    table: Annotated[Table[TableFeatures], DIVISION_SIZE]
    live: LiveFeatures
    finances: Finances
    contracts: Annotated[Table[ContractFeatures], MAX_SQUAD]
    market: Annotated[Table[TargetFeatures], MARKET_SIZE]
    offers: Annotated[Table[OfferFeatures], MAX_OFFERS]


class Desk:
    """An RL environment's scratch space for one game: the observation and the squad's order."""

    seen: View
    slots: Annotated[Table[int], MAX_SQUAD]  # the squad's indices, by position and then ovr
    selection: Selection


@kernel
def scaled_rating(points: float) -> float:
    return (points - _MIDDLE_RATING) / _RATING_UNIT


@kernel
def _scaled_age(years: int) -> float:
    return (years - _MIDDLE_AGE) / _AGE_UNIT


@kernel
def scaled_money(euros: int) -> float:
    """Scale euros to about log2(1 + millions) / 4, keeping the sign.

    The logarithm is exact at powers of two, and linear between them.
    """
    left, doublings = 1.0 + abs(euros) / _MILLION, 0.0
    while left >= 2.0:
        left *= 0.5
        doublings += 1.0
    size = (doublings + left - 1.0) / _DOUBLINGS_UNIT
    return size if euros >= 0 else -size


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
    """Return the id of the player in row `slot` of the observation's squad array, or NOBODY.

    An action that names NOBODY is rejected as illegal.
    """
    return desk.seen.squad[desk.slots[slot]].number if slot < desk.seen.squad_count else NOBODY


@kernel
def slot_of(desk: Desk, number: int) -> int:
    slot = 0
    while desk.seen.squad[desk.slots[slot]].number != number:
        slot += 1
    return slot


@kernel
def describe_classic(desk: Desk, out: ClassicFeatures) -> None:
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
    if view.tier >= RECRUITER:
        _describe_trade(desk, out)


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
    out.ovr, out.age = scaled_rating(player.ovr), _scaled_age(player.age)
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
def _describe_league(view: View, out: ClassicFeatures) -> None:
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
def _describe_trade(desk: Desk, out: ClassicFeatures) -> None:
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
    out.age, out.free_agent = _scaled_age(target.age), target.club == NOBODY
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
    out.ovr, out.age = scaled_rating(player.ovr), _scaled_age(player.age)
    out.fee, out.premium = scaled_money(offer.fee), offer.fee / max(player.value, 1) - 1.0
    out.haggle, out.days_left = offer.haggle / 3.0, offer.days_left / 4.0
