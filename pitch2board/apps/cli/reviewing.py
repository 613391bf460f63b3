"""The commands that read a run, from `p2b report` to `p2b verify`."""

import json
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import complain, emit, flag, resumable, switch, with_flags
from pitch2board.apps.cli.playing import open_app
from pitch2board.apps.cli.running import emit_forecast
from pitch2board.inputs import InputError
from pitch2board.output import counted, single_line
from pitch2board.sim.spec import items_of
from pitch2board.vocabulary import FUTURES, choice_among

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Runs = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")]
TableOrJson = Annotated[str, flag("F", "table or json.", "--format")]
Participants = Annotated[bool, switch("--participants", "Give each person a row.")]
Futures = Annotated[
    int | None, flag("N", f"Rollouts to value a decision [as stored, or else {FUTURES}].")
]
Baseline = Annotated[
    str | None, flag("AGENT", "Also compare each agent with this one. Z stays against greedy.")
]


def _wants_json(form: str) -> bool:
    return choice_among("format", form, ("table", "json")) == "json"


def report(
    runs: Runs,
    form: Annotated[
        str | None, flag("F", "table, json, csv, markdown, latex or html.", "--format")
    ] = None,
    baseline: Baseline = None,
    out: Annotated[
        Path | None, flag("FILE", "File to write. Its extension picks the format.")
    ] = None,
    table: Annotated[
        options.Many, flag("NAME", "Only this table, such as scores. May be repeated.")
    ] = None,
    full: Annotated[bool, switch("--full", "Print every table.")] = False,
    compare: options.Compare = None,
    figures: Annotated[Path | None, flag("DIR", "Also write every figure there, as PDF.")] = None,
    methods: Annotated[
        bool, switch("--methods", "Only the paragraph of methods, for a paper.")
    ] = False,
    participants: Participants = False,
    salt: options.Salt = None,
) -> None:
    """Report one run, or several together."""
    from pitch2board import reports
    from pitch2board.analysis import load
    from pitch2board.reports.tables import NO_VALUES, unexplained_note

    ending = out.suffix.lower() if out else ""
    if not form and ending not in (*_BY_SUFFIX, ".txt", ""):
        raise InputError(
            f"no format is known for {ending}; use .txt, {', '.join(_BY_SUFFIX)} or --format. "
            "For figures, use --figures DIR"
        )
    chosen = reports.Format.parse(form or _BY_SUFFIX.get(ending, "table"))
    loaded = load(*runs, participants=participants)
    loaded = loaded.comparing(compare) if compare else loaded
    if sum(map(bool, (methods, table, full))) > 1:
        raise InputError("give only one of --methods, --table and --full")
    if figures:
        from pitch2board.reports.figures import write_figures

        options.check_writable(figures)
        names = ", ".join(path.name for path in write_figures(loaded, figures))
        complain(f"wrote {names} in {figures}")
        if note := unexplained_note(loaded):
            complain(f"account.pdf is incomplete. {note}")
    if methods:
        emit(reports.methods_paragraph(loaded, chosen), out)
    else:
        emit(reports.report(loaded, chosen, baseline, items_of(table or []), salt, full=full), out)
    lacks_values = loaded.seasons["accounted"].isna().all()
    if chosen is reports.Format.CSV and lacks_values and not loaded.manifest.arena:
        complain(NO_VALUES)  # the other formats say so themselves


@with_flags("runs port host no_open participants salt public_url")
def view(
    runs: Runs, participants: Participants = False, salt: options.Salt = None, **flags: Any
) -> None:
    """Browse results in a web app, from rankings down to one decision. It updates during a run."""
    from pitch2board.apps.web import viewer
    from pitch2board.apps.web.library import Library
    from pitch2board.workers import exit_at_once

    library = Library(runs, salt, participants)
    try:
        library.check_salt()
    except InputError as error:
        if salt is not None:
            raise
        complain(f"episodes may not open: {error}")
    library.follow()
    open_app(viewer.routes(library), flags, shows_errors=True)
    # The viewer has nothing to save. An ordinary exit would wait while the engine compiles in the
    # background, and can crash in LLVM while it loads.
    exit_at_once(0)


@resumable()
def explain(
    run: Run,
    agent: Annotated[str | None, flag("A", "Only this agent's episodes.")] = None,
    futures: Futures = None,
    jobs: options.Cores = None,
    scheduler: options.Scheduler = None,
    salt: options.Salt = None,
) -> None:
    """Estimate the league points that each decision gained or lost. No API key is needed."""
    from pitch2board.reports.table import as_table
    from pitch2board.reports.tables import tables_of
    from pitch2board.runs.review import explanation

    runs = explanation.explain(run, agent, futures, jobs=jobs, scheduler=scheduler, salt=salt)
    if agent is not None:
        runs = runs.select(agent=runs.manifest.label_of(agent))
    names = ("where-the-points-went", "costliest-decisions", "contrasts-by-cause")
    emit(as_table(tables_of(runs, names=names)))


