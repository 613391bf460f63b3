"""Running one instance of a user's class, in a process where no other instance is at work.

Frameworks keep their client in a global, so two instances in one process would swap models. The
game, the journal and the calls stay with the referee, and only `start` and `act` go elsewhere.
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
from pitch2board.agents.classes.fingerprints import stamp_of
from pitch2board.agents.classes.forks import OwnProcess, ProcessEndedError
from pitch2board.agents.classes.loading import AgentCode, Loaded, is_among
from pitch2board.agents.errors import AgentError, SetupError, Unheeded
from pitch2board.agents.keys import hide_keys
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.replies import UnreadableError, read_answer
from pitch2board.inputs import InputError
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


class MethodResult(NamedTuple):
    """What one method of a class gave, in a form that needs none of the user's code to read."""

    action: Action | None = None
    reason: str = ""
    """Why `action` is None: what made the answer unreadable, or `Type: message` of `error`."""
    text: str | None = None
    """The string that `act` returned, to match against the model's cut-off replies. It is empty if
    `act` returned None, and None if it returned another type."""
    quote: str = ""
    error: Exception | None = None
    is_at_a_reply: bool = False
    """Whether `error` is of a kind that comes from parsing a model's reply."""

    def read(self, model: type[Action]) -> Action:
        if self.action is None:
            raise UnreadableError(self.reason)
        return self.action


class Instance(NamedTuple):
    run: Callable[..., MethodResult]
    share: Callable[[Any], Any] = lambda thing: thing
    """Returns an object as the instance must hold it: itself, or a proxy if it is elsewhere."""

    def start(self, context: object) -> MethodResult:
        """Build the instance, and call its `start` if it has one."""
        return self.run(_Guest.start, context)

    def act(self, observation: Observation, model: type[Action]) -> MethodResult:
        return self.run(_Guest.act, observation, model)


@contextmanager
def instance_of(code: AgentCode, referee: Referee, calls_models: bool) -> Iterator[Instance]:
    """Find a process for one instance. Raises `InputError` if the code cannot be loaded there."""
    settings = code, referee.file_uses, referee.transcripts.absolute()
    with ExitStack() as stack:
        if code.is_built_in:  # it keeps nothing outside its instances
            guest = stack.enter_context(closing(_Guest(*settings)))
            yield Instance(lambda method, *arguments: method(guest, *arguments))
            return
        # Classes from the caller's own program already share it, and may need its set-up.
        is_callers = code.loaded and not isinstance(code.source, str)
        may_stay = code.is_alone or (is_callers and not calls_models)
        here = may_stay and _IN_THIS_PROCESS.acquire(blocking=False)
        if not here:
            call = stack.enter_context(_process_for(code, calls_models)).call
            opened = call(_open, *settings)
            if here := bool(opened.error and is_callers):
                _wait_for_this_process(code, referee)
        if here:
            stack.callback(_IN_THIS_PROCESS.release)
            call, opened = _call_here, _call_here(_open, *settings)
        if opened.error:
            raise opened.error
        stack.callback(call, _close)
        if opened.reason:
            referee.budget.warn(
                f"Play changes {opened.reason}, which each episode gets afresh, so that no score "
                "depends on their order. To keep a cache or a log, name it in the class's `caches`."
            )
        run = partial(call, _on_present_guest)
        yield Instance(run) if here else Instance(run, shared)


def _wait_for_this_process(code: AgentCode, referee: Referee) -> None:
    """Take turns in this process, for a class that only exists here."""
    cause = f"{code.name} cannot be copied to another process"
    remedy = "define it in a module, and make its clients in `start`"
    if referee.spec.seats:
        raise SetupError(f"{cause}, so it cannot share an arena with a class; {remedy}")
    referee.budget.warn(f"{cause}, so its episodes take turns. To play them at once, {remedy}.")
    _IN_THIS_PROCESS.acquire()


def _call_here(function: Callable[..., MethodResult], *arguments: Any) -> MethodResult:
    return _agents_thread(os.getpid()).submit(function, *arguments).result()


@cache
def _agents_thread(process: int) -> ThreadPoolExecutor:
    """One thread for every episode, since DSPy lets only one thread change its settings."""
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
            process = OwnProcess(f"{__name__}:{'_preload_all' if calls_models else '_preload'}")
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


def _preload() -> None:
    """Do nothing: importing this module has loaded the game."""


