"""`Runs`, which holds run folders as DataFrames, and the names of those tables' columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from operator import itemgetter
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import pandas as pd

from pitch2board.inputs import InputError, unknown
from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.lines import Call, Charge, Decision, Launch
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.journal.values import Values, read_values
from pitch2board.sim.spec import items_of, pair_items, seed_items
from pitch2board.vocabulary import Cause, Outcome, choice_among

Row = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
HUMANS = "humans"

GAME = ("tier", "control", "seasons", "world", "knowledge")
SETTING = (*GAME, "practice")
CELL = ["agent", *SETTING]
AGENT_IN_GAME = ["agent", *GAME]  # the cells of one agent that differ only in practice
game_of, agent_in_game = itemgetter(*GAME), itemgetter(*AGENT_IN_GAME)
WORLD = ["scenario", "seed"]
EPISODE = [*CELL, *WORLD, "repeat"]
OF_AGENTS = ("agent", "model", "scaffold")
_SELECTABLE = (*OF_AGENTS, "effort", *SETTING, *WORLD, "repeat")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_WITH_EFFORT = re.compile(rf"(.+)\[({'|'.join(EFFORTS)}|\d+)\]")

OUTCOMES = [outcome.value for outcome in Outcome]
TOKENS = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"]
USAGE = [*TOKENS, "seconds", "possible_cost_usd"]
REQUESTS = (
    "calls faults launches malformed cut_off truncated restarts defaulted overflows uncalled "
    "failed_tools"
).split()
# The column for each cause. In `Runs.seasons` it holds the agent's values minus the reference's.
CAUSES = {cause.value: f"cause_{cause}" for cause in Cause}
ACCOUNT = [*CAUSES.values(), "accounted", "chance"]
REFERENCE_CAUSES = {cause: f"reference_{column}" for cause, column in CAUSES.items()}
_VALUED = ["value", "value_error", "futures", "deal", "value_unpriced", "told"]
_TOKENS = ["input_tokens", "output_tokens"]


@dataclass(frozen=True)
class Runs:
    """The results of one or more experiments as DataFrames. All share their rules and worlds."""

    manifest: Manifest
    journals: dict[PlannedEpisode, Path]
    seasons: pd.DataFrame
    """One row per season of each planned episode. A season not yet played has no results.

    `counted` is false for the seeds that a report leaves out, because the run was stopped in them.
    `estimated` is true for a participant's unfinished game, which is scored from its matches.
    """
    damage: dict[PlannedEpisode, str] = field(default_factory=dict)
    """The fault and its remedy, for each episode whose journal cannot be scored.

    Such an episode counts as unfinished.
    """
    costliest: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The decisions that lost the most points, worst first: up to five per explained episode."""
    priced: bool = True
    """Whether decisions' values count the money spent and received, converted to points.

    Values stored by version 2 do not. If any is such, money is left out of all, so that none mix.
    """
    names: dict[str, str] = field(default_factory=dict)
    """After `renamed`, each agent's new name, by the stored label that `journals` still uses."""
    compared_afterwards: bool = False
    """Whether the pairs of agents to compare were chosen after play, and not declared before."""
    practice: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Like `seasons`, for the learners' practice episodes, which no score counts."""
    practice_journals: dict[PlannedEpisode, Path] = field(default_factory=dict)
    memo: dict[object, Any] | None = field(default=None, init=False, repr=False, compare=False)
    """The cache of the `remembered` functions. It is None unless `remembering` made these runs."""

    def remembering(self) -> "Runs":
        """Return a copy that caches its analyses, for work that will not edit its DataFrames."""
        if self.memo is not None:
            return self
        object.__setattr__(twin := replace(self), "memo", {})
        return twin

    @property
    def agents(self) -> dict[str, AgentCard]:
        return self.manifest.agents

    @property
    def reference(self) -> str:
        """The name of the baseline policy: `greedy`, or `all-greedy` if agents shared a league."""
        return self.manifest.reference

    def journal_of(self, episode: PlannedEpisode) -> Path:
        return (self.practice_journals if episode.practising else self.journals)[episode]

    def name_of(self, episode: PlannedEpisode) -> str:
        return self.names.get(episode.agent, episode.agent)

    def shown_as(self, agent: str) -> str:
        """Return an agent's name in reports, where a study's human players are all `humans`."""
        is_pooled = HUMANS in self.agents and agent in participants_of(self.manifest)
        return HUMANS if is_pooled else agent

    def select(self, *, reference: bool = True, **levels: Any) -> "Runs":
        """Return only the matching episodes, as in `select(agent=["a", "b"], tier="coach")`.

        The fields are `agent`, `model`, `scaffold`, `effort`, `tier`, `control`, `seasons`,
        `world`, `knowledge`, `practice`, `scenario`, `seed` and `repeat`. `greedy` stays unless
        `reference` is false. A model's name stands for it at every effort.
        """
        seasons, manifest = self.seasons, self.manifest
        is_reference, keep = seasons["agent"] == self.reference, pd.Series(True, seasons.index)
        for given, wanted in levels.items():
            if (name := "seed" if given == "seeds" else given) not in _SELECTABLE:
                raise unknown("field", given, _SELECTABLE)
            matches = seasons[name].astype(str).isin(self._levels(name, wanted))
            keep &= matches | (
                is_reference & reference & (name in (*OF_AGENTS, "effort", "repeat", "practice"))
            )
        if (keep & ~is_reference).any():
            # The reference is kept only on the worlds where a selected agent has played.
            worlds = [seasons[name] for name in (*GAME, *WORLD)]
            keep &= (keep & ~is_reference).groupby(worlds, dropna=False).transform("any")
        elif not keep.any() or levels.keys() & {"model", "scaffold"}:
            raise InputError("no episode matches all of that selection")
        seasons = seasons[keep if reference else keep & ~is_reference].reset_index(drop=True)
        ids, labels = set(seasons["episode"]), {*seasons["agent"], *seasons["participant"]}
        journals = {episode: path for episode, path in self.journals.items() if episode.id in ids}
        kept = {*labels, self.reference}
        rules = [] if levels.keys() & {*WORLD, "repeat", "seeds"} else manifest.stopping
        update = {
            "agents": {label: card for label, card in self.agents.items() if label in kept},
            "episodes": [e.model_copy(update={"agent": self.name_of(e)}) for e in journals],
            "stopping": [rule for rule in rules if {rule.agent, *rule.against} <= kept],
            "comparisons": [pair for pair in manifest.comparisons if set(pair) <= labels],
        }
        # The practice that stays is that behind the selected episodes.
        levels = {e.history: e.practice for e in sorted(journals, key=lambda e: e.practice)}
        practice = [e for e in self.practice_journals if e.practice < levels.get(e.history, 0)]
        rows = self.practice
        rows = rows[rows["episode"].isin([e.id for e in practice])] if len(rows) else rows
        practice += [episode.reference_beside() for episode in practice]
        update["practice"] = [e.model_copy(update={"agent": self.name_of(e)}) for e in practice]
        is_kept = [address.partition(":")[0] in ids for address in self.costliest["address"]]
        return replace(
            self,
            manifest=manifest.model_copy(update=update),
            journals=journals,
            seasons=seasons,
            practice=rows,
            practice_journals={episode: self.practice_journals[episode] for episode in practice},
            damage={e: x for e, x in self.damage.items() if e in journals or e in practice},
            costliest=self.costliest.loc[is_kept].reset_index(drop=True),
        )

    def _levels(self, name: str, given: Any) -> list[str]:
        """Return the values to select in column `name`, as text. Each must occur in the data."""
        present = [str(level) for level in self.seasons[name].dropna().unique()]
        listed = list(given) if isinstance(given, set | range) else given
        if name == "seed":
            items: list[Any] = seed_items(listed)
        else:
            items = [listed] if listed in present else items_of(listed)
        if not items:
            raise InputError(f"the selection of {name} is empty")
        if name == "agent":
            return [self.manifest.label_of(str(item)) for item in items]
        bare = {x: (name == "model" and effort_of(x)[0]) or x for x in present}
        known = list(dict.fromkeys([*present, *bare.values()]))
        chosen = {x if x in known else choice_among(name, x, known) for x in map(str, items)}
        return [x for x in present if chosen & {x, bare[x]}]

    def renamed(self, names: Mapping[str, str]) -> "Runs":
        """Return these runs with new names for agents, models or scaffolds. No file changes."""
        manifest, cards = self.manifest, self._renamed_cards(names)
        labels = {label: card.label for label, card in cards.items()}
        if twice := [new for new, count in Counter(labels.values()).items() if count > 1]:
            raise InputError(f"two agents would both be named {twice[0]!r}")
        seasons, practice = (
            rows.assign(
                model=rows["agent"].map(lambda label: cards[label].model),
                scaffold=rows["agent"].map(lambda label: cards[label].scaffold),
                agent=rows["agent"].map(labels),
            )
            if "agent" in rows
            else rows
            for rows in (self.seasons, self.practice)
        )
        rules = []
        for rule in manifest.stopping:
            against = tuple(labels.get(other, other) for other in rule.against)
            rules.append(rule.model_copy(update={"agent": labels[rule.agent], "against": against}))
        every = [e.model_copy(update={"agent": labels[e.agent]}) for e in manifest.every_episode]
        update = {
            "agents": {card.label: card for card in cards.values()},
            "episodes": [episode for episode in every if not episode.practising],
            "practice": [episode for episode in every if episode.practising],
            "comparisons": [(labels[a], labels[b]) for a, b in manifest.comparisons],
            "stopped_by": {labels[x]: why for x, why in manifest.stopped_by.items() if x in labels},
            "stopping": rules,
        }
        return replace(
            self,
            manifest=manifest.model_copy(update=update),
            seasons=seasons,
            practice=practice,
            costliest=self.costliest.assign(agent=self.costliest["agent"].map(labels)),
            names={episode.agent: labels[self.name_of(episode)] for episode in self.journals},
        )

    def _renamed_cards(self, names: Mapping[str, str]) -> dict[str, AgentCard]:
        parts = {x for card in self.agents.values() for x in (card.model, card.scaffold) if x}
        efforts = {x: effort_of(x) for x in parts}
        parts |= {model for model, _ in efforts.values() if model}
        for old, new in names.items():
            if old not in parts | self.agents.keys():
                raise unknown("agent, model or scaffold", old, [*self.agents, *sorted(parts)])
            if not (isinstance(new, str) and new.strip()):
                raise InputError(f"the new name for {old} must be some text, not {new!r:.40}")
            if (old == self.reference) != (new == self.reference):
                raise InputError(
                    f"the name {self.reference} belongs to the reference, and is fixed"
                )
        at_efforts = {
            label: f"{names[model]}[{effort}]"
            for label, (model, effort) in efforts.items()
            if model and effort and model in names
        }
        names = at_efforts | dict(names)
        cards, uses = {}, Counter(card.model for card in self.agents.values())
        for label, card in self.agents.items():
            model, scaffold = (x and names.get(x, x) for x in (card.model, card.scaffold))
            if card.model and card.model not in names and uses[card.model] == 1:
                model = names.get(label, model)  # a model of one agent takes that agent's name
            changed = (model, scaffold) != (card.model, card.scaffold)
            new = names.get(label, f"{scaffold}:{model}" if changed else label)
            update = {"label": new, "model": model, "scaffold": scaffold}
            cards[label] = card.model_copy(update=update)
        return cards

    def comparing(self, pairs: Any) -> "Runs":
        """Return these runs with other pairs of agents to compare, such as `["a,b", "a,c"]`."""
        named = self.manifest.pairs_named(pair_items(pairs))
        is_new = set(map(frozenset, named)) != set(map(frozenset, self.manifest.comparisons))
        manifest = self.manifest.model_copy(update={"comparisons": named})
        return replace(
            self, manifest=manifest, compared_afterwards=is_new or self.compared_afterwards
        )

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A table with one row per decision, including the model's last reply. Read on first use.

        `value` is the points gained over the default action by the episode's end, as a mean of
        `futures` rollouts, with standard error `value_error`. It is NaN until `p2b explain` has
        run. `value_unpriced` ignores money. `told` is a sentence on what the decision did. The
        tokens are of all its calls, and NaN for a CLI that reports only its totals.
        """
        sound = (episode for episode in self.journals if episode not in self.damage)
        return decision_table(row for episode in sound for row in self.decisions_of(episode))

    def decisions_of(self, episode: PlannedEpisode) -> list[Row]:
        """Read one episode's journal, and return a dict for each decision that the agent made."""
        journal = read_journal(path := self.journal_of(episode))
        values = read_values(path, journal)
        values = values and (values if self.priced else values.unpriced())
        name = {"agent": self.name_of(episode)}
        return [row | name for row in decision_rows(episode, journal, values)]


