"""Replays an episode to collect its matches, deals, league tables and points for the viewer."""

import copy
from dataclasses import dataclass, field
from itertools import accumulate

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import MATCH_KINDS, is_relegated
from pitch2board.engine.football import ROUNDS
from pitch2board.engine.results import points_for
from pitch2board.game.editions import consequence_of
from pitch2board.game.episode import Episode
from pitch2board.game.messages import FOR_PEOPLE, effect_text
from pitch2board.game.observation import MatchResult, TableEntry
from pitch2board.jit.records import as_array
from pitch2board.journal.lines import Decision, Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Value, read_values
from pitch2board.referee.scorer import Scorer, action_of
from pitch2board.review.stored import StoredRun, replayed


@dataclass
class Event:
    """A decision that made a deal, or that a match followed, or both."""

    decision: Decision
    value: Value | None
    deal: str | None = None
    expected: float = 0.0
    """The luck-free score that the match earned, in points."""
    result: MatchResult | None = None

    @property
    def points(self) -> int:
        return points_for(self.result.goals_for, self.result.goals_against) if self.result else 0


@dataclass
class Chapter:
    """The matches, deals and league table of one season of an episode."""

    events: list[Event] = field(default_factory=list)
    table: list[TableEntry] = field(default_factory=list)
    """The league table after the last match played."""
    relegated: bool = False
    end: Season | None = None


@dataclass
class Story:
    team: str
    chapters: list[Chapter]
    priced: bool = True

    @property
    def matches(self) -> list[Event]:
        return [event for chapter in self.chapters for event in chapter.events if event.result]


def story_of(stored: StoredRun, planned: PlannedEpisode) -> Story:
    journal = stored.journal(planned)
    if journal.damage:
        raise InputError(journal.damage)
    values = read_values(stored.folder.journal_of(planned), journal)
    scorer = stored.scorer(planned)
    story = Story(
        scorer.episode.observe().team_name, [Chapter() for _ in range(planned.spec.seasons)]
    )
    story.priced = not values or values.priced
    last: tuple[Decision, Value | None] | None = None
    for line in replayed(scorer, journal):
        _note(story, scorer, last)
        last = line, values.decisions[line.step] if values else None
        chapter = story.chapters[line.season - 1]
        is_last = chapter.table and chapter.table[0].played == ROUNDS - 1
        if line.kind in MATCH_KINDS and is_last and not planned.spec.seats:
            chapter.table = _final_table(scorer.episode, line) or chapter.table
    _note(story, scorer, last)
    for end in (line for line in journal.lines if isinstance(line, Season)):
        chapter = story.chapters[end.season - 1]
        chapter.end = end
        chapter.relegated = is_relegated(end.division, end.position, stored.rules.league.promoted)
    return story


def _note(story: Story, scorer: Scorer, last: tuple[Decision, Value | None] | None) -> None:
    """Add to `story` the deal or match that came of `last`, the decision just replayed.

    `last` is the decision and its value. If it is None, nothing is added.
    """
    if last is None:
        return
    (line, value), episode = last, scorer.episode
    chapter = story.chapters[line.season - 1]
    change = consequence_of(verdict := episode.simulation.verdict)
    deal = effect_text(verdict, FOR_PEOPLE) if change and change.lasts else None
    if deal or line.kind == "matchday":
        chapter.events.append(Event(line, value, deal))
    if line.kind in MATCH_KINDS:
        chapter.events[-1].expected += line.expected_score
        if (seen := episode.observe()).live_match is None:
            chapter.events[-1].result = seen.recent_results[0]
            if not (chapter.table and chapter.table[0].played == ROUNDS):
                chapter.table = seen.table


def _final_table(episode: Episode, line: Decision) -> list[TableEntry] | None:
    """Return the table after `line`, if that decision ends the season's last match.

    The next decision may be in a new season, so a copy is played whose horizon is this season.
    """
    twin = copy.deepcopy(episode)
    as_array(twin.simulation.games)["seat"]["seasons"] = line.season
    twin.play(action_of(line, episode.edition.action))
    seen = twin.observe()
    return None if seen.live_match else seen.table


def leads(own: Story, reference: Story) -> dict[str, list[float]]:
    """Return the agent's cumulative lead over the reference, in luck-free score and league points.

    Each series starts at 0, and has one more entry for each match that both have played.
    """
    pairs = list(zip(own.matches, reference.matches, strict=False))
    return {
        "luck-free score": [0.0, *accumulate(a.expected - b.expected for a, b in pairs)],
        "league points": [0.0, *accumulate(float(a.points - b.points) for a, b in pairs)],
    }
