"""The parts of an observation, as rich tables."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pitch2board.game.fog import FogObservation, MatchReport
from pitch2board.game.observation import LiveMatch, MatchResult, Observation
from pitch2board.settings.rules import ScenarioRules
from pitch2board.terminal.commands import Draft
from pitch2board.terminal.numbering import Numbering, in_order
from pitch2board.text.tables import band_text, market_notes, squad_notes

_WORDY = {"Name", "Team", "From", "Notes", "Against", "Style", "Theirs", "Command", "Does"}
_FRESH, _TIRED = 85, 72  # condition


def table(title: str, columns: str, rows: Iterable[Sequence[object]]) -> Table:
    made = Table(
        title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False
    )
    made.collapse_padding, made.show_edge, made.padding = True, False, (0, 0)
    for name in columns.split():
        made.add_column(name, justify="left" if name in _WORDY else "right", overflow="fold")
    for row in rows:
        made.add_row(
            *(c if isinstance(c, Text) else Text("" if c is None else str(c)) for c in row)
        )
    return made


def money(euros: int | None) -> str:
    """Exact, since a price must be met to the euro."""
    return "" if euros is None else f"{euros / 1e6:.9g}m"


def _for_a_person(text: str) -> str:
    """Without ids, which the tables do not show, and with money in millions."""
    text = re.sub(r"Offer O\d+", "The offer", re.sub(r" \(P\d+\)", "", text))
    return re.sub(r"\b\d{4,}\b", lambda found: money(int(found[0])), text)


def sentence(text: str) -> Text:
    return Text(_for_a_person(text))


def _rough(euros: int) -> str:
    return f"{euros / 1e6:,.2f}m"


def _condition(value: int) -> Text:
    return Text(str(value), "green" if value >= _FRESH else "yellow" if value >= _TIRED else "red")


def board_goal(goal: ScenarioRules) -> str:
    hopes = ["the title" if goal.goal_position == 1 else f"position {goal.goal_position} or higher"]
    hopes += [f"a net spend of at most {money(goal.goal_net_spend)}"] * (goal.goal_net_spend >= 0)
    hopes += ["a younger squad"] * goal.goal_younger
    return f"The board's goal, which is not scored: {' and '.join(hopes)}"


def heading(seen: Observation, goal: ScenarioRules) -> RenderableType:
    lines = [
        f"Season {seen.season} of {seen.seasons}, division {seen.division}: "
        f"position {seen.league_position}, {seen.points} points",
        f"Next: {seen.next_fixture or 'summer'}",
        board_goal(goal),
    ]
    if seen.wage_bill is not None and seen.wage_budget is not None:
        window = f"{seen.window_days_left} days left" if seen.transfer_window_open else "closed"
        lines.append(
            f"Budget {_rough(seen.budget)}; wages {_rough(seen.wage_bill)} of "
            f"{_rough(seen.wage_budget)}; balance {_rough(seen.balance or 0)}; window {window}"
        )
    title = Text(f"{seen.team_name}, {seen.date}", "bold")
    return Panel(Text("\n".join(lines)), title=title, title_align="left", border_style="cyan")


def plan(seen: Observation, numbers: Numbering, draft: Draft) -> RenderableType:
    named = [str(numbers.squad[p.id]) for p in in_order(seen) if p.id in draft.players]
    fit = ", ".join(f"{style} {gain:+.1f}" for style, gain in seen.standing_plan.style_fit.items())
    if isinstance(seen, FogObservation):
        fit += "\nThe standing plan's lines: " + ", ".join(
            f"{k} {v}" for k, v in seen.lines.items()
        )
    name = "Plan" if draft == Draft.of(seen) else "Draft (go takes it)"
    summary = Text(f"{name}: {draft.formation}, {draft.style}", "bold")
    return (
        summary
        if seen.live_match
        else summary + Text(f"; {' '.join(named)}\nStyle fit: {fit}", "not bold")
    )


def squad(seen: Observation, numbers: Numbering, draft: Draft) -> Table:
    rows = (
        (
            *(
                numbers.squad[p.id],
                Text(p.name, "bold" if p.id in draft.players else "dim"),
                p.position,
            ),
            (p.starts_as or "in") if p.id in draft.players else "",
            *(p.ovr, _condition(p.condition), p.fitness, p.morale, p.age, p.appearances, p.goals),
            *(p.yellow_cards, Text(_for_a_person(squad_notes(p)), "red")),
        )
        for p in in_order(seen)
    )
    return table("Squad", "# Name Pos Plays Ovr Cond Fit Mor Age Apps Gls Yel Notes", rows)


def attributes(seen: Observation, numbers: Numbering) -> Table:
    rows = (
        (
            numbers.squad[p.id],
            p.name,
            p.position,
            p.ovr,
            band_text(p.potential),
            *p.attributes.values(),
        )
        for p in in_order(seen)
    )
    return table("Attributes", "# Name Pos Ovr Potential Pac Sta Pas Dri Sho Def Hea Gk", rows)


def contracts(seen: Observation, numbers: Numbering) -> Table:
    rows = (
        (
            *(numbers.squad[p.id], p.name, p.position, p.ovr, p.age),
            *(money(p.wage), money(p.market_value)),
            *(p.contract_end, money(p.wage_demand), "listed" * p.transfer_listed),
        )
        for p in in_order(seen)
    )
    return table("Contracts", "# Name Pos Ovr Age Wage Value Until Asks Notes", rows)


def market(seen: Observation, numbers: Numbering) -> Table:
    rows = (
        (
            *(numbers.market[p.player_id], p.player_name, p.position, p.age),
            *(p.reputation, p.reported_ovr),
            *(band_text(p.potential), money(p.market_value), money(p.wage_demand), p.patience),
            ", ".join(
                filter(None, ("free" * (p.team is None), _for_a_person(market_notes(seen, p))))
            ),
        )
        for p in seen.market
    )
    return table("Market", "# Name Pos Age Rep Scout Potential Value Wage Tries Notes", rows)


def offers(seen: Observation, numbers: Numbering) -> Table:
    own = {player.id: player for player in seen.squad}
    rows = (
        (
            *(numbers.offers[o.offer_id], o.player_name),
            *(own[o.player_id].position, own[o.player_id].ovr, o.from_team),
            *(money(o.fee), money(own[o.player_id].market_value), money(o.suggested_counter)),
            *(o.round, o.days_left),
        )
        for o in seen.offers
    )
    return table("Offers", "# Name Pos Ovr From Fee Value Counter Round Days", rows)


def league(seen: Observation) -> Table:
    rows = (
        (
            e.position,
            Text(e.team, "bold cyan" if e.team == seen.team_name else ""),
            *(e.played, e.won, e.drawn, e.lost, f"{e.goals_for}-{e.goals_against}", e.points),
        )
        for e in seen.table
    )
    return table(f"Division {seen.division}", "# Team P W D L Goals Pts", rows)


def results(title: str, played: list[MatchResult]) -> Table:
    rows = (
        (
            *(f"{r.goals_for}-{r.goals_against}", "home" if r.home else "away"),
            *(f"{r.play_style} {r.formation}", r.opponent),
            f"{r.opponent_style} {r.opponent_formation}",
        )
        for r in played
    )
    return table(title, "Score Venue Style Against Theirs", rows)


def fixtures(seen: Observation) -> Table:
    rows = ((f.days, f.opponent, "home" if f.home else "away", f.strength) for f in seen.fixtures)
    return table("Fixtures", "Days Team Venue Strength", rows)


def opponent(seen: Observation) -> RenderableType:
    if (rival := seen.opponent) is None:
        return Text("There are no more matches this season.")
    strength = ", ".join(f"{group} {value}" for group, value in rival.strength.items())
    later = ", ".join(str(fixture.days) for fixture in seen.fixtures[1:]) or "no more"
    summary = Text(
        f"{rival.team}, position {rival.league_position}: {strength}\n"
        f"Days to the matches after it: {later}"
    )
    played = rival.recent_results
    return Group(summary, results("Their results, latest first", played)) if played else summary


def live(numbers: Numbering, match: LiveMatch) -> RenderableType:
    rows = (
        (
            *(numbers.squad[p.id], Text(p.name, "bold" if p.playing_as else "dim"), p.position),
            *(p.playing_as or "bench", p.ovr, _condition(p.condition), "booked" * p.booked),
        )
        for p in match.field + match.bench
    )
    lines = [
        f"Shots {match.shots_for}-{match.shots_against}; possession {match.possession}%; "
        f"substitutions {match.subs_made} of {match.subs_max}",
        f"They play {match.opponent_style} {match.opponent_formation}, "
        f"with {match.opponent_players}",
        *map(_for_a_person, match.events),
    ]
    title = Text(f"{match.minute}'  {match.goals_for}-{match.goals_against}", "bold")
    return Group(
        Panel(Text("\n".join(lines)), title=title, title_align="left"),
        table("Team", "# Name Pos Plays Ovr Cond Notes", rows),
    )


def match_report(before: Observation, after: Observation) -> RenderableType:
    """From the change in the observation, so it tells nothing that an agent could not know."""
    result, was = after.recent_results[0], {player.id: player for player in before.squad}
    same_season = [p for p in after.squad if p.id in was and after.season == before.season]
    lines = [f"They played {result.opponent_style} {result.opponent_formation}."]
    for label, name in (("Scorers", "goals"), ("Booked", "yellow_cards")):
        counts = {p.name: getattr(p, name) - getattr(was[p.id], name) for p in same_season}
        named = [who + f" ({count})" * (count > 1) for who, count in counts.items() if count > 0]
        lines += [f"{label}: {', '.join(named)}"] if named else []
    return full_time(after.team_name, result, lines)


def full_time(team: str, result: MatchResult | MatchReport, lines: list[str]) -> RenderableType:
    margin = result.goals_for - result.goals_against
    title = f"{team} {result.goals_for}-{result.goals_against} {result.opponent}"
    return Panel(
        sentence("\n".join(lines)),
        title=Text(f"Full time: {title}", "bold"),
        title_align="left",
        border_style="green" if margin > 0 else "red" if margin else "yellow",
    )
