"""How to run one agent CLI: the `[cli]` table of a scaffold's file."""

import json
import os
import re
import subprocess
import tempfile
from itertools import chain, filterfalse
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from pitch2board.agents.classes.files import SCRIPTS
from pitch2board.agents.cli.meters import MeterName
from pitch2board.agents.cli.sandbox import Sandbox
from pitch2board.agents.models.gateway import CALLS_A_DECISION
from pitch2board.game.text.prompts import fill, variables_in
from pitch2board.inputs import InputError, Written, misplaced
from pitch2board.output import single_line
from pitch2board.sim.spec import Some

# Environment variables that every CLI inherits: the search path, locale, certificates and proxy.
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_INHERITED = ("PATH", "LANG", "LC_ALL", *CERTIFICATES, "HTTPS_PROXY", "https_proxy")
_VERSION = r"\d+(?:\.\d+)+"
_HERE = re.compile(r"\{\{\s*here\s*\}\}")
_QUERY_SECONDS = 120
Arguments = list[str | list[str]]
"""Command-line arguments, each a template. An inner list is dropped if any item renders empty."""


class Program(Written):
    command: Annotated[Arguments, Field(min_length=1)]
    start: Arguments = Field(default_factory=list)
    """The arguments added to `command` to start a new conversation."""
    resume: Arguments | None = None
    """The arguments added to `command` to resume a conversation. By default, those of `start`."""
    continuity: bool = True
    """If false, each decision is a new conversation, in new folders."""
    env: dict[str, str] = Field(default_factory=dict)
    pass_env: list[str] = Field(default_factory=list)
    files: dict[str, str] = Field(default_factory=dict)
    """Files to write into the CLI's home folder before each launch: relative path to template."""
    queries: dict[str, list[str]] = Field(default_factory=dict)
    """Commands to run before each launch. Each one's JSON output is a variable for `files`."""
    providers: dict[str, str] = Field(default_factory=dict)
    """The providers that the CLI can call directly, with their URLs. If empty, any is allowed."""
    models: Some[str] = Field(default_factory=list)
    """The other `[models.NAME]` tables that the CLI may call through `{{ endpoint }}`."""
    max_calls: Annotated[int, Field(ge=1)] = CALLS_A_DECISION
    """The most calls through `{{ endpoint }}` for one decision."""
    tested_version: Annotated[str, Field(pattern=f"^{_VERSION}$")] | None = None
    """The oldest version of the CLI that is accepted, checked against its `--version` output."""
    install: str | None = None
    usage: Annotated[MeterName, BeforeValidator(MeterName.parse)] = MeterName.PLAIN
    usage_log: str | None = None
    """A glob for log files in the CLI's home, whose usage lines are read as if it printed them."""
    sources: list[str] = Field(default_factory=list)
    """Extra files to hash into the agent's fingerprint, relative to the scaffold's folder.

    Files that the command names as `{{ here }}/...` are hashed without being listed.
    """
    longest_result: int | None = None
    """The longest tool result, in bytes, that the CLI passes to its model without truncating it."""
    omit: list[str] = Field(default_factory=list)
    """Output lines with any of these strings near their start are left out of the transcript."""
    refusals: list[str] = Field(default_factory=list)
    """Checks made before play. Each is a template that renders as an error message if the CLI
    cannot ask for the model's thinking or output limit, and otherwise as nothing."""
    sandbox: bool = True
    paths: Some[str] = Field(default_factory=list)
    """Other files and folders that the CLI may read in the sandbox."""
    caches: Some[str] = Field(default_factory=list)
    """Files and folders that its scripts name, but that have no effect on play."""

    @field_validator("env", "files", "queries", "providers", mode="before")
    @classmethod
    def _none_of_its_own_keys(cls, table: Any, info: ValidationInfo) -> Any:
        if isinstance(table, dict) and (own := table.keys() & cls.model_fields.keys()):
            raise misplaced(min(own), f"[cli.{info.field_name}]", "[cli]")
        return table

    @field_validator("pass_env")
    @classmethod
    def _no_salt(cls, names: list[str]) -> list[str]:
        if "P2B_SALT" in names:
            raise InputError("a CLI is never given P2B_SALT, from which it could rebuild the world")
        return names

    @field_validator("files")
    @classmethod
    def _within_home(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"the file {name!r} would lie outside the CLI's home")
        return files

    def uses(self, *names: str) -> bool:
        """Whether the CLI's command, environment or config templates use any of these variables."""
        return any(variables_in(text) & set(names) for text in self._templates())

    def passes_on(self, field: str) -> bool:
        """Whether the CLI's templates pass it the model request's `field`, such as `effort`."""
        return any(re.search(rf"\brequest\.{field}\b", text) for text in self._templates())

    def _templates(self) -> list[str]:
        arguments = chain(*map(_listed, self.command + self.start + (self.resume or [])))
        return [*arguments, *self.env.values(), *self.files.values()]

    def without(self, *names: str) -> "Program":
        """Return a copy without the environment and config lines that use these variables."""
        using = re.compile(rf"\{{[{{%][^}}]*\b({'|'.join(names)})\b").search
        env = {name: text for name, text in self.env.items() if not using(text)}
        lines = {name: text.splitlines(keepends=True) for name, text in self.files.items()}
        files = {name: "".join(filterfalse(using, own)) for name, own in lines.items()}
        return self.model_copy(update={"env": env, "files": files})

    def scripts(self, here: Path) -> list[Path]:
        """Return the scripts, and files in the folder `here`, that the CLI's command refers to."""
        words = (_HERE.sub(lambda _: str(here), x) for x in self._templates() if "\n" not in x)
        paths = [Path(word) for word in words if word.startswith("/") and "{" not in word]
        own = (x for x in paths if x.suffix in SCRIPTS or x.is_relative_to(here))
        return [path for path in own if path.is_file()]

    def source_files(self, here: Path) -> list[Path]:
        words = " \n".join(chain(*(_listed(item) for item in self.command + self.start)))
        named = [here / name.strip() for name in re.findall(f"{_HERE.pattern}/(.*)", words)]
        for path in (declared := [here / name for name in self.sources]):
            if not path.is_file():
                raise InputError(f"the scaffold's source {path} is not a file")
        return [path for path in named if path.is_file()] + declared

    def arguments(self, resuming: bool, values: dict[str, Any]) -> list[str]:
        filled = []
        for item in self.command + (self.resume if resuming and self.resume else self.start):
            group = [fill(text, **values) for text in _listed(item)]
            filled += group if isinstance(item, str) or all(group) else []
        return filled

    def environment(self, values: dict[str, Any]) -> dict[str, str]:
        passed = {name: os.environ[name] for name in self.pass_env if name in os.environ}
        own = {name: fill(text, **values) for name, text in self.env.items()}
        return _bare_environment(values["home"]) | passed | own

    def write_files(self, values: dict[str, Any], sandbox: Sandbox | None) -> None:
        answers = {x: json.loads(_output_of(query, sandbox)) for x, query in self.queries.items()}
        for name, text in self.files.items():
            path = Path(values["home"]) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(fill(text, **values, **answers) + "\n", encoding="utf-8")


