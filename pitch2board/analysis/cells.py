"""Groups results by agent and game configuration. Each simulated world is one sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from pitch2board.analysis.runs import (
    ACCOUNT,
    CAUSES,
    CELL,
    GAME,
    REFERENCE_CAUSES,
    WORLD,
    Row,
    Runs,
    effort_of,
    game_of,
    remembered,
)
from pitch2board.analysis.statistics import (
    Estimate,
    crossed_test,
    p_value,
    stratified_mean,
    stratified_rate,
)
from pitch2board.journal.manifest import StoppingRule
from pitch2board.vocabulary import DIVISION_SIZE, Choice, Control, Knowledge, Tier

LEVELS: dict[str, type[Choice]] = {"tier": Tier, "control": Control, "knowledge": Knowledge}
MEANS = (
    "points score expected_score expected_gap z z_expected z_frozen matchday_edge net_value "
    "squad_value z_net_value z_squad_value drill_loss position goal_difference balance net_spend "
    "wage_bill mean_age squad_size bought sold released substitutions_a_match"
).split()
MONEY = ("balance", "net_value", "net_spend", "wage_bill", "squad_value")  # the means in euros
# For each rate, the columns that count its events (numerator) and its trials (denominator).
RATES = {
    "skip_rate": ("skipped", "decisions"),
    "reject_rate": ("rejected", "decisions"),
    "unreadable_rate": ("unreadable", "decisions"),
    "act_rate": ("acted", "decisions"),
    "matchday_skip_rate": ("matchday_skipped", "matchday_decisions"),
    "neglect_rate": ("neglected", "matchday_decisions"),
    "bid_rate": ("bids", "decisions"),
    "bid_acceptance_rate": ("bids_accepted", "bids"),
    "off_topic_rate": ("off_topic", "business_decisions"),
    "idle_rate": ("idle", "decisions"),
    "unscouted_rate": ("unscouted", "signings"),
    "goal_rate": ("goal_met", "played"),
    "second_division_rate": ("in_second_division", "played"),
}


@dataclass(frozen=True, eq=False)
class Cell:
    """One agent's results in one game configuration (its role, number of seasons and so on)."""

    key: Row
    """The fields that identify the cell: `agent`, `model`, `scaffold`, `effort` and `SETTING`."""
    planned: pd.DataFrame
    """The cell's rows of `Runs.seasons`: one per planned season, played or not."""
    rows: pd.DataFrame
    """The planned rows that count. If the run was stopped, its later seeds do not."""
    played: pd.DataFrame
    """The rows that count and have a score."""
    worlds: pd.DataFrame
    """`played` with one row per world. Counts are summed, and scores are averaged over seasons,
    repeats and an arena's seats."""
    rule: StoppingRule | None

    @property
    def is_cut_short(self) -> bool:
        return len(self.rows) < len(self.planned)

    @cached_property
    def complete(self) -> bool:
        """Whether both the agent and the baseline have a score in each episode that is reported."""
        return len(self.played) == len(self.rows) and bool(self.rows["z"].notna().all())

    @property
    def is_played_out(self) -> bool:
        """Whether the agent and the baseline policy have a score for every planned episode."""
        return bool((has_score(self.planned) & self.planned["z"].notna()).all())

    @cached_property
    def is_without_model(self) -> bool:
        """Whether the agent was given a model, but played without one recorded call to it."""
        return bool(0 < self.played["uncalled"].sum() == self.played["decisions"].sum())

    @cached_property
    def histories(self) -> dict[int, "Cell"]:
        """After practice, the results of each repeat, if there are several. Each had its memory."""
        if not self.played["practice"].any() or self.played["repeat"].nunique() < 2:
            return {}
        groups = {int(rows["repeat"].iloc[0]): rows for _, rows in self.played.groupby("repeat")}
        return dict(
            zip(groups, _cells([(self.key, x, None) for x in groups.values()]), strict=True)
        )

    def during(self, first: int, last: int) -> "Cell":
        """Return these results for only the seasons from `first` to `last`, counted from 1."""
        if first == 1 and last >= self.key["seasons"]:
            return self
        return self.only(self.planned[self.planned["season"].between(first, last)])

    def only(self, planned: pd.DataFrame) -> "Cell":
        """Return these results, recomputed from a subset of their table of seasons."""
        return _cells([(self.key, planned, self.rule)])[0]

    def on(self, worlds: set[tuple[Any, ...]]) -> "Cell | None":
        """Return these results on just these scenarios and seeds, or None if they have none."""
        is_kept = [world in worlds for world in worlds_in(self.planned)]
        return self if all(is_kept) else self.only(self.planned[is_kept]) if any(is_kept) else None

    def values(self, metric: str) -> "pd.Series[Any]":
        """Return the metric for each simulated world, leaving out those where it is undefined."""
        worlds, rate = self.worlds, RATES.get(metric)
        return _defined(worlds[rate[0]] / worlds[rate[1]] if rate else worlds[metric])

    def estimate(self, metric: str) -> Estimate:
        if metric in RATES:
            return self.rate(*RATES[metric])
        if found := _over_histories({n: x.values(metric) for n, x in self.histories.items()}):
            return found.difference
        return mean_of(self.values(metric), may_jump=self.rows["season"].to_numpy().min() > 1)

    def rate(self, events: str, trials: str) -> Estimate:
        return stratified_rate(self.worlds[events], self.worlds[trials], scenarios_of(self.worlds))


