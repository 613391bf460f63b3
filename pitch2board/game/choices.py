"""A person's choices: turning them into an action, and saying what waiting would skip.

A mistake is refused here, and costs no decision.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.episode import Episode
from pitch2board.game.messages import FOR_PEOPLE
from pitch2board.game.observation import Observation
from pitch2board.game.screen import Screen, ScreenSection, absence, screen_of
from pitch2board.game.text.replies import read_object
from pitch2board.game.text.tables import by_position
from pitch2board.game.translation import to_observation
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Decision
from pitch2board.output import counted, money_text
from pitch2board.vocabulary import POSITIONS, DecisionKind, Formation, PlayStyle

_LEAST_BID = 0.01  # of the price; a smaller fee has lost its unit
_TEAM_VERBS = ("SetMatchPlan", "SetTactics", "MatchTactics", "Substitute")


@dataclass
class Draft:
    """The players, style and formation that a person has chosen but not yet submitted."""

    players: list[str]
    """The person's own picks, which may be absent today. The assistant's are never among them."""
    style: PlayStyle
    formation: Formation

    @classmethod
    def of(cls, seen: Observation) -> Self:
        """Return a draft equal to the current plan, so that submitting it would change nothing."""
        plan = seen.live_match or seen.standing_plan
        named = [p.id for p in by_position(seen.squad) if p.id in seen.standing_plan.player_ids]
        return cls(named, plan.play_style, plan.formation)

    def same_as(self, other: "Draft") -> bool:
        return replace(self, players=sorted(self.players)) == replace(
            other, players=sorted(other.players)
        )

    def action(self, seen: Observation) -> Action:
        standing = Draft.of(seen)
        tactics: dict[str, Any] = {"play_style": self.style, "formation": self.formation}
        if set(self.players) != set(standing.players):
            return read_object({"action": "SetMatchPlan", "player_ids": self.players} | tactics)
        if (self.style, self.formation) == (standing.style, standing.formation):
            return CONTINUE
        return read_object(
            {"action": "MatchTactics" if seen.live_match else "SetTactics"} | tactics
        )


def typed_action(fields: dict[str, str], model: type[Action]) -> Action:
    """Parse an action from the verb's name and the parameters that a person typed.

    A fee of under four digits raises `InputError`, since the person probably meant millions.
    """
    if (fee := fields.get("fee", "")).isdecimal() and len(fee) < 4:
        raise InputError(f"a fee is in euros; for millions, type {fee}m")
    return read_object(fields, model)


def checked(action: Action, episode: Episode) -> Action:
    """Return a person's `action`, or raise `InputError` if it is not allowed or is a slip."""
    if refusal := episode.refusal_of(action, FOR_PEOPLE):
        raise InputError(refusal)
    seen, given = episode.observe(), action.as_dict().get("params", {})
    if (fee := given.get("fee")) is None:
        return action
    for offer in seen.offers:
        if offer.offer_id == given.get("offer_id") and fee < offer.fee:
            raise InputError(
                f"you ask {money_text(fee)}, which is less than the {money_text(offer.fee)} that "
                "they have offered"
            )
    for target in seen.market:
        price = target.asking_price or target.market_value
        if target.player_id == given["player_id"] and fee < _LEAST_BID * price:
            raise InputError(
                f"you bid {money_text(fee)} for a player worth {money_text(price)}; a fee is in "
                "euros, such as 12.5m"
            )
    return action


def places_after(action: Action, episode: Episode) -> dict[str, str]:
    """Return the place of each player who would play next after an allowed `action`, by id.

    Whether a deal would succeed is secret, so a bid counts as failed, and a counter as a sale.
    """
    if action.action in ("AcceptOffer", "CounterOffer") and episode.simulation.on_matchday:
        action = read_object(action.as_dict()["params"] | {"action": "AcceptOffer"})
    elif action.action not in _TEAM_VERBS:
        action = CONTINUE
    twin = episode.simulation.having_taken(to_command(action))
    return Screen(to_observation(twin.view(), "", episode.edition)).places


