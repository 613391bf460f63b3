"""Checking a model's request parameters, and finding the reasoning and output limit they ask for.

The built-in scaffolds, users' classes and agent CLIs all use this, so that they ask alike.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pitch2board.agents.models.catalogue import Listing, load_litellm
from pitch2board.inputs import InputError, tidy_name, unknown
from pitch2board.output import single_line

Options = dict[str, Any]
_OUTPUT_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens", "num_predict")
_WHOLE = {*_OUTPUT_LIMITS, "num_ctx", "seed", "top_k"}
_FRACTIONAL = {"temperature", "top_p", "min_p", "presence_penalty", "frequency_penalty"}
_WORDS = {"reasoning_effort", "service_tier", "response_format", "thinking", "stop"}
_WHOLE_NUMBER = re.compile(r"-?(\d{1,19}|\d{1,3}([,_ ]\d{3}){1,5})(\.0)?")
_NUMBER = re.compile(r"-?(\d{1,9}(\.\d{0,20})?|\.\d{1,20})")

THINKING_PARAMS = ("reasoning_effort", "thinking", "reasoning", "output_config")
_SELLS_CLAUDE = ("anthropic", "bedrock", "vertex_ai", "azure_ai")
# Each provider's names for the fields of `Thinking`, once litellm has translated a request.
_FIELDS = {
    "type": "thinking",
    **dict.fromkeys(("budget_tokens", "thinkingBudget"), "thinking_budget"),
    **dict.fromkeys(("reasoning_effort", "effort", "thinkingLevel"), "effort"),
}
_LEAST_BUDGETS = {"claude": 1024, "gemini": 128}  # the models that take a number of thinking tokens
_SHORT_REPLY, _LONG_REPLY = 60, 2000  # output tokens: a bare action, and one with its reasons
# The fewest and the most tokens of thinking to allow for in a mean call. These are assumptions: no
# provider publishes them. They double with each effort, as providers' own thinking budgets do.
_THINKING_TOKENS = {
    "none": (0, 0),
    "minimal": (0, 1000),
    "low": (100, 4000),
    "medium": (200, 8000),
    "high": (400, 16_000),
    "xhigh": (800, 32_000),
    "max": (1600, 64_000),
}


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
    """Merge one call's `options` over the model's `params`, keeping only one output-token limit."""
    if options.keys() & set(_OUTPUT_LIMITS):
        params = {name: value for name, value in params.items() if name not in _OUTPUT_LIMITS}
    return params | options


def most_output(sent: Mapping[str, Any]) -> int | None:
    """Return the limit on output tokens in the request parameters, or None if there is none."""
    return next((sent[name] for name in _OUTPUT_LIMITS if (sent.get(name) or 0) > 0), None)


class Thinking(NamedTuple):
    """A request's reasoning settings and output limit. None leaves a field to the provider."""

    thinking: str | None = None
    """The kind of thinking, in Anthropic's words: `enabled`, `adaptive` or `disabled`."""
    thinking_budget: int | None = None
    """The most tokens to think with."""
    effort: str | None = None
    max_tokens: int | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def with_defaults(listing: Listing, params: Options, options: Options) -> Options:
    """Merge a call's `options` over `params`, defaulting Claude's output limit to its maximum.

    Given none, Bedrock stops at 4,096 tokens, and litellm leaves 4,096 beyond a thinking budget.
    """
    params = overridden(params, options)
    if most_output(params) or not (listing.provider in _SELLS_CLAUDE and "claude" in listing.name):
        return params
    unlisted = load_litellm().constants.DEFAULT_ANTHROPIC_CHAT_MAX_TOKENS
    return params | {"max_tokens": listing.most_output or unlisted}


def with_budget(listing: Listing, params: Options) -> Options:
    """Return `params` with their `reasoning_effort`, a number of tokens, as a thinking budget.

    Raises `InputError` unless the model would be sent exactly that budget.
    """
    params = dict(params)
    budget = int(params.pop("reasoning_effort"))
    cannot = f"{listing.name} cannot be given {budget} tokens of thinking"
    least = next((x for family, x in _LEAST_BUDGETS.items() if family in listing.name), None)
    if not (least and listing.provider in (*_SELLS_CLAUDE, "gemini")):
        raise InputError(
            f"{cannot}: only Claude and Gemini take a number, and not through OpenRouter or an "
            "OpenAI-style server; name efforts instead, such as low,high"
        )
    if budget < least:
        raise InputError(f"{cannot}: give at least {least}, with no comma inside the number")
    if "thinking" in params:
        raise InputError(f"{cannot}: its params set thinking too")
    params["thinking"] = {"type": "enabled", "budget_tokens": budget}
    if (sent := thinking_of(listing, params)).thinking_budget != budget:
        other = sent.effort or sent.thinking_budget or "no budget"
        raise InputError(f"{cannot}: it would be sent {other}, so name an effort instead")
    return params


