"""Converts the `fog` part of the view into the extra fields of that edition's observation."""

from typing import Any

from pitch2board.basics.vocabulary import ATTRIBUTES, POSITIONS, Facility, Knowledge
from pitch2board.engine.football import DAYS, NOBODY, ROUNDS
from pitch2board.game.core.evidence import Advice, MatchReport
from pitch2board.game.core.seat import MANAGER, Refusal
from pitch2board.game.core.view import NoticeRow, OwnPlayerRow, View
from pitch2board.game.messages import Voice, happening_text
from pitch2board.game.names import club_name, date_of, player_id, player_name
from pitch2board.game.verb_table import STYLES

Fields = dict[str, Any]

_LEVELS = tuple(Knowledge)
_OBSTACLES: dict[int, str] = {
    Refusal.OVER_BUDGET: "price over budget",
    Refusal.OVER_WAGE_BUDGET: "wage over budget",
    Refusal.SQUAD_FULL: "our squad is full",
}


def add_fog(view: View, fields: Fields, voice: Voice) -> None:
    fog, knowledge = view.fog, _LEVELS[view.fog.knowledge]
    own = list(zip(fields["squad"], fog.squad[: view.squad_count], strict=True))
    for player, row in own:
        player |= {"true_ovr": row.true_ovr or None, "obstacle": _own_obstacle(player, row)}
    for target, seen in zip(fields["market"], fog.market[: view.market_count], strict=True):
        target["obstacle"] = _OBSTACLES.get(seen.obstacle)
        target["attributes"] = dict(zip(ATTRIBUTES, seen.attributes, strict=True))
    lines = zip(("defence", "midfield", "attack"), fog.lines, strict=True)
    fields |= {
        "knowledge": knowledge,
        "lines": {name: tenths / 10 for name, tenths in lines},
        "notices": [_notice(view, row) for row in fog.notices[: fog.notice_count]],
        "match_report": _report(fog.report, voice) if fog.report.rating_count else None,
        "records": None if knowledge is Knowledge.ONCE else _records(view, own),
        "style_table": _style_table(view) if knowledge is Knowledge.TOLD else None,
        "searching_for": None if fog.sought == NOBODY else POSITIONS[fog.sought],
        "facilities": [
            {"facility": name, "level": row.level, "days_left": row.days_left}
            | {"cost": row.cost or None, "upkeep": row.upkeep}
            for name, row in zip(Facility, fog.facilities, strict=True)
            if view.tier == MANAGER
        ],
    }


def _own_obstacle(player: Fields, row: OwnPlayerRow) -> str | None:
    new = row.unsellable and not (player["academy"] or player["retiring"])
    holds = {"not for sale this window": new, "renewal over budget": row.too_dear}
    return ", ".join(words for words, so in holds.items() if so) or None


def _notice(view: View, row: NoticeRow) -> Fields:
    return {
        "notice_id": f"N{row.match + 1}",
        "player_id": player_id(row.player),
        "player_name": player_name(row.player),
        "date": date_of(row.match // ROUNDS, row.day).isoformat(),
        "days": (row.match // ROUNDS - view.season) * DAYS + row.day - view.day,
        "advice": Advice(row.advice).name.lower(),
    }


def _report(report: MatchReport, voice: Voice) -> Fields:
    fields: Fields = {}
    for index, side in enumerate(("for", "against")):
        fields[f"goals_{side}"], fields[f"shots_{side}"] = report.goals[index], report.shots[index]
        fields[f"expected_goals_{side}"] = report.expected_goals[index] / 10
    return fields | {
        "opponent": club_name(report.opponent),
        "home": report.at_home,
        "scorers": [
            happening_text(voice, goal.minute, goal.kind, goal.ours, goal.player)
            for goal in report.scorers[: report.scorer_count]
        ],
        "play_style": STYLES[report.styles[0]],
        "opponent_style": STYLES[report.styles[1]],
        "style_reading": report.style_reading / 10,
        "ratings": [
            {"player_id": player_id(row.number), "minutes": row.minutes}
            | {"ovr": row.ovr, "rating": row.rating}
            for row in report.ratings[: report.rating_count]
        ],
    }


def _records(view: View, own: list[tuple[Fields, OwnPlayerRow]]) -> Fields:
    return {
        "pairings": [
            {"play_style": ours, "opponent_style": theirs, "readings": read.count}
            | {"mean": round(read.total / read.count) / 10}
            for ours, row in zip(STYLES, view.fog.pairings, strict=True)
            for theirs, read in zip(STYLES, row, strict=True)
            if read.count
        ],
        "players": [
            {"player_id": player["id"], "readings": row.readings.count}
            | {"mean": round(10 * row.readings.total / row.readings.count) / 10}
            for player, row in own
            if row.readings.count
        ],
    }


def _style_table(view: View) -> Fields:
    return {
        ours: {theirs: tenths / 10 for theirs, tenths in zip(STYLES, row, strict=True)}
        for ours, row in zip(STYLES, view.fog.edges, strict=True)
    }
