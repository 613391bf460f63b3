"""A provider that bills whatever it generated, whether or not the reply arrived."""

import csv
import itertools
import json
import time

import pytest

from pitch2board import InputError, UnfinishedError, estimate, evaluate, verify
from pitch2board.analysis import load
from pitch2board.reports import report
from tests.fake_provider import Raw, completion, continues
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, free_port, p2b

pytestmark = pytest.mark.usefixtures("scripts_played_once")

PRICE, OUTPUT = (1.25, 10), 700
COSTLY = {
    "504": lambda body: Raw(504),
    "500": lambda body: Raw(500),
    "a proxy's 503": lambda body: Raw(503, b"upstream connect error or disconnect/reset"),
    "408": lambda body: Raw(408),
    "a dropped connection": lambda body: Raw(0),
    "half a body": lambda body: Raw(200, json.dumps(body).encode()[:40]),
    "an error in the body": lambda body: Raw(200, {"error": {"message": "upstream failed"}}),
    "no usage": lambda body: Raw(200, {key: body[key] for key in body if key != "usage"}),
    "a time-out": lambda body: time.sleep(1) or Raw(200, body),
}
FREE = {
    "429": Raw(429),
    "529": Raw(529),
    "overloaded": Raw(503, {"error": {"message": "The model is overloaded."}}),
    "503 with a wait": Raw(503, headers={"retry-after": "0"}),
}


def billing(provider, failure, every):
    """Make every so-manyth request end in `failure`, and return the list of what was billed."""
    bills, turns = [], itertools.count()

    def script(request):
        body = completion(request, continues(request), completion_tokens=OUTPUT)
        bills.append((body["usage"]["prompt_tokens"] * PRICE[0] + OUTPUT * PRICE[1]) / 1e6)
        return Raw(200, body) if next(turns) % every else failure(body)

    provider.script = script
    return bills


def settings(provider, timeout=600, **more):
    table = {"model": "openai/fake", "api_base": provider.url, "price": PRICE, "timeout": timeout}
    return ONE_WORLD | {"models": {"m": table}, "out": "run"} | more


@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize("failure", COSTLY)
def test_the_bill_passes_the_cap_by_no_more_than_the_calls_in_flight(
    provider, no_back_off, failure, every
):
    bills = billing(provider, COSTLY[failure], every)
    given = settings(provider, 0.4 if failure == "a time-out" else 600, seeds="1-4", jobs=2)
    given["scaffold"] = "tools" if len(failure) % 2 else "stateless"  # with the gateway, or not
    for cap in (0.1, 0.1, 0.2):
        with pytest.raises(UnfinishedError, match=r"perhaps \$.* more.* the cap is"):
            evaluate(max_cost=cap, **given)
        assert 0 < sum(bills) <= cap + 2 * max(bills)
    seasons = load("run").seasons
    assert seasons["cost_usd"].sum() < sum(bills)
    assert sum(bills) <= seasons["cost_usd"].sum() + seasons["possible_cost_usd"].sum()


def test_the_report_gives_both_sums(provider, no_back_off):
    bills = billing(provider, COSTLY["504"], 2)
    runs = evaluate(**settings(provider))
    known, hidden = sum(bills[1::2]), sum(bills[::2])
    row = json.loads(report(runs, "json"))["usage"][0]
    assert row["cost_usd"] == pytest.approx(known)
    assert hidden < (possible := row["possible_cost_usd"]) < 2.5 * hidden
    assert f"${known:.2f} (and perhaps ${possible:.2f} more" in " ".join(report(runs).split())
    assert f"${possible:.2f}" in report(runs, tables=["usage"])
    rows = csv.DictReader(report(runs, "csv").splitlines())
    assert sum(float(x["possible_cost_usd"]) for x in rows) == pytest.approx(possible)
    assert verify("run").difference is None


@pytest.mark.parametrize("failure", FREE)
def test_failures_that_cost_nothing_do_not_use_the_cap_up(provider, no_back_off, failure):
    bills = billing(provider, lambda body: FREE[failure], 2)
    seasons = evaluate(max_cost=0.45, **settings(provider)).seasons
    assert 0.3 < sum(bills[1::2]) < 0.45
    assert (seasons["faults"].sum(), seasons["possible_cost_usd"].sum()) == (38, 0)


