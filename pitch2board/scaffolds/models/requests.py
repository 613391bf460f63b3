"""Checking a request from a user's own scaffold, and putting it in a form that can be stored."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from pitch2board.basics.errors import InputError
from pitch2board.journal.exchanges import item_text
from pitch2board.scaffolds.models.params import Options
from pitch2board.scaffolds.models.settings import RESERVED_PARAMS
from pitch2board.text.conversation import Messages

# These would send a call elsewhere, or price or cache it behind the referee's back.
_OURS = (RESERVED_PARAMS - {"n"}) | {
    *("api_key", "api_version", "custom_llm_provider", "client", "model_list", "caching"),
    *("context_window_fallback_dict", "input_cost_per_token", "output_cost_per_token"),
    *("mock_tool_calls", "acompletion"),
}


class Request(NamedTuple):
    messages: Messages
    options: Options
    texts: list[str]
    """Each message and then the options, as the text by which equal ones are recognised."""

    def without(self, *names: str) -> "Request":
        options = {name: value for name, value in self.options.items() if name not in names}
        return Request(self.messages, options, [*self.texts[:-1], item_text(options)])


def request_of(messages: Any, options: Mapping[str, Any]) -> Request:
    """Return a copy of a request as plain JSON data. Raises `InputError` if it is not one."""
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(body := given.get("extra_body", {}), dict):
        raise InputError(f"a call's extra_body must be a dict, not {body!r:.40}")
    if taken := sorted(given.keys() & _OURS | body.keys() & {"model", "models", "messages"}):
        raise InputError(
            f"a call cannot set {taken[0]}; the model's table holds its address, key and timeout, "
            "and failed calls are retried for you"
        )
    if isinstance(shape := given.get("response_format"), type):
        from litellm.utils import type_to_response_format_param

        given["response_format"] = type_to_response_format_param(shape)
    try:
        if not (isinstance(messages, list | tuple) and messages):
            raise TypeError("it has no messages")
        # Keys keep their order in what is sent, since a schema's order can steer a model.
        *sent, own = json.loads(json.dumps([*messages, given], default=_as_data, allow_nan=False))
        if not all(isinstance(each, dict) and isinstance(each.get("role"), str) for each in sent):
            raise TypeError("a message has no role")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f'a call takes a list of messages such as {{"role": "user", "content": "..."}}, and '
            f"arguments that JSON can hold, but {error}"
        ) from None
    return Request(sent, own, [item_text(each) for each in (*sent, own)])


def _as_data(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True, warnings=False)
    raise TypeError(f"it holds a {type(value).__name__}")
