"""The `fog` edition's data structures: club facilities, match reports and line-up advice."""

from enum import IntEnum
from typing import Annotated

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    BENCH,
    ELEVEN,
    MARKET_SIZE,
    MAX_SQUAD,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.sim.fog.rules import LONGEST_LAG
from pitch2board.sim.jit import Table
from pitch2board.vocabulary import MAX_SEASONS, Facility

MAX_SCORERS = 20
FACILITY_COUNT = len(Facility)
YOUTH_ACADEMY, MEDICAL, TRAINING = (facility.code for facility in Facility)


class Site:
    """One of the facilities of an agent's club: its academy, medical centre or training ground."""

    level: int
    days_left: int  # until the next level is ready; 0 if none is being built
    upkeep: int  # euros a year


class Advice(IntEnum):
    NONE = 0
    REST = 1
    START = 2
    WITHDRAWN = 3


class Rating:
    number: int
    minutes: int
    ovr: int
    rating: int


class Goal:
    minute: int
    ours: bool
    kind: int
    player: int


class ReportRecord:
    """The report on the agent's last match. Two-element fields are (own team, opponent)."""

    rating_count: int  # 0 if there is no report
    ratings: Annotated[Table[Rating], ELEVEN + BENCH]
    opponent: int
    at_home: bool
    goals: Annotated[Table[int], 2]
    shots: Annotated[Table[int], 2]
    expected_goals: Annotated[Table[int], 2]  # tenths of a goal
    styles: Annotated[Table[int], 2]  # at kick-off
    style_reading: int  # our style's advantage, measured with noise, in tenths of a rating point
    scorer_count: int
    scorers: Annotated[Table[Goal], MAX_SCORERS]


class Readings:
    """The count and sum of noisy measurements of a player, or of one play style against another."""

    count: int
    total: int  # for styles, in tenths of a rating point; for a player, of rating minus ovr


class PlayerReadings:
    number: int  # 0 in an unused row
    readings: Readings


class NoticeRecord:
    """Advice to rest or start a player in one later match, and whether the agent followed it."""

    advice: int
    lag: int  # matchdays from the notice to its match
    withdrawn_at: int  # matchdays played, across seasons, when it is withdrawn; 0 if it never is
    player: int  # his public number; 0 until the notice has been given
    given_on: int  # the step at which the agent first sees the notice
    withdrawn_on: int  # the step at which the agent sees the withdrawal; 0 until then
    # The remaining fields are filled in at the end of the match's season.
    due: bool  # the player was available for the match
    heeded: bool
    other_days: int  # nearby matchdays on which he was available and had no notice
    heeded_then: int  # how many of those matchdays' line-ups also matched the advice


class Turnout:
    """The agent's players who were available for one match. The first eleven started it."""

    count: int
    players: Annotated[Table[int], MAX_SQUAD]


class Evidence:
    knowledge: int
    report: ReportRecord
    report_on: int  # the step at which the report is shown
    pairings: Annotated[Table[Annotated[Table[Readings], STYLE_COUNT]], STYLE_COUNT]
    players: Annotated[Table[PlayerReadings], MAX_SQUAD]
    notices: Annotated[Table[NoticeRecord], MAX_SEASONS * ROUNDS]  # by match; most have no advice
    turnouts: Annotated[Table[Turnout], ROUNDS]  # this season's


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
    """The observation fields that the game's `fog` edition adds. All zero in other editions.

    `squad` and `market` list players in the same order as the rest of the observation does.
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
