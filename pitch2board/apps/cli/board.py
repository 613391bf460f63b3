"""`p2b board`, and its commands."""

from pathlib import Path
from typing import Annotated

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import RepeatsMentioned, emit, flag

app = typer.Typer(help="Host a leaderboard that others can enter and check.", no_args_is_help=True)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The board's folder.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The entrant, as the site names them.")]
Jobs = Annotated[int | None, flag(metavar="N", help="Processes [one a core].")]


@app.command(cls=RepeatsMentioned)
def new(
    folder: Folder,
    track: Annotated[str, typer.Argument(help="A track's name or file.")] = "model",
    tier: options.Tiers = None,
    control: options.Controls = None,
    seasons: options.Horizons = None,
    scenario: options.Scenarios = None,
    seeds: options.Seeds = None,
    repeats: options.Repeats = None,
    world: options.Worlds = None,
    edition: options.EditionName = None,
    knowledge: options.Knowledges = None,
    title: Annotated[str, flag(metavar="TEXT", help="The site's heading.")] = "Leaderboard",
    hours: Annotated[float, flag(metavar="H", help="The time that an attempt may take [72].")] = 72,
) -> None:
    """Make a board, and fix its track and edition. The track's agents play no part."""
    flags = dict(locals())
    from pitch2board.apps.board.folder import Board
    from pitch2board.output import counted
    from pitch2board.runs.tracks import GRID_KEYS, load_track

    grid = load_track(track, {name: flags[name] for name in (*GRID_KEYS, "repeats")})
    size = counted(len(Board.create(folder, grid, title, hours).terms.episodes), "episode")
    emit(f"Made the board {folder}. An attempt has {size} in fresh worlds, and {hours:g} hours.\n")


@app.command(cls=RepeatsMentioned)
def invite(
    folder: Folder,
    name: Name,
    attempts: Annotated[int, flag(metavar="N", min=1, max=100, help="Attempts allowed [1].")] = 1,
) -> None:
    """Invite one agent of an entrant, and print its token. Only the token's hash is kept."""
    from pitch2board.apps.board.folder import Board, invite

    token = invite(Board.open(folder), name, attempts)
    emit(f"Give the entrant this token, for P2B_TOKEN. It is not shown again.\n{token}\n")


@app.command(cls=RepeatsMentioned)
def revoke(folder: Folder, name: Name) -> None:
    """Revoke an entrant's tokens. Their attempts stay listed."""
    from pitch2board.apps.board.folder import Board, revoke
    from pitch2board.output import counted

    emit(f"Revoked {counted(revoke(Board.open(folder), name), 'token')}.\n")


@app.command(cls=RepeatsMentioned)
def serve(
    folder: Folder,
    port: options.Port = 0,
    host: options.Host = "127.0.0.1",
    rate: Annotated[
        float | None, flag(metavar="N", min=1, help="Requests a second for each entrant [30].")
    ] = None,
) -> None:
    """Referee attempts, and serve the site, which is rebuilt as they end."""
    import threading

    from pitch2board.apps.board.folder import Board
    from pitch2board.apps.board.refereeing import REQUESTS_A_SECOND
    from pitch2board.apps.board.server import BoardServer, serving_alone
    from pitch2board.apps.board.site import keep_site_current
    from pitch2board.serving import listen
    from pitch2board.serving import serve as serve_app

    board = Board.open(folder.absolute())
    with serving_alone(board):
        server = BoardServer(board, rate or REQUESTS_A_SECOND)
        listener, address = listen(host, port)
        threading.Thread(target=keep_site_current, args=(board,), daemon=True).start()
        emit(f"{address}/\n")
        with listener:
            serve_app(server, listener)


@app.command(cls=RepeatsMentioned)
def add(
    folder: Folder,
    run: Annotated[Path, typer.Argument(help="A run folder, or its zip archive.")],
    by: Annotated[str, flag(metavar="NAME", help="The entrant who reports it.")],
    jobs: Jobs = None,
) -> None:
    """Verify a run on the public worlds, and list it as self-reported."""
    from pitch2board.apps.board import reported
    from pitch2board.apps.board.folder import Board

    emit(f"Added {', '.join(reported.add(Board.open(folder), run, by, jobs))}.\n")


@app.command("list", cls=RepeatsMentioned)
def list_entries(folder: Folder) -> None:
    """List the invitations and the self-reported runs, with their ids."""
    from pitch2board.apps.board.folder import Board
    from pitch2board.apps.board.site import entries_table
    from pitch2board.reports.table import as_table

    emit(as_table([entries_table(Board.open(folder))]))


@app.command(cls=RepeatsMentioned)
def withdraw(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its entrant's name.")],
) -> None:
    """Delete a self-reported run, or all of an entrant's, and take it off the site."""
    from pitch2board.apps.board import reported, site
    from pitch2board.apps.board.folder import Board

    for run in reported.withdraw(board := Board.open(folder), name):
        emit(f"Withdrew {', '.join(run.agents)}, by {run.entrant}.\n")
    site.refresh(board)
    emit("A site that was written with --out keeps it until it is built again.\n")


@app.command(cls=RepeatsMentioned)
def build(
    folder: Folder,
    out: Annotated[Path | None, flag(metavar="SITE", help="Where to write it [DIR/site].")] = None,
    jobs: Jobs = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Score what is new, and write the site as static files, with board.json."""
    from pitch2board.apps.board import site
    from pitch2board.apps.board.folder import Board

    site.build(Board.open(folder), target := out or folder / "site", jobs, quiet)
    if not quiet:
        emit(f"Wrote the site to {target}.\n")
