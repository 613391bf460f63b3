"""One table of models and efforts, and what each route to a model asks its provider for."""

import tempfile
from typing import NamedTuple

import openai

from pitch2board import InputError, evaluate
from tests.agents.own_classes import Plain, turn
from tests.dialects import DIALECTS
from tests.fake_provider import Raw
from tests.helpers import ONE_WORLD

REFUSED = "refused by name"
SONNET, OPUS, GPT = "anthropic/claude-sonnet-4-5", "anthropic/claude-opus-4-7", "openai/gpt-5.5"
BEDROCK = DIALECTS["bedrock"].model


class Case(NamedTuple):
    model: str
    effort: str | None = None
    max_tokens: int | None = None

    def __str__(self):
        return "-".join(str(part) for part in self if part)


# The thinking, the effort, and the limit on output. None leaves it to the provider.
TABLE = {
    Case(SONNET): (None, None, 64_000),
    Case(SONNET, "none"): (None, None, 64_000),
    Case(SONNET, "low"): (1024, None, 64_000),
    Case(SONNET, "high"): (4096, None, 64_000),
    Case(SONNET, "xhigh"): (8192, None, 64_000),
    Case(SONNET, "high", 20_000): (4096, None, 20_000),
    Case(SONNET, "high", 2000): REFUSED,
    Case(SONNET, "3000"): (3000, None, 64_000),
    Case(SONNET, "3000", 2000): REFUSED,
    Case(SONNET, "500"): REFUSED,
    Case("anthropic/claude-opus-4-6", "3000"): (3000, None, 128_000),
    Case(OPUS, "3000"): REFUSED,
    Case(GPT, "3000"): REFUSED,
    Case(BEDROCK, "3000"): (3000, None, 64_000),
    Case(BEDROCK): (None, None, 64_000),
    Case(BEDROCK, "high"): (4096, None, 64_000),
    Case(OPUS): (None, None, 128_000),
    Case(OPUS, "none"): (None, None, 128_000),
    Case(OPUS, "high"): ("adaptive", "high", 128_000),
    Case(OPUS, "xhigh"): ("adaptive", "xhigh", 128_000),
    Case(OPUS, "minimal"): REFUSED,
    Case("anthropic/claude-sonnet-5", "none"): ("disabled", None, 128_000),
    Case("anthropic/claude-opus-5-5", "none"): REFUSED,
    Case("anthropic/claude-opus-5-5", "max"): ("adaptive", "max", 128_000),
    Case(GPT): (None, None, None),
    Case(GPT, "none"): (None, "none", None),
    Case(GPT, "xhigh"): (None, "xhigh", None),
    Case(GPT, "minimal"): REFUSED,
    Case(GPT, "low", 20_000): (None, "low", 20_000),
    Case("openai/responses/unlisted", "high"): (None, "high", None),
    Case("openai/unlisted"): (None, None, None),
    Case("openai/unlisted", "high"): (None, "high", None),
}


class ThroughTheEndpoint(Plain):
    def act(self, observation):
        endpoint = self.context.endpoint
        client = openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key)
        client.chat.completions.create(model=endpoint.model, messages=turn(observation))


ROUTES = ("stateless", Plain, ThroughTheEndpoint)


def asked_through(scaffold, case, provider, monkeypatch):
    """Read the first request off the wire, as a row of `TABLE`. The provider then refuses it."""
    dialect = DIALECTS[case.model.partition("/")[0]]
    monkeypatch.setenv(dialect.variable, "sk-dummy-0123456789")
    provider.requests.clear()
    provider.script = lambda request: Raw(401)
    table = {"model": case.model, "api_base": dialect.address(provider)}
    table["params"] = {"max_tokens": case.max_tokens} if case.max_tokens else {}
    agent = {"scaffold": scaffold, "models": {"m": table}, "reasoning_effort": case.effort}
    try:
        evaluate(out=tempfile.mkdtemp(dir="."), **agent, **ONE_WORLD)
    except InputError as error:
        if not provider.requests:
            named = case.model.partition("/")[2] in str(error)
            return REFUSED if named else str(error)
    body = provider.requests[0]
    body = body | body.get("additionalModelRequestFields", {}) | body.get("inferenceConfig", {})
    thinking, own = body.get("thinking", {}), body.get("output_config") or body.get("reasoning")
    limits = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens")
    limit = next(filter(None, map(body.get, limits)), None)
    return (
        thinking.get("budget_tokens") or thinking.get("type"),
        body.get("reasoning_effort") or (own or {}).get("effort"),
        None if (case.model, limit) == (GPT, 128_000) else limit,  # its own limit, stated or not
    )
