"""Two corrections to litellm's calls: each is priced once, and none loses its connection.

Both wrap private methods, and do nothing if those have changed. No result depends on them.
"""

import inspect
from functools import wraps
from operator import attrgetter
from typing import Any

_UNPRICED: set[tuple[str, str, str]] = set()  # provider, model asked for, model that answered


def price_calls_once(litellm: Any, our_logger: type) -> bool:
    """Stop litellm from pricing a call repeatedly, which takes over a third of its CPU time.

    Only calls whose `logger_fn` is an `our_logger` are changed. Returns whether the patch fitted.
    """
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


def spare_connections_in_use() -> None:
    """Stop httpcore's pool from closing a connection that it has just given to another thread.

    That thread's reply would be paid for and lost: github.com/encode/httpcore/issues/1110.
    """
    import httpcore  # slow to import, and litellm has done so

    pool_type: Any = httpcore.ConnectionPool
    assign = getattr(pool_type, "_assign_requests_to_connections", None)
    if not assign or not {"_requests", "_connections"} <= set(vars(pool_type())):
        return

    @wraps(assign)
    def assign_sparingly(pool: Any) -> list[Any]:
        to_close = assign(pool)  # the caller holds the pool's lock
        in_use = {request.connection for request in pool._requests}
        pool._connections += [each for each in to_close if each in in_use]
        return [each for each in to_close if each not in in_use]

    pool_type._assign_requests_to_connections = assign_sparingly
