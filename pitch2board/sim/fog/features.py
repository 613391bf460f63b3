"""The observation features that the `fog` edition adds."""

from typing import Annotated

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    FULL_TIME,
    MARKET_SIZE,
    MAX_SQUAD,
    NOBODY,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.sim.fog.projection import advice_for
from pitch2board.sim.fog.records import FACILITY_COUNT, Readings, ReportRecord
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors.features import ByStyle, Desk, scaled_money, scaled_rating

_POINTS_UNIT = 5.0  # rating points that scale to 1 in a reading's feature
_NUMBERS = 100_000.0
_SHOWN_NOTICES = 24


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


class FogFeatures:
    """The arrays that the `fog` edition adds to an observation, if the agent's role uses them."""

    report: ReportFeatures
    pairings: Annotated[Table[ReadingFeatures], STYLE_COUNT * STYLE_COUNT]
    evidence: Annotated[Table[EvidenceFeatures], MAX_SQUAD]
    notices: Annotated[Table[NoticeFeatures], _SHOWN_NOTICES]
    scouting: Annotated[Table[ScoutingFeatures], MARKET_SIZE]
    facilities: Annotated[Table[FacilityFeatures], FACILITY_COUNT]


@kernel
def describe_fog(desk: Desk, out: FogFeatures) -> None:
    view, fog = desk.seen, desk.seen.fog
    for line in range(len(fog.lines)):
        out.report.lines[line] = scaled_rating(0.1 * fog.lines[line])
    if fog.report.rating_count > 0:
        _describe_report(fog.report, out.report)
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            row = out.pairings[style * STYLE_COUNT + other]
            _describe_readings(fog.pairings[style][other], 0.1, 0.1 * fog.edges[style][other], row)
    _describe_notices(desk, out)
    for slot in range(view.squad_count):
        _describe_player(view, desk.slots[slot], slot, out)
    for index in range(view.market_count):
        target, scouting = fog.market[index], out.scouting[index]
        scouting.barred = target.obstacle != 0
        for attribute in range(ATTRIBUTE_COUNT):
            scouting.attributes[attribute] = target.attributes[attribute] / 100.0
    for facility in range(FACILITY_COUNT):
        site, shown = fog.facilities[facility], out.facilities[facility]
        shown.level, shown.days_left = site.level / 3.0, site.days_left / 365.0
        shown.cost, shown.upkeep = scaled_money(site.cost), scaled_money(site.upkeep)


@kernel
def _describe_report(report: ReportRecord, out: ReportFeatures) -> None:
    out.present = out.style[report.styles[0]] = out.their_style[report.styles[1]] = 1.0
    out.style_reading = 0.1 * report.style_reading / _POINTS_UNIT
    for team in range(2):
        out.shots[team] = report.shots[team] / 20.0
        out.expected_goals[team] = report.expected_goals[team] / 40.0


@kernel
def _describe_readings(readings: Readings, unit: float, truth: float, out: ReadingFeatures) -> None:
    out.count, out.truth = readings.count / ROUNDS, truth / _POINTS_UNIT
    out.average = unit * readings.total / max(readings.count, 1) / _POINTS_UNIT


@kernel
def _describe_player(view: View, index: int, slot: int, features: FogFeatures) -> None:
    player, known, out = view.squad[index], view.fog.squad[index], features.evidence[slot]
    out.tag = player.number / _NUMBERS
    over = known.true_ovr - player.ovr if known.true_ovr else 0
    _describe_readings(known.readings, 1.0, over, out.readings)
    for row in view.fog.report.ratings[: view.fog.report.rating_count]:
        if row.number == player.number:
            out.minutes, out.rating = row.minutes / FULL_TIME, (row.rating - row.ovr) / _POINTS_UNIT
    out.next_match = advice_for(view, player.number)


@kernel
def _describe_notices(desk: Desk, out: FogFeatures) -> None:
    view = desk.seen
    for index in range(min(view.fog.notice_count, len(out.notices))):
        notice, row = view.fog.notices[index], out.notices[index]
        row.present = row.advice[notice.advice - 1] = 1.0
        row.tag, row.slot = notice.player / _NUMBERS, NOBODY
        row.matchdays = (notice.match - view.season * ROUNDS - view.rounds_played) / ROUNDS
        for slot in range(view.squad_count):
            if view.squad[desk.slots[slot]].number == notice.player:
                row.slot = slot / MAX_SQUAD
