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
