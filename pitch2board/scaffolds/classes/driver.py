"""The driver for an agent that consists of a scaffold's class and its models."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pitch2board.basics.errors import InputError
from pitch2board.basics.lists import items_of
from pitch2board.basics.vocabulary import ObservationFormat
from pitch2board.game.editions import Edition, edition_of
from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Decision
from pitch2board.journal.usage import Usage
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.classes import tools
from pitch2board.scaffolds.classes.playing import play_class
from pitch2board.scaffolds.definition import load_scaffold
from pitch2board.scaffolds.mcp.shapes import action_functions
from pitch2board.scaffolds.models.catalogue import count_tokens
from pitch2board.scaffolds.models.gateway import CALLS_A_DECISION, Gateway, Models
from pitch2board.scaffolds.models.loop import ModelLoop
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.scaffolds.python_agents.loading import AgentCode
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec, fingerprint

_CLASS_PATH = re.compile(r"([^=]+=)?[^=]+:\w+")
_MOST_CALLS = 10_000


def names_a_class(given: object) -> bool:
    """Return whether a value of `--scaffold` is a class or a path to one, and not a TOML file."""
    return not isinstance(given, str | Path) or (
        str(given).rpartition("=")[2].strip().lower() == "tools"
        or bool(_CLASS_PATH.fullmatch(str(given)))
    )


@dataclass(frozen=True)
class ClassScaffold:
    name: str
    identity: dict[str, Any]
    models: tuple[str, ...]
    """The names of the other `[models.NAME]` tables that the class uses."""
    max_calls: int
    code: AgentCode

    @classmethod
    def of(cls, given: Any, edition: Edition) -> Self:
        """Build the scaffold for `tools`, `module:Class`, a class, or a (name, class) pair."""
        name = None
        if isinstance(given, tuple):
            name, given = given
        elif isinstance(given, str) and "=" in given:
            name, _, given = map(str.strip, given.partition("="))
        is_ours = isinstance(given, str) and given.lower() == "tools"
        code = AgentCode.of(tools.Tools if is_ours else given)
        kind, identity = code.agent_class, dict(code.identity)
        if is_ours:
            identity["source"] = fingerprint(tools.HOW_TO_ANSWER)
        arguments = f"({identity['arguments']})" if identity["arguments"] else ""
        usual = getattr(kind, "scaffold_name", None) or getattr(kind, "label", kind.__name__)
        limit = getattr(kind, "max_calls", CALLS_A_DECISION)
        if type(limit) is not int or not 1 <= limit <= _MOST_CALLS:
            raise InputError(f"max_calls must be from 1 to {_MOST_CALLS:,}, not {limit!r:.40}")
        identity |= {
            "scaffold": "class",
            "prompts": fingerprint(edition.briefing),
            "max_calls": limit,
        }
        models = tuple(dict.fromkeys(map(str, items_of(getattr(kind, "models", ())))))
        return cls(name or f"{usual}{arguments}", identity, models, limit, code)


@dataclass(frozen=True)
class ClassDriver:
    scaffold: ClassScaffold
    models: Models
    observation_format: ObservationFormat
    overshoot = "the calls that it has in flight"

    @property
    def provider(self) -> Provider:
        return self.models.main

    @property
    def unpriced(self) -> list[str]:
        return self.models.unpriced

    @property
    def is_foreseeable(self) -> bool:
        return self.scaffold.code.is_built_in

    def check(self) -> None:
        self.scaffold.code.check()
        self.models.check()

    def play(self, referee: Referee) -> None:
        gateway = Gateway(self.models, referee, self.scaffold.max_calls)
        play_class(self.scaffold.code, gateway, referee, self.observation_format)

    def rehearse(
        self, spec: EpisodeSpec, rules: Rules, turns: list[tuple[Observation, Decision]]
    ) -> list[Usage]:
        """Estimate the calls of `tools`. For a user's class, they only scale its measured ones."""
        stateless = load_scaffold("stateless", edition := edition_of(rules))
        calls = ModelLoop(self.provider, stateless, self.observation_format).rehearse(
            spec, rules, turns
        )
        functions = count_tokens([{"content": json.dumps(action_functions(edition.action, spec))}])
        for call in calls:
            call.input_tokens += functions
            call.cached_tokens += functions
        return calls
