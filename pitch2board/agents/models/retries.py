"""Requesting and recording one model reply, with the same retry policy for every provider."""

import json
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Protocol

import tenacity

from pitch2board.agents.errors import OutageError, PromptTooLongError, QuotaError, SetupError
from pitch2board.agents.keys import hide_keys
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.completion import complete
from pitch2board.agents.models.dialects import Dialect
from pitch2board.agents.models.params import Options, most_output, overridden, reply_tokens
from pitch2board.agents.models.provider import Provider
from pitch2board.agents.models.responses import FailedRequestError, Trouble, joined
from pitch2board.game.referee.budget import Budget
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Messages
from pitch2board.inputs import InputError
from pitch2board.journal.calls import truncated
from pitch2board.journal.lines import Call, Fault
from pitch2board.journal.manifest import Price, Usage
from pitch2board.output import single_line

ATTEMPTS = 10
_BACK_OFF = tenacity.wait_random_exponential(multiplier=1, max=60)
# For the cautious estimate of a request that reported no usage:
_TOKENIZER_MARGIN = 1.5  # over cl100k's count; a tokenizer that splits every digit needs 1.27
_FASTEST_TOKENS_A_SECOND = 200
_FIRST_REPLY_TOKENS = 8000  # the least to allow for, until the episode has had a reply
_DEAR_MODEL = Price(input=15, output=75)  # for a model whose cost only its replies state


@dataclass(frozen=True)
class FrameworkModel:
    """A model that another framework calls for us. It stands where a `Provider` would."""

    model: str
    endpoint: str | None = None
    api_base = None
    dialect = Dialect()

    def storable(self, text: object, in_play: bool = False) -> str:
        return hide_keys(str(text), in_play=in_play)


Source = Provider | FrameworkModel


class Recorder(Protocol):
    """What a paid call needs of a referee."""

    @property
    def budget(self) -> Budget: ...

    @property
    def latest_calls(self) -> Iterable[Call]: ...

    def record(self, charge: Call | Fault) -> None: ...


def ask(
    provider: Provider,
    messages: Messages,
    referee: Recorder,
    options: Options | None = None,
    cache_ends: Collection[int] = (),
) -> Call:
    """Request a reply, retrying temporary failures, and record each attempt with the referee.

    Raises `SetupError` at once if a retry cannot help, and `OutageError` if every attempt fails.
    """

    def attempt() -> Call:
        started = time.monotonic()

        def possible() -> float:
            seconds = time.monotonic() - started
            return _most_billed(provider, messages, options or {}, seconds, referee.latest_calls)

        try:
            call = complete(provider, messages, options, cache_ends)
        except FailedRequestError as failure:
            failure.possible_cost_usd = possible() if failure.may_hide_a_bill else 0.0
            raise
        except Exception as error:  # the call was abandoned, or its response could not be read
            if not isinstance(error, InputError):
                lost = f"the reply was lost ({type(error).__name__})"
                referee.record(Fault(error=lost, cost_usd=0.0, possible_cost_usd=possible()))
            raise
        if call.estimated:  # the provider may bill thinking that it did not show
            call.possible_cost_usd = max(possible() - (call.cost_usd or 0.0), 0.0)
        return call

    referee.budget.ensure_running()
    retrying = tenacity.Retrying(sleep=referee.budget.pause, **_policy(provider, referee))
    with _giving_up(provider):
        call = retrying(attempt)
    referee.record(call)
    _warn_of(provider, call, referee)
    if call.cost_usd is None and referee.budget.read().max_cost is not None:
        raise QuotaError(f"{provider.model} stated no cost, so a cap cannot be kept; give --price")
    return call


