"""Playing an episode and building the journal line for each decision, without any file access."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

from pitch2board.game.actions import CONTINUE, Action, to_action, to_command
from pitch2board.game.agent import reference
from pitch2board.game.campaign import DRILLS
from pitch2board.game.campaign.foresight import verdict_on
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import Appraisal
from pitch2board.journal.lines import Decision, Ruling, Season
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec, fingerprint
from pitch2board.vocabulary import ObservationFormat

_SEAL_DIGITS = 8


class LocalGame:
    """An episode that is played in this process, with the journal line of each decision so far."""

    history_form: ObservationFormat | None = None
    """If set, a replay keeps each past observation in this format, for the `history` scaffold."""

    def __init__(self, episode: Episode, salt: str) -> None:
        self.episode, self._salt = episode, salt
        self.spec, self.rules = episode.spec, episode.rules
        self.decisions: list[Decision] = []

    @classmethod
    def of(cls, spec: EpisodeSpec, rules: Rules, salt: str) -> Self:
        return cls(Episode(**spec.model_dump(), rules=rules, salt=salt), salt)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copy the episode, but share the past decision lines, which never change."""
        twin = copy.copy(self)
        twin.episode, twin.decisions = copy.deepcopy(self.episode, memo), list(self.decisions)
        return twin

    @property
    def done(self) -> bool:
        return self.episode.done

    @property
    def steps(self) -> int:
        return self.episode.simulation.steps

    @property
    def seasons_finished(self) -> int:
        return self.episode.simulation.seasons_finished

    @property
    def digest(self) -> str:
        return self.episode.digest

    def observe(self) -> Observation:
        return self.episode.observe()

    def decide(self, action: Action | None) -> Decision:
        """Play `action` (None for an unreadable answer), and store and return its log entry.

        The entry includes the expected league points gained over a baseline. That is the scripted
        policy `greedy`'s action on a matchday, and doing nothing at any other decision.
        """
        simulation, baseline, drill = self.episode.simulation, CONTINUE, None
        if simulation.on_matchday:
            model, usual = self.episode.edition.action, reference(simulation)
            if drill := verdict_on(simulation, to_command(model.of(action or CONTINUE))):
                # One match cannot judge a drill, which may be meant for a later one.
                usual[0].drill = DRILLS.index(drill.name) + 1
            baseline = to_action(usual, model)
        line = self._keep(action, *self.episode.play(action, baseline))
        line.drill = drill
        return line

    def _keep(self, action: Action | None, ruling: Ruling, appraisal: Appraisal) -> Decision:
        given = action.as_dict() if action else None
        line = Decision(
            **dict(ruling),
            action=given,
            seal=self._seal(given),
            expected_score=appraisal.expected_score,
            edge=appraisal.edge,
        )
        self.decisions.append(line)
        return line

    def restore(self, line: Decision) -> bool:
        """Replay a stored decision without rescoring it. Return whether it matches the journal."""
        if self.episode.done or line.seal != self._seal(line.action):
            return False
        ruling, _ = self.episode.play(self.episode.edition.action.stored(line.action))
        self.decisions.append(line)
        return ruling.outcome == line.outcome and ruling.digest == line.digest

    def seasons_after(self, count: int) -> list[Season]:
        """Return a journal line for each finished season after the first `count`."""
        if self.episode.simulation.seasons_finished <= count:
            return []
        lines = []
        for result in self.episode.results[count:]:
            own = [line for line in self.decisions if line.season == result.season]
            # Not `sum`, whose rounding changed in Python 3.12.
            expected = math.fsum(line.expected_score for line in own)
            edge = math.fsum(line.edge for line in own)
            seats = self.episode.simulation.seats
            more = self.episode.edition.season_fields(seats, result.season)
            more["released"] = seats[0].records[result.season - 1].released
            lines.append(
                Season(**dict(result), expected_score=expected, matchday_edge=edge, **more)
            )
        return lines

    def shown_before(self) -> Iterator[Observation]:
        """Yield the observation shown at each past decision, by replaying the episode.

        Yields nothing if the log is incomplete because a caller stepped the episode directly.
        """
        if self.decisions and len(self.decisions) == self.steps:
            episode = self._afresh().episode
            for line in self.decisions:
                yield episode.observe()
                episode.play(episode.edition.action.stored(line.action))

    def back_at(self, step: int) -> "LocalGame":
        """Return a new game that has replayed only the first `step` decisions."""
        twin = self._afresh()
        for line in self.decisions[:step]:
            twin.restore(line)
        return twin

    def _afresh(self) -> "LocalGame":
        return LocalGame.of(self.episode.spec, self.episode.rules, self._salt)

    def _seal(self, action: object) -> str:
        return fingerprint(self.decisions[-1].seal if self.decisions else "", action)[:_SEAL_DIGITS]
