"""A scaffold's TOML file. One may extend another and swap its templates: a prompt ablation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from pitch2board.settings.errors import InputError, unknown
from pitch2board.settings.files import Written, find_toml, read_text, read_toml, validated

Kind = Literal["stateless"]
_TEMPLATES = {"stateless": ("briefing", "system", "turn", "retry")}


class ScaffoldFile(Written):
    kind: Kind | None = None
    extends: str | None = None
    templates: dict[str, str] = Field(default_factory=dict)
    """Paths, from this file's folder."""


@dataclass(frozen=True)
class Scaffold:
    name: str
    kind: Kind
    templates: dict[str, str]
    """The text of each."""


def load_scaffold(name: str, start: Path = Path(), seen: tuple[Path, ...] = ()) -> Scaffold:
    path = find_toml("scaffold", name, start).resolve()
    if path in seen:
        raise InputError(f"the scaffold {path} extends itself")
    file = validated(ScaffoldFile, read_toml(path), path)
    base = load_scaffold(file.extends, path.parent, (*seen, path)) if file.extends else None
    kind = file.kind or (base.kind if base else None)
    if kind is None:
        raise InputError(f"{path} needs a kind, or a scaffold that it extends")
    templates = dict(base.templates) if base else {}
    for key, template in file.templates.items():
        if key.lower() not in _TEMPLATES[kind]:
            raise unknown("template", key, _TEMPLATES[kind])
        templates[key.lower()] = read_text(path.parent / template)
    if missing := [key for key in _TEMPLATES[kind] if key not in templates]:
        raise InputError(f"{path} has no template for {', '.join(missing)}")
    return Scaffold(path.stem, kind, templates)
