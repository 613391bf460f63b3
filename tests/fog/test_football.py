import copy
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from pitch2board import load_rules, render
from pitch2board.game.actions import to_command
from pitch2board.game.futures.rollout import caretaker, real_score
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.game.text.prompts import briefing
from pitch2board.policies.builtin import Passive, script_named
from pitch2board.sim.jit.records import as_array
from pitch2board.vocabulary import Cause
from tests.helpers import act, episode, hidden_player, play, wait_for, world_of


def fog(**settings):
    return episode(edition="fog", **settings)


def test_a_facility_is_paid_for_takes_time_and_has_upkeep():
    game = fog(seasons=2)
    before = game.observe()
    cost = before.facilities[2].cost
    seen = act(game, "Invest", facility="training")
    assert (before.budget - seen.budget, seen.facilities[2].level) == (cost, 0)
    assert seen.facilities[2].upkeep == int(game.rules.fog.facilities.upkeep * cost)
    seen = wait_for(game, lambda seen: seen.decision == "market")
    assert "still being built" in act(game, "Invest", facility="training").last_action_result
    seen = wait_for(game, lambda seen: seen.facilities[2].level == 1)
    assert (seen.date[:7], "A new level is ready: training." in seen.news) == ("2027-04", True)
    assert "window is closed" in act(game, "Invest", facility="academy").last_action_result


def test_only_a_manager_with_the_money_invests():
    assert (
        "not part of your job"
        in act(fog(tier="recruiter"), "Invest", facility="medical").last_action_result
    )
    game = fog()
    world_of(game).clubs[world_of(game).managed].transfer_budget = 1000
    assert "Invest" not in game.observe().allowed_actions
    assert (
        "more than the transfer budget"
        in act(game, "Invest", facility="medical").last_action_result
    )


@pytest.mark.parametrize(("facility", "young", "old"), [(1, 0, 1), (2, 1, 0)])
def test_training_helps_the_young_and_medicine_the_old(facility, young, old):
    game = fog(tier="coach")
    twin = copy.deepcopy(game)
    world_of(twin).offices[0].facilities[facility]["level"] = 2
    first = game.observe().squad
    for each in (game, twin):
        play(each, Passive())
    gains = {p.age: hidden_player(twin, p.id).ovr - hidden_player(game, p.id).ovr for p in first}
    rules = game.rules.fog.facilities
    assert gains[max(gains)] == pytest.approx(2 * old * rules.decline_saved, abs=0.1)
    assert gains[min(gains)] == pytest.approx(2 * young * rules.growth, abs=0.3)


def test_an_academy_sends_better_youth():
    game = fog(tier="coach", seasons=2)
    twin = copy.deepcopy(game)
    world_of(twin).offices[0].facilities[0]["level"] = 2
    known = {player.id for player in game.observe().squad}
    usual, better = (
        {
            p.id: p.ovr
            for p in wait_for(g, lambda s: s.season == 2).squad
            if p.id not in known and not p.academy
        }
        for g in (game, twin)
    )
    gains = [better[player] - usual[player] for player in usual.keys() & better.keys()]
    assert np.mean(gains) == pytest.approx(2 * game.rules.fog.facilities.youth_gain, abs=1)


def test_an_investment_is_valued_under_its_own_cause():
    game = fog(seasons=3)
    action = game.edition.action.of({"action": "Invest", "params": {"facility": "medical"}})
    assert Valuer(4).value(game.simulation, to_command(action)).causes[Cause.INVESTMENT] > 0


@pytest.mark.parametrize(("policy", "seasons"), [("random", 2), ("learner", 1)])
@pytest.mark.slow
def test_values_add_up_in_the_fog_too(policy, seasons):
    game, total = fog(seasons=seasons, seed=7), 0.0
    simulation, script = game.simulation, script_named(policy, game.rules)
    caretakers = real_score(simulation, caretaker(simulation))
    while not simulation.done:
        total += Valuer(family=Family.REAL).value(simulation, commands := script(simulation)).value
        simulation.step(commands)
    assert total == pytest.approx(sum(r.score for r in game.results) - caretakers, abs=1e-9)


