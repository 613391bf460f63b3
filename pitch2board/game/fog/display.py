"""What the `fog` edition adds to an agent's text and to a person's screen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from pitch2board.game.fog import SEARCHES, FogObservation, MatchReport, PlayerRecord, Records
from pitch2board.game.observation import Observation, SquadPlayer
from pitch2board.game.screen import ATTRIBUTE_COLUMNS, Menu, Screen, ScreenSection, listed, row
from pitch2board.game.text.tables import ObservationText, paragraphs, table, venue
from pitch2board.output import money_text as money
from pitch2board.vocabulary import PlayStyle, Tier

_STYLE_COLUMNS = " ".join(["ours", *PlayStyle])
_HOW_NOTICES_WORK = (
    "Now and then a notice names a player and a later match. If it says rest, he will play badly "
    "in that match; if it says start, he will play well. Your assistant never reads notices."
)
_WHAT_IS_HIDDEN = (
    "Ovr is only your staff's guess, and which style beats which is hidden. Each match gives you "
    "ratings of your players, and a reading of your style against theirs. Both are noisy."
)
_SHOWN_ONCE = "Each notice, rating and reading is shown only once, so take notes."
_TRUTH = "TRUE STYLE TABLE: our edge over each of theirs"
_RECORDS = "STYLE RECORDS: mean reading (how many) against each of theirs"


class FogText(ObservationText):
    seen: FogObservation

    def news(self) -> str:
        notices = (
            (n.notice_id, n.advice, n.player_id, n.player_name, n.date, n.days)
            for n in self.seen.notices
        )
        return paragraphs(
            super().news(),
            self.readings(),
            table("NOTICES", "notice_id advice player_id name match in_days", notices),
            table(_TRUTH, _STYLE_COLUMNS, _true_rows(self.seen)),
            self.style_records(),
        )

    def readings(self) -> str:
        return _last_match(self.seen.match_report)

    def style_records(self) -> str:
        return table(_RECORDS, _STYLE_COLUMNS, _pairing_rows(self.seen))

    def plan(self) -> str:
        return f"{super().plan()}\nLines: {listed(self.seen.lines)}"

    def evidence(self, player: Any) -> dict[str, object]:
        if (records := self.seen.records) is None:
            return {}
        own = _record_of(player, records)
        told = {"true_ovr": player.true_ovr} if self.seen.style_table else {}
        mean = own and f"{own.mean:+.1f}"
        return told | {"ratings": own.readings if own else 0, "mean_less_ovr": mean}

    def market(self, title: str = "MARKET") -> str:
        seen = self.seen
        title += f", searched for {seen.searching_for}" if seen.searching_for else ""
        return paragraphs(super().market(title), self.scouted(), self.facilities())

    def facilities(self) -> str:
        sites = self.seen.facilities
        rows = ((f.facility, f.level, f.days_left or None, f.cost, f.upkeep) for f in sites)
        return table("FACILITIES", "facility level next_ready_in_days next_cost upkeep", rows)

    def scouted(self) -> str:
        rows = ((x.player_id, *x.attributes.values()) for x in self.seen.scout_reports)
        return table("SCOUTED ATTRIBUTES", "id pac sta pas dri sho def hea gk", rows)


def _record_of(player: SquadPlayer, records: Records) -> PlayerRecord | None:
    return next((record for record in records.players if record.player_id == player.id), None)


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
            _reading(report),
            f"Ratings (less ovr): {', '.join(ratings)}",
        ]
    )


def _reading(report: MatchReport) -> str:
    if report.play_style is report.opponent_style:
        return f"Style reading: none, as both sides played {report.play_style}"
    pairing = f"our {report.play_style} against their {report.opponent_style}"
    return f"Style reading: {pairing}, {report.style_reading:+.1f}"


def _pairing_rows(seen: FogObservation) -> list[list[object]]:
    read = {
        (pair.play_style, pair.opponent_style): f"{pair.mean:+.1f} ({pair.readings})"
        for pair in (seen.records.pairings if seen.records else ())
    }
    rows: list[list[object]] = [
        [own, *(read.get((own, other)) for other in PlayStyle)] for own in PlayStyle
    ]
    return rows if read else []


def _true_rows(seen: FogObservation) -> list[list[object]]:
    truth = seen.style_table or {}
    return [
        [own, *(f"{edge:+.1f}" if edge else 0 for edge in row.values())]
        for own, row in truth.items()
    ]


class FogScreen(Screen):
    seen: FogObservation
    topics_beside: ClassVar = {"team": ["records"], "market": ["scouted"], "end": ["facilities"]}

    def introduction(self) -> ScreenSection:
        usual, lines = super().introduction(), [_HOW_NOTICES_WORK]
        lines += [] if self.seen.style_table else [_WHAT_IS_HIDDEN]
        lines += [_SHOWN_ONCE] if self.seen.records is None else []
        return replace(usual, lines=[*usual.lines, *lines]) if usual else usual

    def market_menus(self) -> list[Menu]:
        chosen = self.seen.searching_for or "any"
        return [Menu("SearchMarket", "Search", "position", "Fill the list with", SEARCHES, chosen)]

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
            _reading(report),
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

    def evidence(self, player: Any) -> dict[str, object]:
        if (records := self.seen.records) is None:
            return {}
        own = _record_of(player, records)
        told = {"True": player.true_ovr} if self.seen.style_table else {}
        return told | {"Rated": own and f"{own.mean:+.1f} ({own.readings})"}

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
            "Our true edge over each of their styles": _true_rows(self.seen),
            "Mean reading (how many) against each of their styles": _pairing_rows(self.seen),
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
        rows = []
        for f in self.seen.facilities:
            cells = (f.facility, f.level, f.days_left or None, money(f.cost), money(f.upkeep))
            rows.append(row(*cells, subject=("Invest", f.facility) if f.cost else None))
        columns = ("Name", "Level", "Ready in days", "Next costs", "Upkeep")
        return ScreenSection("Facilities", columns, rows)
