import copy

import pytest

from pitch2board.game.actions import Action, to_command
from pitch2board.game.futures.rollout import Rollout, caretaker, real_score
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.policies.builtin import script_named
from pitch2board.sim.jit.records import as_array, as_bytes
from pitch2board.vocabulary import Cause
from tests.helpers import episode, play, wait_for


def value_of(game, name, futures=4, **params):
    commands = to_command(Action.model_validate({"action": name, "params": params or None}))
    return Valuer(futures).value(game.simulation, commands)


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        ("random", {"tier": "coach", "control": "inmatch", "seed": 1}),
        ("random", {"tier": "recruiter", "scenario": "moneyball", "seed": 2}),
        ("random", {"tier": "manager", "control": "inmatch", "scenario": "rebuild", "seed": 3}),
        ("random", {"tier": "manager", "scenario": "crisis", "seasons": 2, "seed": 4}),
        ("expert", {"tier": "manager", "scenario": "title", "seed": 5}),
    ],
)
@pytest.mark.slow
def test_on_real_play_values_add_up_to_the_score_less_the_caretakers(policy, settings):
    game, valuer, total = episode(**settings), Valuer(family=Family.REAL), 0.0
    simulation, script = game.simulation, script_named(policy, game.rules, settings["seed"])
    caretakers = real_score(simulation, caretaker(simulation))
    while not simulation.done:
        value = valuer.value(simulation, commands := script(simulation))
        assert sum(value.causes.values()) == pytest.approx(value.value)
        total += value.value
        simulation.step(commands)
    assert total != 0
    assert total == pytest.approx(sum(r.score for r in game.results) - caretakers, abs=1e-9)


def test_the_caretaker_is_greedy_for_a_coach():
    game = episode(tier="coach", seasons=2)
    forecast = real_score(game.simulation, caretaker(game.simulation))
    play(game)
    assert forecast == sum(result.score for result in game.results)


def test_valuing_changes_nothing_and_gives_the_same_again():
    game = episode(tier="coach")
    game.observe()  # it leaves its working in the record's scratch space
    before = as_bytes(game.simulation.games).tobytes()
    first, second = (value_of(game, "SetTactics", play_style="Defensive") for _ in range(2))
    assert (first, as_bytes(game.simulation.games).tobytes()) == (second, before)
    assert first.error > 0


def test_a_future_keeps_what_was_shown_and_changes_what_is_to_come():
    game = episode(tier="manager")
    play(game, until=lambda seen: seen.step == 30)
    shown = as_array(game.simulation.view())["squad"].tobytes()
    ends = set()
    for key in (1, 2, 3):
        rollout = Rollout(game.simulation, key)
        assert as_array(rollout.simulation.view())["squad"].tobytes() == shown
        rollout.play_to_the_end()
        ends.add(int(rollout.simulation.game.world.digest))
    assert len(ends) == 3


def test_the_worst_eleven_is_charged_to_lineups():
    game = episode(tier="coach")
    worst = sorted(game.observe().squad, key=lambda player: player.ovr)[:11]
    value = value_of(game, "SetLineup", player_ids=[player.id for player in worst])
    assert value.causes.keys() == {Cause.LINEUPS}
    assert value.value < -value.error


def test_a_point_in_a_relegation_fight_also_counts_for_later_seasons():
    game = episode(tier="coach", scenario="crisis", seasons=3)
    worst = sorted(game.observe().squad, key=lambda player: player.ovr)[:11]
    value = value_of(game, "SetLineup", 8, player_ids=[player.id for player in worst])
    assert value.causes[Cause.DIVISION] < 0


def test_scouting_and_a_refused_action_are_worth_nothing():
    game = episode(tier="manager")
    seen = wait_for(game, lambda seen: "Scout" in seen.allowed_actions)
    for player in (seen.market[0].player_id, "P99999"):
        value = value_of(game, "Scout", player_id=player)
        assert (value.value, value.error, value.causes) == (0, 0, {})


def test_families_share_no_futures():
    game = episode(tier="coach")
    commands = script_named("expert", game.rules)(game.simulation)
    families = (Family.EXPLAINING, Family.FRESH, Family.TRAINING)
    values = {Valuer(2, f).value(copy.deepcopy(game.simulation), commands).value for f in families}
    assert len(values) == 3
