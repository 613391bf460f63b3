"""Running one instance of a user's agent class, in a process where no other instance is running.

LLM frameworks keep their client in a global, so two instances in one process would swap models. The
game, its log and the model calls stay in the parent process; only the class's methods move out.
"""

import asyncio
import importlib
import inspect
import io
import os
import re
import threading
import traceback
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pitch2board.agents.classes import files
from pitch2board.agents.classes.forks import OwnProcess, ProcessEndedError
from pitch2board.agents.classes.loading import AgentCode, Loaded, is_among
from pitch2board.agents.errors import AgentError, SetupError, Unheeded
from pitch2board.agents.keys import hide_keys
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.game.actions import Action
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.replies import UnreadableError, read_answer
from pitch2board.inputs import InputError, stamp_of
from pitch2board.journal.dependencies import FileUses
from pitch2board.journal.manifest import VARIABLE
from pitch2board.workers import shared

# In the names of the errors that json, pydantic and the frameworks raise at a reply's wording.
_AT_A_REPLY = re.compile("Pars|Validation|JSONDecode|ModelBehavior|FinishReason|MaxTurns|Refusal")
_FAILURES = (Exception, SystemExit, Unheeded, asyncio.CancelledError)
_THREADS = 64  # for `asyncio.to_thread`, on which each call of `allm` waits
_IDLE_SECONDS = 5  # for which a process waits for its agent's next episode
_IN_THIS_PROCESS = threading.Lock()
_IDLE: dict[str, list[OwnProcess]] = defaultdict(list)  # by the token of the code that they hold


class ActResult(NamedTuple):
    """What a class's `act` returned, in a form that can be unpickled without the user's code."""

    action: Action | None = None
    reason: str = ""
    """Why no action could be read, if `action` is None."""
    text: str | None = None
    """The string that `act` returned, to match against the model's cut-off replies. It is empty if
    `act` returned None, and None if it returned another type."""
    quote: str = ""

    def read(self, model: type[Action]) -> Action:
        if self.action is None:
            raise UnreadableError(self.reason)
        return self.action

    def quoted(self) -> str:
        return hide_keys(self.quote)


class Instance(NamedTuple):
    """Stands for an instance of a user's class, which may be in another process."""

    call: Callable[[str, Any], Any]
    """Calls "start", "act" or "end" with one argument. An exception is returned, and not raised."""
    share: Callable[[Any], Any] = lambda thing: thing
    """Returns an object as the instance must hold it: itself, or a proxy if it is elsewhere."""

    def run(self, method: str, argument: object) -> Any:
        """Call a method of the user's class and return its result, raising what it raises."""
        return _unless_error(self.call(method, argument))


def _unless_error(result: Any) -> Any:
    if isinstance(result, Exception):
        raise result
    return result


@contextmanager
def instance_of(code: AgentCode, referee: Referee, calls_models: bool) -> Iterator[Instance]:
    """Load a user's class for one episode, in this process if that is safe, or else in another.

    Raises `InputError` if the code cannot be loaded.
    """
    settings = code, referee.file_uses, referee.transcripts.absolute(), referee.edition.action
    with ExitStack() as stack:
        if code.is_built_in:  # it keeps nothing outside its instances
            yield Instance(stack.enter_context(closing(_Guest(*settings))).call)
            return
        # Classes from the caller's own program already share it, and may need its set-up.
        is_callers = code.loaded and not isinstance(code.source, str)
        may_stay = code.is_alone or (is_callers and not calls_models)
        here = may_stay and _IN_THIS_PROCESS.acquire(blocking=False)
        if not here:
            call = stack.enter_context(_process_for(code, calls_models)).call
            opened = call(_open, *settings)
            if here := bool(isinstance(opened, Exception) and is_callers):
                _wait_for_this_process(code, referee)
        if here:
            stack.callback(_IN_THIS_PROCESS.release)
            call, opened = _call_here, _call_here(_open, *settings)
        changed = ", ".join(_unless_error(opened))
        stack.callback(call, _close)
        if changed:
            referee.budget.warn(
                f"Play changes {changed}, which each episode gets afresh, so that no score "
                "depends on their order. To keep a cache or a log, name it in the class's `caches`."
            )
        run = partial(call, _on_present_guest)
        yield Instance(run) if here else Instance(run, shared)


