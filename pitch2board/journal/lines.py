"""The lines of an episode's journal."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.usage import Usage
from pitch2board.settings.results import Ruling, SeasonResult


class Header(BaseModel):
    type: Literal["header"] = "header"
    package_version: str
    started: str
    episode: PlannedEpisode
    agent_fingerprint: str


class Charge(Usage):
    """Whatever may have cost money. It is synced to disk before anything else happens."""

    step: int = 0
    season: int = 0
    time: str = ""
    """When it was written down, in UTC."""
    endpoint: str | None = None
    """The host and port of `api_base`, if one was given."""


class Call(Charge):
    """A model's reply. A resume reads it again, and does not pay for it again."""

    type: Literal["call"] = "call"
    reply: str
    reasoning: str | None = None
    finish_reason: str | None = None
    served_model: str | None = None
    response_id: str | None = None
    estimated: bool = False
    """The provider reported no usage, so the tokens were counted here."""


class Fault(Charge):
    """A request that failed and was, or could be, made again. It is no part of the play."""

    type: Literal["fault"] = "fault"
    status: int | None = None
    error: str


class Launch(Charge):
    """One run of an agent CLI, from its start to its exit."""

    type: Literal["launch"] = "launch"
    transcript: str
    """Its file in the episode's folder of transcripts."""
    cli_version: str
    session: str | None
    """The CLI's id for the conversation, if that can be resumed."""
    calls: int
    """Of the model. If it played and reported none, its cost is null."""
    served_model: str | None = None
    exit_status: int | None = None
    error: str | None = None


class Malformed(BaseModel):
    """An answer from which no action could be read."""

    type: Literal["malformed"] = "malformed"
    step: int
    season: int
    reason: str
    answer: str | None = None
    """Null if it is the reply of the call before."""


class Decision(Ruling):
    type: Literal["decision"] = "decision"
    action: dict[str, Any] | None
    """Null if the answer was unreadable."""
    seal: str
    """A running hash of the actions, which shows an edit even to one that had no effect."""
    expected_score: float
    """This decision's part of the season's."""
    edge: float
    """Expected score gained over what the reference would have done."""
    notebook: str | None = None
    """The memory scaffold's, if it was rewritten."""


class Season(SeasonResult):
    type: Literal["season"] = "season"
    expected_score: float
    matchday_edge: float


class End(BaseModel):
    type: Literal["end"] = "end"
    digest: str


Line = Annotated[
    Header | Call | Fault | Launch | Malformed | Decision | Season | End,
    Field(discriminator="type"),
]
