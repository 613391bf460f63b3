"""What happened between an arena's agents: their matches, and the players they competed for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from pitch2board.analysis.cells import mean_of, setting_of
from pitch2board.analysis.reading import stamp_of
from pitch2board.analysis.runs import SETTING, WORLD, Row, Runs, episode_fields
from pitch2board.inputs import InputError
from pitch2board.journal.leagues import PlannedLeague, is_over, read_turns
from pitch2board.journal.lines import Turn
from pitch2board.journal.manifest import PlannedEpisode


@dataclass(frozen=True)
class LeagueRecord:
    planned: PlannedLeague
    episodes: list[PlannedEpisode]
    agents: list[str]
    """The name of each seat's agent."""
    turns: list[Turn]
    """The turns in which seats met, competed for a player, or finished a season."""

    @property
    def finished(self) -> bool:
        return is_over(self.turns, self.planned.spec)

    @property
    def fields(self) -> Row:
        return {name: episode_fields(self.episodes[0])[name] for name in (*SETTING, *WORLD)}


def leagues(runs: Runs) -> list[LeagueRecord]:
    """Return the leagues in which the runs' episodes were played. A solo run has none."""
    if (arena := runs.manifest.arena) is None:
        return []
    folders = {PlannedLeague.of(e, arena): path.parents[1] for e, path in runs.journals.items()}
    records = []
    for league, folder in folders.items():
        path, seats = league.journal_in(folder), league.episodes
        turns = _notable_turns(path, stamp_of(path))
        records.append(LeagueRecord(league, seats, list(map(runs.name_of, seats)), turns))
    return records


@lru_cache(maxsize=4096)
def _notable_turns(path: Path, stamp: object) -> list[Turn]:
    """Return a league's notable turns, or none if its journal is damaged, which a report says."""
    try:
        turns = read_turns(path)
    except InputError:
        return []
    notable = (turn for turn in turns if turn.meetings or turn.contests or turn.table)
    return [turn.model_copy(update={"actions": {}}) for turn in notable]


def match_scores(runs: Runs) -> dict[str, dict[str, float]]:
    """Return the luck-free score of each match by its date, for each of the episodes' ids."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for episode, own in zip(runs.seasons["episode"], runs.seasons["match_scores"], strict=True):
        scores[episode] |= own
    return scores


def expected_points(runs: Runs, score: float, division: int) -> float:
    """Convert a match's luck-free score to league points, which no division weights down."""
    weight = runs.manifest.rules["league"]["second_division_weight"] if division == 2 else 1.0
    return score / weight if weight else float("nan")


def _counted(runs: Runs) -> Iterator[tuple[LeagueRecord, set[int]]]:
    """Yield each of the agents' finished leagues, with the seats that a report counts."""
    rows = runs.seasons
    counted = set(rows.loc[rows["finished"] & rows["counted"], "episode"])
    for league in leagues(runs):
        if league.planned.play is not None and league.finished:
            yield league, {n for n, seat in enumerate(league.episodes) if seat.id in counted}


def unread_leagues(runs: Runs) -> int:
    """Return how many leagues have finished seats, but a missing or damaged journal of turns."""
    if not runs.manifest.arena:
        return 0
    done = set(runs.seasons.loc[runs.seasons["finished"], "episode"])
    return sum(not x.finished and any(e.id in done for e in x.episodes) for x in leagues(runs))


def head_to_head(runs: Runs) -> list[Row]:
    """Return each agent's results against each other agent, for each setting of an arena.

    `points` and `expected_points` are league points a match, the second with luck removed. Their
    intervals are over worlds. Matches between two seats of one agent are left out.
    """
    if not runs.manifest.arena:
        return []
    scores, matches = match_scores(runs), []
    for league, seats in _counted(runs):
        fields, ids = league.fields, [episode.id for episode in league.episodes]
        for date, met in ((turn.date, met) for turn in league.turns for met in turn.meetings):
            for (own, other), (scored, let_in) in (
                (met.seats, met.goals),
                (met.seats[::-1], met.goals[::-1]),
            ):
                if own in seats and league.agents[own] != league.agents[other]:
                    score = scores[ids[own]][date]
                    matches.append(
                        fields
                        | {"agent": league.agents[own], "opponent": league.agents[other]}
                        | {
                            "won": scored > let_in,
                            "drawn": scored == let_in,
                            "lost": scored < let_in,
                        }
                        | {"goals_for": scored, "goals_against": let_in}
                        | {"expected_points": expected_points(runs, score, met.division)}
                    )
    if not matches:
        return []
    table, keys = pd.DataFrame(matches), ["agent", "opponent", *SETTING]
    table["points"] = 3 * table["won"] + table["drawn"]
    rows = [
        own[keys].iloc[:1].to_dict("records")[0]
        | {"matches": len(own)}
        | {x: int(own[x].sum()) for x in ("won", "drawn", "lost", "goals_for", "goals_against")}
        | {x: mean_of(own.groupby(WORLD)[x].mean().dropna()) for x in ("points", "expected_points")}
        for _, own in table.groupby(keys, dropna=False)
    ]
    return sorted(rows, key=setting_of)  # type: ignore[arg-type]


def contests(runs: Runs) -> list[Row]:
    """Count, for each agent and setting of an arena, the players whom several seats wanted.

    `signed` are those whom the agent got. It was `outbid` for others in the turn of their signing,
    or was `too_late` for them: it had scouted them or bid before, but did not bid then.
    `players` has the names under each of the three.
    """
    names: dict[tuple[object, ...], dict[str, list[str]]] = defaultdict(
        lambda: {part: [] for part in ("signed", "outbid", "too_late")}
    )
    for league, seats in _counted(runs):
        setting = tuple(league.fields[name] for name in SETTING)
        for contest in (contest for turn in league.turns for contest in turn.contests):
            parts = {
                "signed": [contest.seat],
                "outbid": list(contest.outbid),
                "too_late": contest.following,
            }
            for part, own in parts.items():
                for seat in seats.intersection(own):
                    names[league.agents[seat], *setting][part].append(contest.player_name)
    rows = [
        dict(zip(("agent", *SETTING), key, strict=True))
        | {part: len(players) for part, players in own.items()}
        | {"players": own}
        for key, own in names.items()
    ]
    return sorted(rows, key=lambda row: (setting_of(row), row["agent"]))