def misplaced(action: Action, episode: Episode, newly: bool = False) -> list[str]:
    """Say who would be out of position after `action`. With `newly`, only those whom it moves."""
    seen, places = episode.observe(), places_after(action, episode)
    now, notes = Screen(seen).places, []
    for p in by_position(seen.squad):
        if (place := places.get(p.id)) and not (newly and now.get(p.id) == place):
            costs = episode.rules.tactics.misfit[POSITIONS.index(p.position)]
            if cost := costs[POSITIONS.index(place)]:
                notes.append(
                    f"{p.name} ({p.position}) plays {place}, {cost:g} points out of place."
                )
    return notes


def surprises(draft: Draft, episode: Episode) -> list[str]:
    """Say how the eleven that would start differs from the draft's picks. Empty if it does not."""
    seen = episode.observe()
    eleven = {} if seen.live_match else places_after(draft.action(seen), episode)
    squad = by_position(seen.squad) if eleven else []
    notes = [
        f"{p.name} is {absence(p) or 'left out'}, and will not play."
        for p in squad
        if p.id in draft.players and p.id not in eleven
    ]
    added = [p for p in squad if p.id in eleven and p.id not in draft.players]
    if added:
        notes.append(f"Your assistant fills the eleven with {', '.join(p.name for p in added)}.")
    if dropped := [p.name for p in added if p.id in seen.standing_plan.player_ids]:
        notes.append(f"To rest {', '.join(dropped)}, pick someone else.")
    return notes


class Recap:
    """Says what has happened since the last decision outside a match."""

    def __init__(
        self, episode: Episode, decisions: Sequence[Decision], shown: Iterable[Observation]
    ) -> None:
        """`decisions` is the game's own growing list, and `shown` what was seen at each so far."""
        self._episode, self._decisions = episode, decisions
        self._before: Observation | None = None
        for seen in shown:
            self.leave(seen)

    def leave(self, seen: Observation) -> None:
        """Remember a decision that is being taken. Stops in a match show no market to compare."""
        if not seen.live_match:
            self._before = seen

    def sections(self) -> list[ScreenSection]:
        screen = screen_of(self._episode)
        news = screen.news(None if screen.seen.live_match else self._before)
        return [*news, ScreenSection("The market", lines=self._lost(screen.seen))]

    def is_quiet(self) -> bool:
        """Whether this is a market day with no news, which a person who is waiting skips."""
        seen = self._episode.observe()
        return seen.decision is DecisionKind.MARKET and not (seen.news or self._lost(seen))

    def _lost(self, seen: Observation) -> list[str]:
        """Say which scouted or bid-for players have left the list, unless the news says so."""
        if (before := self._before) is None or seen.live_match or seen.done:
            return []
        chosen = (self._decisions[before.step].action or {}).get("params", {}).get("player_id")
        patience = self._episode.rules.market.patience
        owned = {p.id for p in seen.squad}
        followed = [
            p
            for p in before.market
            if p.player_id == chosen or p.scouting or p.asking_price or p.patience < patience
            if p.player_id not in owned
        ]
        listed, news = {p.player_id for p in seen.market}, " ".join(seen.news)
        lines = [
            f"{p.player_name} has gone from the market, so you cannot bid for him."
            for p in followed
            if p.player_id not in listed and f"{p.player_name} is off the market" not in news
        ]
        if followed and before.transfer_window_open and not seen.transfer_window_open:
            lines.insert(0, "The window has closed, so scouts' reports and prices have lapsed.")
        return lines


def market_days(episode: Episode) -> int:
    """Return how many market days waiting can skip: today, and the rest before the next match."""
    seen = episode.observe()
    days = min([seen.window_days_left, *(fixture.days for fixture in seen.fixtures)])
    return len(range(0, days, episode.rules.calendar.market_interval))


def forgone(episode: Episode) -> str:
    """Say what a person gives up by continuing or waiting. Empty on a matchday."""
    seen = episode.observe()
    if seen.decision is DecisionKind.CONTRACT:
        return "Continue does not renew him. Unless you do so later, he leaves for nothing in June."
    for offer in seen.offers:
        if offer.offer_id == seen.subject_id:
            return f"Continue leaves the offer to lapse within {counted(offer.days_left, 'day')}."
    if seen.decision is not DecisionKind.MARKET:
        return ""
    return (
        "Each market day is one chance to scout or bid, and Continue gives up today's. Waiting "
        f"gives up every one until there is news: up to {market_days(episode)}, which is all that "
        f"are left before the next match.{' Open offers may lapse.' if seen.offers else ''}"
    )
