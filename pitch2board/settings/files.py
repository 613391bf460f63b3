"""Finding the files that ship with the package, and reading those that users write."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pitch2board.settings.errors import InputError, one_line, unknown

MAX_FILE_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)


class Written(BaseModel):
    """Settings that a person writes. Keys may be in any case; an unknown one is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        return tidy_keys(values, cls.model_fields) if isinstance(values, dict) else values


def tidy_keys(values: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    tidy = {}
    for key, value in values.items():
        name = str(key).strip().lower().replace("-", "_")
        if name not in known:
            raise unknown("key", key, known)
        if name in tidy:
            raise InputError(f"the key {name!r} is given twice")
        tidy[name] = value
    return tidy


def bundled(folder: str) -> Path:
    """`calibration`, `scaffolds` or `tracks`: inside an installed wheel, else in the checkout."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


def find_toml(what: str, name: str | Path, start: Path = Path()) -> Path:
    """The bundled track or scaffold called `name`, or the user's file at that path."""
    shipped = {path.stem: path for path in sorted(bundled(f"{what}s").glob("*.toml"))}
    if str(name).lower() in shipped:
        return shipped[str(name).lower()]
    path = start / name
    if path.suffix.lower() == ".toml" or path.is_file():
        return path
    raise unknown(what, str(name), [*shipped, "or the path of a TOML file"])


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def validated(model: type[Model], values: object, source: Path | None = None) -> Model:
    """`values` as a `model`, or an `InputError` that names the file and the fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{source}: {one_line(error)}" if source else one_line(error)) from None
