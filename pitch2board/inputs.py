"""Reading the files that users write, and `InputError`, which tells them what is wrong."""

import difflib
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, ValuesView
from pathlib import Path
from typing import Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 50  # the deepest nesting of lists and tables in a file
_LARGEST_NUMBER = 2**64
_SECRET_VALUE = re.compile(r"(key|token|secret|password|authorization)\W*=.*", re.IGNORECASE)
_SLIPS = {
    "[\u2018\u2019\u201c\u201d]": "use straight quotes, not curly ones",
    r"^\s*\[[^\"']*[/:@ ]": 'put such a name in quotes, as in [models."openai/gpt-5.5"]',
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"\"[^\"]*\\": "write a path with / or between single quotes",
    r"=[\s\[]*([A-Za-z$]|\d+\s*[-,]\s*\d)": 'put text in quotes, as in tier = "coach"',
}
_OTHERS = {"scaffold": ("tools", "lessons", "module:Class")}  # choices that are no bundled file

Model = TypeVar("Model", bound=BaseModel)


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line and names the cause."""


def unknown(what: str, given: object, choices: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `choices`, suggesting the closest one."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return InputError(f"unknown {what} {given!r:.80}{hint}; choose from {', '.join(names)}")


def whole_number_of(what: str, given: object, low: int, high: int) -> int:
    """Accept an integer from `low` to `high`, or a string of its digits, as the option `what`."""
    digits = str(given).strip()
    if not (digits.isdecimal() and len(digits) < 20 and low <= int(digits) <= high):
        raise InputError(f"{what} must be a whole number from {low} to {high}, not {given!r:.40}")
    return int(digits)


def one_line(error: ValidationError) -> str:
    """Return the first three validation errors as one line, without pydantic's links."""
    faults = []
    for fault in error.errors()[:3]:
        cause = fault.get("ctx", {}).get("error")
        place = ".".join(str(part) for part in fault["loc"])
        if isinstance(cause, InputError):
            faults.append(str(cause))
        else:
            text = str(cause or fault["msg"])
            faults.append(f"{place:.80}: {text}" if place else text)
    return "; ".join(faults)


class Lasting(BaseModel):
    """A pydantic model that loads older pickles: a field that they lack gets its default."""

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        for name, field in type(self).model_fields.items():
            if name not in vars(self):
                vars(self)[name] = field.get_default(call_default_factory=True)


class Sparse(Lasting):
    """A pydantic model that omits fields that are None when it is serialised.

    So an optional field added for a new edition of the game does not change older editions' files.
    """

    @model_serializer(mode="wrap")
    def _without_what_is_off(self, usual: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in usual(self).items() if value is not None}


class Written(Lasting):
    """Base for settings that a user writes. Keys are case-insensitive; unknown keys are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        return tidy_keys(values, cls.model_fields) if isinstance(values, dict) else values


def tidy_name(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def misplaced(key: str, table: str, home: str) -> InputError:
    return InputError(
        f"{key!r} is a key of {home}, but stands in {table}: whatever follows a [heading] belongs "
        "to it, so move the line above that heading"
    )


def tidy_keys(values: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for key, value in values.items():
        name = tidy_name(key)
        if name not in known:
            raise unknown("key", key, known)
        if name in tidy:  # as [Scenarios.title] beside [scenarios.crisis]
            tables = isinstance(value, dict) and isinstance(tidy[name], dict)
            if not tables or value.keys() & tidy[name].keys():
                raise InputError(f"the key {name!r} is given twice")
            value = tidy[name] | value
        tidy[name] = value
    return tidy


def bundled(folder: str) -> Path:
    """Return the path of a folder that ships with the package, in the wheel or the checkout.

    `folder` is `calibration`, `scaffolds` or `tracks`.
    """
    package = Path(__file__).resolve().parent
    in_wheel = package / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


def find_toml(what: str, name: str | Path, start: Path = Path()) -> Path:
    """Return the path of the bundled TOML file called `name`, or else of the user's own file.

    `what` is "track" (an experiment) or "scaffold" (a model's prompts). Paths start at `start`.
    """
    shipped = {path.stem: path for path in sorted(bundled(f"{what}s").glob("*.toml"))}
    if str(name).lower() in shipped:
        return shipped[str(name).lower()]
    path = start / name
    if path.suffix.lower() == ".toml" or path.is_file():
        return path
    raise unknown(what, str(name), [*shipped, *_OTHERS.get(what, ()), "or the path of a TOML file"])


def stamp_of(path: Path) -> tuple[int, ...]:
    """Return a file's size, mtime and ctime, which change whenever it does. () if it is missing."""
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text.encode()) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        values: dict[str, Any] = parsed(tomllib.loads, text, path)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_line_at(error, text)}") from None
    return values


def _line_at(error: tomllib.TOMLDecodeError, text: str) -> str:
    found = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
    line = _SECRET_VALUE.sub(r"\1 = ...", line.strip()[:120])
    hints = (f"; {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line))
    return f", in `{line}`{next(hints, '')}"


def parsed(parse: Callable[[str], Any], text: str, path: Path) -> Any:
    """Parse `text` with a TOML or JSON parser, refusing too deep nesting and huge integers.

    Those two raise `InputError`. The parser's syntax errors pass through, for the caller to
    explain.
    """
    too_deep = InputError(f"{path} nests lists or tables deeper than the limit of {MAX_DEPTH}")
    too_long = InputError(f"{path} holds a number of more than 19 digits")
    try:
        level = [values := parse(text)]
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise too_long if type(error) is ValueError else error from None
    for _ in range(MAX_DEPTH + 1):
        if any(isinstance(item, int) and abs(item) > _LARGEST_NUMBER for item in level):
            raise too_long
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [x for items in inner if isinstance(items, list | ValuesView) for x in items]
    if level:
        raise too_deep
    return values


def validated(model: type[Model], values: object, source: Path | None = None) -> Model:
    """Validate `values` as a `model`, or raise an `InputError` that names the file and problem."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{source}: {one_line(error)}" if source else one_line(error)) from None
