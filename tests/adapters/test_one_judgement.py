"""`make test-verifiers` puts the same table through the real `vf-eval`."""

import asyncio
import json
from functools import partial
from types import MethodType, SimpleNamespace

import openai
import pytest

from pitch2board import analysis, evaluate, load_rules, verify
from pitch2board.adapters.playing import play_episode, send_by_openai
from pitch2board.adapters.trl import AdvantageReward
from pitch2board.agents.errors import PromptTooLongError
from pitch2board.agents.models.provider import FrameworkProvider, ModelSettings
from pitch2board.agents.models.responses import FailedRequestError
from pitch2board.agents.models.retries import seconds_before_retry
from pitch2board.agents.scaffolds import load_chat_scaffold
from pitch2board.game.editions import CLASSIC
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.lines import Call
from pitch2board.training import Advantage, practice_decisions
from pitch2board.vocabulary import ObservationFormat
from tests.helpers import ONE_WORLD, episode, lines_of, make_env, p2b, python
from tests.odd_replies import CASES, MOVE, OUTCOMES, each_case_in_turn

SMALL = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": 1}
IN_INSPECT = """
import inspect_ai
from pitch2board.adapters.inspect_ai import club
from pitch2board.agents.models import retries
retries._LONGEST_BACK_OFF = 0
task = club(out="run", **{settings})
(log,) = inspect_ai.eval(task, model="openai-api/fake/a", model_base_url="{url}", display="none")
assert log.status == "success", log.error
"""


def stored_outcomes():
    assert verify("run").difference is None
    return list(analysis.load("run").decisions.query("agent != 'greedy'")["outcome"])


def by_evaluate(provider):
    evaluate(model="openai/a", api_base=provider.url, out="run", **ONE_WORLD)
    return stored_outcomes()


def by_inspect(provider):
    code = IN_INSPECT.format(settings=SMALL, url=provider.url)
    python(code, FAKE_API_KEY="dummy", XDG_DATA_HOME="data")
    return stored_outcomes()


def by_the_harness_for_verifiers(provider):
    spec, rules = episode(tier="coach").spec, load_rules()
    referee, scaffold = (
        Referee(LocalGame.of(spec, rules, "x")),
        load_chat_scaffold("stateless", CLASSIC),
    )
    client = openai.AsyncOpenAI(base_url=provider.url, api_key="dummy", max_retries=0)
    conversation = scaffold.conversation(spec, rules, ObservationFormat.TEXT)
    model = FrameworkProvider("a", ModelSettings(), None)
    asyncio.run(play_episode(model, partial(send_by_openai, model, client), conversation, referee))
    return [line.outcome for line in referee.decisions]


@pytest.mark.parametrize("front", [by_evaluate, by_inspect, by_the_harness_for_verifiers])
def test_every_front_that_calls_a_model_agrees(provider, no_back_off, front):
    provider.script = each_case_in_turn()
    assert front(provider) == OUTCOMES
    assert len(provider.requests) == sum(len(c.answers) - 1 for c in CASES.values()) + 38


def test_ask_and_the_training_reward_agree_and_a_tool_call_is_shown(provider, no_back_off):
    provider.script = each_case_in_turn()
    evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **ONE_WORLD)
    calls = {x["step"]: Call(**x) for x in lines_of("run", "stateless") if x["type"] == "call"}
    place = next(practice_decisions("passive", seasons=1, **SMALL))["situation"]
    played, unread = Advantage().of(place, [MOVE, ""])
    rewards = Advantage().of(place, [calls[step] for step in range(len(CASES))])
    assert rewards == [played if c.outcome == "acted" else unread for c in CASES.values()]
    assert played != unread

    rows = analysis.load("run").decisions.query("agent != 'greedy'")
    addresses = list(rows["address"][: len(CASES)])
    shown = p2b("show", "run", addresses[list(CASES).index("tool call only")]).stdout
    assert ("TOOL CALLS\nact(" in shown, "is a tool call" in shown) == (True, True)
    provider.script = each_case_in_turn()
    model = ("--model", "openai/b", "--api-base", provider.url, "--futures", 1)
    answers = json.loads(p2b("ask", "run", *addresses, *model, "--format", "json").stdout)[
        "answers"
    ]
    assert [row["outcome"] for row in answers] == OUTCOMES[: len(CASES)]


def test_trl_rewards_a_reply_with_no_end_token_as_unreadable():
    place = next(practice_decisions("passive", seasons=1, **SMALL))["situation"]
    batch = {"completions": [f"One option is {MOVE} but"] * 2, "situation": [place] * 2}
    batch["completion_ids"] = [[5, 6, 2], [5, 6, 7]]
    trainer = SimpleNamespace(eos_token_ids=[2])
    expected = Advantage().of(place, [MOVE, ""])
    assert AdvantageReward()(**batch, log_metric=MethodType(print, trainer)) == expected
    assert AdvantageReward(end_tokens=[2])(**batch) == expected
    with pytest.warns(UserWarning, match="end_tokens"):
        AdvantageReward()(**batch)


def test_an_environments_advantage_is_the_training_reward():
    grid = SMALL | {"tier": "manager", "scenario": "rebuild", "seasons": 1}
    place = next(practice_decisions("passive", kinds="matchday", **grid))["situation"]
    env = make_env(interface="text", scenario="rebuild")
    env.reset(seed=1)
    while not (seen := env.episode.observe()).is_matchday:
        env.step("Continue")
    bids = [{"player_id": target.player_id, "fee": seen.budget} for target in seen.market[:3]]
    replies = [json.dumps({"action": "MakeBid", "params": bid}) for bid in bids]
    replies += ['{"action": "SetLineup", "params": {"player_ids": ["P1"]}}', "No idea.", MOVE]
    guarded = [env.advantage(reply, 2) for reply in replies]
    assert guarded == pytest.approx(Advantage(2).of(place, replies))
    assert env.advantage(replies[3], 2, guarded=False) - guarded[3] == pytest.approx(0.1)
    unpriced = [env.advantage(reply, 2, priced=False) for reply in replies]
    assert unpriced == pytest.approx(Advantage(2, priced=False).of(place, replies))
    free = [env.advantage(reply, 2, guarded=False, priced=False) for reply in replies[:3]]
    assert unpriced[:3] != free != guarded[:3]


def test_advice_under_a_framework_names_no_setting_of_ours():
    model = FrameworkProvider("ollama/a", ModelSettings(), None)
    with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH"):
        seconds_before_retry(model, FailedRequestError("too long", cause=PromptTooLongError), 1)
