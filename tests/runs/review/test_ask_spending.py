import json

import pytest

from pitch2board import UnfinishedError, analysis, evaluate
from tests.fake_provider import Raw, completion, plays
from tests.helpers import ONE_WORLD, p2b


def for_a_dollar(request):
    return Raw(200, completion(request, plays(request), prompt_tokens=1000))


def ask(provider, *more, model="openai/a"):
    address = analysis.load("run").decisions["address"].iloc[0]
    return p2b(
        "ask",
        "run",
        address,
        "--model",
        model,
        "--api-base",
        provider.url,
        "--jobs",
        1,
        "--futures",
        1,
        *more,
    )


def test_the_runs_price_and_cap_hold_until_asks_get_their_own(provider):
    provider.script = for_a_dollar
    with pytest.raises(UnfinishedError):
        evaluate(
            model="openai/a",
            api_base=provider.url,
            price="1000,0",
            max_cost=5,
            out="run",
            **ONE_WORLD,
        )
    refused = ask(provider, "--samples", 10)
    assert (refused.returncode, "cap of $5.00 holds" in refused.stderr) == (3, True)
    assert len(provider.requests) == 5
    answers = json.loads(ask(provider, "--samples", 10, "--max-cost", 3, "--format", "json").stdout)
    assert (answers["agents"][0]["cost_usd"], len(provider.requests)) == (pytest.approx(3), 8)


def test_earlier_calls_with_no_price_count_once_there_is_one(provider):
    provider.script = for_a_dollar
    evaluate(policy="passive", max_cost=5, out="run", **ONE_WORLD)
    assert ("a cap needs a price" in ask(provider).stderr, provider.requests) == (True, [])
    assert ask(provider, "--samples", 10, "--max-cost", "inf").returncode == 0
    capped = ask(provider, "--samples", 20, "--price", "1000,0", "--max-cost", 3)
    assert ("$10.00 has been spent" in capped.stderr, len(provider.requests)) == (True, 10)
    other = ask(provider, "--price", "1000,0", model="openai/b")
    assert "leaves out an unknown amount spent by stateless:openai/a" in other.stderr


def test_the_runs_cap_counts_its_questions_and_an_original_has_its_cost(provider):
    provider.script = for_a_dollar
    model = {"model": "openai/a", "api_base": provider.url, "price": "1000,0", "out": "run"}
    evaluate(max_cost=50, **model, **ONE_WORLD)
    found = json.loads(ask(provider, "--samples", 10, "--format", "json").stdout)
    assert found["originals"][0]["cost_usd"] == pytest.approx(1)
    with pytest.raises(UnfinishedError):
        evaluate(**model, **ONE_WORLD | {"seeds": "1-2"})
    assert len(provider.requests) == 50
