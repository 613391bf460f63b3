"""The logic of play by a human, shared by the terminal and browser interfaces.

An illegal move is refused before it is played, so the person can choose again without penalty.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pitch2board.game.actions import CONTINUE, Action, Parameter, to_command
from pitch2board.game.editions import edition_showing
from pitch2board.game.messages import FOR_PEOPLE
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.game.screen import Screen, ScreenSection, absence
from pitch2board.game.text.replies import read_object
from pitch2board.game.text.tables import by_position
from pitch2board.game.translation import to_observation
from pitch2board.inputs import InputError
from pitch2board.output import counted, money_text
from pitch2board.vocabulary import POSITIONS, DecisionKind

_LEAST_BID = 0.01  # of the price; a smaller fee has lost its unit
_NOT_RENEWED = "Continue does not renew him. Unless you do so later, he leaves for nothing in June."
_TEAM_VERBS = ("SetMatchPlan", "SetTactics", "MatchTactics", "Substitute")


def _tactics_verb(seen: Observation) -> str:
    return "MatchTactics" if seen.live_match else "SetTactics"


def tactics_of(seen: Observation) -> dict[str, Parameter]:
    """Return the tactical options that can be set now, such as play style and formation, by name.

    Each name is also the field of the saved team plan, or live match, that holds the current value.
    """
    found = edition_showing(seen).action.verbs[_tactics_verb(seen)].parameters
    return {
        key: x._replace(choices=x.offered(seen)) if x.offered else x for key, x in found.items()
    }


@dataclass(frozen=True)
class Draft:
    """The players and tactics that a person has chosen but not yet submitted."""

    players: list[str]
    """The person's own picks, which may be absent today. The assistant's are never among them."""
    tactics: dict[str, str]

    @classmethod
    def of(cls, seen: Observation) -> Self:
        """Return a draft equal to the current plan, so that submitting it would change nothing."""
        plan = seen.live_match or seen.standing_plan
        named = [p.id for p in by_position(seen.squad) if p.id in seen.standing_plan.player_ids]
        return cls(named, {name: getattr(plan, name) for name in tactics_of(seen)})

    def action(self, seen: Observation) -> Action:
        """Return the action that carries out the draft, or `Continue` if it changes nothing."""
        standing, model = Draft.of(seen), edition_showing(seen).action
        if set(self.players) != set(standing.players):
            plan = {"action": "SetMatchPlan", "player_ids": self.players}
            return read_object(plan | self.tactics, model)
        if self.tactics != standing.tactics:
            return read_object({"action": _tactics_verb(seen)} | self.tactics, model)
        return CONTINUE

    def is_changed(self, seen: Observation) -> bool:
        standing = Draft.of(seen)
        return set(self.players) != set(standing.players) or self.tactics != standing.tactics


def typed_action(fields: dict[str, str], model: type[Action]) -> Action:
    """Parse an action from the verb's name and the parameters that a person typed.

    A fee of under four digits raises `InputError`, since the person probably meant millions.
    """
    if (fee := fields.get("fee", "")).isdecimal() and len(fee) < 4:
        raise InputError(f"a fee is in euros; for millions, type {fee}m")
    return read_object(fields, model)


class HumanGame:
    """A human's game: it validates, previews and plays their moves, and reports what happened."""

    def __init__(self, referee: Referee, shown: Iterable[Observation]) -> None:
        """Start or resume play. `shown` holds the observation of each decision already taken."""
        self.referee, self.episode = referee, referee.episode
        self.screen = self.episode.screen()
        # The last decision outside a match, since a stop in a match shows no market to compare.
        self._before = next((seen for seen in reversed([*shown]) if not seen.live_match), None)

    @property
    def seen(self) -> Observation:
        return self.screen.seen

    def take(self, action: Action, wait: bool, seconds: float | None = None) -> list[Observation]:
        """Play `action`. With `wait`, then pass on transfer-window days until there is news.

        Returns the observation after the action, then one after each day that was passed.
        """
        shown = [self._submit(action, seconds)]
        while wait and self.seen.decision == "market" and not (self.seen.news or self._lost()):
            shown.append(self._submit(CONTINUE, None if seconds is None else 0.0))
        return shown

    def _submit(self, action: Action, seconds: float | None) -> Observation:
        if not self.seen.live_match:
            self._before = self.seen
        self.referee.submit(action, seconds=seconds)
        self.screen = self.episode.screen()
        return self.seen

    def check(self, action: Action) -> None:
        """Raise `InputError` if `action` is not allowed, or its fee looks like a typing mistake."""
        if refusal := self.episode.refusal_of(action, FOR_PEOPLE):
            raise InputError(refusal)
        given = action.as_dict().get("params", {})
        if (fee := given.get("fee")) is None:
            return
        for offer in self.seen.offers:
            if offer.offer_id == given.get("offer_id") and fee < offer.fee:
                raise InputError(
                    f"you ask {money_text(fee)}, which is less than the {money_text(offer.fee)} "
                    "that they have offered"
                )
        for target in self.seen.market:
            price = target.asking_price or target.market_value
            if target.player_id == given["player_id"] and fee < _LEAST_BID * price:
                raise InputError(
                    f"you bid {money_text(fee)} for a player worth {money_text(price)}; a fee is "
                    "in euros, such as 12.5m"
                )

    def places_after(self, action: Action) -> dict[str, str]:
        """Preview the team after a legal `action`: map each player's id to his pitch position.

        The preview must not reveal whether a transfer would succeed. So it assumes that a bid
        fails, and that a counter-offer ends in a sale.
        """
        if action.action in ("AcceptOffer", "CounterOffer") and self.seen.decision == "matchday":
            action = read_object(action.as_dict()["params"] | {"action": "AcceptOffer"})
        elif action.action not in _TEAM_VERBS:
            action = CONTINUE
        twin = self.episode.simulation.having_taken(to_command(action))
        return Screen(to_observation(twin.view(), "", self.episode.edition)).places

    def misplaced(self, action: Action, newly: bool = False) -> list[str]:
        """Return a sentence for each player who would be out of position after `action`.

        With `newly`, only the players whom the action itself moves are named.
        """
        places, now, notes = self.places_after(action), self.screen.places, []
        for p in by_position(self.seen.squad):
            if (place := places.get(p.id)) and not (newly and now.get(p.id) == place):
                costs = self.episode.rules.tactics.misfit[POSITIONS.index(p.position)]
                if cost := costs[POSITIONS.index(place)]:
                    who = f"{p.name} ({p.position})"
                    notes.append(f"{who} plays {place}, {cost:g} points out of place.")
        return notes

    def surprises(self, draft: Draft) -> list[str]:
        """Return warnings about picked players who will not start, and about their stand-ins."""
        if self.seen.live_match:
            return []
        eleven, squad = self.places_after(draft.action(self.seen)), by_position(self.seen.squad)
        notes = [
            f"{p.name} is {absence(p) or 'left out'}, and will not play."
            for p in squad
            if p.id in draft.players and p.id not in eleven
        ]
        if added := {p.id: p.name for p in squad if p.id in eleven and p.id not in draft.players}:
            notes.append(f"Your assistant fills the eleven with {', '.join(added.values())}.")
        if dropped := [added[each] for each in added if each in self.seen.standing_plan.player_ids]:
            notes.append(f"To rest {', '.join(dropped)}, pick someone else.")
        return notes

    def recap(self) -> list[ScreenSection]:
        """Return what has happened since the last decision outside a match."""
        news = self.screen.news(None if self.seen.live_match else self._before)
        return [*news, ScreenSection("The market", lines=self._lost())]

    def _lost(self) -> list[str]:
        """Return a message for each transfer target who left the market with no news item."""
        before, seen = self._before, self.seen
        if before is None or seen.live_match or seen.done:
            return []
        action = self.referee.decisions[before.step].action or {}
        chosen, owned = action.get("params", {}).get("player_id"), {p.id for p in seen.squad}
        patience = self.episode.rules.market.patience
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

    def board_goal(self) -> str:
        goal = self.episode.rules.goal_for(self.episode.spec.scenario, self.episode.spec.tier)
        place = goal.goal_position
        hopes = ["the title" if place == 1 else f"position {place} or higher"]
        if goal.goal_net_spend >= 0:
            hopes.append(f"a net spend of at most {money_text(goal.goal_net_spend)}")
        if goal.goal_younger:
            hopes.append("a younger squad")
        return f"The board's goal, which is not scored: {' and '.join(hopes)}"

    def market_days(self) -> int:
        """Return how many transfer-window days, today's included, remain before the next match."""
        days = min([self.seen.window_days_left, *(fixture.days for fixture in self.seen.fixtures)])
        return len(range(0, days, self.episode.rules.calendar.market_interval))

    def forgone(self) -> str:
        """Return a warning of what a person loses by not acting now, or "" if nothing."""
        seen = self.seen
        if seen.decision is DecisionKind.CONTRACT:
            return _NOT_RENEWED
        if days := [offer.days_left for offer in seen.offers if offer.offer_id == seen.subject_id]:
            return f"Continue leaves the offer to lapse within {counted(days[0], 'day')}."
        if seen.decision is not DecisionKind.MARKET:
            return ""
        lapsing = " Open offers may lapse." if seen.offers else ""
        return (
            "Each market day is one chance to scout or bid, and Continue gives up today's. Waiting "
            f"gives up every one until there is news: up to {self.market_days()}, which is all "
            f"that are left before the next match.{lapsing}"
        )
