"""What an agent is shown at a decision. Money is in euros, and wages are yearly.

A field is null or empty if the agent's tier has no action that could use it.
"""

from typing import Any, Literal

from pydantic import BaseModel, PrivateAttr

from pitch2board.game.actions import ActionName
from pitch2board.sim.jit.records import Table, dtype_of, from_bytes
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import DecisionKind, Formation, PlayStyle, Tier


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
    """The number of matches that the player must still miss through suspension."""
    yellow_cards: int
    appearances: int
    goals: int
    attributes: dict[str, int]
    potential: Band
    starts_as: str | None
    """The position in which the player would start under the standing plan, or None if left out."""
    academy: bool
    """Whether the player is a fill-in from the academy, who cannot be sold and leaves in June."""
    retiring: bool
    transfer_listed: bool
    wage: int | None
    market_value: int | None
    contract_end: int | None
    """The year in which the player's contract ends, on 30 June. None for a Coach."""
    wage_demand: int | None
    """The yearly wage that the player asks to renew his contract.

    None unless the agent is a Manager, and the contract ends this season and can be renewed.
    """


class MarketPlayer(BaseModel):
    player_id: str
    player_name: str
    position: str
    age: int
    team: str | None
    """The name of the player's club. None for a free agent."""
    reputation: int
    market_value: int
    wage_demand: int
    days_out: int
    scouting: bool
    reported_ovr: int | None
    potential: Band | None
    asking_price: int | None
    """The seller's price in euros. None until the player is scouted or a bid is countered."""
    patience: int
    """The number of further failed bids that will end talks. A far too low bid counts as two."""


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
    """For each play style, the rating points that the starting eleven's attributes add in it."""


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
    """The mean of the eleven highest player reputations in the opponent's squad."""


class Opponent(BaseModel):
    team: str
    home: bool
    """Whether the agent's club is at home."""
    league_position: int
    strength: dict[str, int]
    """The mean reputation of the opponent's best available eleven, for each group of positions."""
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


class Observation(BaseModel):
    step: int
    """The number of decisions taken so far."""
    date: str
    done: bool
    tier: Tier
    decision: DecisionKind | None
    subject_id: str | None
    """The id of the offer, or of the player with an expiring contract, that the decision is about.

    None at other kinds of decision.
    """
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
    """The euros available for transfer fees; 0 for a Coach."""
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
    """The results of the club's last few matches, latest first."""
    table: list[TableEntry]
    live_match: LiveMatch | None

    _view: bytes = PrivateAttr(b"")

    @property
    def view(self) -> Any:
        """The observation's data as a numpy structured record, the form that scripts read."""
        return self.view_table()[0]

    def view_table(self) -> Table[View]:
        """Return a copy of the observation's data as a one-row numpy array, for compiled code."""
        if not self._view:
            raise ValueError("this observation was rebuilt from JSON, which has no view")
        # One that an earlier version pickled lacks the last fields.
        return from_bytes(View, bytearray(self._view.ljust(dtype_of(View).itemsize, b"\0")))


class ArenaObservation(Observation):
    agent_clubs: list[str]
    """The names of the clubs that other agents run, in alphabetical order."""
