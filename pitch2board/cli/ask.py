"""`p2b ask`."""

from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.cli import options
from pitch2board.cli.options import flag
from pitch2board.cli.output import UNFINISHED, complain, emit, resumable


@resumable()
def ask(
    run: options.RunFolder,
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ADDRESS]...", help="A decision, as the report names it: EPISODE:STEP."
        ),
    ] = None,
    agent: Annotated[str | None, flag(metavar="A", help="With --worst: whose decisions.")] = None,
    worst: Annotated[
        int | None, flag(metavar="N", min=1, help="Ask the N costliest decisions.")
    ] = None,
    deals: Annotated[
        bool | None,
        typer.Option(
            "--deals/--no-deals", help="Whether --worst may pick deals [yes, if they are priced]."
        ),
    ] = None,
    cause: Annotated[
        str | None, flag(metavar="C", help="Make --worst pick by one cause, such as tactics.")
    ] = None,
    model: options.Models = None,
    policy: options.Policies = None,
    scaffold: options.Scaffolds = None,
    samples: Annotated[
        int, flag(metavar="K", min=1, max=1000, help="Answers per decision [1].")
    ] = 1,
    models: options.ModelsFile = None,
    api_base: options.ApiBase = None,
    price: options.Price = None,
    reasoning_effort: options.Efforts = None,
    max_cost: Annotated[
        float | None,
        flag(metavar="USD", help="Spending cap for all of a run's asks. It is remembered."),
    ] = None,
    dry_run: options.DryRun = False,
    fresh: Annotated[
        bool,
        typer.Option(
            "--fresh",
            help="Value on new futures, as is always done for an episode's costliest decisions.",
        ),
    ] = False,
    futures: options.Futures = None,
    jobs: Annotated[int | None, flag(metavar="N", help="Questions at once [8 a model].")] = None,
    salt: options.Salt = None,
    form: options.TableOrJson = "table",
) -> None:
    """Put decisions of a run to other models or policies, and value the answers alike.

    A model gets the messages that the first agent got, unless --scaffold names another scaffold.
    Answers are stored, so the same command pays for nothing twice. With no model or policy, the
    decisions are only valued again.
    """
    from pitch2board.futures.values import Family
    from pitch2board.reports.data import to_json
    from pitch2board.reports.decisions import answers_text, comparison
    from pitch2board.reports.dry_run import forecast_sheet
    from pitch2board.reports.plain_text import as_table
    from pitch2board.review.asking import Inquiry, has_a_costliest, worst_addresses
    from pitch2board.review.stored import StoredRun
    from pitch2board.running.execution import UnfinishedError
    from pitch2board.running.progress import Display

    as_json, stored, unfinished = options.wants_json(form), StoredRun.open(run, salt), None
    if not (addresses or worst) or ((agent or cause) and not worst):
        raise InputError("name the decisions by their addresses, or with --agent A --worst N")
    agents = {"model": model, "policy": policy, "models_file": models, "api_base": api_base}
    agents |= {"price": price, "reasoning_effort": reasoning_effort, "scaffold": scaffold}
    chosen = [part for given in addresses or [] for part in given.split(",") if part.strip()]
    fresh = bool(fresh or worst or has_a_costliest(stored, chosen))
    family = Family.FRESH if fresh else Family.EXPLAINING
    try:
        Inquiry.of(stored, chosen, agents, samples, family, futures)  # before the long part
        chosen += worst_addresses(stored, agent, worst, deals, None, cause) if worst else []
        inquiry = Inquiry.of(stored, chosen, agents, samples, family, futures)
        if dry_run:
            emit(as_table([forecast_sheet(inquiry.forecast(), "Questions", timed=False)]))
            return
        inquiry.put(jobs, max_cost, Display(what="questions"))
    except UnfinishedError as error:
        unfinished = error
    found = inquiry.answers()
    emit(to_json(found | {"agents": comparison(found)}) if as_json else answers_text(found, fresh))
    if unfinished:
        complain(str(unfinished))
        raise typer.Exit(UNFINISHED)
