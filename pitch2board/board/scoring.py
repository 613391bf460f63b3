"""Finishing a board's runs for the site: the reference's episodes, values, page and archive."""

import secrets
from collections.abc import Callable
from pathlib import Path

from pitch2board.basics.streams import write_whole
from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.board.folder import Board
from pitch2board.entering.salted_run import plan_salted_run, play_scripts
from pitch2board.journal.archives import packed
from pitch2board.journal.folder import RunFolder
from pitch2board.reports.page import as_html
from pitch2board.review.explanation import explain
from pitch2board.running.progress import Display
from pitch2board.scaffolds.python_agents.driver import python_entrant

ARCHIVE, PAGE = "run.zip", "report.html"


def baselines_of(board: Board) -> Path:
    """Return the folder of the scripts' own attempt, which is planned on first use."""
    run = RunFolder((home := board.path / "baselines") / "run")
    if not run.manifest_path.exists():
        names = ["random", "passive", "expert"]
        names += ["learner"] if board.edition.usual_knowledge else []
        cards = [python_entrant(name).card for name in names]
        plan_salted_run(run, cards, board.terms.episodes, board.edition, secrets.token_hex(32))
    return home


def complete(board: Board, home: Path, jobs: int | None, display: Display) -> None:
    """Play the scripts' unfinished episodes of the run in `home`, and write the run's archive."""
    if (home / ARCHIVE).exists():
        return
    # A self-reported run has no salt here, and was complete when it was added.
    if (run := RunFolder(home / "run")).read_manifest().salt:
        play_scripts(run, board.edition, jobs, display)
    write_whole(home / ARCHIVE, packed(run.path))


def describe(home: Path, jobs: int | None, quiet: bool, meanwhile: Callable[[], None]) -> None:
    """Value the decisions of the run in `home`, and write its page. Calls `meanwhile` often."""
    try:
        runs = explain(home / "run", jobs=jobs, quiet=quiet, on_episode=meanwhile)
        write_whole(home / ARCHIVE, packed(home / "run"))
        page = as_html(runs, REFERENCE_POLICY, None)
    except OSError:  # the host's own trouble, such as a full disk, so the next build tries again
        raise
    except Exception as error:  # an entrant's words must not keep its scores off the board
        if not (home / "run" / "manifest.json").exists():  # it has been withdrawn
            return
        Display().say(f"the page of {home} could not be made: {error!r:.200}")
        page = "<!doctype html><title>No page</title><p>This run has no page. Its archive is whole."
    write_whole(home / PAGE, page.encode())
