"""Lays out an observation as sections for a person, who sees nothing that an agent would not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from pitch2board.game.observation import MatchResult, Observation, SquadPlayer, TableEntry
from pitch2board.game.text.tables import band_text, by_position, notes_by_id, venue
from pitch2board.output import counted
from pitch2board.output import money_text as money
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.vocabulary import ATTRIBUTES, Tier

Tone = Literal["", "gain", "warn", "loss"]

ATTRIBUTE_COLUMNS = tuple(map(str.capitalize, ATTRIBUTES))
_FRESH, _TIRED = 85, 72  # condition below the first is shown as a warning, below the second as bad
_SQUAD_KEY = (
    "Ovr is ability. Cond is freshness: a match lowers it, rest restores it, and a tired player is "
    "weaker. Fit is match fitness, which rises with minutes played. Plays is his place today."
)


class ScreenCell(NamedTuple):
    text: str
    tone: Tone = ""


class Row(NamedTuple):
    cells: list[ScreenCell]
    key: str | None = None
    """The id of the player or offer that the row is about."""
    subject: Any = None
    """The player or offer that a page adds controls for, or a button's verb and its argument."""
    marked: bool = False
    """Whether to highlight the row: a starter, the person's club, or the decision's subject."""
    warning: str = ""
    """A word to keep beside the first cell, such as "injured", however narrow the screen."""


def row(*values: object, key: str | None = None, subject: Any = None, marked: bool = False) -> Row:
    """Build a table row with one cell per value. None gives an empty cell."""
    cells = [
        v if isinstance(v, ScreenCell) else ScreenCell("" if v is None else str(v)) for v in values
    ]
    return Row(cells, key, subject, marked)


@dataclass(frozen=True)
class ScreenSection:
    """Some lines of text, or a table, under a title."""

    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    lines: Sequence[str] = ()
    note: str = ""
    """A note, shown with the table, that explains its columns."""
    dense: bool = False
    """Whether the table has only short cells, and so should stay a grid on a narrow screen."""
    tone: Tone = ""

    def __bool__(self) -> bool:
        return bool(self.rows or self.lines)


class Menu(NamedTuple):
    """A drop-down list on the web page for a verb's one parameter, and the button that sends it."""

    verb: str
    button: str
    parameter: str
    label: str
    options: Sequence[str]
    chosen: str


