"""The real `inspect eval`, against the fake provider."""

import json
from pathlib import Path

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from pitch2board import evaluate
from pitch2board.analysis import load
from tests.fake_provider import (
    FakeProvider,
    Raw,
    completion,
    continues,
    plays,
    step_of,
    stumbles,
    tool_call_after,
)
from tests.helpers import ONE_WORLD, finished, forked, p2b, scripted_season

SMALL = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": 1}
FIGURES = ["digest", "score", "expected_score", "z", "z_expected", "decisions", "skipped"]


def inspect_command(*command):
    own = {"FAKE_API_KEY": "dummy", "XDG_DATA_HOME": str(Path.cwd())}
    done = finished(forked("-m", "inspect_ai", *command, **own))
    assert done.returncode == 0, done.stderr


def inspect_eval(provider, *more, **arguments):
    task = [part for key, value in (SMALL | arguments).items() for part in ("-T", f"{key}={value}")]
    model = ("--model", "openai-api/fake/a", "--model-base-url", provider.url)
    inspect_command("eval", "pitch2board/club", *model, *task, "--display", "none", *more)
    return read_eval_log(list_eval_logs("logs")[0])


def own_seasons(runs):
    return runs.seasons.query("agent != 'greedy'").sort_values(["seed", "season"])[FIGURES]


@pytest.mark.parametrize(
    "setting", [{"seeds": "1,2"}, {"tier": "manager", "edition": "fog", "scaffold": "memory"}]
)
def test_it_sends_and_scores_what_evaluate_does(provider, setting):
    provider.script = stumbles
    log = inspect_eval(provider, **setting)
    theirs, provider.requests = provider.requests, []
    ours = evaluate(model="openai/a", api_base=provider.url, out="ours", **ONE_WORLD | setting)
    assert log.status == "success", log.error
    sent = [
        sorted(json.dumps(r["messages"], sort_keys=True) for r in each)
        for each in (theirs, provider.requests)
    ]
    assert sent[0] == sent[1]
    expected = own_seasons(ours)
    assert own_seasons(load("runs/inspect")).values.tolist() == expected.values.tolist()
    assert [s.scores["club_scores"].metadata["digest"] for s in log.samples] == list(
        expected.digest
    )
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    for name in ("score", "expected_score", "z", "z_expected"):
        assert means[name] == pytest.approx(expected[name].mean())
    assert means["skip_rate"] > 0


def test_a_failed_run_resumes_with_no_call_twice_and_our_commands_read_it(provider):
    provider.script = lambda request: Raw(400) if step_of(request) == 20 else plays(request)
    assert inspect_eval(provider).status == "error"
    provider.script, provider.requests = plays, []
    assert inspect_eval(provider, "--epochs", 2).status == "success"
    assert len(provider.requests) == 38 - 20 + 38
    assert list(own_seasons(load("runs/inspect")).digest) == [scripted_season()[0].digest] * 2
    for command, *more in (["verify"], ["explain", "--futures", 2], ["report"]):
        done = p2b(command, "runs/inspect", *more)
        assert done.returncode == 0, done.stderr
    assert "stateless:inspect/" in done.stdout


def calls_tools(request, call=None):
    last = request["messages"][-1]
    if not (call := call or tool_call_after(last["content"] if last["role"] == "tool" else "")):
        return "That was the season."
    body, function = (
        completion(request, None),
        {"name": call[0], "arguments": json.dumps(call[1])},
    )
    choice = body["choices"][0]
    choice["message"]["tool_calls"] = [
        {"id": f"c{len(request['messages'])}", "type": "function", "function": function}
    ]
    choice["finish_reason"] = "tool_calls"
    return Raw(200, body)


OTHER_SOLVER = """
from inspect_ai.solver import chain, generate, solver, system_message


@solver
def other():
    return chain(system_message("Be bold."), generate())
"""


def test_a_solver_of_ones_own_plays_through_the_tools(provider):
    provider.script = calls_tools
    unfinished = inspect_eval(provider, "--solver", "generate", "--message-limit", 10)
    assert unfinished.samples[0].scores["club_scores"].value["finished"] == 0
    Path("other.py").write_text(OTHER_SOLVER)
    assert "variable solver" in inspect_eval(provider, "--solver", "other.py@other").error.message
    score = inspect_eval(provider, "--solver", "generate").samples[0].scores["club_scores"]
    assert score.metadata["digest"] == scripted_season()[0].digest
    assert "-T name=LABEL" in inspect_eval(provider, "--solver", "generate").error.message


def test_the_call_that_passes_a_limit_is_kept_and_the_log_says_how_to_go_on(provider):
    (sample,) = inspect_eval(provider, "--token-limit", 20_000).samples
    assert load("runs/inspect").seasons["calls"].sum() == len(provider.requests) < 38
    assert "new log_dir" in sample.scores["club_scores"].explanation
    (sample,) = inspect_eval(provider).samples
    assert (sample.scores["club_scores"].value["finished"], len(provider.requests)) == (1, 38)
    logged = [{"role": message.role, "content": message.text} for message in sample.messages]
    assert (logged[:2], logged[2]["role"]) == (provider.requests[-1]["messages"], "assistant")


def test_one_models_results_are_never_given_to_another(provider):
    provider.script = continues
    assert inspect_eval(provider).status == "success"
    assert "model arguments" in inspect_eval(provider, "-M", "timeout=77").error.message
    with FakeProvider(continues) as another:
        assert "-T name=LABEL" in inspect_eval(another).error.message
    assert (inspect_eval(provider).status, len(provider.requests)) == ("success", 38)


def test_a_log_is_scored_later_from_the_run_folder(provider):
    assert not inspect_eval(provider, "--no-score").samples[0].scores
    inspect_command("score", list_eval_logs("logs")[0].name, "--overwrite", "--display", "none")
    score = read_eval_log(list_eval_logs("logs")[0]).samples[0].scores["club_scores"]
    assert score.metadata["digest"] == scripted_season()[0].digest


WITH_ATTEMPTS = """
from inspect_ai.agent import as_solver, react
from inspect_ai.solver import solver
from pitch2board.adapters.inspect_ai import club_tools

@solver
def twice():
    return as_solver(react(tools=club_tools(), attempts=2))
"""


def test_play_goes_on_after_an_early_submission_has_been_scored(provider):
    def submits_early(request):
        if (
            len(provider.requests) == 4
            or "The episode is over" in request["messages"][-1]["content"]
        ):
            return calls_tools(request, ("submit", {"answer": "done"}))
        return calls_tools(request)

    Path("mine.py").write_text(WITH_ATTEMPTS)
    provider.script = submits_early
    log = inspect_eval(provider, "--solver", "mine.py@twice")
    assert log.samples[0].scores["club_scores"].metadata["digest"] == scripted_season()[0].digest
