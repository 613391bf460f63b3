"""The schema of the lines in an arena league's journal: one for each turn."""

from typing import Any, Literal

from pydantic import BaseModel


class Meeting(BaseModel):
    """The result of a match between two seats. Each pair has the home side first."""

    seats: tuple[int, int]
    goals: tuple[int, int]
    division: int


class Contest(BaseModel):
    """A seat's signing of a player whom another seat also wanted."""

    player_id: str
    player_name: str
    seat: int
    fee: int
    outbid: dict[int, int]
    """The bid of each seat that bid for him in the same turn, and lost."""
    following: list[int]
    """The other seats that had scouted him or bid for him since the last window closed."""


class Place(BaseModel):
    """One club's row in the final table of a season."""

    division: int
    position: int
    club: str
    seat: int | None
    won: int
    drawn: int
    lost: int
    goals_for: int
    goals_against: int
    points: int


class Turn(BaseModel):
    """The actions of the seats that had a decision, and what followed until the next turn."""

    type: Literal["turn"] = "turn"
    season: int
    date: str
    actions: dict[int, dict[str, Any] | None]
    """Each due seat's action, or null if its answer was unreadable."""
    digest: str
    contests: list[Contest] = []
    meetings: list[Meeting] = []
    table: list[Place] = []
    """If the season ended, the final table of each division that has a seat."""
