"""Turns the game's integer codes into sentences: action results, news and match events.

A `Voice` sets how players and money are written. The wording for agents must never change.
No two editions share a code, so an edition adds the wording of its own codes to the tables here.
"""

from collections.abc import Callable
from typing import NamedTuple

from pitch2board.game.names import offer_id, player_id, player_name
from pitch2board.output import money_text
from pitch2board.sim.engine.football import NOBODY
from pitch2board.sim.engine.state import Happening, Headline, News
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Effect, Refusal, Verdict


class Voice(NamedTuple):
    player: Callable[[int], str]
    money: Callable[[int], str]
    uses_ids: bool


FOR_AGENTS = Voice(
    lambda number: f"{player_name(number)} ({player_id(number)})", str, uses_ids=True
)
FOR_PEOPLE = Voice(player_name, money_text, uses_ids=False)

REFUSALS = {
    Refusal.EPISODE_OVER: "the episode is over",
    Refusal.NOT_IN_TIER: "that is not part of your job",
    Refusal.IN_A_MATCH: "it cannot be done during a match",
    Refusal.NOT_IN_A_MATCH: "it can only be done at a stop in a match",
    Refusal.NO_SUCH_TACTIC: "there is no such style or formation",
    Refusal.TOO_MANY_PLAYERS: "a line-up has at most 11 players",
    Refusal.NAMED_TWICE: "a player is named twice",
    Refusal.NOT_IN_SQUAD: "{id} is not in your squad",
    Refusal.NOT_ON_PITCH: "{id} is not on the pitch",
    Refusal.NOT_ON_BENCH: "the player coming on is not on the bench",
    Refusal.NO_CHANGES_LEFT: "all {rules.match.substitutions} substitutions have been made",
    Refusal.NOT_ON_MARKET: "{id} is not on the market list",
    Refusal.BEING_SCOUTED: "a scout is already watching {id}",
    Refusal.WINDOW_CLOSED: "the transfer window is closed",
    Refusal.NEGATIVE_FEE: "a fee cannot be negative",
    Refusal.OVER_BUDGET: "the fee is more than the transfer budget",
    Refusal.OVER_WAGE_BUDGET: "the wage of {id} would break the wage budget",
    Refusal.SQUAD_FULL: "the squad is full at {rules.squad.largest} players",
    Refusal.SQUAD_TOO_SMALL: "the squad must keep {rules.squad.smallest} senior players",
    Refusal.NO_SUCH_OFFER: "no offer with that id is open",
    Refusal.OFFER_FOR_ANOTHER: "that offer is for another player",
    Refusal.CANNOT_BE_SOLD: "{id} is a fill-in, is retiring, or came in this window",
    Refusal.ALREADY_LISTED: "{id} is already listed",
    Refusal.NOT_EXPIRING: "{id} is not in a contract's last season, or will not sign another",
    Refusal.BAD_YEARS: "years must be from 1 to {rules.market.longest_contract}",
    Refusal.NO_DECISION: "only other seats have a decision now",
}

_ID_HINTS = {
    Refusal.NOT_IN_SQUAD: "; use an id from the squad",
    Refusal.NOT_ON_MARKET: "; use an id from it",
}

EFFECTS = {
    Effect.NOTHING: "Continued.",
    Effect.PLAN_SET: "The standing plan was changed.",
    Effect.PLAN_KEPT: "That was already the standing plan.",
    Effect.SUBSTITUTED: "{player} was taken off.",
    Effect.TACTICS_SET: "Tactics were changed for the rest of the match.",
    Effect.TACTICS_KEPT: "The team was already playing that way.",
    Effect.SCOUT_SENT: "A scout was sent to watch {player}, for {amount} days.",
    Effect.SCOUT_SENT_AGAIN: "A scout was sent to watch {player} again; his view will not change.",
    Effect.SIGNED: "Signed {player} for {money}.",
    Effect.BID_COUNTERED: "The bid for {player} was countered: the price is {money}.",
    Effect.BID_REFUSED: "The bid for {player} was refused as far too low.",
    Effect.TALKS_ENDED: "The bid for {player} failed, and talks are over for this window.",
    Effect.SOLD: "Sold {player} for {money}.",
    Effect.OFFER_REJECTED: "The offer for {player} was turned down.",
    Effect.BIDDER_WILL_RETURN: "The bidder will not pay that for {player}, but may offer again.",
    Effect.BIDDER_LEFT: "The bidder will not pay that for {player}, and has walked away.",
    Effect.LISTED: "{player} was put on the transfer list.",
    Effect.RENEWED: "{player} renewed his contract, at {money} a year.",
    Effect.DONE: "Done.",
    Effect.OUTBID: "The bid for {player} was beaten: another agent's club has signed him.",
    Effect.NO_LONGER_SPARE: "The bid for {player} failed: his club has just sold another player.",
    Effect.BIDDER_SPENT: "The bidder for {player} has just signed another player, and withdrew.",
}
# The effects of an action that was allowed, but changed nothing.
IDLE_EFFECTS = {Effect.PLAN_KEPT, Effect.TACTICS_KEPT, Effect.SCOUT_SENT_AGAIN}

