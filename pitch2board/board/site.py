"""`p2b board build`: the static site. Every link is relative, so it works from any path."""

import filecmp
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from filelock import Timeout

from pitch2board.analysis.runs import SETTING, Row
from pitch2board.analysis.wording import Settings, ranges_text
from pitch2board.basics.errors import InputError
from pitch2board.basics.printable import cost_text
from pitch2board.basics.streams import write_whole
from pitch2board.board.attempts import Attempt, attempts_of, now, shown_time
from pitch2board.board.charts import bar_of, cost_chart
from pitch2board.board.folder import FORMAT, Board
from pitch2board.board.invitations import BASELINE, Invitation, invitations_of
from pitch2board.board.reported import reported_runs
from pitch2board.board.scoring import ARCHIVE, PAGE, baselines_of, complete, describe
from pitch2board.board.standings import Contender, cost_a_season, tables_of
from pitch2board.board.upkeep import state_of
from pitch2board.entering.wire import VERSION
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.locks import locked
from pitch2board.reports.data import to_json
from pitch2board.reports.sheet import Sheet
from pitch2board.reports.templating import environment
from pitch2board.running.progress import Display
from pitch2board.settings.spec import fingerprint

Listing = list[tuple[Invitation, list[Attempt]]]
_WAIT_FOREVER = -1


def build(board: Board, out: Path, jobs: int | None = None, quiet: bool = False) -> None:
    """Play out overdue attempts, score whatever is new, and write the site to `out`.

    Ranks are published first, and again with each run's account, since valuing takes minutes.
    An attempt that starts or ends meanwhile is published at once.
    """
    _check_target(board, out)
    shown: object = None

    def publish_any_change() -> None:
        nonlocal shown
        with suppress(OSError, InputError):  # no fault of the run in hand; the next call retries
            if (state := state_of(board)) != shown:
                _published(board, out, 1, quiet=True)
                shown = state

    with _building_alone(board, Display(quiet)):
        while True:
            shown = before = state_of(board)
            listed = reported_runs(board)
            try:
                homes = _published(board, out, jobs, quiet)
                if left := [home for home in homes if not (home / PAGE).exists()]:
                    describe(left[-1], jobs, quiet, publish_any_change)
                elif reported_runs(board) == listed:
                    return
            except (OSError, InputError):
                if state_of(board) == before:  # else a run was withdrawn while it was being read
                    raise


def refresh(board: Board) -> None:
    """Write the board's own site again, if it has one. A build under way does that by itself."""
    with suppress(Timeout), locked(board.path / "building.lock", 0):
        if (board.path / "site" / "board.json").exists():
            _published(board, board.path / "site", None, quiet=True)


def entries_sheet(board: Board) -> Sheet:
    """Return the table of `p2b board list`."""
    rows = []
    for each in invitations_of(board):
        own = attempts_of(board, each)
        state = [f"{len(own)} of {each.attempts} attempts", *["revoked"] * each.revoked]
        state += [f"one in play until {x.status().deadline}" for x in own if not x.has_ended]
        rows.append((each.id, each.name, own[0].card.label if own else "", ", ".join(state)))
    for run in reported_runs(board):
        rows.append((run.path.name, run.entrant, ", ".join(run.agents), "self-reported"))
    return Sheet("Entries", ("Id", "Entrant", "Agents", "State"), rows, labels=4)


def _building_alone(board: Board, display: Display) -> AbstractContextManager[object]:
    try:
        return locked(lock_file := board.path / "building.lock", 0)
    except Timeout:
        display.say("Waiting for another build of this board, such as its server's, to end.")
        return locked(lock_file, _WAIT_FOREVER)


def _check_target(board: Board, out: Path) -> None:
    if board.path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} holds the board's own folder, whose salts are secret")
    is_site = (out / "board.json").exists() or out.resolve() == (board.path / "site").resolve()
    if out.exists() and not is_site and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out} holds other files, and is not a board's site")


def _published(board: Board, out: Path, jobs: int | None, quiet: bool) -> list[Path]:
    """Write the site as far as the runs have been described, and return the runs' folders."""
    listing = [(each, attempts_of(board, each)) for each in invitations_of(board)]
    for attempt in (attempt for _, own in listing for attempt in own if not attempt.has_ended):
        if attempt.is_overdue:
            attempt.play_out()
    refereed, reported = _refereed(board, listing), _reported(board)
    for contender in refereed + reported:
        try:
            for home in contender.homes.values():
                complete(board, home, jobs, Display(quiet))
            contender.pool(board.public_specs if contender in reported else None)
        except Exception as error:  # one entrant's run must not keep the others off the site
            if contender.baseline or isinstance(error, OSError):
                raise
            Display().say(f"{contender.agent} of {contender.entrant} has no row: {error!r:.200}")
            contender.broken, contender.rows, contender.worst, contender.homes = True, [], [], {}
    homes = {name: home for each in refereed + reported for name, home in each.homes.items()}
    _write(board, out, listing, {"refereed": refereed, "self_reported": reported}, homes)
    return list(homes.values())


