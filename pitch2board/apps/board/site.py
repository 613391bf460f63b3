"""Builds a leaderboard's static web site, and rebuilds it while the server runs.

Every link is relative, so the site works from any path.
"""

import filecmp
import math
import os
import re
import shlex
import sys
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import Timeout

from pitch2board.agents.cli.process import Child
from pitch2board.analysis.cells import setting_of
from pitch2board.analysis.runs import GAME, Row
from pitch2board.analysis.statistics import excludes_zero
from pitch2board.analysis.wording import RowLabels, ranges_text
from pitch2board.apps.board.attempts import Attempt, attempts_of, now, shown_time
from pitch2board.apps.board.folder import BASELINE, FORMAT, Board, Invitation, invitations_of
from pitch2board.apps.board.reported import reported_runs
from pitch2board.apps.board.standings import (
    ARCHIVE,
    PAGE,
    Contender,
    baselines_of,
    complete,
    cost_a_season,
    describe,
    is_described,
    tables_of,
)
from pitch2board.apps.board.wheel import WHEEL, own_wheel
from pitch2board.apps.board.wire import VERSION
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import locked
from pitch2board.journal.folder import RunFolder
from pitch2board.output import cost_text, write_whole
from pitch2board.reports.axes import Axis
from pitch2board.reports.data import to_json
from pitch2board.reports.page import environment
from pitch2board.reports.table import ReportTable
from pitch2board.runs.progress import Display
from pitch2board.sim.spec import fingerprint

_POLL_SECONDS = 1.0
_SECONDS_AFTER_FAILING = 60
_WAIT_FOREVER = -1

Table = list[tuple[Contender, Row]]
Listing = list[tuple[Invitation, list[Attempt]]]


def keep_site_current(board: Board) -> None:
    """Loop forever, rebuilding the site in a child process whenever the leaderboard changes."""
    command = ["nice", "-n", "15", sys.executable, "-P", "-m", "pitch2board", "board", "build"]
    command += [str(board.path), "--jobs", "1", "--quiet"]
    built = None
    while True:
        with suppress(InputError, OSError):  # a file may be in the middle of being replaced
            if (state := _state_of(board)) != built:
                with Child(command, Path.cwd(), dict(os.environ), _say) as builder:
                    while not builder.has_ended(_POLL_SECONDS):
                        pass
                if builder.exit_status == 0:
                    built = state
                else:
                    time.sleep(_SECONDS_AFTER_FAILING)
        time.sleep(_POLL_SECONDS)


def _say(line: str) -> None:
    sys.stderr.write(line)


def _state_of(board: Board) -> object:
    """Return a snapshot of the leaderboard's files and deadlines, for detecting any change."""
    records = [*board.path.glob("invitations/*.json"), *board.path.glob("reported/*/entry.json")]
    records.append(board.path / "settings.json")
    records += (begun := list(board.path.glob("attempts/*/attempt.json")))
    attempts = [Attempt(board, path.parent.name) for path in begun]
    stages = {each.id: "ended" if each.has_ended else each.is_overdue for each in attempts}
    return {path: path.stat().st_mtime_ns for path in records}, stages


def build(board: Board, out: Path, jobs: int | None = None, quiet: bool = False) -> None:
    """Finish entries that missed their deadline, score new ones, and write the site to `out`.

    Rankings are published first, and again after each entry's decisions have been analysed, which
    takes minutes. An entry that starts or ends meanwhile is published at once.
    """
    _check_target(board, out)
    shown: object = None

    def publish_any_change() -> None:
        nonlocal shown
        with suppress(OSError, InputError):  # no fault of the run in hand; the next call retries
            if (state := _state_of(board)) != shown:
                _published(board, out, 1, quiet=True)
                shown = state

    with _building_alone(board, Display(quiet)):
        while True:
            shown = before = _state_of(board)
            listed = reported_runs(board)
            try:
                homes = _published(board, out, jobs, quiet)
                if left := [home for home in homes if not is_described(home)]:
                    describe(left[-1], jobs, quiet, publish_any_change)
                elif reported_runs(board) == listed:
                    return
            except (OSError, InputError):
                if _state_of(board) == before:  # else a run was withdrawn while it was being read
                    raise


def open_if_new(board: Board) -> None:
    """Write a site with no rows, if there is none, to stand while the scripts play."""
    if not ((out := board.path / "site") / "board.json").exists():
        _write(board, out, [], {"refereed": [], "self_reported": []}, {})


def refresh(board: Board) -> None:
    """Rewrite the site in the leaderboard's folder, unless there is none or a build is running."""
    with suppress(Timeout), locked(board.path / "building.lock", 0):
        if (board.path / "site" / "board.json").exists():
            _published(board, board.path / "site", None, quiet=True)


