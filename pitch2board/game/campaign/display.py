"""What the `campaign` edition adds to an agent's text and to a person's screen.

To make room for the calendar, the text leaves out what cannot help the present decision.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar

from pitch2board.game.campaign import CampaignObservation, Need, Preparation
from pitch2board.game.fog.display import FogScreen, FogText
from pitch2board.game.observation import Observation
from pitch2board.game.screen import ScreenSection, listed, row
from pitch2board.game.text.tables import paragraphs, table, venue
from pitch2board.vocabulary import DecisionKind, Knowledge

_BLOCKED = "blocked now"
_HOW_TO_DRILL = (
    "Before each match the team runs the drill in your plan, which shifts its qualities. If they "
    "then reach a need in that match's row of the calendar, the team is stronger for the match, by "
    "about the need's worth in league points. The best needs take many weeks of drills to reach."
)


def _drill_rows(own: Preparation) -> Iterator[list[object]]:
    for name, changes in own.drills.items():
        is_free = all(0 <= own.levels[x] + change <= own.limit for x, change in changes.items())
        signed = (f"{change:+d}" if change else 0 for change in changes.values())
        yield [name, *signed, None if is_free else _BLOCKED]


def _need_text(need: Need) -> str:
    return " ".join(f"{quality} {level}" for quality, level in need.levels.items())


def _met_text(own: Preparation) -> str:
    last = f"met a need worth {own.last_worth}" if own.last_worth else "met no need"
    return f"After the last drill the team {last}. Worth met this season: {own.season_worth}."


def _has_drilled(own: Preparation) -> bool:
    return not own.calendar or own.calendar[0].match > 1


class CampaignText(FogText):
    seen: CampaignObservation

    @property
    def _deals(self) -> bool:
        return self.seen.transfer_window_open or self.seen.decision is DecisionKind.CONTRACT

    @property
    def _has_later_season(self) -> bool:
        return self.seen.season < self.seen.seasons

    def whole(self) -> str:
        seen = self.seen
        if seen.live_match:
            return super().whole()
        middle = [self.results() if seen.done else self.squad()]
        if "SetTactics" in seen.allowed_actions:
            middle = [self.plan(), *middle, self.fixtures(), self.opponent(), self.results()]
        if seen.transfer_window_open:
            middle += [self.market(), self.offers()]
        last = self.league(), self.preparation(), self.question()
        return paragraphs(self.heading(), self.news(), *middle, *last)

    def money(self) -> str:
        return super().money() if self._deals else ""

    def readings(self) -> str:
        return "" if self.seen.knowledge is Knowledge.TOLD else super().readings()

    def style_records(self) -> str:
        return "" if self.seen.knowledge is Knowledge.TOLD else super().style_records()

    def evidence(self, player: Any) -> dict[str, object]:
        return {"true_ovr": player.true_ovr} if player.true_ovr else super().evidence(player)

    def left_out(self) -> set[str]:
        unused = set("name apps goals yellows pac sta pas dri sho def hea gk".split())
        return unused if self._deals else unused | {"age", "potential", "wage", "value", "until"}

    def scouted(self) -> str:
        return ""

    def facilities(self) -> str:
        return super().facilities() if self._has_later_season else ""

    def fixtures(self) -> str:
        numbers = count(self.seen.table[0].played + 1)
        rows = (
            (number, f.days, f.opponent, venue(f.home), f.strength)
            for number, f in zip(numbers, self.seen.fixtures, strict=False)
        )
        return table("FIXTURES", "match in_days opponent venue strength", rows)

    def tactics(self) -> str:
        return f"{super().tactics()}, drill {self.seen.standing_plan.drill}"

    def league(self) -> str:
        points = " ".join(str(entry.points) for entry in self.seen.table)
        return f"POINTS, from first place to last: {points}" if self.seen.recent_results else ""

    def preparation(self) -> str:
        seen, own = self.seen, self.seen.preparation
        if not (own.calendar and "SetTactics" in seen.allowed_actions):
            return _met_text(own) if seen.done else ""
        lines = [f"QUALITIES, from 0 to {own.limit}: {listed(own.levels)}"]
        lines += [_met_text(own)] if _has_drilled(own) else []
        rows = (
            [
                match.match,
                *(cell for need in match.needs for cell in (_need_text(need), need.worth)),
            ]
            for match in own.calendar
        )
        when = "today's" if seen.is_matchday else "the next"
        return paragraphs(
            "\n".join(lines),
            table("DRILLS", f"drill {' '.join(own.levels)} notes", _drill_rows(own)),
            table(f"CALENDAR, from {when} match", "match need worth or_need worth", rows),
        )

    def allowed(self) -> list[str]:
        useless = [] if self.seen.transfer_window_open else ["Scout", "SearchMarket"]
        useless += [] if self._has_later_season else ["Invest"]
        return [name for name in super().allowed() if name not in useless]


class CampaignScreen(FogScreen):
    seen: CampaignObservation
    topics_beside: ClassVar = FogScreen.topics_beside | {"plan": ["drills", "calendar"]}

    def topics(self) -> dict[str, list[ScreenSection]]:
        return super().topics() | {"drills": [self._drills()], "calendar": [self._calendar()]}

    def introduction(self) -> ScreenSection:
        usual = super().introduction()
        return replace(usual, lines=[*usual.lines, _HOW_TO_DRILL]) if usual else usual

    def news(self, before: Observation | None = None) -> list[ScreenSection]:
        result, *rest = super().news(before)
        if self.seen.match_report and _has_drilled(own := self.seen.preparation):
            result = replace(result, lines=[*result.lines, _met_text(own)])
        return [result, *rest]

    def live(self) -> list[ScreenSection]:
        sections, today = super().live(), f"Today's drill was {self.seen.standing_plan.drill}."
        lines = [f"{today} {_met_text(self.seen.preparation)}"]
        return [replace(x, lines=[*lines, *x.lines]) if x.lines else x for x in sections]

    def _drills(self) -> ScreenSection:
        own, standing = self.seen.preparation, self.seen.standing_plan.drill
        rows = [row("Levels now", *own.levels.values())]
        for name, *changes, blocked in _drill_rows(own):
            rows.append(
                row(f"{name} (blocked)" if blocked else name, *changes, marked=name == standing)
            )
        note = (
            f"Levels run from 0 to {own.limit}. A drill that would pass either end is blocked, and "
            f"changes nothing. Your plan's drill is {standing}, and runs until you change it."
        )
        columns = ["Name", *(x.replace("_", " ").capitalize() for x in own.levels)]
        return ScreenSection("Drills", columns, rows, note=note, dense=True)

    def _calendar(self) -> ScreenSection:
        rows = [
            row(
                match.match,
                *(f"{listed(x.levels).replace('_', ' ')} ({x.worth})" for x in match.needs),
                marked=not place,
            )
            for place, match in enumerate(self.seen.preparation.calendar)
        ]
        note = (
            "The first row is the next match. A need is met if, after that match's drill, the "
            "levels are at least those shown. In brackets is its worth in league points, and only "
            "the larger counts."
        )
        return ScreenSection("Calendar", ("Match", "Need", "Or need"), rows, note=note, dense=True)
