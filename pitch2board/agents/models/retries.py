"""Requesting and recording one model reply, with the same retry policy for every provider."""

import itertools
import json
import random
import time
from collections.abc import Callable, Collection
from functools import partial
from http import HTTPStatus

from pitch2board.agents.errors import OutageError, PromptTooLongError, QuotaError, SetupError
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.completion import complete
from pitch2board.agents.models.params import Options, most_output, overridden, reply_tokens
from pitch2board.agents.models.provider import Provider
from pitch2board.agents.models.responses import FailedRequestError, joined
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Messages
from pitch2board.inputs import InputError
from pitch2board.journal.calls import truncated
from pitch2board.journal.lines import Call, Fault
from pitch2board.journal.manifest import Price, Usage
from pitch2board.output import single_line

_ATTEMPTS = 10
_LONGEST_BACK_OFF = 60  # seconds
# For the cautious estimate of a request that reported no usage:
_TOKENIZER_MARGIN = 1.5  # over cl100k's count; a tokenizer that splits every digit needs 1.27
_FASTEST_TOKENS_A_SECOND = 200
_FIRST_REPLY_TOKENS = 8000  # the least to allow for, until the episode has had a reply
_DEAR_MODEL = Price(input=15, output=75)  # for a model whose cost only its replies state


def ask(
    provider: Provider,
    messages: Messages,
    referee: Referee,
    options: Options | None = None,
    cache_ends: Collection[int] = (),
    record: Callable[[Call | Fault], None] | None = None,
) -> Call:
    """Request a reply within the spending cap, retrying temporary failures.

    Each attempt is passed to `record`, which by default writes it to the referee's journal.
    Raises `SetupError` at once if a retry cannot help, and `OutageError` if every attempt fails.
    """
    record, before, budget = record or referee.record, list(referee.latest_calls), referee.budget
    budget.ensure_running()
    for attempt in itertools.count(1):
        possible = partial(_most_billed, provider, messages, options, time.monotonic(), before)
        try:
            call = complete(provider, messages, options, cache_ends)
            break
        except FailedRequestError as error:
            failure = error  # handled below, so that no traceback shows a key that it echoes
        except Exception as error:  # the call was abandoned, or its response could not be read
            if not isinstance(error, InputError):
                lost = f"the reply was lost ({type(error).__name__})"
                record(Fault(error=lost, cost_usd=0.0, possible_cost_usd=possible()))
            raise
        record(fault_of(provider, failure, possible() if failure.may_hide_a_bill else 0.0))
        budget.pause(seconds_before_retry(provider, failure, attempt))
    if call.estimated:  # the provider may bill thinking that it did not show
        call.possible_cost_usd = max(possible() - (call.cost_usd or 0.0), 0.0)
    call.step = len(referee.decisions)
    record(call)
    _warn_of(provider, [*before, call], referee)
    if call.cost_usd is None and budget.read().max_cost is not None:
        raise QuotaError(f"{provider.model} stated no cost, so a cap cannot be kept; give --price")
    return call


def fault_of(provider: Provider, failure: FailedRequestError, possible_usd: float = 0.0) -> Fault:
    """Return the journal line for a failed request, with any API key in its message hidden."""
    return Fault(
        **dict(failure.usage),
        endpoint=provider.endpoint,
        status=failure.status,
        error=single_line(provider.storable(failure))[:400],
        overflow_key="" if failure.cause is PromptTooLongError else None,
        possible_cost_usd=possible_usd,
    )


def seconds_before_retry(provider: Provider, failure: FailedRequestError, attempt: int) -> float:
    """Return how long to wait after failed attempt number `attempt`, or raise if it is the last."""
    model, said = provider.model, fault_of(provider, failure).error
    if failure.cause is QuotaError:
        raise QuotaError(
            f"{model} has no quota or credit left: {said}; the same command resumes once it has"
        )
    if failure.cause is PromptTooLongError:
        raise PromptTooLongError(
            f"the prompt does not fit the context of {model}: {said}; "
            f"raise {provider.dialect.context_setting}"
        )
    if failure.cause is SetupError:
        if provider.api_base and failure.status == HTTPStatus.NOT_FOUND:
            said += "; check its name, and that api_base has its whole path, such as /v1"
        raise SetupError(f"{model} refused the request: {said}")
    if attempt == _ATTEMPTS:
        raise OutageError(f"{model} failed {_ATTEMPTS} times: {said}")
    back_off = random.uniform(0, min(2 ** (attempt - 1), _LONGEST_BACK_OFF))
    return back_off if failure.wait is None else failure.wait


def _most_billed(
    provider: Provider,
    messages: Messages,
    options: Options | None,
    began: float,
    before: list[Call],
) -> float:
    """Return a high estimate, in dollars, of the cost of a request that reported no usage.

    It prices the prompt and the output limit or, with none, all that could be generated since the
    time `began`. It adds the dearest of the recent calls, `before`. It is 0 with no known price.
    """
    seconds = time.monotonic() - began
    params, listing = overridden(provider.params, options or {}), provider.listing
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


def _warn_of(provider: Provider, calls: list[Call], referee: Referee) -> None:
    """Warn if the last of `calls` ran out of tokens, or its prompt seems to have been truncated.

    The warning comes during the run, so that the user can stop it before paying for more.
    """
    setting = provider.dialect.context_setting
    if calls[-1].cut_off:
        referee.budget.warn(
            f"A reply of {provider.model} ran out of tokens, and so is no answer. "
            f"Raise max_tokens in its params, or else {setting}."
        )
    if truncated(calls)[-1]:
        referee.budget.warn(
            f"By its count of tokens, {provider.model} seems to read a truncated prompt. "
            f"Raise {setting}. The run goes on, since some gateways only miscount."
        )
