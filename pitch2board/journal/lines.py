"""The lines of an episode's journal."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pitch2board.basics.files import Sparse
from pitch2board.basics.results import NoticeOutcome, Ruling, SeasonResult
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.usage import Usage

CUT_OFF = "length"
_PROPER_ENDS = (None, "stop", "tool_calls", "function_call")


class Header(BaseModel):
    type: Literal["header"] = "header"
    package_version: str
    started: str
    episode: PlannedEpisode
    agent_fingerprint: str
    salt_hash: str | None = None
    rules_fingerprint: str | None = None
    """Both are null in a journal that version 1 began."""

    def unlike(self, wanted: "Header") -> str | None:
        """How its journal was played otherwise than one with that header would be."""
        if self.episode != wanted.episode:
            return "was written for another agent or episode"
        if self.salt_hash not in (None, wanted.salt_hash):
            return "was played under another salt"
        if self.rules_fingerprint not in (None, wanted.rules_fingerprint):
            return "was played under other rules"
        if self.agent_fingerprint != wanted.agent_fingerprint:
            return f"was played by {self.episode.agent!r} with other settings or code"
        return None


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
    refusal: str | None = None
    """What the model said in place of a reply."""
    finish_reason: str | None = None
    served_model: str | None = None
    response_id: str | None = None
    estimated: bool = False
    """The provider reported no usage, so the tokens were counted here."""
    prompt_characters: int = 0
    """0 in a call that version 1 made."""

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == CUT_OFF

    @property
    def shortfall(self) -> str | None:
        """Why it is no answer, whatever it holds."""
        if self.cut_off:
            return "the reply ran out of tokens before its end"
        if self.finish_reason not in _PROPER_ENDS:
            return f"the reply was stopped before its end ({self.finish_reason})"
        return None

    @property
    def said(self) -> str:
        return self.reply or self.refusal or ""


class Fault(Charge):
    """A request that failed. It is no part of the play."""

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
    seconds: float | None = None
    """That a person took over it, in the browser."""


class Season(SeasonResult, Sparse):
    type: Literal["season"] = "season"
    expected_score: float
    matchday_edge: float
    notices: list[NoticeOutcome] | None = None
    """Only in `fog`."""


class End(BaseModel):
    type: Literal["end"] = "end"
    digest: str


Line = Annotated[
    Header | Call | Fault | Launch | Malformed | Decision | Season | End,
    Field(discriminator="type"),
]
