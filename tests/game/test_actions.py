import copy

import pytest
from pydantic import ValidationError

from pitch2board import Action, Episode, InputError, load_rules
from pitch2board.game.actions import ActionName
from pitch2board.game.editions import FOG
from pitch2board.game.episode import EpisodeOverError
from pitch2board.game.messages import EFFECTS, REFUSALS
from pitch2board.sim.engine.transfers import asking_price
from pitch2board.sim.seat.state import Effect, Refusal, Verb
from tests.helpers import act, episode, hidden_player, play, rules_with, wait_for, world_of


def player(seen, identifier):
    return next((p for p in seen.squad if p.id == identifier), None)


def target(seen, identifier):
    return next((p for p in seen.market if p.player_id == identifier), None)


def undisturbed(**settings):
    """No rival buys, so a target stays where he is."""
    return episode(rules=rules_with(rivals={"shopping": (0, 0)}), **settings)


def test_every_code_has_its_name_and_its_words():
    assert [verb.name for verb in Verb][:13] == [name.name for name in ActionName]
    assert {verb.code for verb in FOG.action.verbs.values()} == set(Verb)
    assert (set(REFUSALS), set(EFFECTS)) == (set(Refusal) - {Refusal.NONE}, set(Effect))


@pytest.mark.parametrize(
    "action",
    [
        {},
        {"action": "Dance"},
        {"action": "Scout"},
        {"action": "MatchTactics", "params": {}},
        {"action": "Continue", "params": {"fee": 1}},
        {"action": "MakeBid", "params": {"player_id": "P1", "fee": True}},
        {"action": "SetTactics", "params": {"play_style": "Tiki-taka"}},
    ],
)
def test_a_malformed_action_raises_and_costs_nothing(action):
    game = episode()
    with pytest.raises(ValidationError):
        game.act(action)
    assert game.observe().step == 0


def test_wrong_settings_name_the_choices():
    with pytest.raises(InputError, match=r"unknown tier 'boss'.*coach, recruiter, manager"):
        Episode(tier="boss")
    with pytest.raises(InputError, match="seasons must be a whole number from 1 to 10"):
        Episode(seasons=11)


def test_acting_after_the_end_raises():
    game = episode(tier="coach")
    play(game)
    with pytest.raises(EpisodeOverError):
        act(game, "Continue")


def test_the_first_rejection_says_why_and_what_is_allowed():
    seen = act(episode(tier="coach"), "Scout", player_id="P1")
    assert seen.step == 1
    assert seen.last_action_result == (
        "Scout was rejected and changed nothing: that is not part of your job. "
        "Allowed now: Continue, SetLineup, SetTactics, SetMatchPlan."
    )


def test_the_named_play_in_any_order_however_weak():
    game = episode(tier="coach")
    weakest = [p.id for p in sorted(game.observe().squad, key=lambda p: p.ovr)[:11]]
    twin = copy.deepcopy(game)
    plan = {"play_style": "Counter", "formation": "3-5-2"}
    seen = act(game, "SetMatchPlan", player_ids=weakest, **plan)
    act(twin, "SetMatchPlan", player_ids=weakest[::-1], **plan)
    assert game.digest == twin.digest
    assert all(player(seen, name).appearances == 1 for name in weakest)
    assert (seen.recent_results[0].play_style, seen.formation) == ("Counter", "3-5-2")


def test_tactics_keep_the_players_and_a_lineup_keeps_the_tactics():
    game = episode()
    named = game.observe().standing_plan.player_ids
    assert act(game, "SetTactics", play_style="HighPress").standing_plan.player_ids == named
    plan = act(game, "SetLineup", player_ids=named[:3]).standing_plan
    assert (plan.player_ids, plan.play_style) == (named[:3], "HighPress")


def test_a_substitution_stands_and_match_tactics_last_one_match():
    game = episode(tier="coach", control="inmatch")
    live = act(game, "Continue").live_match
    leaving, entering = live.field[4].id, live.bench[2].id
    after = act(game, "Substitute", player_out_id=leaving, player_in_id=entering).live_match
    assert (live.minute, after.minute, after.field[4].id) == (30, 45, entering)
    back = act(game, "Substitute", player_out_id=entering, player_in_id=leaving)
    assert "not on the bench" in back.last_action_result
    late = act(game, "MatchTactics", play_style="Defensive", formation="5-3-2").live_match
    assert (late.minute, late.play_style, late.formation) == (75, "Defensive", "5-3-2")
    assert entering in [p.id for p in late.field]
    assert late.subs_made > after.subs_made
    assert act(game, "Continue").standing_plan.play_style == "Balanced"


def test_a_counter_names_the_price_and_meeting_it_signs_the_player():
    game = undisturbed(scenario="title")
    start = game.observe()
    wanted = min((p for p in start.market if p.team), key=lambda p: p.market_value)
    price = asking_price(world_of(game), hidden_player(game, wanted.player_id))
    seen = act(game, "MakeBid", player_id=wanted.player_id, fee=int(price) - 1)
    price, hidden = target(seen, wanted.player_id).asking_price, price
    assert price == hidden
    seen = act(game, "MakeBid", player_id=wanted.player_id, fee=price)
    assert player(seen, wanted.player_id).wage == wanted.wage_demand
    assert seen.budget == start.budget - price
    assert seen.wage_bill == start.wage_bill + wanted.wage_demand
    resale = act(game, "ListPlayer", player_id=wanted.player_id)
    assert "came in this window" in resale.last_action_result


