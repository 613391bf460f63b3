"""Arbitrary actions, legal or not. Under `make test-indexes`, every index is checked."""

import copy
import random

import numpy as np
import pytest

from pitch2board import Action, load_rules
from pitch2board.game.actions import CONTINUE, FORMATIONS, STYLES, ActionName
from pitch2board.policies.builtin import Random
from pitch2board.sim.jit.records import allocate
from pitch2board.sim.seat.state import Command, Refusal
from tests.helpers import episode, rules_with, world_of

HARSH = rules_with(
    match={"injuries": 0.15, "cards": (0.9,) * 6, "straight_reds": 0.3},
    health={"training_injury": 0.2},
    offers={"unlisted_chance": 0.3},
)


def arbitrary(seen, dice):
    ids = [p.id for p in seen.squad] + [p.player_id for p in seen.market] + ["P1", "", "Pelé"]
    offer = dice.choice(seen.offers) if seen.offers and dice.random() < 0.7 else None
    values = {
        "player_ids": dice.choices(ids[: len(seen.squad) + 1], k=dice.randint(0, 13)),
        "play_style": dice.choice(STYLES),
        "formation": dice.choice([*FORMATIONS, None]),
        "player_out_id": dice.choice(ids),
        "player_in_id": dice.choice(ids),
        "player_id": offer.player_id if offer else dice.choice(ids),
        "offer_id": offer.offer_id if offer else f"O{dice.randint(0, 30)}",
        "fee": dice.choice([-1, 0, seen.budget, seen.budget + 1, seen.budget // 3, 10**15]),
        "years": dice.randint(-1, 7),
    }
    name = dice.choice(list(ActionName))
    return Action(action=name, params={key: values[key] for key in Action.verbs[name].parameters})


def check_world(world, before):
    clubs, players, rules = world.clubs[: world.club_count], world.players, world.rules
    squads = [clubs["squad"][index][:size] for index, size in enumerate(clubs["headcount"])]
    placed = np.concatenate([*squads, world.free_agents[: world.free_count]])
    assert np.array_equal(np.sort(placed), np.flatnonzero(players["number"]))
    assert len(np.unique(players["number"][placed])) == len(placed)
    owners = np.repeat([*range(len(clubs)), -1], [*clubs["headcount"], world.free_count])
    assert np.array_equal(players["club"][placed], owners)
    assert (
        rules.squad.smallest
        <= clubs["headcount"].min()
        <= clubs["headcount"].max()
        <= rules.squad.largest
    )
    assert clubs["wage_bill"].tolist() == [players["wage"][squad].sum() for squad in squads]
    assert clubs["transfer_budget"].min() >= 0
    book = clubs["books"]
    assert book["fees_paid"].sum() == book["fees_received"].sum()
    income = book["revenue"] + book["fees_received"]
    spending = book["wages"] + book["costs"] + book["fees_paid"] + book["signing_fees"]
    assert np.array_equal(book["opening"] + income - spending, clubs["balance"])
    if before is not None and before[0] == world.season:
        assert (clubs["wage_bill"] <= np.maximum(before[1], clubs["wage_budget"])).all()
    for name in ("condition", "fitness", "morale", "ovr"):
        assert 0 <= players[name][placed].min() <= players[name][placed].max() <= 100
    return int(world.season), clubs["wage_bill"].copy()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_actions_leave_the_world_whole(seed):
    dice, legal = random.Random(seed), Random(seed)
    game = episode(
        tier=("manager", "manager", "recruiter", "manager", "coach", "manager")[seed % 6],
        scenario=("crisis", "moneyball", "rebuild", "title")[seed % 4],
        control="inmatch" if seed % 3 == 0 else "prematch",
        world="medium" if seed == 1 else "compact",
        rules=HARSH if seed >= 9 else load_rules(),
        seasons=2 if seed % 3 == 0 else 3,  # stops in matches triple the decisions
        seed=seed,
    )
    seen, before, rejections = game.observe(), None, 0
    while not seen.done:
        is_legal = dice.random() < 0.5
        action = legal.act(seen) if is_legal else arbitrary(seen, dice)
        twin = copy.deepcopy(game)
        ruling, _ = game.play(action)
        if ruling.outcome == "rejected":
            assert not is_legal
            rejections += 1
            twin.play(CONTINUE)
            twin.observe()  # as the rejection did, which leaves its mark in scratch space
            twin.simulation.games["seat"]["verdict"] = game.simulation.games["seat"]["verdict"]
            assert twin.simulation.games.tobytes() == game.simulation.games.tobytes()
            assert game.done or "Allowed now: Continue" in ruling.result
        else:
            assert action.action in seen.allowed_actions
        before, seen = check_world(world_of(game), before), game.observe()
        assert sum(player.starts_as is not None for player in seen.squad) == 11
    assert rejections > 10


@pytest.mark.parametrize("seed", range(3))
def test_any_integers_are_a_safe_command(seed):
    dice, game = np.random.default_rng(seed), episode(control="inmatch", seed=seed)
    refusals = []
    while not game.done:
        commands = allocate(Command)
        numbers = commands.view(np.int64)
        numbers[:] = dice.choice([-(2**62), -2, -1, 0, 1, 5, 6, 12, 2**62], len(numbers))
        commands[0].verb = dice.integers(-1, 15)
        twin = copy.deepcopy(game)
        game.simulation.step(commands)
        refusals.append(Refusal(game.simulation.verdict.refusal))
        if refusals[-1]:
            twin.play(CONTINUE)
            assert (game.digest, game.simulation.steps) == (twin.digest, twin.simulation.steps)
    assert Refusal.NONE in refusals
    assert len(set(refusals)) > 5
    assert game.results[0].won + game.results[0].drawn + game.results[0].lost == 38
    check_world(world_of(game), None)
