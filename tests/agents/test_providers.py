"""Each provider's habits, one request at a time, in its own wire format."""

import threading
from types import SimpleNamespace

import pytest

from pitch2board import InputError, UnfinishedError, evaluate
from pitch2board.agents.errors import PromptTooLongError, QuotaError, SetupError
from pitch2board.agents.models import retries
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.agents.models.provider import ModelSettings, Provider
from pitch2board.analysis import load
from pitch2board.game.referee.budget import Budget
from tests import dialects
from tests.dialects import DIALECTS, Dialect, chat
from tests.fake_provider import Raw
from tests.helpers import ONE_WORLD, p2b

MESSAGES = [{"role": "system", "content": "Rules."}, {"role": "user", "content": "Play."}]


@pytest.fixture
def ask(provider, monkeypatch, no_back_off):
    """Gives the lines that were recorded, after the server has given these answers in turn."""
    load_litellm()
    # Google's and Amazon's sign-in would need their own servers.
    signing_in = "litellm.llms.vertex_ai.vertex_llm_base.VertexBase._ensure_access_token"
    monkeypatch.setattr(signing_in, lambda *args, **keywords: ("dummy", "project"))
    for name, value in (("VERTEXAI_PROJECT", "project"), ("AWS_REGION_NAME", "us-east-1")):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-bedrock")

    def asking(dialect, *answers, messages=MESSAGES, **settings):
        dialect = DIALECTS.get(dialect, dialect)
        left, lines, budget = [*answers, dialect.reply()], [], Budget()
        budget.pause = asking.waits.append

        def script(request):
            if request["path"].endswith("/show"):  # litellm asks Ollama about the model
                return Raw(404)
            asking.requests.append(request)
            return left.pop(0)

        provider.script = script
        model = Provider(dialect.model, ModelSettings(**settings), dialect.address(provider))
        referee = SimpleNamespace(record=lines.append, budget=budget, latest_calls=[], decisions=[])
        retries.ask(model, messages, referee)
        return lines

    asking.waits, asking.requests = [], []
    return asking


def error(status, message="no", headers=None, **more):
    return Raw(status, {"error": {"message": message, **more}}, headers or {})


@pytest.mark.parametrize("name", DIALECTS)
def test_tokens_and_endings_read_alike_in_every_dialect(ask, name):
    (whole,) = ask(name)
    assert (whole.reply, whole.shortfall) == (dialects.CONTINUE, None)
    assert (whole.input_tokens, whole.output_tokens) == (dialects.SENT, dialects.OUTPUT)
    assert whole.cached_tokens == (0 if name == "ollama" else dialects.CACHED)
    (short,) = ask(name, DIALECTS[name].reply(reason=DIALECTS[name].ran_out))
    assert short.cut_off


@pytest.mark.parametrize(
    ("name", "reason", "cut_off"),
    [
        ("anthropic", "model_context_window_exceeded", True),
        ("anthropic", "refusal", False),
        ("azure", "content_filter", False),
        ("bedrock", "guardrail_intervened", False),
        ("bedrock", "malformed_model_output", False),
        ("gemini", "RECITATION", False),
        ("vertex", "MODEL_ARMOR", False),
        ("vllm", "repetition", False),
    ],
)
def test_a_reply_that_was_stopped_is_no_answer(ask, name, reason, cut_off):
    (call,) = ask(name, DIALECTS[name].reply(reason=reason))
    assert (bool(call.shortfall), call.cut_off) == (True, cut_off)


def test_a_gateway_that_hides_the_limit_behind_stop_is_seen_through(ask):
    body = chat(dialects.CONTINUE, "stop")
    body["choices"][0]["native_finish_reason"] = "MAX_TOKENS"
    assert ask("openrouter", Raw(200, body))[0].cut_off


