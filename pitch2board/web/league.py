"""The rows of the viewer's page for one league of an arena."""

from pitch2board.analysis.leagues import LeagueRecord, expected_points, match_scores
from pitch2board.analysis.runs import Row, Runs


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
