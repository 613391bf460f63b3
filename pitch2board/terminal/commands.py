"""From what a person types to an action. Nothing here costs a decision."""

from dataclasses import dataclass
from typing import Any, Self

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Facility, Formation, PlayStyle, squash
from pitch2board.engine.football import ELEVEN
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.observation import Observation
from pitch2board.terminal.numbering import Numbering, in_order
from pitch2board.text.replies import read_object

# For each command: its arguments, what it does, and the action that must be allowed.
MOVES = {
    "go": ("", "take your draft, if it differs from the plan, and move on", "Continue"),
    "continue": ("", "move on and change nothing (also: c)", "Continue"),
    "wait": ("", "continue, and on through market days until anything else", "Scout"),
    "sub": ("OFF ON", "make a substitution", "Substitute"),
    "scout": ("PLAYER", "send a scout to a player on the market", "Scout"),
    "bid": ("PLAYER FEE", "bid for one, such as: bid 4 12.5m", "MakeBid"),
    "accept": ("[OFFER]", "sell", "AcceptOffer"),
    "reject": ("[OFFER]", "turn an offer down", "RejectOffer"),
    "counter": ("[OFFER] FEE", "ask for more", "CounterOffer"),
    "list": ("PLAYER", "put one of yours up for sale", "ListPlayer"),
    "renew": ("[PLAYER] YEARS", "extend a contract that ends this season", "RenewContract"),
    "search": ("POSITION", "fill the market list with one position, or: any", "SearchMarket"),
    "invest": ("FACILITY", "build the next level of: " + ", ".join(Facility), "Invest"),
}
EDITS = {
    "swap": ("OUT IN ...", "change players in the draft, such as: swap 3 5 12 14", "SetLineup"),
    "pick": ("PLAYER ...", "name up to eleven; your assistant fills the rest", "SetLineup"),
    "style": ("STYLE", ", ".join(PlayStyle), "Continue"),
    "formation": ("FORMATION", ", ".join(Formation), "Continue"),
}


@dataclass
class Draft:
    """The plan being put together for this decision."""

    players: list[str]
    style: PlayStyle
    formation: Formation

    @classmethod
    def of(cls, seen: Observation) -> Self:
        plan = seen.live_match or seen.standing_plan
        starters = [player.id for player in in_order(seen) if player.starts_as]
        return cls(starters, plan.play_style, plan.formation)

    def edit(self, seen: Observation, numbers: Numbering, word: str, given: list[str]) -> None:
        if not given or (word == "swap" and len(given) % 2):
            raise InputError(f"type: {word} {EDITS[word][0]}")
        if word == "style":
            matches = [s for s in PlayStyle if squash(s).startswith(squash("".join(given)))]
            self.style = matches[0] if len(matches) == 1 else PlayStyle.parse(" ".join(given))
        elif word == "formation":
            self.formation = Formation.parse("".join(given))
        elif seen.live_match:
            raise InputError("in a match, change players with: sub OFF ON")
        else:
            named = [numbers.squad.find(each) for each in given]
            players = named if word == "pick" else self._swapped(named, given)
            if len(set(players)) < len(players) or len(players) > ELEVEN:
                raise InputError("a line-up has up to eleven players, each named once")
            self.players = players

    def _swapped(self, named: list[str], given: list[str]) -> list[str]:
        players = list(self.players)
        for index in range(0, len(named), 2):
            if named[index] not in players:
                raise InputError(f"{given[index]} is not in the draft; type: swap OUT IN")
            players[players.index(named[index])] = named[index + 1]
        return players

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


def move_for(
    seen: Observation, numbers: Numbering, word: str, given: list[str], model: type[Action] = Action
) -> Action:
    """Any of `MOVES` but `go`."""
    usage, _, name = MOVES["continue" if word == "wait" else word]
    if word in ("scout", "bid", "accept", "reject", "counter") and seen.live_match:
        raise InputError(f"{word} cannot be done during a match")
    if word in ("accept", "reject", "counter", "renew") and len(given) == len(usage.split()) - 1:
        given = [_in_question(seen, word), *given]
    if len(given) != len(usage.split()):
        raise InputError(f"type: {word} {usage}")
    params: dict[str, str] = {}
    if word == "sub":
        params = dict(
            zip(("player_out_id", "player_in_id"), map(numbers.squad.find, given), strict=True)
        )
    elif word in ("scout", "bid"):
        params = {"player_id": numbers.market.find(given[0])}
    elif word in ("list", "renew"):
        params = {"player_id": numbers.squad.find(given[0]), "years": given[-1]}
    elif word in ("search", "invest"):
        params = {usage.lower(): given[0]}
    elif given:
        offers = {offer.offer_id: offer for offer in seen.offers}
        found = numbers.offers.find(given[0])
        params = {"offer_id": found, "player_id": offers[found].player_id}
    if word in ("bid", "counter"):
        if given[-1].isdecimal() and len(given[-1]) < 4:
            raise InputError(f"a fee is in euros; for millions, type {given[-1]}m")
        params["fee"] = given[-1]
    return read_object({"action": name} | params, model)


def _in_question(seen: Observation, word: str) -> str:
    if seen.subject_id and seen.decision == ("contract" if word == "renew" else "offer"):
        return seen.subject_id
    if word != "renew" and len(seen.offers) == 1:
        return seen.offers[0].offer_id
    raise InputError(f"say which: {word} {MOVES[word][0]}")
