"""What a user is told before play, so that no choice of theirs is dropped in silence."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pitch2board.planning.plan import RunPlan
from pitch2board.scaffolds.driver import Entrant

_OF_MODELS = ("scaffold", "observation", "reasoning_effort", "api_base", "price")


def unused_settings(settings: Mapping[str, Any], entrants: Iterable[Entrant]) -> Iterator[str]:
    """Yield a notice if the caller gave a setting of models, and only scripts play."""
    given = [f"--{name.replace('_', '-')}" for name in _OF_MODELS if settings.get(name)]
    if given and not any(entrant.card.is_paid for entrant in entrants):
        yield f"No model plays, so these have no effect: {', '.join(given)}. Add --model."


def notices_of(plan: RunPlan, settings: Mapping[str, Any]) -> Iterator[str]:
    yield from unused_settings(settings, plan.entrants.values())
    stored = plan.folder.read_manifest().comparisons if plan.folder.manifest_path.exists() else []
    kept = set(map(frozenset, plan.manifest.comparisons))
    if lost := [f"--compare {a},{b}" for a, b in stored if frozenset((a, b)) not in kept]:
        yield f"These comparisons replace the run's own. To keep those too, add {' '.join(lost)}."
