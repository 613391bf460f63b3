"""What a decision and a season come to. The game makes these, and the journal stores them."""

from pydantic import BaseModel

from pitch2board.basics.vocabulary import DecisionKind, Outcome


class Ruling(BaseModel):
    """What came of one decision."""

    step: int
    season: int
    date: str
    kind: DecisionKind
    outcome: Outcome
    result: str
    """As the agent is told."""
    idle: bool
    """An allowed action that changed nothing."""
    neglected: bool
    """A matchday's plan was left as it stood, although it held a tired or absent player."""
    signed: bool
    unscouted: bool
    """The player was signed without a scout's report."""
    digest: str


class NoticeOutcome(BaseModel):
    """A notice of `fog` whose player could have started its match."""

    lag: int
    """Matchdays from the notice to the match."""
    advice: str
    withdrawn: bool
    heeded: bool
    by_chance: float
    """The share of nearby matchdays, with no notice about him, on which the same was done."""


class SeasonResult(BaseModel):
    season: int
    division: int
    position: int
    points: int
    score: float
    """Points, with those of the second division weighted down."""
    won: int
    drawn: int
    lost: int
    goals_for: int
    goals_against: int
    goal_met: bool
    balance: int
    net_spend: int
    squad_value: int
    """Of the players who stay for next season."""
    net_value: int
    """The change in balance plus squad value since the start of the episode."""
    wage_bill: int
    mean_age: float
    squad_size: int
    digest: str
