"""`p2b simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.cli.options import EditionName, RulesFile, flag
from pitch2board.cli.output import emit


def simulate(
    seed: Annotated[int, flag(metavar="N", help="The world's seed [42].")] = 42,
    seasons: Annotated[int, flag(metavar="N", help="Up to 90 [1].")] = 1,
    world: Annotated[str, flag(metavar="W", help="compact, or medium [medium].")] = "medium",
    edition: EditionName = None,
    rules: RulesFile = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("simulated"),
) -> None:
    """Play seasons with no agent, and write matches.csv, clubs.csv and transfers.csv."""
    from pitch2board.basics.vocabulary import WorldSize
    from pitch2board.calibrating.simulate import MAX_SIMULATED_SEASONS, Tables, days
    from pitch2board.game.editions import load_rules

    if not 1 <= seasons <= MAX_SIMULATED_SEASONS:
        raise InputError(f"seasons must be from 1 to {MAX_SIMULATED_SEASONS}, not {seasons}")
    tables, size, values = Tables(), WorldSize.parse(world), load_rules(rules, edition)
    for day in days(values, seed, seasons, size):
        tables.see(day)
    for name in ("matches", "clubs", "transfers"):
        table, path = getattr(tables, name), out / f"{name}.csv"
        emit(table.to_csv(index=False, lineterminator="\n"), path)
        emit(f"{path}: {len(table):,} rows\n")
