import dataclasses
import json
from itertools import pairwise

import pytest

from pitch2board.game.actions import to_command
from pitch2board.game.futures.money import Purse, means_of, prices_of, unspent_worth, worth_of
from pitch2board.game.futures.rollout import caretaker, real_score
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.policies.builtin import script_named
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.jit.records import allocate, as_bytes
from pitch2board.sim.scripts.greedy import plan_as_caretaker
from pitch2board.sim.seat.state import Command
from pitch2board.sim.seat.view import View
from pitch2board.training import Advantage, practice_decisions
from pitch2board.training.rewards import Situation
from pitch2board.vocabulary import Cause
from tests.helpers import act, episode, make_env, rules_with, wait_for


def rebuild(**settings):
    return episode(**{"tier": "manager", "scenario": "rebuild", "seed": 1} | settings)


def bid(player, fee):
    return {"action": "MakeBid", "params": {"player_id": player.player_id, "fee": fee}}


def priced(game, action):
    commands = to_command(game.edition.action.of(action))
    return Valuer(2, priced=True).value(game.simulation, commands)


def two_bids(game):
    """A bid that signs a player, and the whole budget for the same player."""
    seen = game.observe()
    for player in sorted(seen.market, key=lambda player: player.market_value):
        fair = bid(player, 2 * player.market_value)
        if not game.refusal_of(game.edition.action.of(fair)) and priced(game, fair).is_deal:
            return fair, bid(player, seen.budget)
    raise AssertionError("nobody can be signed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        ("random", {"tier": "recruiter", "seasons": 2}),
        ("random", {"edition": "fog", "seasons": 2}),
        ("expert", {}),
    ],
)
def test_priced_values_and_unspent_add_up_exactly_on_real_play(policy, settings):
    game, valuer, purse = rebuild(**settings), Valuer(family=Family.REAL), Purse()
    simulation, script, values = game.simulation, script_named(policy, game.rules, 1), []
    opening = real_score(simulation, caretaker(simulation)) + unspent_worth(simulation)
    while not simulation.done:
        value = valuer.value(simulation, commands := script(simulation))
        values.append(value.with_prices(purse.prices_of(simulation, commands)))
        assert sum(values[-1].causes.values()) == pytest.approx(values[-1].value)
        simulation.step(commands)
    assert any(value.price for value in values)
    assert len(purse.unspent()) == len(game.results)
    accounted = sum(value.value for value in values) + sum(purse.unspent())
    assert opening + accounted == pytest.approx(sum(r.score for r in game.results), abs=1e-9)


@pytest.mark.parametrize("edition", ["classic", "fog"])
@pytest.mark.parametrize("tier", ["recruiter", "manager"])
def test_overpaying_costs_money_and_nothing_on_the_pitch(edition, tier):
    game = rebuild(edition=edition, tier=tier)
    fair, wasteful = (priced(game, action) for action in two_bids(game))
    assert wasteful.value_unpriced == pytest.approx(fair.value_unpriced, abs=0.2)
    assert wasteful.value < fair.value - 1
    assert wasteful.causes.keys() == {Cause.SIGNINGS}


def test_overpaying_as_the_last_window_shuts_costs_only_if_seasons_follow():
    losses = []
    for seasons in (1, 3):
        game = rebuild(seasons=seasons)
        calendar = game.rules.calendar
        last = calendar.window_closes[1] - calendar.market_interval
        wait_for(game, lambda s: game.simulation.game.world.day > last and s.decision == "market")  # noqa: B023
        fair, wasteful = (priced(game, action) for action in two_bids(game))
        losses.append(fair.price - wasteful.price)
    assert losses[0] == 0
    assert losses[1] > 0.3


