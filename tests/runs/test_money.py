import threading
import time
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, estimate, evaluate
from pitch2board.agents.models.catalogue import count_tokens, listing_of
from pitch2board.agents.models.completion import complete
from pitch2board.agents.models.provider import ModelSettings, Provider
from pitch2board.analysis import load
from pitch2board.journal.manifest import Usage
from tests.fake_provider import Raw, completion, continues, plays, step_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, lines_of, p2b

pytestmark = pytest.mark.usefixtures("scripts_played_once")

A_DOLLAR = {"prompt_tokens": 1000, "completion_tokens": 0}


@pytest.fixture
def settings(provider):
    provider.script = lambda request: Raw(200, completion(request, continues(request), **A_DOLLAR))
    own = {"model": "openai/fake", "api_base": provider.url, "price": "1000,0", "out": "run"}
    return ONE_WORLD | own


def test_a_cap_is_passed_by_no_more_than_the_calls_in_flight_and_holds_across_resumes(
    provider, settings
):
    settings |= {"seeds": "1-4", "jobs": 3}
    for cap in (20, 20, 50):
        with pytest.raises(UnfinishedError, match=f"the cap is \\${cap}.00; raise --max-cost"):
            evaluate(max_cost=cap, **settings)
        assert cap <= len(provider.requests) < cap + 3
    seasons = load("run").seasons
    assert seasons["cost_usd"].sum() == len(provider.requests)
    assert seasons.query("agent == 'greedy'")["finished"].all()
    assert (
        evaluate(max_cost=152, **settings).seasons["cost_usd"].sum()
        == len(provider.requests)
        == 152
    )


def test_second_tries_broken_replies_and_unreported_usage_all_count(
    provider, settings, no_back_off
):
    def script(request):
        body, turn = completion(request, "?", **A_DOLLAR), len(provider.requests)
        if turn == 2:
            body["choices"][0]["finish_reason"] = "error"
        if turn == 3:
            del body["usage"]
        return Raw(200, body)

    provider.script = script
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=2.5, **settings)
    lines = [line for line in lines_of("run", "stateless") if "cost_usd" in line]
    assert [(x["type"], x.get("estimated")) for x in lines] == [
        ("call", False),
        ("fault", None),
        ("call", True),
    ]
    sent = count_tokens(provider.requests[2]["messages"])
    assert [line["cost_usd"] for line in lines] == pytest.approx([1, 1, sent / 1000])


def test_a_cap_needs_a_price_and_then_counts_what_was_spent_without_one(provider, settings):
    with pytest.raises(InputError, match="none is known for openai/fake"):
        evaluate(max_cost=5, **settings | {"price": None})
    assert not (provider.requests or Path("run").exists())
    evaluate(**settings | {"price": None})
    with pytest.raises(UnfinishedError, match=r"\$38.00 has been spent"):
        evaluate(max_cost=30, **settings | {"seeds": "1-2"})
    assert len(provider.requests) == load("run").seasons["cost_usd"].sum() == 38


def test_a_run_keeps_its_cap_and_price_until_they_are_replaced(provider, settings):
    for given in ({"max_cost": 5}, {"price": None}):
        with pytest.raises(UnfinishedError, match=r"the cap is \$5.00"):
            evaluate(**settings | given)
    assert len(provider.requests) == 5
    lifted = evaluate(max_cost=float("inf"), **settings | {"price": None})
    assert (lifted.seasons["cost_usd"].sum(), lifted.manifest.max_cost) == (38, None)


def test_a_listed_price_rises_for_a_long_prompt():
    listing = listing_of("openai/gpt-5.5", None)
    (least, dear), (_, usual) = listing.prices
    assert dear.input > usual.input
    for tokens, price in ((least, usual), (least + 1, dear)):
        assert listing.cost(Usage(input_tokens=tokens)) == pytest.approx(tokens * price.input / 1e6)


@pytest.mark.parametrize("cap", [-1, float("nan")])
def test_a_cap_that_is_no_amount_is_refused(settings, cap):
    with pytest.raises(InputError, match="number of dollars"):
        evaluate(max_cost=cap, **settings)


@pytest.mark.parametrize("scaffold", ["stateless", "memory"])
def test_the_dry_run_is_near_the_real_one_and_calls_nothing(provider, settings, scaffold):
    settings |= {"tier": "coach,manager", "scaffold": scaffold}
    quiet = settings.pop("quiet")
    forecast, reference = estimate(**settings)
    assert not (provider.requests or Path("run").exists())
    provider.script = lambda request: Raw(
        200, completion(request, plays(request), prompt_tokens=count_tokens(request["messages"]))
    )
    real = evaluate(quiet=quiet, **settings).seasons
    assert forecast.input_tokens == pytest.approx(real["input_tokens"].sum(), rel=0.2)
    assert forecast.calls == pytest.approx(real["calls"].sum(), rel=0.1)
    assert forecast.high_usd == pytest.approx(forecast.input_tokens / 1000)
    assert (forecast.episodes, reference.high_usd, estimate(**settings)) == (2, 0, [])


def test_the_dry_run_needs_no_key_or_cli_and_states_the_overshoot():
    agents = ("--model", "openai/gpt-5.5,openai/unlisted", "--scaffold", "stateless,codex")
    done = p2b("evaluate", *agents, *ONE_WORLD_FLAGS, "--dry-run", "--max-cost", 5, PATH="")
    assert done.returncode == 0, done.stderr
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if "openai/" in line[:18]}
    assert " to $" in rows["stateless:openai/gpt-5.5"]
    assert rows["codex:openai/unlisted"].split()[4:] == "unknown 76 s to 13 min".split()
    assert "overshoot any --max-cost by the calls of a fifth" in " ".join(done.stdout.split())


def test_jobs_bounds_the_calls_in_flight_over_all_models(provider, settings):
    together, in_flight, most = threading.Barrier(5), [], []

    def script(request):
        in_flight.append(request)
        most.append(len(in_flight))
        if len(provider.requests) <= 5 and step_of(request) == 0:
            together.wait(120)
        time.sleep(0.005)
        in_flight.pop()
        return continues(request)

    provider.script = script
    evaluate(**settings | {"model": "openai/a,openai/b", "seeds": "1-3", "jobs": 5})
    assert max(most) == 5


def test_a_price_is_still_found_after_litellm_has_found_none_for_the_same_name(provider):
    def cost_when(served, **headers):
        provider.script = lambda request: Raw(
            200, completion(request, "Yes", **A_DOLLAR) | {"model": served}, headers
        )
        gateway = Provider("openai/routed", ModelSettings(), provider.url)
        return complete(gateway, [{"role": "user", "content": "Well?"}]).cost_usd

    assert cost_when("unlisted") is cost_when("unlisted") is None
    assert cost_when("gpt-4o") == pytest.approx(0.0025)
    assert cost_when("unlisted", **{"x-litellm-response-cost": "0.5"}) == 0.5
