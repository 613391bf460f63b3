"""What the `fog` edition adds to an agent's text and to a person's screen."""

from collections.abc import Mapping
from dataclasses import replace

from pitch2board.game.fog import FogObservation, MatchReport
from pitch2board.game.observation import Observation, SquadPlayer
from pitch2board.game.screen import ATTRIBUTE_COLUMNS, Screen, ScreenSection, listed, row
from pitch2board.game.text.tables import Additions, Cells, table, venue
from pitch2board.output import money_text as money
from pitch2board.vocabulary import PlayStyle, Tier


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


class FogScreen(Screen):
    seen: FogObservation

    def topics(self) -> dict[str, list[ScreenSection]]:
        found = super().topics() | {"notices": [self._notices()], "records": self._records()}
        if self.seen.tier is not Tier.COACH:
            found["scouted"] = [self._scouted()]
        if self.seen.facilities:
            found["facilities"] = [self._facilities()]
        return found

    def news(self, before: Observation | None = None) -> list[ScreenSection]:
        sections = [*super().news(), self._notices()]
        if (report := self.seen.match_report) is None:
            return sections
        names = {player.id: player.name for player in self.seen.squad}
        ratings = (
            f"{names[one.player_id]} {one.rating} ({one.rating - one.ovr:+d})"
            for one in report.ratings
            if one.player_id in names
        )
        lines = [
            f"Shots {report.shots_for}-{report.shots_against}; expected goals "
            f"{report.expected_goals_for}-{report.expected_goals_against}",
            *report.scorers,
            reading(report),
            f"Ratings (and how far above ovr): {', '.join(ratings)}",
        ]
        return [
            self._result(report.opponent, report.goals_for, report.goals_against, lines),
            *sections,
        ]

    def plan_notes(self) -> list[str]:
        return [*super().plan_notes(), f"The standing plan's lines: {listed(self.seen.lines)}"]

    def squad(self, places: Mapping[str, str] | None = None) -> ScreenSection:
        note = "Rated is how far his match ratings are above his ovr on average, and their number."
        table = super().squad(places)
        return replace(table, note=f"{table.note} {note}") if self.seen.records else table

    def evidence(self, player: SquadPlayer) -> dict[str, object]:
        if (records := self.seen.records) is None:
            return {}
        rated = (
            f"{r.mean:+.1f} ({r.readings})" for r in records.players if r.player_id == player.id
        )
        truth = (p.true_ovr for p in self.seen.squad if p.id == player.id)
        told: dict[str, object] = {"True": next(truth)} if self.seen.style_table else {}
        return told | {"Rated": next(rated, None)}

    def _notices(self) -> ScreenSection:
        once = self.seen.records is None
        rows = [
            row(n.notice_id, n.advice, n.player_name, n.date, n.days or "today", marked=not n.days)
            for n in self.seen.notices
        ]
        columns, note = ("Notice", "Advice", "Name", "Match", "In days"), "Each is shown once."
        return ScreenSection("Notices", columns, rows, note=note if once else "")

    def _records(self) -> list[ScreenSection]:
        if self.seen.records is None:
            lines = ["The club keeps no records: each reading is shown once, so take notes."]
            return [ScreenSection("Records", lines=lines)]
        tables = {
            "Our true edge over each of their styles": true_rows(self.seen),
            "Mean reading (how many) against each of their styles": pairing_rows(self.seen),
        }
        return [
            ScreenSection(title, ("Ours", *PlayStyle), [row(*cells) for cells in rows], dense=True)
            for title, rows in tables.items()
        ]

    def _scouted(self) -> ScreenSection:
        rows = [
            row(r.player_name, r.reported_ovr, *r.attributes.values(), key=r.player_id)
            for r in self.seen.scout_reports
        ]
        return ScreenSection("Scouted", ("Name", "Ovr", *ATTRIBUTE_COLUMNS), rows, dense=True)

    def _facilities(self) -> ScreenSection:
        rows = [
            row(f.facility, f.level, f.days_left or None, money(f.cost), money(f.upkeep), subject=f)
            for f in self.seen.facilities
        ]
        return ScreenSection(
            "Facilities", ("Name", "Level", "Ready in days", "Next costs", "Upkeep"), rows
        )
