"""Spare litellm from pricing our calls repeatedly, which takes over a third of a call's CPU time.

This wraps two private methods, and does nothing if litellm has changed them. No result depends on
it. Calls that the user's program makes through litellm are left as they are.
"""

import inspect
from functools import wraps
from operator import attrgetter
from typing import Any

_UNPRICED: set[tuple[str, str, str]] = set()  # provider, model asked for, model that answered


def price_calls_once(litellm: Any, our_logger: type) -> bool:
    """Patch litellm for calls whose `logger_fn` is an `our_logger`. Return whether that worked."""
    global_listeners = attrgetter("success_callback", "callbacks", "cache")
    try:
        logging = litellm.litellm_core_utils.litellm_logging.Logging
        price, log = logging.response_cost_calculator, logging.success_handler
        global_listeners(litellm)
    except AttributeError:
        return False
    if list(inspect.signature(price).parameters)[1:2] != ["result"]:
        return False

    def is_ours(call: Any) -> bool:
        """False also if litellm's record of the call lacks a field that is read below."""
        readable = all(
            hasattr(call, name)
            for name in ("model", "model_call_details", "dynamic_success_callbacks")
        )
        return readable and isinstance(getattr(call, "logger_fn", None), our_logger)

    @wraps(price)
    def price_unless_unlisted(call: Any, result: Any, *arguments: Any, **keywords: Any) -> Any:
        """Search litellm's price list only once for a model that the list lacks."""
        if not (is_ours(call) and _needs_the_price_list(result)):
            return price(call, result, *arguments, **keywords)
        key = (call.model_call_details.get("custom_llm_provider"), call.model, str(result.model))
        if key in _UNPRICED:
            return None
        if not (cost := price(call, result, *arguments, **keywords)):
            _UNPRICED.add(key)
        return cost

    @wraps(log)
    def log_if_heard(call: Any, *arguments: Any, **keywords: Any) -> None:
        """Skip litellm's success record, which prices the call again, if nothing would read it."""
        if not is_ours(call) or any(global_listeners(litellm)) or call.dynamic_success_callbacks:
            log(call, *arguments, **keywords)

    logging.response_cost_calculator, logging.success_handler = price_unless_unlisted, log_if_heard
    return True


def _needs_the_price_list(response: Any) -> bool:
    """True if the response counts its tokens, and no gateway has stated their cost."""
    hidden, usage = getattr(response, "_hidden_params", None), getattr(response, "usage", None)
    if not (isinstance(hidden, dict) and getattr(usage, "prompt_tokens", None)):
        return False
    stated = any("cost" in name for name in hidden.get("additional_headers") or ())
    return not (stated or hidden.get("response_cost") or getattr(usage, "cost", None))
