import json
from collections import Counter

import pytest

from pitch2board import InputError, evaluate
from pitch2board.game.actions import to_command
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.training import Advantage, practice_decisions
from pitch2board.training.rewards import PENALTY, Situation
from tests.helpers import ONE_WORLD, make_env, rules_with

SMALL = {"world": "compact", "scenario": "title", "seeds": 1}
SKIP, RUBBISH = '{"action": "Continue"}', "I would press high."
REJECTED = '{"action": "SetLineup", "params": {"player_ids": ["p1"]}}'


def tactics(style):
    return json.dumps({"action": "SetTactics", "params": {"play_style": style}})


@pytest.fixture(scope="module")
def rows():
    return list(practice_decisions(**SMALL))


def test_the_usual_data_has_matches_and_those_contracts_that_can_matter(rows):
    kinds = Counter(row["kind"] for row in rows)
    assert kinds.keys() == {"matchday", "contract"}
    assert kinds["matchday"] == 2 * 38
    contracts = [Situation.read(row["situation"]) for row in rows if row["kind"] == "contract"]
    assert {place.episode().observe().season for place in contracts} == {1}


def test_a_prompt_and_a_reward_are_those_of_the_text_environment():
    env = make_env(tier="coach", interface="text", scenario="title")
    messages, _ = env.reset(seed=1)
    for step, row in enumerate(practice_decisions("greedy", tier="coach", seasons=1, **SMALL)):
        assert row["prompt"] == list(messages)
        if step % 9 == 0:
            replies = [tactics("Counter"), tactics("Attacking")]
            rewards = Advantage().of(row["situation"], replies)
            assert rewards == [env.advantage(reply) for reply in replies]
            assert rewards[0] != rewards[1]
        messages = env.step(env.policy_action("greedy"))[0]
    assert env.episode.done


@pytest.mark.slow
def test_an_unreadable_or_rejected_reply_is_below_a_skip(rows):
    for row in [*rows[::12], *(row for row in rows if row["kind"] == "contract")][:9]:
        skip, *bad = Advantage(2).of(row["situation"], [SKIP, RUBBISH, REJECTED, ""])
        assert bad == [skip - PENALTY] * 3


@pytest.mark.parametrize(("given", "penalty"), [({}, 0.1), ({"unreadable_penalty": 0}, 0)])
def test_an_environments_penalty_is_the_usual_one_unless_it_is_given(given, penalty):
    env = make_env(tier="coach", interface="text", **given)
    env.reset(seed=1)
    skip, *bad = (env.advantage(reply, 2) for reply in (SKIP, RUBBISH, REJECTED))
    assert bad == [skip - penalty] * 2


def test_an_unpriced_deal_on_a_matchday_earns_no_more_than_a_skip(rows):
    situation = rows[0]["situation"]
    episode = Situation.read(situation).episode()
    seen = episode.observe()
    bids = (
        episode.edition.action.of(
            {
                "action": "MakeBid",
                "params": {"player_id": player.player_id, "fee": 2 * player.market_value},
            }
        )
        for player in seen.market
    )
    deals = [bid for bid in bids if not episode.refusal_of(bid)]
    valuer = Valuer(2, Family.TRAINING)
    deal = next(d for d in deals if valuer.value(episode.simulation, to_command(d)).is_deal)
    replies = [deal.model_dump_json(exclude_none=True), SKIP]
    rewards = Advantage(2, priced=False).of(situation, replies)
    assert rewards[0] == rewards[1] != valuer.value(episode.simulation, to_command(deal)).value


def test_a_models_run_gives_the_prompts_that_it_was_sent(provider):
    settings = ONE_WORLD | {"model": "a=openai/a", "api_base": provider.url, "scaffold": "memory"}
    label = max(evaluate(salt="practice", out="run", **settings).seasons.agent)
    found = practice_decisions(label, run="run", scaffold="memory")
    assert [row["prompt"] for row in found] == [r["messages"] for r in provider.requests]


def test_scored_worlds_and_other_rules_are_refused(rows):
    evaluate(policy="passive", out="scored", **ONE_WORLD)
    with pytest.raises(InputError, match="--salt practice"):
        list(practice_decisions("passive", run="scored"))
    with pytest.raises(InputError, match="salt"):
        list(practice_decisions(salt="benchmark"))
    with pytest.raises(InputError, match="does not replay"):
        Advantage(rules=rules_with(match={"shots": 0.2})).of(rows[20]["situation"], [SKIP])
    with pytest.raises(InputError, match="no situation"):
        Advantage().of("matchday", [SKIP])
