"""The records that an environment reads and writes, and their scales. `ClubEnv` explains them."""

from typing import Annotated

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    DIVISION_SIZE,
    FACILITY_COUNT,
    FORMATION_COUNT,
    MAX_SQUAD,
    POSITION_COUNT,
    RECENT,
    STYLE_COUNT,
)
from pitch2board.sim.engine.state import Happening, Selection
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.state import MARKET_SIZE, MAX_OFFERS
from pitch2board.sim.seat.view import UPCOMING, View
from pitch2board.vocabulary import GROUPS, DecisionKind

CLASSIC_VERBS = CLASSIC_NEWS = 13  # other editions show further verbs and news under their own keys
SHOWN_NOTICES = 24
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
    allowed: Annotated[Table[float], CLASSIC_VERBS]
    rejected: float
    season: float
    seasons_left: float
    day: float
    rounds_played: float
    second_division: float
    position: float
    points: float
    news: Annotated[Table[float], CLASSIC_NEWS]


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


class ReportFeatures:
    lines: Annotated[Table[float], 3]
    present: float
    style: ByStyle
    their_style: ByStyle
    style_reading: float
    shots: Annotated[Table[float], 2]
    expected_goals: Annotated[Table[float], 2]


class ReadingFeatures:
    count: float
    average: float
    truth: float


class EvidenceFeatures:
    tag: float
    minutes: float
    rating: float
    readings: ReadingFeatures
    next_match: float


class NoticeFeatures:
    present: float
    tag: float
    slot: float
    matchdays: float
    advice: Annotated[Table[float], 3]


class ScoutingFeatures:
    barred: float
    attributes: Annotated[Table[float], ATTRIBUTE_COUNT]


class FacilityFeatures:
    level: float
    days_left: float
    cost: float
    upkeep: float


class Features:
    """One world's tensor observation, with a field per key. Editions and tiers use a subset."""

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
    report: ReportFeatures
    pairings: Annotated[Table[ReadingFeatures], STYLE_COUNT * STYLE_COUNT]
    evidence: Annotated[Table[EvidenceFeatures], MAX_SQUAD]
    notices: Annotated[Table[NoticeFeatures], SHOWN_NOTICES]
    scouting: Annotated[Table[ScoutingFeatures], MARKET_SIZE]
    facilities: Annotated[Table[FacilityFeatures], FACILITY_COUNT]


class Desk:
    """One world's working state in an environment: its view, squad slots and scratch space."""

    seen: View
    slots: Annotated[Table[int], MAX_SQUAD]  # the squad's indices, by position and then ovr
    selection: Selection


@kernel
def scaled_rating(points: float) -> float:
    return (points - _MIDDLE_RATING) / _RATING_UNIT


@kernel
def scaled_age(years: int) -> float:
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
