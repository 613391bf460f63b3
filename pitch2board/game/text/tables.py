"""An observation as compact text. Cells are separated by `|`, which costs few tokens."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import compress
from typing import TypeVar

from pitch2board.game.observation import Band, LiveMatch, MatchResult, Observation, SquadPlayer
from pitch2board.vocabulary import POSITIONS, DecisionKind, Tier

P = TypeVar("P", bound=SquadPlayer)

_QUESTIONS = {
    DecisionKind.MATCHDAY: "the match kicks off after this action",
    DecisionKind.IN_MATCH: "play resumes after this action",
    DecisionKind.OFFER: "offer {} has arrived",
    DecisionKind.CONTRACT: "the contract of {} ends in June",
    DecisionKind.MARKET: "a market day",
}


def table(
    title: str, columns: str, rows: Iterable[Iterable[object]], without: Collection[str] = ()
) -> str:
    """Return a titled table with `|` between cells, or an empty string if there are no rows.

    `columns` holds the headings, separated by spaces. Those in `without` are left out.
    """
    headings = columns.split()
    if without:
        is_kept = [name not in without for name in headings]
        headings, rows = list(compress(headings, is_kept)), (compress(x, is_kept) for x in rows)
    lines = ["|".join(["" if cell is None else str(cell) for cell in row]) for row in rows]
    return "\n".join([title, "|".join(headings), *lines]) if lines else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def venue(home: bool) -> str:
    return "home" if home else "away"


def by_position(players: Iterable[P]) -> list[P]:
    """Sort players from goalkeepers to strikers, with the highest ovr first in each position."""
    return sorted(players, key=lambda player: (POSITIONS.index(player.position), -player.ovr))


def band_text(band: Band | None) -> str | None:
    if band is None:
        return None
    return str(band.low) if band.low == band.high else f"{band.low}-{band.high}"


def notes_by_id(seen: Observation, money: Callable[[int], str] = str) -> dict[str, str]:
    """Return a note such as `injured 12d, listed` for each squad and market player, by id."""
    due = {trip.player_id: trip.days_left for trip in seen.scouting_in_progress}
    facts: dict[str, dict[str | None, object]] = {}
    # An edition may give a player an `obstacle`, which says why no deal for him can be made.
    for player in seen.squad:
        facts[player.id] = {
            f"injured {player.days_out}d": player.injured,
            f"suspended {player.suspended}": player.suspended,
            "academy fill-in": player.academy,
            "retiring": player.retiring,
            "listed": player.transfer_listed,
            f"renews for {money(player.wage_demand or 0)}": player.wage_demand,
            vars(player).get("obstacle"): True,
        }
    for target in seen.market:
        facts[target.player_id] = {
            f"injured {target.days_out}d": target.days_out,
            f"report in {due.get(target.player_id)}d": target.scouting,
            f"price {money(target.asking_price or 0)}": target.asking_price,
            vars(target).get("obstacle"): True,
        }
    return {
        identifier: ", ".join(note for note, holds in own.items() if note and holds)
        for identifier, own in facts.items()
    }


class ObservationText:
    """Writes one observation as text for an agent, with a method for each section of the text.

    It serves the classic edition of the game. Other editions subclass it and override sections.
    """

    def __init__(self, seen: Observation) -> None:
        self.seen = seen

    @cached_property
    def _notes(self) -> dict[str, str]:
        return notes_by_id(self.seen)

    def whole(self) -> str:
        if live := self.seen.live_match:
            middle = [self.live_match(live), self.plan(), self.fixtures()]
        else:
            middle = [self.plan(), self.squad(), self.fixtures(), self.opponent(), self.results()]
            middle += [self.market(), self.offers()]
        return paragraphs(self.heading(), self.news(), *middle, self.league(), self.question())

    def heading(self) -> str:
        seen = self.seen
        lines = [
            f"Step {seen.step}, {seen.date}, season {seen.season} of {seen.seasons}",
            f"{seen.team_name}: division {seen.division}, position {seen.league_position}, "
            f"{seen.points} points",
            "" if seen.tier is Tier.COACH else self.money(),
        ]
        if others := getattr(seen, "agent_clubs", None):
            lines.append(f"Clubs run by other agents: {', '.join(others)}")
        if seen.last_action_result:
            lines.append(f"Last action: {seen.last_action_result}")
        return "\n".join(filter(None, lines))

    def money(self) -> str:
        seen, days = self.seen, self.seen.window_days_left
        return (
            f"Transfer budget {seen.budget}; wage bill {seen.wage_bill} of {seen.wage_budget}; "
            f"balance {seen.balance}; window {f'open, {days} days left' if days else 'closed'}"
        )

    def news(self) -> str:
        return "\n".join(["NEWS", *self.seen.news]) if self.seen.news else ""

    def plan(self) -> str:
        plan = self.seen.standing_plan
        fit = ", ".join(f"{style} {points:+.1f}" for style, points in plan.style_fit.items())
        return (
            f"STANDING PLAN: {self.tactics()}\n"
            f"Named: {' '.join(plan.player_ids) or 'nobody'}\nStyle fit: {fit}"
        )

    def tactics(self) -> str:
        return f"{self.seen.standing_plan.play_style}, {self.seen.standing_plan.formation}"

    def squad(self) -> str:
        players, trades = by_position(self.seen.squad), self.seen.tier is not Tier.COACH
        columns = f"id name pos starts ovr {' '.join(self.evidence(players[0]))} cond fit morale"
        columns += " age potential apps goals yellows pac sta pas dri sho def hea gk"
        columns += " wage value until notes" if trades else " notes"
        rows = (
            (
                *(p.id, p.name, p.position, p.starts_as, p.ovr, *self.evidence(p).values()),
                *(p.condition, p.fitness, p.morale),
                *(p.age, band_text(p.potential), p.appearances, p.goals, p.yellow_cards),
                *p.attributes.values(),
                *((p.wage, p.market_value, p.contract_end) if trades else ()),
                self._notes[p.id],
            )
            for p in players
        )
        return table(f"SQUAD ({len(players)})", columns, rows, self.left_out())

    def left_out(self) -> Collection[str]:
        """Return the headings of the players' columns that the edition does not show now."""
        return ()

    def evidence(self, player: SquadPlayer) -> dict[str, object]:
        """Return a player's extra squad-table columns, as heading to value. Editions add them."""
        return {}

    def fixtures(self) -> str:
        rows = ((f.days, f.opponent, venue(f.home), f.strength) for f in self.seen.fixtures)
        return table("FIXTURES", "in_days opponent venue strength", rows)

    def opponent(self) -> str:
        if (rival := self.seen.opponent) is None:
            return ""
        strength = ", ".join(f"{group} {value}" for group, value in rival.strength.items())
        lines = (
            f"NEXT: {self.seen.next_fixture}; they are in position {rival.league_position}",
            f"Their strength: {strength}",
            _results("Their results, latest first", rival.recent_results),
        )
        return "\n".join(filter(None, lines))

    def results(self) -> str:
        return _results("OUR RESULTS, latest first", self.seen.recent_results)

    def market(self, title: str = "MARKET") -> str:
        if not (self.seen.market or self.seen.tier is Tier.COACH or self.seen.done):
            return "MARKET: nobody who would come is within both budgets."
        rows = (
            (
                *(p.player_id, p.player_name, p.position, p.age, p.team or "free agent"),
                *(p.reputation, p.reported_ovr, band_text(p.potential), p.market_value),
                *(p.wage_demand, p.patience, self._notes[p.player_id]),
            )
            for p in self.seen.market
        )
        columns = "id name pos age team reputation scouted_ovr potential value wage patience notes"
        return table(title, columns, rows, self.left_out())

    def offers(self) -> str:
        rows = (
            (
                *(o.offer_id, o.player_id, o.player_name, o.from_team),
                *(o.fee, o.round, o.suggested_counter, o.days_left),
            )
            for o in self.seen.offers
        )
        columns = "offer_id player_id name from fee round suggested_counter days_left"
        return table("OFFERS", columns, rows)

    def league(self) -> str:
        rows = (
            (e.position, e.team, e.played, f"{e.goals_for}-{e.goals_against}", e.points)
            for e in self.seen.table
        )
        return table("TABLE", "pos team played goals points", rows)

    def live_match(self, live: LiveMatch) -> str:
        summary = [
            f"LIVE, minute {live.minute}: us {live.goals_for}, them {live.goals_against}",
            f"Against {self.seen.next_fixture}",
            f"Shots {live.shots_for}-{live.shots_against}; our possession {live.possession}%",
            f"We play {live.play_style}, {live.formation}, with {len(live.field)}; they play "
            f"{live.opponent_style}, {live.opponent_formation}, with {live.opponent_players}",
            f"Substitutions made: {live.subs_made} of {live.subs_max}",
            *live.events,
        ]
        booked = {True: "booked", False: ""}
        field = (
            (p.id, p.name, p.position, p.playing_as, p.ovr, p.condition, booked[p.booked])
            for p in live.field
        )
        bench = ((p.id, p.name, p.position, p.ovr, p.condition) for p in live.bench)
        return paragraphs(
            "\n".join(summary),
            table("ON THE PITCH", "id name pos playing ovr cond notes", field),
            table("BENCH", "id name pos ovr cond", bench),
        )

    def question(self) -> str:
        if (kind := self.seen.decision) is None:
            return "The episode is over."
        question = _QUESTIONS[kind].format(self.seen.subject_id)
        return f"DECISION: {kind} ({question})\nAllowed: {', '.join(self.allowed())}"

    def allowed(self) -> list[str]:
        return list(self.seen.allowed_actions)


def _results(title: str, results: list[MatchResult]) -> str:
    rows = (
        (
            *(f"{r.goals_for}-{r.goals_against}", venue(r.home), r.play_style, r.formation),
            *(r.opponent, r.opponent_style, r.opponent_formation),
        )
        for r in results
    )
    return table(title, "score venue style formation against its_style its_formation", rows)