BLOCKED = {"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 4000}}


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("deepseek", dialects.deepseek("I", "insufficient_system_resource")),
        ("deepseek", dialects.deepseek("I", "aborted")),
        ("vllm", chat("I", "abort")),
        ("openrouter", chat("I", "error")),
        ("ollama", dialects.ollama("I", "")),
        ("gemini", BLOCKED),
        ("vertex", BLOCKED),
    ],
)
def test_the_providers_own_failure_is_a_fault_that_is_billed_and_tried_again(ask, name, body):
    fault, call = ask(name, Raw(200, body), price="1,0")
    assert (fault.type, fault.cost_usd, call.type) == ("fault", pytest.approx(0.004), "call")


@pytest.mark.parametrize("name", [name for name in DIALECTS if DIALECTS[name].variable])
@pytest.mark.parametrize("pasted", ["{}", " {}\r\n", '"{}"', "\u201c{}\u201d", "Bearer {}\u200b"])
def test_a_key_is_found_in_its_usual_variable_as_people_paste_it(ask, monkeypatch, name, pasted):
    dialect = DIALECTS[name]
    monkeypatch.setenv(dialect.variable, pasted.format("dummy-key-123"))
    fault, _ = ask(name, error(500, "dummy-key-123 broke"))
    assert ask.requests[0]["headers"][dialect.header].removeprefix("Bearer ") == "dummy-key-123"
    assert ("broke" in fault.error, "dummy-key-123" in fault.error) == (True, False)


@pytest.mark.parametrize(
    ("dialect", "variable"),
    [
        ("azure", "AZURE_AD_TOKEN"),
        ("azure", "AZURE_OPENAI_AD_TOKEN"),
        ("anthropic", "ANTHROPIC_AUTH_TOKEN"),
        ("openrouter", "OR_API_KEY"),
        (Dialect("huggingface/some/model"), "HF_TOKEN"),
        (Dialect("groq/model"), "GROQ_API_KEY"),
    ],
)
def test_a_token_does_as_well_as_a_key(ask, provider, monkeypatch, dialect, variable):
    monkeypatch.setenv(variable, "dummy-token-123\n")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", provider.url)
    Provider(DIALECTS.get(dialect, dialect).model, ModelSettings(), None).check()
    ask(dialect)
    assert ask.requests[0]["headers"]["authorization"] == "Bearer dummy-token-123"


@pytest.mark.parametrize(
    ("model", "key", "message"),
    [
        ("openai/x", " ", "needs a key: set OPENAI_API_KEY"),
        ("openai/x", "sk-abc\u2026xyz", "OPENAI_API_KEY holds a character"),
        ("azure/x", "", "needs an address"),
    ],
)
def test_a_key_or_address_that_cannot_work_is_named(monkeypatch, model, key, message):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(InputError, match=message):
        Provider(model, ModelSettings(), None).check()


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "9s"}]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("openai", error(429, code="insufficient_quota")),
        ("openai", error(429, code="project_spend_limit_exceeded")),
        ("azure", error(429, headers={"Retry-After": "86400"})),
        ("anthropic", error(400, "Your credit balance is too low to access the API")),
        ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"})),
        ("gemini", error(429, details=DAILY)),
        ("bedrock", Raw(429, {"message": "Too many tokens per day, please wait"})),
        ("openrouter", error(429, "Rate limit exceeded: free-models-per-day")),
        ("openrouter", error(402)),
        ("deepseek", error(402, "Insufficient Balance")),
        ("ollama", Raw(429, {"error": "you have reached your weekly usage limit"})),
    ],
)
def test_a_spent_quota_is_not_waited_for(ask, name, answer):
    with pytest.raises(QuotaError, match="no quota or credit left"):
        ask(name, answer)
    assert (len(ask.requests), ask.waits) == (1, [])


