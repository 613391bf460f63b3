"""The Python API for evaluating agents, alone or against each other, and estimating the cost."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitch2board.agents.driver import Entrant
from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.game.editions import edition_named, edition_of, load_rules
from pitch2board.inputs import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard
from pitch2board.runs import plan as planning
from pitch2board.runs.entrants import Policies, entrants_of
from pitch2board.runs.execution import carry_out, say_what_is_left_out
from pitch2board.runs.forecast import Forecast, forecasts
from pitch2board.runs.progress import Display
from pitch2board.runs.review import explanation
from pitch2board.runs.tracks import Track, load_track
from pitch2board.sim.spec import items_of
from pitch2board.workers import check_jobs

if TYPE_CHECKING:
    from pitch2board.apps.board.entering import Entry

_OF_MODELS = ("scaffold", "observation", "reasoning_effort", "api_base", "price")
_BESIDE_A_TRACK = ("policy", "out", "models_file", "salt", "rules", "calibration")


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
    """Run or resume an experiment in a folder, and return all the results stored there.

    `track` is the experiment's TOML file, or the name of a bundled one. `settings` override the
    keys of that file, and may also be:

    - `policy`: a name, a class, a `functools.partial` of a class, a list of those, or a dict of
      them by label. If given in place of `track`, it plays the bundled experiment `model`.
    - `out`, `salt`, `models_file`, `rules` and `calibration`, as on the command line.

    With `board`, a leaderboard's URL, one agent plays that leaderboard's episodes on its server.
    `take_over` continues an unfinished entry there whose local `out` folder has been lost.

    `explain` then estimates the league points that each decision gained or lost. Raises
    `InputError` for bad settings, and `UnfinishedError` if episodes are left to play.
    """
    check_jobs(jobs)
    if board is None:
        if take_over:
            raise InputError("--take-over is for an attempt at a --board")
        plan = _plan(track, settings, quiet)
        carry_out(plan, jobs, max_cost, scheduler, Display(quiet))
        out, salt = plan.folder.path, plan.salt
    else:
        entry = _entry(board, track, settings, quiet)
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
    """Run or resume an experiment whose agents compete in the same leagues. Return the results.

    The arguments are those of `evaluate`, plus `seats`: how many clubs of a league the agents run.
    `jobs` is the number of leagues to play at once.
    """
    check_jobs(jobs)
    plan = _plan(track, settings, quiet, in_arena=True)
    carry_out(plan, jobs, max_cost, scheduler, Display(quiet, "leagues"))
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
    """Estimate the model calls, tokens, cost and time of each agent's unplayed episodes.

    With `arena`, the agents share leagues. No API key is needed, and nothing is written.
    """
    check_jobs(jobs)
    if board is not None:
        return _entry(board, track, settings, quiet=True).forecast(jobs, max_cost)
    plan = _plan(track, settings, quiet=False, in_arena=arena, dry_run=True)
    planning.check_unlisted_journals(plan)
    say_what_is_left_out(plan, Display())
    return forecasts(plan, jobs, max_cost)


def _plan(
    track: str | Path | Policies,
    settings: dict[str, Any],
    quiet: bool,
    in_arena: bool = False,
    dry_run: bool = False,
) -> planning.RunPlan:
    """Work out which episodes and agents the user's arguments ask for, and print any warnings."""
    name, grid, classes = _track(track, settings)
    usual = Path("runs", Path(name).stem.lower() + ("-arena" if in_arena else ""))
    stored = planning.stored_manifest(folder := RunFolder(Path(settings.get("out") or usual)))
    rules, cards = load_rules(settings.get("rules"), grid.edition), stored.agents if stored else {}
    entrants = entrants_of(grid, classes, cards, edition_of(rules))
    labels = [entrant.card.label for entrant in entrants]
    arena = planning.arena_of(grid, labels, stored.arena if stored else None) if in_arena else None
    calibration, salt = settings.get("calibration"), settings.get("salt")
    plan = planning.make_plan(grid, entrants, folder, rules, calibration, salt, arena, dry_run)
    plan = planning.with_stopping_rules(plan, grid)
    warnings = [*_warnings_about(settings, entrants, in_arena), *_repricings(cards, entrants)]
    kept = set(map(frozenset, plan.manifest.comparisons))
    pairs = stored.comparisons if stored else []
    if lost := " ".join(f"--compare {a},{b}" for a, b in pairs if frozenset((a, b)) not in kept):
        warnings.append(f"These comparisons replace the run's own. To keep those too, add {lost}.")
    Display(quiet).say(*warnings)
    return plan


def _entry(
    url: str, track: str | Path | Policies, settings: dict[str, Any], quiet: bool
) -> "Entry":
    """Prepare one agent to play on the leaderboard at `url`, as the user's arguments describe."""
    from pitch2board.apps.board import client, entering

    name, grid, classes = _track(track, settings)
    # A track that the user names chooses its settings as flags do.
    chosen = set() if name == "model" else set(load_track(name, {}).model_fields_set)
    chosen |= {key for key, value in settings.items() if value is not None}
    terms = entering.terms_of(board := client.BoardClient.of(url))
    grid = entering.on_the_boards_track(grid, terms, chosen)
    out, display = Path(settings.get("out") or "runs/board"), Display(quiet)
    cards = entering.earlier_cards(out)
    entrants = entrants_of(grid, classes, cards, edition_named(terms.edition))
    entrant = entering.sole_entrant(entrants)
    display.say(*_warnings_about(settings, entrants), *_repricings(cards, entrants))
    return entering.Entry(board, terms, entrant, out, display)


def _repricings(stored: dict[str, AgentCard], entrants: list[Entrant]) -> Iterator[str]:
    for card in (entrant.card for entrant in entrants if entrant.card.label in stored):
        if any(stored[card.label].prices_replaced_by(card)):
            yield f"The price of {card.label} has changed. Its earlier calls keep their cost."


def _track(
    track: str | Path | Policies, settings: dict[str, Any]
) -> tuple[str | Path, Track, Policies | None]:
    """Return the experiment's name, its config with `settings` applied, and any policy classes."""
    overrides = {key: value for key, value in settings.items() if key not in _BESIDE_A_TRACK}
    policy = settings.get("policy")
    if not isinstance(track, str | Path):
        track, policy = "model", track
    if all(isinstance(x, str) for x in (policy if isinstance(policy, list) else [policy])):
        overrides["policy"], policy = policy, None
    return track, load_track(track, overrides, settings.get("models_file")), policy


def _warnings_about(
    settings: dict[str, Any], entrants: list[Entrant], in_arena: bool = False
) -> Iterator[str]:
    """Yield a sentence for each of the user's settings that will not do what it seems to."""
    given = [f"--{name.replace('_', '-')}" for name in _OF_MODELS if settings.get(name)]
    if given and not any(entrant.card.is_paid for entrant in entrants):
        yield f"No model plays, so these have no effect: {', '.join(given)}. Add --model."
    for flag in ("policy", "model") if in_arena else ():
        names = Counter(x for x in items_of(settings.get(flag) or []) if isinstance(x, str))
        for name in (name for name, count in names.items() if count > 1):
            yield (
                f"{name} is named more than once, and is still one agent. Give more --seats, or "
                f"labels, as in --{flag} a={name},b={name}."
            )