def test_sellers_tire_of_low_bids():
    game = undisturbed(tier="recruiter")
    wanted = game.observe().market[0].player_id
    assert "far too low" in act(game, "MakeBid", player_id=wanted, fee=1).last_action_result
    seen = act(game, "MakeBid", player_id=wanted, fee=1)
    assert "talks are over" in seen.last_action_result
    assert target(seen, wanted) is None


def test_bids_that_are_each_affordable_cannot_together_break_the_budget():
    game = undisturbed(tier="recruiter", scenario="title")
    first, second = sorted(game.observe().market, key=lambda p: p.market_value)[:2]
    act(game, "Scout", player_id=second.player_id)
    act(game, "MakeBid", player_id=first.player_id, fee=99_000_000)
    seen = act(game, "MakeBid", player_id=second.player_id, fee=99_000_000)
    assert "more than the transfer budget" in seen.last_action_result
    assert seen.budget == 1_000_000


def test_the_market_covers_every_position_within_reach():
    seen = episode(scenario="moneyball", world="medium").observe()
    assert (len(seen.market), len({p.position for p in seen.market})) == (30, 8)
    assert max(p.wage_demand for p in seen.market) <= seen.wage_budget - seen.wage_bill


def test_nobody_is_bought_outside_a_window():
    game = episode(tier="recruiter")
    seen = wait_for(game, lambda seen: not seen.transfer_window_open)
    result = act(game, "MakeBid", player_id=seen.market[0].player_id, fee=1).last_action_result
    assert "window is closed" in result


@pytest.fixture
def offered():
    game = episode(world="medium")
    seen = wait_for(game, lambda seen: seen.decision == "offer")
    offer = next(o for o in seen.offers if o.offer_id == seen.subject_id)
    return game, seen, offer, {"player_id": offer.player_id, "offer_id": offer.offer_id}


def test_accepting_sells_and_adds_a_share_to_the_budget(offered):
    game, _, offer, ids = offered
    before = act(game, "SetLineup", player_ids=[offer.player_id])
    assert before.standing_plan.player_ids == [offer.player_id]
    seen = act(game, "AcceptOffer", **ids)
    assert player(seen, offer.player_id) is None
    assert offer.player_id not in seen.standing_plan.player_ids
    assert seen.budget == before.budget + int(load_rules().finance.sales_share * offer.fee)


def test_an_offer_is_rejected_or_lapses(offered):
    game, _, offer, ids = offered
    twin = copy.deepcopy(game)
    assert offer.offer_id not in [o.offer_id for o in act(game, "RejectOffer", **ids).offers]
    seen = wait_for(twin, lambda seen: offer.offer_id not in [o.offer_id for o in seen.offers])
    assert any(offer.offer_id in line for line in seen.news)


def test_a_bidder_pays_returns_or_leaves(offered):
    game, _, offer, ids = offered
    limit = int(game.simulation.game.seat.offers[0].limit)
    paid, returned, left = (
        act(copy.deepcopy(game), "CounterOffer", fee=fee, **ids)
        for fee in (limit, limit + 1, 3 * limit)
    )
    assert f"for {limit}" in paid.last_action_result
    assert "walked away" in left.last_action_result
    assert "offer again" in returned.last_action_result
    act(game, "CounterOffer", fee=limit + 1, **ids)
    seen = wait_for(game, lambda seen: any(o.round == 2 for o in seen.offers))
    assert offer.fee < next(o.fee for o in seen.offers if o.round == 2) <= limit


def test_offers_are_capped_and_the_squad_keeps_its_minimum():
    game = episode(world="medium", rules=rules_with(offers={"unlisted_chance": 0.5}))
    seen, offers = game.observe(), 0
    while not seen.done:
        offers += seen.decision == "offer"
        for offer in seen.offers[:1]:
            seen = act(game, "AcceptOffer", player_id=offer.player_id, offer_id=offer.offer_id)
            break
        else:
            seen = act(game, "Continue")
    assert 10 < offers <= 24
    assert sum(not p.academy for p in seen.squad) == 18


def test_a_renewed_player_stays_and_an_unrenewed_one_leaves():
    game = episode(seasons=2, scenario="title")
    kept = wait_for(game, lambda seen: seen.decision == "contract").subject_id
    seen = act(game, "RenewContract", player_id=kept, years=2)
    assert (seen.decision, player(seen, kept).contract_end) == ("contract", 2029)
    after = wait_for(game, lambda seen: seen.season == 2)
    assert player(after, kept)
    assert player(after, seen.subject_id) is None


def test_no_renewal_breaks_the_wage_budget():
    game = episode()
    name = next(p.id for p in game.observe().squad if p.wage_demand)
    hidden_player(game, name).reputation += 3
    club = world_of(game).clubs[world_of(game).managed]
    club.wage_budget = club.wage_bill
    assert "wage budget" in act(game, "RenewContract", player_id=name, years=1).last_action_result


def test_neglect_is_leaving_a_plan_that_needs_attention():
    game = episode(tier="coach")
    plan = game.observe().standing_plan
    same = Action(action="SetLineup", params={"player_ids": plan.player_ids[::-1]})
    other = Action(action="SetLineup", params={"player_ids": plan.player_ids[:-1]})
    assert not copy.deepcopy(game).play(same)[0].neglected
    hidden_player(game, plan.player_ids[-1]).condition = 50
    rulings = [copy.deepcopy(game).play(action)[0] for action in (None, same, other)]
    assert [(r.outcome, r.idle, r.neglected) for r in rulings] == [
        ("unreadable", False, True),
        ("acted", True, True),
        ("acted", False, False),
    ]
