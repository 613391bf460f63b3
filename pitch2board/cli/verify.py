"""`p2b verify`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pitch2board.basics.printable import single_line
from pitch2board.cli.options import CalibrationFile, Salt, flag
from pitch2board.cli.output import CHECK_FAILED, UNFINISHED, complain, emit


def verify(
    run: Annotated[Path, typer.Argument(help="A run folder, or its zip archive.")],
    salt: Salt = None,
    calibration: CalibrationFile = None,
    jobs: Annotated[int | None, flag(metavar="N", help="Processes [one a core].")] = None,
) -> None:
    """Replay every episode with no model, and recompute its scores."""
    from pitch2board.journal.archives import unpacked
    from pitch2board.journal.folder import RunFolder
    from pitch2board.review.verification import verify as verify_run
    from pitch2board.running.progress import Display

    with Display() as display, unpacked(run) if run.is_file() else nullcontext(run) as folder:
        found = verify_run(folder, salt, calibration, display.advance, jobs=jobs)
        is_from_a_board = run.is_file() or RunFolder(folder).read_manifest().salt
        figures = _as_on_a_board(folder) if is_from_a_board and not found.differences else ""
    if found.differences:
        for difference in found.differences:
            complain(difference)
        raise typer.Exit(CHECK_FAILED)
    emit(f"Verified: {found.episodes - found.unfinished} episodes replay to the same scores.\n")
    if names := single_line(", ".join(found.unchecked_agents)):
        emit(f"Not checked: that {names} chose the stored actions, which the run cannot show.\n")
    checked = "Checked for the other agents" if names else "Checked"
    emit(f"{checked}: that each action is what its script chooses, or its model's reply gives.\n")
    if found.values_checked:
        emit(f"A sample of {found.values_checked} values was measured again, and agrees.\n")
    if not found.calibration_checked:
        emit("It has rules of its own. To check its Z-scores' scale too, give --calibration.\n")
    emit(figures)
    if found.unfinished:
        complain(f"{found.unfinished} more are unfinished; what there is of them replays too")
        raise typer.Exit(UNFINISHED)


def _as_on_a_board(folder: Path) -> str:
    """Return what ties a run to its row on a board's site: its salt's hash, and its gaps."""
    from pitch2board.analysis import load
    from pitch2board.analysis.summary import settings_of, summary
    from pitch2board.analysis.wording import interval
    from pitch2board.entering.wire import commitment_to

    runs = load(folder)
    salt, settings = runs.manifest.salt, settings_of(runs)
    lines = [f"The SHA-256 of its salt is {commitment_to(salt)}."] if salt else []
    for row in (row for row in summary(runs) if row["agent"] != runs.reference):
        who, gap = f"{settings.name(row['agent'])} ({settings.of(row)})", row["expected_gap"]
        lines.append(f"The gap of {who} to {runs.reference} is {interval(gap, '+z.1f')}.")
    return "".join(f"{single_line(line)}\n" for line in lines)