@pytest.mark.parametrize(
    ("name", "answer", "seconds"),
    [
        (
            "gemini",
            error(429, "You exceeded your current quota", details=[{"retryDelay": "37s"}]),
            37,
        ),
        ("vertex", error(429, details=[{"retryDelay": "2.5s"}]), 2.5),
        ("azure", error(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        ("anthropic", error(529, headers={"Retry-After": "7"}), 7),
        ("openrouter", error(402, headers={"Retry-After": "4"}), 4),
    ],
)
def test_a_passing_limit_is_waited_for_as_told(ask, name, answer, seconds):
    assert [line.type for line in ask(name, answer)] == ["fault", "call"]
    assert ask.waits == [seconds]


def test_a_missing_package_is_not_waited_for(ask, monkeypatch):
    def missing(*args, **keywords):
        raise ImportError("Run: pip install google-auth")

    signing_in = "litellm.llms.vertex_ai.vertex_llm_base.VertexBase._ensure_access_token"
    monkeypatch.setattr(signing_in, missing)
    with pytest.raises(SetupError, match="pip install google-auth"):
        ask("vertex")
    assert ask.waits == []


def test_the_timeout_bounds_a_response_that_drips_for_ever(ask):
    released = threading.Event()
    spaces = iter(lambda: b"" if released.wait(0.1) else b" ", b"")
    try:
        lines = ask("openai", Raw(200, spaces), timeout=3)
    finally:
        released.set()
    assert ("timeout of 3 s" in lines[0].error, lines[-1].type) == (True, "call")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openai", "This model's maximum context length is 4096 tokens."),
        ("anthropic", "prompt is too long: 9 tokens > 8 maximum"),
        ("gemini", "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        ("bedrock", "Input is too long for requested model."),
        ("openrouter", "This endpoint's maximum context length is 4096 tokens."),
        ("llama.cpp", "request (9 tokens) exceeds the available context size (8 tokens)"),
        ("ollama", "the input length exceeds the context length"),
    ],
)
def test_too_long_a_prompt_is_named(ask, name, message):
    with pytest.raises(PromptTooLongError, match="does not fit the context"):
        ask(name, error(400, message))


def test_ollama_is_sent_a_context_that_fits_unless_one_is_given(ask):
    ask("ollama")
    ask("ollama", messages=[{"role": "user", "content": "1|" * 17_000}], params={"max_tokens": 900})
    ask("ollama", params={"num_ctx": 2048})
    assert [request["options"]["num_ctx"] for request in ask.requests] == [16_384, 32_768, 2048]


def test_openrouter_is_told_not_to_cut_the_prompt(ask):
    ask("openrouter")
    assert ask.requests[0]["plugins"] == [{"id": "context-compression", "enabled": False}]


def used(**usage):
    return Raw(
        200,
        chat(
            "x",
            "stop",
            **{"completion_tokens": 100, "prompt_tokens_details": None, "total_tokens": 4100}
            | usage,
        ),
    )


OWN_KEY = {"cost": 0.000675, "cost_details": {"upstream_inference_cost": 0.0135}}
LISTED = Dialect("openai/gpt-5.5")


@pytest.mark.parametrize(
    ("dialect", "answer", "price", "dollars"),
    [
        ("openai", used(total_tokens=7100), "1.5,9", 0.0339),
        ("openai", used(completion_tokens_details={"reasoning_tokens": 3000}), "1.5,9", 0.0339),
        ("openai", used(completion_tokens_details={"reasoning_tokens": 90}), "1.5,9", 0.0069),
        (LISTED, used(total_tokens=7100), None, (4000 * 5 + 3100 * 30) / 1e6),
        (
            "openai",
            used(prompt_tokens_details={"cache_write_tokens": 3968}),
            "5,30,0.5,6.25",
            0.02796,
        ),
        (
            "openai",
            used(prompt_tokens=32, cache_read_input_tokens=3968),
            "5,30,0.5",
            (32 * 5 + 3968 * 0.5 + 100 * 30) / 1e6,
        ),
        ("openrouter", used(is_byok=True, **OWN_KEY), None, 0.014175),
        ("openrouter", used(is_byok=False, **OWN_KEY), None, 0.000675),
        ("openrouter", used(cost=0), None, 0),
    ],
)
def test_the_cost_is_what_the_invoice_will_say(ask, dialect, answer, price, dollars):
    assert ask(dialect, answer, price=price)[0].cost_usd == pytest.approx(dollars, abs=1e-12)


@pytest.mark.parametrize("name", DIALECTS)
def test_claude_alone_is_asked_to_cache_the_briefing_wherever_it_is_sold(ask, name):
    ask(name)
    marked = any(mark in str(ask.requests[0]) for mark in ("cache_control", "cachePoint"))
    assert marked == (name in ("anthropic", "bedrock", "openrouter"))


def test_the_usual_parameters_may_be_typed_loosely(ask):
    ask("openai", params={"Max-Tokens": "8,000", "temperature": "0.5", "top_k": 7.0})
    sent = ask.requests[0]
    assert (sent["max_tokens"], sent["temperature"], sent["top_k"]) == (8000, 0.5, 7)


ONLY_REASONING = {
    **{"id": "r", "object": "response", "created_at": 0, "model": "served", "status": "completed"},
    "output": [{"type": "reasoning", "id": "rs", "summary": []}],
    "usage": {"input_tokens": 3000, "output_tokens": 8000, "total_tokens": 11000},
}


def test_a_responses_reply_with_only_reasoning_is_billed_and_the_cap_holds(provider):
    provider.script = lambda request: Raw(200, ONLY_REASONING)
    model = {"model": "openai/responses/fake", "api_base": provider.url, "price": "5,30"}
    with pytest.raises(UnfinishedError, match=r"\$0.2[56] has been spent"):
        evaluate(max_cost=0.2, out="run", **model, **ONE_WORLD)
    assert (load("run").seasons["cost_usd"].sum(), len(provider.requests)) == (
        pytest.approx(0.255),
        1,
    )


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("openai", {"choices": None}),
        ("anthropic", {"content": 7}),
        ("bedrock", {"output": 7}),
        ("gemini", {"candidates": 7}),
        ("ollama", {"message": 7}),
    ],
)
def test_a_response_that_cannot_be_read_is_still_billed(ask, name, broken):
    body = DIALECTS[name].reply().body | broken
    first = ask(name, Raw(200, body), price="1,2")[0]
    assert (first.type, first.cost_usd) == ("fault", pytest.approx(0.0046))


