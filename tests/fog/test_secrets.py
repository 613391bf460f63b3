import copy
import re

import numpy as np
import pytest

from pitch2board import load_rules, render
from pitch2board.envs.options import ActionSet
from pitch2board.envs.tensors import Tensors
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.agent import reference
from pitch2board.policies.builtin import Greedy, Random
from pitch2board.sim.fog.world import STYLE_TABLES
from pitch2board.vocabulary import Knowledge, PlayStyle, Tier
from tests.helpers import episode, hidden_player, play, world_of


def fog(**settings):
    return episode(edition="fog", **settings)


def tensor_of(seen):
    tensors = Tensors(Tier.MANAGER, ActionSet.FULL, load_rules(edition="fog"))
    tensors.show(seen.view_table())
    return tensors.observations(0)


def with_other_secrets(game):
    twin = copy.deepcopy(game)
    world = world_of(twin)
    world.players["unseen"] *= -1
    world.rules.tactics["matchup"] = world.rules.tactics["matchup"].T.copy()
    world["offices"]["swing"] *= -1
    return twin


@pytest.mark.parametrize("knowledge", ["once", "kept"])
@pytest.mark.slow
def test_secrets_change_nothing_that_is_shown(knowledge):
    game, agent = fog(control="inmatch", knowledge=knowledge), Greedy()
    while not game.done:
        seen, other = game.observe(), with_other_secrets(game).observe()
        assert (other, other.view_table().tobytes()) == (seen, seen.view_table().tobytes())
        game.act(agent.act(seen))


@pytest.mark.slow
def test_the_same_actions_give_the_same_digest_at_every_level():
    games = [fog(control="inmatch", seasons=2, knowledge=level) for level in Knowledge]
    for game in games:
        play(game, Random())
    assert len({game.digest for game in games}) == 1


def numbers_of(seen, form):
    """All that one form shows of each player."""
    if form == "tensor":
        tensors, rows = tensor_of(seen), seen.view.squad
        slots = sorted(range(len(seen.squad)), key=lambda i: (rows[i].position, -rows[i].ovr))
        by_slot = np.hstack([tensors[key].reshape(32, -1) for key in ("squad", "contracts")])
        return by_slot[np.argsort(slots)]
    if form == "json":
        return list(map(numbers_in_json, seen.squad))
    table = render(seen).partition("SQUAD")[2]
    lines = [re.search(rf"^{player.id}\|.*", table, re.MULTILINE)[0] for player in seen.squad]
    return [[np.log1p(float(x.partition("-")[0])) for x in line.split("|")[4:24]] for line in lines]


def numbers_in_json(player):
    own = player.model_dump(include={"ovr", "age", "condition", "fitness", "morale", "goals"})
    potential = player.potential.low, player.potential.high
    money = np.log1p([player.wage, player.market_value])
    use = bool(player.starts_as), player.appearances
    return [*own.values(), *player.attributes.values(), *potential, *money, *use]


def explained_share(features, truth):
    """Of the variance in the second half, by a ridge regression on the first."""
    features, truth, half = np.array(features, float), np.array(truth), len(truth) // 2
    features = (features - features.mean(0)) / (features.std(0) + 1e-9)
    train = features[:half]
    weights = np.linalg.solve(train.T @ train + 20 * np.eye(train.shape[1]), train.T @ truth[:half])
    return 1 - np.mean((features[half:] @ weights - truth[half:]) ** 2) / np.mean(truth[half:] ** 2)


@pytest.fixture(scope="module")
def late_in_a_season():
    games = [fog(seed=seed, knowledge="kept") for seed in range(48)]
    for game in games:
        while world_of(game).rounds_played < 30:
            game.simulation.step(reference(game.simulation))
    return [(game, game.observe()) for game in games]


@pytest.mark.parametrize("form", ["text", "json", "tensor"])
@pytest.mark.slow
def test_only_ratings_tell_of_ability(late_in_a_season, form):
    shown, rated, truth = [], [], []
    for game, seen in late_in_a_season:
        means = {row.player_id: row.mean for row in seen.records.players}
        unrated = seen.model_copy(update={"records": None})
        for player, numbers in zip(seen.squad, numbers_of(unrated, form), strict=True):
            shown.append(numbers)
            rated.append([*shown[-1], means.get(player.id, 0.0)])
            truth.append(hidden_player(game, player.id).unseen)
    assert explained_share(shown, truth) < 0.02
    assert explained_share(rated, truth) > 0.4


@pytest.mark.slow
def test_only_readings_tell_much_of_the_style_table():
    shown, readings, truth = [], [], []
    for seed in range(16):
        game = fog(tier="coach", control="inmatch", seed=seed)
        table = world_of(game).rules.tactics["matchup"]
        for matchday in range(38):
            style = list(PlayStyle)[5 * matchday % 6]
            game.play(Action(action="SetTactics", params={"play_style": style}))
            for minute in (30, 45, 60, 75):
                if minute == 60:
                    live = game.observe().live_match
                game.play(CONTINUE)
            report = (seen := game.observe()).match_report
            ours, theirs = report.play_style.code, report.opponent_style.code
            truth.append(table[ours, theirs] - table[theirs, ours])
            numbers = [v for k, v in report if k.endswith(("_for", "_against"))]
            numbers += [live.possession, report.home, *seen.lines.values()]
            shown.append([*numbers, *np.eye(6)[ours], *np.eye(6)[theirs]])
            readings.append([report.style_reading])
    assert explained_share(shown, truth) < 0.15 < 0.35 < explained_share(readings, truth)


def test_the_rules_that_an_agent_gets_hold_no_table():
    game = fog()
    assert not np.any(game.rules.tactics.matchup)
    assert np.count_nonzero(world_of(game).rules.tactics["matchup"]) == 12


def test_every_style_beats_two_and_loses_to_two():
    assert len({table.tobytes() for table in STYLE_TABLES}) == 15 * 38
    assert ((STYLE_TABLES > 0).sum(axis=2) == 2).all()
    assert (STYLE_TABLES == -STYLE_TABLES.transpose(0, 2, 1)).all()  # noqa: SIM300


def test_told_is_the_truth():
    game = fog(knowledge="told")
    seen, table = game.observe(), world_of(game).rules.tactics["matchup"]
    assert [list(row.values()) for row in seen.style_table.values()] == (table - table.T).tolist()
    for player in seen.squad:
        hidden = hidden_player(game, player.id)
        assert player.true_ovr == round(hidden.ovr + hidden.unseen)
