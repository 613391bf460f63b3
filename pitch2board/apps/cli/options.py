"""What the commands share: flags, exit statuses, and the writing of results and errors."""

import inspect
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from pitch2board.inputs import InputError
from pitch2board.output import SafeStderr, silence, single_line, write_whole
from pitch2board.sim.spec import items_of

CHECK_FAILED, BAD_INPUT, UNFINISHED = 1, 2, 3

_OF_ONE_MODEL = ("price", "api_base")  # the last would go to every model, and give wrong figures
_Command = TypeVar("_Command", bound=Callable[..., None])


def flag(metavar: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Many = list[str] | None  # a flag that may be repeated, or given a list with commas
Compare = Annotated[Many, flag("A,B", "A comparison that matters. May be repeated.")]
Scheduler = Annotated[str | None, flag("ADDRESS", "Work on this Dask cluster.")]
Cores = Annotated[int | None, flag("N", "Cores to use [all].")]
EditionName = Annotated[str | None, flag("E", "The game: classic, fog or campaign [classic].")]
RulesFile = Annotated[Path | None, flag("FILE", "Rules of your own.")]
CalibrationFile = Annotated[Path | None, flag("FILE", "Calibration for --rules.")]
Salt = Annotated[str | None, flag("TEXT", "A secret, for private worlds [P2B_SALT].")]

_TRACKS = (
    "quick, demo, model, agent, ladder, control, continuity, thinking, horizon, dynasty, "
    "knowledge, foresight, or a file."
)
_SCAFFOLDS = (
    "stateless, memory, history, tools, lessons, claude-code, codex, pi, module:Class, or a TOML "
    "file. LABEL=module:Class names a class."
)


class _Flags:
    """The flags that several commands take, with their defaults."""

    track: Annotated[str, typer.Argument(help=_TRACKS)] = "model"
    policy: Annotated[Many, flag("P", "A script, or module:Class. LABEL=P names it.")] = None
    model: Annotated[Many, flag("M", "A litellm name, or a [models] table. LABEL=M names it.")] = (
        None
    )
    scaffold: Annotated[Many, flag("S", _SCAFFOLDS)] = None
    models_file: Annotated[Path | None, flag("FILE", "[models.NAME] tables.", "--models")] = None
    api_base: Annotated[str | None, flag("URL", "The models' endpoint.")] = None
    price: Annotated[str | None, flag("IN,OUT", "Dollars per million tokens.")] = None
    reasoning_effort: Annotated[Many, flag("E", "Such as low, high, 2048 (tokens) or default.")] = (
        None
    )
    dry_run: Annotated[bool, switch("--dry-run", "Only estimate the cost and time.")] = False
    observation: Annotated[Many, flag("F", "text or json.")] = None
    max_cost: Annotated[
        float | None, flag("USD", "Spending cap for the whole run. A resume remembers it.")
    ] = None
    compare: Compare = None
    tier: Annotated[Many, flag("T", "coach, recruiter or manager.")] = None
    control: Annotated[Many, flag("C", "prematch or inmatch.")] = None
    seasons: Annotated[Many, flag("N", "The horizon, 1 to 10.")] = None
    scenario: Annotated[Many, flag("S", "crisis, moneyball, rebuild, title, all.")] = None
    seeds: Annotated[Many, flag("42-49", "Numbers and ranges.")] = None
    repeats: Annotated[str | None, flag("N", "Times that each world is played.")] = None
    practice: Annotated[
        Many, flag("0,4,16", "Score a learner after so many practice episodes.")
    ] = None
    world: Annotated[Many, flag("W", "medium (120 clubs) or compact (40).")] = None
    edition: EditionName = None
    knowledge: Annotated[Many, flag("K", "In fog and campaign: told, kept or once.")] = None
    salt: Salt = None
    rules: RulesFile = None
    calibration: CalibrationFile = None
    host: Annotated[str, flag("ADDRESS", "Where to listen [127.0.0.1].")] = "127.0.0.1"
    port: Annotated[int, flag("N", "Port [any that is free].", min=0, max=65535)] = 0
    no_open: Annotated[bool, switch("--no-open", "Only print the address.")] = False
    public_url: Annotated[str | None, flag("URL", "The address behind a proxy.")] = None


GRID = "tier control seasons scenario seeds repeats world"
MODELS = "models_file api_base price reasoning_effort"
RULES = "edition knowledge rules calibration"


def with_flags(names: str, *tables: type) -> Callable[[_Command], _Command]:
    """Decorate a CLI command to take the options in `names`, shown by `--help` in that order.

    Options that it does not declare are looked up in `tables` or `_Flags`, and passed as keywords.
    """

    def decorate(command: _Command) -> _Command:
        by_name = inspect.Parameter.KEYWORD_ONLY
        known = {
            name: inspect.Parameter(name, by_name, default=getattr(table, name), annotation=hint)
            for table in (_Flags, *tables)
            for name, hint in inspect.get_annotations(table).items()
        }
        known |= inspect.signature(command).parameters
        every = [known[name].replace(kind=by_name) for name in names.split()]
        vars(command)["__signature__"] = inspect.Signature(every)
        return command

    return decorate


def complain(message: str) -> None:
    print(f"p2b: {single_line(message)}", file=SafeStderr())


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a one-line message and the exit status for unfinished work."""
    try:
        yield
    except KeyboardInterrupt:
        complain("interrupted; the same command resumes")
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            os._exit(UNFINISHED)  # an ordinary exit would wait for the calls in flight
        sys.exit(UNFINISHED)


def emit(text: str, out: Path | None = None) -> None:
    """Write a result to the file `out`, or else to standard output, always as UTF-8."""
    if out is None:
        try:
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            silence(sys.stdout)
        return
    check_writable(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text.encode())
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def check_writable(out: Path) -> None:
    from pitch2board.journal.folder import is_part_of_a_run

    if is_part_of_a_run(out):
        raise InputError(f"{out} is part of a run, and would be lost; choose another --out")


class RepeatsMentioned(TyperCommand):
    """A command that warns if a flag of one value is repeated, and then uses its last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                if flag.name in _OF_ONE_MODEL and len(items_of(values.get("model") or [])) > 1:
                    fault = "takes one, for all models. For each model's own, give --models FILE."
                    raise typer.BadParameter(f"{flag.opts[0]} {fault}", ctx)
                complain(f"{flag.opts[0]} takes one value, so only the last is used.")
        return super().parse_args(ctx, args)