class Screen:
    """Builds the sections that a person is shown for one observation of the `classic` edition.

    Another edition subclasses this. The terminal has a command for each of its `topics`.
    """

    topics_beside: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The added topics that the web page shows by the "team", by the "market" and at the "end".

    Those by the "plan" are needed to choose it, so the terminal shows them too on a matchday.
    """

    def __init__(self, seen: Observation) -> None:
        self.seen = seen

    @cached_property
    def _notes(self) -> dict[str, str]:
        return notes_by_id(self.seen, money)

    @property
    def places(self) -> dict[str, str]:
        """The position of each player who is on the pitch, or would start today, by id."""
        if match := self.seen.live_match:
            return {p.id: p.playing_as for p in match.field if p.playing_as}
        return {p.id: p.starts_as for p in by_position(self.seen.squad) if p.starts_as}

    def topics(self) -> dict[str, list[ScreenSection]]:
        """Return the sections that a person can look up now, keyed by topic, such as "squad"."""
        seen = self.seen
        found = {
            "squad": [self.squad()],
            "attributes": [self.attributes()],
            "opponent": self.opponent(),
            "fixtures": [self.fixtures()],
            "results": [_results("Our results, latest first", self.seen.recent_results)],
            "table": [league(f"Division {seen.division}", seen.table, seen.team_name)],
        }
        if self.seen.tier is not Tier.COACH:
            found |= {"market": [self.market()], "contracts": [self.contracts()]}
        if self.seen.tier is Tier.MANAGER:
            found["offers"] = [self.offers()]
        return found

    def beside(self, place: str) -> list[ScreenSection]:
        """Return the edition's extra tables for one area of the web page, such as "team"."""
        names = self.topics_beside.get(place, ())
        return [part for name in names for part in self.topics().get(name, ()) if part.rows]

    def market_menus(self) -> list[Menu]:
        return []

    def introduction(self) -> ScreenSection:
        """Return what a newcomer needs before the first decision. Empty at any later one."""
        seen = self.seen
        lines = [
            f"You are the {seen.tier} of {seen.team_name} for {counted(seen.seasons, 'season')}. "
            "Only league points are scored: 3 for a win, and 1 for a draw.",
            "The game stops at each decision, and you take one action. A move that is not allowed "
            "is refused, and costs nothing. Your line-up and tactics stand until you change them.",
            _SQUAD_KEY,
        ]
        return ScreenSection("How to play", lines=lines if seen.step == 0 else [])

    def standing(self) -> ScreenSection:
        seen = self.seen
        played = next((x.played for x in seen.table if x.team == seen.team_name), 0)
        match = "Match" if seen.is_matchday or seen.live_match else "Before match"
        stage = f"{match} {played + 1} of {ROUNDS}" if played < ROUNDS else "After the last match"
        lines = [
            f"{stage}. Season {seen.season} of {seen.seasons}, division {seen.division}: "
            f"position {seen.league_position}, {counted(seen.points, 'point')}"
        ]
        if seen.tier is not Tier.COACH:
            days = seen.window_days_left
            window = f"open for {counted(days, 'day')}" if days else "closed"
            lines.append(
                f"Transfer budget {money(seen.budget)}; wages {money(seen.wage_bill)} of "
                f"{money(seen.wage_budget)}; balance {money(seen.balance)}; window {window}"
            )
        return ScreenSection(f"{seen.team_name}, {seen.date}", lines=lines)

    def _full_time(self, before: Observation) -> ScreenSection:
        """Return a section with the result of the match just played.

        Our scorers and bookings are found by comparing the squad's totals with those in `before`,
        the observation before kick-off.
        """
        result = self.seen.recent_results[0]
        lines = [f"They played {result.opponent_style} {result.opponent_formation}."]
        was = {p.id: p for p in before.squad} if before.season == self.seen.season else {}
        for label, tally in (("Our scorers", "goals"), ("Booked", "yellow_cards")):
            kept = (p for p in self.seen.squad if p.id in was)
            counts = {p.name: getattr(p, tally) - getattr(was[p.id], tally) for p in kept}
            if named := [f"{who} ({n})" if n > 1 else who for who, n in counts.items() if n > 0]:
                lines.append(f"{label}: {', '.join(named)}")
        return self._result(result.opponent, result.goals_for, result.goals_against, lines)

    def _result(self, opponent: str, scored: int, conceded: int, lines: list[str]) -> ScreenSection:
        outcome = "Won" if scored > conceded else "Lost" if scored < conceded else "Drawn"
        return ScreenSection(
            f"{outcome}. Full time: {self.seen.team_name} {scored}-{conceded} {opponent}",
            lines=lines,
            tone="gain" if scored > conceded else "loss" if scored < conceded else "warn",
        )

    def news(self, before: Observation | None = None) -> list[ScreenSection]:
        """Return the news, after the match result if the last observation was a matchday's."""
        news = ScreenSection("News", lines=self.seen.news)
        return [self._full_time(before), news] if before and before.is_matchday else [news]

    def plan_notes(self) -> list[str]:
        fits = listed(self.seen.standing_plan.style_fit, "+z.1f")
        return [f"Rating points that each style adds to the standing eleven: {fits}"]

    def live(self) -> list[ScreenSection]:
        """Return two sections on the match in progress: its score, and our team."""
        if not ((match := self.seen.live_match) and self.seen.opponent):
            return []
        lines = [
            f"Shots {match.shots_for}-{match.shots_against}; our possession {match.possession}%; "
            f"{match.subs_made} of {match.subs_max} substitutions made, by you or your assistant",
            f"They play {match.opponent_style} {match.opponent_formation}, "
            f"with {match.opponent_players} men",
            *match.events,
        ]
        rows = [
            row(
                *(p.name, p.position, p.playing_as or "bench", p.ovr, condition(p.condition)),
                ScreenCell("booked" if p.booked else "", "warn"),
                key=p.id,
                marked=bool(p.playing_as),
            )
            for p in match.field + match.bench
        ]
        score = f"{match.goals_for}-{match.goals_against} against {self.seen.opponent.team}"
        return [
            ScreenSection(f"Minute {match.minute}: {score}", lines=lines),
            ScreenSection("Team", "Name Pos Plays Ovr Cond Notes".split(), rows, dense=True),
        ]

    def squad(self, places: Mapping[str, str] | None = None) -> ScreenSection:
        """Return the squad's table. `places` gives starters' positions by id (default: today's)."""
        rows, places = [], places or self.places
        for p in by_position(self.seen.squad):
            form = (condition(p.condition), p.fitness, p.morale, p.age)
            cells = (p.ovr, *self.evidence(p).values(), *form, p.appearances, p.goals)
            notes = ScreenCell(self._notes[p.id], "loss")
            own = _own(p, p.id in places, places.get(p.id), *cells, p.yellow_cards, notes)
            rows.append(own._replace(warning=absence(p)))
        columns = ["Name", "Pos", "Plays", "Ovr", *self.evidence(self.seen.squad[0])]
        columns += "Cond Fit Morale Age Apps Goals Yellows Notes".split()
        return ScreenSection("Squad", columns, rows, note=_SQUAD_KEY, dense=True)

    def evidence(self, player: SquadPlayer) -> dict[str, object]:
        """Return a player's extra squad-table columns, as heading to value. Editions add them."""
        return {}

    def attributes(self) -> ScreenSection:
        rows = [
            _own(p, False, p.ovr, band_text(p.potential), *p.attributes.values())
            for p in by_position(self.seen.squad)
        ]
        columns = ("Name", "Pos", "Ovr", "Potential", *ATTRIBUTE_COLUMNS)
        return ScreenSection("Attributes", columns, rows, dense=True)

    def contracts(self) -> ScreenSection:
        rows = [
            _own(
                *(p, p.id == self.seen.subject_id, p.ovr, p.age),
                *(money(p.wage), money(p.market_value), p.contract_end, self._notes[p.id]),
            )
            for p in by_position(self.seen.squad)
        ]
        return ScreenSection("Contracts", "Name Pos Ovr Age Wage Value Until Notes".split(), rows)

    def market(self) -> ScreenSection:
        if not self.seen.market:
            return ScreenSection("Market", lines=["Nobody who would come is within both budgets."])
        rows = [
            row(
                *(p.player_name, p.position, p.age, p.team or "free agent", p.reputation),
                *(p.reported_ovr, band_text(p.potential), money(p.market_value)),
                *(money(p.wage_demand), p.patience, self._notes[p.player_id]),
                key=p.player_id,
                subject=p,
            )
            for p in self.seen.market
        ]
        columns = "Name Pos Age Club Rep Scouted Potential Value Wage Tries Notes".split()
        note = (
            "Rep is reputation, a rough guide to ovr. A failed bid uses one of the Tries, and a "
            "very low bid two. Talks end at none. Rivals buy from the same list."
        )
        return ScreenSection("Market", columns, rows, note=note)

    def offers(self) -> ScreenSection:
        squad, rows = {player.id: player for player in self.seen.squad}, []
        for offer in self.seen.offers:
            p, in_question = squad[offer.player_id], offer.offer_id == self.seen.subject_id
            terms = (offer.from_team, money(offer.fee), money(offer.suggested_counter))
            cells = (p.name, p.position, p.ovr, money(p.market_value), *terms, offer.round)
            rows.append(
                row(*cells, offer.days_left, key=offer.offer_id, subject=offer, marked=in_question)
            )
        note = "Counter is a higher fee that you might ask. The offer lapses after Days."
        columns = "Name Pos Ovr Value From Fee Counter Round Days".split()
        return ScreenSection("Offers", columns, rows, note=note if rows else "")

    def opponent(self) -> list[ScreenSection]:
        if (rival := self.seen.opponent) is None:
            return [ScreenSection("Next", lines=["There are no more matches this season."])]
        lines = [f"They are in position {rival.league_position}: {listed(rival.strength)}"]
        if later := self.seen.fixtures[1:]:
            games = (
                f"{_fixture(f.opponent, f.home)}, strength {f.strength}, "
                f"in {counted(f.days, 'day')}"
                for f in later
            )
            lines.append(f"Then: {'; '.join(games)}")
        return [
            ScreenSection(f"Next: {self.seen.next_fixture}", lines=lines),
            _results("Their results, latest first", rival.recent_results),
        ]

    def fixtures(self) -> ScreenSection:
        rows = [row(f.days, f.opponent, venue(f.home), f.strength) for f in self.seen.fixtures]
        return ScreenSection("Fixtures", ("Days", "Team", "Venue", "Strength"), rows, dense=True)


