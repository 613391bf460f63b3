"""Capturing the raw body of a response, parts of which litellm drops."""

import json
from typing import Any


class Wiretap:
    """A litellm `logger_fn` that captures the raw response body, parts of which litellm drops."""

    def __init__(self) -> None:
        self._text = ""

    def __call__(self, details: dict[str, Any]) -> None:
        if isinstance(text := details.get("original_response"), str):
            self._text = self._text or text

    @property
    def body(self) -> dict[str, Any]:
        try:
            body = json.loads(self._text)
        except ValueError:
            return {}
        return body if isinstance(body, dict) else {}


def tap_bridged_calls(litellm: Any) -> None:
    """Make wiretaps hear calls that litellm sends to the Responses API, which skip `logger_fn`."""
    from litellm.integrations.custom_logger import CustomLogger

    class Relay(CustomLogger):  # type: ignore[misc]  # mypy does not read litellm
        def log_post_api_call(self, kwargs: dict[str, Any], *others: Any, **more: Any) -> None:
            if isinstance(tap := kwargs.get("litellm_params", {}).get("logger_fn"), Wiretap):
                tap(kwargs)

    litellm.input_callback.append(Relay())
