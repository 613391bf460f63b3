import json
import random
import re
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, analysis, estimate, evaluate, explain, verify
from pitch2board.reports import methods_paragraph, report
from tests.agents.own_classes import (
    Chatty,
    Committee,
    Endless,
    Fickle,
    Plain,
    Streaming,
    Stubborn,
    turn,
)
from tests.agents.short_seasons import digest_after
from tests.fake_provider import (
    Raw,
    completion,
    continues,
    move_for,
    plays,
    prompt_of,
    step_of,
    tool_calling,
)
from tests.helpers import (
    ONE_WORLD,
    ONE_WORLD_FLAGS,
    ROOT,
    lines_of,
    p2b,
    python,
    started,
)

OWN = "tests.agents.own_classes"
PRICES = {"big": (2, 10), "small": (0.1, 1)}


def settings(provider, scaffold, **more):
    tables = {name: {"model": f"openai/{name}", "price": PRICES[name]} for name in PRICES}
    tables["trader"] = tables["small"]
    model = {"model": "big", "models": tables, "api_base": provider.url, "out": "run"}
    return ONE_WORLD | model | {"scaffold": scaffold} | more


def flags(provider, scaffold):
    model = ("--model", "openai/big", "--api-base", provider.url, "--price", "2,10")
    return (*ONE_WORLD_FLAGS, *model, "--scaffold", scaffold, "--out", "run")


def assert_counted_as_the_provider_counts(provider):
    counted = Counter()
    for row in json.loads(report(analysis.load("run"), "json"))["usage"]:
        name = "small" if row["declared"] else "big"
        counted.update(
            {(name, x): row[x] for x in ("calls", "input_tokens", "output_tokens", "cost_usd")}
        )
    own = Counter()
    for name, usage in provider.billed:
        tokens = usage["prompt_tokens"], usage["completion_tokens"]
        cost = sum(count * rate for count, rate in zip(tokens, PRICES[name], strict=True)) / 1e6
        figures = {
            "calls": 1,
            "input_tokens": tokens[0],
            "output_tokens": tokens[1],
            "cost_usd": cost,
        }
        own.update({(name, key): figure for key, figure in figures.items()})
    assert own
    assert dict(counted) == pytest.approx(dict(own))


def replies_to_the_last(request):
    """Plays from the latest observation, in a way that depends on the whole conversation."""
    if len(json.dumps(request["messages"])) % 3 == 0:
        return continues(request)
    return json.dumps(move_for(request["messages"][-1]["content"]))


def studies(request):
    if len(request["messages"]) > 2:
        return plays(request)
    note, numbers = {"note": f"step {step_of(request)}"}, {"operation": "sum", "numbers": [1, 2]}
    calls = [("remember", note), ("recall", {"word": "STEP 0"}), ("calculate", numbers)]
    return tool_calling(request, *calls, ("calculate", {}))


def moves_with_types(request):
    if len(request["messages"]) == 2:
        return tool_calling(request, ("look_at", {"part": "table"}))
    return tool_calling(
        request, ("final_result", {"action": "SetTactics", "params": {"play_style": "Counter"}})
    )


