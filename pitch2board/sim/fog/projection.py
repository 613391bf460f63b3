"""Writes the `fog` edition's part of an observation: match reports, advice and facilities."""

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    NOBODY,
    ROUNDS,
    STYLE_COUNT,
    clamp,
    nearest,
    rounded,
)
from pitch2board.sim.engine.rng import Purpose, bell, keyed
from pitch2board.sim.engine.squads import index_of
from pitch2board.sim.engine.state import Side, World, office_of
from pitch2board.sim.engine.strength import rate_side
from pitch2board.sim.engine.teamsheet import write_sheet
from pitch2board.sim.engine.transfers import may_move
from pitch2board.sim.fog.evidence import matchdays_played
from pitch2board.sim.fog.records import FACILITY_COUNT, Advice, FogView
from pitch2board.sim.fog.rules import LONGEST_LAG
from pitch2board.sim.fog.world import next_cost
from pitch2board.sim.jit import Table, copy_into, entry, kernel, wipe
from pitch2board.sim.seat import legality
from pitch2board.sim.seat.state import IN_MATCH, MANAGER, Game, Refusal, Seat, Verb
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import Knowledge

TOLD, KEPT, ONCE = (level.code for level in Knowledge)


@kernel
def project_fog(world: World, seat: Seat, scratch: Side, view: View) -> None:
    fog = view.fog
    fog.on = True
    if seat.evidence.report_on == seat.step:
        copy_into(fog.report, seat.evidence.report)
    _project_lines(world, seat, scratch, fog)
    _show_knowledge(world, seat, view, seat.evidence.knowledge)
    if seat.decision == IN_MATCH:
        noise = bell(keyed(seat.match.key, Purpose.READING, 2, seat.match.period))
        share = view.live.possession + world.fog.styles.possession_sd * noise
        view.live.possession = nearest(clamp(share, 1.0, 99.0))
    _project_deals(world, seat, view)
    for facility in range(FACILITY_COUNT if seat.tier == MANAGER else 0):
        site, row = office_of(world, seat.club).facilities[facility], fog.facilities[facility]
        row.level, row.days_left, row.upkeep = site.level, site.days_left, site.upkeep
        row.cost = next_cost(world, seat.club, facility)
        if legality.check_verb(seat, Verb.INVEST.value) == Refusal.NONE:
            row.can_invest = legality.check_investment(world, seat, facility) == Refusal.NONE


@kernel
def _project_lines(world: World, seat: Seat, side: Side, fog: FogView) -> None:
    """Store in `fog` the staff's ratings of the chosen eleven's defence, midfield and attack."""
    wipe(side)
    write_sheet(world, side, seat.club, seat.plan)
    for line in side.sheet[: side.headcount]:
        line.rating -= line.unseen
    rate_side(world.rules.tactics, side)
    for index in range(len(fog.lines)):
        fog.lines[index] = rounded(10.0 * side.lines[index])


@kernel
def _project_deals(world: World, seat: Seat, view: View) -> None:
    """Show the agent scouted players' attributes, and why a bid, sale or renewal would fail."""
    fog = view.fog
    fog.sought = seat.sought - 1
    for index in range(view.market_count):
        player = world.players[seat.market[index]]
        target, row = view.market[index], fog.market[index]
        row.obstacle = legality.check_bid(world, seat, player.number, target.quoted).value
        for attribute in range(ATTRIBUTE_COUNT if target.scouted else 0):
            usual = target.reported_ovr + world.rules.players.typical[player.position][attribute]
            row.attributes[attribute] = nearest(clamp(usual + player.leans[attribute], 1.0, 99.0))
    club = world.clubs[seat.club]
    for index in range(club.headcount if seat.tier == MANAGER else 0):
        player, own = world.players[club.squad[index]], fog.squad[index]
        own.unsellable = not may_move(world, player)
        refusal = legality.check_renewal(world, seat, player.number, 1)
        own.too_dear = refusal == Refusal.OVER_WAGE_BUDGET


@entry
def reveal(games: Table[Game], seats: Table[Seat], views: Table[View], knowledge: int) -> None:
    """Add to an observation the hidden facts that the disclosure level `knowledge` allows."""
    _show_knowledge(games[0].world, seats[0], views[0], knowledge)


@kernel
def _show_knowledge(world: World, seat: Seat, view: View, knowledge: int) -> None:
    evidence, fog = seat.evidence, view.fog
    fog.knowledge = knowledge
    _show_notices(world, seat, fog)
    if knowledge == ONCE:
        return
    matchup, club = world.rules.tactics.matchup, world.clubs[seat.club]
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            copy_into(fog.pairings[style][other], evidence.pairings[style][other])
            if knowledge == TOLD:
                edge = matchup[style][other] - matchup[other][style]
                fog.edges[style][other] = rounded(10.0 * edge)
    for index in range(club.headcount):
        player = world.players[club.squad[index]]
        found = index_of(evidence.players, player.number)
        if found != NOBODY:
            copy_into(fog.squad[index].readings, evidence.players[found].readings)
        if knowledge == TOLD:
            fog.squad[index].true_ovr = nearest(player.ovr + player.unseen)


@kernel
def _show_notices(world: World, seat: Seat, fog: FogView) -> None:
    now, fog.notice_count = matchdays_played(world), 0
    for match in range(now, min(now + LONGEST_LAG + 1, seat.seasons * ROUNDS)):
        notice = seat.evidence.notices[match]
        if notice.player == 0:
            continue
        withdrawn = notice.withdrawn_on > 0
        new = (notice.withdrawn_on if withdrawn else notice.given_on) == seat.step
        kept = fog.knowledge != ONCE and not withdrawn
        if new or (kept and legality.squad_row(world, seat, notice.player) != NOBODY):
            row = fog.notices[fog.notice_count]
            fog.notice_count += 1
            row.match, row.player = match, notice.player
            row.day = world.rules.calendar.round_days[match % ROUNDS]
            row.advice = Advice.WITHDRAWN.value if withdrawn else notice.advice


@kernel
def advice_for(view: View, number: int) -> int:
    """Return 1 if the agent is advised to start this player next match, -1 to rest him, or 0."""
    next_match = view.season * ROUNDS + view.rounds_played
    for notice in view.fog.notices[: view.fog.notice_count]:
        if notice.player == number and notice.match == next_match:
            return int(notice.advice == Advice.START) - int(notice.advice == Advice.REST)
    return 0
