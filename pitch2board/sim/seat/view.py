"""The view: all that the agent may know, as one fixed-size record of integers.

The JSON observation, the text tables and the scripted policies read only the view. Players and
clubs appear by public number. A field is zero if the agent's tier has no action that could use it.
"""

from typing import Annotated

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    BENCH,
    DIVISION_SIZE,
    ELEVEN,
    FACILITY_COUNT,
    MAX_SQUAD,
    RECENT,
    STYLE_COUNT,
)
from pitch2board.sim.engine.state import MAX_INCIDENTS, MAX_NEWS, News, Plan, Result
from pitch2board.sim.fog.records import Readings, ReportRecord
from pitch2board.sim.fog.rules import LONGEST_LAG
from pitch2board.sim.jit import Table
from pitch2board.sim.seat.state import MARKET_SIZE, MAX_OFFERS, VERB_SLOTS

UPCOMING = 5


class SquadRow:
    number: int
    position: int
    ovr: int
    age: int
    condition: int
    fitness: int
    morale: int
    attributes: Annotated[Table[int], ATTRIBUTE_COUNT]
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
    results: Annotated[Table[Result], RECENT]  # opponents by public number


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
    field: Annotated[Table[PitchRow], ELEVEN]
    bench_count: int
    bench: Annotated[Table[PitchRow], BENCH]
    incident_count: int
    incidents: Annotated[Table[IncidentRow], MAX_INCIDENTS]


class NoticeRow:
    match: int  # the index of the notice's match, counted from 0 across seasons
    day: int
    player: int
    advice: int


class OwnPlayerRow:
    readings: Readings
    true_ovr: int
    unsellable: bool
    too_dear: bool  # renewing his contract would exceed the wage budget


class TargetRow:
    attributes: Annotated[Table[int], ATTRIBUTE_COUNT]
    obstacle: int  # the `Refusal` for a bid at his price, or for a bid of 0 if that is unknown


class FacilityRow:
    level: int
    days_left: int
    cost: int  # of the next level; 0 if there is none
    upkeep: int
    can_invest: bool


class FogView:
    """The part of the view that the `fog` edition adds. It is all zero in other editions.

    The rows of `squad` and `market` match the rows of `View.squad` and `View.market`.
    """

    on: bool
    knowledge: int
    report: ReportRecord
    lines: Annotated[Table[int], 3]  # defence, midfield and attack, in tenths of a rating point
    pairings: Annotated[Table[Annotated[Table[Readings], STYLE_COUNT]], STYLE_COUNT]
    edges: Annotated[Table[Annotated[Table[int], STYLE_COUNT]], STYLE_COUNT]  # tenths of a point
    squad: Annotated[Table[OwnPlayerRow], MAX_SQUAD]
    market: Annotated[Table[TargetRow], MARKET_SIZE]
    sought: int  # the position that the market search favours, or NOBODY
    facilities: Annotated[Table[FacilityRow], FACILITY_COUNT]
    notice_count: int
    notices: Annotated[Table[NoticeRow], LONGEST_LAG + 1]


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
    style_fit: Annotated[Table[int], STYLE_COUNT]  # tenths of a rating point, for the plan's eleven
    transfer_budget: int
    wage_budget: int
    wage_bill: int
    balance: int
    longest_contract: int  # seasons
    squad_count: int
    squad: Annotated[Table[SquadRow], MAX_SQUAD]
    market_count: int
    market: Annotated[Table[MarketRow], MARKET_SIZE]
    offer_count: int
    offers: Annotated[Table[OfferRow], MAX_OFFERS]
    table: Annotated[Table[TableRow], DIVISION_SIZE]
    history: History
    fixture_count: int
    fixtures: Annotated[Table[FixtureRow], UPCOMING]
    opponent: OpponentView  # the opponent in the next fixture
    live: LiveView
    news_count: int
    news: Annotated[Table[News], MAX_NEWS]
    fog: FogView
