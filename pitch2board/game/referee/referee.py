"""The referee, which takes an agent's answers, plays them, and writes the episode's journal."""

import datetime
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any, Protocol, Self

from pitch2board.game.actions import Action
from pitch2board.game.agent import Tutor
from pitch2board.game.editions import Edition, edition_of
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.game.referee.budget import Budget
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.text.prompts import Tries
from pitch2board.game.text.replies import UnreadableError, read_answer
from pitch2board.inputs import InputError
from pitch2board.journal.calls import STEADY_CALLS
from pitch2board.journal.dependencies import FileUses
from pitch2board.journal.episodes import JournalWriter, read_lines
from pitch2board.journal.folder import transcripts_of
from pitch2board.journal.lines import (
    Call,
    Charge,
    Decision,
    End,
    Fault,
    Header,
    Launch,
    Line,
    Malformed,
    Restart,
    Season,
)
from pitch2board.journal.manifest import AgentCard, PlannedEpisode, salt_hash
from pitch2board.journal.memories import memory_after
from pitch2board.output import encodable, write_whole
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec, file_hash, key_of

# However the agent plays, an unreadable answer gets one second try without penalty.
TRIES = 2
_LONGEST_QUOTE = 2000  # characters of a malformed answer

Reader = Callable[[Any, type[Action]], Action]


class RefereedGame(Protocol):
    """The interface for playing actions, in a local game or on a leaderboard server."""

    spec: EpisodeSpec
    rules: Rules
    decisions: list[Decision]

    @property
    def done(self) -> bool: ...

    @property
    def steps(self) -> int: ...

    @property
    def seasons_finished(self) -> int: ...

    @property
    def digest(self) -> str: ...

    def observe(self) -> Observation: ...

    def decide(self, action: Action | None) -> Decision:
        """Play `action`, and keep and return its journal line. None means an unreadable answer."""

    def restore(self, line: Decision) -> bool:
        """Replay a decision from the journal, and return whether it had the same result."""

    def seasons_after(self, count: int) -> list[Season]:
        """Return finished seasons' results, skipping the first `count`. Empty for remote play."""

    def shown_before(self) -> Iterator[Observation]: ...

    def back_at(self, step: int) -> "RefereedGame":
        """Return a copy of the game rewound to decision number `step`, ready to be played on."""


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def agent_seed_of(planned: PlannedEpisode, salt: str) -> int:
    seed = key_of(
        "agent", planned.agent, planned.repeat, planned.spec.world_key(planned.salt_from(salt))
    )
    return key_of(seed, planned.spec.seat) if planned.spec.seat else seed


def header_for(planned: PlannedEpisode, card: AgentCard, rules: Rules, salt: str | None) -> Header:
    return Header(
        package_version=version("pitch2board"),
        started=_now(),
        episode=planned,
        agent_fingerprint=card.fingerprint,
        salt_hash=salt and salt_hash(salt),
        rules_fingerprint=rules.fingerprint,
    )


