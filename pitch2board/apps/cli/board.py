"""`p2b board`: the commands with which a host keeps a leaderboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import emit, flag, switch, with_flags
from pitch2board.output import counted

if TYPE_CHECKING:
    from pitch2board.apps.board.folder import Board

app = typer.Typer(help="Host a leaderboard that others can enter and check.", no_args_is_help=True)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The board's folder.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The entrant, as the site names them.")]


def _opened(folder: Path) -> "Board":
    from pitch2board.apps.board.folder import Board

    return Board.open(folder)


@with_flags(f"folder track {options.GRID} edition knowledge title hours contact address install")
def new(
    folder: Folder,
    track: Annotated[str, typer.Argument(help="A track's name or file.")] = "model",
    title: Annotated[str, flag("TEXT", "The site's heading.")] = "Leaderboard",
    hours: Annotated[float, flag("H", "The time that an attempt may take [72].")] = 72,
    contact: Annotated[str | None, flag("TEXT", "How entrants ask you for a token.")] = None,
    address: Annotated[str | None, flag("URL", "The server's public address [the site's].")] = None,
    install: Annotated[
        str | None, flag("TEXT", "What entrants give to pip install [a wheel on the site].")
    ] = None,
    **flags: Any,
) -> None:
    """Create a leaderboard with a track's (experiment's) game options. Its agents are ignored."""
    from pitch2board.apps.board.folder import Board
    from pitch2board.runs.tracks import load_track

    for_entrants = {"contact": contact, "address": address, "install": install}
    board = Board.create(folder, load_track(track, flags), title, hours, **for_entrants)
    size = counted(len(board.terms.episodes), "episode")
    emit(f"Made the board {folder}. An attempt has {size} in fresh worlds, and {hours:g} hours.\n")
    if contact is None:
        emit(
            f'To tell strangers how to ask for a token, set "contact" in {folder}/settings.json.\n'
        )


def invite(
    folder: Folder,
    name: Name,
    attempts: Annotated[int, flag("N", "Attempts allowed [1].", min=1, max=100)] = 1,
) -> None:
    """Invite a competitor to enter one agent, and print an access token, stored only as a hash."""
    from pitch2board.apps.board.folder import invite

    token = invite(_opened(folder), name, attempts)
    emit(f"Give the entrant this token, for P2B_TOKEN. It is not shown again.\n{token}\n")


def revoke(folder: Folder, name: Name) -> None:
    """Revoke a competitor's access tokens. Their results stay listed."""
    from pitch2board.apps.board.folder import revoke

    emit(f"Revoked {counted(revoke(_opened(folder), name), 'token')}.\n")


@with_flags("folder port host rate")
def serve(
    folder: Folder,
    rate: Annotated[
        float | None, flag("N", "Requests a second for each entrant [30].", min=1)
    ] = None,
    **flags: Any,
) -> None:
    """Run the server on which competitors play, and the web site, rebuilt as they finish."""
    from pitch2board.apps.board import server

    server.serve_board(_opened(folder.absolute()), rate, announce=emit, **flags)


def add(
    folder: Folder,
    run: Annotated[Path, typer.Argument(help="A run folder, or its zip archive.")],
    by: Annotated[str, flag("NAME", "The entrant who reports it.")],
    jobs: options.Cores = None,
) -> None:
    """Verify results played offline on the public seeds, and list them as self-reported."""
    from pitch2board.apps.board import reported

    emit(f"Added {', '.join(reported.add(_opened(folder), run, by, jobs))}.\n")


def list_entries(folder: Folder) -> None:
    """List the invitations and the self-reported runs, with their ids."""
    from pitch2board.apps.board.site import entries_table
    from pitch2board.reports.table import as_table

    emit(as_table([entries_table(_opened(folder))]))


def withdraw(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its entrant's name.")],
) -> None:
    """Delete one self-reported run, or all of a competitor's, and update the site."""
    from pitch2board.apps.board import reported, site

    for run in reported.withdraw(board := _opened(folder), name):
        emit(f"Withdrew {', '.join(run.agents)}, by {run.entrant}.\n")
    site.refresh(board)
    emit("A site that was written with --out keeps it until it is built again.\n")


def build(
    folder: Folder,
    out: Annotated[Path | None, flag("SITE", "Where to write it [DIR/site].")] = None,
    jobs: options.Cores = None,
    quiet: Annotated[bool, switch("--quiet", "Show no progress.")] = False,
) -> None:
    """Score new entries, and write the leaderboard's site as static files, with board.json."""
    from pitch2board.apps.board import site

    site.build(_opened(folder), target := out or folder / "site", jobs, quiet)
    if not quiet:
        emit(f"Wrote the site to {target}.\n")


for command in (new, invite, revoke, serve, add, list_entries, withdraw, build):
    app.command(command.__name__.removesuffix("_entries"), cls=options.RepeatsMentioned)(command)
