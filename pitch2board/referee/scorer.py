"""An episode that gives the journal's lines for each decision. It touches no file."""

import math

from pitch2board.game.actions import CONTINUE, Action, to_action
from pitch2board.game.episode import Episode
from pitch2board.journal.lines import Decision, Season
from pitch2board.policies.scripts import reference
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec, fingerprint

_SEAL_DIGITS = 8


class Scorer:
    def __init__(self, spec: EpisodeSpec, rules: Rules, salt: str) -> None:
        self.episode = Episode(**spec.model_dump(), rules=rules, salt=salt)
        self.decisions: list[Decision] = []

    def decide(self, action: Action | None) -> Decision:
        """Play a decision, and measure it against the reference. `None` is unreadable."""
        baseline = self.reference_action() if self.episode.simulation.on_matchday else CONTINUE
        ruling, appraisal = self.episode.play(action, baseline)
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

    def reference_action(self) -> Action:
        return to_action(reference(self.episode.simulation))

    def restore(self, line: Decision) -> bool:
        """Replay a stored decision without measuring it again. False if it comes out otherwise."""
        if self.episode.done or line.seal != self._seal(line.action):
            return False
        ruling, _ = self.episode.play(action_of(line))
        self.decisions.append(line)
        return ruling.outcome == line.outcome and ruling.digest == line.digest

    def seasons_after(self, count: int) -> list[Season]:
        """The finished seasons beyond the first `count`."""
        if self.episode.simulation.seasons_finished <= count:
            return []
        lines = []
        for result in self.episode.results[count:]:
            own = [line for line in self.decisions if line.season == result.season]
            # Not `sum`, whose rounding changed in Python 3.12.
            expected = math.fsum(line.expected_score for line in own)
            edge = math.fsum(line.edge for line in own)
            lines.append(Season(**dict(result), expected_score=expected, matchday_edge=edge))
        return lines

    def _seal(self, action: object) -> str:
        return fingerprint(self.decisions[-1].seal if self.decisions else "", action)[:_SEAL_DIGITS]


def action_of(line: Decision) -> Action | None:
    return None if line.action is None else Action.model_validate(line.action)
