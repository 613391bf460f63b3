"""The work of `Runs.select` and `Runs.renamed`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pitch2board.inputs import InputError, unknown
from pitch2board.journal.manifest import Manifest
from pitch2board.sim.spec import items_of, seed_items
from pitch2board.vocabulary import choice_among

if TYPE_CHECKING:
    from pitch2board.analysis.runs import Runs

_OF_AGENTS = ("agent", "model", "scaffold")
_OF_WORLDS = ("scenario", "seed", "repeat")
_FIELDS = (*_OF_AGENTS, "tier", "control", "seasons", "world", "knowledge", *_OF_WORLDS)


def selected(runs: "Runs", wanted: Mapping[str, Any], reference: bool) -> "Runs":
    seasons = runs.seasons
    is_reference, keep = seasons["agent"] == runs.reference, pd.Series(True, seasons.index)
    for given, levels in wanted.items():
        if (name := "seed" if given == "seeds" else given) not in _FIELDS:
            raise unknown("field", given, _FIELDS)
        matches = seasons[name].astype(str).isin(_levels(runs, name, levels))
        keep &= matches | (is_reference & reference & (name in (*_OF_AGENTS, "repeat")))
    if (keep & ~is_reference).any():
        # The reference is kept only on the worlds where a selected agent has played.
        worlds = [seasons[name] for name in _FIELDS if name not in (*_OF_AGENTS, "repeat")]
        keep &= (keep & ~is_reference).groupby(worlds, dropna=False).transform("any")
    elif not keep.any() or wanted.keys() & {"model", "scaffold"}:
        raise InputError("no episode matches all of that selection")
    if not reference:
        keep &= ~is_reference
    seasons = seasons[keep].reset_index(drop=True)
    ids, labels = set(seasons["episode"]), set(seasons["agent"]) | set(seasons["participant"])
    journals = {episode: path for episode, path in runs.journals.items() if episode.id in ids}
    manifest, same_worlds = runs.manifest, not wanted.keys() & {*_OF_WORLDS, "seeds"}
    update = {
        "agents": {x: card for x, card in runs.agents.items() if x in {*labels, runs.reference}},
        "episodes": [e.model_copy(update={"agent": runs.name_of(e)}) for e in journals],
        "stopping": [
            rule
            for rule in manifest.stopping
            if same_worlds and {rule.agent, *rule.against} <= {*labels, runs.reference}
        ],
        "comparisons": [pair for pair in manifest.comparisons if set(pair) <= labels],
    }
    costliest = runs.costliest.loc[
        [at.partition(":")[0] in ids for at in runs.costliest["address"]]
    ]
    return replace(
        runs,
        manifest=manifest.model_copy(update=update),
        journals=journals,
        seasons=seasons,
        damage={episode: fault for episode, fault in runs.damage.items() if episode in journals},
        costliest=costliest.reset_index(drop=True),
    )


def _levels(runs: "Runs", name: str, given: Any) -> list[str]:
    """Return the selected levels of one field, as text. Raises `InputError` for an absent one."""
    present = [str(level) for level in runs.seasons[name].dropna().unique()]
    listed = list(given) if isinstance(given, set | range) else given
    if name == "seed":
        items: list[Any] = seed_items(listed)
    else:
        items = [listed] if listed in present else items_of(listed)
    if not items:
        raise InputError(f"the selection of {name} is empty")
    if name == "agent":
        return [runs.manifest.label_of(str(item)) for item in items]
    return [x if x in present else choice_among(name, x, present) for x in map(str, items)]


def renamed(runs: "Runs", given: Mapping[str, str]) -> "Runs":
    manifest = runs.manifest
    parts = {x for card in manifest.agents.values() for x in (card.model, card.scaffold) if x}
    for old, new in given.items():
        if old not in parts | manifest.agents.keys():
            raise unknown("agent, model or scaffold", old, [*manifest.agents, *sorted(parts)])
        if not (isinstance(new, str) and new.strip()):
            raise InputError(f"the new name for {old} must be some text, not {new!r:.40}")
        if (old == runs.reference) != (new == runs.reference):
            raise InputError(f"the name {runs.reference} belongs to the reference, and is fixed")
    cards = {}
    for label, card in manifest.agents.items():
        model, scaffold = (x and given.get(x, x) for x in (card.model, card.scaffold))
        if (
            card.model
            and card.model not in given
            and label in given
            and _is_alone(card.model, manifest)
        ):
            model = given[label]
        changed = (model, scaffold) != (card.model, card.scaffold)
        name = given.get(label, f"{scaffold}:{model}" if changed else label)
        cards[label] = card.model_copy(update={"label": name, "model": model, "scaffold": scaffold})
    names = {label: card.label for label, card in cards.items()}
    if twice := [name for name in names.values() if list(names.values()).count(name) > 1]:
        raise InputError(f"two agents would both be named {twice[0]!r}")
    seasons = runs.seasons.assign(
        model=runs.seasons["agent"].map(lambda label: cards[label].model),
        scaffold=runs.seasons["agent"].map(lambda label: cards[label].scaffold),
        agent=runs.seasons["agent"].map(names),
    )
    update = {
        "agents": {card.label: card for card in cards.values()},
        "episodes": [e.model_copy(update={"agent": names[e.agent]}) for e in manifest.episodes],
        "comparisons": [(names[a], names[b]) for a, b in manifest.comparisons],
        "stopped_by": {names[x]: cause for x, cause in manifest.stopped_by.items() if x in names},
        "stopping": [
            rule.model_copy(
                update={
                    "agent": names[rule.agent],
                    "against": tuple(names.get(x, x) for x in rule.against),
                }
            )
            for rule in manifest.stopping
        ],
    }
    return replace(
        runs,
        manifest=manifest.model_copy(update=update),
        seasons=seasons,
        costliest=runs.costliest.assign(agent=runs.costliest["agent"].map(names)),
        names={episode.agent: names[runs.name_of(episode)] for episode in runs.journals},
    )


def _is_alone(model: str, manifest: Manifest) -> bool:
    """Whether only one agent has this model, so that the agent's new name can be the model's."""
    return sum(card.model == model for card in manifest.agents.values()) == 1
