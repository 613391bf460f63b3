"""The records of `fog`: what the club is told about what is hidden."""

from enum import IntEnum
from typing import Annotated

from pitch2board.basics.vocabulary import MAX_SEASONS
from pitch2board.engine.football import BENCH, ELEVEN, MAX_SQUAD, ROUNDS, STYLE_COUNT
from pitch2board.jit import Table

MAX_SCORERS = 20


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


class MatchReport:
    """Pairs are ours, then theirs."""

    rating_count: int  # 0 if there is no report
    ratings: Annotated[Table[Rating], ELEVEN + BENCH]
    opponent: int
    at_home: bool
    goals: Annotated[Table[int], 2]
    shots: Annotated[Table[int], 2]
    expected_goals: Annotated[Table[int], 2]  # tenths
    styles: Annotated[Table[int], 2]  # at kick-off
    style_reading: int  # tenths of a point
    scorer_count: int
    scorers: Annotated[Table[Goal], MAX_SCORERS]


class Readings:
    count: int
    total: int  # of a pairing, tenths of a point; of a player, his ratings less his ovr


class PlayerReadings:
    number: int  # 0 in an unused row
    readings: Readings


class Notice:
    """Times are matchdays played, counted through the seasons."""

    advice: int
    lag: int
    withdrawn_at: int  # 0 if it stands
    player: int  # 0 until it has been given
    given_on: int  # the step at which it is new
    withdrawn_on: int  # likewise, once it has been
    # Filled in at the end of its season.
    due: bool  # he could have started
    heeded: bool
    other_days: int  # nearby, on which he could have, with no notice about him
    heeded_then: int


class Turnout:
    """Who could have started a match. The first eleven did."""

    count: int
    players: Annotated[Table[int], MAX_SQUAD]


class Evidence:
    knowledge: int
    report: MatchReport
    report_on: int  # the step at which it is new
    pairings: Annotated[Table[Annotated[Table[Readings], STYLE_COUNT]], STYLE_COUNT]
    players: Annotated[Table[PlayerReadings], MAX_SQUAD]
    notices: Annotated[Table[Notice], MAX_SEASONS * ROUNDS]  # one for each match, or none
    turnouts: Annotated[Table[Turnout], ROUNDS]  # this season's
