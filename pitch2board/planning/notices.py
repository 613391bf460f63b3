"""What a user is told before play, so that no choice of theirs is dropped in silence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pitch2board.basics.lists import items_of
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
    if plan.manifest.arena:
        yield from _named_twice(settings)
    stored = plan.folder.read_manifest().comparisons if plan.folder.manifest_path.exists() else []
    kept = set(map(frozenset, plan.manifest.comparisons))
    if lost := [f"--compare {a},{b}" for a, b in stored if frozenset((a, b)) not in kept]:
        yield f"These comparisons replace the run's own. To keep those too, add {' '.join(lost)}."


def _named_twice(settings: Mapping[str, Any]) -> Iterator[str]:
    for flag in ("policy", "model"):
        names = Counter(x for x in items_of(settings.get(flag) or []) if isinstance(x, str))
        for name in (name for name, count in names.items() if count > 1):
            yield (
                f"{name} is named more than once, and is still one agent. Give more --seats, or "
                f"labels, as in --{flag} a={name},b={name}."
            )