def test_fixtures_are_complete_and_in_no_pattern():
    game, met = fog(tier="coach"), []
    play(game, until=lambda seen: met.append((seen.fixtures[0].opponent, seen.fixtures[0].home)))
    assert (len(set(met)), len({club for club, _ in met[:19]})) == (38, 19)
    assert [club for club, _ in met[:19]] != [club for club, _ in met[19:]]
    assert sum(one[1] == other[1] for one, other in pairwise(met)) > 8


def test_a_habit_costs_more_with_each_use():
    game, costs = fog(tier="coach"), []
    for _ in range(6):
        free = copy.deepcopy(game)
        world_of(free).fog.styles["habit_cost"] = 0
        costs.append(free.observe().lines["attack"] - game.observe().lines["attack"])
        act(game, "Continue")
    assert costs == pytest.approx(game.rules.fog.styles.habit_cost, abs=0.11)


def test_a_report_agrees_with_the_result_and_its_expected_goals_with_goals():
    reports = []
    for seed in range(6):
        game = fog(tier="coach", seed=seed)
        while not game.done:
            seen = act(game, "Continue")
            report, result = seen.match_report, seen.recent_results[0]
            assert len(report.scorers) == result.goals_for + result.goals_against
            assert 11 <= len(report.ratings) <= 16
            reports.append(
                (
                    report.goals_for + report.goals_against,
                    report.expected_goals_for + report.expected_goals_against,
                )
            )
    goals, expected = np.mean(reports, axis=0)
    assert expected == pytest.approx(goals, rel=0.12)


def test_an_offer_is_no_free_turn_and_the_last_seasons_contracts_are_the_boards():
    game, kinds = fog(seasons=2), Counter()
    seen = wait_for(game, lambda seen: seen.decision == "offer")
    assert seen.allowed_actions == ["Continue", "AcceptOffer", "RejectOffer", "CounterOffer"]
    assert "only answer offers" in act(game, "SetTactics", play_style="Counter").last_action_result
    play(game, until=lambda seen: kinds.update([(seen.season, seen.decision)]))
    assert kinds[1, "contract"] > kinds[2, "contract"] == 0


def test_a_bidder_returns_anywhere_up_to_his_limit():
    shares = []
    for seed in range(12):
        game = fog(seed=seed)
        offer = wait_for(game, lambda seen: seen.decision == "offer" or seen.done).offers[-1:]
        for first in offer:
            limit = as_array(game.simulation.games)["seat"]["offers"]["limit"][0].max()
            act(
                game,
                "CounterOffer",
                player_id=first.player_id,
                offer_id=first.offer_id,
                fee=int(limit) + 1,
            )
            shares += [
                (o.fee - first.fee) / (limit - first.fee)
                for o in game.observe().offers
                if o.round == 2
            ]
    assert min(shares) < 0.35 < 0.65 < max(shares) <= 1


def test_the_market_can_be_searched_and_a_scout_reports_attributes():
    game = fog(tier="recruiter", world="medium")
    seen = act(game, "SearchMarket", position="GK")
    assert Counter(player.position for player in seen.market).most_common(1) == [("GK", 16)]
    seen = act(game, "Scout", player_id=seen.market[0].player_id)
    (report,) = seen.scout_reports
    assert abs(report.attributes["goalkeeping"] - report.reported_ovr) < 6
    assert "SCOUTED ATTRIBUTES" in render(seen)
    assert wait_for(game, lambda seen: not seen.transfer_window_open).searching_for is None


def test_what_cannot_be_done_is_said_beforehand():
    game = fog(tier="recruiter")
    target = game.observe().market[0].player_id
    act(game, "Scout", player_id=target)
    world_of(game).clubs[world_of(game).managed].wage_budget = 0
    assert "wage over budget" in render(act(game, "Continue"))
    hidden_player(game, target).retiring = True
    assert any(target in line and "off the market" in line for line in act(game, "Continue").news)


def test_a_coach_is_not_asked_for_a_younger_squad():
    rules = load_rules(edition="fog")
    told = {
        tier: "younger" in briefing(fog(tier=tier).spec, rules) for tier in ("coach", "manager")
    }
    assert told == {"coach": False, "manager": True}
