"""The results of a decision and of a season. The game makes them, and the journal stores them."""

from pydantic import BaseModel

from pitch2board.basics.vocabulary import DecisionKind, Outcome


class Ruling(BaseModel):
    """The result of one decision: when it was taken, and what the agent's action did."""

    step: int
    season: int
    date: str
    kind: DecisionKind
    outcome: Outcome
    result: str
    """The message that tells the agent what its action did."""
    idle: bool
    """Whether the action was allowed but changed nothing."""
    neglected: bool
    """Whether the agent kept its standing plan on a matchday despite a tired or absent player."""
    signed: bool
    unscouted: bool
    """Whether a player was signed without a scout's report."""
    digest: str


class NoticeOutcome(BaseModel):
    """Whether the agent followed one notice: advice, in `fog`, to rest or start a player.

    It is recorded only if the player could have started the match in question.
    """

    lag: int
    """The number of matchdays from the notice to the match that it is about."""
    advice: str
    withdrawn: bool
    heeded: bool
    by_chance: float
    """The base rate for `heeded`: how often the agent made the advised choice without a notice.

    It is a share of the nearby matchdays that had no notice about this player.
    """


class SeasonResult(BaseModel):
    season: int
    division: int
    position: int
    points: int
    score: float
    """League points, with second-division points weighted down."""
    won: int
    drawn: int
    lost: int
    goals_for: int
    goals_against: int
    goal_met: bool
    balance: int
    net_spend: int
    squad_value: int
    """The total value, in euros, of the players who stay for next season."""
    net_value: int
    """The change in (balance + squad value) since the start of the episode, in euros."""
    wage_bill: int
    mean_age: float
    squad_size: int
    digest: str
