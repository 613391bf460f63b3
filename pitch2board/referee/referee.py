"""The referee replays the journal on opening, then takes each answer and writes it down."""

import datetime
from collections import deque
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pitch2board.game.actions import Action
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import Simulation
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
from pitch2board.referee.scorer import Scorer, action_of
from pitch2board.referee.supervisor import Supervisor
from pitch2board.settings.errors import InputError
from pitch2board.settings.results import SeasonResult
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import key_of

# An answer that cannot be read gets one free second try, under every scaffold.
TRIES = 2
_LONGEST_QUOTE = 2000  # characters of a malformed answer


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


class Referee:
    """Use it in a `with` block, which ends the journal of a finished episode and releases it."""

    def __init__(
        self,
        path: Path,
        planned: PlannedEpisode,
        card: AgentCard,
        rules: Rules,
        salt: str,
        supervisor: Supervisor | None = None,
    ) -> None:
        self.spec, self.rules, self.transcripts = planned.spec, rules, transcripts_of(path)
        self.supervisor = supervisor or Supervisor()
        self.agent_seed = key_of("agent", planned.agent, planned.repeat, self.spec.world_key(salt))
        self.calls: list[Call] = []
        """The calls made for the present decision, before a resume too."""
        self.misreadings = 0
        """Likewise, the answers to it that could not be read."""
        self.launches: list[Launch] = []
        self.latest_calls: deque[Call] = deque(maxlen=STEADY_CALLS)
        self._scorer = Scorer(planned.spec, rules, salt)
        self._observation: Observation | None = None
        self._salt = salt
        self._seasons_written, self._ended, self._paid = 0, False, card.is_paid
        self._writer = JournalWriter(path)
        try:
            self._open(
                path,
                Header(
                    package_version=version("pitch2board"),
                    started=_now(),
                    episode=planned,
                    agent_fingerprint=card.fingerprint,
                    salt_hash=salt_hash(salt),
                    rules_fingerprint=rules.fingerprint,
                ),
            )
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
            self._writer.close()

    @property
    def done(self) -> bool:
        return self._scorer.episode.done

    @property
    def simulation(self) -> Simulation:
        """For the built-in scripts alone."""
        return self._scorer.episode.simulation

    @property
    def decisions(self) -> list[Decision]:
        return self._scorer.decisions

    @property
    def results(self) -> list[SeasonResult]:
        return self._scorer.episode.results

    @property
    def observation(self) -> Observation:
        if self._observation is None:
            self._observation = self._scorer.episode.observe()
        return self._observation

    def record(self, charge: Call | Fault | Launch) -> None:
        self._write(charge.model_copy(update=self._moment() | {"time": _now()}))

    def misread(self, reason: str, answer: str | None = None) -> bool:
        """Count an answer that holds no action. True if there is a try left."""
        if answer is not None:
            answer = answer[:_LONGEST_QUOTE].encode(errors="replace").decode()
        reason = reason.encode(errors="replace").decode()
        self._write(Malformed(**self._moment(), reason=reason, answer=answer))
        return self.misreadings < TRIES

    def refusal_of(self, action: Action) -> str | None:
        return self._scorer.episode.refusal_of(action)

    def past_observations(self) -> Iterator[Observation]:
        """What was shown at each decision so far, by playing them again."""
        episode = Episode(**self.spec.model_dump(), rules=self.rules, salt=self._salt)
        for line in list(self.decisions):
            yield episode.observe()
            episode.play(action_of(line))

    def submit(self, action: Action | None, notebook: str | None = None) -> Decision:
        """Play one decision. `None` records it as unreadable."""
        line = self._scorer.decide(action)
        line.notebook, self._observation = notebook, None
        self._write(line)
        self._write_seasons()
        return line

    def end_if_done(self) -> None:
        """Not at the last decision, since an agent CLI reports its usage after that."""
        if self.done and not self._ended:
            self._write(End(digest=self._scorer.episode.digest))

    def _moment(self) -> dict[str, Any]:
        season = min(self._scorer.episode.simulation.seasons_finished + 1, self.spec.seasons)
        return {"step": len(self.decisions), "season": season}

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
        if self.misreadings >= TRIES and not self.calls:
            self.submit(None)

    def _write_seasons(self) -> None:
        for line in self._scorer.seasons_after(self._seasons_written):
            self._write(line)

    def _write(self, line: Line) -> None:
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
        elif isinstance(line, Decision):
            self.calls, self.misreadings = [], 0
        self.misreadings += isinstance(line, Malformed)
        self._seasons_written += isinstance(line, Season)
        self._ended |= isinstance(line, End)
