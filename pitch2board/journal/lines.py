"""The lines of an episode's journal, in the order in which they are written."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.settings.results import Ruling, SeasonResult


class Header(BaseModel):
    type: Literal["header"] = "header"
    package_version: str
    started: str
    episode: PlannedEpisode
    agent_fingerprint: str


class Usage(BaseModel):
    input_tokens: int = 0
    """Cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """Null when no price is known."""
    seconds: float = 0.0


class Reply(Usage):
    """What a model sent back."""

    reply: str
    reasoning: str | None = None
    finish_reason: str | None = None
    served_model: str | None = None


class Call(Reply):
    """A paid reply. It is on disk before it is parsed, so a resume does not pay for it again."""

    type: Literal["call"] = "call"
    step: int
    season: int


class Decision(Ruling):
    type: Literal["decision"] = "decision"
    action: dict[str, Any] | None
    """Null if the answer was unreadable."""
    expected_score: float
    """This decision's part of the season's."""
    edge: float
    """Expected score gained over what the reference would have done."""


class Season(SeasonResult):
    type: Literal["season"] = "season"
    expected_score: float
    matchday_edge: float


class End(BaseModel):
    type: Literal["end"] = "end"
    digest: str


Line = Annotated[Header | Call | Decision | Season | End, Field(discriminator="type")]