def entries_table(board: Board) -> ReportTable:
    """Return a table of the invited competitors and submitted results, with the state of each."""
    rows = []
    for each in invitations_of(board):
        own = attempts_of(board, each)
        state = [f"{len(own)} of {each.attempts} attempts", *["revoked"] * each.revoked]
        state += [f"one in play until {x.status().deadline}" for x in own if not x.has_ended]
        rows.append((each.id, each.name, own[0].card.label if own else "", ", ".join(state)))
    for run in reported_runs(board):
        rows.append((run.path.name, run.entrant, ", ".join(run.agents), "self-reported"))
    return ReportTable("Entries", ("Id", "Entrant", "Agents", "State"), rows, labels=4)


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
    """Score new entries, write the site without waiting for reports, and return their folders."""
    listing = [(each, attempts_of(board, each)) for each in invitations_of(board)]
    for attempt in (attempt for _, own in listing for attempt in own if not attempt.has_ended):
        if attempt.is_overdue:
            attempt.play_out()
    refereed = _refereed(board, listing)
    reported = [
        Contender(fingerprint(run.path.name, x)[:10], run.entrant, x, {run.path.name: run.path})
        for run in reported_runs(board)
        for x in run.agents
    ]
    for contender in refereed + reported:
        try:
            for home in contender.homes.values():
                complete(board, home, jobs, Display(quiet))
            contender.pool(board.public_specs if contender in reported else None)
        except Exception as error:  # one entrant's run must not keep the others off the site
            if contender.baseline or isinstance(error, OSError):
                raise
            Display().say(f"{contender.agent} of {contender.entrant} has no row: {error!r:.200}")
            contender.broken, contender.rows, contender.homes = True, [], {}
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
        own.date = attempts[-1].status().started[:10]
        found.append(own)
    return found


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
    files |= {f"runs/{x}.html": home / PAGE for x, home in homes.items() if (home / PAGE).exists()}
    for name, source in files.items():
        if not ((out / name).exists() and filecmp.cmp(source, out / name)):
            write_whole(out / name, source.read_bytes())
    wheel = [] if board.settings.install else [WHEEL]
    if wheel and not (out / WHEEL).exists():
        write_whole(out / WHEEL, own_wheel())
    settings = RowLabels(specs := [spec.model_dump(mode="json") for spec in board.public_specs])
    names = dict.fromkeys(
        map(settings.of, sorted(specs, key=lambda x: setting_of({"knowledge": None} | x)))
    )
    templates = environment(__package__)
    templates.globals |= {"board": board, "cost_chart": _cost_chart, "wheel": WHEEL}
    templates.globals |= {"settings": settings, "version": VERSION, "built": shown_time(now())}
    templates.globals["anchors"] = {name: re.sub(r"\W+", "-", name) for name in names}
    templates.tests["clear"] = excludes_zero
    templates.filters |= {"ranges": ranges_text, "quoted": shlex.quote}
    templates.filters["cost_a_season"] = lambda row: cost_text(cost_a_season(row))
    rows = {kind: [pair for table in own for pair in table] for kind, own in tables.items()}
    front = {
        "by_setting": {
            name: {
                kind: [x for x in own if settings.of(x[1]) == name] for kind, own in rows.items()
            }
            for name in names
        },
        "axis": Axis.of_intervals(row["expected_gap"] for own in rows.values() for _, row in own),
        "waiting": [x for x in kinds["refereed"] if x.in_play and not (x.rows or x.broken)],
    }
    pages: dict[str, tuple[str, dict[str, Any]]] = {
        "index": ("index", front),
        "attempts": ("attempts", {"listing": listing, "attempts": data["attempts"]}),
        "about": ("about", {}),
        "enter": ("enter", {}),
    }
    hashes = {attempt["id"]: attempt["sha256"] for attempt in data["attempts"]}
    for kind, contenders in kinds.items():
        for each in contenders:
            values = {"own": each, "kind": kind, "files": files, "hashes": hashes}
            pages[f"agent-{each.id}"] = ("contender", values)
    for name, (template, values) in pages.items():
        page = templates.get_template(f"{template}.html.jinja").render(values)
        write_whole(out / f"{name}.html", page.encode())
    write_whole(out / "board.json", to_json(data).encode())
    current = {*files, *wheel, *(f"{name}.html" for name in pages)}
    ours = ("agent-*.html", "runs/*.zip", "runs/*.html", "pitch2board-*.whl")
    for path in (path for pattern in ours for path in out.glob(pattern)):
        if path.relative_to(out).as_posix() not in current:  # of an entry that the host has removed
            path.unlink()


def _row(contender: Contender, row: Row) -> Row:
    account = row["account"]
    return {
        "entrant": contender.entrant,
        "agent": contender.agent,
        **{name: row[name] for name in ("model", "scaffold", *GAME, "worlds")},
        **{name: row[name] for name in ("place", "tied_with", "rank", "marks")},
        "date": None if contender.baseline else contender.date,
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
    """Return an attempt's row for the site. Until it ends, its secret seed shows only as a hash."""
    row = {"entrant": invitation.name, "agent": attempt.card.label}
    row["page"] = f"agent-{invitation.id}.html"
    row |= attempt.status().model_dump(exclude={"overdue"})
    return row | {"run": f"runs/{attempt.id}.zip" if attempt.id in homes else None}


class CostChart(NamedTuple):
    points: list[tuple[float, Contender, Row]]
    """Each row that has a cost, with its place on the axis of cost, which is logarithmic."""
    dollars: list[tuple[float, str]]
    """The place and label of each tick on that axis."""
    up: Axis


def _cost_chart(table: Table) -> CostChart | None:
    """Return the chart of score against cost for the rows that have a cost, or None if none has."""
    if not (paid := [(contender, row) for contender, row in table if cost_a_season(row)]):
        return None
    logs = [math.log10(max(cost_a_season(row) or 0.0, 1e-4)) for _, row in paid]
    powers = range(math.floor(min(logs) - 0.1), math.ceil(max(logs) + 0.1) + 1)
    across = Axis(powers[0], powers[-1])
    return CostChart(
        [(across.place(log), *own) for log, own in zip(logs, paid, strict=True)],
        [(across.place(power), f"${10.0**power:,.{max(-power, 0)}f}") for power in powers],
        Axis.of_intervals(row["expected_gap"] for _, row in paid),
    )
