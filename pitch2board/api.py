"""`pitch2board.evaluate` and `pitch2board.estimate`: the same jobs as `p2b evaluate`."""

from pathlib import Path
from typing import Any

from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.calibrating.calibration import read_calibration
from pitch2board.game.editions import edition_of, load_rules
from pitch2board.journal.folder import RunFolder
from pitch2board.parallel.tasks import check_jobs
from pitch2board.planning.entrants import Policies, entrants_of
from pitch2board.planning.forecast import Forecast, forecasts
from pitch2board.planning.plan import RunPlan, make_plan, with_precision
from pitch2board.planning.strays import refuse_strays
from pitch2board.planning.tracks import load_track
from pitch2board.review import explanation
from pitch2board.running.execution import carry_out
from pitch2board.running.progress import Display
from pitch2board.settings.rules import Rules


def evaluate(
    track: str | Path | Policies = "model",
    *,
    jobs: int | None = None,
    max_cost: float | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    explain: bool = False,
    **settings: Any,
) -> Runs:
    """Play a track into a run folder, or resume it there, and return all that the folder holds.

    `track` is a bundled track's name or a TOML file. `settings` are the keys of a track, which
    they override, and these:

    - `policy`: a name, a class, a `functools.partial` of a class, a list of those, or a dict of
      them by label. Given in place of `track`, it plays the track `model`.
    - `out`, `salt`, `models_file`, `rules` and `calibration`, as on the command line.

    `explain` values every decision afterwards. Raises `InputError` for bad settings, and
    `UnfinishedError` if episodes are left to play.
    """
    check_jobs(jobs)
    plan = _plan(track, **settings)
    carry_out(plan, jobs, max_cost, scheduler, Display(quiet))
    if explain:
        where: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "salt": plan.salt}
        return explanation.explain(plan.folder.path, quiet=quiet, **where)
    return load(plan.folder.path)


def estimate(
    track: str | Path | Policies = "model", *, jobs: int | None = None, **settings: Any
) -> list[Forecast]:
    """Forecast each agent's remaining episodes, calls, tokens, cost and time under `evaluate`.

    No API key is needed, and nothing is written.
    """
    check_jobs(jobs)
    plan = _plan(track, **settings)
    refuse_strays(plan)
    return forecasts(plan, jobs)


def _plan(
    track: str | Path | Policies,
    policy: Policies | None = None,
    out: str | Path | None = None,
    salt: str | None = None,
    models_file: str | Path | None = None,
    rules: Rules | str | Path | None = None,
    calibration: str | Path | None = None,
    **settings: Any,
) -> RunPlan:
    if not isinstance(track, str | Path):
        track, policy = "model", track
    if isinstance(policy, str) or (
        isinstance(policy, list) and all(isinstance(name, str) for name in policy)
    ):
        settings, policy = settings | {"policy": policy}, None
    grid = load_track(track, settings, models_file)
    folder = RunFolder(Path(out) if out else Path("runs") / Path(track).stem.lower())
    earlier = folder.read_manifest().agents if folder.manifest_path.exists() else {}
    rules = load_rules(rules, grid.edition)
    plan = make_plan(
        grid,
        entrants_of(grid, policy, earlier, edition_of(rules)),
        folder.path,
        rules,
        read_calibration(Path(calibration) if calibration else None, edition_of(rules)),
        salt,
    )
    return with_precision(plan, grid)
