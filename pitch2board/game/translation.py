"""Turns the numpy record of what an agent may know (the view) into an `Observation`."""

from collections.abc import Sequence
from typing import Any

from pitch2board.game.actions import FORMATIONS, STYLES
from pitch2board.game.classic import Edition
from pitch2board.game.messages import FOR_AGENTS, Voice, happening_text, news_text
from pitch2board.game.names import FIRST_YEAR, club_name, date_of, offer_id, player_id, player_name
from pitch2board.game.observation import Observation
from pitch2board.sim.engine.football import GROUP_OF, NOBODY
from pitch2board.sim.jit.records import Table, as_array, unpack
from pitch2board.sim.seat import view as shown
from pitch2board.sim.seat.state import CONTRACT, IN_MATCH, MATCHDAY, OFFER, RECRUITER
from pitch2board.vocabulary import ATTRIBUTES, GROUPS, POSITIONS, DecisionKind, Tier

Fields = dict[str, Any]

_TIERS, _DECISIONS = tuple(Tier), tuple(DecisionKind)
_GROUP_NAMES = tuple(GROUPS[group] for group in GROUP_OF)


def allowed_names(allowed: Table[bool], edition: Edition) -> list[str]:
    return [name for name, verb in edition.action.verbs.items() if allowed[verb.code]]


def to_observation(
    views: Table[shown.View],
    last_action_result: str,
    edition: Edition,
    voice: Voice = FOR_AGENTS,
    agent_clubs: Sequence[int] = (),
) -> Observation:
    """Convert the simulator's numeric record of what an agent may know into an `Observation`.

    Codes become names, and no information is added. `agent_clubs` are other agents' club ids.
    """
    view = unpack(views)
    fields = _fields(view, voice)
    fields["allowed_actions"] = allowed_names(view.allowed, edition)
    fields["last_action_result"] = last_action_result
    edition.add_fields(view, fields, voice)
    model = edition.observation
    if agent_clubs:
        model = edition.arena_observation
        fields["agent_clubs"] = sorted(map(club_name, agent_clubs))
    observation = model.model_validate(fields)
    observation._view = as_array(views).tobytes()
    return observation


def _fields(view: shown.View, voice: Voice) -> Fields:
    plan, trades = view.plan, view.tier >= RECRUITER
    subjects = {OFFER: offer_id(view.subject), CONTRACT: player_id(view.subject)}
    market = [_target(row) for row in view.market[: view.market_count]]
    fixtures = [_fixture(row) for row in view.fixtures[: view.fixture_count]]
    return {
        "step": view.step,
        "date": date_of(view.season, view.day).isoformat(),
        "done": view.done,
        "tier": _TIERS[view.tier],
        "decision": None if view.done else _DECISIONS[view.decision],
        "subject_id": subjects.get(view.decision),
        "news": [news_text(item, voice) for item in view.news[: view.news_count]],
        "team_name": club_name(view.club),
        "season": view.season + 1,
        "seasons": view.seasons,
        "division": view.division,
        "league_position": view.position,
        "points": view.points,
        "is_matchday": view.decision in (MATCHDAY, IN_MATCH),
        "next_fixture": _fixture_text(fixtures[0]) if fixtures else None,
        "formation": FORMATIONS[plan.formation],
        "standing_plan": {
            "player_ids": [player_id(number) for number in plan.players[: plan.count]],
            "play_style": STYLES[plan.style],
            "formation": FORMATIONS[plan.formation],
            "style_fit": {s: fit / 10 for s, fit in zip(STYLES, view.style_fit, strict=True)},
        },
        "transfer_window_open": trades and view.window_days_left > 0,
        "window_days_left": view.window_days_left if trades else 0,
        "budget": view.transfer_budget,
        "wage_bill": view.wage_bill if trades else None,
        "wage_budget": view.wage_budget if trades else None,
        "balance": view.balance if trades else None,
        "squad": [_squad_player(view, row) for row in view.squad[: view.squad_count]],
        "market": market,
        "scout_reports": [target for target in market if target["potential"]],
        "scouting_in_progress": [target for target in market if target["scouting"]],
        "offers": [_offer(row) for row in view.offers[: view.offer_count]],
        "fixtures": fixtures,
        "opponent": _opponent(view, fixtures[0]) if fixtures else None,
        "recent_results": _results(view.history),
        "table": [_table_entry(place, row) for place, row in enumerate(view.table, 1)],
        "live_match": _live_match(view.live, voice) if view.decision == IN_MATCH else None,
    }


def _fixture(row: shown.FixtureRow) -> Fields:
    opponent = club_name(row.opponent)
    return {"days": row.days, "opponent": opponent, "home": row.at_home, "strength": row.strength}


def _fixture_text(fixture: Fields) -> str:
    when = {0: "today", 1: "tomorrow"}.get(fixture["days"], f"in {fixture['days']} days")
    return f"{fixture['opponent']} ({'home' if fixture['home'] else 'away'}), {when}"


