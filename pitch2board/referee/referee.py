"""The referee replays the journal on opening, then takes each answer and writes it down."""

import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Self

from pitch2board.game.actions import Action
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.journal.episodes import JournalWriter, read_lines
from pitch2board.journal.lines import Call, Decision, End, Header, Line, Reply, Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.scorer import Scorer
from pitch2board.referee.supervisor import Supervisor
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import key_of

# An answer that cannot be read gets one free second try, under every scaffold.
TRIES = 2


class Referee:
    """Use it in a `with` block, which releases the journal."""

    def __init__(
        self,
        path: Path,
        planned: PlannedEpisode,
        agent_fingerprint: str,
        rules: Rules,
        salt: str,
        supervisor: Supervisor | None = None,
    ) -> None:
        self.spec, self.rules = planned.spec, rules
        self.supervisor = supervisor or Supervisor()
        self.agent_seed = key_of("agent", planned.agent, planned.repeat, self.spec.world_key(salt))
        self.calls: list[Call] = []
        """The calls made for the present decision, before a resume too."""
        self._scorer = Scorer(planned.spec, rules, salt)
        self._observation: Observation | None = None
        self._seasons_written = 0
        self._writer = JournalWriter(path)
        try:
            self._open(path, planned, agent_fingerprint)
        except BaseException:
            self._writer.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()

    @property
    def done(self) -> bool:
        return self._scorer.episode.done

    @property
    def privileged_episode(self) -> Episode:
        """For the oracle alone."""
        return self._scorer.episode

    @property
    def decisions(self) -> list[Decision]:
        return self._scorer.decisions

    @property
    def observation(self) -> Observation:
        if self._observation is None:
            self._observation = self._scorer.episode.observe()
        return self._observation

    def record_call(self, reply: Reply) -> Call:
        call = Call(**dict(reply), step=len(self.decisions), season=self.observation.season)
        self._write(call)
        self.calls.append(call)
        return call

    def submit(self, action: Action | None) -> Decision:
        """Play one decision. `None` records it as unreadable."""
        line = self._scorer.decide(action)
        self._observation, self.calls = None, []
        self._write(line)
        self._write_closing_lines()
        return line

    def _open(self, path: Path, planned: PlannedEpisode, agent_fingerprint: str) -> None:
        lines = read_lines(path)
        if not lines:
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            header = Header(
                package_version=version("pitch2board"),
                started=now,
                episode=planned,
                agent_fingerprint=agent_fingerprint,
            )
            self._write(header)
        for line in lines:
            if isinstance(line, Header):
                if (line.episode, line.agent_fingerprint) != (planned, agent_fingerprint):
                    raise InputError(f"{path} was written for another agent or episode")
            elif isinstance(line, Call):
                self.calls.append(line)
            elif isinstance(line, Decision):
                self.calls = []
                if not self._scorer.restore(line):
                    raise InputError(
                        f"{path} does not replay at decision {line.step}: "
                        "it has been edited, or was written by another version of the game"
                    )
            elif isinstance(line, Season):
                self._seasons_written += 1
        if not (lines and isinstance(lines[-1], End)):
            self._write_closing_lines()

    def _write_closing_lines(self) -> None:
        for line in self._scorer.closing_lines(self._seasons_written):
            self._write(line)
            self._seasons_written += isinstance(line, Season)

    def _write(self, line: Line) -> None:
        self._writer.append(line)
        self.supervisor.saw(line)
