"""`ScaffoldContext`, which a scaffold's class is given in `start(context)`."""

import asyncio
import copy
import itertools
import shutil
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitch2board.agents.errors import PromptTooLongError, Unheeded
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.agents.models.gateway import (
    MAIN,
    Gateway,
    Request,
    chunks_of,
    request_of,
    too_long,
)
from pitch2board.game.agent import Context
from pitch2board.journal.lines import Call
from pitch2board.vocabulary import ObservationFormat

if TYPE_CHECKING:
    from pitch2board.agents.models.endpoint import Endpoint

_REFUSALS_TO_HEED = 200  # in a row; a class that has caught so many is in a loop with no end


class HostServices:
    """What one instance of a class may ask of the referee's process. `cleanup` releases it.

    The instance may be in another process, so all that goes in or out can be pickled.
    """

    def __init__(
        self, gateway: Gateway, cleanup: ExitStack, folder: Path, form: ObservationFormat
    ) -> None:
        self._gateway, self._cleanup, self._folder, self._form = gateway, cleanup, folder, form
        self._answers: dict[int, Future[Call]] = {}
        self._tickets = itertools.count()
        self.form_was_read, self.refusals = False, 0
        shutil.rmtree(folder, ignore_errors=True)

    def submit(self, request: Request, model: str | None) -> int | Exception:
        """Start a call, and return its ticket, or the error if the class will not stop asking."""
        try:
            answer = self._gateway.submit(request, model)
        except Exception as error:
            self.refusals += 1
            if self.refusals > _REFUSALS_TO_HEED:
                return error
            raise
        self.refusals, self._answers[ticket := next(self._tickets)] = 0, answer
        return ticket

    def response(self, ticket: int) -> dict[str, Any]:
        """Wait for a call's response. It is the stored one, so that a replay gives the same."""
        exchange = self._answers.pop(ticket).result().exchange
        assert exchange
        return copy.deepcopy(exchange.response)

    def endpoint(self) -> "Endpoint":
        from pitch2board.agents.models.endpoint import endpoint_to  # slow to import

        return self._cleanup.enter_context(endpoint_to(self._gateway))

    def form(self) -> ObservationFormat:
        self.form_was_read = True
        return self._form

    def is_replaying(self) -> bool:
        return self._gateway.replayed_step is not None

    def folder(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder


@dataclass(frozen=True)
class ScaffoldContext(Context):
    """A `Context` with the agent's models. Its `history` is empty unless the class starts late."""

    action_tools: list[dict[str, Any]]
    """One function for each action of the agent's tier, in the form that `tools=` takes."""
    _own: HostServices = field(repr=False)

    def llm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """Call the main model, or a declared `model`, with litellm's arguments and response."""
        stream, extras = options.pop("stream", False), options.pop("stream_options", None)
        response = self._response(self._submit(messages, model, options))
        return iter(_chunks(response, extras)) if stream else _whole(response)

    async def allm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """The async form of `llm`. A call that is cancelled is paid for all the same."""
        stream, extras = options.pop("stream", False), options.pop("stream_options", None)
        response = await asyncio.to_thread(self._response, self._submit(messages, model, options))
        return _in_turn(_chunks(response, extras)) if stream else _whole(response)

    @cached_property
    def endpoint(self) -> "Endpoint":
        """A local OpenAI-compatible server for this episode. Its calls are metered like `llm`'s."""
        return self._own.endpoint()

    @property
    def observation_format(self) -> ObservationFormat:
        """The run's `--observation`, to pass to `render`."""
        return self._own.form()

    @property
    def replaying(self) -> bool:
        """Whether a resume is running a past decision again, with its calls from the journal."""
        return self._own.is_replaying()

    @property
    def folder(self) -> Path:
        """A folder for this episode's files. It is empty whenever the class starts."""
        return self._own.folder()

    def _submit(self, messages: Any, model: str | None, options: dict[str, Any]) -> int:
        if isinstance(ticket := self._own.submit(request_of(messages, options), model), Exception):
            raise Unheeded from ticket
        return ticket

    def _response(self, ticket: int) -> dict[str, Any]:
        try:
            return self._own.response(ticket)
        except PromptTooLongError as error:
            raise load_litellm().ContextWindowExceededError(too_long(error), MAIN, "") from None


def _whole(response: dict[str, Any]) -> Any:
    return load_litellm().ModelResponse(**response)


def _chunks(response: dict[str, Any], options: object) -> list[Any]:
    return [load_litellm().ModelResponseStream(**chunk) for chunk in chunks_of(response, options)]


async def _in_turn(chunks: Iterable[Any]) -> AsyncIterator[Any]:
    for chunk in chunks:
        yield chunk
