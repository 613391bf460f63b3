"""Normalising a model's `params`, as the user wrote them, into the form that litellm is sent."""

import re
from collections.abc import Mapping
from typing import Any

from pitch2board.basics.errors import InputError
from pitch2board.basics.files import tidy_name

Options = dict[str, Any]
_OUTPUT_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens", "num_predict")
_WHOLE = {*_OUTPUT_LIMITS, "num_ctx", "seed", "top_k"}
_FRACTIONAL = {"temperature", "top_p", "min_p", "presence_penalty", "frequency_penalty"}
_WORDS = {"reasoning_effort", "service_tier", "response_format", "thinking", "stop"}
_WHOLE_NUMBER = re.compile(r"-?(\d{1,19}|\d{1,3}([,_ ]\d{3}){1,5})(\.0)?")
_NUMBER = re.compile(r"-?(\d{1,9}(\.\d{0,20})?|\.\d{1,20})")


def as_sent(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params` with well-known names normalised and their numeric values parsed.

    A well-known name may be in any case, and its number in quotes. Other parameters are unchanged.
    """
    sent = {}
    for key, value in params.items():
        name = tidy_name(key) if tidy_name(key) in _WHOLE | _FRACTIONAL | _WORDS else key
        if name in sent:
            raise InputError(f"the parameter {name!r} is given twice")
        sent[name] = _number(name, value) if name in _WHOLE | _FRACTIONAL else value
    return sent


def _number(name: str, value: Any) -> float | None:
    text = str(value).strip()
    if name in _WHOLE and _WHOLE_NUMBER.fullmatch(text):
        return int(re.sub(r"[,_ ]|\.0$", "", text))
    if value is None or (name in _FRACTIONAL and type(value) in (int, float)):
        return value  # type: ignore[no-any-return]
    if name in _FRACTIONAL and _NUMBER.fullmatch(text):
        return float(text)
    wanted = "a whole number" if name in _WHOLE else "a number"
    raise InputError(f"the parameter {name} must be {wanted}, not {value!r:.40}")


def overridden(params: Options, options: Options) -> Options:
    """Return a model's `params` with one call's `options` over them, and one limit on output."""
    if options.keys() & set(_OUTPUT_LIMITS):
        params = {name: value for name, value in params.items() if name not in _OUTPUT_LIMITS}
    return params | options


def most_output(sent: Mapping[str, Any]) -> int | None:
    """Return the limit on output tokens in the request parameters, or None if there is none."""
    return next((sent[name] for name in _OUTPUT_LIMITS if (sent.get(name) or 0) > 0), None)
