"""Requesting and recording one model reply, with the same retry policy for every provider."""

from http import HTTPStatus

import tenacity

from pitch2board.basics.printable import single_line
from pitch2board.journal.lines import Call, Fault
from pitch2board.journal.truncation import truncated
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.errors import OutageError, PromptTooLongError, QuotaError, SetupError
from pitch2board.scaffolds.models.completion import complete
from pitch2board.scaffolds.models.failures import FailedRequestError, Trouble
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.text.conversation import Messages

ATTEMPTS = 10
_BACK_OFF = tenacity.wait_random_exponential(multiplier=1, max=60)


def ask(provider: Provider, messages: Messages, referee: Referee) -> None:
    """Request a reply, retrying temporary failures, and record each attempt with the referee.

    Raises `SetupError` at once if a retry cannot help, and `OutageError` if every attempt fails.
    """

    def attempt() -> Call:
        try:
            return complete(provider, messages)
        except FailedRequestError as failure:
            error = _described(provider, failure)
            where = {"endpoint": provider.endpoint, "status": failure.status}
            referee.record(Fault(**dict(failure.usage), **where, error=error))
            raise

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: getattr(e, "cause", None) is Trouble.TEMPORARY),
        wait=_wait,
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        sleep=referee.supervisor.pause,
        reraise=True,
    )
    referee.supervisor.ensure_running()
    try:
        call = retrying(attempt)
    except FailedRequestError as failure:
        raise _final(provider, failure) from None
    referee.record(call)
    _warn_of(provider, call, referee)
    if call.cost_usd is None and referee.supervisor.read().max_cost is not None:
        raise QuotaError(f"{provider.model} stated no cost, so a cap cannot be kept; give --price")


def _wait(state: tenacity.RetryCallState) -> float:
    asked_for: float | None = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return _BACK_OFF(state) if asked_for is None else asked_for


def _described(provider: Provider, failure: FailedRequestError) -> str:
    return single_line(provider.storable(failure))[:400]


def _final(provider: Provider, failure: FailedRequestError) -> Exception:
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


def _warn_of(provider: Provider, call: Call, referee: Referee) -> None:
    """Warn if the reply ran out of tokens or the prompt seems to have been truncated.

    The warning comes during the run, so that the user can stop it before paying for more.
    """
    setting = provider.dialect.context_setting
    if call.cut_off:
        referee.supervisor.warn(
            f"A reply of {provider.model} ran out of tokens, and so is no answer. "
            f"Raise max_tokens in its params, or else {setting}."
        )
    if truncated(referee.latest_calls)[-1]:
        referee.supervisor.warn(
            f"By its count of tokens, {provider.model} seems to read a truncated prompt. "
            f"Raise {setting}; for ollama_chat/ models, num_ctx. "
            "The run goes on, since some gateways only miscount."
        )
