"""Replays an episode for the viewer, and collects its matches, deals and league tables."""

import copy
from dataclasses import dataclass, field
from itertools import accumulate

from pitch2board.game.editions import consequence_of
from pitch2board.game.episode import Episode
from pitch2board.game.messages import FOR_PEOPLE, effect_text
from pitch2board.game.observation import MatchResult, TableEntry
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Decision, Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Value, read_values
from pitch2board.runs.review.stored import StoredRun
from pitch2board.runs.review.telling import told
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.engine.results import points_for
from pitch2board.sim.jit.records import as_array
from pitch2board.vocabulary import MATCH_KINDS, is_relegated


@dataclass
class Event:
    """A decision that made a deal, changed a match in play or failed, or that a match followed."""

    decision: Decision
    value: Value | None
    deed: str | None = None
    """What it did, in a sentence, unless it only set a plan."""
    expected: float = 0.0
    """The match's expected points: the mean over replays with other random draws."""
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
    """What happened in one episode, season by season."""

    team: str
    chapters: list[Chapter]
    priced: bool
    """Whether the points estimated for a transfer include the money spent or earned."""

    @property
    def matches(self) -> list[Event]:
        return [event for chapter in self.chapters for event in chapter.events if event.result]


def story_of(stored: StoredRun, planned: PlannedEpisode) -> Story:
    journal = stored.journal(planned)
    if journal.damage:
        raise InputError(journal.damage)
    values = read_values(stored.folder.journal_of(planned), journal)
    game = stored.game(planned)
    chapters = [Chapter() for _ in range(planned.spec.seasons)]
    story = Story(game.episode.observe().team_name, chapters, not values or values.priced)
    for line in journal.decisions:
        chapter = chapters[line.season - 1]
        is_last = chapter.table and chapter.table[0].played == ROUNDS - 1
        if line.kind in MATCH_KINDS and is_last and not planned.spec.seats:
            chapter.table = _final_table(game.episode, line) or chapter.table
        action = game.episode.edition.action.stored(line.action)
        is_a_change = line.kind == "in_match"
        change = told(game.episode, action) if is_a_change and line.outcome == "acted" else None
        if not game.restore(line):
            raise InputError(f"decision {line.step} does not replay; p2b verify says why")
        value = values.decisions[line.step] if values else None
        _note(chapter, game.episode, Event(line, value, change))
    for end in (line for line in journal.lines if isinstance(line, Season)):
        chapter = chapters[end.season - 1]
        chapter.end = end
        chapter.relegated = is_relegated(end.division, end.position, stored.rules.league.promoted)
    return story


def _note(chapter: Chapter, episode: Episode, event: Event) -> None:
    """Add the decision just replayed to a season's events, if it is one, and any match's result."""
    line, change = event.decision, consequence_of(verdict := episode.simulation.verdict)
    if change and change.lasts:
        event.deed = event.deed or effect_text(verdict, FOR_PEOPLE)
    if event.deed or line.kind == "matchday" or line.outcome in ("rejected", "unreadable"):
        chapter.events.append(event)
    if line.kind in MATCH_KINDS:
        match = next(x for x in reversed(chapter.events) if x.decision.kind == "matchday")
        match.expected += line.expected_score
        if (seen := episode.observe()).live_match is None:
            match.result = seen.recent_results[0]
            if not (chapter.table and chapter.table[0].played == ROUNDS):
                chapter.table = seen.table


def _final_table(episode: Episode, line: Decision) -> list[TableEntry] | None:
    """Return the final league table if the decision `line` ends the season's last match.

    Playing it could start a new season and reset the table, so it is played on a copy of the game.
    """
    twin = copy.deepcopy(episode)
    as_array(twin.simulation.games)["seat"]["seasons"] = line.season
    twin.play(episode.edition.action.stored(line.action))
    seen = twin.observe()
    return None if seen.live_match else seen.table


def timeline(chapters: list[Chapter]) -> list[tuple[str, list[list[Event]]]]:
    """Return each date of one season on which anything happened, with each chapter's events."""
    dates = sorted({event.decision.date for chapter in chapters for event in chapter.events})
    return [
        (date, [[x for x in chapter.events if x.decision.date == date] for chapter in chapters])
        for date in dates
    ]


def leads(own: Story, reference: Story) -> dict[str, list[float]]:
    """Return the agent's running lead over the baseline policy, in expected and in actual points.

    Each series starts at 0, and has one more entry for each match that both have played.
    """
    pairs = list(zip(own.matches, reference.matches, strict=False))
    return {
        "luck-free score": [0.0, *accumulate(a.expected - b.expected for a, b in pairs)],
        "league points": [0.0, *accumulate(float(a.points - b.points) for a, b in pairs)],
    }
