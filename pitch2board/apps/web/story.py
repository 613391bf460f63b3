"""What the viewer tells of an episode or a league: its matches, deals, tables and points."""

import copy
from dataclasses import dataclass, field
from itertools import accumulate

from pitch2board.analysis.leagues import LeagueRecord, expected_points, match_scores
from pitch2board.analysis.runs import Row, Runs
from pitch2board.game.editions import consequence_of
from pitch2board.game.episode import Episode
from pitch2board.game.messages import FOR_PEOPLE, effect_text
from pitch2board.game.observation import MatchResult, TableEntry
from pitch2board.game.referee.local_game import LocalGame, action_of
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Decision, Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Value, read_values
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.engine.results import points_for
from pitch2board.sim.jit.records import as_array
from pitch2board.vocabulary import MATCH_KINDS, is_relegated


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
    game = stored.game(planned)
    story = Story(
        game.episode.observe().team_name, [Chapter() for _ in range(planned.spec.seasons)]
    )
    story.priced = not values or values.priced
    last: tuple[Decision, Value | None] | None = None
    for line in replayed(game, journal):
        _note(story, game, last)
        last = line, values.decisions[line.step] if values else None
        chapter = story.chapters[line.season - 1]
        is_last = chapter.table and chapter.table[0].played == ROUNDS - 1
        if line.kind in MATCH_KINDS and is_last and not planned.spec.seats:
            chapter.table = _final_table(game.episode, line) or chapter.table
    _note(story, game, last)
    for end in (line for line in journal.lines if isinstance(line, Season)):
        chapter = story.chapters[end.season - 1]
        chapter.end = end
        chapter.relegated = is_relegated(end.division, end.position, stored.rules.league.promoted)
    return story


def _note(story: Story, game: LocalGame, last: tuple[Decision, Value | None] | None) -> None:
    """Add to `story` the deal or match that came of `last`, the decision just replayed.

    `last` is the decision and its value. If it is None, nothing is added.
    """
    if last is None:
        return
    (line, value), episode = last, game.episode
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


def league_page(runs: Runs, league: LeagueRecord) -> Row:
    """Return the league's seats, and each season's table, meetings and contested players."""
    ids, scores = [episode.id for episode in league.episodes], match_scores(runs)
    rows = runs.seasons[runs.seasons["episode"].isin(ids)]
    results = {(row["seat"], row["season"]): row for row in rows.to_dict("records")}
    clubs = dict(zip(rows["seat"], rows["club"].fillna(""), strict=True))
    seats = [
        {"id": name, "agent": agent, "club": clubs.get(seat, "")}
        for seat, (name, agent) in enumerate(zip(ids, league.agents, strict=True))
    ]

    def luck_free(seat: int, date: str, division: int) -> float | None:
        score = scores[ids[seat]].get(date)
        return None if score is None else expected_points(runs, score, division)

    seasons = []
    for season in sorted({turn.season for turn in league.turns}):
        turns = [turn for turn in league.turns if turn.season == season]
        table = [
            (place, results.get((place.seat, season))) for turn in turns for place in turn.table
        ]
        meetings = [
            (turn.date, met, [luck_free(seat, turn.date, met.division) for seat in met.seats])
            for turn in turns
            for met in turn.meetings
        ]
        contests = [(turn.date, contest) for turn in turns for contest in turn.contests]
        seasons.append(
            {"number": season, "table": table, "meetings": meetings, "contests": contests}
        )
    return {"league": league, "seats": seats, "seasons": seasons}
