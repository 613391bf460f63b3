"""The features of money, the market and offers."""

from pitch2board.engine.football import MAX_SQUAD, NOBODY
from pitch2board.envs.core.layout import Desk, Features, OfferFeatures, TargetFeatures
from pitch2board.envs.core.scales import scaled_age, scaled_money, scaled_rating
from pitch2board.envs.core.slots import slot_of
from pitch2board.game.core.seat import CONTRACT, OFFER
from pitch2board.game.core.view import MarketRow, OfferRow
from pitch2board.jit import kernel


@kernel
def describe_trade(desk: Desk, out: Features) -> None:
    view, finances = desk.seen, out.finances
    finances.window_days_left = view.window_days_left / 60.0
    finances.transfer_budget = scaled_money(view.transfer_budget)
    finances.wage_bill = scaled_money(view.wage_bill)
    finances.wage_budget = scaled_money(view.wage_budget)
    finances.wage_room = scaled_money(view.wage_budget - view.wage_bill)
    finances.balance = scaled_money(view.balance)
    for slot in range(view.squad_count):
        player, row = view.squad[desk.slots[slot]], out.contracts[slot]
        row.wage, row.value = scaled_money(player.wage), scaled_money(player.value)
        row.seasons_left, row.listed = player.seasons_left / 5.0, player.listed
        row.wage_demand = scaled_money(player.wage_demand)
        row.subject = view.decision == CONTRACT and view.subject == player.number
    for index in range(view.market_count):
        _describe_target(view.market[index], out.market[index])
    for index in range(view.offer_count):
        _describe_offer(desk, view.offers[index], out.offers[index])


@kernel
def _describe_target(target: MarketRow, out: TargetFeatures) -> None:
    out.present = out.position[target.position] = 1.0
    out.age, out.free_agent = scaled_age(target.age), target.club == NOBODY
    out.reputation = scaled_rating(target.reputation)
    out.value, out.wage_demand = scaled_money(target.value), scaled_money(target.wage_demand)
    out.days_out, out.report_due = target.days_out / 40.0, target.report_due / 3.0
    out.asking_price, out.patience = scaled_money(target.quoted), target.patience / 3.0
    if target.scouted:
        out.scouted, out.reported_ovr = 1.0, scaled_rating(target.reported_ovr)
        out.potential_low = scaled_rating(target.potential_low)
        out.potential_high = scaled_rating(target.potential_high)


@kernel
def _describe_offer(desk: Desk, offer: OfferRow, out: OfferFeatures) -> None:
    view, slot = desk.seen, slot_of(desk, offer.player)
    player = view.squad[desk.slots[slot]]
    out.present, out.subject = 1.0, view.decision == OFFER and view.subject == offer.number
    out.slot, out.starts = slot / MAX_SQUAD, player.starts_as != NOBODY
    out.ovr, out.age = scaled_rating(player.ovr), scaled_age(player.age)
    out.fee, out.premium = scaled_money(offer.fee), offer.fee / max(player.value, 1) - 1.0
    out.haggle, out.days_left = offer.haggle / 3.0, offer.days_left / 4.0
