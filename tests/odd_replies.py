"""One table of replies, which every front that takes a model's reply must judge alike."""

from collections import Counter
from typing import NamedTuple

from tests.fake_provider import Raw, completion, continues, step_of

MOVE = '{"action": "SetTactics", "params": {"play_style": "Counter"}}'
_CALL = {"id": "c", "type": "function", "function": {"name": "act", "arguments": MOVE}}


def ended(reason, content=MOVE, **more):
    def reply(request):
        body = completion(request, content, completion_tokens=20)
        body["choices"][0]["finish_reason"] = reason
        body["choices"][0]["message"] |= more
        return Raw(200, body)

    return reply


def refused(status, code, message):
    body = {"error": {"message": message, "code": code, "type": "error"}}
    return lambda request: Raw(status, body, {"retry-after-ms": "1"})


class Case(NamedTuple):
    answers: list
    """What the server says to each request for the decision."""
    outcome: str


FINISHED = ended("stop")
TOO_LONG = refused(400, "context_length_exceeded", "This model's maximum context length is 9")
CASES = {
    "finished": Case([FINISHED], "acted"),
    "cut off": Case([ended("length")] * 2, "unreadable"),
    "filtered": Case([ended("content_filter")] * 2, "unreadable"),
    "refused": Case([ended("stop", None, refusal="I cannot help.")] * 2, "unreadable"),
    "tool call only": Case([ended("tool_calls", None, tool_calls=[_CALL])] * 2, "unreadable"),
    "too long": Case([ended("stop", "Let me think."), TOO_LONG], "unreadable"),
    # These come after five calls, since Inspect keeps only so many raw responses.
    "aborted": Case([*[ended("abort", "I")] * 2, FINISHED], "acted"),
    "prompt filtered": Case([*[refused(400, "content_filter", "No.")] * 2, FINISHED], "acted"),
    "rate limited": Case([*[refused(429, "rate_limit", "Slow down.")] * 3, FINISHED], "acted"),
}
OUTCOMES = [case.outcome for case in CASES.values()] + ["skipped"] * (38 - len(CASES))


def each_case_in_turn():
    """A script that gives one case at each of a season's first decisions."""
    asked, cases = Counter(), list(CASES.values())

    def script(request):
        if (step := step_of(request)) >= len(cases):
            return continues(request)
        asked[step] += 1
        return cases[step].answers[asked[step] - 1](request)

    return script
