"""What `fog` adds to the terminal's screens."""

from rich.console import Group, RenderableType
from rich.text import Text

from pitch2board.basics.vocabulary import PlayStyle
from pitch2board.game.fog import FogObservation, MatchReport
from pitch2board.terminal.numbering import Numbering, in_order
from pitch2board.terminal.screens import full_time, money, table
from pitch2board.text import fog_tables


def match_report(seen: FogObservation, report: MatchReport) -> RenderableType:
    names = {player.id: player.name for player in seen.squad}
    ratings = (
        f"{names[row.player_id]} {row.rating} ({row.rating - row.ovr:+d})"
        for row in report.ratings
        if row.player_id in names
    )
    lines = [
        f"Shots {report.shots_for}-{report.shots_against}; expected goals "
        f"{report.expected_goals_for}-{report.expected_goals_against}",
        *report.scorers,
        fog_tables.reading(report),
        f"Ratings (less ovr): {', '.join(ratings)}",
    ]
    return full_time(seen.team_name, report, lines)


def notices(seen: FogObservation) -> RenderableType:
    rows = ((n.notice_id, n.advice, n.player_name, n.date, n.days or "today") for n in seen.notices)
    return (
        table("Notices", "Id Advice Name Match Days", rows) if seen.notices else Text("No notices.")
    )


def records(seen: FogObservation, numbers: Numbering) -> RenderableType:
    if seen.records is None:
        return Text("The club keeps no records: each reading is shown once, so take notes.")
    columns, known = fog_tables.known_of_players(seen)
    players = (
        (numbers.squad[p.id], p.name, p.position, p.ovr, *known[p.id]) for p in in_order(seen)
    )
    styles = {
        "Our true edge over each of theirs": fog_tables.true_rows(seen),
        "Mean reading (how many) against each of theirs": fog_tables.pairing_rows(seen),
    }
    return Group(
        table("Players", "# Name Pos Ovr" + columns.title(), players),
        *(
            table(title, " ".join(["Style", *PlayStyle]), rows)
            for title, rows in styles.items()
            if rows
        ),
    )


def scouted(seen: FogObservation, numbers: Numbering) -> RenderableType:
    rows = (
        (numbers.market[r.player_id], r.player_name, r.reported_ovr, *r.attributes.values())
        for r in seen.scout_reports
    )
    return table("Scouted", "# Name Ovr Pac Sta Pas Dri Sho Def Hea Gk", rows)


def facilities(seen: FogObservation) -> RenderableType:
    rows = (
        (f.facility, f.level, f.days_left or "", money(f.cost), money(f.upkeep))
        for f in seen.facilities
    )
    return table("Facilities", "Name Level Days Cost Upkeep", rows)
