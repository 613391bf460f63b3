"""The commands that need no agent: `p2b simulate`, `calibrate` and `compile`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import complain, emit, flag, switch
from pitch2board.inputs import InputError
from pitch2board.vocabulary import WorldSize


def simulate(
    seed: Annotated[int, flag("N", "The world's seed [42].")] = 42,
    seasons: Annotated[int, flag("N", "Up to 90 [1].")] = 1,
    world: Annotated[str, flag("W", "compact, or medium [medium].")] = "medium",
    edition: options.EditionName = None,
    rules: options.RulesFile = None,
    out: Annotated[Path, flag("DIR", "Where to write [simulated].")] = Path("simulated"),
) -> None:
    """Play seasons with no agent, and write matches.csv, clubs.csv and transfers.csv."""
    from pitch2board.game.editions import load_rules
    from pitch2board.runs.simulate import MAX_SIMULATED_SEASONS, Tables, days

    if not 1 <= seasons <= MAX_SIMULATED_SEASONS:
        raise InputError(f"seasons must be from 1 to {MAX_SIMULATED_SEASONS}, not {seasons}")
    tables, size, values = Tables(), WorldSize.parse(world), load_rules(rules, edition)
    for day in days(values, seed, seasons, size):
        tables.see(day)
    for name in ("matches", "clubs", "transfers"):
        table, path = getattr(tables, name), out / f"{name}.csv"
        emit(table.to_csv(index=False, lineterminator="\n"), path)
        emit(f"{path}: {len(table):,} rows\n")


def calibrate(
    check: Annotated[
        bool, switch("--check", "Replay a sample, and compare it with the file.")
    ] = False,
    edition: options.EditionName = None,
    rules: options.RulesFile = None,
    seeds: Annotated[int, flag("N", "Seeds per setting [200].", min=2, max=10_000)] = 200,
    seasons: Annotated[int, flag("N", "Longest horizon [10].", min=1, max=10)] = 10,
    world: Annotated[options.Many, flag("W", "compact or medium [both].")] = None,
    jobs: options.Cores = None,
    out: Annotated[
        Path | None,
        flag("FILE", "File to write [calibration.json], or to --check [the bundled one]."),
    ] = None,
) -> None:
    """Measure the mean and standard deviation of the baseline policy's scores, for Z-scores."""
    from pitch2board.game.editions import edition_of, load_rules
    from pitch2board.runs import calibration
    from pitch2board.runs.progress import Display

    names = ",".join(world or WorldSize).split(",")
    worlds = dict.fromkeys(map(WorldSize.parse, names))
    values = load_rules(rules, edition)
    with Display() as display:
        if check:
            stored = calibration.read_calibration(out, edition_of(values))
            if mismatch := calibration.first_mismatch(stored, values, jobs, display.advance):
                complain(mismatch)
                raise typer.Exit(options.CHECK_FAILED)
            emit(f"The calibration holds: {len(stored.samples)} episodes replay exactly.\n")
            return
        path = out or Path("calibration.json")
        if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
            raise InputError(f"cannot write {path}")
        options.check_writable(path)
        bundled = edition_of(values).calibration_file
        if path.resolve() in (bundled.resolve(), rules and rules.resolve()):
            raise InputError(f"{path} would be lost; choose another --out")
        made = calibration.calibrate(values, seeds, seasons, worlds, jobs, display.advance)
    emit(made.as_text(), path)
    emit(f"Wrote {len(made.rows)} rows, from {seeds} seeds each, to {path}\n")


def compile() -> None:
    """Compile the whole engine now, for a container image or a cluster.

    The code is for this kind of processor. It is kept in NUMBA_CACHE_DIR, or else in the user's
    cache folder.
    """
    from pitch2board.game.compiling import EVERY_ENTRY
    from pitch2board.sim.jit.ahead import compile_and_keep
    from pitch2board.sim.jit.code_cache import cache_root

    compile_and_keep(*EVERY_ENTRY)
    emit(f"All {len(EVERY_ENTRY)} parts of the engine are compiled, in {cache_root()}\n")