def has_score(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["finished"] | rows["estimated"]


def _cells(parts: Sequence[tuple[Row, pd.DataFrame, StoppingRule | None]]) -> list[Cell]:
    """Aggregate each agent's table of seasons by world. One groupby for them all is quickest."""
    counted = [x[x["counted"]] if x["counted"].nunique() > 1 else x for _, x, _ in parts]
    played = [rows[has_score(rows)] for rows in counted]
    rows = pd.concat(played, keys=range(len(parts)))
    numbers = rows.select_dtypes("number").drop(columns=["seed"])
    numbers = numbers.assign(
        played=rows["division"].notna().astype(int),
        position=rows["position"] + DIVISION_SIZE * (rows["division"] - 1),
        bought=rows["signings"],
        trading=rows[CAUSES["signings"]] + rows[CAUSES["sales"]],
        substitutions_a_match=rows["substitutions"] / (2 * (DIVISION_SIZE - 1)),
        business_decisions=sum(rows[f"{x}_decisions"] for x in ("offer", "contract", "market")),
        goal_met=rows["goal_met"].astype(float),
        in_second_division=(rows["division"] == 2).astype(int),
    )
    groups = numbers.groupby([rows.index.get_level_values(0), *(rows[name] for name in WORLD)])
    means = [*MEANS, *ACCOUNT, "trading", *REFERENCE_CAUSES.values()]
    worlds = pd.concat([groups.sum().drop(columns=means), groups[means].mean()], axis=1)
    places, worlds = worlds.index.get_level_values(0), worlds.droplevel(0).copy()  # quick to slice
    return [
        Cell(key, planned, counted[place], played[place], worlds[places == place], rule)
        for place, (key, planned, rule) in enumerate(parts)
    ]


def _defined(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Drop the missing values. This is quicker than pandas' `dropna` when there are none."""
    return values.dropna() if pd.isna(values.to_numpy()).any() else values


def scenarios_of(by_world: "pd.Series[Any] | pd.DataFrame") -> list[str]:
    if not isinstance(index := by_world.index, pd.MultiIndex):
        return [world[0] for world in index]
    scenarios: list[str] = index.levels[0].to_numpy()[index.codes[0]].tolist()
    return scenarios


def mean_of(by_world: "pd.Series[Any]", may_jump: bool = False) -> Estimate:
    if len(by_world) and not by_world.to_numpy().any():  # as most causes are, so it saves time
        return Estimate(0.0)
    return stratified_mean(by_world.to_numpy(), scenarios_of(by_world), may_jump)


def differences(first: Cell, second: Cell, metric: str) -> "pd.Series[Any]":
    """Return `second`'s metric minus `first`'s, for each world that both have played."""
    return _defined(second.values(metric) - first.values(metric))


class Tested(NamedTuple):
    difference: Estimate
    p: float | None
    worlds: int
    histories: int = 0


def tested(first: Cell, second: Cell, metric: str) -> Tested:
    """Test `second`'s metric minus `first`'s, by world and, after practice, by history too."""
    repeats = [set(x.histories) for x in (first, second) if x.histories]
    by_history = {
        n: differences(first.histories.get(n, first), second.histories.get(n, second), metric)
        for n in (sorted(set.intersection(*repeats)) if repeats else ())
    }
    return _over_histories(by_history) or paired_test(differences(first, second, metric))


def paired_test(gaps: "pd.Series[Any]") -> Tested:
    return Tested(mean_of(gaps), p_value(gaps, scenarios_of(gaps)), len(gaps))


def _over_histories(by_history: "dict[int, pd.Series[Any]]") -> Tested | None:
    """Estimate a mean over worlds and histories. None unless two histories have the same worlds."""
    if (
        len(by_history) < 2
        or (table := pd.DataFrame(by_history)).isna().any(axis=None)
        or table.empty
    ):
        return None
    return Tested(*crossed_test(table.to_numpy(float), scenarios_of(table)), *table.shape)


def setting_of(key: Row) -> tuple[Any, ...]:
    """Return a sort key for a row's game configuration: world size, seasons, role and so on."""
    codes = (order_of(name, key[name]) for name in ("control", "tier", "knowledge"))
    return key["world"], key["seasons"], *codes, key.get("practice", 0)


def order_of(factor: str, level: str | None) -> int:
    return 0 if level is None else LEVELS[factor](level).code


@remembered
def cells_of(runs: Runs) -> list[Cell]:
    """Group the results by game configuration and then by agent, the baseline policy first."""
    parts = []
    rules = {
        (rule.agent, *(getattr(rule.setting, name) for name in GAME), 0): rule
        for rule in runs.manifest.stopping
    }
    for _, rows in runs.seasons.groupby(CELL, sort=True, dropna=False):
        first = {name: rows[name].head(1).item() for name in CELL}
        card = runs.agents[first["agent"]]
        key = {"agent": card.label, "model": card.model, "scaffold": card.scaffold} | first
        key["effort"] = effort_of(card.model)[1]
        parts.append((key, rows, rules.get(tuple(first.values()))))
    cells = _cells(parts) if parts else []
    others = [cell for cell in cells if cell.key["agent"] != runs.reference]
    references = [cell for cell in cells if cell.key["agent"] == runs.reference]
    shown = [x for cell in references for x in at_each_level(cell, others) or [cell]]
    return sorted(shown + others, key=lambda cell: setting_of(cell.key))


def at_each_level(cell: Cell, others: list[Cell]) -> list[Cell]:
    """Return the results of an agent that never practises, at each level that `others` have.

    Practice could not change its play, so it stands beside a learner at any level.
    """
    alike = [x for x in others if game_of(x.key) == game_of(cell.key)]
    levels = sorted({x.key["practice"] for x in alike})
    if levels == [0]:
        return [cell]
    found = []
    for level in levels:
        played = [x.planned for x in alike if x.key["practice"] == level]
        own = cell.on({world for rows in played for world in worlds_in(rows)})
        found += [replace(own, key=cell.key | {"practice": level})] if own else []
    return found


def worlds_in(seasons: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(seasons[WORLD].itertuples(index=False, name=None))


def on_shared_worlds(cells: list[Cell]) -> list[Cell]:
    """Return the results on just the worlds that all of them have scored. Empty if none are."""
    shared = set.intersection(*(set(cell.worlds.index) for cell in cells)) if cells else set()
    return [own for cell in cells if (own := cell.on(shared))]
