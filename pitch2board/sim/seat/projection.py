"""Builds an agent's observation from the full game state. This alone decides what is hidden."""

from pitch2board.sim.engine.calendar import fixture_of, open_window
from pitch2board.sim.engine.contracts import is_expiring
from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    DIVISION_SIZE,
    ELEVEN,
    GROUP_OF,
    NOBODY,
    PLACES,
    ROUNDS,
    STYLE_COUNT,
    clamp,
    nearest,
    round_money,
    rounded,
)
from pitch2board.sim.engine.results import league_position
from pitch2board.sim.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.sim.engine.squads import contains, is_available
from pitch2board.sim.engine.state import Appearance, Club, Player, World, office_of
from pitch2board.sim.engine.teamsheet import select
from pitch2board.sim.engine.valuation import market_value, wage_demand
from pitch2board.sim.fog.projection import project_fog
from pitch2board.sim.jit import Table, copy_into, entry, kernel, wipe
from pitch2board.sim.seat import legality
from pitch2board.sim.seat.buying import find_dossier, potential_band
from pitch2board.sim.seat.state import (
    CONTRACT,
    IN_MATCH,
    MANAGER,
    OFFER,
    RECRUITER,
    VERB_SLOTS,
    WAITING,
    Game,
    Refusal,
    Seat,
    Verb,
    answers_offer,
)
from pitch2board.sim.seat.view import (
    UPCOMING,
    History,
    LiveView,
    OpponentView,
    PitchRow,
    SquadRow,
    View,
)


@entry
def project_seat(games: Table[Game], seats: Table[Seat], views: Table[View]) -> None:
    world, seat, view = games[0].world, seats[0], views[0]
    club, office = world.clubs[seat.club], office_of(world, seat.club)
    wipe(view)
    view.step, view.done, view.tier, view.decision = seat.step, seat.done, seat.tier, seat.decision
    if seat.decision == OFFER or seat.decision == CONTRACT:
        view.subject = seat.subject
    view.rejected = seat.verdict.refusal != Refusal.NONE
    view.season, view.seasons = world.season, seat.seasons
    view.day, view.rounds_played = world.day, world.rounds_played
    view.club, view.division = club.number, club.division % 2 + 1
    view.position, view.points = league_position(world, seat.club), club.record.points
    view.first_formation = club.formations[0]
    copy_into(view.plan, seat.plan)
    view.news_count = office.news_count
    for index in range(office.news_count):
        copy_into(view.news[index], office.news[index])
    window = open_window(world)
    if window != NOBODY:
        view.window_days_left = world.rules.calendar.window_closes[window] - world.day + 1
    _project_squad(world, seat, view)
    _project_league(world, seat, view)
    if seat.tier >= RECRUITER:
        view.transfer_budget, view.balance = club.transfer_budget, club.balance
        view.wage_budget, view.wage_bill = club.wage_budget, club.wage_bill
        view.longest_contract = world.rules.market.longest_contract
    if seat.decision == IN_MATCH:
        _project_match(world, seat, view.live)
    elif not (seat.decision == WAITING or seat.looked_after):
        _project_market(world, seat, view)
        _project_offers(world, seat, view)
    if world.switches.evidence and not seat.looked_after:
        project_fog(world, seat, games[0].trial.match.sides[0], view)
    if world.switches.drills:
        copy_into(view.preparation, seat.preparation)
    _project_allowed(world, seat, view)


@kernel
def _project_league(world: World, seat: Seat, view: View) -> None:
    own = world.clubs[seat.club]
    for place in range(DIVISION_SIZE):
        club, row = world.clubs[world.divisions[own.division].table[place]], view.table[place]
        row.club, row.points = club.number, club.record.points
        row.won, row.drawn, row.lost = club.record.won, club.record.drawn, club.record.lost
        row.scored, row.conceded = club.record.scored, club.record.conceded
    _project_history(world, own, view.history)
    view.fixture_count = min(UPCOMING, ROUNDS - world.rounds_played)
    for index in range(view.fixture_count):
        fixture = view.fixtures[index]
        opponent, fixture.at_home = fixture_of(world, seat.club, world.rounds_played + index)
        fixture.days = world.rules.calendar.round_days[world.rounds_played + index] - world.day
        fixture.opponent = world.clubs[opponent].number
        fixture.strength = nearest(world.clubs[opponent].standing)
        if index == 0:
            _project_opponent(world, opponent, view.opponent)


