"""`p2b show`."""

from typing import Annotated

import typer

from pitch2board.cli import options
from pitch2board.cli.output import emit


def show(
    run: options.RunFolder,
    address: Annotated[str, typer.Argument(help="A decision, such as 3fa9c1d27e:41.")],
    form: options.TableOrJson = "table",
    futures: options.Futures = None,
    salt: options.Salt = None,
) -> None:
    """One decision: what was sent, every try, its value, and what greedy and expert would do."""
    from pitch2board.reports.data import to_json
    from pitch2board.reports.decisions import decision_text
    from pitch2board.review.moments import moment_at
    from pitch2board.review.stored import StoredRun

    write = to_json if options.wants_json(form) else decision_text
    emit(write(moment_at(StoredRun.open(run, salt), address, futures).described()))
