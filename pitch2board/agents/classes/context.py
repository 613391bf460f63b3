"""`ScaffoldContext`, which a scaffold's class is given in `start(context)`."""

import asyncio
import copy
import itertools
import shutil
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitch2board.agents.errors import PromptTooLongError, Unheeded
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.agents.models.gateway import Gateway, Request, chunks_of, request_of, too_long
from pitch2board.agents.models.provider import MAIN
from pitch2board.game.agent import Context
from pitch2board.journal.lines import Call
from pitch2board.vocabulary import ObservationFormat

if TYPE_CHECKING:
    from pitch2board.agents.models.endpoint import Endpoint

_REFUSALS_TO_HEED = 200  # in a row; a class that has caught so many is in a loop with no end


class HostServices:
    """Serves a user's agent class its model calls and scratch folder, from the game's process.

    The user's class may reach it by a proxy, so every argument and result must be picklable.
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
        """Start a model call, and return a ticket number with which to collect its response.

        A forbidden call raises. After too many in a row the error is returned, to end a retry loop.
        """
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
        """Wait for a model call, and return its response in the stored form that a resume gets."""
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
    """What a user's agent class gets at its start: the briefing, the rules and access to models."""

    action_tools: list[dict[str, Any]]
    """One function for each action of the agent's tier, in the form that `tools=` takes."""
    _own: HostServices = field(repr=False)

    def llm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """Call the agent's main model, or another named `model`, as `litellm.completion` would."""
        return self._start_call(messages, model, **options)()

    async def allm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """The async form of `llm`. A call that is cancelled is paid for all the same."""
        response = await asyncio.to_thread(self._start_call(messages, model, **options))
        return _in_turn(response) if options.get("stream") else response

    @cached_property
    def endpoint(self) -> "Endpoint":
        """A local OpenAI-compatible server for the agent's models. Calls are logged and billed."""
        return self._own.endpoint()

    @property
    def observation_format(self) -> ObservationFormat:
        """The format that the user chose for showing the game to the model. Pass it to `render`."""
        return self._own.form()

    @property
    def replaying(self) -> bool:
        """Whether a resumed run is re-running a past decision, using its stored model replies."""
        return self._own.is_replaying()

    @property
    def folder(self) -> Path:
        """A scratch folder for this episode. It is emptied whenever the agent starts or resumes."""
        return self._own.folder()

    def _start_call(self, messages: Any, model: str | None, **options: Any) -> Callable[[], Any]:
        """Start a model call, and return a function that waits for litellm's response to it."""
        stream, extras = options.pop("stream", False), options.pop("stream_options", None)
        if isinstance(ticket := self._own.submit(request_of(messages, options), model), Exception):
            raise Unheeded from ticket

        def response() -> Any:
            litellm = load_litellm()
            try:
                whole = self._own.response(ticket)
            except PromptTooLongError as error:
                raise litellm.ContextWindowExceededError(too_long(error), MAIN, "") from None
            if not stream:
                return litellm.ModelResponse(**whole)
            return (litellm.ModelResponseStream(**chunk) for chunk in chunks_of(whole, extras))

        return response


async def _in_turn(chunks: Iterable[Any]) -> AsyncIterator[Any]:
    for chunk in chunks:
        yield chunk
