"""The actions and the observation of the `fog` edition."""

import dataclasses
from typing import ClassVar, Literal

from pydantic import BaseModel

from pitch2board.basics.vocabulary import POSITIONS, Cause, Facility, Knowledge, PlayStyle, Tier
from pitch2board.game.actions import Action, Params
from pitch2board.game.core.seat import Effect
from pitch2board.game.core.verbs import Verb, When
from pitch2board.game.observation import MarketPlayer, Observation, ScoutReport, SquadPlayer
from pitch2board.game.verb_table import CLASSIC_VERBS, Consequence, VerbRow, by_name, one_of

SEARCHES = ("any", *POSITIONS)


def _not_at_an_offer(verb: VerbRow) -> VerbRow:
    free = verb.when is When.OUTSIDE_A_MATCH and "offer_id" not in verb.parameters
    return dataclasses.replace(verb, when=When.UNHURRIED) if free else verb


class FogParams(Params):
    facility: Facility | None = None
    position: Literal["any", "GK", "CB", "FB", "DM", "CM", "AM", "WG", "ST"] | None = None


class FogAction(Action):
    verbs: ClassVar[dict[str, VerbRow]] = by_name(
        *map(_not_at_an_offer, CLASSIC_VERBS),
        VerbRow(
            *("SearchMarket", Verb.SEARCH, Tier.RECRUITER, When.UNHURRIED),
            needs=(one_of("position", SEARCHES),),
        ),
        VerbRow(
            *("Invest", Verb.INVEST, Tier.MANAGER, When.UNHURRIED),
            needs=(one_of("facility", tuple(Facility)),),
            consequence=Consequence(Effect.INVESTED, Cause.INVESTMENT),
        ),
    )
    parameters: ClassVar[tuple[str, ...]] = tuple(FogParams.model_fields)

    action: str  # type: ignore[assignment]
    params: FogParams | None = None


class FogSquadPlayer(SquadPlayer):
    true_ovr: int | None
    """Only under `told`."""
    obstacle: str | None
    """Why he cannot be sold, or renewed."""


class FogMarketPlayer(MarketPlayer):
    obstacle: str | None
    """Why a bid would be rejected."""


class FogScoutReport(ScoutReport):
    attributes: dict[str, int]


class Notice(BaseModel):
    notice_id: str
    player_id: str
    player_name: str
    date: str
    """Of the match."""
    days: int
    """Until then."""
    advice: Literal["rest", "start", "withdrawn"]


class PlayerRating(BaseModel):
    player_id: str
    minutes: int
    ovr: int
    """On the day."""
    rating: int
    """His true ability, with noise."""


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
    """The edge of our style over theirs, with noise. 0 if they were the same."""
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
    """Of his ratings less his ovr."""


class Records(BaseModel):
    pairings: list[PairingRecord]
    """Each one that has been read, both ways round."""
    players: list[PlayerRecord]


class FacilityState(BaseModel):
    facility: Facility
    level: int
    days_left: int
    """Until the next level is ready; 0 if none is being built."""
    cost: int | None
    """Of the next level, if there is one."""
    upkeep: int


class FogObservation(Observation):
    """`ovr` is the staff's estimate."""

    allowed_actions: list[str]  # type: ignore[assignment]
    squad: list[FogSquadPlayer]  # type: ignore[assignment]
    market: list[FogMarketPlayer]  # type: ignore[assignment]
    scout_reports: list[FogScoutReport]  # type: ignore[assignment]
    knowledge: Knowledge
    lines: dict[str, float]
    """Of the standing plan, as the staff believe them to be."""
    notices: list[Notice]
    """Those that are new; and all that are open, but under `once`."""
    match_report: MatchReport | None
    """In the first observation after a match."""
    records: Records | None
    """Null under `once`."""
    style_table: dict[PlayStyle, dict[PlayStyle, float]] | None
    """Under `told`: the edge of each style over each other."""
    searching_for: str | None
    facilities: list[FacilityState]
