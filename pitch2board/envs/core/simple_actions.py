"""The action set `"simple"`: a menu of sensible moves, each of which picks its own players."""

from pitch2board.engine.football import ELEVEN, GROUP_OF, NOBODY
from pitch2board.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.envs.core.layout import Desk
from pitch2board.game.core.seat import CONTRACT, IN_MATCH, OFFER, UNCHANGED, Command
from pitch2board.game.core.verbs import Verb
from pitch2board.game.core.view import MarketRow, View
from pitch2board.jit import Table, kernel
from pitch2board.settings.rules import TacticRules

STYLES, FORMATIONS, STRONGEST, RESTED, SUBSTITUTE = 1, 7, 13, 14, 15
SCOUTS, BIDS = 16, 20
ACCEPT, COUNTER, REJECT, LIST, RENEW = range(24, 29)
SEARCHES, INVESTMENTS, MENU_END = 29, 38, 41  # in fog

_RESTING = 2.0  # times the real cost of tiredness
_OPENING_BID = 1.05  # times value
_RENEWAL_YEARS = 3


@kernel
def mask_simple(desk: Desk, mask: Table[bool]) -> None:
    """Mark the allowed simple actions in `mask`, which must be all False on entry.

    The mask has the layout of the highest tier.
    """
    view, allowed = desk.seen, desk.seen.allowed
    mask[0] = True
    mask[STYLES:STRONGEST] = allowed[Verb.SET_TACTICS.value] or allowed[Verb.MATCH_TACTICS.value]
    mask[STRONGEST:SUBSTITUTE] = allowed[Verb.SET_LINEUP.value]
    mask[SUBSTITUTE] = allowed[Verb.SUBSTITUTE.value]
    for group in range(BIDS - SCOUTS):
        mask[SCOUTS + group] = _to_scout(view, group) != NOBODY
        mask[BIDS + group] = _to_buy(view, group) != NOBODY
    mask[ACCEPT:REJECT] = allowed[Verb.ACCEPT_OFFER.value]
    mask[REJECT] = allowed[Verb.REJECT_OFFER.value]
    mask[LIST] = _to_list(view) != NOBODY
    mask[RENEW] = _to_renew(view) != NOBODY
    mask[SEARCHES:INVESTMENTS] = allowed[Verb.SEARCH.value]
    for choice in range(INVESTMENTS, MENU_END):
        mask[choice] = view.fog.facilities[choice - INVESTMENTS].can_invest