class Referee:
    """Parses, plays and records an agent's answers in one episode. An unreadable one gets a retry.

    A referee that is built directly keeps its record in memory, and can be copied. Use `of_journal`
    for one that writes a journal file.
    """

    exchanges: tuple[Call, ...] = ()
    """The model calls of a user's own agent code that the journal held when it was opened."""
    overflows: tuple[Fault, ...] = ()
    """The requests that had overflowed a model's context when the journal was opened."""
    misread_at: tuple[int, ...] = ()
    """The step of each unreadable answer so far."""
    past_tries: Mapping[int, Tries] = {}
    """A model's replies to a built-in scaffold at each past decision, by step."""
    file_uses: FileUses | None = None
    """Where the files that the agent's own code opens are recorded."""
    memory: Path | None = None
    """The archive of the memory that the agent starts with, if it has practised."""
    tutor: Tutor | None = None
    """In a practice episode, what gives the agent its feedback."""
    origin = (0, 0)
    """The step at which the agent's object was last created, and the failed tries at that step."""
    notes_since_decision = 0
    """How many lines, such as calls and unreadable answers, follow the journal's last decision."""
    _first_reasons: tuple[str, ...] = ()  # why those tries were unreadable

    def __init__(self, game: RefereedGame, budget: Budget | None = None) -> None:
        self.spec, self.rules = game.spec, game.rules
        self.budget = budget or Budget()
        self.agent_seed, self.transcripts = 0, Path()
        self.calls: list[Call] = []
        """The model calls made for the current decision, including any from before a resume."""
        self.misreadings: list[str] = []
        """The reason for each unreadable answer to the current decision, also across a resume."""
        self.launches: list[Launch] = []
        self.latest_calls: deque[Call] = deque(maxlen=TRIES * STEADY_CALLS)
        self._game, self._seasons_written, self._ended, self._paid = game, 0, False, False
        self._observation: Observation | None = None
        self._writer: JournalWriter | None = None
        self._last_step = math.inf

    @classmethod
    def of_journal(
        cls,
        path: Path,
        planned: PlannedEpisode,
        card: AgentCard,
        rules: Rules,
        salt: str,
        budget: Budget | None = None,
        before: Sequence[Decision] | None = None,
        memory: Path | None = None,
    ) -> Self:
        """Return a referee that logs to the file `path`, resuming from any decisions already in it.

        Use it in a `with` block, which closes and unlocks the file. To retake a single decision of
        another episode, give the decisions that led up to it as `before`. They are replayed, and
        the referee stops after the next one.
        """
        referee = cls(LocalGame.of(planned.spec, rules, planned.salt_from(salt)), budget)
        if before is not None:
            for line in before:
                referee._game.restore(line)
            referee._last_step, referee.origin = len(before), (len(before), 0)
            referee._seasons_written = referee.episode.simulation.seasons_finished
        header = header_for(planned, card, rules, salt)
        referee.memory, header.memory = memory, file_hash(memory) if memory else None
        referee.keep_journal(path, header, card, agent_seed_of(planned, salt))
        return referee

    def keep_journal(self, path: Path, header: Header, card: AgentCard, agent_seed: int) -> None:
        """Replay the journal at `path`, or begin it with `header`, and append to it from now on."""
        self.agent_seed, self._paid = agent_seed, card.is_paid
        self.transcripts = transcripts_of(path)
        self._next_memory = memory_after(path.parent.parent, header.episode)
        self.file_uses, self._writer = FileUses(path.parent.parent, card), JournalWriter(path)
        try:
            self._open(path, header)
        except BaseException:
            self._writer.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if error is None:
                self.end_if_done()
        finally:
            if self._writer:
                self._writer.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observation": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_scorer" in state:  # pickled by version 2 or 3
            self._game, self.budget = vars(self).pop("_scorer"), Budget()

    @property
    def episode(self) -> Episode:
        """The full game, hidden state included. For built-in scripts; never pass it to an agent."""
        assert isinstance(self._game, LocalGame), "the game is played elsewhere"
        return self._game.episode

    @property
    def edition(self) -> Edition:
        return edition_of(self.rules)

    @property
    def done(self) -> bool:
        return self._game.done or len(self.decisions) > self._last_step

    @property
    def has_ended(self) -> bool:
        """Whether the journal's closing `End` line has been written."""
        return self._ended

    @property
    def needs_agent(self) -> bool:
        """Whether a decision is left or, in practice, the agent has yet to leave its memory."""
        return not self.done or bool(self.tutor and not self._ended)

    @property
    def point(self) -> tuple[int, int]:
        """The present decision's step, and its failed tries so far."""
        return len(self.decisions), len(self.misreadings)

    @property
    def decisions(self) -> list[Decision]:
        return self._game.decisions

    @property
    def seasons(self) -> list[Season]:
        return self._game.seasons_after(0)

    @property
    def observation(self) -> Observation:
        if self._observation is None or self._observation.step != self._game.steps:
            self._observation = self._game.observe()
        return self._observation

    def shown_before(self) -> Iterator[Observation]:
        return self._game.shown_before()

    def rewound(self) -> "Referee":
        """Return an unlogged copy, rewound to when the Python agent was last instantiated.

        If that is now, it returns itself.
        """
        if self.origin == self.point:
            return self
        step, tries = self.origin
        twin = Referee(self._game.back_at(step), self.budget)
        twin.agent_seed = self.agent_seed
        twin.misreadings = list(self._first_reasons[:tries])
        return twin

    def took(self, line: Decision) -> bool:
        """Whether this episode has taken the same action at the step of `line`."""
        return any(own.action == line.action for own in self.decisions[line.step :][:1])

    def restart(self, reason: str) -> None:
        """Log that the Python agent is instantiated afresh at this decision, and why."""
        self._write(Restart(**self._moment(), tries=len(self.misreadings), reason=reason))

    def forfeit(self, reason: str) -> None:
        """Give up on the current decision: log `reason`, and play on without an action."""
        self._write(Malformed(**self._moment(), reason=reason))
        self.submit(None)

    def record(self, charge: Call | Fault | Launch | Malformed | Restart) -> None:
        when = {"time": _now()} if isinstance(charge, Charge) else {}
        self._write(charge.model_copy(update=self._moment() | when))

    def answer(
        self,
        given: object,
        read: Reader = read_answer,
        quote: Callable[[Any], str] | None = None,
        notebook: str | None = None,
    ) -> str | None:
        """Parse the agent's answer `given`, play the action in it, and return None.

        If parsing fails for the first time, play nothing and return the error, so that the agent
        can retry. If it fails again, the game goes on without an action. `quote` turns a bad answer
        into text for the log; omit it for a model's reply, which is logged already.
        """
        action = None
        try:
            if len(self.misreadings) < TRIES:
                action = read(given, self.edition.action)
        except UnreadableError as error:
            text = encodable(quote(given)[:_LONGEST_QUOTE]) if quote else None
            self._write(Malformed(**self._moment(), reason=encodable(str(error)), answer=text))
            if len(self.misreadings) < TRIES:
                return str(error)
        self.submit(action, notebook)
        return None

    def submit(
        self,
        action: Action | None,
        notebook: str | None = None,
        seconds: float | None = None,
        defaulted: bool = False,
    ) -> Decision:
        """Play and log `action` (None for an unreadable answer), and return the log entry."""
        line = self._game.decide(action)
        line.notebook, line.seconds, line.defaulted = notebook, seconds, defaulted or None
        self._write(line)
        self._write_seasons()
        return line

    def rest(self) -> None:
        """Close the journal's file, to free its descriptor. The next write opens it again."""
        if self._writer:
            self._writer.rest()

    def end_if_done(self) -> None:
        """Write the journal's `End` line, if the episode is over and the line is not yet there.

        This is separate from the last decision, since an agent CLI reports its usage after that.
        """
        if not (self.needs_agent or self._ended):
            self._write(End(digest=self._game.digest))

    def end_practice(self, memory: bytes, failure: str | None) -> None:
        """Save the agent's zipped memory first, so that every finished journal has its memory."""
        path = self._next_memory
        assert path
        path.parent.mkdir(exist_ok=True)
        write_whole(path, memory)
        failure = failure and encodable(failure)
        self._write(End(digest=self._game.digest, memory=file_hash(path), failure=failure))

    def _moment(self) -> dict[str, Any]:
        season = min(self._game.seasons_finished + 1, self.spec.seasons)
        return {"step": self._game.steps, "season": season}

    def _open(self, path: Path, header: Header) -> None:
        self._replay(path, header)
        self._give_up_if_tried()

    def _replay(self, path: Path, header: Header) -> None:
        lines = read_lines(path)
        if not lines:
            self._write(header)
        for line in lines:
            if isinstance(line, Header):
                if other := line.unlike(header):
                    raise InputError(f"{path} {other}")
            elif isinstance(line, Decision) and not self._game.restore(line):
                raise InputError(
                    f"{path} does not replay at decision {line.step}: "
                    "it has been edited, or was written by another version of the game"
                )
            self.note(line)
        self.exchanges = tuple(x for x in lines if isinstance(x, Call) and x.exchange)
        self.overflows = tuple(x for x in lines if isinstance(x, Fault) and x.overflow_key)
        self._write_seasons()

    def _give_up_if_tried(self) -> None:
        """On resuming after a crash, play on without an action if the agent had no retry left."""
        if len(self.misreadings) >= TRIES and all(call.exchange for call in self.calls):
            self.submit(None)

    def _write_seasons(self) -> None:
        for line in self._game.seasons_after(self._seasons_written):
            self._write(line)

    def _write(self, line: Line) -> None:
        if self._writer:
            self._writer.append(line)
        self.note(line)
        if isinstance(line, Decision) and self._paid:
            self.budget.add(decisions=1)
        elif isinstance(line, Call | Fault):  # a CLI launch is billed while it runs
            self.budget.add(usd=line.cost_usd or 0.0, possible_usd=line.possible_cost_usd)

    def note(self, line: Line) -> None:
        """Take account of a journal line, without writing it or playing its action."""
        if isinstance(line, Call):
            self.calls.append(line)
            self.latest_calls.append(line)
        elif isinstance(line, Launch):
            self.launches.append(line)
        elif isinstance(line, Malformed):
            self.misread_at += (line.step,)
            self.misreadings.append(line.reason)
        elif isinstance(line, Restart):
            self.origin, self._first_reasons = (line.step, line.tries), tuple(self.misreadings)
        elif isinstance(line, Decision):
            if replies := [call.reply for call in self.calls if not call.exchange]:
                tries = list(zip_longest(replies, self.misreadings[: len(replies)]))
                self.past_tries = {**self.past_tries, line.step: tries}
            self.calls, self.misreadings, self.notes_since_decision = [], [], 0
        self.notes_since_decision += isinstance(line, Charge | Malformed | Restart)
        self._seasons_written += isinstance(line, Season)
        self._ended |= isinstance(line, End)