@kernel
def _project_history(world: World, club: Club, history: History) -> None:
    history.count = club.recent_count
    for index in range(club.recent_count):
        copy_into(history.results[index], club.recent[index])
        history.results[index].opponent = world.clubs[club.recent[index].opponent].number


@kernel
def _project_opponent(world: World, index: int, opponent: OpponentView) -> None:
    """Write the next opponent's league position, recent results and strength into `opponent`.

    Its strength is that of its best available eleven by reputation, which is public knowledge.
    """
    club, selection = world.clubs[index], world.selection
    opponent.position = league_position(world, index)
    _project_history(world, club, opponent.history)
    selection.count = 0
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        absent = 0.0 if is_available(player) else UNAVAILABLE
        add_candidate(selection, player.reputation + absent, player.position)
    pick_eleven(selection, club.formations[0], world.rules.tactics.misfit)
    for group in range(len(opponent.lines)):
        total, count = 0.0, 0
        for place in range(ELEVEN):
            if GROUP_OF[PLACES[club.formations[0], place]] == group:
                total += world.players[club.squad[selection.chosen[place]]].reputation
                count += 1
        opponent.lines[group] = nearest(total / count)


@kernel
def _project_match(world: World, seat: Seat, live: LiveView) -> None:
    match, team = seat.match, legality.own_team(seat)
    ours, theirs = match.sides[team], match.sides[1 - team]
    live.minute = match.minute
    for index in range(2):
        side = ours if index == 0 else theirs
        live.goals[index], live.shots[index] = side.tally.goals, side.tally.shots
        live.styles[index], live.formations[index] = side.style, side.formation
        live.men[index] = side.men
    minutes = ours.tally.possession + theirs.tally.possession
    live.possession = nearest(100.0 * ours.tally.possession / minutes)
    live.changes, live.most_changes = ours.changes, world.rules.match.substitutions
    for place in range(ELEVEN):
        if ours.field[place] != NOBODY:
            role = PLACES[ours.formation, place]
            _project_line(world, ours.sheet[ours.field[place]], role, live.field[live.field_count])
            live.field_count += 1
    for line in ours.sheet[: ours.headcount]:
        if not line.used:
            _project_line(world, line, NOBODY, live.bench[live.bench_count])
            live.bench_count += 1
    live.incident_count = match.incident_count
    for index in range(match.incident_count):
        incident, row = match.incidents[index], live.incidents[index]
        row.minute, row.kind, row.ours = incident.minute, incident.kind, incident.side == team
        row.player = world.players[incident.row].number
        if incident.other_row != NOBODY:
            row.other_player = world.players[incident.other_row].number


@kernel
def _project_line(world: World, line: Appearance, role: int, row: PitchRow) -> None:
    player = world.players[line.row]
    row.number, row.position, row.role = player.number, player.position, role
    row.ovr, row.energy, row.booked = nearest(player.ovr), nearest(line.energy), line.yellows > 0


@kernel
def _project_squad(world: World, seat: Seat, view: View) -> None:
    plan = seat.plan
    club, tactics = world.clubs[seat.club], world.rules.tactics
    select(world, seat.club, plan)
    view.squad_count = club.headcount
    for index in range(club.headcount):
        player, row = world.players[club.squad[index]], view.squad[index]
        _project_player(world, player, row)
        place = world.selection.place_of[index]
        row.starts_as = NOBODY if place == NOBODY else PLACES[plan.formation, place]
        row.named = contains(plan.players, plan.count, player.number)
        if seat.tier >= RECRUITER:
            row.wage, row.value = player.wage, market_value(world, player)
            row.seasons_left = player.last_season - world.season
        if seat.tier == MANAGER:
            row.wage_demand = wage_demand(world.rules, player) if is_expiring(world, player) else 0
        if legality.check_verb(seat, Verb.LIST_PLAYER.value) == Refusal.NONE:
            row.can_list = legality.check_listing(world, seat, player.number) == Refusal.NONE
            row.can_renew = legality.check_renewal(world, seat, player.number, 1) == Refusal.NONE
    for style in range(STYLE_COUNT):
        total = 0.0
        for place in range(1, ELEVEN):
            player = world.players[club.squad[world.selection.chosen[place]]]
            total += player.leans[tactics.style_attribute[style]]
        tenths = 10.0 * tactics.style_fit[style] * total / (ELEVEN - 1)
        view.style_fit[style] = rounded(tenths)


