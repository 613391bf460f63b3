"""`p2b verify`."""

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
    from pitch2board.review.verification import verify as verify_run
    from pitch2board.running.progress import Display

    with Display() as display:
        found = verify_run(run, salt, calibration, display.advance, jobs=jobs)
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
        emit(
            "The Z-scores' scale was not checked: give the run's calibration with --calibration.\n"
        )
    if found.unfinished:
        complain(f"{found.unfinished} more are unfinished; what there is of them replays too")
        raise typer.Exit(UNFINISHED)
