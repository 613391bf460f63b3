import httpcore

from pitch2board.agents.models.catalogue import ResponseHook, load_litellm
from pitch2board.agents.models.litellm_patch import price_calls_once


def litellms_logging():
    return load_litellm().litellm_core_utils.litellm_logging.Logging


def test_it_fits_the_installed_litellm():
    assert litellms_logging().success_handler.__code__.co_name == "log_if_heard"


def test_it_changes_nothing_if_a_method_has_gone(monkeypatch):
    price = litellms_logging().response_cost_calculator
    monkeypatch.delattr(litellms_logging(), "success_handler")
    assert not price_calls_once(load_litellm(), ResponseHook)
    assert litellms_logging().response_cost_calculator is price


def test_a_call_keeps_its_connection_though_another_finds_it_expired(provider, monkeypatch):
    def ask(words):
        request = {"api_base": provider.url, "api_key": "dummy", "max_retries": 0, "timeout": 60}
        messages = [{"role": "user", "content": words}]
        reply = load_litellm().completion("openai/fake", messages, **request)
        return reply.choices[0].message.content

    # The server makes the second call while the first one waits for its reply.
    provider.script = lambda request: ask("2") if len(provider.requests) == 1 else "both"
    monkeypatch.setattr(httpcore.HTTPConnection, "has_expired", lambda connection: True)
    assert ask("1") == "both"