@kernel
def _project_player(world: World, player: Player, row: SquadRow) -> None:
    row.number, row.position, row.age = player.number, player.position, player.age
    row.ovr, row.morale = nearest(player.ovr), nearest(player.morale)
    row.condition, row.fitness = nearest(player.condition), nearest(player.fitness)
    for attribute in range(ATTRIBUTE_COUNT):
        usual = player.ovr + world.rules.players.typical[player.position][attribute]
        row.attributes[attribute] = nearest(clamp(usual + player.leans[attribute], 1.0, 99.0))
    row.potential_low, row.potential_high = potential_band(world, player, row.ovr)
    row.days_out, row.banned, row.yellows = player.days_out, player.banned, player.yellows
    row.appearances, row.goals = player.appearances, player.goals
    row.academy, row.retiring, row.listed = player.academy, player.retiring, player.listed


@kernel
def _project_market(world: World, seat: Seat, view: View) -> None:
    view.market_count = seat.market_count
    free = legality.check_verb(seat, Verb.SCOUT.value) == Refusal.NONE
    for index in range(seat.market_count):
        player, row = world.players[seat.market[index]], view.market[index]
        row.number, row.position, row.age = player.number, player.position, player.age
        row.club = NOBODY if player.club == NOBODY else world.clubs[player.club].number
        row.reputation, row.days_out = nearest(player.reputation), player.days_out
        row.value, row.wage_demand = market_value(world, player), wage_demand(world.rules, player)
        row.patience = world.rules.market.patience
        row.can_scout = free and legality.check_scout(world, seat, player.number) == Refusal.NONE
        row.can_bid = free and legality.check_bid(world, seat, player.number, 0) == Refusal.NONE
        found = find_dossier(seat, player.number)
        if found != NOBODY:
            dossier = seat.dossiers[found]
            row.report_due, row.scouted = dossier.report_due, dossier.scouted
            row.reported_ovr, row.quoted = dossier.reported_ovr, dossier.quoted
            row.potential_low, row.potential_high = dossier.potential_low, dossier.potential_high
            row.patience -= dossier.failed_bids


@kernel
def _project_offers(world: World, seat: Seat, view: View) -> None:
    rules = world.rules.offers
    for offer in seat.offers[: seat.offer_count]:
        if offer.arrives > world.day:
            continue
        row = view.offers[view.offer_count]
        view.offer_count += 1
        row.number, row.fee, row.haggle = offer.number, offer.fee, offer.haggle
        row.player, row.bidder = world.players[offer.row].number, world.clubs[offer.bidder].number
        row.suggested_counter = round_money(rules.suggested_counter * offer.fee)
        row.days_left = min(offer.arrives + rules.days_open - world.day, view.window_days_left)
        refusal = legality.check_offer(world, seat, row.player, row.number, True)
        row.can_sell = refusal == Refusal.NONE


@kernel
def _project_allowed(world: World, seat: Seat, view: View) -> None:
    """Mark in `view.allowed` each kind of action that some choice of parameters makes legal."""
    allowed, live = view.allowed, view.live
    if live.bench_count > 0:
        leaving, entering = live.field[0].number, live.bench[0].number
        refusal = legality.check_substitution(world, seat, leaving, entering)
        allowed[Verb.SUBSTITUTE.value] = refusal == Refusal.NONE
    for target in view.market[: view.market_count]:
        allowed[Verb.SCOUT.value] |= target.can_scout
        allowed[Verb.MAKE_BID.value] |= target.can_bid
    for offer in view.offers[: view.offer_count]:
        allowed[Verb.REJECT_OFFER.value] = True
        allowed[Verb.ACCEPT_OFFER.value] |= offer.can_sell
        allowed[Verb.COUNTER_OFFER.value] |= offer.can_sell
    for player in view.squad[: view.squad_count]:
        allowed[Verb.LIST_PLAYER.value] |= player.can_list
        allowed[Verb.RENEW_CONTRACT.value] |= player.can_renew
    for facility in view.fog.facilities:
        allowed[Verb.INVEST.value] |= facility.can_invest
    for verb in range(VERB_SLOTS):
        possible = allowed[verb] != 0 or not _needs_a_target(verb)
        allowed[verb] = possible and legality.check_verb(seat, verb) == Refusal.NONE


@kernel
def _needs_a_target(verb: int) -> bool:
    buys = verb == Verb.SCOUT or verb == Verb.MAKE_BID or verb == Verb.INVEST
    of_squad = verb == Verb.SUBSTITUTE or verb == Verb.LIST_PLAYER or verb == Verb.RENEW_CONTRACT
    return buys or of_squad or answers_offer(verb)