def show(
    run: Run,
    address: Annotated[str, typer.Argument(help="A decision, such as 3fa9c1d27e:41.")],
    form: TableOrJson = "table",
    futures: Futures = None,
    salt: options.Salt = None,
) -> None:
    """Show one decision: the prompt, the replies, the points gained, and two baselines' choices."""
    from pitch2board.journal.episodes import address_of, resolved
    from pitch2board.reports.data import to_json
    from pitch2board.reports.decisions import decision_text, ending_text
    from pitch2board.runs.review.moments import ending_of, moment_at
    from pitch2board.runs.review.stored import StoredRun

    as_json, stored = _wants_json(form), StoredRun.open(run, salt)
    planned, step = resolved(stored.manifest, address)
    if (ending := ending_of(stored, planned)) and ending["address"] == address_of(planned, step):
        emit(to_json(ending) if as_json else ending_text(ending))
        return
    shown = moment_at(stored, address, futures).described()
    emit(to_json(shown) if as_json else decision_text(shown))


@resumable()
@with_flags(
    f"run addresses agent worst deals cause model policy scaffold samples {options.MODELS} "
    "max_cost dry_run fresh futures jobs salt form"
)
def ask(
    run: Run,
    addresses: Annotated[
        options.Many,
        typer.Argument(
            metavar="[ADDRESS]...", help="A decision, as the report names it: EPISODE:STEP."
        ),
    ] = None,
    agent: Annotated[str | None, flag("A", "With --worst: whose decisions.")] = None,
    worst: Annotated[int | None, flag("N", "Ask the N costliest decisions.", min=1)] = None,
    deals: Annotated[
        bool | None,
        switch("--deals/--no-deals", "Whether --worst may pick deals [yes, if they are priced]."),
    ] = None,
    cause: Annotated[
        str | None, flag("C", "Make --worst pick by one cause, such as tactics.")
    ] = None,
    samples: Annotated[int, flag("K", "Answers per decision [1].", min=1, max=1000)] = 1,
    max_cost: Annotated[
        float | None, flag("USD", "Spending cap for all of a run's asks. It is remembered.")
    ] = None,
    fresh: Annotated[
        bool,
        switch(
            "--fresh",
            "Value on new futures, as is always done for an episode's costliest decisions.",
        ),
    ] = False,
    futures: Futures = None,
    jobs: Annotated[int | None, flag("N", "Questions at once [8 a model].")] = None,
    salt: options.Salt = None,
    form: TableOrJson = "table",
    **agents: Any,
) -> None:
    """Have other models or policies answer a run's decisions, and compare the points gained.

    A model gets the original agent's messages, unless --scaffold names another scaffold. Answers
    are stored, so the same command pays for nothing twice. With no model or policy, only the
    original actions are evaluated again.
    """
    from pitch2board.game.futures.values import Family
    from pitch2board.reports.data import to_json
    from pitch2board.reports.decisions import answers_text, comparison
    from pitch2board.runs.execution import UnfinishedError
    from pitch2board.runs.review.asking import Inquiry, has_a_costliest, worst_addresses
    from pitch2board.runs.review.stored import StoredRun

    as_json, stored, unfinished = _wants_json(form), StoredRun.open(run, salt), None
    if not (addresses or worst) or ((agent or cause) and not worst):
        raise InputError("name the decisions by their addresses, or with --agent A --worst N")
    chosen = [part for given in addresses or [] for part in given.split(",") if part.strip()]
    fresh, dry_run = bool(fresh or worst or has_a_costliest(stored, chosen)), agents.pop("dry_run")
    inquiry = Inquiry(
        stored, agents, samples, Family.FRESH if fresh else Family.EXPLAINING, futures
    )
    inquiry.add(chosen)
    inquiry.add(worst_addresses(stored, agent, worst, deals, cause) if worst else [])
    if dry_run:
        emit_forecast(inquiry.forecast(), "Questions", timed=False)
        return
    try:
        inquiry.put(jobs, max_cost)
    except UnfinishedError as error:
        unfinished = error
    found = inquiry.answers()
    emit(to_json(found | {"agents": comparison(found)}) if as_json else answers_text(found, fresh))
    if unfinished:
        complain(str(unfinished))
        raise typer.Exit(options.UNFINISHED)