def remembered(
    analyse: Callable[Concatenate[Runs, P], T],
) -> Callable[Concatenate[Runs, P], T]:
    """Memoise an analysis on its `Runs`, if that has a cache. Callers must not edit the result."""

    @wraps(analyse)
    def cached(runs: Runs, *arguments: P.args, **keywords: P.kwargs) -> Any:
        if runs.memo is None:
            return analyse(runs, *arguments, **keywords)
        if (key := (analyse, *arguments, *keywords.items())) not in runs.memo:
            runs.memo[key] = analyse(runs, *arguments, **keywords)
        return runs.memo[key]

    return cast("Callable[Concatenate[Runs, P], T]", cached)


def participants_of(manifest: Manifest) -> list[str]:
    """Return the labels of the people who played in a study, whom reports pool as `humans`."""
    return [x for x, card in manifest.agents.items() if card.identity.get("among") == HUMANS]


def effort_of(model: str | None) -> tuple[str | None, str | None]:
    """Split a model's label, such as `gpt[low]`, into its name and any reasoning effort."""
    found = _WITH_EFFORT.fullmatch(model or "")
    return (found[1], found[2]) if found else (model, None)


def episode_fields(episode: PlannedEpisode) -> Row:
    """Return the columns that identify an episode: its agent, game options, seed and repetition."""
    fields = {"agent": episode.agent, "repeat": episode.repeat, "knowledge": None}
    return fields | {"practice": episode.practice} | episode.spec.model_dump(mode="json")


