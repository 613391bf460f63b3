"""The extra text and tables in an observation of the `fog` edition."""

from pitch2board.basics.vocabulary import PlayStyle
from pitch2board.game.fog import FogObservation, MatchReport
from pitch2board.text.additions import Additions, Cells
from pitch2board.text.pipes import table, venue


class FogAdditions(Additions):
    seen: FogObservation

    def after_news(self) -> tuple[str, ...]:
        return _last_match(self.seen.match_report), _notices(self.seen), _styles(self.seen)

    def after_plan(self) -> str:
        return "\nLines: " + ", ".join(f"{name} {x}" for name, x in self.seen.lines.items())

    def after_ovr(self) -> tuple[str, Cells]:
        if (seen := self.seen).records is None:
            return "", {}
        rated = {r.player_id: (r.readings, f"{r.mean:+.1f}") for r in seen.records.players}
        cells: Cells = {p.id: rated.get(p.id, (0, None)) for p in seen.squad}
        if seen.style_table is None:
            return " ratings mean_less_ovr", cells
        with_truth: Cells = {p.id: (p.true_ovr, *cells[p.id]) for p in seen.squad}
        return " true_ovr ratings mean_less_ovr", with_truth

    def market_title(self) -> str:
        sought = self.seen.searching_for
        return f"MARKET, searched for {sought}" if sought else "MARKET"

    def after_market(self) -> tuple[str, ...]:
        return _scouted(self.seen), _facilities(self.seen)

    def obstacles(self) -> dict[str, str | None]:
        own = {player.id: player.obstacle for player in self.seen.squad}
        return own | {target.player_id: target.obstacle for target in self.seen.market}


def _last_match(report: MatchReport | None) -> str:
    if report is None:
        return ""
    ratings = (f"{r.player_id} {r.rating} ({r.rating - r.ovr:+d})" for r in report.ratings)
    return "\n".join(
        [
            f"MATCH REPORT: {report.goals_for}-{report.goals_against} against {report.opponent} "
            f"({venue(report.home)}); shots {report.shots_for}-{report.shots_against}; "
            f"expected goals {report.expected_goals_for}-{report.expected_goals_against}",
            *report.scorers,
            reading(report),
            f"Ratings (less ovr): {', '.join(ratings)}",
        ]
    )


def reading(report: MatchReport) -> str:
    if report.play_style is report.opponent_style:
        return f"Style reading: none, as both sides played {report.play_style}"
    pairing = f"our {report.play_style} against their {report.opponent_style}"
    return f"Style reading: {pairing}, {report.style_reading:+.1f}"


def _notices(seen: FogObservation) -> str:
    rows = (
        (n.notice_id, n.advice, n.player_id, n.player_name, n.date, n.days) for n in seen.notices
    )
    return table("NOTICES", "notice_id advice player_id name match in_days", rows)


def pairing_rows(seen: FogObservation) -> list[list[object]]:
    read = {
        (pair.play_style, pair.opponent_style): f"{pair.mean:+.1f} ({pair.readings})"
        for pair in (seen.records.pairings if seen.records else ())
    }
    rows: list[list[object]] = [
        [own, *(read.get((own, other)) for other in PlayStyle)] for own in PlayStyle
    ]
    return rows if read else []


def true_rows(seen: FogObservation) -> list[list[object]]:
    truth = seen.style_table or {}
    return [
        [own, *(f"{edge:+.1f}" if edge else 0 for edge in row.values())]
        for own, row in truth.items()
    ]


def _styles(seen: FogObservation) -> str:
    columns = " ".join(["ours", *PlayStyle])
    parts = (
        table("TRUE STYLE TABLE: our edge over each of theirs", columns, true_rows(seen)),
        table(
            "STYLE RECORDS: mean reading (how many) against each of theirs",
            columns,
            pairing_rows(seen),
        ),
    )
    return "\n\n".join(filter(None, parts))


def _scouted(seen: FogObservation) -> str:
    rows = ((report.player_id, *report.attributes.values()) for report in seen.scout_reports)
    return table("SCOUTED ATTRIBUTES", "id pac sta pas dri sho def hea gk", rows)


def _facilities(seen: FogObservation) -> str:
    rows = ((f.facility, f.level, f.days_left or None, f.cost, f.upkeep) for f in seen.facilities)
    return table("FACILITIES", "facility level next_ready_in_days next_cost upkeep", rows)
