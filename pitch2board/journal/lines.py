"""The schemas of the JSON lines in an episode's journal, and in an arena league's."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pitch2board.inputs import Lasting, Sparse
from pitch2board.journal.manifest import PlannedEpisode, Usage
from pitch2board.vocabulary import DecisionKind, Outcome

CUT_OFF = "length"
TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|exceeds the context (window|length)"
    r"|prompt is too long|exceed context limit"  # Anthropic
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|Input is too long"  # Bedrock
    r"|exceed_context_size_error|exceeds the available context"  # llama.cpp
    r"|longer than the (context|maximum model) length",  # Ollama, vLLM
    re.IGNORECASE,
)
_PROPER_ENDS = (None, "stop", "tool_calls", "function_call")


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
    """Whether the agent followed one piece of in-game advice to rest or start a player.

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


class DrillVerdict(BaseModel):
    """The drill that ran before a match, judged against the best plan for the season's needs."""

    name: str
    worth: float
    """The listed worth, in league points, of the need that was met in this match."""
    loss: float
    """The listed points by which the best plan after this drill falls short of the best plan."""
    best: list[str]
    """The names of the drills with which a best plan could have gone on at this match."""
    tests: dict[int, float]
    """Each depth that this choice tests, with the chance that a blind choice would pass."""
    ruled_out_at: int | None
    """The depth whose test it failed. None if it lost nothing."""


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


class Meeting(BaseModel):
    """The result of a match between two agents' clubs (seats). Pairs have the home side first."""

    seats: tuple[int, int]
    goals: tuple[int, int]
    division: int


class Contest(BaseModel):
    """A transfer in which one agent's club signed a player whom another agent also wanted."""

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
    """One step of a multi-agent league: the agents' actions, and the matches and signings after."""

    type: Literal["turn"] = "turn"
    season: int
    date: str
    actions: dict[int, dict[str, Any] | None]
    """The action of each club that had a decision, by seat number. Null if it was unreadable."""
    digest: str
    contests: list[Contest] = []
    meetings: list[Meeting] = []
    table: list[Place] = []
    """If the season ended, the final table of each division that has a seat."""


class Header(Lasting):
    type: Literal["header"] = "header"
    package_version: str
    started: str
    episode: PlannedEpisode
    agent_fingerprint: str
    salt_hash: str | None = None
    rules_fingerprint: str | None = None
    """This and `salt_hash` are null in a journal started by pitch2board version 1."""
    agent_seed: int | None = None
    """The agent's random seed, if a leaderboard gave it one. Otherwise it comes from the salt."""
    club: str | None = None
    """In an arena, the name of the seat's club."""
    memory: str | None = None
    """After practice, the hash of the memory that the agent starts with."""

    def unlike(self, wanted: "Header") -> str | None:
        """Say how this log header conflicts with `wanted`, or return None if it does not.

        It compares the episode, the rules, the agent, and the salt that the worlds were made from.
        """
        if self.episode != wanted.episode:
            return "was written for another agent or episode"
        if self.salt_hash not in (None, wanted.salt_hash):
            return "was played under another salt"
        if self.rules_fingerprint not in (None, wanted.rules_fingerprint):
            return "was played under other rules"
        if self.agent_fingerprint != wanted.agent_fingerprint:
            return f"was played by {self.episode.agent!r} with other settings or code"
        if self.memory != wanted.memory:
            return "was begun with another memory"
        return None


class Charge(Usage, Lasting):
    """Base for journal lines that may have cost money. Each is synced to disk at once."""

    step: int = 0
    season: int = 0
    time: str = ""
    """When the line was written, as an ISO 8601 time in UTC."""
    endpoint: str | None = None
    """The host and port of `api_base`, if one was given."""
    model: str | None = None
    """Which of a scaffold's declared `models` was called. None for the agent's main model."""
    sent: dict[str, str | int] | None = None
    """Those of `thinking`, `thinking_budget`, `effort` and `max_tokens` that the request set. For
    an agent CLI's launch, those that the CLI was told to set."""
    possible_cost_usd: float = 0.0
    """A cautious estimate of what was billed beyond `cost_usd`, if the provider gave no usage."""


class Exchange(BaseModel):
    """The request and response of a call that a user's own scaffold made.

    Messages are numbered in the order in which a journal first holds them, and each is stored once.
    `journal.calls.Requests` writes and reads this form.
    """

    key: str = ""
    """A hash of the request, and how many equal ones came before it in the same decision."""
    continues: tuple[int, int] | None = None
    """The number of an earlier exchange, and how many of its messages this request starts with."""
    messages: list[int | dict[str, Any]] = []
    """The rest of the messages: each one whole, or its number if it has been stored before."""
    options: int | dict[str, Any] = {}
    """The request's other arguments, such as `tools`, which are numbered as a message is."""
    response: dict[str, Any]