def decision_rows(
    episode: PlannedEpisode,
    journal: Journal,
    values: Values | None,
    steps: Collection[int] | None = None,
) -> list[Row]:
    rows, charges = [], list[Charge]()
    fields, identifier = episode_fields(episode), episode.id
    is_lumped = any(isinstance(line, Launch) and line.input_tokens for line in journal.lines)
    for line in journal.lines:
        if isinstance(line, Charge):
            charges.append(line)
        elif isinstance(line, Decision):
            if steps is None or line.step in steps:
                replies = (charge.said for charge in reversed(charges) if isinstance(charge, Call))
                own: Row = {"reply": next(replies, None), "address": f"{identifier}:{line.step}"}
                own |= {"drill": (drill := line.drill) and drill.name}
                own |= {"drill_loss": drill and drill.loss} | _valued(values, line.step)
                for name in () if is_lumped else _TOKENS:
                    own[name] = sum(getattr(charge, name) for charge in charges)
                rows.append(fields | line.model_dump(mode="json") | own)
            charges = []
    return rows


def _valued(values: Values | None, step: int) -> Row:
    if values is None:
        return dict.fromkeys(_VALUED) | {"deal": False}
    value = values.decisions[step]
    return {
        "value": value.value,
        "value_error": value.error,
        "futures": values.futures,
        "deal": value.is_deal,
        "value_unpriced": value.value_unpriced,
        "told": value.told,
        **{CAUSES[cause]: value.causes.get(cause, 0.0) for cause in Cause},
    }


def decision_table(rows: Iterable[Row]) -> pd.DataFrame:
    own = [name for name in Decision.model_fields if name not in ("type", "drill")]
    if (rows := list(rows)) and "seat" in rows[0]:
        own.insert(0, "seat")
    columns = [*EPISODE, *own, "reply", "address", *_VALUED, *CAUSES.values()]
    table = pd.DataFrame(rows, columns=[*columns, "drill", "drill_loss", *_TOKENS])
    numbers = [*_VALUED[:3], "value_unpriced", *CAUSES.values(), "drill_loss", *_TOKENS]
    return table.astype(dict.fromkeys(numbers, float) | {"deal": bool})
