"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


RunFolders = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")]
Baseline = Annotated[str, flag(metavar="AGENT", help="Set everyone against this agent [greedy].")]
EditionName = Annotated[str | None, flag(metavar="E", help="The game: classic [classic].")]
RulesFile = Annotated[Path | None, flag(metavar="FILE", help="Rules of your own.")]
CalibrationFile = Annotated[Path | None, flag(metavar="FILE", help="Made for those rules.")]
Salt = Annotated[str | None, flag(metavar="TEXT", help="A secret, for private worlds [P2B_SALT].")]

# The settings of a single episode.
OneTier = Annotated[str, flag(metavar="T", help="coach, recruiter or manager [manager].")]
OneScenario = Annotated[str, flag(metavar="S", help="crisis, moneyball, rebuild, title [rebuild].")]
OneSeed = Annotated[str, flag(metavar="N", help="The world [42].")]
OneControl = Annotated[str, flag(metavar="C", help="prematch or inmatch [prematch].")]
OneHorizon = Annotated[str, flag(metavar="N", help="1 to 10 [1].")]
OneWorld = Annotated[str, flag(metavar="W", help="medium or compact [medium].")]
Repeat = Annotated[int, flag(metavar="N", min=0, help="To play one world again in a run [0].")]
