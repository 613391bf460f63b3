"""Playing a Python class: a built-in policy, or a user's own agent."""

import functools
import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from pitch2board.game.actions import Action
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.agent import Agent, Context, PastDecision
from pitch2board.policies.builtin import BUILT_IN, Oracle
from pitch2board.referee.referee import TRIES, Referee
from pitch2board.referee.scorer import action_of
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.settings.errors import InputError, unknown
from pitch2board.settings.spec import fingerprint
from pitch2board.text.briefing import briefing
from pitch2board.text.replies import UnreadableError, read_answer

Factory = Callable[[], Agent]


@dataclass(frozen=True)
class PythonDriver:
    factory: Factory
    stamps: tuple[tuple[Path, int, int], ...] = ()
    """Each checkpoint file's size and time when it was fingerprinted."""

    def check(self) -> None:
        try:
            inspect.signature(self.factory).bind()
        except TypeError as error:
            raise InputError(f"an agent is built with no arguments, but: {error}") from None

    def play(self, referee: Referee) -> None:
        agent = self.factory()
        for stamp in self.stamps:
            if _stamp(stamp[0]) != stamp:
                raise InputError(f"the checkpoint {stamp[0]} changed while it was being evaluated")
        if hasattr(agent, "start"):
            history = tuple(PastDecision(d.step, action_of(d), d.result) for d in referee.decisions)
            text = briefing(referee.spec, referee.rules)
            agent.start(Context(text, referee.rules, referee.agent_seed, history))
        _play(agent, referee)


class OracleDriver:
    def check(self) -> None:
        """It has no settings that could be wrong."""

    def play(self, referee: Referee) -> None:
        _play(Oracle(referee.privileged_episode), referee)


def _play(agent: Agent, referee: Referee) -> None:
    while not referee.done:
        referee.supervisor.checkpoint(paid=False)
        referee.submit(_ask(agent, referee))


def _ask(agent: Agent, referee: Referee) -> Action | None:
    observation = referee.observation
    while referee.misreadings < TRIES:
        answer = agent.act(observation)
        try:
            return read_answer(answer)
        except UnreadableError as error:
            reason = f"That was not an action ({error}). Answer once more."
            referee.misread(str(error), hide_keys(repr(answer)))
            observation = observation.model_copy(update={"last_action_result": reason})
    return None


def python_entrant(policy: str | Factory, label: str | None = None) -> Entrant:
    """A built-in's name, `module:Class`, a class, or a `functools.partial` of one."""
    if isinstance(policy, str) and ":" not in policy:
        name = policy.lower()
        if name not in (*BUILT_IN, "oracle"):
            raise unknown("policy", policy, [*BUILT_IN, "oracle", "or module:Class"])
        sees_all = name == "oracle"
        card = AgentCard(
            label=label or name, kind="scripted", privileged=sees_all, identity={"policy": name}
        )
        return Entrant(card, OracleDriver() if sees_all else PythonDriver(BUILT_IN[name]))
    factory = _imported(policy) if isinstance(policy, str) else policy
    partial = factory if isinstance(factory, functools.partial) else functools.partial(factory)
    agent_class: Any = partial.func
    if not (inspect.isclass(agent_class) and callable(getattr(agent_class, "act", None))):
        raise InputError(f"{policy!r:.80} is not a class with an act(observation) method")
    stamps = tuple(map(_stamp, _checkpoint_files(partial)))
    card = AgentCard(
        label=label or getattr(agent_class, "label", None) or _default_label(partial),
        kind="python",
        model=getattr(agent_class, "model_name", None),
        scaffold=getattr(agent_class, "scaffold_name", None),
        identity={
            "source": fingerprint([_source(base) for base in agent_class.__mro__[:-1]]),
            "arguments": _arguments(partial),
            "checkpoints": [_file_hash(path) for path, _, _ in stamps],
        },
    )
    return Entrant(card, PythonDriver(factory, stamps))


def _imported(path: str) -> Any:
    module_name, _, class_name = path.rpartition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name.removesuffix(".py").replace("/", "."))
    except Exception as error:
        raise InputError(
            f"cannot import {module_name!r}: {type(error).__name__}: {error}"
        ) from error
    if not hasattr(module, class_name):
        classes = [name for name, value in vars(module).items() if hasattr(value, "act")]
        raise unknown(f"class in {module_name}", class_name, classes)
    return getattr(module, class_name)


def _default_label(partial: "functools.partial[Any]") -> str:
    name = f"{partial.func.__module__}:{partial.func.__name__}".removeprefix("__main__:")
    arguments = _arguments(partial)
    return f"{name}({arguments})" if arguments else name


def _arguments(partial: "functools.partial[Any]") -> str:
    named = (f"{key}={_stable(value)}" for key, value in sorted(partial.keywords.items()))
    return ", ".join([*map(_stable, partial.args), *named])


def _stable(value: object) -> str:
    text = repr(str(value) if isinstance(value, Path) else value)
    if " at 0x" in text or "..." in text:
        raise InputError(
            f"the agent's argument {text:.60} cannot be recorded; pass plain values or a Path"
        )
    return text


def _source(agent_class: type) -> str:
    """The whole module, since helpers shape play too; in a script or notebook, the class's code."""
    if agent_class.__module__.partition(".")[0] in {"pitch2board", *sys.stdlib_module_names}:
        return agent_class.__qualname__
    file = getattr(sys.modules.get(agent_class.__module__), "__file__", None)
    if file and agent_class.__module__ != "__main__":
        return agent_class.__qualname__ + Path(file).read_text("utf-8", errors="replace")
    members = sorted(vars(agent_class).items())
    plain = [(k, v) for k, v in members if isinstance(v, int | float | str) and k[:2] != "__"]
    code = [(k, _code(v.__code__), v.__defaults__) for k, v in members if inspect.isfunction(v)]
    return repr((plain, code))


def _code(code: CodeType) -> object:
    constants = [
        _code(c) if isinstance(c, CodeType) else sorted(map(repr, c)) if type(c) is frozenset else c
        for c in code.co_consts
    ]
    return code.co_code, code.co_names, constants


def _checkpoint_files(partial: "functools.partial[Any]") -> list[Path]:
    """Those in the class's `checkpoints`, and any `Path` among its arguments."""
    declared = getattr(partial.func, "checkpoints", ())
    paths = [declared] if isinstance(declared, str | Path) else list(declared or ())
    paths += [v for v in (*partial.args, *partial.keywords.values()) if isinstance(v, Path)]
    if declared is None and not paths:
        raise InputError(
            f"{partial.func.__name__} must name the files of its weights in `checkpoints`, so that "
            "a retrained policy is not given old scores; if it has none, set `checkpoints = ()`"
        )
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"the agent's checkpoint {path} does not exist")
        files += sorted(p.absolute() for p in (path, *path.rglob("*")) if p.is_file())
    return files


def _stamp(path: Path) -> tuple[Path, int, int]:
    return path, path.stat().st_size, path.stat().st_mtime_ns


def _file_hash(path: Path) -> str:
    with path.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()[:16]
