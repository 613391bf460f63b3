"""Whole replies in each provider's own wire format, for the fake provider."""

from dataclasses import dataclass

from tests.fake_provider import Raw

CONTINUE = '{"action": "Continue"}'
# Of every reply, however its provider splits them. The thinking is part of the output.
SENT, CACHED, OUTPUT, THINKING = 4000, 1000, 300, 200


def chat(text, reason, **usage):
    counts = {"prompt_tokens": SENT, "completion_tokens": OUTPUT, "total_tokens": SENT + OUTPUT}
    counts["prompt_tokens_details"] = {"cached_tokens": CACHED}
    message = {"role": "assistant", "content": text}
    return {"id": "r", "object": "chat.completion", "created": 0, "model": "served"} | {
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": counts | usage,
    }


def deepseek(text, reason):
    split = {"prompt_cache_hit_tokens": CACHED, "prompt_cache_miss_tokens": SENT - CACHED}
    return chat(text, reason, prompt_tokens_details=None, **split)


def anthropic(text, reason):
    usage = {"input_tokens": SENT - CACHED, "cache_read_input_tokens": CACHED}
    return {"id": "r", "type": "message", "role": "assistant", "model": "served"} | {
        "content": [{"type": "text", "text": text}],
        "stop_reason": reason,
        "usage": usage | {"output_tokens": OUTPUT},
    }


def gemini(text, reason):
    content = {"role": "model", "parts": [{"text": text}]}
    usage = {"promptTokenCount": SENT, "cachedContentTokenCount": CACHED}
    usage |= {"candidatesTokenCount": OUTPUT - THINKING, "thoughtsTokenCount": THINKING}
    return {"responseId": "r", "modelVersion": "served"} | {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": usage | {"totalTokenCount": SENT + OUTPUT},
    }


def bedrock(text, reason):
    usage = {"inputTokens": SENT - CACHED, "cacheReadInputTokens": CACHED, "outputTokens": OUTPUT}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
        "stopReason": reason,
        "usage": usage | {"totalTokens": SENT + OUTPUT},
        "metrics": {"latencyMs": 1},
    }


def ollama(text, reason):
    return {"model": "served", "created_at": "2026-01-01T00:00:00Z", "done": bool(reason)} | {
        "message": {"role": "assistant", "content": text},
        "done_reason": reason,
        "prompt_eval_count": SENT,
        "eval_count": OUTPUT,
    }


@dataclass(frozen=True)
class Dialect:
    model: str
    body: object = chat
    ended: str = "stop"
    ran_out: str = "length"
    variable: str = "OPENAI_API_KEY"
    header: str = "authorization"
    path: str = "/v1"

    def reply(self, text=CONTINUE, reason=None):
        return Raw(200, self.body(text, reason or self.ended))

    def address(self, provider):
        return provider.url.removesuffix("/v1") + self.path


DIALECTS = {
    "openai": Dialect("openai/fake"),
    "azure": Dialect("azure/fake", variable="AZURE_OPENAI_API_KEY", header="api-key", path=""),
    "anthropic": Dialect(
        "anthropic/claude-fake",
        *(anthropic, "end_turn", "max_tokens", "ANTHROPIC_API_KEY", "x-api-key", ""),
    ),
    "gemini": Dialect(
        "gemini/gemini-2.5-pro", gemini, "STOP", "MAX_TOKENS", "GEMINI_API_KEY", "x-goog-api-key"
    ),
    "vertex": Dialect("vertex_ai/gemini-2.5-pro", gemini, "STOP", "MAX_TOKENS", variable=""),
    "bedrock": Dialect(
        "bedrock/converse/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        *(bedrock, "end_turn", "max_tokens", "AWS_BEARER_TOKEN_BEDROCK", "authorization", ""),
    ),
    "openrouter": Dialect("openrouter/anthropic/claude-fake", variable="OPENROUTER_API_KEY"),
    "deepseek": Dialect("deepseek/deepseek-chat", deepseek, variable="DEEPSEEK_API_KEY"),
    "vllm": Dialect("hosted_vllm/fake", variable="HOSTED_VLLM_API_KEY"),
    "llama.cpp": Dialect("openai/fake.gguf"),
    "ollama": Dialect("ollama_chat/fake", ollama, variable="OLLAMA_API_KEY", path=""),
}