def _wait_for_this_process(code: AgentCode, referee: Referee) -> None:
    """Wait until this process is free for an agent class that cannot be copied to another one."""
    cause = f"{code.name} cannot be copied to another process"
    remedy = "define it in a module, and make its clients in `start`"
    if referee.spec.seats:
        raise SetupError(f"{cause}, so it cannot share an arena with a class; {remedy}")
    referee.budget.warn(f"{cause}, so its episodes take turns. To play them at once, {remedy}.")
    _IN_THIS_PROCESS.acquire()


def _call_here(function: Callable[..., Any], *arguments: Any) -> Any:
    return _agents_thread(os.getpid()).submit(function, *arguments).result()


@cache
def _agents_thread(process: int) -> ThreadPoolExecutor:
    """Return the single thread for users' classes. DSPy lets only one thread configure it."""
    return ThreadPoolExecutor(1)


@contextmanager
def _process_for(code: AgentCode, calls_models: bool) -> Iterator[OwnProcess]:
    idle = _IDLE[code.token]

    def retire() -> None:
        with suppress(ValueError):  # another episode has taken it
            idle.remove(process)
            process.close()

    try:
        try:
            process = idle.pop()
        except IndexError:
            process = OwnProcess(f"{__name__}:_preload_litellm" if calls_models else __name__)
        with ExitStack() as unless_reused:
            unless_reused.callback(process.close)
            yield process
            unless_reused.pop_all()
    except ProcessEndedError:
        raise AgentError("the agent's process crashed, or was killed") from None
    idle.append(process)
    (timer := threading.Timer(_IDLE_SECONDS, retire)).daemon = True
    timer.start()


# The rest runs where the instance is.


def _preload_litellm() -> None:
    """Import litellm and build one response, since its types are compiled on their first use."""
    importlib.import_module("pitch2board.agents.classes.context")
    called = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
    choice = {"message": {"content": "", "tool_calls": [called]}}
    counts = {"prompt_tokens": 0, "prompt_tokens_details": {}, "completion_tokens_details": {}}
    load_litellm().ModelResponse(choices=[choice], usage=counts).model_dump()


