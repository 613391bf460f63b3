"""The `p2b` command. Each command imports its work late, so that `--help` is quick."""

import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.basics.garbage import collect_seldom
from pitch2board.cli.output import BAD_INPUT, UNFINISHED, complain, emit
from pitch2board.cli.repeats import RepeatsMentioned

app = typer.Typer(
    help="A deterministic football-management benchmark for long-horizon agents.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _before_any_command(
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if show_version:
        from importlib.metadata import version

        emit(f"pitch2board {version('pitch2board')}\n")
        raise typer.Exit


# In the order of `--help`. Each is the function of that name in the module of that name.
_COMMANDS = "evaluate arena report view explain show ask export verify power serve play".split()
for name in (*_COMMANDS, "simulate", "calibrate", "compile"):
    app.command(cls=RepeatsMentioned)(getattr(import_module(f"{__name__}.{name}"), name))
app.add_typer(import_module(f"{__name__}.board").app, name="board")


def main() -> None:
    collect_seldom()
    # A job scheduler's warning stops a run as cleanly as Ctrl-C does.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # A closed terminal stops a run in the same way, unless the command runs under `nohup`.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app()
    except InputError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except OSError as error:
        complain(f"{error}. What was written is safe; run the same command to resume")
        sys.exit(UNFINISHED)