def _listed(item: str | list[str]) -> list[str]:
    return [item] if isinstance(item, str) else item


def _bare_environment(home: str) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    own = {"HOME": home, "TMPDIR": home}
    own |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")
    return inherited | own | {"PYTHONUNBUFFERED": "1"}  # or usage is printed only at exit


def _output_of(command: list[str], sandbox: Sandbox | None) -> str:
    """Run a command in an empty home folder, and return its standard output.

    It is for commands that call no model. Raises `InputError` if the command fails.
    """
    with tempfile.TemporaryDirectory() as home:
        try:
            done = subprocess.run(
                sandbox.offline(command, Path(home)) if sandbox else command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=home,
                env=_bare_environment(home),
                timeout=_QUERY_SECONDS,
                encoding="utf-8",
                errors="replace",
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"cannot run {' '.join(command)}: {error}") from None
    if done.returncode:
        raise InputError(f"{' '.join(command)} failed: {single_line(done.stderr)[-200:]}")
    return done.stdout


def version_of(executable: str, sandbox: Sandbox | None) -> str:
    found = re.search(_VERSION, _output_of([executable, "--version"], sandbox))
    if not found:
        raise InputError(f"{executable} --version shows no version")
    return found[0]


def is_older(version: str, other: str) -> bool:
    return list(map(int, version.split("."))) < list(map(int, other.split(".")))
