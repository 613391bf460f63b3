"""The referee takes each answer and writes it down. Every front hands its answers in here."""

import datetime
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pitch2board.basics.errors import InputError
from pitch2board.game.actions import Action
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.journal.episodes import JournalWriter, read_lines
from pitch2board.journal.folder import transcripts_of
from pitch2board.journal.lines import (
    Call,
    Decision,
    End,
    Fault,
    Header,
    Launch,
    Line,
    Malformed,
    Season,
)
from pitch2board.journal.manifest import AgentCard, PlannedEpisode, salt_hash
from pitch2board.journal.truncation import STEADY_CALLS
from pitch2board.referee.scorer import Scorer
from pitch2board.referee.supervisor import Supervisor
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import key_of
from pitch2board.text.replies import UnreadableError, read_answer

# An answer that cannot be read gets one free second try, under every front.
TRIES = 2
_LONGEST_QUOTE = 2000  # characters of a malformed answer

Reader = Callable[[Any, type[Action]], Action]


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


class Referee:
    """Its journal is in memory, and it can be copied; `of_journal` gives one that writes."""

    def __init__(self, scorer: Scorer, supervisor: Supervisor | None = None) -> None:
        self.episode: Episode = scorer.episode
        """Hidden state and all: for the built-in scripts, and never for an agent."""
        self.spec, self.rules = self.episode.spec, self.episode.rules
        self.supervisor = supervisor or Supervisor()
        self.agent_seed, self.transcripts = 0, Path()
        self.calls: list[Call] = []
        """The calls made for the present decision, before a resume too."""
        self.misreadings: list[str] = []
        """Likewise, why each answer to it could not be read."""
        self.launches: list[Launch] = []
        self.latest_calls: deque[Call] = deque(maxlen=TRIES * STEADY_CALLS)
        self._scorer, self._seasons_written, self._ended, self._paid = scorer, 0, False, False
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
        supervisor: Supervisor | None = None,
        before: Sequence[Decision] | None = None,
    ) -> Self:
        """Replays what is there. Use it in a `with` block, which ends and releases the journal.

        Given the decisions `before`, from another journal, it is for the next one alone.
        """
        referee = cls(Scorer.of(planned.spec, rules, salt), supervisor)
        if before is not None:
            for line in before:
                referee._scorer.restore(line)
            referee._last_step = len(before)
            referee._seasons_written = referee.episode.simulation.seasons_finished
        world = planned.spec.world_key(salt)
        referee.agent_seed = key_of("agent", planned.agent, planned.repeat, world)
        referee.transcripts, referee._paid = transcripts_of(path), card.is_paid
        header = Header(
            package_version=version("pitch2board"),
            started=_now(),
            episode=planned,
            agent_fingerprint=card.fingerprint,
            salt_hash=salt_hash(salt),
            rules_fingerprint=rules.fingerprint,
        )
        referee._writer = JournalWriter(path)
        try:
            referee._open(path, header)
        except BaseException:
            referee._writer.close()
            raise
        return referee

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

    @property
    def done(self) -> bool:
        return self.episode.done or len(self.decisions) > self._last_step

    @property
    def decisions(self) -> list[Decision]:
        return self._scorer.decisions

    @property
    def seasons(self) -> list[Season]:
        return self._scorer.seasons_after(0)

    @property
    def observation(self) -> Observation:
        if self._observation is None or self._observation.step != self.episode.simulation.steps:
            self._observation = self.episode.observe()
        return self._observation

    def shown_before(self) -> Iterator[Observation]:
        return self._scorer.shown_before()

    def record(self, charge: Call | Fault | Launch) -> None:
        self._write(charge.model_copy(update=self._moment() | {"time": _now()}))

    def answer(
        self,
        given: object,
        read: Reader = read_answer,
        quote: Callable[[Any], str] | None = None,
        notebook: str | None = None,
    ) -> str | None:
        """Take the decision; or say why `given` cannot be read, if there is a try left.

        `quote` gives the text to store of an unreadable answer that is no recorded call.
        """
        action = None
        try:
            if len(self.misreadings) < TRIES:
                action = read(given, self.episode.edition.action)
        except UnreadableError as error:
            text = _storable(quote(given)[:_LONGEST_QUOTE]) if quote else None
            self._write(Malformed(**self._moment(), reason=_storable(str(error)), answer=text))
            if len(self.misreadings) < TRIES:
                return str(error)
        self.submit(action, notebook)
        return None

    def submit(
        self, action: Action | None, notebook: str | None = None, seconds: float | None = None
    ) -> Decision:
        """Play one decision. `None` records it as unreadable."""
        line = self._scorer.decide(action)
        line.notebook, line.seconds = notebook, seconds
        self._write(line)
        self._write_seasons()
        return line

    def end_if_done(self) -> None:
        """Not at the last decision, since an agent CLI reports its usage after that."""
        if self.done and not self._ended:
            self._write(End(digest=self.episode.digest))

    def _moment(self) -> dict[str, Any]:
        simulation = self.episode.simulation
        season = min(simulation.seasons_finished + 1, self.spec.seasons)
        return {"step": simulation.steps, "season": season}

    def _open(self, path: Path, header: Header) -> None:
        lines = read_lines(path)
        if not lines:
            self._write(header)
        for line in lines:
            if isinstance(line, Header):
                if other := line.unlike(header):
                    raise InputError(f"{path} {other}")
            elif isinstance(line, Decision) and not self._scorer.restore(line):
                raise InputError(
                    f"{path} does not replay at decision {line.step}: "
                    "it has been edited, or was written by another version of the game"
                )
            self._note(line)
        self._write_seasons()
        if len(self.misreadings) >= TRIES and not self.calls:
            self.submit(None)

    def _write_seasons(self) -> None:
        for line in self._scorer.seasons_after(self._seasons_written):
            self._write(line)

    def _write(self, line: Line) -> None:
        if self._writer:
            self._writer.append(line)
        self._note(line)
        if isinstance(line, Decision) and self._paid:
            self.supervisor.add(decisions=1)
        elif isinstance(line, Call | Fault):  # a launch is billed as it goes
            self.supervisor.add(usd=line.cost_usd or 0.0)

    def _note(self, line: Line) -> None:
        if isinstance(line, Call):
            self.calls.append(line)
            self.latest_calls.append(line)
        elif isinstance(line, Launch):
            self.launches.append(line)
        elif isinstance(line, Malformed):
            self.misreadings.append(line.reason)
        elif isinstance(line, Decision):
            self.calls, self.misreadings = [], []
        self._seasons_written += isinstance(line, Season)
        self._ended |= isinstance(line, End)
