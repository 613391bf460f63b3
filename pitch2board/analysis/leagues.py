"""Results between agents that shared a league: their matches, and the players they competed for."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

import pandas as pd

from pitch2board.analysis.cells import mean_of, setting_of
from pitch2board.analysis.runs import SETTING, WORLD, Row, Runs, episode_fields, remembered
from pitch2board.inputs import InputError
from pitch2board.journal.leagues import PlannedLeague, is_over, read_turns
from pitch2board.journal.lines import Turn


@dataclass(frozen=True)
class LeagueRecord:
    """What happened in one league in which several agents each ran a club (called a seat)."""

    planned: PlannedLeague
    ids: list[str]
    """The id of each seat's episode."""
    agents: list[str]
    """The name of each seat's agent."""
    turns: list[Turn]
    """The turns in which seats met, competed for a player, or finished a season."""

    @property
    def finished(self) -> bool:
        return is_over(self.turns, self.planned.spec)


@remembered
def leagues(runs: Runs) -> dict[str, LeagueRecord]:
    """Return the runs' multi-agent leagues, by id. Runs in which agents played alone have none."""
    if (arena := runs.manifest.arena) is None:
        return {}
    folders = {PlannedLeague.of(e, arena): path.parents[1] for e, path in runs.journals.items()}
    records = {}
    for league, folder in folders.items():
        seats, turns = league.episodes, []
        with suppress(InputError):  # a report says so if the journal is damaged
            turns = read_turns(league.journal_in(folder))
        notable = (turn for turn in turns if turn.meetings or turn.contests or turn.table)
        turns = [turn.model_copy(update={"actions": {}}) for turn in notable]
        ids, agents = [seat.id for seat in seats], list(map(runs.name_of, seats))
        records[league.id] = LeagueRecord(league, ids, agents, turns)
    return records


@remembered
def _match_scores(runs: Runs) -> dict[str, dict[str, float]]:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for episode, own in zip(runs.seasons["episode"], runs.seasons["match_scores"], strict=True):
        scores[episode] |= own
    return scores


def expected_points(runs: Runs, episode_id: str, date: str, division: int) -> float:
    """Return the mean league points that the club's match on `date` gives over replays, or NaN.

    The benchmark's score discounts second-division points, and this undoes that discount.
    """
    weight = runs.manifest.rules["league"]["second_division_weight"] if division == 2 else 1.0
    return _match_scores(runs)[episode_id].get(date, math.nan) / weight if weight else math.nan


def _counted(runs: Runs) -> Iterator[tuple[LeagueRecord, Row, set[int]]]:
    """Yield each finished league (not the baseline's), its options and the clubs to score."""
    counted = set(runs.seasons.loc[runs.seasons["finished"] & runs.seasons["counted"], "episode"])
    for league in leagues(runs).values():
        if league.planned.play is not None and league.finished:
            seats = {seat for seat, name in enumerate(league.ids) if name in counted}
            yield league, episode_fields(league.planned.episodes[0]), seats


def unread_leagues(runs: Runs) -> int:
    """Count the multi-agent leagues that have finished episodes but a missing or corrupt log."""
    done = set(runs.seasons.loc[runs.seasons["finished"], "episode"])
    return sum(not x.finished and not done.isdisjoint(x.ids) for x in leagues(runs).values())


def head_to_head(runs: Runs) -> list[Row]:
    """Return each agent's match record against each rival in its leagues, by game configuration.

    `points` and `expected_points` are league points a match, the second with luck averaged out.
    Their CIs take each world as a sample. Matches between two clubs of one agent are left out.
    """
    matches, runs = [], runs.remembering()
    for league, fields, seats in _counted(runs):
        for date, met in ((turn.date, met) for turn in league.turns for met in turn.meetings):
            sides = zip(met.seats, met.goals, strict=True)
            for (own, scored), (other, let_in) in permutations(sides):
                if own in seats and league.agents[own] != league.agents[other]:
                    points = expected_points(runs, league.ids[own], date, met.division)
                    matches.append(
                        fields
                        | {"agent": league.agents[own], "opponent": league.agents[other]}
                        | {"goals_for": scored, "goals_against": let_in, "expected_points": points}
                    )
    if not matches:
        return []
    table, keys = pd.DataFrame(matches), ["agent", "opponent", *SETTING]
    lead = table["goals_for"] - table["goals_against"]
    table = table.assign(won=lead > 0, drawn=lead == 0, lost=lead < 0)
    table["points"] = 3 * table["won"] + table["drawn"]
    rows = [
        own[keys].iloc[:1].to_dict("records")[0]
        | {"matches": len(own)}
        | {x: int(own[x].sum()) for x in ("won", "drawn", "lost", "goals_for", "goals_against")}
        | {x: mean_of(own.groupby(WORLD)[x].mean().dropna()) for x in ("points", "expected_points")}
        for _, own in table.groupby(keys, dropna=False)
    ]
    return sorted(rows, key=setting_of)  # type: ignore[arg-type]


def winners(runs: Runs) -> list[Row]:
    """Count each agent's seasons as its league's `highest` seat, and the `titles` that it won."""
    found: dict[tuple[object, ...], Row] = {}
    for league, fields, seats in _counted(runs):
        for table in (turn.table for turn in league.turns if turn.table):
            places = [(x.division, x.position, x.seat) for x in table if x.seat in seats]
            for rank, (division, position, seat) in enumerate(sorted(places)):
                key = {"agent": league.agents[seat or 0]} | {name: fields[name] for name in SETTING}
                row = found.setdefault(tuple(key.values()), key | {"highest": 0, "titles": 0})
                row["highest"] += rank == 0
                row["titles"] += (division, position) == (1, 1)
    return sorted(found.values(), key=lambda row: (setting_of(row), -row["highest"]))


def contested_players(runs: Runs) -> list[Row]:
    """Return each player whom one seat signed and another wanted, the dearest first."""
    rows = [
        {"player": x.player_name, "fee": x.fee, "agent": league.agents[x.seat], "league": league}
        | {"rivals": sorted({league.agents[seat] for seat in (*x.outbid, *x.following)})}
        for league, _, _ in _counted(runs)
        for turn in league.turns
        for x in turn.contests
    ]
    return sorted(rows, key=lambda row: -row["fee"])


def contests(runs: Runs) -> list[Row]:
    """Count how often each agent won or lost a player whom a rival agent also wanted to sign.

    It either `signed` him, was `outbid` in the turn when he signed, or was `too_late`: it had
    scouted him or bid earlier, but did not bid then. `players` lists the names for each outcome.
    There is a row per agent and game configuration.
    """
    parts = ("signed", "outbid", "too_late")
    names: dict[tuple[object, ...], Row] = defaultdict(lambda: {part: [] for part in parts})
    for league, fields, seats in _counted(runs):
        setting = tuple(fields[name] for name in SETTING)
        for contest in (contest for turn in league.turns for contest in turn.contests):
            sides = [contest.seat], list(contest.outbid), contest.following
            for part, own in zip(parts, sides, strict=True):
                for seat in seats.intersection(own):
                    names[league.agents[seat], *setting][part].append(contest.player_name)
    rows = [
        dict(zip(("agent", *SETTING), key, strict=True))
        | {part: len(players) for part, players in own.items()}
        | {"players": own}
        for key, own in names.items()
    ]
    return sorted(rows, key=lambda row: (setting_of(row), row["agent"]))
