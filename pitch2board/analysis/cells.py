"""Cells: the results of one agent in one setting. Each world counts as one sample."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pitch2board.analysis.runs import (
    ACCOUNT,
    CELL,
    REFERENCE_CAUSES,
    SETTING,
    WORLD,
    Row,
    Runs,
    remembered,
)
from pitch2board.analysis.statistics import Estimate, stratified_mean, stratified_rate
from pitch2board.journal.manifest import StoppingRule
from pitch2board.vocabulary import Choice, Control, Knowledge, Tier

LEVELS: dict[str, type[Choice]] = {"tier": Tier, "control": Control, "knowledge": Knowledge}
MEANS = [
    *("points", "score", "expected_score", "expected_gap", "z", "z_expected", "z_frozen"),
    *("matchday_edge", "net_value", "squad_value", "z_net_value", "z_squad_value"),
]
# For each rate, the columns that count its events (numerator) and its trials (denominator).
RATES = {
    "skip_rate": ("skipped", "decisions"),
    "reject_rate": ("rejected", "decisions"),
    "unreadable_rate": ("unreadable", "decisions"),
    "act_rate": ("acted", "decisions"),
    "matchday_skip_rate": ("matchday_skipped", "matchday_decisions"),
    "neglect_rate": ("neglected", "matchday_decisions"),
    "idle_rate": ("idle", "decisions"),
    "unscouted_rate": ("unscouted", "signings"),
    "goal_rate": ("goal_met", "played"),
    "second_division_rate": ("in_second_division", "played"),
}


@dataclass(frozen=True, eq=False)
class Cell:
    key: Row
    """The fields that identify the cell: `agent`, `model`, `scaffold` and those in `SETTING`."""
    rows: pd.DataFrame
    """The cell's rows of `Runs.seasons` that count: one per planned season, played or not."""
    uncounted: pd.DataFrame | None = None
    """The rows of the seeds that are left out because the run was stopped, if there are any."""
    rule: StoppingRule | None = None
    known_worlds: pd.DataFrame | None = None
    """The table that `worlds` returns, if it was made together with other cells' tables."""
    _values: "dict[str, pd.Series[Any]]" = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def whole(self) -> "Cell":
        """The cell with its uncounted seeds too, for what was planned and what was spent."""
        if self.uncounted is None:
            return self
        return Cell(self.key, pd.concat([self.rows, self.uncounted]))

    @property
    def may_stop_early(self) -> bool:
        return self.rule is not None or self.uncounted is not None

    @cached_property
    def planned(self) -> int:
        return len(self.rows["episode"].unique())

    @cached_property
    def finished(self) -> int:
        return len(self.rows.loc[self.rows["finished"], "episode"].unique())

    @cached_property
    def complete(self) -> bool:
        """Whether all the cell's episodes, and the reference's matching ones, have a score."""
        return len(self.played) == len(self.rows) and bool(self.rows["z"].notna().all())

    @cached_property
    def is_without_model(self) -> bool:
        """Whether the agent was given a model, but played without one recorded call to it."""
        return bool(0 < self.played["uncalled"].sum() == self.played["decisions"].sum())

    @cached_property
    def played(self) -> pd.DataFrame:
        return self.rows[self.rows["finished"] | self.rows["estimated"]]

    @cached_property
    def worlds(self) -> pd.DataFrame:
        """The cell's finished episodes, reduced to one row per world.

        Scores are averaged over seasons, repeats and an arena's seats, and counts are summed.
        """
        return _by_world(self.played) if self.known_worlds is None else self.known_worlds

    def during(self, first: int, last: int) -> "Cell":
        if first == 1 and last >= self.key["seasons"]:
            return self
        rows = self.whole.rows
        return _cell(self.key, rows[rows["season"].between(first, last)], self.rule)

    def values(self, metric: str) -> "pd.Series[Any]":
        """Return the metric's value in each world, leaving out the worlds where it is undefined."""
        if metric not in self._values:
            worlds, rate = self.worlds, RATES.get(metric)
            values = worlds[rate[0]] / worlds[rate[1]] if rate else worlds[metric]
            self._values[metric] = _defined(values)
        return self._values[metric]

    def estimate(self, metric: str) -> Estimate:
        if metric in RATES:
            return self.rate(*RATES[metric])
        return mean_of(self.values(metric), may_jump=self._is_of_later_seasons)

    @cached_property
    def _is_of_later_seasons(self) -> bool:
        return bool(self.rows["season"].min() > 1)

    def rate(self, events: str, trials: str) -> Estimate:
        worlds = self.worlds
        return stratified_rate(worlds[events], worlds[trials], scenarios_of(worlds))


