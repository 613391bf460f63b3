"""`p2b calibrate`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.cli.options import EditionName, RulesFile, flag
from pitch2board.cli.output import CHECK_FAILED, check_writable, complain, emit


def calibrate(
    check: Annotated[
        bool, typer.Option("--check", help="Replay a sample, and compare it with the file.")
    ] = False,
    edition: EditionName = None,
    rules: RulesFile = None,
    seeds: Annotated[
        int, typer.Option(min=2, max=10_000, metavar="N", help="Seeds per setting.")
    ] = 200,
    seasons: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="Longest horizon.")] = 10,
    world: Annotated[list[str] | None, flag(metavar="W", help="compact or medium [both].")] = None,
    jobs: Annotated[int | None, flag(metavar="N", help="Processes [one a core].")] = None,
    out: Annotated[
        Path | None,
        flag(
            metavar="FILE",
            help="File to write [calibration.json], or to --check [the bundled one].",
        ),
    ] = None,
) -> None:
    """Measure the reference policy, whose mean and spread turn points into Z-scores."""
    from pitch2board.basics.vocabulary import WorldSize
    from pitch2board.calibrating import calibration
    from pitch2board.game.editions import edition_of, load_rules
    from pitch2board.running.progress import Display

    names = ",".join(world or WorldSize).split(",")
    worlds = dict.fromkeys(map(WorldSize.parse, names))
    values = load_rules(rules, edition)
    with Display() as display:
        if check:
            stored = calibration.read_calibration(out, edition_of(values))
            if mismatch := calibration.first_mismatch(stored, values, jobs, display.advance):
                complain(mismatch)
                raise typer.Exit(CHECK_FAILED)
            emit(f"The calibration holds: {len(stored.samples)} episodes replay exactly.\n")
            return
        path = out or Path("calibration.json")
        if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
            raise InputError(f"cannot write {path}")
        check_writable(path)
        if path.resolve() in (
            edition_of(values).calibration_file.resolve(),
            rules and rules.resolve(),
        ):
            raise InputError(f"{path} would be lost; choose another --out")
        made = calibration.calibrate(values, seeds, seasons, worlds, jobs, display.advance)
    emit(made.as_text(), path)
    emit(f"Wrote {len(made.rows)} rows, from {seeds} seeds each, to {path}\n")
