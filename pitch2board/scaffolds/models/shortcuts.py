"""Work that litellm is spared in our calls. Together it is over a third of a call's time."""

from functools import cache, wraps
from typing import Any

from pitch2board.scaffolds.models.responses import Wiretap

_UNPRICED: set[tuple[str, str, str]] = set()  # the provider, the model, and the one that answered


@cache
def take_shortcuts() -> None:
    import litellm
    from litellm.litellm_core_utils.litellm_logging import Logging

    reckon, log = Logging.response_cost_calculator, Logging.success_handler

    @wraps(reckon)
    def reckon_if_priced(call: Any, result: Any, *arguments: Any, **keywords: Any) -> Any:
        """A price that its list lacks is searched for once."""
        if not (_is_ours(call) and _is_left_to_the_list(result)):
            return reckon(call, result, *arguments, **keywords)
        key = (call.model_call_details.get("custom_llm_provider"), call.model, str(result.model))
        if key in _UNPRICED:
            return None
        if not (cost := reckon(call, result, *arguments, **keywords)):
            _UNPRICED.add(key)
        return cost

    @wraps(log)
    def log_if_heard(call: Any, *arguments: Any, **keywords: Any) -> None:
        """It prices the call again for a record that only callbacks and its cache read."""
        listeners = (litellm.success_callback, litellm.callbacks, litellm.cache)
        if not _is_ours(call) or any(listeners) or call.dynamic_success_callbacks:
            log(call, *arguments, **keywords)

    Logging.response_cost_calculator, Logging.success_handler = reckon_if_priced, log_if_heard


def _is_ours(call: Any) -> bool:
    return isinstance(getattr(call, "logger_fn", None), Wiretap)


def _is_left_to_the_list(response: Any) -> bool:
    """It counts some tokens, and no gateway has said what they cost."""
    hidden, usage = getattr(response, "_hidden_params", None), getattr(response, "usage", None)
    if not (isinstance(hidden, dict) and getattr(usage, "prompt_tokens", None)):
        return False
    stated = any("cost" in name for name in hidden.get("additional_headers") or ())
    return not (stated or hidden.get("response_cost") or getattr(usage, "cost", None))