def _opponent(view: shown.View, fixture: Fields) -> Fields:
    results = _results(view.opponent.history)
    margins = (result["goals_for"] - result["goals_against"] for result in results)
    return {
        "team": fixture["opponent"],
        "home": fixture["home"],
        "league_position": view.opponent.position,
        "strength": dict(zip(GROUPS, view.opponent.lines, strict=True)),
        "form": "".join("W" if margin > 0 else "L" if margin else "D" for margin in margins),
        "recent_results": results,
    }


def _results(history: shown.History) -> list[Fields]:
    return [
        {
            "opponent": club_name(result.opponent),
            "home": result.at_home,
            "goals_for": result.scored,
            "goals_against": result.conceded,
            "play_style": STYLES[result.style],
            "formation": FORMATIONS[result.formation],
            "opponent_style": STYLES[result.their_style],
            "opponent_formation": FORMATIONS[result.their_formation],
        }
        for result in history.results[: history.count]
    ]


def _table_entry(place: int, row: shown.TableRow) -> Fields:
    return {
        "position": place,
        "team": club_name(row.club),
        "played": row.won + row.drawn + row.lost,
        "won": row.won,
        "drawn": row.drawn,
        "lost": row.lost,
        "goals_for": row.scored,
        "goals_against": row.conceded,
        "points": row.points,
    }


def _squad_player(view: shown.View, row: shown.SquadRow) -> Fields:
    trades = view.tier >= RECRUITER
    return {
        "id": player_id(row.number),
        "name": player_name(row.number),
        "position": POSITIONS[row.position],
        "group_position": _GROUP_NAMES[row.position],
        "ovr": row.ovr,
        "age": row.age,
        "condition": row.condition,
        "fitness": row.fitness,
        "morale": row.morale,
        "injured": row.days_out > 0,
        "days_out": row.days_out,
        "suspended": row.banned,
        "yellow_cards": row.yellows,
        "appearances": row.appearances,
        "goals": row.goals,
        "attributes": dict(zip(ATTRIBUTES, row.attributes, strict=True)),
        "potential": {"low": row.potential_low, "high": row.potential_high},
        "starts_as": None if row.starts_as == NOBODY else POSITIONS[row.starts_as],
        "academy": row.academy,
        "retiring": row.retiring,
        "transfer_listed": row.listed,
        "wage": row.wage if trades else None,
        "market_value": row.value if trades else None,
        "contract_end": FIRST_YEAR + view.season + row.seasons_left + 1 if trades else None,
        "wage_demand": row.wage_demand or None,
    }


def _target(row: shown.MarketRow) -> Fields:
    potential = {"low": row.potential_low, "high": row.potential_high}
    return {
        "player_id": player_id(row.number),
        "player_name": player_name(row.number),
        "position": POSITIONS[row.position],
        "age": row.age,
        "team": None if row.club == NOBODY else club_name(row.club),
        "reputation": row.reputation,
        "market_value": row.value,
        "wage_demand": row.wage_demand,
        "days_out": row.days_out,
        "scouting": row.report_due > 0,
        "days_left": row.report_due,
        "reported_ovr": row.reported_ovr if row.scouted else None,
        "potential": potential if row.scouted else None,
        "asking_price": row.quoted or None,
        "patience": row.patience,
    }


def _offer(row: shown.OfferRow) -> Fields:
    return {
        "offer_id": offer_id(row.number),
        "player_id": player_id(row.player),
        "player_name": player_name(row.player),
        "from_team": club_name(row.bidder),
        "fee": row.fee,
        "round": row.haggle,
        "suggested_counter": row.suggested_counter,
        "days_left": row.days_left,
    }


def _live_match(live: shown.LiveView, voice: Voice) -> Fields:
    return {
        "minute": live.minute,
        "goals_for": live.goals[0],
        "goals_against": live.goals[1],
        "shots_for": live.shots[0],
        "shots_against": live.shots[1],
        "possession": live.possession,
        "play_style": STYLES[live.styles[0]],
        "formation": FORMATIONS[live.formations[0]],
        "opponent_style": STYLES[live.styles[1]],
        "opponent_formation": FORMATIONS[live.formations[1]],
        "opponent_players": live.men[1],
        "subs_made": live.changes,
        "subs_max": live.most_changes,
        "field": [_match_player(row) for row in live.field[: live.field_count]],
        "bench": [_match_player(row) for row in live.bench[: live.bench_count]],
        "events": [
            happening_text(voice, row.minute, row.kind, row.ours, row.player, row.other_player)
            for row in live.incidents[: live.incident_count]
        ],
    }


def _match_player(row: shown.PitchRow) -> Fields:
    return {
        "id": player_id(row.number),
        "name": player_name(row.number),
        "position": POSITIONS[row.position],
        "playing_as": None if row.role == NOBODY else POSITIONS[row.role],
        "ovr": row.ovr,
        "condition": row.energy,
        "booked": row.booked,
    }