def _preload_all() -> None:
    """Also build a response, as litellm's types are compiled on their first use."""
    importlib.import_module("pitch2board.agents.classes.context")
    called = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
    choice = {"message": {"content": "", "tool_calls": [called]}}
    counts = {"prompt_tokens": 0, "prompt_tokens_details": {}, "completion_tokens_details": {}}
    load_litellm().ModelResponse(choices=[choice], usage=counts).model_dump()


class _Guest:
    """The one instance that this process is running, and the files that it has used."""

    present: "_Guest"
    copy: tuple[str, Loaded] | None = None

    def __init__(self, code: AgentCode, record: FileUses | None, transcripts: Path) -> None:
        self._code, self._record, self._transcripts = code, record, transcripts
        if not code.loaded and (_Guest.copy is None or _Guest.copy[0] != code.token):
            _Guest.copy = code.token, code.load_copy()
        loaded = code.loaded or (_Guest.copy and _Guest.copy[1])
        assert loaded
        self.loaded, self._cleanup = loaded, ExitStack()
        self._agent: Any = None
        # Checkpoints are in the fingerprint, and are checked as each instance is built.
        self._seen = {(stamp[0], is_write) for stamp in code.stamps for is_write in (False, True)}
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

    def start(self, context: object) -> MethodResult:
        try:
            self._run(self._begin, context)
        except _FAILURES as error:
            return _failed(error)
        return MethodResult()

    def act(self, observation: Observation, model: type[Action]) -> MethodResult:
        try:
            answer = self._run(self._agent.act, observation)
        except _FAILURES as error:
            return _failed(error)
        text = str.__str__(answer) if isinstance(answer, str) else "" if answer is None else None
        try:
            return MethodResult(read_answer(answer, model), text=text, quote=repr(text))
        except UnreadableError as error:
            return MethodResult(None, str(error), text, repr(answer))

    def close(self) -> None:
        """End the instance, and write out its logs, as this process may live on or be killed."""
        self._cleanup.close()
        own = getattr(self._agent, "__dict__", {}).values()
        for value in (*own, *(each.get() for each in self.loaded.variables.by_name.values())):
            if isinstance(value, io.IOBase):
                with suppress(OSError, ValueError):
                    value.flush()

    def _begin(self, context: object) -> Any:
        self._agent = self.loaded.factory()
        for stamp in self._code.stamps:
            if stamp_of(stamp[0]) != stamp:
                raise InputError(f"the checkpoint {stamp[0]} changed while it was being evaluated")
        return self._agent.start(context) if hasattr(self._agent, "start") else None

    def _run(self, method: Callable[[Any], Any], argument: object) -> Any:
        """Call a method. A file that it should not have used outweighs its answer and its error."""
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
    """Keep a framework's calls to the endpoint from going to `HTTP_PROXY`."""
    proxies = urllib.request.getproxies_environment()
    if proxies.keys() - {"no"} and "127.0.0.1" not in (others := proxies.get("no", "")).split(","):
        listed = others if others == "*" else f"{others},127.0.0.1".lstrip(",")
        os.environ.update(NO_PROXY=listed, no_proxy=listed)


def _open(code: AgentCode, record: FileUses | None, transcripts: Path) -> MethodResult:
    """Load the class in this process, and restore any globals that earlier episodes changed.

    The outcome's `reason` lists the names of those globals.
    """
    try:
        _let_loopback_bypass_proxies()
        _Guest.present = _Guest(code, record, transcripts)
        return MethodResult(reason=", ".join(_Guest.present.loaded.variables.reset()))
    except _FAILURES as error:
        return _failed(error)


def _on_present_guest(method: Callable[..., MethodResult], *arguments: Any) -> MethodResult:
    return method(_Guest.present, *arguments)


def _close() -> MethodResult:
    _Guest.present.close()
    del _Guest.present
    return MethodResult()


def _failed(error: BaseException) -> MethodResult:
    """Describe an exception. One of our own keeps its type, and any other becomes its traceback."""
    error = error.__cause__ or error if isinstance(error, Unheeded) else error
    told = hide_keys("".join(traceback.format_exception(error)))
    links = [error, error.__cause__, error.__context__]
    is_ours = isinstance(error, Exception) and type(error).__module__.startswith("pitch2board.")
    return MethodResult(
        reason=hide_keys(f"{type(error).__name__}: {error}")[:300],
        error=error if isinstance(error, Exception) and is_ours else AgentError(told),
        is_at_a_reply=any(_AT_A_REPLY.search(type(link).__name__) for link in links),
    )