def _refereed(board: Board, listing: Listing) -> list[Contender]:
    scripts = baselines_of(board)
    found = [
        Contender(name, BASELINE, name, {"baselines": scripts}, baseline=True)
        for name in RunFolder(scripts / "run").read_manifest().agents
    ]
    for invitation, attempts in (pair for pair in listing if pair[1]):
        homes = {attempt.id: attempt.path for attempt in attempts if attempt.has_ended}
        own = Contender(invitation.id, invitation.name, attempts[0].card.label, homes)
        own.attempts, own.allowed = len(attempts), invitation.attempts
        own.revoked, own.in_play = invitation.revoked, len(homes) < len(attempts)
        found.append(own)
    return found


def _reported(board: Board) -> list[Contender]:
    return [
        Contender(
            fingerprint(run.path.name, agent)[:10], run.entrant, agent, {run.path.name: run.path}
        )
        for run in reported_runs(board)
        for agent in run.agents
    ]


def _write(
    board: Board,
    out: Path,
    listing: Listing,
    kinds: dict[str, list[Contender]],
    homes: dict[str, Path],
) -> None:
    tables = {kind: tables_of(contenders) for kind, contenders in kinds.items()}
    data: Row = {"format": FORMAT, "version": VERSION}
    data |= board.settings.model_dump(exclude={"format"})
    data |= {kind: [_row(*pair) for table in own for pair in table] for kind, own in tables.items()}
    data["attempts"] = [
        _listed(invitation, attempt, homes) for invitation, own in listing for attempt in own
    ]
    (out / "runs").mkdir(parents=True, exist_ok=True)
    # This file marks the folder as a site, should the build be cut short.
    if not (out / "board.json").exists():
        write_whole(out / "board.json", b"{}")
    files = {f"runs/{name}.zip": home / ARCHIVE for name, home in homes.items()}
    files |= {
        f"runs/{name}.html": home / PAGE for name, home in homes.items() if (home / PAGE).exists()
    }
    for name, source in files.items():
        if not ((out / name).exists() and filecmp.cmp(source, out / name)):
            write_whole(out / name, source.read_bytes())
    templates = environment(__package__)
    templates.globals |= {"board": board, "bar_of": bar_of, "cost_chart": cost_chart}
    templates.globals |= {
        "settings": Settings(spec.model_dump(mode="json") for spec in board.public_specs)
    }
    templates.globals |= {"version": VERSION, "built": shown_time(now())}
    templates.filters["ranges"] = ranges_text
    templates.filters["cost"] = lambda row: cost_text(cost_a_season(row))
    pages: dict[str, tuple[str, dict[str, Any]]] = {
        "index": ("index", {"tables": tables}),
        "attempts": ("attempts", {"listing": listing, "attempts": data["attempts"]}),
        "about": ("about", {}),
    }
    hashes = {attempt["id"]: attempt["sha256"] for attempt in data["attempts"]}
    for kind, contenders in kinds.items():
        for each in contenders:
            pages[f"agent-{each.id}"] = (
                "contender",
                {"own": each, "kind": kind, "files": files, "hashes": hashes},
            )
    for name, (template, values) in pages.items():
        write_whole(
            out / f"{name}.html",
            templates.get_template(f"{template}.html.jinja").render(values).encode(),
        )
    write_whole(out / "board.json", to_json(data).encode())
    current = {*files, *(f"{name}.html" for name in pages)}
    for path in (*out.glob("agent-*.html"), *out.glob("runs/*.zip"), *out.glob("runs/*.html")):
        if path.relative_to(out).as_posix() not in current:  # of an entry that the host has removed
            path.unlink()


def _row(contender: Contender, row: Row) -> Row:
    account = row["account"]
    return {
        "entrant": contender.entrant,
        "agent": contender.agent,
        **{name: row[name] for name in ("model", "scaffold", *SETTING, "worlds")},
        **{name: row[name] for name in ("place", "tied_with", "rank", "marks")},
        "attempts": contender.attempts,
        "attempts_pooled": len(contender.homes),
        "attempts_allowed": contender.allowed,
        "baseline": contender.baseline,
        "revoked": contender.revoked,
        "gap": row["expected_gap"],
        **{name: row[name] for name in ("z_expected", "skip_rate", "defaulted")},
        "cost_usd_a_season": cost_a_season(row),
        "causes": account and account["causes"],
        "runs": [f"runs/{name}.zip" for name in contender.homes],
        "page": f"agent-{contender.id}.html",
    }


def _listed(invitation: Invitation, attempt: Attempt, homes: dict[str, Path]) -> Row:
    """Return what is public of an attempt: until it ends, its times and its salt's hash."""
    own = {
        "entrant": invitation.name,
        "agent": attempt.card.label,
        "page": f"agent-{invitation.id}.html",
    }
    run = f"runs/{attempt.id}.zip" if attempt.id in homes else None
    return own | attempt.status().model_dump(exclude={"overdue"}) | {"run": run}
