"""An observation as compact text. Cells are separated by `|`, which costs few tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from pitch2board.game.editions import edition_showing
from pitch2board.game.observation import (
    ArenaObservation,
    Band,
    LiveMatch,
    MatchResult,
    Observation,
    SquadPlayer,
)
from pitch2board.vocabulary import POSITIONS, DecisionKind, ObservationFormat, Tier

P = TypeVar("P", bound=SquadPlayer)

Cells = dict[str, tuple[object, ...]]

_QUESTIONS = {
    DecisionKind.MATCHDAY: "the match kicks off after this action",
    DecisionKind.IN_MATCH: "play resumes after this action",
    DecisionKind.OFFER: "offer {} has arrived",
    DecisionKind.CONTRACT: "the contract of {} ends in June",
    DecisionKind.MARKET: "a market day",
}


def table(title: str, columns: str, rows: Iterable[Sequence[object]]) -> str:
    """Return a titled table with `|` between cells, or an empty string if there are no rows.

    `columns` holds the headings, separated by spaces.
    """
    lines = ["|".join(["" if cell is None else str(cell) for cell in row]) for row in rows]
    return "\n".join([title, columns.replace(" ", "|"), *lines]) if lines else ""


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
    for player in seen.squad:
        facts[player.id] = {
            f"injured {player.days_out}d": player.injured,
            f"suspended {player.suspended}": player.suspended,
            "academy fill-in": player.academy,
            "retiring": player.retiring,
            "listed": player.transfer_listed,
            f"renews for {money(player.wage_demand or 0)}": player.wage_demand,
        }
    for target in seen.market:
        facts[target.player_id] = {
            f"injured {target.days_out}d": target.days_out,
            f"report in {due.get(target.player_id)}d": target.scouting,
            f"price {money(target.asking_price or 0)}": target.asking_price,
        }
    for identifier, obstacle in edition_showing(seen).text_additions(seen).obstacles().items():
        facts[identifier][obstacle] = True
    return {
        identifier: ", ".join(note for note, holds in own.items() if note and holds)
        for identifier, own in facts.items()
    }


class Additions:
    """Hooks through which an edition adds to the text of an observation.

    This base class adds nothing, as in `classic`. An edition names a subclass as its `text_class`.
    """

    def __init__(self, seen: Observation) -> None:
        self.seen = seen

    def after_news(self) -> tuple[str, ...]:
        return ()

    def after_plan(self) -> str:
        return ""

    def after_ovr(self) -> tuple[str, Cells]:
        """Return the headings of extra squad columns after `ovr`, and their cells by player id."""
        return "", {}

    def market_title(self) -> str:
        return "MARKET"

    def after_market(self) -> tuple[str, ...]:
        return ()

    def obstacles(self) -> dict[str, str | None]:
        """Return, by player id, the reason that a deal for the player is blocked, or None."""
        return {}


def render(observation: Observation, form: str = "text") -> str:
    """Return the observation as every scaffold shows it: as `text` tables, or as `json`."""
    if ObservationFormat.parse(form) is ObservationFormat.JSON:
        return observation.model_dump_json()
    return "\n\n".join(section for section in _sections(observation) if section)


def _sections(seen: Observation) -> Iterator[str]:
    yield _heading(seen)
    if seen.news:
        yield "\n".join(["NEWS", *seen.news])
    more: Additions = edition_showing(seen).text_additions(seen)
    yield from more.after_news()
    if seen.live_match:
        yield _live_match(seen, seen.live_match, more)
    else:
        notes = notes_by_id(seen)
        yield _plan(seen, more)
        yield _squad(seen, notes, more)
        yield _fixtures(seen)
        yield _opponent(seen)
        yield _results("OUR RESULTS, latest first", seen.recent_results)
        yield _market(seen, notes, more)
        yield from more.after_market()
        yield _offers(seen)
    yield _league_table(seen)
    if seen.decision is None:
        yield "The episode is over."
    else:
        question = _QUESTIONS[seen.decision].format(seen.subject_id)
        yield f"DECISION: {seen.decision} ({question})\nAllowed: {', '.join(seen.allowed_actions)}"


def _heading(seen: Observation) -> str:
    lines = [
        f"Step {seen.step}, {seen.date}, season {seen.season} of {seen.seasons}",
        f"{seen.team_name}: division {seen.division}, position {seen.league_position}, "
        f"{seen.points} points",
    ]
    if seen.tier is not Tier.COACH:
        window = (
            f"open, {seen.window_days_left} days left" if seen.transfer_window_open else "closed"
        )
        lines.append(
            f"Transfer budget {seen.budget}; wage bill {seen.wage_bill} of {seen.wage_budget}; "
            f"balance {seen.balance}; window {window}"
        )
    if isinstance(seen, ArenaObservation):
        lines.append(f"Clubs run by other agents: {', '.join(seen.agent_clubs)}")
    if seen.last_action_result:
        lines.append(f"Last action: {seen.last_action_result}")
    return "\n".join(lines)


def _plan(seen: Observation, more: Additions) -> str:
    plan = seen.standing_plan
    fit = ", ".join(f"{style} {points:+.1f}" for style, points in plan.style_fit.items())
    return (
        f"STANDING PLAN: {plan.play_style}, {plan.formation}\n"
        f"Named: {' '.join(plan.player_ids) or 'nobody'}\nStyle fit: {fit}{more.after_plan()}"
    )


def _squad(seen: Observation, notes: dict[str, str], more: Additions) -> str:
    trades, (added, known) = seen.tier is not Tier.COACH, more.after_ovr()
    columns = f"id name pos starts ovr{added} cond fit morale age potential apps goals yellows"
    columns += " pac sta pas dri sho def hea gk"
    columns += " wage value until notes" if trades else " notes"
    players = by_position(seen.squad)
    rows = (
        (
            *(p.id, p.name, p.position, p.starts_as, p.ovr, *known.get(p.id, ())),
            *(p.condition, p.fitness, p.morale),
            *(p.age, band_text(p.potential), p.appearances, p.goals, p.yellow_cards),
            *p.attributes.values(),
            *((p.wage, p.market_value, p.contract_end) if trades else ()),
            notes[p.id],
        )
        for p in players
    )
    return table(f"SQUAD ({len(players)})", columns, rows)


def _fixtures(seen: Observation) -> str:
    rows = ((f.days, f.opponent, venue(f.home), f.strength) for f in seen.fixtures)
    return table("FIXTURES", "in_days opponent venue strength", rows)


def _opponent(seen: Observation) -> str:
    if seen.opponent is None:
        return ""
    strength = ", ".join(f"{group} {value}" for group, value in seen.opponent.strength.items())
    lines = (
        f"NEXT: {seen.next_fixture}; they are in position {seen.opponent.league_position}",
        f"Their strength: {strength}",
        _results("Their results, latest first", seen.opponent.recent_results),
    )
    return "\n".join(filter(None, lines))


def _results(title: str, results: list[MatchResult]) -> str:
    rows = (
        (
            *(f"{r.goals_for}-{r.goals_against}", venue(r.home), r.play_style, r.formation),
            *(r.opponent, r.opponent_style, r.opponent_formation),
        )
        for r in results
    )
    return table(title, "score venue style formation against its_style its_formation", rows)


def _market(seen: Observation, notes: dict[str, str], more: Additions) -> str:
    if not (seen.market or seen.tier is Tier.COACH or seen.done):
        return "MARKET: nobody who would come is within both budgets."
    rows = (
        (
            *(p.player_id, p.player_name, p.position, p.age, p.team or "free agent", p.reputation),
            *(p.reported_ovr, band_text(p.potential), p.market_value, p.wage_demand, p.patience),
            notes[p.player_id],
        )
        for p in seen.market
    )
    columns = "id name pos age team reputation scouted_ovr potential value wage patience notes"
    return table(more.market_title(), columns, rows)


def _offers(seen: Observation) -> str:
    rows = (
        (
            *(o.offer_id, o.player_id, o.player_name, o.from_team),
            *(o.fee, o.round, o.suggested_counter, o.days_left),
        )
        for o in seen.offers
    )
    columns = "offer_id player_id name from fee round suggested_counter days_left"
    return table("OFFERS", columns, rows)


def _league_table(seen: Observation) -> str:
    rows = (
        (e.position, e.team, e.played, f"{e.goals_for}-{e.goals_against}", e.points)
        for e in seen.table
    )
    return table("TABLE", "pos team played goals points", rows)


def _live_match(seen: Observation, live: LiveMatch, more: Additions) -> str:
    summary = [
        f"LIVE, minute {live.minute}: us {live.goals_for}, them {live.goals_against}",
        f"Against {seen.next_fixture}",
        f"Shots {live.shots_for}-{live.shots_against}; our possession {live.possession}%",
        f"We play {live.play_style}, {live.formation}, with {len(live.field)}; they play "
        f"{live.opponent_style}, {live.opponent_formation}, with {live.opponent_players}",
        f"Substitutions made: {live.subs_made} of {live.subs_max}",
        *live.events,
    ]
    field = (
        (p.id, p.name, p.position, p.playing_as, p.ovr, p.condition, "booked" if p.booked else "")
        for p in live.field
    )
    bench = ((p.id, p.name, p.position, p.ovr, p.condition) for p in live.bench)
    parts = (
        "\n".join(summary),
        table("ON THE PITCH", "id name pos playing ovr cond notes", field),
        table("BENCH", "id name pos ovr cond", bench),
        _plan(seen, more),
        _fixtures(seen),
    )
    return "\n\n".join(filter(None, parts))
