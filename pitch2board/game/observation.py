"""What an agent is shown at a decision. Money is in euros, and wages are yearly.

A field that the tier cannot act on is null or empty.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, PrivateAttr

from pitch2board.basics.vocabulary import DecisionKind, Formation, PlayStyle, Tier
from pitch2board.game.actions import ActionName
from pitch2board.game.core.view import View
from pitch2board.jit.records import Table, from_bytes
from pitch2board.patches import apply_patch


class _Whole(BaseModel):
    @classmethod
    def drawing_on(cls, source: Mapping[str, Any]) -> Self:
        """An instance whose fields are looked up by name in `source`."""
        return cls.model_validate({name: source[name] for name in cls.model_fields})


if TYPE_CHECKING:
    _Base = _Whole
else:
    _Base = apply_patch("pydantic_fields") or _Whole


class Band(BaseModel):
    low: int
    high: int


class SquadPlayer(BaseModel):
    id: str
    name: str
    position: str
    group_position: str
    ovr: int
    age: int
    condition: int
    fitness: int
    morale: int
    injured: bool
    days_out: int
    suspended: int
    """Matches still to miss."""
    yellow_cards: int
    appearances: int
    goals: int
    attributes: dict[str, int]
    potential: Band
    starts_as: str | None
    """His place if the standing plan played now."""
    academy: bool
    """A fill-in, who cannot be sold and leaves in June."""
    retiring: bool
    transfer_listed: bool
    wage: int | None
    market_value: int | None
    contract_end: int | None
    """The year in whose June it ends."""
    wage_demand: int | None
    """To renew; null unless his contract ends this season."""


class MarketPlayer(BaseModel):
    player_id: str
    player_name: str
    position: str
    age: int
    team: str | None
    """Null for a free agent."""
    reputation: int
    market_value: int
    wage_demand: int
    days_out: int
    scouting: bool
    reported_ovr: int | None
    potential: Band | None
    asking_price: int | None
    """Known once he has been scouted, or a bid has been countered."""
    patience: int
    """Failed bids until talks end."""


class ScoutReport(BaseModel):
    player_id: str
    player_name: str
    reported_ovr: int
    potential: Band


class ScoutTrip(BaseModel):
    player_id: str
    player_name: str
    days_left: int


class TransferOffer(BaseModel):
    offer_id: str
    player_id: str
    player_name: str
    from_team: str
    fee: int
    round: int
    suggested_counter: int
    days_left: int


class StandingPlan(BaseModel):
    player_ids: list[str]
    play_style: PlayStyle
    formation: Formation
    style_fit: dict[PlayStyle, float]
    """Rating points that the attributes of the eleven add in each style."""


class TableEntry(BaseModel):
    position: int
    team: str
    played: int
    won: int
    drawn: int
    lost: int
    goals_for: int
    goals_against: int
    points: int


class MatchResult(BaseModel):
    opponent: str
    home: bool
    goals_for: int
    goals_against: int
    play_style: PlayStyle
    formation: Formation
    opponent_style: PlayStyle
    opponent_formation: Formation


class UpcomingFixture(BaseModel):
    days: int
    opponent: str
    home: bool
    strength: int
    """Mean reputation of its first eleven."""


class Opponent(BaseModel):
    team: str
    home: bool
    """Whether the agent's club is at home."""
    league_position: int
    strength: dict[str, int]
    """Mean reputation of its available eleven, by group."""
    form: str
    recent_results: list[MatchResult]


class MatchPlayer(BaseModel):
    id: str
    name: str
    position: str
    playing_as: str | None
    ovr: int
    condition: int
    booked: bool


class LiveMatch(BaseModel):
    minute: int
    goals_for: int
    goals_against: int
    shots_for: int
    shots_against: int
    possession: int
    play_style: PlayStyle
    formation: Formation
    opponent_style: PlayStyle
    opponent_formation: Formation
    opponent_players: int
    subs_made: int
    subs_max: int
    field: list[MatchPlayer]
    bench: list[MatchPlayer]
    events: list[str]


class Observation(_Base):
    step: int
    """Decisions taken so far."""
    date: str
    done: bool
    tier: Tier
    decision: DecisionKind | None
    subject_id: str | None
    """The offer, or the player's contract, that this decision is about."""
    allowed_actions: list[ActionName]
    last_action_result: str
    news: list[str]
    team_name: str
    season: int
    seasons: int
    division: Literal[1, 2]
    league_position: int
    points: int
    is_matchday: bool
    next_fixture: str | None
    formation: Formation
    standing_plan: StandingPlan
    transfer_window_open: bool
    window_days_left: int
    budget: int
    """For transfer fees; 0 for a Coach."""
    wage_bill: int | None
    wage_budget: int | None
    balance: int | None
    squad: list[SquadPlayer]
    market: list[MarketPlayer]
    scout_reports: list[ScoutReport]
    scouting_in_progress: list[ScoutTrip]
    offers: list[TransferOffer]
    fixtures: list[UpcomingFixture]
    opponent: Opponent | None
    recent_results: list[MatchResult]
    """Latest first."""
    table: list[TableEntry]
    live_match: LiveMatch | None

    _view: bytes = PrivateAttr(b"")

    @property
    def view(self) -> Any:
        """The same facts as a numpy record, laid out as `game.core.view.View`."""
        return self.view_table()[0]

    def view_table(self) -> Table[View]:
        """A copy of the view in the form that kernels take."""
        if not self._view:
            raise ValueError("this observation was rebuilt from JSON, which has no view")
        return from_bytes(View, bytearray(self._view))