class _Guest:
    """The instance of a user's agent class that this process is running, and the files it used."""

    present: "_Guest"
    copy: tuple[str, Loaded] | None = None

    def __init__(
        self, code: AgentCode, record: FileUses | None, transcripts: Path, model: type[Action]
    ) -> None:
        self._code, self._record, self._transcripts, self._model = code, record, transcripts, model
        if not code.loaded and (_Guest.copy is None or _Guest.copy[0] != code.token):
            _Guest.copy = code.token, code.load_copy()
        loaded = code.loaded or (_Guest.copy and _Guest.copy[1])
        assert loaded
        self.loaded, self._cleanup = loaded, ExitStack()
        self._agent: Any = None
        # Checkpoints are in the fingerprint, and are checked as each instance is built.
        self._seen = {(path, is_write) for path in code.stamps for is_write in (False, True)}
        self._unrecorded: list[tuple[str, str | None]] = [
            (name, x) for name, x in code.depends_on.items() if not name.startswith(VARIABLE)
        ]
        self._loop = self._cleanup.enter_context(closing(asyncio.Runner(loop_factory=_new_loop)))
        if not code.is_built_in:
            while loaded.variables.cached:  # so that their files are opened where we can see
                loaded.variables.cached.pop().cache_clear()
            self._cleanup.callback(loaded.variables.note_changes)
            self._cleanup.enter_context(files.watching(self._note, loaded.variables.codes))

    def _note(self, path: Path, is_write: bool) -> None:
        if (path, is_write) not in self._seen:
            self._seen.add((path, is_write))
            if not is_among(path, (*self._code.caches, str(self._transcripts)), self._code.home):
                content = None if is_write else files.content_of(path)
                self._unrecorded.append((files.name_of(path, self._code.home), content))

    def call(self, method: str, argument: object) -> ActResult | Exception:
        try:
            own = self._begin if method == "start" else getattr(self._agent, method, None)
            answer = own and self._run(own, argument)
        except _FAILURES as error:
            return _portable(error)
        if method != "act":
            return ActResult()
        text = str.__str__(answer) if isinstance(answer, str) else "" if answer is None else None
        try:
            return ActResult(read_answer(answer, self._model), text=text, quote=repr(text))
        except UnreadableError as error:
            return ActResult(None, str(error), text, repr(answer))

    def close(self) -> None:
        """End the instance and flush its open files, as this process may live on or be killed."""
        self._cleanup.close()
        own = getattr(self._agent, "__dict__", {}).values()
        for value in (*own, *(each.get() for each in self.loaded.variables.by_name.values())):
            if isinstance(value, io.IOBase):
                with suppress(OSError, ValueError):
                    value.flush()

    def _begin(self, context: object) -> Any:
        self._agent = self.loaded.factory()
        for path, stamp in self._code.stamps.items():
            if stamp_of(path)[:2] != stamp:
                raise InputError(f"the checkpoint {path} changed while it was being evaluated")
        return self._agent.start(context) if hasattr(self._agent, "start") else None

    def _run(self, method: Callable[[Any], Any], argument: object) -> Any:
        """Call a sync or async method. Raises `SetupError` if it used an edited or shared file."""
        try:
            result = method(argument)
            return self._loop.run(_awaited(result)) if inspect.isawaitable(result) else result
        finally:
            if self._unrecorded and self._record:
                uses, self._unrecorded = self._unrecorded, []
                try:
                    self._record.add(self._transcripts.name, uses)
                except InputError as error:
                    raise SetupError(str(error)) from None


def _new_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS, files.AGENTS_THREAD))
    return loop


async def _awaited(result: Any) -> Any:
    return await result


def _let_loopback_bypass_proxies() -> None:
    """Add 127.0.0.1 to `NO_PROXY`, so that calls to our local model server skip any HTTP proxy."""
    proxies = urllib.request.getproxies_environment()
    if proxies.keys() - {"no"} and "127.0.0.1" not in (others := proxies.get("no", "")).split(","):
        listed = others if others == "*" else f"{others},127.0.0.1".lstrip(",")
        os.environ.update(NO_PROXY=listed, no_proxy=listed)


def _open(*settings: Any) -> list[str] | Exception:
    """Load the user's class, reset globals that past episodes changed, and return their names."""
    try:
        _let_loopback_bypass_proxies()
        _Guest.present = _Guest(*settings)
        return _Guest.present.loaded.variables.reset()
    except _FAILURES as error:
        return _portable(error)


def _on_present_guest(method: str, argument: object) -> ActResult | Exception:
    return _Guest.present.call(method, argument)


def _close() -> None:
    _Guest.present.close()
    del _Guest.present


def _portable(error: BaseException) -> Exception:
    """Return one of pitch2board's exceptions as it is, and any other as an `AgentError`."""
    error = error.__cause__ or error if isinstance(error, Unheeded) else error
    if isinstance(error, Exception) and type(error).__module__.startswith("pitch2board."):
        return error
    told = AgentError(hide_keys("".join(traceback.format_exception(error))))
    told.summary = hide_keys(f"{type(error).__name__}: {error}")[:300]
    links = [error, error.__cause__, error.__context__]
    told.is_from_parsing = any(_AT_A_REPLY.search(type(link).__name__) for link in links)
    return told
