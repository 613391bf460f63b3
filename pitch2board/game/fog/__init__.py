"""Actions and observations of `fog`, the edition of the game with hidden information.

In it, an agent must learn from noisy match reports how good its players really are, and which play
styles beat which.
"""

import dataclasses
from typing import Any, Literal

from pydantic import BaseModel

from pitch2board.game import actions, observation
from pitch2board.game.actions import STYLES, Consequence, VerbRow, one_of
from pitch2board.game.messages import Voice, happening_text
from pitch2board.game.names import club_name, date_of, player_id, player_name
from pitch2board.sim.engine.football import DAYS, NOBODY, ROUNDS
from pitch2board.sim.fog.records import Advice, NoticeRow, OwnPlayerRow, ReportRecord
from pitch2board.sim.seat.state import MANAGER, Effect, Refusal, Verb, When
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import (
    ATTRIBUTES,
    POSITIONS,
    Cause,
    Facility,
    Knowledge,
    PlayStyle,
    Tier,
)

SEARCHES = ("any", *POSITIONS)

Fields = dict[str, Any]

_LEVELS = tuple(Knowledge)
_OBSTACLES: dict[int, str] = {
    Refusal.OVER_BUDGET: "price over budget",
    Refusal.OVER_WAGE_BUDGET: "wage over budget",
    Refusal.SQUAD_FULL: "our squad is full",
}
# By whether the player has just joined, and whether his renewal would break the wage budget.
_OWN_OBSTACLES = {
    (False, False): None,
    (True, False): "not for sale this window",
    (False, True): "renewal over budget",
    (True, True): "not for sale this window, renewal over budget",
}


def _not_at_an_offer(verb: VerbRow) -> VerbRow:
    free = verb.when is When.OUTSIDE_A_MATCH and "offer_id" not in verb.parameters
    return dataclasses.replace(verb, when=When.UNHURRIED) if free else verb


_SEARCH = VerbRow(
    "SearchMarket",
    Verb.SEARCH,
    Tier.RECRUITER,
    When.UNHURRIED,
    needs=(one_of("position", SEARCHES),),
    command=("search", "give most of the market list to one position, or: any"),
)
_INVEST = VerbRow(
    "Invest",
    Verb.INVEST,
    Tier.MANAGER,
    When.UNHURRIED,
    needs=(one_of("facility", tuple(Facility)),),
    consequence=Consequence(Effect.INVESTED, Cause.INVESTMENT),
    command=("invest", f"build the next level of: {', '.join(Facility)}"),
)


class FogParams(actions.Params):
    facility: Facility | None = None
    position: Literal["any", "GK", "CB", "FB", "DM", "CM", "AM", "WG", "ST"] | None = None


class FogAction(actions.Action):
    verbs = actions.by_name(*map(_not_at_an_offer, actions.CLASSIC_VERBS), _SEARCH, _INVEST)
    parameters = tuple(FogParams.model_fields)

    action: str  # type: ignore[assignment]
    params: FogParams | None = None


class FogSquadPlayer(observation.SquadPlayer):
    true_ovr: int | None
    """The player's true ability. None unless the knowledge level is `told`."""
    obstacle: str | None
    """Why the player cannot be sold (he just joined) or renewed (over budget). Otherwise None."""


class FogMarketPlayer(observation.MarketPlayer):
    obstacle: str | None
    """Why a bid for the player would be rejected: the budgets or a full squad. Otherwise None."""


class FogScoutReport(observation.ScoutReport):
    attributes: dict[str, int]


class Notice(BaseModel):
    notice_id: str
    player_id: str
    player_name: str
    date: str
    """The date of the match that the notice is about, in ISO format."""
    days: int
    """The number of days until the match that the notice is about."""
    advice: Literal["rest", "start", "withdrawn"]


class PlayerRating(BaseModel):
    player_id: str
    minutes: int
    ovr: int
    """The player's ovr on the day of the match."""
    rating: int
    """The player's match rating: his true ability plus random noise."""


class MatchReport(BaseModel):
    opponent: str
    home: bool
    goals_for: int
    goals_against: int
    shots_for: int
    shots_against: int
    expected_goals_for: float
    expected_goals_against: float
    scorers: list[str]
    play_style: PlayStyle
    opponent_style: PlayStyle
    style_reading: float
    """A noisy measure of our style's advantage over the opponent's, in rating points.

    It is 0 if both teams played the same style.
    """
    ratings: list[PlayerRating]


class PairingRecord(BaseModel):
    play_style: PlayStyle
    opponent_style: PlayStyle
    readings: int
    mean: float


class PlayerRecord(BaseModel):
    player_id: str
    readings: int
    mean: float
    """The mean, over the player's rated matches, of his match rating minus his ovr."""


class Records(BaseModel):
    pairings: list[PairingRecord]
    """A record for each pair of styles with at least one reading, listed in both orders."""
    players: list[PlayerRecord]


class FacilityState(BaseModel):
    facility: Facility
    level: int
    days_left: int
    """Days until the facility's next level is ready; 0 if none is being built."""
    cost: int | None
    """The cost of the facility's next level, in euros. None if there is no higher level."""
    upkeep: int


class FogObservation(observation.Observation):
    """What an agent is shown in `fog`, where a player's rating (`ovr`) is only an estimate."""

    allowed_actions: list[str]  # type: ignore[assignment]
    squad: list[FogSquadPlayer]  # type: ignore[assignment]
    market: list[FogMarketPlayer]  # type: ignore[assignment]
    scout_reports: list[FogScoutReport]  # type: ignore[assignment]
    knowledge: Knowledge
    lines: dict[str, float]
    """The staff's rating of the standing plan's defence, midfield and attack, in ovr points."""
    notices: list[Notice]
    """The new notices. Unless the knowledge level is `once`, also all that are still open."""
    match_report: MatchReport | None
    """The report on the last match. None except in the first observation after a match."""
    records: Records | None
    """The club's running means of style readings and player ratings. None at knowledge `once`."""
    style_table: dict[PlayStyle, dict[PlayStyle, float]] | None
    """Each style's true advantage over each other style, in rating points.

    None unless the knowledge level is `told`.
    """
    searching_for: str | None
    facilities: list[FacilityState]


class FogArenaObservation(FogObservation, observation.ArenaObservation):
    """What an agent is shown in `fog` when other agents play in its league."""


def add_fields(view: View, fields: Fields, voice: Voice) -> None:
    """Add the `fog` edition's extra observation fields to `fields`, reading them from `view`."""
    fog, knowledge = view.fog, _LEVELS[view.fog.knowledge]
    own = list(zip(fields["squad"], fog.squad[: view.squad_count], strict=True))
    for player, row in own:
        is_new = row.unsellable and not (player["academy"] or player["retiring"])
        player["obstacle"] = _OWN_OBSTACLES[bool(is_new), bool(row.too_dear)]
        player["true_ovr"] = row.true_ovr or None
    for target, seen in zip(fields["market"], fog.market[: view.market_count], strict=True):
        target["obstacle"] = _OBSTACLES.get(seen.obstacle)
        if target["potential"]:  # he has been scouted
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


def _notice(view: View, row: NoticeRow) -> Fields:
    return {
        "notice_id": f"N{row.match + 1}",
        "player_id": player_id(row.player),
        "player_name": player_name(row.player),
        "date": date_of(row.match // ROUNDS, row.day).isoformat(),
        "days": (row.match // ROUNDS - view.season) * DAYS + row.day - view.day,
        "advice": Advice(row.advice).name.lower(),
    }


def _report(report: ReportRecord, voice: Voice) -> Fields:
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
