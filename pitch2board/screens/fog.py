"""What the `fog` edition adds to a person's screen."""

from collections.abc import Mapping
from dataclasses import replace

from pitch2board.basics.printable import money_text as money
from pitch2board.basics.vocabulary import PlayStyle, Tier
from pitch2board.game.fog import FogObservation
from pitch2board.game.observation import Observation, SquadPlayer
from pitch2board.screens.screen import ATTRIBUTE_COLUMNS, Screen, listed
from pitch2board.screens.sections import Section, row
from pitch2board.text import fog_tables


class FogScreen(Screen):
    seen: FogObservation

    def topics(self) -> dict[str, list[Section]]:
        found = super().topics() | {"notices": [self._notices()], "records": self._records()}
        if self.seen.tier is not Tier.COACH:
            found["scouted"] = [self._scouted()]
        if self.seen.facilities:
            found["facilities"] = [self._facilities()]
        return found

    def news(self, before: Observation | None = None) -> list[Section]:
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
            fog_tables.reading(report),
            f"Ratings (and how far above ovr): {', '.join(ratings)}",
        ]
        return [
            self._result(report.opponent, report.goals_for, report.goals_against, lines),
            *sections,
        ]

    def plan_notes(self) -> list[str]:
        return [*super().plan_notes(), f"The standing plan's lines: {listed(self.seen.lines)}"]

    def squad(self, places: Mapping[str, str] | None = None) -> Section:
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

    def _notices(self) -> Section:
        once = self.seen.records is None
        rows = [
            row(n.notice_id, n.advice, n.player_name, n.date, n.days or "today", marked=not n.days)
            for n in self.seen.notices
        ]
        columns, note = ("Notice", "Advice", "Name", "Match", "In days"), "Each is shown once."
        return Section("Notices", columns, rows, note=note if once else "")

    def _records(self) -> list[Section]:
        if self.seen.records is None:
            lines = ["The club keeps no records: each reading is shown once, so take notes."]
            return [Section("Records", lines=lines)]
        tables = {
            "Our true edge over each of their styles": fog_tables.true_rows(self.seen),
            "Mean reading (how many) against each of their styles": fog_tables.pairing_rows(
                self.seen
            ),
        }
        return [
            Section(title, ("Ours", *PlayStyle), [row(*cells) for cells in rows], dense=True)
            for title, rows in tables.items()
        ]

    def _scouted(self) -> Section:
        rows = [
            row(r.player_name, r.reported_ovr, *r.attributes.values(), key=r.player_id)
            for r in self.seen.scout_reports
        ]
        return Section("Scouted", ("Name", "Ovr", *ATTRIBUTE_COLUMNS), rows, dense=True)

    def _facilities(self) -> Section:
        rows = [
            row(f.facility, f.level, f.days_left or None, money(f.cost), money(f.upkeep), subject=f)
            for f in self.seen.facilities
        ]
        return Section(
            "Facilities", ("Name", "Level", "Ready in days", "Next costs", "Upkeep"), rows
        )
