"""Describes a decision in one plain sentence: who played, who was sold, and for how much."""

from collections.abc import Iterator, Sequence
from statistics import median

from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.campaign.foresight import verdict_on
from pitch2board.game.episode import Episode
from pitch2board.game.futures.rollout import caretaker
from pitch2board.game.messages import FOR_AGENTS, FOR_PEOPLE, verdict_text
from pitch2board.game.names import player_id
from pitch2board.game.observation import LiveMatch, MatchPlayer, Observation, SquadPlayer
from pitch2board.game.simulation import Simulation
from pitch2board.game.translation import to_observation
from pitch2board.journal.lines import DrillVerdict
from pitch2board.output import counted, money_text
from pitch2board.sim.seat.state import Effect, Verdict
from pitch2board.vocabulary import DEPTHS, REFERENCE_POLICY, DecisionKind

_NUMBERS = "no one two three four five six seven eight nine ten eleven".split()
_MOST_NAMED = 2


def told(episode: Episode, action: Action | None) -> str | None:
    """Return a sentence that says what `action` would do now. The episode is not changed.

    Returns None if it concerns no match, transfer or contract. An `action` of None stands for an
    answer that could not be read.
    """

    def seen_in(simulation: Simulation) -> Observation:
        return to_observation(simulation.view(), "", episode.edition, FOR_PEOPLE)

    twin = episode.simulation.having_taken(to_command(action or CONTINUE))
    before, after, verdict = seen_in(episode.simulation), seen_in(twin), twin.verdict
    parts = list(_dealings(before, after, verdict, action))
    if before.decision is DecisionKind.MATCHDAY:
        usual = seen_in(episode.simulation.having_taken(caretaker(episode.simulation)))
        parts += _team(before, after, usual, episode.rules.health.tired_below)
    elif before.live_match and after.live_match:
        parts += _changes(before.live_match, after.live_match)
    elif before.decision is DecisionKind.CONTRACT:
        ending = [p for p in after.squad if p.id == before.subject_id and p.wage_demand is not None]
        parts += [f"did not renew {_named(ending)}"] if ending else []
    if not parts:
        return None
    if action is None or verdict.refusal:
        parts[0] = (
            f"{'had its move rejected' if action else 'gave no readable move'}, so {parts[0]}"
        )
    *first, last = parts
    text = f"{', '.join(first)}{',' if ' and ' in last else ''} and {last}" if first else last
    if before.decision is DecisionKind.MATCHDAY and before.opponent:
        text += f", {'at home to' if before.opponent.home else 'away to'} {before.opponent.team}"
    if drill := verdict_on(episode.simulation, to_command(action or CONTINUE)):
        text += f". Its drill, {drill.name}, {_judged(drill)}"
    return f"{text[0].upper()}{text[1:]}."


def _judged(drill: DrillVerdict) -> str:
    if (depth := drill.ruled_out_at) is None:
        return "lost nothing"
    sight = {1: "one match", DEPTHS[-1]: "the whole season"}.get(depth, f"{depth} matches")
    better = " or ".join(drill.best[:_MOST_NAMED])
    return f"lost {drill.loss} to {better}, as a look at {sight} would have shown"


def was_spoilt(episode: Episode, action: Action | None, result: str) -> bool:
    """Whether `action` would complete a transfer here, but the logged `result` shows it failed.

    That happens in a shared league, when another agent's action in the same turn came first.
    """
    verdict = episode.simulation.having_taken(to_command(action or CONTINUE)).verdict
    if action is None or verdict.effect not in (Effect.SIGNED, Effect.SOLD):
        return False
    return verdict_text(verdict, action.action, episode.rules, [], FOR_AGENTS) != result


def _named(players: Sequence[SquadPlayer | MatchPlayer]) -> str:
    return " and ".join(f"{player.name} ({player.ovr})" for player in players)


def _dealings(
    before: Observation, after: Observation, verdict: Verdict, action: Action | None
) -> Iterator[str]:
    params = action.as_dict().get("params", {}) if action else {}
    who, money = player_id(verdict.player), money_text(verdict.amount)
    player = [p for p in (*before.squad, *after.squad) if p.id == who][:1]
    if verdict.effect in (Effect.SIGNED, Effect.SOLD):
        listed = [target.market_value for target in before.market if target.player_id == who]
        value = next(iter(listed), player[0].market_value)
        ratio = f", {verdict.amount / value:.1f} times his value" if value else ""
        verb = "sold" if verdict.effect == Effect.SOLD else "signed"
        yield f"{verb} {_named(player)} for {money}{ratio}"
    elif verdict.effect == Effect.RENEWED:
        yield f"renewed {_named(player)} for {counted(params['years'], 'year')} at {money} a year"
    elif verdict.effect == Effect.INVESTED:
        yield f"spent {money} on the {params['facility']} facility"
    elif verdict.effect == Effect.LISTED:
        yield f"put {_named(player)} on the transfer list"


def _team(
    before: Observation, after: Observation, usual: Observation, tired_below: float
) -> Iterator[str]:
    """Yield phrases describing the tactics chosen, and how the line-up differs from the default."""
    old, new = before.standing_plan, after.standing_plan
    same = (old.play_style, old.formation) == (new.play_style, new.formation)
    yield f"{'kept' if same else 'switched to'} {new.play_style} {new.formation}"
    starters = [player for player in after.squad if player.starts_as]
    misplaced, unavoidable = (
        sum(p.starts_as not in (None, p.position) for p in seen.squad) for seen in (after, usual)
    )
    if misplaced > unavoidable:
        yield f"played {_NUMBERS[misplaced]} out of position"
    if tired := sum(player.condition < tired_below for player in starters):
        yield f"started {_NUMBERS[tired]} tired player{'s' if tired > 1 else ''}"
    playing, middling = {p.id for p in starters}, median(p.ovr for p in starters)
    left_out = [p for p in usual.squad if p.starts_as and p.id not in playing]
    better = [p for p in left_out if p.ovr > middling and p.condition >= tired_below]
    if named := sorted(better, key=lambda player: -player.ovr)[:_MOST_NAMED]:
        yield f"left out {_named(named)}"
    elif left_out and not tired:
        players = f"{_NUMBERS[len(left_out)]} player{'s' if len(left_out) > 1 else ''}"
        yield f"started {players} whom {REFERENCE_POLICY} would not"


def _changes(before: LiveMatch, after: LiveMatch) -> Iterator[str]:
    when = f"in minute {before.minute}, at {before.goals_for}-{before.goals_against}"
    on, off = (
        [p for p in these.field if p.id not in {other.id for other in those.field}]
        for these, those in ((after, before), (before, after))
    )
    if on:
        yield f"brought on {_named(on)} for {_named(off)} {when}"
    elif (before.play_style, before.formation) != (after.play_style, after.formation):
        yield f"switched to {after.play_style} {after.formation} {when}"
