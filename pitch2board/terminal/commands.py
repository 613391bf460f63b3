"""Parses typed commands into actions or edits to the draft plan. A mistake costs no decision."""

from dataclasses import replace

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Facility, Formation, PlayStyle, squash
from pitch2board.engine.football import ELEVEN
from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.screens.choices import Draft, typed_action
from pitch2board.terminal.numbering import Numbering

# `MOVES` submit an action, and `EDITS` only change the draft. For each command: its arguments, its
# help text, and the action that must be allowed for `help` to list it.
MOVES = {
    "go": ("", "submit your draft, if it differs from the plan, and move on", "Continue"),
    "continue": ("", "move on and change nothing (also: c)", "Continue"),
    "wait": ("", "continue, and skip market days until there is news", "Scout"),
    "sub": ("OFF ON", "make a substitution", "Substitute"),
    "scout": ("PLAYER", "send a scout to a player on the market", "Scout"),
    "bid": ("PLAYER FEE", "bid for a player, such as: bid 4 12.5m", "MakeBid"),
    "accept": ("[OFFER]", "accept an offer and sell the player", "AcceptOffer"),
    "reject": ("[OFFER]", "turn an offer down", "RejectOffer"),
    "counter": ("[OFFER] FEE", "answer an offer by asking for a higher fee", "CounterOffer"),
    "list": ("PLAYER", "put one of your players up for sale", "ListPlayer"),
    "renew": ("[PLAYER] YEARS", "extend a contract that ends this season", "RenewContract"),
    "search": ("POSITION", "fill the market list with one position, or: any", "SearchMarket"),
    "invest": ("FACILITY", "build the next level of: " + ", ".join(Facility), "Invest"),
}
EDITS = {
    "swap": ("OUT IN ...", "change players in the draft, such as: swap 3 5 12 14", "SetLineup"),
    "pick": ("PLAYER ...", "name up to eleven; your assistant fills the rest", "SetLineup"),
    "style": ("STYLE", ", ".join(PlayStyle), "Continue"),
    "formation": ("FORMATION", ", ".join(Formation), "Continue"),
    "undo": ("", "drop the draft", "Continue"),
}


def edited(
    draft: Draft, seen: Observation, numbers: Numbering, word: str, given: list[str]
) -> Draft:
    """Return the draft after applying `word`, a command in `EDITS`, with the arguments `given`."""
    if word == "undo":
        return Draft.of(seen)
    if not given or (word == "swap" and len(given) % 2):
        raise InputError(f"type: {word} {EDITS[word][0]}")
    if word == "style":
        found = [style for style in PlayStyle if squash(style).startswith(squash("".join(given)))]
        return replace(
            draft, style=found[0] if len(found) == 1 else PlayStyle.parse(" ".join(given))
        )
    if word == "formation":
        return replace(draft, formation=Formation.parse("".join(given)))
    if seen.live_match:
        raise InputError("in a match, change players with: sub OFF ON")
    players = named = [numbers.squad.find(each) for each in given]
    if word == "swap":
        players = list(draft.players)
        for typed, leaving, entering in zip(given[::2], named[::2], named[1::2], strict=True):
            if leaving not in players:
                raise InputError(f"{typed} is not among your picks; type: swap OUT IN")
            players[players.index(leaving)] = entering
    if len(set(players)) < len(players) or len(players) > ELEVEN:
        raise InputError("a line-up has up to eleven players, each named once")
    return replace(draft, players=players)


def move_for(
    seen: Observation, numbers: Numbering, word: str, given: list[str], model: type[Action] = Action
) -> Action:
    """Return the action for the typed command `word` and its arguments `given`.

    `word` is any command in `MOVES` except `go`. Raises `InputError` if the arguments are wrong.
    """
    usage, _, name = MOVES["continue" if word == "wait" else word]
    if word in ("scout", "bid", "accept", "reject", "counter") and seen.live_match:
        raise InputError(f"{word} cannot be done during a match")
    if word in ("accept", "reject", "counter", "renew") and len(given) == len(usage.split()) - 1:
        given = [_in_question(seen, word), *given]
    if len(given) != len(usage.split()):
        raise InputError(f"type: {word} {usage}")
    fields, parameters = {"action": name}, model.verbs[name].parameters
    if "offer_id" in parameters:  # the action also needs the offer's player
        offers = {offer.offer_id: offer for offer in seen.offers}
        offer = offers[numbers.offers.find(given[0])]
        given = [offer.player_id, offer.offer_id, *given[1:]]
    players = numbers.market if word in ("scout", "bid") else numbers.squad
    for key, typed in zip(parameters, given, strict=True):
        fields[key] = players.find(typed) if key.startswith("player") else typed
    return typed_action(fields, model)


def _in_question(seen: Observation, word: str) -> str:
    if seen.subject_id and seen.decision == ("contract" if word == "renew" else "offer"):
        return seen.subject_id
    if word != "renew" and len(seen.offers) == 1:
        return seen.offers[0].offer_id
    raise InputError(f"say which: {word} {MOVES[word][0]}")
