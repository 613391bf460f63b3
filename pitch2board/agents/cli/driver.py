"""The driver for an agent that consists of an agent CLI and a model."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pitch2board.agents.classes.files import content_of, files_behind, name_of
from pitch2board.agents.classes.loading import is_among
from pitch2board.agents.cli.launcher import Launcher, Transcript
from pitch2board.agents.cli.meters import MeterName
from pitch2board.agents.cli.program import CERTIFICATES, Program, is_older, version_of
from pitch2board.agents.cli.sandbox import Sandbox, walk, why_unavailable
from pitch2board.agents.driver import PaidDriver, Turns
from pitch2board.agents.errors import SetupError
from pitch2board.agents.keys import as_meant
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.params import Thinking
from pitch2board.agents.scaffolds import Scaffold
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import briefing, fill, render
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Launch
from pitch2board.journal.manifest import REQUEST, AgentCard, Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec, fingerprint
from pitch2board.vocabulary import ObservationFormat

# An upper bound, in bytes, on an observation at the Manager tier.
_LONGEST_OBSERVATION = {ObservationFormat.TEXT: 19_000, ObservationFormat.JSON: 60_000}
_ENDPOINT_NAMES = ("endpoint", "endpoint_key")
_LAUNCH_NAMES = ("prompt", "session", "budget", "home", "here", "url", "token", *_ENDPOINT_NAMES)
_TOOL_TIMEOUT_SECONDS = 7 * 24 * 3600  # in an arena, `act` waits for the slowest seat
_OWN_PROMPT_TOKENS = 3000  # a CLI's system prompt and the tools: from 1,000 to 8,000
_COMPACTS_AT = 0.9  # of the context window


@dataclass(frozen=True)
class CliDriver(PaidDriver):
    scaffold: Scaffold
    program: Program
    version: str | None = None
    """The CLI's installed version at the time when the agent was fingerprinted."""
    depends_on: dict[str, str] = field(default_factory=dict)
    """The hash that each of the CLI's own files had then, by its path from the CLI's folder."""

    @property
    def uses_endpoint(self) -> bool:
        """Whether the CLI calls its model through our local endpoint, which meters the calls."""
        return self.program.uses(*_ENDPOINT_NAMES)

    @property
    def overshoot(self) -> str:
        if self.uses_endpoint:
            return super().overshoot
        if self.program.usage is MeterName.PLAIN:
            return "whatever it spends before it prints its usage"
        return "the calls of a fifth of a second, and one that is cut off"

    @property
    def unpriced(self) -> list[str]:
        if self.uses_endpoint:
            return super().unpriced
        return [] if self.provider.is_priced else [self.provider.model]

    @property
    def is_foreseeable(self) -> bool:
        return self.scaffold.is_shipped

    @property
    def calls_a_decision(self) -> int:
        return 1 if self.program.continuity else 3  # to observe, to act, and to stop

    @property
    def is_sandboxed(self) -> bool:
        return self.program.sandbox and not self.scaffold.is_shipped

    def filling_in(self, card: AgentCard, earlier: Mapping[str, AgentCard]) -> "CliDriver":
        """Record the CLI's version and file hashes in its manifest entry, `card`.

        Returns a driver that refuses to launch the CLI if any of those changes.
        """
        here, program = self.scaffold.folder, self.program
        hashed = program.source_files(here)
        folders, listed = ([], []) if self.scaffold.is_shipped else self._own_places()
        near = (x for x, is_secret in walk([*folders, *listed]) if not is_secret and x.is_file())
        named = [*program.scripts(here), *hashed, *filter(Path.is_file, listed)]
        found = [
            x for x in files_behind(named, near) if not is_among(x, tuple(program.caches), here)
        ]
        own = {name_of(path, here): content_of(path) for path in sorted(found)}
        card.depends_on = {x: own[x] for x in own if here / x not in hashed}
        card.identity["cli_version"] = version = self.installed_version()
        card.unsandboxed = not (program.sandbox or self.scaffold.is_shipped)
        if program.uses("request", "tool_timeout"):  # whose lines the identity leaves out
            card.depends_on[REQUEST] = fingerprint(program.env, program.files)
            stored, effort = earlier.get(card.label), self.provider.params.get("reasoning_effort")
            # Version 3 left the request to the CLI. Such an agent plays on as it was, unless the
            # CLI ignored the effort in its label, as it did where that means a budget or none.
            if effort and program.passes_on("thinking") and not self.provider.thinking.effort:
                card.identity["thinking"] = self.provider.thinking.thinking_budget or 0
            elif stored and not stored.differences_from(card) and REQUEST not in stored.depends_on:
                program = program.without("request")
                del card.depends_on[REQUEST]
        return replace(self, program=program, version=version, depends_on=own)

    def installed_version(self) -> str | None:
        """Return the CLI's version, or None if it is not installed or its version is unchecked."""
        if not (self.program.tested_version and shutil.which(self._executable)):
            return None
        if self.is_sandboxed and why_unavailable():
            return None  # `check` says why
        try:
            return version_of(self._executable, self.sandbox())
        except InputError as error:
            raise InputError(f"{error}{self._remedy}") from None

    def unrecorded_costs(self, transcripts: Path, launches: list[Launch]) -> list[float | None]:
        lost = Transcript.unrecorded(transcripts, launches, self)
        return [] if self.uses_endpoint else [transcript.cost() for transcript in lost]

    def check(self) -> None:
        name, program, model = self.scaffold.name, self.program, self.provider.model
        if os.name != "posix":
            raise InputError(f"the scaffold {name} needs Linux or macOS; on Windows, use WSL")
        if not shutil.which(self._executable):
            raise InputError(f"{name} needs {self._executable}, which is not found{self._remedy}")
        version, tested = self.version, program.tested_version
        if version and tested and is_older(version, tested):
            raise InputError(f"{name} is {version}, and must be {tested} or later{self._remedy}")
        if (program.longest_result or 10**9) < _LONGEST_OBSERVATION[self.observation_format]:
            raise InputError(f"{name} would cut {self.observation_format} observations; use text")
        if self.uses_endpoint:
            self._check_endpoint()
        elif program.models:
            raise InputError(
                f"{name} declares models, which it can call only at {{{{ endpoint }}}}"
            )
        elif others := sorted(self.provider.params.keys() - self._params_taken()):
            raise InputError(
                f"{name} cannot pass {others[0]} on to {model}, so give the CLI a separate "
                "[models.NAME] table without it"
            )
        if self.is_sandboxed and (cause := why_unavailable()):
            raise InputError(
                f"{name} runs in a sandbox, but {cause}; to run it with none, and have its score "
                "marked, put sandbox = false under [cli]"
            )
        values = self.model_values() | dict.fromkeys(_LAUNCH_NAMES, "x")
        try:
            for resuming in (False, True):
                program.arguments(resuming, values)
            program.environment(values)
        except InputError as error:
            raise InputError(f"in {name}, {error}; the names are {', '.join(values)}") from None
        if refusal := next(filter(None, (fill(text, **values) for text in program.refusals)), ""):
            raise InputError(f"{name} cannot use {model} as it is set up: {refusal}")

    def _params_taken(self) -> set[str]:
        takes_effort = self.program.uses("effort") or self.program.passes_on("effort")
        limits = ("max_tokens", "max_completion_tokens") * self.program.passes_on("max_tokens")
        # The bundled CLIs can state a budget only in Anthropic's wire format.
        can_state = self.provider.listing.provider == "anthropic" or not self.program.providers
        takes_budget = (
            self.provider.has_budget and can_state and self.program.passes_on("thinking_budget")
        )
        return {*limits, *["reasoning_effort"] * takes_effort, *["thinking"] * takes_budget}

    def _own_places(self) -> tuple[list[Path], list[Path]]:
        """Return the folders of the CLI's TOML file and scripts, and the paths that file lists."""
        here, program = self.scaffold.folder, self.program
        listed = [(here / Path(path).expanduser()).resolve() for path in program.paths]
        if lost := [path for path in listed if not path.exists()]:
            raise InputError(f"{self.scaffold.name} lists the path {lost[0]}, which does not exist")
        return list(dict.fromkeys([here, *(x.parent for x in program.scripts(here))])), listed

    def sandbox(self, run: Path | None = None, urls: Sequence[str] = ()) -> Sandbox | None:
        if not self.is_sandboxed:
            return None
        folders, listed = self._own_places()
        listed += [Path(os.environ[name]) for name in CERTIFICATES if os.environ.get(name)]
        # A CLI that calls its provider itself needs the machine's network.
        has_access = self.program.uses("key", "api_base") or self.program.pass_env
        is_direct = has_access and not self.uses_endpoint
        ports = None if is_direct else [urlsplit(url).port or 80 for url in urls]
        return Sandbox(folders, listed, [self._executable], run, ports)

    def _check_endpoint(self) -> None:
        super().check()
        keys = {provider.access().get("api_key") for provider in self.models.providers} - {""}
        passed = [x for x in self.program.pass_env if as_meant(os.environ.get(x, "")) in keys]
        if passed or self.program.uses("key"):
            raise InputError(
                f"{self.scaffold.name} uses {{{{ endpoint }}}}, so it is not given the real key; "
                f"put {{{{ endpoint_key }}}} in place of {passed[0] if passed else '{{ key }}'}"
            )

    def play(self, referee: Referee) -> None:
        Launcher(self, referee).play()

    def check_unchanged(self) -> None:
        if (version := self.installed_version()) != self.version:
            raise SetupError(f"{self.scaffold.name} was {self.version}, and is now {version}")
        for name, content in self.depends_on.items():
            if content_of(self.scaffold.folder / name) != content:
                raise SetupError(f"{name} changed while the agent was being evaluated")

    def estimate_tokens(self, spec: EpisodeSpec, rules: Rules, turns: Turns) -> list[Usage]:
        """Estimate the input tokens of each call, and how many of them are cacheable.

        Each call resends the whole conversation, until the CLI compacts it.
        """
        text = briefing(spec, rules, self.scaffold.templates["briefing"])
        opening = history = _OWN_PROMPT_TOKENS + count_tokens([{"content": text}])
        full, usages = _COMPACTS_AT * self.provider.listing.context_window, []
        for observation, decision in turns:
            texts = (render(observation, self.observation_format), str(decision.action))
            turn = count_tokens([{"content": text} for text in texts])
            usages.append(Usage(input_tokens=history + turn, cached_tokens=history))
            if self.program.continuity:
                history = opening if history + turn > full else history + turn
            else:
                usages += [
                    Usage(input_tokens=x, cached_tokens=x) for x in (opening, opening + turn)
                ]
        return usages

    @property
    def _executable(self) -> str:
        return fill(str(self.program.command[0]), here=self.scaffold.folder)

    @property
    def _remedy(self) -> str:
        return f"; to install it: {self.program.install}" if self.program.install else ""

    def model_values(self) -> dict[str, Any]:
        """Return the model's name, URL, key and limits, to fill in the CLI's command and config."""
        provider, name = self.provider.listing.provider, self.provider.listing.name
        known, effort = self.program.providers, self.provider.params.get("reasoning_effort") or ""
        api_base = self.provider.api_base or known.get(provider)
        if known and not (api_base or self.uses_endpoint):
            raise InputError(
                f"{self.scaffold.name} cannot use {self.provider.model}: it speaks only to "
                f"{' and '.join(known)}; give api_base a gateway that translates, or leave this "
                "pair out"
            )
        return {
            "model": name,
            "provider": provider,
            "api_base": api_base or "",
            "key": "" if self.uses_endpoint else self.provider.access().get("api_key", ""),
            # Pi sends a budget only if it is also given an effort, which it then leaves out.
            "effort": "high" if self.provider.has_budget else effort,
            "context_window": self.provider.listing.context_window,
            "most_output": self.provider.listing.most_output,
            "request": self.provider.thinking if self.program.uses("request") else Thinking(),
            "tool_timeout": _TOOL_TIMEOUT_SECONDS,
        }