def _most_billed(
    provider: Provider, messages: Messages, options: Options, seconds: float, before: Iterable[Call]
) -> float:
    """Return a cautious estimate, in dollars, of a request that ran for `seconds` with no usage.

    It is the prompt, all that could be written in that time or within `max_tokens`, and on top of
    those the dearest of the episode's latest calls, `before`. It is 0 if no cost is known.
    """
    params, listing = overridden(provider.params, options), provider.listing
    costs = [call.cost_usd or 0.0 for call in before if not call.estimated]
    unseen = 0 if costs else max(reply_tokens(listing, params)[1], _FIRST_REPLY_TOKENS)
    written = max(round(seconds * _FASTEST_TOKENS_A_SECOND), unseen)
    texts = [*(joined(each.get("content")) for each in messages), json.dumps(params.get("tools"))]
    usage = Usage(
        input_tokens=round(_TOKENIZER_MARGIN * count_tokens([{"content": x} for x in texts])),
        output_tokens=most_output(params) or min(written, listing.most_output or written),
    )
    if (cost := provider.cost_of(usage)) is None and provider.knows_cost:
        cost = max(costs) if costs else _DEAR_MODEL.cost(usage)
    return (cost or 0.0) + max(costs, default=0.0)


async def ask_through(
    source: FrameworkModel, request: Callable[[], Awaitable[Call]], referee: Referee | None
) -> Call:
    """Like `ask`, for a framework's own `request`, which raises `FailedRequestError` as ours do."""

    async def attempt() -> Call:
        return await request()

    with _giving_up(source):
        call: Call = await tenacity.AsyncRetrying(**_policy(source, referee))(attempt)
    if referee:
        referee.record(call)
    return call


def _policy(source: Source, referee: Recorder | None) -> dict[str, Any]:
    """Return tenacity's arguments: record each failure as a fault, and retry temporary ones."""

    def is_worth_retrying(failure: BaseException) -> bool:
        if not isinstance(failure, FailedRequestError):
            return False
        if referee:
            where = {"endpoint": source.endpoint, "status": failure.status}
            fault = Fault(**dict(failure.usage), **where, error=_described(source, failure))
            fault.overflow_key = "" if failure.cause is Trouble.TOO_LONG else None
            fault.possible_cost_usd = failure.possible_cost_usd
            referee.record(fault)
        return failure.cause is Trouble.TEMPORARY

    retry, stop = (
        tenacity.retry_if_exception(is_worth_retrying),
        tenacity.stop_after_attempt(ATTEMPTS),
    )
    return {"retry": retry, "wait": _wait, "stop": stop, "reraise": True}


@contextmanager
def _giving_up(source: Source) -> Iterator[None]:
    try:
        yield
    except FailedRequestError as failure:
        raise _final(source, failure) from None


def _wait(state: tenacity.RetryCallState) -> float:
    asked_for: float | None = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return _BACK_OFF(state) if asked_for is None else asked_for


def _described(provider: Source, failure: FailedRequestError) -> str:
    return single_line(provider.storable(failure))[:400]


def _final(provider: Source, failure: FailedRequestError) -> Exception:
    model, said = provider.model, _described(provider, failure)
    match failure.cause:
        case Trouble.TEMPORARY:
            return OutageError(f"{model} failed {ATTEMPTS} times: {said}")
        case Trouble.SPENT:
            return QuotaError(
                f"{model} has no quota or credit left: {said}; the same command resumes once it has"
            )
        case Trouble.TOO_LONG:
            return PromptTooLongError(
                f"the prompt does not fit the context of {model}: {said}; "
                f"raise {provider.dialect.context_setting}"
            )
    if provider.api_base and failure.status == HTTPStatus.NOT_FOUND:
        said += "; check its name, and that api_base has its whole path, such as /v1"
    return SetupError(f"{model} refused the request: {said}")


def _warn_of(provider: Provider, call: Call, referee: Recorder) -> None:
    """Warn if the reply ran out of tokens or the prompt seems to have been truncated.

    The warning comes during the run, so that the user can stop it before paying for more.
    """
    setting = provider.dialect.context_setting
    if call.cut_off:
        referee.budget.warn(
            f"A reply of {provider.model} ran out of tokens, and so is no answer. "
            f"Raise max_tokens in its params, or else {setting}."
        )
    if truncated(list(referee.latest_calls))[-1]:
        referee.budget.warn(
            f"By its count of tokens, {provider.model} seems to read a truncated prompt. "
            f"Raise {setting}; for ollama_chat/ models, num_ctx. "
            "The run goes on, since some gateways only miscount."
        )
