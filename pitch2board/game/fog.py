"""The actions and the observation of the `fog` edition."""

import dataclasses
from typing import ClassVar, Literal

from pydantic import BaseModel

from pitch2board.basics.vocabulary import POSITIONS, Cause, Facility, Knowledge, PlayStyle, Tier
from pitch2board.game.actions import Action, Params
from pitch2board.game.core.seat import Effect
from pitch2board.game.core.verbs import Verb, When
from pitch2board.game.observation import (
    ArenaObservation,
    MarketPlayer,
    Observation,
    ScoutReport,
    SquadPlayer,
)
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
    """The player's true ability. None unless the knowledge level is `told`."""
    obstacle: str | None
    """Why the player cannot be sold (he just joined) or renewed (over budget). Otherwise None."""


class FogMarketPlayer(MarketPlayer):
    obstacle: str | None
    """Why a bid for the player would be rejected: the budgets or a full squad. Otherwise None."""


class FogScoutReport(ScoutReport):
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


class FogObservation(Observation):
    """`ovr` is the staff's estimate."""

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


class FogArenaObservation(FogObservation, ArenaObservation):
    """What a seat of an arena is shown in `fog`."""
