"""An episode that gives the journal's lines for each decision. It touches no file."""

from pitch2board.game.actions import CONTINUE, Action, to_action
from pitch2board.game.episode import Episode
from pitch2board.journal.lines import Decision, End, Season
from pitch2board.policies.scripts import reference
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


class Scorer:
    def __init__(self, spec: EpisodeSpec, rules: Rules, salt: str) -> None:
        self.episode = Episode(**spec.model_dump(), rules=rules, salt=salt)
        self.decisions: list[Decision] = []

    def decide(self, action: Action | None) -> Decision:
        """Play a decision, and measure it against the reference. `None` is unreadable."""
        on_matchday = self.episode.simulation.on_matchday
        baseline = to_action(reference(self.episode.simulation)) if on_matchday else CONTINUE
        ruling, appraisal = self.episode.play(action, baseline)
        line = Decision(
            **dict(ruling),
            action=action.as_dict() if action else None,
            expected_score=appraisal.expected_score,
            edge=appraisal.edge,
        )
        self.decisions.append(line)
        return line

    def restore(self, line: Decision) -> bool:
        """Replay a stored decision without measuring it again. False if it comes out otherwise."""
        if self.episode.done:
            return False
        ruling, _ = self.episode.play(action_of(line))
        self.decisions.append(line)
        return (ruling.step, ruling.outcome, ruling.digest) == (
            line.step,
            line.outcome,
            line.digest,
        )

    def closing_lines(self, seasons_written: int) -> list[Season | End]:
        """The seasons that have finished beyond those written, and the end if it has come."""
        lines: list[Season | End] = []
        if self.episode.simulation.seasons_finished > seasons_written:
            for result in self.episode.results[seasons_written:]:
                own = [line for line in self.decisions if line.season == result.season]
                expected = sum(line.expected_score for line in own)
                edge = sum(line.edge for line in own)
                lines.append(Season(**dict(result), expected_score=expected, matchday_edge=edge))
        if self.episode.done:
            lines.append(End(digest=self.episode.digest))
        return lines


def action_of(line: Decision) -> Action | None:
    return None if line.action is None else Action.model_validate(line.action)
