"""`p2b view`."""

from pitch2board.basics.errors import InputError
from pitch2board.cli import options
from pitch2board.cli.output import complain


def view(
    runs: options.RunFolders,
    port: options.Port = 0,
    host: options.Host = "127.0.0.1",
    no_open: options.NoOpen = False,
    participants: options.Participants = False,
    salt: options.Salt = None,
    public_url: options.PublicUrl = None,
) -> None:
    """Browse runs, from the leaderboard down to one decision. It follows a run being written."""
    flags = dict(locals())
    from pitch2board.cli.browser import open_app
    from pitch2board.web import viewer
    from pitch2board.web.library import Library

    library = Library(runs, salt, participants)
    try:
        library.check_salt()
    except InputError as error:
        if salt is not None:
            raise
        complain(f"episodes may not open: {error}")
    library.follow()
    open_app(viewer.routes(library), flags, shows_errors=True)