def test_a_higher_fee_makes_a_better_sale():
    game = rebuild()
    offer = wait_for(game, lambda seen: seen.decision == "offer").offers[0]
    named = {"player_id": offer.player_id, "offer_id": offer.offer_id}
    full = priced(game, {"action": "AcceptOffer", "params": named})
    cheap = priced(game, {"action": "CounterOffer", "params": named | {"fee": offer.fee // 10}})
    assert cheap.value_unpriced == pytest.approx(full.value_unpriced, abs=0.2)
    assert 0 < cheap.price < full.price


def test_an_investment_has_a_price():
    game = rebuild(edition="fog", seasons=3)
    wait_for(game, lambda seen: "Invest" in seen.allowed_actions)
    value = priced(game, {"action": "Invest", "params": {"facility": "training"}})
    assert value.prices.keys() == {Cause.INVESTMENT}
    assert value.price < 0


def test_letting_a_contract_end_frees_wages_that_are_worth_something():
    game, found = rebuild(seasons=2, scenario="crisis"), []
    seen = wait_for(game, lambda seen: seen.decision == "contract")
    while seen.decision == "contract":
        found += prices_of(game.simulation, allocate(Command)).items()
        assert not prices_of(game.simulation, caretaker(game.simulation))
        seen = act(game, "Continue")
    assert {cause for cause, _ in found} == {Cause.CONTRACTS}
    assert all(points > 0 for _, points in found)


def test_means_are_worth_nothing_to_a_coach_or_after_the_last_window():
    assert unspent_worth(rebuild(tier="coach").simulation) == 0
    game = rebuild()
    assert unspent_worth(game.simulation) > 3
    wait_for(game, lambda _: game.simulation.game.world.day > game.rules.calendar.window_closes[1])
    assert unspent_worth(game.simulation) == 0


@pytest.mark.parametrize("limit", ["budget", "wage_budget"])
def test_more_means_are_worth_more_with_falling_returns(limit):
    means = means_of(rebuild().simulation)
    floor = means.squads[0].wage_bill if limit == "wage_budget" else 0
    amounts = (floor + millions * 1e6 for millions in range(0, 200, 5))
    worths = [worth_of(dataclasses.replace(means, **{limit: amount})) for amount in amounts]
    gains = [after - before for before, after in pairwise(worths)]
    assert gains[0] > 0.1
    assert all(earlier + 1e-9 >= later >= -1e-9 for earlier, later in pairwise(gains))


def test_dearer_players_under_a_users_own_rules_make_money_worth_less():
    usual = rebuild()
    dear = rebuild(rules=rules_with(market={"value": 4 * usual.rules.market.value}))
    assert 0 < unspent_worth(dear.simulation) < unspent_worth(usual.simulation)


def test_the_default_rewards_tell_a_fair_bid_from_the_whole_budget():
    grid = {"world": "compact", "scenario": "rebuild", "seeds": 1, "seasons": 1}
    situation = next(practice_decisions("passive", kinds=["market"], **grid))["situation"]
    actions = two_bids(game := Situation.read(situation).episode())
    replies = [json.dumps(action) for action in actions]
    fair, wasteful = Advantage(2, priced=False).of(situation, replies)
    assert wasteful == pytest.approx(fair, abs=0.2)
    fair, wasteful = rewards = Advantage(2).of(situation, replies)
    assert wasteful < fair - 1
    env = make_env(interface="text", scenario="rebuild", seasons=1)
    env.reset(seed=1)
    assert env.episode.digest == game.digest
    for guarded in (False, True):
        assert [env.advantage(r, 2, guarded=guarded) for r in replies] == rewards


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_a_rollouts_quick_plan_is_greedys(edition):
    game = rebuild(edition=edition)
    simulation, script, plan = (
        game.simulation,
        script_named("random", game.rules, 1),
        allocate(Command),
    )
    while not simulation.done:
        if simulation.on_matchday:
            plan_as_caretaker(simulation.games, allocate(View), plan, allocate(Selection))
            assert as_bytes(plan).tobytes() == as_bytes(caretaker(simulation)).tobytes()
        simulation.step(script(simulation))
