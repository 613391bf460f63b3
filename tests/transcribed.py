"""Agents and runs for the two suites that test `p2b export --format atif`."""

import json
import shutil
from pathlib import Path

from pitch2board import evaluate, render
from tests.fake_provider import Raw, completion, move_for, prompt_of, step_of, tool_calling
from tests.helpers import ONE_WORLD, ROOT, p2b

EARLIER_RUNS = ("run-v1", "run-v2", "run-v3", "run-v3-agents", "arena-v3")
DECISION = "[pitch2board] Decision: "


class Consulting:
    """Answers a tool call before each move, and keeps its last two decisions' messages."""

    def start(self, context):
        self.context, self.past = context, []

    def act(self, observation):
        def ask():
            kept = [message for each in self.past[-2:] for message in each]
            messages = [{"role": "system", "content": "Consult, then move."}, *kept, *turn]
            turn.append(self.context.llm(messages, tools=[_PHYSIO]).choices[0].message)
            return turn[-1]

        turn = [{"role": "user", "content": [{"type": "text", "text": render(observation)}]}]
        (call,) = ask().tool_calls
        turn.append({"role": "tool", "tool_call_id": call.id, "content": "All are fit."})
        answer = ask().content
        self.past.append(turn)
        return answer


_PHYSIO = {"type": "function", "function": {"name": "physio", "parameters": {"type": "object"}}}


def thinks(request):
    """Consults if it has a tool. Else it reasons, and needs a second try at every fifth step."""
    if "tools" in request:
        is_told = request["messages"][-1]["role"] == "tool"
        return '{"action": "Continue"}' if is_told else tool_calling(request, ("physio", {"n": 1}))
    is_lost = step_of(request) % 5 == 0 and len(request["messages"]) == 2
    said = "No idea." if is_lost else json.dumps(move_for(prompt_of(request)))
    body = completion(request, said, prompt_tokens_details={"cached_tokens": 100})
    body["choices"][0]["message"]["reasoning_content"] = f"Thinking at {step_of(request)}."
    return Raw(200, body)


def play(provider, scaffold="stateless", script=thinks, **more):
    provider.script = script
    model = {"model": "openai/a", "api_base": provider.url, "price": "1,2", "scaffold": scaffold}
    return evaluate(out="run", **model, **ONE_WORLD | more)


def copy_earlier(name):
    shutil.copytree(ROOT / "tests" / "frozen" / name, "run")


def exported(*flags):
    done = p2b("export", "run", "--format", "atif", "--out", "atif", *flags)
    assert done.returncode == 0, done.stderr
    return [json.loads(path.read_text()) for path in sorted(Path("atif").iterdir())]


def records_in(texts):
    return [json.loads(text.removeprefix(DECISION)) for text in texts if text.startswith(DECISION)]