def reply_tokens(listing: Listing, params: Options) -> tuple[int, int]:
    """Return a low and a high estimate of a call's output tokens, thinking included.

    The high one is the limit in `params`, if they have one.
    """
    sent, effort = thinking_of(listing, params), params.get("reasoning_effort")
    # With no effort, Claude does not think, and other models that can think do so at `medium`.
    thinks = sent.thinking == "adaptive" or (listing.can_think and "claude" not in listing.name)
    unstated = (0, _THINKING_TOKENS["medium"][1] if thinks and sent.thinking != "disabled" else 0)
    fewest, most = _THINKING_TOKENS.get(str(sent.effort or effort), unstated)
    if (budget := sent.thinking_budget) is not None and budget >= 0:  # Gemini's -1 means no budget
        fewest, most = min(fewest, budget), budget
    longest = sent.max_tokens or min(_LONG_REPLY + most, listing.most_output or _LONG_REPLY + most)
    return min(_SHORT_REPLY + fewest, longest), longest


def thinking_of(listing: Listing, params: Options) -> Thinking:
    """Return the reasoning settings and output limit that litellm will send for `params`.

    Raises `InputError` if the model would not get the reasoning effort that they name.
    """
    names = (*THINKING_PARAMS, "allowed_openai_params", "base_model")
    own = {name: params[name] for name in names if params.get(name) is not None}
    # litellm passes any word on to some providers. Gemini also has `disable`, and Groq `default`.
    word = own.get("reasoning_effort", "none")
    if isinstance(word, str) and word not in (*_THINKING_TOKENS, "disable", "default"):
        raise unknown("effort", word, _THINKING_TOKENS)
    sent = Thinking()
    if listing.by_responses:  # where litellm passes on any effort
        own["allowed_openai_params"] = ["reasoning_effort"]
    if own.keys() & set(THINKING_PARAMS):
        sent = _translated(listing.provider, listing.name, json.dumps(own))
    # What is in `extra_body` goes to the provider as it is, over all else.
    body = params.get("extra_body") or {}
    stated = dict(_fields_in({name: body[name] for name in THINKING_PARAMS if name in body}))
    if (effort := own.get("reasoning_effort")) and stated.get("effort", effort) != effort:
        raise InputError(f"{listing.name} is given the effort {effort}, and another in extra_body")
    sent = sent._replace(**stated)
    limit, budget = most_output(body) or most_output(params), sent.thinking_budget
    if limit and budget and limit <= budget and "claude" in listing.name:
        raise InputError(
            f"{listing.name} is to think with up to {budget:,} tokens, which leaves it no room to "
            f"answer within max_tokens={limit}; raise or remove that limit"
        )
    return sent._replace(max_tokens=limit)


@lru_cache(maxsize=256)
def _translated(provider: str, name: str, params: str) -> Thinking:
    litellm, given = load_litellm(), json.loads(params)
    effort = given.get("reasoning_effort")
    cannot = f"{name} cannot be given " + (f"the effort {effort}" if effort else "that thinking")
    try:
        body = litellm.utils.get_optional_params(name, custom_llm_provider=provider, **given)
    except (*litellm.LITELLM_EXCEPTION_TYPES, ValueError) as error:
        said = single_line(str(error)).partition(" To drop")[0][:200]
        raise InputError(f"{cannot}: {said}") from None
    sent = Thinking(**dict(_fields_in(body)))
    if isinstance(effort, str) and sent.effort not in (None, effort):
        raise InputError(f"{cannot}: it would be sent {sent.effort}, so ask for that")
    return sent


def _fields_in(body: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in body.items():
        if isinstance(value, dict):
            yield from _fields_in(value)
        elif name in _FIELDS and isinstance(value, str | int):
            yield _FIELDS[name], value