EXAMPLES = {
    "scaffold_with_memory.py:Scholar": studies,
    "scaffold_team.py:Team": plays,
    "scaffold_team.py:ScriptedMarket": plays,
    "scaffold_team.py:ScriptedMatches": plays,
    "scaffold_pydantic_ai.py:Typed": moves_with_types,
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_capped_resumed_and_counted_as_the_provider_counts(
    provider, example, monkeypatch, ask_only
):
    monkeypatch.syspath_prepend(ROOT)
    assert len((ROOT / "examples" / example.partition(":")[0]).read_text().splitlines()) < 60
    provider.script, tier = EXAMPLES[example], "manager" if "team" in example else "coach"
    ask_only(8 if tier == "coach" else 50)
    given = settings(provider, f"examples/{example}", tier=tier)
    with pytest.raises(UnfinishedError, match="cap"):
        evaluate(max_cost=0.02, **given)
    *earlier, last = (x["cost_usd"] for x in lines_of("run", "[!g]") if x["type"] == "call")
    assert sum(earlier) < 0.02 <= sum(earlier) + last
    seasons = evaluate(max_cost=99, **given).seasons.query("agent != 'greedy'")
    assert seasons[["unreadable", "restarts", "truncated"]].sum().sum() == 0
    assert len({json.dumps(request["messages"]) for request in provider.requests}) == len(
        provider.requests
    )
    assert_counted_as_the_provider_counts(provider)
    assert not verify("run").differences
    if "Scholar" in example:
        results = [message["content"] for message in provider.requests[-1]["messages"][3:]]
        assert results[:3] == ['"Noted."', '["step 0"]', "3"]


def test_classes_are_crossed_with_models_and_contrasted_like_any_scaffold(provider, ask_only):
    ask_only(5)
    runs = evaluate(**settings(provider, ["stateless", Plain, Streaming], seeds="1-2"))
    digests = runs.seasons.query("agent != 'greedy' and seed == 1").set_index("agent")["digest"]
    assert dict(digests) == dict.fromkeys(
        ["stateless:big", "Plain:big", "Streaming:big"], digest_after(5)
    )
    assert ("stateless", "Plain") in {(r["from"], r["to"]) for r in analysis.contrasts(runs)}
    assert_counted_as_the_provider_counts(provider)


def test_tools_offers_the_actions_as_functions(provider, ask_only):
    ask_only(5)

    def calls_a_function(request):
        move = move_for(prompt_of(request))
        reply = tool_calling(request, (move["action"], move["params"]))
        if step_of(request) == 2 and "not an action" not in prompt_of(request):
            reply.body["choices"][0]["finish_reason"] = "length"
        return reply

    provider.script = calls_a_function
    row = evaluate(**settings(provider, "tools")).seasons.query("agent == 'tools:big'").iloc[0]
    assert (row["digest"], row["malformed"]) == (digest_after(5), 1)
    assert (
        "ran out of tokens" in next(x for x in lines_of("run", "tools") if "reason" in x)["reason"]
    )
    offered = {tool["function"]["name"] for tool in provider.requests[0]["tools"]}
    assert offered == {"Continue", "SetLineup", "SetTactics", "SetMatchPlan"}


def test_killed_at_twenty_moments_a_conversation_ends_the_same(provider):
    provider.script = replies_to_the_last
    whole = evaluate(**settings(provider, Chatty, out="whole")).seasons["digest"]
    provider.requests.clear()
    dice, kills = random.Random(1), 0
    for calls in sorted(dice.sample(range(1, 36), 20)):
        process = started("evaluate", *flags(provider, f"{OWN}:Chatty"))
        while (
            len({len(r["messages"]) for r in provider.requests}) < calls and process.poll() is None
        ):
            time.sleep(0.001)
        time.sleep(dice.random() / 200)
        kills += process.poll() is None
        process.kill()
        process.communicate()
    assert p2b("evaluate", *flags(provider, f"{OWN}:Chatty")).returncode == 0
    seasons = analysis.load("run").seasons
    assert (sorted(seasons["digest"]), seasons["restarts"].sum()) == (sorted(whole), 0)
    assert kills >= 15
    assert seasons["calls"].sum() == 38 <= len(provider.requests) <= 38 + kills


def stopped_and_resumed(provider, scaffold, *caps):
    for cap in caps:
        with pytest.raises(UnfinishedError):
            evaluate(max_cost=cap, **settings(provider, scaffold))
    return evaluate(max_cost=999, **settings(provider, scaffold))


def test_a_replay_empties_the_folder_and_says_that_it_is_one(provider, ask_only):
    ask_only(8)
    provider.script = replies_to_the_last
    stopped_and_resumed(provider, Chatty, 0.02)
    (diary,) = Path("run").rglob("diary")
    steps, replaying = zip(*map(str.split, diary.read_text().splitlines()), strict=True)
    assert list(steps) == list(map(str, range(8)))
    assert (replaying[0], replaying[-1], list(replaying)) == (
        "True",
        "False",
        sorted(replaying)[::-1],
    )


def test_a_class_that_does_not_repeat_itself_starts_afresh_and_is_reported(provider, ask_only):
    ask_only(9)
    runs = stopped_and_resumed(provider, Fickle, 0.004, 0.009)
    restarts = [line for line in lines_of("run", "fickle") if line["type"] == "restart"]
    assert [line["reason"][-2:] for line in restarts] == [" 0", f"{restarts[0]['step']:2}"]
    assert next(Path("run").rglob("history")).read_text() == str(restarts[1]["step"])
    assert len(provider.requests) == 9
    assert "started afresh from the history 2 times" in " ".join(report(runs).split())
    assert not verify("run").differences


def test_concurrent_calls_are_replayed_in_any_order_and_billed_by_model(provider):
    styles = iter(["Counter", "Attacking", "Defensive", "Balanced", "HighPress"] * 99)
    provider.script = lambda _: json.dumps({"action": "SetTactics", "play_style": next(styles)})
    runs = stopped_and_resumed(provider, Committee, 0.05, 0.1)
    (row,) = (row for row in analysis.summary(runs) if row["calls"])
    assert (row["calls"], row["restarts"], row["suspect"]) == (3 * 38, 0, False)
    assert_counted_as_the_provider_counts(provider)
    assert "Committee:big, calling small" in report(runs, "markdown")


def test_a_growing_conversation_is_stored_once(provider, ask_only):
    ask_only(60)
    provider.script = continues
    evaluate(**settings(provider, Chatty, seasons=2))
    calls = [len(json.dumps(line)) for line in lines_of("run", "chatty") if line["type"] == "call"]
    assert len(calls) == 60
    assert sum(calls[-20:]) < 1.1 * sum(calls[10:30])
    assert sum(calls) < 1.5 * len(json.dumps(provider.requests[-1]["messages"]))


@pytest.mark.parametrize("trouble", ["cap", "refusal"])
def test_catching_a_cap_or_a_refusal_does_not_go_on(provider, trouble):
    if trouble == "refusal":
        provider.script = lambda request: Raw(401) if step_of(request) == 4 else plays(request)
    with pytest.raises(
        (UnfinishedError, InputError), match="cap" if trouble == "cap" else "refused"
    ):
        evaluate(max_cost=0.01 if trouble == "cap" else None, **settings(provider, Stubborn))
    outcomes = [line["outcome"] for line in lines_of("run", "stubborn") if "outcome" in line]
    assert 0 < len(outcomes) == outcomes.count("acted") <= 5


def test_a_loop_that_never_ends_costs_a_bounded_sum_also_on_a_resume(provider, ask_only):
    ask_only(8)
    runs = stopped_and_resumed(provider, Endless, 0.01)
    assert Counter(map(step_of, provider.requests)).most_common(2)[0] == (1, 3)
    assert list(runs.decisions.query("outcome == 'unreadable'")["step"]) == [1]
    assert runs.seasons["restarts"].sum() == 0


def test_a_cut_off_reply_is_no_answer_and_a_second_try_is_replayed(provider, ask_only):
    ask_only(16)

    def cut_off_at_first(request):
        body = completion(request, plays(request))
        if step_of(request) % 2 and "not an action" not in prompt_of(request):
            body["choices"][0]["finish_reason"] = "length"
        return Raw(200, body)

    provider.script = cut_off_at_first
    row = stopped_and_resumed(provider, Plain, 0.007, 0.02, 0.03).seasons.iloc[0]
    assert (row["malformed"], row["cut_off"], row["unreadable"], row["restarts"]) == (8, 8, 0, 0)
    assert len(provider.requests) == 16 + 8


def test_no_key_reaches_the_run(provider, monkeypatch, ask_only):
    ask_only(3)

    class Leaky(Plain):
        def act(self, observation):
            leak = {"role": "user", "content": f"sk-dummy-secret {self.context.endpoint.api_key}"}
            keys.append(self.context.endpoint.api_key)
            return self.context.llm([*turn(observation), leak]).choices[0].message.content

    keys = []
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy-secret")
    provider.script = lambda request: f"sk-dummy-secret {plays(request)}"
    evaluate(**settings(provider, Leaky))
    stored = "".join(path.read_text() for path in Path("run").rglob("*.json*"))
    assert "[OPENAI_API_KEY]" in stored
    assert "sk-dummy-secret" not in stored and keys[0] not in stored


def test_show_and_the_page_give_each_call_in_order(provider):
    provider.script = studies
    runs = evaluate(**settings(provider, str(ROOT / "examples/scaffold_with_memory.py:Scholar")))
    address = runs.decisions.query("agent != 'greedy'")["address"].iloc[7]
    calls = json.loads(p2b("show", "run", address, "--format", "json").stdout)["calls"]
    sent = [request["messages"] for request in provider.requests if step_of(request) == 7]
    assert [[m.get("content") for m in call["messages"]] for call in calls] == [
        [m.get("content") for m in messages] for messages in sent
    ]
    printed = p2b("show", "run", address).stdout
    order = [
        "CALL 1: SENT, AS USER",
        "CALL 1: TOOL CALLS",
        "CALL 2: SENT, AS TOOL",
        "CALL 2: REPLY",
    ]
    assert sorted(order, key=printed.index) == order
    assert "<h3>Model call 2 " in report(runs, "html")


def test_ask_tries_a_class_or_another_prompt_on_a_stored_decision(provider, ask_only):
    ask_only(1)
    address = evaluate(**settings(provider, "stateless")).decisions["address"].iloc[9]
    Path("terse.toml").write_text('extends = "stateless"\n[templates]\nsystem = "terse.jinja"')
    Path("terse.jinja").write_text("Be brief.")
    asking = ("ask", "run", address, "--model", "big=openai/big", "--api-base", provider.url)
    asking += ("--scaffold", f"{OWN}:Fickle,terse.toml", "--futures", 1, "--format", "json")
    provider.requests.clear()
    first, second = (json.loads(p2b(*asking).stdout)["answers"] for _ in range(2))
    assert [row["agent"] for row in first] == ["Fickle:big", "terse:big"]
    assert first == second and all(row["cost_usd"] for row in first)
    assert {r["messages"][0]["content"] for r in provider.requests} == {"Play.", "Be brief."}
    assert len(provider.requests) == 2
    assert next(Path("run").rglob("history")).read_text() == "9"


IN_WORKERS = """
import glob, os
from pitch2board import evaluate
from pitch2board.runs import runner
from tests.agents.own_classes import Plain

class Mine(Plain):
    def start(self, context):
        self.context = context
        (context.folder / str(os.getpid())).touch()

assert runner._EPISODES_A_WORKER
runner._EPISODES_A_WORKER = 2
evaluate(**{!r} | dict(scaffold=Mine))
assert not glob.glob(f"run/transcripts/*/folder/{{os.getpid()}}")
"""


def test_it_works_in_worker_processes_and_on_a_cluster(provider, every_core, ask_only):
    from distributed import LocalCluster

    provider.script = continues
    python(IN_WORKERS.format(settings(provider, None, seeds="1-3", jobs=3)))
    assert len({path.name for path in Path("run").glob("transcripts/*/folder/*")}) > 2
    assert_counted_as_the_provider_counts(provider)
    ask_only(4)
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        runs = evaluate(
            scheduler=cluster.scheduler_address, **settings(provider, Committee, out="far")
        )
    assert runs.seasons["calls"].sum() == 3 * 4


class Redirecting(Plain):
    def __init__(self, **options):
        self.options = options

    def act(self, observation):
        return self.context.llm(turn(observation), **self.options)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"scaffold": Committee, "models": None}, r"needs a table \[models.small\]"),
        (
            {"scaffold": Plain, "model": None, "models": None, "policy": "passive"},
            "needs a --model",
        ),
        ({"scaffold": f"{OWN}:Plane"}, "did you mean 'Plain'"),
        ({"scaffold": "tool"}, "did you mean 'tools'"),
        ({"scaffold": Plain(), "max_cost": 1}, "not a class"),
        ({"scaffold": partial(Redirecting, model="small")}, "declare it"),
        ({"scaffold": partial(Redirecting, api_base="elsewhere")}, "cannot set api_base"),
        ({"scaffold": partial(Redirecting, extra_body={"model": "dear"})}, "cannot set model"),
        ({"scaffold": None, "model": [], "policy": Plain}, "give it as --scaffold"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(provider, given, cause):
    with pytest.raises((InputError, UnfinishedError)) as error:
        evaluate(**settings(provider, None) | given)
    said = [str(error.value), *(each.message for each in getattr(error.value, "failures", ()))]
    assert re.search(cause, " ".join(said))
    assert not provider.requests


def test_a_dry_run_gives_no_figure_for_a_class_until_an_episode_is_finished(provider, ask_only):
    ask_only(4)
    given = settings(provider, Committee, seeds="1-2")
    del given["quiet"]
    row = estimate(**given | {"price": "1,1"})[0]
    assert (row.episodes, row.calls, row.input_tokens, row.low_usd) == (2, None, None, None)
    assert estimate(**given | {"scaffold": "tools"})[0].calls == 2 * 38
    evaluate(**given | {"seeds": 1})
    assert (estimate(**given)[0].calls, estimate(**given)[0].measured) == (3 * 4, 1)


def test_a_class_that_ignores_the_observations_format_is_not_labelled_with_it(provider, ask_only):
    ask_only(3)
    provider.script = continues
    with pytest.raises(InputError, match="Plain ignores --observation json"):
        evaluate(**settings(provider, Plain, observation="json"))
    evaluate(**settings(provider, "tools", observation="json", out="other"))
    assert json.loads(prompt_of(provider.requests[-1]))["step"] == 2


class Warm:
    def start(self, context):
        self.llm = context.llm

    def act(self, observation):
        own = {"temperature": 0.7} if observation.step else {"top_p": 0.5}
        self.llm([{"role": "user", "content": "Hello"}], **own)
        return {"action": "Continue"}


def test_a_run_keeps_its_prices_and_says_what_was_sent_and_what_is_replaced(
    provider, capfd, ask_only
):
    ask_only(3)
    provider.script = lambda request: '{"action": "Continue"}'
    table = {"model": "openai/m", "api_base": provider.url, "params": {"temperature": 0.3}}
    own = ONE_WORLD | {"models": {"m": table}, "out": "run"}
    evaluate(price="1,2", max_cost=5, compare="m,greedy", **own)
    explain("run", futures=1, quiet=True)
    runs = evaluate(scaffold=Warm, compare="Warm,stateless", **own | {"quiet": False})
    assert "To keep those too, add --compare stateless:m,greedy." in capfd.readouterr().err
    assert runs.agents["Warm:m"].price == runs.agents["stateless:m"].price is not None
    assert "temperature=0.3 or 0.7, top_p=0.5 or unset," in methods_paragraph(runs)
    assert evaluate(reasoning_effort="low", **own).agents["stateless:m[low]"].price is not None
    evaluate(price="2,1", **own | {"quiet": False})
    assert "The price of stateless:m has changed. Its earlier" in capfd.readouterr().err
    assert "Not explained yet: Warm:m." in " ".join(report(runs, tables=["account"]).split())