@resumable()
def export(
    run: Run,
    out: Annotated[Path, flag("PATH", "A JSONL file; for atif, a new or empty folder.")],
    agent: Annotated[str | None, flag("A", "Only this agent's decisions.")] = None,
    min_value: Annotated[
        float | None, flag("POINTS", "Only decisions that gained at least this many points.")
    ] = None,
    salt: options.Salt = None,
    form: Annotated[str, flag("F", "chat, or atif: a file for each episode.", "--format")] = "chat",
) -> None:
    """Export a run's decisions and the points each gained, for fine-tuning or transcript tools.

    A run that has not been explained is explained first.
    """
    from pitch2board.training import examples

    options.check_writable(out)
    if choice_among("format", form, ("chat", "atif")) == "atif":
        if min_value is not None:
            raise InputError("--min-value does not apply to atif, which holds whole episodes")
        _export_atif(run, out, agent, salt)
        return
    with warnings.catch_warnings(action="always", category=examples.ScoredWorldsWarning):
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        found = examples.export(run, agent, min_value, salt=salt)
    lines = [f"{json.dumps(example)}\n" for example in found]
    if not lines:
        worth = "" if min_value is None else f" worth {min_value:g} or more"
        raise InputError(f"no finished episode of {run} has a legal decision{worth}")
    emit("".join(lines), out)
    complain(f"wrote {len(lines):,} examples to {out}")


def _export_atif(run: Path, out: Path, agent: str | None, salt: str | None) -> None:
    from pitch2board.training import trajectories

    if out.suffix.lower() in (".json", ".jsonl") or out.is_file() or any(out.glob("*")):
        raise InputError(f"atif is a file for each episode, so {out} must be a new or empty folder")
    texts = {x["extra"]["name"]: json.dumps(x) for x in trajectories(run, agent, salt=salt)}
    if not texts:
        raise InputError(f"{run} has nothing to export, since no chosen episode has begun")
    for name, text in texts.items():
        emit(f"{text}\n", out / f"{name}.json")
    complain(f"wrote {counted(len(texts), 'episode')} to {out}")


def verify(
    run: Annotated[Path, typer.Argument(help="A run folder, or its zip archive.")],
    salt: options.Salt = None,
    calibration: options.CalibrationFile = None,
    jobs: options.Cores = None,
) -> None:
    """Replay every episode with no model, and recompute its scores."""
    from pitch2board.journal.folder import RunFolder, unpacked
    from pitch2board.runs.progress import Display
    from pitch2board.runs.review.verification import verify as verify_run

    with Display() as display, unpacked(run) if run.is_file() else nullcontext(run) as folder:
        found = verify_run(folder, salt, calibration, display.advance, jobs=jobs)
        is_from_a_board = run.is_file() or RunFolder(folder).read_manifest().salt
        figures = _as_on_a_board(folder) if is_from_a_board and not found.differences else ""
    if found.differences:
        for difference in found.differences:
            complain(difference)
        raise typer.Exit(options.CHECK_FAILED)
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
        raise typer.Exit(options.UNFINISHED)


def _as_on_a_board(folder: Path) -> str:
    """Return the lines by which a reader can match a run to its row on a leaderboard's site."""
    from pitch2board.analysis import load
    from pitch2board.analysis.summary import settings_of, summary
    from pitch2board.analysis.wording import interval
    from pitch2board.apps.board.wire import commitment_to

    runs = load(folder)
    salt, settings = runs.manifest.salt, settings_of(runs)
    lines = [f"The SHA-256 of its salt is {commitment_to(salt)}."] if salt else []
    for row in (row for row in summary(runs) if row["agent"] != runs.reference):
        who, gap = f"{settings.name(row['agent'])} ({settings.of(row)})", row["expected_gap"]
        lines.append(f"The gap of {who} to {runs.reference} is {interval(gap, '+z.1f')}.")
    return "".join(f"{single_line(line)}\n" for line in lines)


def power(
    runs: Runs,
    seeds: Annotated[int | None, flag("N", "Seeds per scenario [the run's].")] = None,
    gap: Annotated[float, flag("POINTS", "The gap to be detected [1].")] = 1.0,
    baseline: Baseline = None,
    form: TableOrJson = "table",
) -> None:
    """Show the least score difference that N seeds can detect, and the seeds that --gap needs."""
    from pitch2board import analysis
    from pitch2board.reports.comparisons import power_table
    from pitch2board.reports.data import to_json
    from pitch2board.reports.table import as_table

    as_json = _wants_json(form)
    loaded = analysis.load(*runs)
    rows = analysis.power(loaded, seeds, gap, baseline)
    emit(to_json(rows) if as_json else as_table([power_table(loaded, rows)]))
