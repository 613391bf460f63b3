"""The observation features that the `fog` edition adds."""

from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    FACILITY_COUNT,
    FULL_TIME,
    MAX_SQUAD,
    NOBODY,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.sim.fog.records import Advice, Readings, ReportRecord
from pitch2board.sim.jit import kernel
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors.layout import (
    Desk,
    Features,
    ReadingFeatures,
    ReportFeatures,
    scaled_money,
    scaled_rating,
)

_POINTS_UNIT = 5.0  # rating points that scale to 1 in a reading's feature
_NUMBERS = 100_000.0


@kernel
def describe_fog(desk: Desk, out: Features) -> None:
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
        out.scouting[index].barred = fog.market[index].obstacle != 0
        for attribute in range(ATTRIBUTE_COUNT):
            out.scouting[index].attributes[attribute] = (
                fog.market[index].attributes[attribute] / 100.0
            )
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
def _describe_player(view: View, index: int, slot: int, features: Features) -> None:
    player, known, out = view.squad[index], view.fog.squad[index], features.evidence[slot]
    out.tag = player.number / _NUMBERS
    over = known.true_ovr - player.ovr if known.true_ovr else 0
    _describe_readings(known.readings, 1.0, over, out.readings)
    for row in view.fog.report.ratings[: view.fog.report.rating_count]:
        if row.number == player.number:
            out.minutes, out.rating = row.minutes / FULL_TIME, (row.rating - row.ovr) / _POINTS_UNIT
    for notice in view.fog.notices[: view.fog.notice_count]:
        if (
            notice.player == player.number
            and notice.match == view.season * ROUNDS + view.rounds_played
        ):
            out.next_match = int(notice.advice == Advice.START) - int(notice.advice == Advice.REST)


@kernel
def _describe_notices(desk: Desk, out: Features) -> None:
    view = desk.seen
    for index in range(min(view.fog.notice_count, len(out.notices))):
        notice, row = view.fog.notices[index], out.notices[index]
        row.present = row.advice[notice.advice - 1] = 1.0
        row.tag, row.slot = notice.player / _NUMBERS, NOBODY
        row.matchdays = (notice.match - view.season * ROUNDS - view.rounds_played) / ROUNDS
        for slot in range(view.squad_count):
            if view.squad[desk.slots[slot]].number == notice.player:
                row.slot = slot / MAX_SQUAD