def _own(player: SquadPlayer, marked: bool, *cells: object) -> Row:
    return row(player.name, player.position, *cells, key=player.id, subject=player, marked=marked)


def absence(player: SquadPlayer) -> str:
    return "injured" if player.injured else "suspended" if player.suspended else ""


def _fixture(opponent: str, home: bool) -> str:
    return f"{opponent} ({'H' if home else 'A'})"


def condition(value: int) -> ScreenCell:
    return ScreenCell(str(value), "" if value >= _FRESH else "warn" if value >= _TIRED else "loss")


def listed(numbers: Mapping[Any, float], form: str = "") -> str:
    return ", ".join(f"{name} {number:{form}}" for name, number in numbers.items())


def _results(title: str, played: Iterable[MatchResult]) -> ScreenSection:
    rows = [
        row(
            *(f"{r.goals_for}-{r.goals_against}", _fixture(r.opponent, r.home)),
            *(f"{r.play_style} {r.formation}", f"{r.opponent_style} {r.opponent_formation}"),
        )
        for r in played
    ]
    return ScreenSection(title, ("Score", "Against", "Own tactics", "Opponent's"), rows)


def league(title: str, table: Iterable[TableEntry], own_team: str) -> ScreenSection:
    rows = [
        row(
            *(e.position, e.team, e.played, e.won, e.drawn, e.lost),
            *(f"{e.goals_for}-{e.goals_against}", e.points),
            marked=e.team == own_team,
        )
        for e in table
    ]
    return ScreenSection(title, "# Team P W D L Goals Pts".split(), rows, dense=True)