def _by_world(rows: pd.DataFrame, *outer_keys: "pd.Index[Any]") -> pd.DataFrame:
    more: Row = {
        "played": rows["division"].notna().astype(int),
        "goal_met": rows["goal_met"].astype(float),
    }
    more["in_second_division"] = (rows["division"] == 2).astype(int)
    numbers = rows.select_dtypes("number").drop(columns=["seed"]).assign(**more)
    groups = numbers.groupby([*outer_keys, *(rows[name] for name in WORLD)])
    means = [*MEANS, *ACCOUNT, *REFERENCE_CAUSES.values()]
    return pd.concat([groups.sum().drop(columns=means), groups[means].mean()], axis=1)


def _with_worlds(cells: list[Cell]) -> list[Cell]:
    """Fill in every cell's `worlds` in one pass, which is far quicker than one pass for each."""
    if not cells:
        return []
    rows = pd.concat([cell.played for cell in cells], keys=range(len(cells)))
    worlds = _by_world(rows, rows.index.get_level_values(0)).copy()  # a copy is quicker to slice
    own: dict[object, pd.DataFrame] = {
        place: table.droplevel(0) for place, table in worlds.groupby(level=0)
    }
    return [replace(cell, known_worlds=own.get(place)) for place, cell in enumerate(cells)]


def _defined(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Like `dropna`, but quick in the usual case, where there is nothing to drop."""
    return values.dropna() if pd.isna(values.to_numpy()).any() else values


def _cell(key: Row, rows: pd.DataFrame, rule: StoppingRule | None) -> Cell:
    if (counted := rows["counted"]).all() or not counted.any():
        return Cell(key, rows, None, rule)
    return Cell(key, rows[counted], rows[~counted], rule)


def scenarios_of(by_world: "pd.Series[Any] | pd.DataFrame") -> list[str]:
    return [world[0] for world in by_world.index.to_numpy()]


def mean_of(by_world: "pd.Series[Any]", may_jump: bool = False) -> Estimate:
    return stratified_mean(by_world.to_numpy(), scenarios_of(by_world), may_jump)


def differences(first: Cell, second: Cell, metric: str) -> "pd.Series[Any]":
    """Return `second`'s metric minus `first`'s, for each world that both cells have played."""
    return _defined(second.values(metric) - first.values(metric))


def setting_of(key: Row) -> tuple[Any, ...]:
    """Return a key for a cell's setting, which sorts settings in the order that reports use.

    Agents are ranked against each other only if their keys are equal.
    """
    codes = (order_of(name, key[name]) for name in ("control", "tier", "knowledge"))
    return key["world"], key["seasons"], *codes


def order_of(factor: str, level: str | None) -> int:
    return 0 if level is None else LEVELS[factor](level).code


@remembered
def cells_of(runs: Runs) -> list[Cell]:
    cells = []
    rules = {
        (rule.agent, *(getattr(rule.setting, name) for name in SETTING)): rule
        for rule in runs.manifest.stopping
    }
    for _, rows in runs.seasons.groupby(CELL, sort=True, dropna=False):
        first = {name: rows[name].head(1).item() for name in CELL}
        card = runs.agents[first["agent"]]
        key = {"agent": card.label, "model": card.model, "scaffold": card.scaffold}
        rule = rules.get(tuple(first[name] for name in CELL))
        cells.append(_cell(key | {name: first[name] for name in CELL}, rows, rule))
    cells.sort(key=lambda c: (setting_of(c.key), c.key["agent"] != runs.reference))
    return _with_worlds(cells)