@pytest.mark.slow
def test_nor_does_a_server_that_is_not_there(no_back_off):
    model = {"model": "openai/a", "api_base": f"http://127.0.0.1:{free_port()}", "price": PRICE}
    with pytest.raises(UnfinishedError, match="run it again"):
        evaluate(max_cost=0.01, out="run", **model, **ONE_WORLD)
    assert load("run").seasons[["faults", "possible_cost_usd"]].sum().tolist() == [10, 0]


def test_a_model_that_has_never_answered_starts_no_more_episodes(provider, no_back_off):
    billing(provider, COSTLY["504"], 1)
    with pytest.raises(UnfinishedError, match="run it again"):
        evaluate(**settings(provider, seeds="1-8", jobs=2))
    assert len(provider.requests) == 2 * 10


def test_a_tight_cap_completes_the_seeds_that_it_can_pay_for(provider):
    bills = billing(provider, lambda body: Raw(200, body), 1)
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=1.0, **settings(provider, seeds="1-8"))
    seasons = load("run").seasons.query("agent != 'greedy'")
    assert seasons["finished"].sum() == 1.0 // (38 * max(bills)) == 2
    given = settings(provider, seeds="1-8")
    del given["quiet"]
    before = estimate(**given)[0].low_usd
    given["models"]["m"]["price"] = [10 * rate for rate in PRICE]
    assert estimate(**given)[0].low_usd == pytest.approx(10 * before)


def forecast(model="openai/gpt-5.5", **more):
    world = {key: value for key, value in ONE_WORLD.items() if key != "quiet"}
    return estimate(model=model, **world | more)[0]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/gpt-5.5", "anthropic/claude-sonnet-4-5"])
def test_a_dry_run_allows_for_the_effort(model):
    rows = [forecast(model, reasoning_effort=effort) for effort in ("none", "low", "high")]
    for name in ("low_usd", "high_usd", "high_seconds"):
        assert all(getattr(a, name) < getattr(b, name) for a, b in itertools.pairwise(rows))
    assert rows[2].output_tokens[1] == (18_000 if "gpt" in model else 2000 + 4096)


@pytest.mark.slow
def test_a_dry_run_says_what_the_cap_buys_and_what_flex_costs():
    grid = {"seeds": "1-8", "scenario": "all", "reasoning_effort": "none"}
    row = forecast(max_cost=30, **grid)
    fewest, most = row.purchase.seeds
    assert fewest * row.high_usd / 8 <= 30 < (fewest + 1) * row.high_usd / 8
    assert most * row.low_usd / 8 <= 30 < (most + 1) * row.low_usd / 8
    wide, narrow = row.purchase.margins["coach"]
    assert 2 <= fewest < most and wide > narrow == pytest.approx(2.4 / most**0.5, rel=0.1)
    flags = ("--seeds", "1-8", "--scenario", "all", "--reasoning-effort", "none", "--max-cost", 30)
    done = p2b("evaluate", "--model", "openai/gpt-5.5", *ONE_WORLD_FLAGS[:4], *flags, "--dry-run")
    said = " ".join(done.stdout.split())
    assert f"buys {fewest} to {most} seeds" in said
    assert f"±{wide:.1f} to ±{narrow:.1f} as Coach" in said
    assert f"would cost ${row.low_usd / 2:.2f} to ${row.high_usd / 2:.2f}" in said
    assert forecast("anthropic/claude-sonnet-4-5").flex_share is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": "expert"}, "use --policy expert"),
        ({"model": "Greedy", "scaffold": "codex"}, "use --policy"),
        ({"model": "no-such-model"}, "cannot tell the provider"),
        ({"model": "openai/gpt-4o", "reasoning_effort": "high"}, "cannot be given the effort"),
        ({"reasoning_effort": "hgih"}, "effort 'hgih'"),
        ({"max_cost": -1}, "0 or more"),
    ],
)
def test_a_dry_run_refuses_what_a_real_one_would(given, said):
    with pytest.raises(InputError, match=said):
        forecast(**given)
