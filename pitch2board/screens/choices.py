"""Turning a person's choices into an action. A mistake is refused here, and costs no decision."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pitch2board.basics.errors import InputError
from pitch2board.basics.printable import money_text
from pitch2board.basics.vocabulary import POSITIONS, Formation, PlayStyle
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.episode import Episode
from pitch2board.game.messages import FOR_PEOPLE
from pitch2board.game.observation import Observation
from pitch2board.game.translation import to_observation
from pitch2board.screens.screen import Screen, absence
from pitch2board.text.player_notes import by_position
from pitch2board.text.replies import read_object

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
