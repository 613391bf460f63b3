"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


RunFolders = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")]
Baseline = Annotated[str, flag(metavar="AGENT", help="Set everyone against this agent [greedy].")]
RulesFile = Annotated[Path | None, flag(metavar="FILE", help="Rules of your own.")]
