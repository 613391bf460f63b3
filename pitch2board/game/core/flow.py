"""The game loop: applies the agent's command, then simulates up to the next decision."""

from pitch2board.engine.calendar import is_market_day, is_matchday, open_window, window_number
from pitch2board.engine.contracts import next_expiring
from pitch2board.engine.days import Phase, pass_phase
from pitch2board.engine.football import DAYS, NOBODY, PERIODS
from pitch2board.engine.generation import create_world
from pitch2board.engine.match import play_period
from pitch2board.engine.results import settle_match
from pitch2board.engine.teamsheet import set_up_match
from pitch2board.engine.valuation import squad_value, usefulness
from pitch2board.game.core.buying import hear_from_scouts, refresh_market
from pitch2board.game.core.commands import carry_out
from pitch2board.game.core.legality import check, stranger_in
from pitch2board.game.core.notices import (
    give_notices,
    note_turnout,
    schedule_notices,
    set_todays_swing,
    tally_notices,
)
from pitch2board.game.core.planning import first_plan, forget_departed, needs_attention
from pitch2board.game.core.readings import close_files, report_match
from pitch2board.game.core.scoring import mean_age, record_season
from pitch2board.game.core.seat import (
    CONTRACT,
    FIRST_STOP,
    IN_MATCH,
    MANAGER,
    MARKET,
    MATCHDAY,
    OFFER,
    RECRUITER,
    Command,
    Effect,
    Game,
    Refusal,
)
from pitch2board.game.core.selling import prune_offers, receive_offers
from pitch2board.game.core.verbs import names_players
from pitch2board.jit import Table, entry, kernel, wipe

_NO_DECISION = -1


@entry
def start(games: Table[Game], key: int, nations: int) -> None:
    """Generate the world in a game record that holds only its rules and settings.

    Call `advance` next, to reach the first decision.
    """
    game, world, seat = games[0], games[0].world, games[0].seat
    create_world(world, key, nations, seat.scenario.rank - 1, seat.scenario)
    club = world.clubs[world.managed]
    first_plan(world, seat.plan)
    seat.opening_worth = club.balance + squad_value(world, club, False)
    seat.opening_age = mean_age(world, club)
    if world.switches.notices:
        schedule_notices(game)
        give_notices(game)


@entry
def decide(games: Table[Game], commands: Table[Command]) -> None:
    """Apply the agent's command, or reject it, and store the result in `seat.verdict`.

    A rejected command has no effect, but uses up the decision. Call `advance` next.
    """
    game, command = games[0], commands[0]
    seat, verdict = game.seat, game.seat.verdict
    wipe(verdict)
    game.world.news_count = 0
    seat.step += 1
    verdict.verb, verdict.player = command.verb, command.player
    refusal = check(game, command)
    verdict.refusal = refusal.value
    if refusal == Refusal.NONE:
        verdict.effect = carry_out(game, command).value
    elif refusal == Refusal.NOT_IN_SQUAD and names_players(command.verb):
        verdict.player = command.players[stranger_in(game.world, command)]
    forget_departed(game.world, seat.plan)
    if seat.decision == MATCHDAY:
        unchanged = verdict.effect != Effect.PLAN_SET
        verdict.neglected = unchanged and needs_attention(game.world, seat.plan)
        set_up_match(game.world, seat.match, game.world.managed, seat.plan)
        if game.world.switches.notices:
            note_turnout(game)


@entry
def advance(games: Table[Game]) -> None:
    """Simulate the world up to the agent's next decision, or to the end of the episode."""
    game, seat = games[0], games[0].seat
    decision = _NO_DECISION
    while decision == _NO_DECISION and not seat.done:
        decision = _next_phase(game)
    seat.decision = decision
    forget_departed(game.world, seat.plan)
    if game.world.switches.evidence and not seat.looked_after:
        close_files(game)
    if seat.tier >= RECRUITER and decision != IN_MATCH and not seat.looked_after:
        prune_offers(game)
        refresh_market(game)


@kernel
def _next_phase(game: Game) -> int:
    """Simulate the day's next phase. Return the kind of decision now due, or `_NO_DECISION`."""
    world, seat, phase = game.world, game.seat, game.seat.phase
    seat.phase += 1
    if phase == Phase.MATCHDAY and is_matchday(world):
        if world.switches.notices:
            set_todays_swing(game)
        return MATCHDAY
    plays = phase == Phase.PLAY and is_matchday(world)
    if plays:
        play_period(world.rules, seat.match)
        if seat.match.period < PERIODS:
            seat.phase = phase
            stops = seat.in_match_control and seat.match.period >= FIRST_STOP
            stops = stops and not seat.looked_after
            return IN_MATCH if stops else _NO_DECISION
        settle_match(world, seat.match)
    window = window_number(world)
    pass_phase(world, phase, world.matches, _board_renews(game))
    if plays and world.switches.notices:
        give_notices(game)
    if plays and world.switches.evidence and not seat.looked_after:
        report_match(game)
    trades = seat.tier >= RECRUITER and not seat.looked_after
    if phase == Phase.BUSINESS:
        seat.contracts_below = 1e9
        if trades and seat.tier == MANAGER and open_window(world) != NOBODY:
            prune_offers(game)
            receive_offers(game)
    elif phase == Phase.OFFERS and trades and _raise_offer(game):
        seat.phase = phase
        return OFFER
    elif phase == Phase.CONTRACTS and _raise_contract(game):
        seat.phase = phase
        return CONTRACT
    elif phase == Phase.MARKET and (
        (trades and is_market_day(world)) or (seat.looked_after and world.day == DAYS - 1)
    ):
        return MARKET
    elif phase == Phase.EVENING and world.day == DAYS - 1:
        record_season(game)
        if world.switches.notices:
            tally_notices(game)
        seat.done = seat.finished == seat.seasons
    elif phase == Phase.NIGHT:
        _wake(game, window)
    return _NO_DECISION


@kernel
def _raise_offer(game: Game) -> bool:
    """Make the next new offer the subject of a decision. Return False if there is none."""
    prune_offers(game)
    for offer in game.seat.offers[: game.seat.offer_count]:
        if not offer.asked and offer.arrives <= game.world.day:
            offer.asked = True
            game.seat.subject = offer.number
            return True
    return False


@kernel
def _board_renews(game: Game) -> bool:
    """Return whether the board renews the managed club's contracts instead of the agent."""
    last = game.world.season == game.seat.seasons - 1
    return game.seat.tier < MANAGER or bool(game.world.switches.board_renews_last_season and last)


@kernel
def _raise_contract(game: Game) -> bool:
    """Make the next expiring contract the subject of a decision. Return False if there is none.

    The most useful player comes first, so that he has first claim on the wage budget.
    """
    world, seat = game.world, game.seat
    if _board_renews(game) or world.day != world.rules.calendar.contract_day:
        return False
    row = next_expiring(world, world.clubs[world.managed], seat.contracts_below)
    if row == NOBODY:
        return False
    seat.contracts_below = usefulness(world.players[row])
    seat.subject = world.players[row].number
    return True


@kernel
def _wake(game: Game, last_nights_window: int) -> None:
    world, seat = game.world, game.seat
    seat.phase = Phase.MATCHDAY.value
    if world.day == 0:
        seat.offers_this_season = 0
    hear_from_scouts(game)
    if window_number(world) != last_nights_window:
        seat.dossier_count = seat.sought = 0
