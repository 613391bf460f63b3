"""The `p2b` command. Each command imports its work late, so that `--help` is quick."""

import signal
import sys
from typing import Annotated

import typer

from pitch2board.apps.cli import board, engine, playing, reviewing, running
from pitch2board.apps.cli.options import BAD_INPUT, UNFINISHED, RepeatsMentioned, complain, emit
from pitch2board.inputs import InputError
from pitch2board.startup import collect_seldom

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


_COMMANDS = {  # in the order of `--help`
    running: "evaluate arena",
    reviewing: "report view explain show ask export verify power",
    playing: "serve play",
    engine: "simulate calibrate compile",
}
for module, names in _COMMANDS.items():
    for name in names.split():
        app.command(cls=RepeatsMentioned)(getattr(module, name))
app.add_typer(board.app, name="board")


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
