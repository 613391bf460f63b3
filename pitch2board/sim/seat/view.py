"""The view: all that the agent may know, as one fixed-size record of integers.

JSON and text observations and the scripted policies read nothing else. Players and clubs appear by
their public ids. A field is zero if the agent's role has no action that could use it.
A pickled observation holds a view's bytes, so a new field goes at the very end.
"""

from typing import Annotated

from pitch2board.sim.campaign.records import PreparationRecord
from pitch2board.sim.engine import football
from pitch2board.sim.engine.state import MAX_INCIDENTS, MAX_NEWS, News, Plan, Result
from pitch2board.sim.fog.records import FogView
from pitch2board.sim.jit import Table
from pitch2board.sim.seat.state import MAX_OFFERS, VERB_SLOTS

UPCOMING = 5


class SquadRow:
    number: int
    position: int
    ovr: int
    age: int
    condition: int
    fitness: int
    morale: int
    attributes: Annotated[Table[int], football.ATTRIBUTE_COUNT]
    potential_low: int
    potential_high: int
    days_out: int
    banned: int
    yellows: int
    appearances: int
    goals: int
    named: bool  # in the standing plan
    starts_as: int  # the position in which he would start under the standing plan, or NOBODY
    academy: bool
    retiring: bool
    listed: bool
    wage: int
    value: int
    seasons_left: int  # on his contract, after this season
    wage_demand: int  # 0 unless he can be renewed
    can_list: bool
    can_renew: bool


class MarketRow:
    number: int
    position: int
    age: int
    club: int  # NOBODY for a free agent
    reputation: int
    value: int
    wage_demand: int
    days_out: int
    report_due: int
    scouted: bool
    reported_ovr: int
    potential_low: int
    potential_high: int
    quoted: int
    patience: int
    can_scout: bool
    can_bid: bool


class OfferRow:
    number: int
    player: int
    bidder: int
    fee: int
    haggle: int  # the round of talks, from 1
    suggested_counter: int
    days_left: int
    can_sell: bool


class TableRow:
    club: int
    won: int
    drawn: int
    lost: int
    scored: int
    conceded: int
    points: int


class FixtureRow:
    days: int
    opponent: int
    at_home: bool
    strength: int  # the mean of the opponent's eleven highest player reputations


class History:
    count: int
    results: Annotated[Table[Result], football.RECENT]  # opponents by public number


class OpponentView:
    position: int
    lines: Annotated[Table[int], 4]  # mean reputation of its available eleven, by position group
    history: History


class PitchRow:
    number: int
    position: int
    role: int  # the position that he is playing in; NOBODY on the bench
    ovr: int
    energy: int
    booked: bool


class IncidentRow:
    minute: int
    ours: bool
    kind: int
    player: int
    other_player: int


class LiveView:
    minute: int
    goals: Annotated[Table[int], 2]  # ours, theirs
    shots: Annotated[Table[int], 2]
    men: Annotated[Table[int], 2]
    styles: Annotated[Table[int], 2]
    formations: Annotated[Table[int], 2]
    possession: int  # percent
    changes: int
    most_changes: int
    field_count: int
    field: Annotated[Table[PitchRow], football.ELEVEN]
    bench_count: int
    bench: Annotated[Table[PitchRow], football.BENCH]
    incident_count: int
    incidents: Annotated[Table[IncidentRow], MAX_INCIDENTS]


class View:
    step: int
    done: bool
    tier: int
    decision: int
    subject: int
    rejected: bool  # whether the last action was rejected
    allowed: Annotated[Table[bool], VERB_SLOTS]
    season: int  # from 0
    seasons: int
    day: int
    rounds_played: int
    window_days_left: int  # counting today; 0 when closed
    club: int
    division: int  # 1 or 2
    position: int
    points: int
    first_formation: int  # the club's favourite formation
    plan: Plan
    style_fit: Annotated[Table[int], football.STYLE_COUNT]  # the eleven's, in 0.1 rating points
    transfer_budget: int
    wage_budget: int
    wage_bill: int
    balance: int
    longest_contract: int  # seasons
    squad_count: int
    squad: Annotated[Table[SquadRow], football.MAX_SQUAD]
    market_count: int
    market: Annotated[Table[MarketRow], football.MARKET_SIZE]
    offer_count: int
    offers: Annotated[Table[OfferRow], MAX_OFFERS]
    table: Annotated[Table[TableRow], football.DIVISION_SIZE]
    history: History
    fixture_count: int
    fixtures: Annotated[Table[FixtureRow], UPCOMING]
    opponent: OpponentView  # the opponent in the next fixture
    live: LiveView
    news_count: int
    news: Annotated[Table[News], MAX_NEWS]
    fog: FogView
    preparation: PreparationRecord
