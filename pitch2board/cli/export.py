"""`p2b export`."""

import json
import warnings
from pathlib import Path
from typing import Annotated

from pitch2board.basics.errors import InputError
from pitch2board.cli import options
from pitch2board.cli.options import flag
from pitch2board.cli.output import check_writable, complain, emit, resumable


@resumable()
def export(
    run: options.RunFolder,
    out: Annotated[Path, flag(metavar="FILE", help="A JSONL file, with one example per line.")],
    agent: Annotated[str | None, flag(metavar="A", help="Only this agent's decisions.")] = None,
    min_value: Annotated[
        float | None,
        flag(metavar="POINTS", help="Only decisions that gained at least this many points."),
    ] = None,
    salt: options.Salt = None,
) -> None:
    """Write a run's legal decisions as chat examples for fine-tuning, each with its value."""
    from pitch2board.training import examples

    check_writable(out)
    with warnings.catch_warnings(action="always", category=examples.ScoredWorldsWarning):
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        found = examples.export(run, agent, min_value, salt=salt)
    lines = [f"{json.dumps(example)}\n" for example in found]
    if not lines:
        worth = "" if min_value is None else f" worth {min_value:g} or more"
        raise InputError(f"no finished episode of {run} has a legal decision{worth}")
    emit("".join(lines), out)
    complain(f"wrote {len(lines):,} examples to {out}")
