"""`make test-atif` puts the same runs through Harbor's validator and Inspect Scout."""

import json
from pathlib import Path

import pytest

from pitch2board import evaluate
from pitch2board.analysis import load
from pitch2board.training import trajectories
from tests.fake_provider import Raw, tool_calling
from tests.helpers import ONE_WORLD, p2b
from tests.transcribed import EARLIER_RUNS, copy_earlier, exported, play, records_in, thinks

pytestmark = pytest.mark.slow


def results_in(steps):
    return [x for step in steps for x in step.get("observation", {}).get("results", [])]


def records_of(trajectory):
    return records_in(result["content"] for result in results_in(trajectory["steps"]))


def assert_agrees_with_the_report(trajectory):
    facts, totals = json.loads(trajectory["notes"]), trajectory["final_metrics"]
    rows = load("run", participants=True).seasons.query(f"episode == '{facts['episode']}'")
    paid = [step["metrics"] for step in trajectory["steps"] if "metrics" in step]
    for name, ours in (("prompt", "input"), ("completion", "output"), ("cached", "cached")):
        by_step = sum(metrics[f"{name}_tokens"] for metrics in paid)
        assert totals.get(f"total_{name}_tokens", 0) == by_step == rows[f"{ours}_tokens"].sum()
    cost = None if rows["cost_usd"].isna().any() else pytest.approx(rows["cost_usd"].sum())
    assert totals.get("total_cost_usd") == facts["cost_usd"] == cost
    assert facts["finished"] == rows["finished"].all()
    for name in ("score", "expected_score"):
        assert facts[name] == (pytest.approx(rows[name].mean()) if facts["finished"] else None)
    assert len(records_of(trajectory)) == rows["decisions"].sum()


@pytest.mark.parametrize(("scaffold", "edition"), [("stateless", "campaign"), ("memory", "fog")])
def test_a_models_episode_has_each_message_once_and_each_value(provider, scaffold, edition):
    play(provider, scaffold, edition=edition)
    (trajectory,) = exported()
    assert [trajectory] == list(trajectories("run", quiet=True))
    expected = [("system", provider.requests[0]["messages"][0]["content"], None)]
    for request in provider.requests:
        reply = thinks(request).body["choices"][0]["message"]
        expected.append(("user", request["messages"][-1]["content"], None))
        expected.append(("agent", reply["content"], reply["reasoning_content"]))
    steps = trajectory["steps"]
    assert [(x["source"], x["message"], x.get("reasoning_content")) for x in steps] == expected
    assert "Unreadable" in results_in(steps)[0]["content"]
    decisions = load("run").decisions.query("agent != 'greedy'")[["address", "value", "outcome"]]
    found = [{key: record[key] for key in decisions} for record in records_of(trajectory)]
    assert found == decisions.to_dict("records")
    assert_agrees_with_the_report(trajectory)


def test_a_conversation_that_drops_old_turns_is_written_once_with_its_tool_results(provider):
    play(provider, "tests.transcribed:Consulting")
    (trajectory,) = exported()
    steps = trajectory["steps"]
    assert [step["source"] for step in steps] == ["system", *["user", "agent", "agent"] * 38]
    assert [step["message"][:7] for step in steps[1:7:3]] == ["Step 0,", "Step 1,"]
    for step in steps[2::3]:
        (call,), (result,) = step["tool_calls"], results_in([step])
        assert (call["function_name"], call["arguments"]) == ("physio", {"n": 1})
        assert result == {"source_call_id": call["tool_call_id"], "content": "All are fit."}
    assert_agrees_with_the_report(trajectory)


def test_a_failed_request_is_shown_and_its_prompt_is_not_repeated(provider, no_back_off):
    play(provider, script=lambda asked: thinks(asked) if provider.requests[1:] else Raw(500))
    (trajectory,) = exported()
    assert [x["source"] for x in trajectory["steps"][:4]] == ["system", "user", "agent", "agent"]
    assert "The request failed" in results_in(trajectory["steps"])[0]["content"]
    assert_agrees_with_the_report(trajectory)


@pytest.mark.parametrize("name", EARLIER_RUNS)
def test_earlier_runs_agree_with_their_reports_and_say_what_is_not_known(name):
    copy_earlier(name)
    found, runs = exported(), load("run", participants=True)
    begun = runs.seasons.query(f"agent != '{runs.reference}' and decisions > 0")
    assert {trajectory["session_id"] for trajectory in found} == set(begun["episode"])
    for trajectory in found:
        assert_agrees_with_the_report(trajectory)
        facts = json.loads(trajectory["notes"])
        has_values = facts["finished"] and not runs.manifest.arena
        assert {record["value"] is not None for record in records_of(trajectory)} == {has_values}
        assert ("has no values" in facts["guide"]) != has_values
        prompts = [step["message"] for step in trajectory["steps"] if step["source"] != "agent"]
        unknown = {facts["agent_kind"] not in ("model", "class")}
        if trajectory["agent"]["name"].startswith("Relay"):  # it asks its model only now and then
            unknown = {False, True}
        assert {"No prompt was recorded" in prompt for prompt in prompts} == unknown


def test_a_private_salt_is_needed_and_never_written():
    evaluate(policy="expert", salt="hush-hush", out="run", **ONE_WORLD)
    assert "give it with --salt" in p2b("export", "run", "--format", "atif", "--out", "x").stderr
    (private,) = exported("--salt", "hush-hush", "--agent", "greedy")
    assert (private["agent"]["name"], private["extra"]["worlds"]) == ("greedy", "private")
    assert "hush-hush" not in json.dumps(private)
    evaluate(policy="expert", out="other", **ONE_WORLD)
    (public,) = trajectories("other", "greedy", quiet=True)
    assert public["session_id"] == private["session_id"]
    assert public["trajectory_id"] != private["trajectory_id"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--out", "new", "--min-value", "0"), "--min-value does not apply"),
        (("--out", "used"), "must be a new or empty folder"),
        (("--out", "used/mine"), "must be a new or empty folder"),
        (("--out", "new.jsonl"), "must be a new or empty folder"),
        (("--out", "run/values"), "is part of a run"),
        (("--out", "new", "--agent", "memory"), "is damaged"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, cause):
    copy_earlier("arena-v3")
    with max(Path("run/episodes").glob("memory*")).open("a") as journal:
        journal.write("nonsense\n")
    Path("used").mkdir()
    Path("used/mine").write_text("kept")
    before = set(Path().rglob("*"))
    done = p2b("export", "run", "--format", "atif", *flags)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert (set(Path().rglob("*")), Path("used/mine").read_text()) == (before, "kept")


class Unusual:
    """Shows its model a worked example and a picture, and ignores the reply."""

    def start(self, context):
        self.context = context

    def act(self, observation):
        picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
        example = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
        self.context.llm([*example, {"role": "user", "content": [picture]}])
        return '{"action": "Continue"}'


def test_a_worked_example_a_picture_and_broken_arguments_are_marked(provider):
    def breaks(request):
        reply = tool_calling(request, ("move", {}))
        reply.body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = '{"a": '
        return reply

    play(provider, "tests.training.test_atif:Unusual", breaks)
    _, example, picture, reply = exported()[0]["steps"][:4]
    assert example["is_copied_context"]
    assert example["message"].endswith("an earlier reply of its own:\nA")
    assert picture["message"] == "[pitch2board] Left out: image_url"
    assert reply["tool_calls"][0]["arguments"] == {"unparsed": '{"a": '}
