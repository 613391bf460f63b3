"""What a club could still buy: its transfer budget, wage room, squad and transfer windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.engine.finance import expected_revenue
from pitch2board.engine.football import DAYS, ELEVEN, PLACES, ROUNDS
from pitch2board.engine.state import Player, World
from pitch2board.engine.valuation import usefulness, usual_change, wage_demand
from pitch2board.game.core.scoring import point_weight
from pitch2board.game.core.seat import CONTRACT, MANAGER, RECRUITER, Game
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import as_array
from pitch2board.jit.unpacking import unpack
from pitch2board.settings.rules import Rules

Floats = NDArray[np.float64]
TIRED = 9.0  # rating points that an outfield starter loses by playing two matches in a week
_TIRED_KEEPER = 2.0
_DAYS_TO_SIGN = 6  # from the day on which a club starts to look, until its signing can play


@dataclass(frozen=True)
class Squad:
    """Today's players as they will be in one season, if nobody is bought or sold."""

    starters: Floats
    """The rating in each place of the best eleven."""
    reserves: Floats
    """The rating in each place of the eleven for a second match in the same week."""
    wage_bill: float


@dataclass(frozen=True)
class Window:
    market_days: int
    """The market days that are still to come in the window."""
    matches: int
    """The matches of this season that a player signed in the window could play."""


@dataclass(frozen=True)
class Means:
    """All that the worth of a club's money depends on. Money is in euros, and wages are yearly."""

    rules: Rules
    can_sell: bool
    budget: float
    wage_budget: float
    balance: float
    opening_balance: float
    revenue: float
    """A season's expected revenue, with prize money."""
    still_to_earn: float
    """This season's revenue that has yet to come."""
    season_left: float
    """The share of this season's days that are left."""
    upkeep: float
    point_weight: float
    standing: float
    """The mean reputation of the best eleven, which limits who will join."""
    rivals_level: float
    free_places: int
    windows: list[Window]
    squads: list[Squad]
    """One squad for this season, and one for each later season up to the horizon."""


def means_of(simulation: Simulation) -> Means | None:
    """Return the club's means after a decision. None if the agent cannot trade, or has finished."""
    game, world = simulation.game, simulation.game.world
    if game.seat.tier < RECRUITER or game.seat.done:
        return None
    state = as_array(simulation.games)["world"]
    rules: Rules = unpack(state["rules"])
    club = unpack(state["clubs"][0, world.managed :][:1])
    rows = club.squad[: club.headcount]
    players: list[Player] = [unpack(state["players"][0, row : row + 1]) for row in rows]
    revenue, left = expected_revenue(rules, club), 1.0 - world.day / DAYS
    return Means(
        rules=rules,
        can_sell=bool(game.seat.tier == MANAGER),
        budget=club.transfer_budget,
        wage_budget=club.wage_budget,
        balance=club.balance,
        opening_balance=club.books.opening,
        revenue=revenue,
        still_to_earn=revenue - (1.0 - left) * club.income,
        season_left=left,
        upkeep=sum(int(site.upkeep) for site in world.offices[0].facilities),
        point_weight=float(point_weight(world, simulation.game.seat)),
        standing=club.standing,
        rivals_level=float(np.median(rules.league.levels[club.division % 2])),
        free_places=rules.squad.largest - club.headcount,
        windows=_windows(rules, world),
        squads=[
            _squad_in(ahead, game, rules, players, club.formations[0])
            for ahead in range(game.seat.seasons - world.season)
        ],
    )


def _windows(rules: Rules, world: World) -> list[Window]:
    calendar, today, found = rules.calendar, int(world.day), []
    for opens, closes in zip(calendar.window_opens, calendar.window_closes, strict=True):
        if days := sum(day > today for day in range(opens, closes + 1, calendar.market_interval)):
            ready = max(today, opens) + _DAYS_TO_SIGN
            found.append(Window(days, sum(day > ready for day in calendar.round_days[:ROUNDS])))
    return found


def _squad_in(ahead: int, game: Game, rules: Rules, players: list[Player], formation: int) -> Squad:
    """Return the squad `ahead` seasons from now. The club renews the contracts that matter."""
    season = int(game.world.season)
    wanted = sorted((player.ovr for player in players), reverse=True)[: rules.squad.board_keeps][-1]
    ratings, positions, bill = [], [], 0
    for player in players:
        needs_renewal = player.last_season < season + ahead
        if ahead and (player.retiring or player.academy):
            continue
        if needs_renewal and (player.ovr < wanted or _has_been_let_go(game, player)):
            continue
        growth = sum(usual_change(rules, player.position, player.age + n) for n in range(ahead))
        ratings.append(player.ovr + growth)
        positions.append(player.position)
        bill += wage_demand(rules, player) if needs_renewal else player.wage
    starters, reserves = _two_elevens(rules, ratings, positions, formation, wanted)
    return Squad(starters, reserves, bill)


def _has_been_let_go(game: Game, player: Player) -> bool:
    """Return whether a player's contract is ending, and its renewal has already been passed up."""
    world, seat = game.world, game.seat
    if player.last_season != world.season:
        return False
    if seat.decision == CONTRACT:
        return usefulness(player) >= seat.contracts_below
    return world.day > world.rules.calendar.contract_day


def _two_elevens(
    rules: Rules, ratings: list[float], positions: list[int], formation: int, weakest: float
) -> tuple[Floats, Floats]:
    """Return each place's rating in the best eleven, and in the eleven for a second match."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and needed only here

    roles: Any = PLACES[formation]
    own = np.array(ratings)[:, None] - np.array(rules.tactics.misfit)[positions][:, roles]
    fill_ins = np.full((ELEVEN, ELEVEN), weakest - rules.squad.academy_gap)
    merit, elevens = np.vstack([own, fill_ins]), []
    for _ in range(2):
        places, chosen = linear_sum_assignment(merit.T, maximize=True)
        rated = merit[chosen, places]
        # Places of one role are interchangeable, so they are put in a fixed order.
        elevens.append(rated[np.lexsort((rated, roles))])
        merit[chosen] -= np.where(places == 0, _TIRED_KEEPER, TIRED)[:, None]
    return elevens[0], elevens[1]
