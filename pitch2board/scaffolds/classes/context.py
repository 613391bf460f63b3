"""`ScaffoldContext`, which a scaffold's class is given in `start(context)`."""

import asyncio
import copy
import shutil
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitch2board.basics.vocabulary import ObservationFormat
from pitch2board.journal.lines import Call
from pitch2board.policies.agent import Context
from pitch2board.scaffolds.models.catalogue import load_litellm
from pitch2board.scaffolds.models.gateway import Gateway
from pitch2board.scaffolds.models.streaming import chunks_of

if TYPE_CHECKING:
    from pitch2board.scaffolds.models.endpoint import Endpoint

_REFUSALS_TO_HEED = 200  # in a row; a class that has caught so many is in a loop with no end


class Unheeded(BaseException):
    """Ends an `act` that keeps catching refused calls. `except Exception` does not catch it."""


@dataclass
class Facilities:
    """What one instance of a class uses, and `cleanup` releases."""

    gateway: Gateway
    cleanup: ExitStack
    folder: Path
    form: ObservationFormat
    form_was_read: bool = False
    refusals: int = 0

    def __post_init__(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class ScaffoldContext(Context):
    """A `Context` with the agent's models. Its `history` is empty unless the class starts late."""

    action_tools: list[dict[str, Any]]
    """One function for each action of the agent's tier, in the form that `tools=` takes."""
    _own: Facilities = field(repr=False)

    def llm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """Call the main model, or a declared `model`, with litellm's arguments and response."""
        stream, extras = options.pop("stream", False), options.pop("stream_options", None)
        call = self._submit(messages, model, options).result()
        return iter(_chunks(call, extras)) if stream else _response(call)

    async def allm(self, messages: Any, model: str | None = None, **options: Any) -> Any:
        """The async form of `llm`."""
        stream, extras = options.pop("stream", False), options.pop("stream_options", None)
        # A call that the class cancels is paid for all the same, so it goes on and is stored.
        call = await asyncio.shield(asyncio.wrap_future(self._submit(messages, model, options)))
        return _in_turn(_chunks(call, extras)) if stream else _response(call)

    @cached_property
    def endpoint(self) -> "Endpoint":
        """A local OpenAI-compatible server for this episode. Its calls are metered like `llm`'s."""
        from pitch2board.scaffolds.models.endpoint import endpoint_to  # slow to import

        return self._own.cleanup.enter_context(endpoint_to(self._own.gateway))

    @property
    def observation_format(self) -> ObservationFormat:
        """The run's `--observation`, to pass to `render`."""
        self._own.form_was_read = True
        return self._own.form

    @property
    def replaying(self) -> bool:
        """Whether a resume is running a past decision again, with its calls from the journal."""
        return self._own.gateway.replayed_step is not None

    @property
    def folder(self) -> Path:
        """A folder for this episode's files. It is empty whenever the class starts."""
        self._own.folder.mkdir(parents=True, exist_ok=True)
        return self._own.folder

    def _submit(self, messages: Any, model: str | None, options: dict[str, Any]) -> Future[Call]:
        try:
            answer = self._own.gateway.submit(messages, model, options)
        except Exception as error:
            self._own.refusals += 1
            if self._own.refusals > _REFUSALS_TO_HEED:
                raise Unheeded from error
            raise
        self._own.refusals = 0
        return answer


def _response(call: Call) -> Any:
    """Build the response from what is stored, so that a replay gives the class exactly the same."""
    assert call.exchange
    return load_litellm().ModelResponse(**copy.deepcopy(call.exchange.response))


def _chunks(call: Call, options: object) -> list[Any]:
    assert call.exchange
    chunks = chunks_of(copy.deepcopy(call.exchange.response), options)
    return [load_litellm().ModelResponseStream(**chunk) for chunk in chunks]


async def _in_turn(chunks: Iterable[Any]) -> AsyncIterator[Any]:
    for chunk in chunks:
        yield chunk
