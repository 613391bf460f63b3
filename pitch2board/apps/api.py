"""`pitch2board.evaluate`, `arena` and `estimate`: the jobs of `p2b evaluate` and `p2b arena`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.game.editions import edition_named, edition_of, load_rules
from pitch2board.inputs import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.runs.calibration import read_calibration
from pitch2board.runs.entrants import Policies, entrants_named, entrants_of
from pitch2board.runs.execution import carry_out
from pitch2board.runs.forecast import Forecast, forecasts
from pitch2board.runs.plan import (
    RunPlan,
    make_arena_plan,
    make_plan,
    notices_of,
    refuse_strays,
    unused_settings,
    with_precision,
)
from pitch2board.runs.progress import Display
from pitch2board.runs.review import explanation
from pitch2board.runs.tracks import Track, load_track
from pitch2board.sim.rules import Rules
from pitch2board.workers import check_jobs

if TYPE_CHECKING:
    from pitch2board.apps.board.entering import Entry


def evaluate(
    track: str | Path | Policies = "model",
    *,
    jobs: int | None = None,
    max_cost: float | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    explain: bool = False,
    board: str | None = None,
    take_over: bool = False,
    **settings: Any,
) -> Runs:
    """Play a track into a run folder, or resume it there, and return all that the folder holds.

    `track` is a bundled track's name or a TOML file. `settings` are the keys of a track, which
    they override, and these:

    - `policy`: a name, a class, a `functools.partial` of a class, a list of those, or a dict of
      them by label. Given in place of `track`, it plays the track `model`.
    - `out`, `salt`, `models_file`, `rules` and `calibration`, as on the command line.

    With `board`, the address of a board, one agent plays an attempt there, on the board's track.
    `take_over` goes on with the attempt in play, if its own `out` has been lost.

    `explain` values every decision afterwards. Raises `InputError` for bad settings, and
    `UnfinishedError` if episodes are left to play.
    """
    check_jobs(jobs)
    if board is None:
        if take_over:
            raise InputError("--take-over is for an attempt at a --board")
        plan = _plan(track, False, False, **settings)
        (display := Display(quiet)).say(*notices_of(plan, settings))
        carry_out(plan, jobs, max_cost, scheduler, display)
        out, salt = plan.folder.path, plan.salt
    else:
        entry = _entry(board, track, Display(quiet), **settings)[0]
        entry.display.say(*unused_settings(settings, [entry.entrant]))
        entry.play(jobs, max_cost, scheduler, take_over)
        out, salt = entry.out, None
    if explain:
        return explanation.explain(out, quiet=quiet, jobs=jobs, scheduler=scheduler, salt=salt)
    return load(out)


def arena(
    track: str | Path | Policies = "model",
    *,
    jobs: int | None = None,
    max_cost: float | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Runs:
    """Play a track's agents against each other in the same leagues, or resume that run.

    The arguments are those of `evaluate`, and `seats`: how many clubs of a league the agents run.
    `jobs` counts leagues.
    """
    check_jobs(jobs)
    plan = _plan(track, True, False, **settings)
    (display := Display(quiet, "leagues")).say(*notices_of(plan, settings))
    carry_out(plan, jobs, max_cost, scheduler, display)
    return load(plan.folder.path)


def estimate(
    track: str | Path | Policies = "model",
    *,
    jobs: int | None = None,
    max_cost: float | None = None,
    board: str | None = None,
    arena: bool = False,
    **settings: Any,
) -> list[Forecast]:
    """Forecast each agent's remaining episodes, calls, tokens, cost and time under `evaluate`.

    With `arena`, the forecast is of an arena. No API key is needed, and nothing is written.
    """
    check_jobs(jobs)
    if board is not None:
        entry, grid = _entry(board, track, Display(quiet=True), **settings)
        entry.check_invitation()
        rules = load_rules(edition=grid.edition)
        calibration = read_calibration(None, edition_of(rules))
        with tempfile.TemporaryDirectory() as empty:  # the whole attempt, on as many public worlds
            plan = make_plan(grid, [entry.entrant], Path(empty), rules, calibration, None, True)
            return forecasts(plan, jobs, max_cost)
    plan = _plan(track, arena, True, **settings)
    refuse_strays(plan)
    Display().say(*notices_of(plan, settings))
    return forecasts(plan, jobs, max_cost)


def _plan(
    track: str | Path | Policies,
    in_arena: bool,
    dry_run: bool,
    /,
    policy: Policies | None = None,
    out: str | Path | None = None,
    salt: str | None = None,
    models_file: str | Path | None = None,
    rules: Rules | str | Path | None = None,
    calibration: str | Path | None = None,
    **settings: Any,
) -> RunPlan:
    track, grid, policy = _track(track, policy, models_file, settings)
    name = Path(track).stem.lower() + ("-arena" if in_arena else "")
    folder = RunFolder(Path(out) if out else Path("runs") / name)
    earlier = folder.read_manifest().agents if folder.manifest_path.exists() else {}
    edition = edition_of(rules := load_rules(rules, grid.edition))
    entrants = (entrants_named if in_arena else entrants_of)(grid, policy, earlier, edition)
    scale = read_calibration(Path(calibration) if calibration else None, edition)
    if in_arena:
        plan = make_arena_plan(grid, entrants, folder, rules, scale, salt, dry_run)
    else:
        plan = make_plan(grid, entrants, folder.path, rules, scale, salt, dry_run)
    return with_precision(plan, grid)


def _track(
    track: str | Path | Policies,
    policy: Policies | None,
    models_file: str | Path | None,
    settings: dict[str, Any],
) -> tuple[str | Path, Track, Policies | None]:
    """Return the track's name, the track, and any policies that are given as classes."""
    if not isinstance(track, str | Path):
        track, policy = "model", track
    if isinstance(policy, str) or (
        isinstance(policy, list) and all(isinstance(name, str) for name in policy)
    ):
        settings, policy = settings | {"policy": policy}, None
    return track, load_track(track, settings, models_file), policy


def _entry(
    url: str,
    track: str | Path | Policies,
    display: Display,
    policy: Policies | None = None,
    out: str | Path | None = None,
    models_file: str | Path | None = None,
    **settings: Any,
) -> tuple["Entry", Track]:
    from pitch2board.apps.board import client, entering

    others = {name: settings.pop(name, None) for name in ("salt", "rules", "calibration")}
    name, grid, policy = _track(track, policy, models_file, settings)
    # A track that the user names chooses its settings as flags do.
    chosen = {} if name == "model" else dict.fromkeys(load_track(name, {}).model_fields_set, True)
    chosen |= {key: value for key, value in (settings | others).items() if value is not None}
    terms = entering.terms_of(board := client.BoardClient.of(url))
    grid = entering.on_the_boards_track(grid, terms, chosen)
    folder = Path(out) if out else Path("runs") / "board"
    entrants = entrants_of(
        grid, policy, entering.earlier_cards(folder), edition_named(terms.edition)
    )
    return entering.Entry(board, terms, entering.sole_entrant(entrants), folder, display), grid
