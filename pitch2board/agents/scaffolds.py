"""Loading the TOML file of a scaffold: the prompts and program through which a model plays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pitch2board import inputs
from pitch2board.agents.cli.program import Program
from pitch2board.game.editions import CLASSIC, Edition
from pitch2board.game.text.prompts import Conversation, HistoryWindow
from pitch2board.game.text.replies import Memory
from pitch2board.inputs import InputError, Model, Written, bundled, read_text, unknown, validated
from pitch2board.journal.manifest import AgentCard
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec, file_hash, fingerprint
from pitch2board.vocabulary import Choice, ObservationFormat


class ScaffoldKind(Choice):
    STATELESS = "stateless"
    MEMORY = "memory"
    CLI = "cli"
    HISTORY = "history"


class ScaffoldFile(Written):
    kind: Annotated[ScaffoldKind, BeforeValidator(ScaffoldKind.parse)] | None = None
    extends: str | None = None
    templates: dict[str, str] = Field(default_factory=dict)
    """The path of each template to override, by name, relative to the scaffold file's folder."""
    memory: dict[str, Any] | None = None
    history: dict[str, Any] | None = None
    cli: dict[str, Any] | None = None


@dataclass(frozen=True)
class Scaffold:
    name: str
    kind: ScaffoldKind
    templates: dict[str, str]
    """The text of each prompt template, by name."""
    memory: Memory | None
    program: Program | None
    folder: Path
    """The folder of the scaffold file that defines the CLI's command: `here` in templates."""
    is_shipped: bool = False
    """Whether the CLI has the bundled set-up, which gives it no tool to run code or read files."""
    history: HistoryWindow | None = None

    @property
    def models(self) -> tuple[str, ...]:
        """The names of the extra models, besides the main one, that an agent CLI may call."""
        return tuple(self.program.models) if self.program else ()

    def conversation(
        self, spec: EpisodeSpec, rules: Rules, form: ObservationFormat
    ) -> Conversation:
        return Conversation(spec, rules, self.templates, form, self.memory, self.history)

    @property
    def identity(self) -> dict[str, Any]:
        """The scaffold's settings that affect play, which go into the agent's fingerprint."""
        identity = {"scaffold": self.kind.value, "prompts": fingerprint(self.templates)}
        if limits := self.memory or self.history:
            return identity | dict(limits)
        if self.program:
            remarks = {"tested_version", "install", "omit", "usage", "usage_log", "providers"}
            remarks |= {"refusals", "sandbox", "paths", "caches"}
            # The lines that pass on the model's request are hashed among the dependencies.
            program = self.program.without("request", "tool_timeout")
            set_up = program.model_dump(exclude=remarks, exclude_defaults=True)
            sources = self.program.source_files(self.folder)
            return identity | {"cli": fingerprint(set_up), "source": list(map(file_hash, sources))}
        return identity


def load_scaffold(
    name: str, edition: Edition = CLASSIC, start: Path = Path(), seen: tuple[Path, ...] = ()
) -> Scaffold:
    path = inputs.find_toml("scaffold", name, start).resolve()
    if path in seen:
        raise InputError(f"the scaffold {path} extends itself")
    file = validated(ScaffoldFile, inputs.read_toml(path), path)
    base = None
    if file.extends:
        base = load_scaffold(file.extends, edition, path.parent, (*seen, path))
    kind = base.kind if base else file.kind
    if kind is None or file.kind not in (None, kind):
        raise InputError(f"{path} needs either a kind, or a scaffold that it extends")
    templates = dict(base.templates) if base else _usual_templates(kind, edition)
    for key, template in file.templates.items():
        if key.lower() not in templates:
            raise unknown("template", key, templates)
        templates[key.lower()] = read_text(path.parent / template)
    for table in (ScaffoldKind.MEMORY, ScaffoldKind.HISTORY, ScaffoldKind.CLI):
        if getattr(file, table) is not None and kind is not table:
            raise InputError(f"{path} has a [{table}] table, but its kind is {kind}")
    memory = history = program = None
    if kind is ScaffoldKind.MEMORY:
        memory = _merged(Memory, base and base.memory, file.memory, path)
    if kind is ScaffoldKind.HISTORY:
        history = _merged(HistoryWindow, base and base.history, file.history, path)
    if kind is ScaffoldKind.CLI:
        program = _merged(Program, base and base.program, file.cli, path)
        usual = [_prompt("cli-fresh-prompt"), _prompt("cli-prompt")]
        if templates["prompt"] in usual:
            templates["prompt"] = usual[program.continuity]
    inherits_command = base and base.program and program and base.program.command == program.command
    folder = base.folder if base and inherits_command else path.parent
    is_ours = path.parent == bundled("scaffolds").resolve()
    own_set_up = set(map(inputs.tidy_name, file.cli or ())) - {"continuity"}
    is_shipped = is_ours or bool(base and base.is_shipped and not own_set_up)
    return Scaffold(path.stem, kind, templates, memory, program, folder, is_shipped, history)


def load_chat_scaffold(name: str, edition: Edition) -> Scaffold:
    """Load `stateless`, `memory` or `history`, for a caller that sends the messages itself.

    Raises `InputError` for a CLI scaffold.
    """
    scaffold = load_scaffold(name, edition)
    if scaffold.program:
        raise InputError("the scaffold must be or extend stateless, memory or history, not a CLI")
    return scaffold


def _usual_templates(kind: ScaffoldKind, edition: Edition) -> dict[str, str]:
    own = ("prompt", "resume") if kind is ScaffoldKind.CLI else ("system", "turn")
    names = {key: f"{kind}-{key}" for key in own} | {"retry": "retry"}
    return {"briefing": edition.briefing} | {key: _prompt(name) for key, name in names.items()}


def _prompt(name: str) -> str:
    return read_text(bundled("scaffolds") / "prompts" / f"{name}.md.jinja")


def _merged(model: type[Model], base: Any, own: dict[str, Any] | None, path: Path) -> Model:
    """Return the settings in `base` overridden by `own`. Nested tables are merged by key."""
    values = dict(base or {})
    for key, value in inputs.tidy_keys(own or {}, model.model_fields).items():
        both_tables = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if both_tables else value
    return validated(model, values, path)


def stored_scaffold(card: AgentCard, edition: Edition) -> Scaffold | None:
    """Rebuild the scaffold that a model agent played with, from its entry in a run's manifest.

    Returns None for other kinds of agent, or if the exact prompt templates cannot be recovered.
    """
    if card.kind != "model":
        return None
    kind = ScaffoldKind(card.identity["scaffold"])
    templates = card.templates or _usual_templates(kind, edition)
    if fingerprint(templates) != card.identity["prompts"]:
        return None
    memory, history = stored_memory(card), stored_history(card)
    return Scaffold(kind.value, kind, templates, memory, None, Path(), history=history)


def stored_history(card: AgentCard) -> HistoryWindow | None:
    window = card.identity.get("window_characters") if card.kind == "model" else None
    return HistoryWindow(window_characters=window) if window else None


def stored_memory(card: AgentCard) -> Memory | None:
    """Return the limits of a model agent's memory, or None if its scaffold has no memory."""
    names = Memory.model_fields.keys() & card.identity.keys()
    has_memory = card.identity["scaffold"] == ScaffoldKind.MEMORY
    return Memory(**{name: card.identity[name] for name in names}) if has_memory else None
