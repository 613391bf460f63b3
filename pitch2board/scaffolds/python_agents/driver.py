"""Playing a Python class: a built-in policy, or a user's own agent."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitch2board.basics.errors import InputError, unknown
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.agent import Agent
from pitch2board.policies.builtin import PRIVILEGED, SCRIPTS, script_named
from pitch2board.referee.players import play_agent, play_script
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.python_agents.fingerprints import (
    Stamp,
    arguments_of,
    checkpoint_files,
    source_of,
    stamp_of,
)
from pitch2board.settings.spec import file_hash

Factory = Callable[[], Agent]


@dataclass(frozen=True)
class PythonDriver:
    factory: Factory
    stamps: tuple[Stamp, ...] = ()
    """The path, size and modification time of each checkpoint file when it was fingerprinted."""

    def check(self) -> None:
        try:
            inspect.signature(self.factory).bind()
        except TypeError as error:
            raise InputError(f"an agent is built with no arguments, but: {error}") from None

    def build(self) -> Agent:
        agent = self.factory()
        for stamp in self.stamps:
            if stamp_of(stamp[0]) != stamp:
                raise InputError(f"the checkpoint {stamp[0]} changed while it was being evaluated")
        return agent

    def play(self, referee: Referee) -> None:
        play_agent(self.build(), referee, lambda answer: hide_keys(repr(answer)))


@dataclass(frozen=True)
class ScriptDriver:
    name: str

    def check(self) -> None:
        """Do nothing: a built-in policy has no settings to check."""

    def play(self, referee: Referee) -> None:
        play_script(script_named(self.name, referee.rules, referee.agent_seed), referee)


def python_entrant(policy: str | Factory, label: str | None = None) -> Entrant:
    """Build the agent for a built-in policy or a user's Python class.

    `policy` is a built-in's name, `module:Class`, a class, or a `functools.partial` of a class.
    """
    if isinstance(policy, str) and ":" not in policy:
        name = policy.lower()
        if name not in SCRIPTS:
            raise unknown("policy", policy, [*SCRIPTS, "or module:Class"])
        card = AgentCard(
            label=label or name,
            kind="scripted",
            privileged=name in PRIVILEGED,
            identity={"policy": name},
        )
        return Entrant(card, ScriptDriver(name))
    agent_class, identity, driver = class_parts(policy)
    name = f"{agent_class.__module__}:{agent_class.__name__}".removeprefix("__main__:")
    name += f"({identity['arguments']})" if identity["arguments"] else ""
    card = AgentCard(
        label=label or getattr(agent_class, "label", None) or name,
        kind="python",
        model=getattr(agent_class, "model_name", None),
        scaffold=getattr(agent_class, "scaffold_name", None),
        identity=identity,
    )
    return Entrant(card, driver)


def class_parts(given: str | Factory) -> tuple[type, dict[str, Any], PythonDriver]:
    """Return the class, identity and builder that `module:Class`, a class or a partial gives."""
    factory = _imported(given) if isinstance(given, str) else given
    is_partial = isinstance(factory, functools.partial)
    agent_class = factory.func if isinstance(factory, functools.partial) else factory
    if not (inspect.isclass(agent_class) and callable(getattr(agent_class, "act", None))):
        raise InputError(f"{given!r:.80} is not a class with an act(observation) method")
    partial: Any = factory if is_partial else functools.partial(factory)
    stamps = tuple(map(stamp_of, checkpoint_files(partial)))
    identity = {
        "source": source_of(agent_class),
        "arguments": arguments_of(partial),
        "checkpoints": [file_hash(path) for path, _, _ in stamps],
    }
    return agent_class, identity, PythonDriver(factory, stamps)


def _imported(path: str) -> Any:
    module_name, _, class_name = path.rpartition(":")
    folder, file = Path.cwd(), Path(module_name)
    if file.is_absolute() or ".." in file.parts:  # such a path is no module's dotted name
        folder, module_name = file.resolve().parent, file.name
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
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
