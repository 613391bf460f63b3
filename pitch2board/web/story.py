"""Replays an episode to collect its matches, deals, league tables and points for the viewer."""

from dataclasses import dataclass, field
from itertools import accumulate

from pitch2board.basics.errors import InputError
from pitch2board.game.editions import consequence_of
from pitch2board.game.messages import FOR_PEOPLE, effect_text
from pitch2board.game.observation import MatchResult, TableEntry
from pitch2board.journal.lines import Decision, Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import read_values
from pitch2board.referee.scorer import Scorer
from pitch2board.review.stored import StoredRun, replayed


@dataclass
class PlayedMatch:
    decision: Decision
    value: float | None
    expected: float = 0.0
    """The luck-free score that the match earned, in points."""
    result: MatchResult | None = None

    @property
    def points(self) -> int:
        margin = self.result.goals_for - self.result.goals_against if self.result else -1
        return 3 if margin > 0 else int(margin == 0)


@dataclass
class Chapter:
    """The matches, deals and league table of one season of an episode."""

    matches: list[PlayedMatch] = field(default_factory=list)
    deals: list[tuple[Decision, float | None, str]] = field(default_factory=list)
    """Each deal's decision, its value, and a sentence on what was done."""
    table: list[TableEntry] = field(default_factory=list)
    """The league table as last shown in this season, which may be before the final match."""
    end: Season | None = None


@dataclass
class Story:
    team: str
    chapters: list[Chapter]

    @property
    def matches(self) -> list[PlayedMatch]:
        return [match for chapter in self.chapters for match in chapter.matches if match.result]


def story_of(stored: StoredRun, planned: PlannedEpisode) -> Story:
    journal = stored.journal(planned)
    if journal.damage:
        raise InputError(journal.damage)
    values = read_values(stored.folder.journal_of(planned), journal)
    scorer = Scorer.of(planned.spec, stored.rules, stored.salt)
    story = Story(
        scorer.episode.observe().team_name, [Chapter() for _ in range(planned.spec.seasons)]
    )
    last: tuple[Decision, float | None] | None = None
    for line in replayed(scorer, journal):
        _note(story, scorer, last)
        last = line, values.decisions[line.step].value if values else None
    _note(story, scorer, last)
    for end in (line for line in journal.lines if isinstance(line, Season)):
        story.chapters[end.season - 1].end = end
    return story


def _note(story: Story, scorer: Scorer, last: tuple[Decision, float | None] | None) -> None:
    """Add to `story` the deal or match that came of `last`, the decision just replayed.

    `last` is the decision and its value. If it is None, nothing is added.
    """
    if last is None:
        return
    (line, value), episode = last, scorer.episode
    chapter = story.chapters[line.season - 1]
    if (change := consequence_of(verdict := episode.simulation.verdict)) and change.lasts:
        chapter.deals.append((line, value, effect_text(verdict, FOR_PEOPLE)))
    if line.kind == "matchday":
        chapter.matches.append(PlayedMatch(line, value))
    if line.kind in ("matchday", "in_match"):
        chapter.matches[-1].expected += line.expected_score
        if (seen := episode.observe()).live_match is None:
            chapter.matches[-1].result = seen.recent_results[0]
            chapter.table = seen.table if seen.season == line.season else chapter.table


def leads(own: Story, reference: Story) -> dict[str, list[float]]:
    """Return the agent's cumulative lead over the reference, in luck-free score and league points.

    Each series starts at 0, and has one more entry for each match that both have played.
    """
    pairs = list(zip(own.matches, reference.matches, strict=False))
    return {
        "luck-free score": [0.0, *accumulate(a.expected - b.expected for a, b in pairs)],
        "league points": [0.0, *accumulate(float(a.points - b.points) for a, b in pairs)],
    }