@pytest.mark.parametrize("name", ["openai", "azure", "vllm", "openrouter"])
def test_content_in_parts_is_read(ask, name):
    parts = [{"type": "text", "text": '{"action": '}, {"type": "text", "text": '"Continue"}'}]
    (call,) = ask(name, Raw(200, chat(parts, "stop")))
    assert (call.reply, call.input_tokens) == (dialects.CONTINUE, dialects.SENT)


def test_a_refusal_is_stored(ask):
    body = chat(None, "stop")
    body["choices"][0]["message"]["refusal"] = "No."
    assert ask("openai", Raw(200, body))[0].said == "No."


def test_a_refusal_on_the_responses_api_is_stored_and_shown(provider, ask_only):
    ask_only(1)
    content = [{"type": "refusal", "refusal": "I will not manage that club."}]
    message = {"type": "message", "id": "m", "role": "assistant", "content": content}
    output = [*ONLY_REASONING["output"], message | {"status": "completed"}]
    provider.script = lambda request: Raw(200, ONLY_REASONING | {"output": output})
    model = {"model": "openai/responses/fake", "api_base": provider.url}
    first = evaluate(out="run", **model, **ONE_WORLD).select(model=model["model"]).decisions.iloc[0]
    assert (first["outcome"], first["reply"]) == ("unreadable", "I will not manage that club.")
    assert "REFUSAL\nI will not manage" in p2b("show", "run", first["address"]).stdout