_REMINDERS = {Effect.SIGNED: " He starts only if the standing plan lets him."}

# A list has one wording for each value of the news item's `amount`.
HEADLINES: dict[Headline, str | list[str]] = {
    Headline.INJURED: "{player} was injured for {amount} days.",
    Headline.BANNED: "{player} was given a {amount}-match ban.",
    Headline.RENEWED: "The board renewed {player} on a {amount}-year contract.",
    Headline.LEFT: "{player} left at the end of his contract.",
    Headline.RETIRED: "{player} retired.",
    Headline.RELEASED: "The board released {player}.",
    Headline.YOUTH: "{player} joined from the youth team.",
    Headline.CALLED_UP: "The squad was short, so {player} fills in from the academy.",
    Headline.SCOUTED: "The scout rates {player} at {amount}.",
    Headline.OFFER_ENDED: "{offer} for {player} is no longer open.",
    Headline.FINISHED: "The season ended with the club in position {amount}.",
    Headline.PROMOTED: "The club was promoted.",
    Headline.RELEGATED: "The club was relegated.",
}

_HAPPENINGS = {
    Happening.GOAL: "Goal for {side}: {player}",
    Happening.PENALTY_GOAL: "Goal for {side}: {player}, penalty",
    Happening.OWN_GOAL: "Goal for {side}: own goal by {player}",
    Happening.PENALTY_MISSED: "Penalty missed for {side}: {player}",
    Happening.YELLOW: "Yellow card for {side}: {player}",
    Happening.RED: "Red card for {side}: {player}",
    Happening.INJURY: "Injury for {side}: {player}",
    Happening.SUBSTITUTION: "Change for {side}: {other} on for {player}",
}


def verdict_text(
    verdict: Verdict, verb: str, rules: Rules, allowed: list[str], voice: Voice
) -> str:
    """Return the message that tells an agent or person the result of their last action."""
    if verdict.refusal == Refusal.NONE:
        return effect_text(verdict, voice) + _REMINDERS.get(Effect(verdict.effect), "")
    reason = refusal_text(verdict, rules, voice)
    choices = f" Allowed now: {', '.join(allowed)}." if allowed else ""
    return f"{verb} was rejected and changed nothing: {reason}.{choices}"


def effect_text(verdict: Verdict, voice: Voice) -> str:
    return EFFECTS[Effect(verdict.effect)].format(
        player=voice.player(verdict.player),
        amount=verdict.amount,
        money=voice.money(verdict.amount),
    )


def refusal_text(verdict: Verdict, rules: Rules, voice: Voice = FOR_AGENTS) -> str:
    refusal, name = Refusal(verdict.refusal), player_id if voice.uses_ids else voice.player
    named = "that id" if verdict.player == NOBODY else name(verdict.player)
    hint = _ID_HINTS.get(refusal, "") if voice.uses_ids else ""
    return REFUSALS[refusal].format(id=named, rules=rules) + hint


def news_text(item: News, voice: Voice) -> str:
    wording = HEADLINES[Headline(item.kind)]
    return (wording if isinstance(wording, str) else wording[item.amount]).format(
        player=voice.player(item.player),
        amount=item.amount,
        offer=f"Offer {offer_id(item.amount)}" if voice.uses_ids else "The offer",
    )


def happening_text(
    voice: Voice, minute: int, kind: int, ours: bool, player: int, other: int = 0
) -> str:
    text = _HAPPENINGS[Happening(kind)].format(
        side="us" if ours else "them", player=voice.player(player), other=voice.player(other)
    )
    return f"{minute}' {text}"