@kernel
def decode_simple(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    """Decode a simple action into `command`, which must be zeroed on entry.

    If the move has no player to pick, the command names NOBODY and will be refused.
    """
    view = desk.seen
    if choice == 0:
        return
    if choice < SUBSTITUTE:
        _plan(desk, tactics, choice, command)
    elif choice == SUBSTITUTE:
        _best_change(view, tactics, command)
    elif choice < ACCEPT:
        _shop(view, choice, command)
    elif choice < LIST:
        _answer(view, choice, command)
    elif choice == LIST:
        command.verb, command.player = Verb.LIST_PLAYER.value, _to_list(view)
    elif choice >= INVESTMENTS:
        command.verb, command.amount = Verb.INVEST.value, choice - INVESTMENTS
    elif choice >= SEARCHES:
        command.verb, command.amount = Verb.SEARCH.value, choice - SEARCHES
    else:
        command.verb, command.player = Verb.RENEW_CONTRACT.value, _to_renew(view)
        command.amount = min(_RENEWAL_YEARS, view.longest_contract)


@kernel
def _plan(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    view, selection = desk.seen, desk.selection
    command.style = choice - STYLES if choice < FORMATIONS else UNCHANGED
    command.formation = choice - FORMATIONS if FORMATIONS <= choice < STRONGEST else UNCHANGED
    if view.decision == IN_MATCH and choice < STRONGEST:
        command.verb = Verb.MATCH_TACTICS.value
        return
    command.verb, command.count = Verb.SET_MATCH_PLAN.value, ELEVEN
    if command.style == UNCHANGED:
        command.style = view.plan.style
    if command.formation == UNCHANGED:
        command.formation = view.plan.formation
    care = 0.0 if choice == STRONGEST else _RESTING if choice == RESTED else 1.0
    selection.count = 0
    for player in view.squad[: view.squad_count]:
        merit = player.ovr - care * tactics.tiredness_cost * (100 - player.condition)
        merit -= tactics.rust_cost * (100 - player.fitness)
        absent = player.days_out > 0 or player.banned > 0
        add_candidate(selection, merit + UNAVAILABLE if absent else merit, player.position)
    pick_eleven(selection, command.formation, tactics.misfit)
    for place in range(ELEVEN):
        command.players[place] = view.squad[selection.chosen[place]].number


@kernel
def _best_change(view: View, tactics: TacticRules, command: Command) -> None:
    live, most = view.live, -1e9
    command.verb = Verb.SUBSTITUTE.value
    for leaving in live.field[1 : live.field_count]:
        for entering in live.bench[: live.bench_count]:
            gain = entering.ovr - tactics.misfit[entering.position][leaving.role]
            gain -= leaving.ovr - tactics.misfit[leaving.position][leaving.role]
            gain += tactics.tiredness_cost * (entering.energy - leaving.energy)
            if gain > most:
                most, command.player, command.other = gain, leaving.number, entering.number


@kernel
def _shop(view: View, choice: int, command: Command) -> None:
    scouting = choice < BIDS
    index = _to_scout(view, choice - SCOUTS) if scouting else _to_buy(view, choice - BIDS)
    command.verb = Verb.SCOUT.value if scouting else Verb.MAKE_BID.value
    command.player = NOBODY if index == NOBODY else view.market[index].number
    if index != NOBODY:
        command.amount = min(_price(view.market[index]), view.transfer_budget)


@kernel
def _price(target: MarketRow) -> int:
    return target.quoted if target.quoted else int(_OPENING_BID * target.value)


@kernel
def _to_scout(view: View, group: int) -> int:
    """Return the market index of the most reputed unscouted player in `group`, or NOBODY."""
    best, highest = NOBODY, 0
    for index in range(view.market_count):
        target = view.market[index]
        unknown = target.can_scout and not target.scouted
        if unknown and GROUP_OF[target.position] == group and target.reputation > highest:
            best, highest = index, target.reputation
    return best


@kernel
def _to_buy(view: View, group: int) -> int:
    """Return the market index of the highest-rated scouted player that the club can afford.

    Only players of the position group `group` count. Returns NOBODY if there is none.
    """
    best, highest = NOBODY, 0
    for index in range(view.market_count):
        target = view.market[index]
        within_reach = target.can_bid and target.quoted <= view.transfer_budget
        if within_reach and GROUP_OF[target.position] == group and target.reported_ovr > highest:
            best, highest = index, target.reported_ovr
    return best


@kernel
def _answer(view: View, choice: int, command: Command) -> None:
    """Write a command that accepts, counters or rejects the new offer, or else the oldest one."""
    index = 0
    for other in range(view.offer_count):
        if view.decision == OFFER and view.offers[other].number == view.subject:
            index = other
    offer = view.offers[index]
    command.player, command.other = offer.player, offer.number if view.offer_count else NOBODY
    command.verb = Verb.ACCEPT_OFFER.value if choice == ACCEPT else Verb.REJECT_OFFER.value
    if choice == COUNTER:
        command.verb, command.amount = Verb.COUNTER_OFFER.value, offer.suggested_counter


@kernel
def _to_list(view: View) -> int:
    """Return the number of the best-paid listable player outside the standing plan, or NOBODY."""
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        if player.can_list and not player.named and player.wage > highest:
            best, highest = player.number, player.wage
    return best


@kernel
def _to_renew(view: View) -> int:
    """Return the number of the player whose contract to renew, or NOBODY if none can be.

    At a contract decision this is the decision's player. Otherwise it is the best renewable one.
    """
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        in_question = view.decision != CONTRACT or player.number == view.subject
        if player.can_renew and in_question and player.ovr > highest:
            best, highest = player.number, player.ovr
    return best