class Call(Charge):
    """One model call and its reply. A resumed run reuses the reply instead of paying again."""

    type: Literal["call"] = "call"
    reply: str
    reasoning: str | None = None
    refusal: str | None = None
    """The model's refusal message, if it gave one in place of a reply."""
    tool_calls: str | None = None
    """The functions that the model called, with their arguments."""
    finish_reason: str | None = None
    served_model: str | None = None
    response_id: str | None = None
    estimated: bool = False
    """Whether the token counts are local estimates, because the provider reported no usage."""
    prompt_characters: int = 0
    """The prompt's length in characters. It is 0 in calls recorded by pitch2board version 1."""
    exchange: Exchange | None = None
    """None under `stateless`, `memory` and `history`, whose prompts a replay rebuilds."""

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == CUT_OFF

    @property
    def shortfall(self) -> str | None:
        """Why the reply ended early and so cannot count as an answer; None if it ended normally."""
        if self.cut_off:
            return "the reply ran out of tokens before its end"
        if self.finish_reason not in _PROPER_ENDS:
            return f"the reply was stopped before its end ({self.finish_reason})"
        return None

    @property
    def said(self) -> str:
        return self.reply or self.refusal or self.tool_calls or ""


class Fault(Charge):
    """A failed request to a model's provider. It has no effect on the game."""

    type: Literal["fault"] = "fault"
    status: int | None = None
    error: str
    overflow_key: str | None = None
    """None unless the request did not fit the context. Then it is the `key` that a scaffold's own
    exchange would have had, so that a replay refuses the same request, or else empty."""

    @property
    def overflowed(self) -> bool:
        """Whether the request did not fit the context. Versions 1 to 3 stored only the error."""
        return self.overflow_key is not None or bool(TOO_LONG.search(self.error))


class Launch(Charge):
    """One run of an agent CLI, from its start to its exit."""

    type: Literal["launch"] = "launch"
    transcript: str
    """The name of this launch's file in the episode's folder of transcripts."""
    cli_version: str
    session: str | None
    """The CLI's id for the conversation, if that can be resumed."""
    calls: int
    """The number of model calls that the CLI reported.

    If the CLI played but reported none, `cost_usd` is null.
    """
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
    """The unreadable text, or null if that text is the reply in the preceding `Call` line."""


class Restart(BaseModel):
    """Marks where a user's agent was restarted, because a resume did not reproduce its play."""

    type: Literal["restart"] = "restart"
    step: int
    season: int
    tries: int
    """How many unreadable answers this decision had already had."""
    reason: str


class Decision(Ruling, Lasting):
    type: Literal["decision"] = "decision"
    action: dict[str, Any] | None
    """The agent's action, or null if its answer was unreadable."""
    seal: str
    """A running hash of the actions so far. It reveals an edit even to an action with no effect."""
    expected_score: float
    """This decision's part of the season's expected score (match luck removed), in points."""
    edge: float
    """The expected points that this action gained over the reference policy's choice.

    It is 0 except at matchday and in-match decisions. Both choices have the same drill.
    """
    drill: DrillVerdict | None = None
    """None except on a matchday of the `campaign` edition."""
    notebook: str | None = None
    """The new text of the memory scaffold's notebook, if the model rewrote it at this decision."""
    seconds: float | None = None
    """How long a person playing in the browser took over this decision."""
    defaulted: bool | None = None
    """True if a leaderboard played `Continue` for an agent that had missed its deadline."""


class Season(SeasonResult, Sparse):
    type: Literal["season"] = "season"
    expected_score: float
    matchday_edge: float
    released: int | None = None
    """The players whom the board cut as the season began, or whose contracts ran out at its end.

    None in a journal from before version 4.
    """
    notices: list[NoticeOutcome] | None = None
    """Whether the agent followed each of the season's notices. None outside the `fog` edition."""


class End(Sparse):
    type: Literal["end"] = "end"
    digest: str
    memory: str | None = None
    """In practice, the hash of the memory that the agent left."""
    failure: str | None = None
    """In practice, the error if the agent's `end` method failed. Its memory is then unchanged."""


Line = Annotated[
    Header | Call | Fault | Launch | Malformed | Restart | Decision | Season | End | Turn,
    Field(discriminator="type"),
]
