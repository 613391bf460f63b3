"""Paired comparisons: how changing one factor moves the score, and how many seeds would show it.

A factor is the agent, its model, its scaffold (the program around the model) or a game option. The
analyses of the FromPitch2Board paper are here too, from `composition_gaps` on.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby, pairwise, permutations
from typing import Any, NamedTuple

import pandas as pd

from pitch2board.analysis.cells import (
    LEVELS,
    Cell,
    Tested,
    at_each_level,
    cells_of,
    differences,
    mean_of,
    on_shared_worlds,
    order_of,
    paired_test,
    scenarios_of,
    setting_of,
    tested,
)
from pitch2board.analysis.runs import EFFORTS, SETTING, Row, Runs, effort_of, remembered
from pitch2board.analysis.statistics import (
    ALPHA,
    Estimate,
    detectable_gap,
    excludes_zero,
    holm,
    sd_upper_limit,
    seeds_needed,
    stratified_mean,
    within_sd,
)
from pitch2board.inputs import InputError, unknown
from pitch2board.vocabulary import Tier

_BASE_SCAFFOLD = "stateless"
_Z = "z_expected"  # the luck-free Z-score, on which the paper's analyses are done

# For each factor that can be compared, the columns that must be equal in the two cells.
_HELD = {
    "agent": SETTING,
    "model": ("scaffold", "effort", *SETTING),
    "effort": ("model", "scaffold", *SETTING),
    "scaffold": ("model", *SETTING),
    **{
        factor: ("agent", *(name for name in SETTING if name != factor))
        for factor in ("tier", "control", "seasons", "knowledge", "practice")
    },
}
_PARTS = ("model", "effort", "scaffold")
NOT_SIGNIFICANT = "not significant"
OUTCOMES = (
    *("points", "position", "goal_difference", "balance", "net_value", "net_spend", "wage_bill"),
    *("squad_value", "mean_age", "squad_size"),
)
_OWN = ("expected_score", "score", *OUTCOMES)
_FROM_REFERENCE = ("expected_gap", "z_expected", "z", "z_net_value", "z_squad_value")
_BEHAVIOUR = ("skip_rate", "matchday_skip_rate", "neglect_rate", "drill_loss", "bid_rate")

_SMALLEST_GAP, _LARGEST_GAP = 0.001, 114.0  # points per season; 114 is a perfect season


class Pair(NamedTuple):
    """Two sets of results that differ only in `factor`, such as the model or the agent's role."""

    factor: str
    first: Cell
    second: Cell

    @property
    def agents(self) -> frozenset[str]:
        return frozenset((self.first.key["agent"], self.second.key["agent"]))

    @property
    def has_a_coach(self) -> bool:
        return Tier.COACH in (self.first.key["tier"], self.second.key["tier"])

    @property
    def repeats_level_zero(self) -> bool:
        """Whether the pair stands at a level of practice, though neither side has practised."""
        return bool(self.first.key["practice"]) and not any(
            cell.planned["practice"].any() for cell in self[1:]
        )

    def describe(self) -> Row:
        key = _key_for(self.first, self.factor)
        return {
            "factor": self.factor,
            "from": key[self.factor],
            "to": _key_for(self.second, self.factor)[self.factor],
            "held": {name: key[name] for name in _HELD[self.factor] if key[name] is not None},
        }


def _key_for(cell: Cell, factor: str) -> Row:
    """Return a cell's key. If efforts are compared, the effort is taken out of the model's name."""
    if factor != "effort" or cell.key["model"] is None:
        return cell.key
    return cell.key | {"model": effort_of(cell.key["model"])[0], "effort": effort_name(cell)}


def effort_name(cell: Cell) -> str:
    return str(cell.key["effort"] or "default")


def effort_order(effort: str) -> tuple[int, int]:
    """Return a sort key: `none`, numbers of tokens, the named efforts, and then `default`."""
    if effort.isdecimal():
        return 0, int(effort)
    return (*EFFORTS, effort).index(effort), 0


def _order(factor: str, cell: Cell) -> tuple[Any, ...]:
    level = cell.key[factor]
    if factor == "effort":
        return effort_order(effort_name(cell))
    if factor in LEVELS:
        return (order_of(factor, level),)
    return (level != _BASE_SCAFFOLD, level)


def _groups(runs: Runs, factor: str) -> list[list[Cell]]:
    """Group the finished results so that only `factor`, such as the model, varies in a group."""
    groups, cells = defaultdict(list), cells_of(runs)
    learners = {cell.key["agent"] for cell in cells if cell.key["practice"]} - {runs.reference}
    if factor == "practice":
        cells = [cell for cell in cells if cell.key["agent"] in learners]
    elif learners and factor in ("agent", *_PARTS):
        fixed = [x for x in cells if x.key["agent"] not in (*learners, runs.reference)]
        lent = (x for cell in fixed for x in at_each_level(cell, cells) if x.key["practice"])
        cells = [*cells, *lent]
    for cell in cells:
        is_comparable = cell.complete and not (cell.is_without_model and factor in _PARTS)
        if is_comparable and (key := _key_for(cell, factor))[factor] is not None:
            groups[tuple(key[name] for name in _HELD[factor])].append(cell)
    # A learning curve joins all its levels, so they are all taken on the same worlds.
    return [on_shared_worlds(own) if factor == "practice" else own for own in groups.values()]


def pairs_of(
    runs: Runs, baseline: str | None = None, factors: Iterable[str] = _HELD
) -> Iterator[Pair]:
    """Yield the pairs of finished results that differ in one factor, such as the model.

    Each agent is paired with the `baseline` agent, and as `--compare` asked. Without `--compare`,
    agents that shared a league are all paired with each other. If two results differ in their
    number of seasons, the longer is cut to the seasons of the shorter.
    """
    if (baseline := baseline or runs.reference) not in runs.agents:
        raise unknown("baseline agent", baseline, runs.agents)
    yield from (pair for pair in _pairs(runs, baseline, factors) if not pair.repeats_level_zero)


def _pairs(runs: Runs, baseline: str, factors: Iterable[str]) -> Iterator[Pair]:
    for factor in factors:
        for group in _groups(runs, factor):
            group.sort(key=lambda cell: _order(factor, cell))
            if factor == "agent":
                bases = [cell for cell in group if cell.key["agent"] == baseline]
                yield from (Pair(factor, a, b) for a in bases for b in group if b is not a)
                yield from _declared_pairs(runs, group, baseline)
                continue
            for first, second in combinations(group, 2):
                if first.key[factor] != second.key[factor]:
                    yield Pair(factor, first, second.during(1, first.key["seasons"]))


def _pairs_that_matter(runs: Runs) -> list[tuple[str, str]]:
    if runs.manifest.comparisons or not runs.manifest.arena:
        return runs.manifest.comparisons
    return list(combinations((label for label in runs.agents if label != runs.reference), 2))


def _declared_pairs(runs: Runs, cells: list[Cell], baseline: str) -> Iterator[Pair]:
    """Yield the agent pairs from `--compare`, unless model, effort or scaffold has them."""
    by_agent = {cell.key["agent"]: cell for cell in cells}
    for labels in _pairs_that_matter(runs):
        if baseline not in labels and set(labels) <= by_agent.keys():
            first, second = (by_agent[label] for label in labels)
            keys = [_key_for(cell, "effort") for cell in (first, second)]
            is_apart = first.is_without_model or second.is_without_model
            is_apart |= any(key[name] is None for key in keys for name in _PARTS)
            if is_apart or sum(keys[0][name] != keys[1][name] for name in _PARTS) != 1:
                yield Pair("agent", first, second)


@remembered
def contrasts(
    runs: Runs,
    baseline: str | None = None,
    only: tuple[str, ...] | None = None,
    factors: tuple[str, ...] = tuple(_HELD),
) -> list[Row]:
    """Run a paired t test on each two results that differ in one factor, such as the model.

    Returns a row per pair and metric (`only` limits the metrics). `difference` is the result at
    `to` minus that at `from`. Agents are compared with the `baseline` agent. Holm's correction is
    applied within each factor and metric, and `comparisons` is the size of that family of tests.
    Tests of the reference policy against itself under other game options form separate families. So
    do the pairs `declared` with `--compare` or, if there are none, the pairs of agents that shared
    a league. After practice with several repeats, a test is over that many `histories` too.
    """
    rows, wanted = [], set(map(frozenset, _pairs_that_matter(runs)))
    baseline = baseline or runs.reference
    usual: dict[object, dict[object, list[Row]]] = defaultdict(dict)
    declared: dict[object, dict[object, list[Row]]] = defaultdict(dict)
    for index, pair in enumerate(pairs_of(runs, baseline, factors)):
        of_reference = pair.describe()["held"].get("agent") == runs.reference
        for metric in (*_OWN, *(() if of_reference else _FROM_REFERENCE), *_BEHAVIOUR):
            if (only and metric not in only) or (metric == "bid_rate" and pair.has_a_coach):
                continue
            if not (found := tested(pair.first, pair.second, metric)).worlds:
                continue
            row: Row = pair.describe() | {
                "metric": metric,
                **_uncorrected(found),
                "agents": [pair.first.key["agent"], pair.second.key["agent"]],
                "declared": pair.agents in wanted and bool(runs.manifest.comparisons),
            }
            rows.append(row)
            if row["p"] is None:
                continue
            if pair.factor != "agent" or baseline in pair.agents:
                usual[pair.factor, metric, of_reference][index] = [row]
            if pair.agents in wanted:
                test = (pair.agents, setting_of(pair.first.key))
                declared[metric].setdefault(test, []).append(row)
    for family in (*usual.values(), *declared.values()):
        _correct(list(family.values()))
    return rows


def _uncorrected(found: Tested) -> Row:
    return found._asdict() | {"p_holm": None, "verdict": "too few worlds", "comparisons": 0}


def neighbours(cells: list[Cell]) -> list[Row]:
    """Test each of the ranked `cells` against the next, in luck-free points, as one family."""
    rows = [_uncorrected(tested(b, a, "expected_score")) for a, b in pairwise(cells)]
    _correct([[row] for row in rows if row["p"] is not None])
    return rows


def _correct(tests: list[list[Row]]) -> None:
    """Apply Holm's correction in place. Each inner list holds the rows that report one test."""
    for rows, adjusted in zip(tests, holm([rows[0]["p"] for rows in tests]), strict=True):
        for row in rows:
            direction = "higher" if row["difference"].mean > 0 else "lower"
            row["p_holm"], row["comparisons"] = adjusted, len(tests)
            row["verdict"] = direction if adjusted < ALPHA else NOT_SIGNIFICANT


def tested_metric(row: Row, reference: str) -> str:
    """Return the metric that decides a comparison: the score, or the lead over the baseline policy.

    The lead is used between roles (tiers), since the baseline also scores more in a wider role.
    """
    by_gap = row["factor"] == "tier" and row["held"]["agent"] != reference
    return "expected_gap" if by_gap else "expected_score"


def power(
    runs: Runs, seeds: int | None = None, gap: float = 1.0, baseline: str | None = None
) -> list[Row]:
    """Estimate the smallest score difference that `seeds` can detect, and the seeds `gap` needs.

    Each comparison gets a row for the raw score, and one with match luck averaged out. Differences
    are in points a season. Seeds are per scenario, and default to the run's number. Detecting means
    80% power at the 5% level, before Holm's correction. The run's SD is itself uncertain, so both
    figures are computed from `sd_upper`, its 80% upper confidence limit.
    """
    if seeds is not None and seeds < 2:
        raise InputError(f"an interval needs at least 2 seeds, not {seeds}")
    if not _SMALLEST_GAP <= gap <= _LARGEST_GAP:
        raise InputError(f"the gap must be from {_SMALLEST_GAP} to {_LARGEST_GAP:g} points")
    rows = []
    for pair in pairs_of(runs, baseline):
        for metric in ("expected_score", "score"):
            gaps = differences(pair.first, pair.second, metric)
            strata = scenarios_of(gaps)
            if not (upper := sd_upper_limit(gaps, strata)):
                continue
            scenarios = len(set(strata))
            count = seeds or len(gaps) // scenarios
            rows.append(
                pair.describe()
                | {"metric": metric, "sd": within_sd(gaps, strata), "sd_upper": upper}
                | {"scenarios": scenarios, "seeds": count}
                | {"detectable_gap": detectable_gap(upper, count, scenarios)}
                | {"gap": gap, "seeds_needed": seeds_needed(upper, gap, scenarios)}
            )
    if not rows:
        raise InputError(
            "there is no variance to estimate power from: the run needs two finished agents "
            "whose scores differ, on at least 2 seeds"
        )
    return rows


def composition_gaps(runs: Runs, by_scenario: bool = False) -> list[Row]:
    """Return how much worse each agent does when it runs the whole club than when it picks teams.

    `gap` is its luck-free Z as `coach`, minus that as `manager`. If `by_scenario`, each `scenario`
    has a row of its own.
    """
    rows = []
    for pair in pairs_of(runs):
        tiers = pair.first.key["tier"], pair.second.key["tier"]
        if tiers == (Tier.COACH, Tier.MANAGER) and pair.first.key["agent"] != runs.reference:
            z = pd.DataFrame({x.key["tier"]: x.values(_Z) for x in pair[1:]}).dropna()
            z["gap"] = z["coach"] - z["manager"]
            for scenario, own in z.groupby("scenario") if by_scenario else [(None, z)]:
                row = pair.describe()["held"] | ({"scenario": scenario} if scenario else {})
                rows.append(row | {str(name): mean_of(own[name]) for name in own})
    return rows


def spreads(runs: Runs) -> list[Row]:
    """Return how much scores vary (range and SD) between models, and between agent scaffolds.

    A score here is the lead over the baseline policy, in SDs of the baseline's score. Each row
    varies only the model or only the scaffold, on the worlds that all have played. Noise biases a
    `range` upwards, so `span` adds a 95% CI, from intervals that hold for all the pairs at once.
    """
    rows = []
    for factor in ("model", "scaffold"):
        for cells in _groups(runs, factor):
            shared = pd.DataFrame({c.key[factor]: c.values(_Z) for c in cells}).dropna()
            if shared.shape[1] < 2 or shared.empty:
                continue
            z = {level: mean_of(shared[level]).mean or 0.0 for level in shared}
            base = z.get(_BASE_SCAFFOLD) if factor == "scaffold" else None
            rows.append(
                {
                    "factor": factor,
                    "held": {name: cells[0].key[name] for name in _HELD[factor]},
                    "z": z,
                    "span": _span(shared),
                    "range": max(z.values()) - min(z.values()),
                    "sd": statistics.stdev(z.values()),
                    "over_stateless": None if base is None else {k: v - base for k, v in z.items()},
                    "worlds": len(shared),
                }
            )
    return rows


def _span(by_level: pd.DataFrame) -> Estimate:
    pairs, strata = list(permutations(by_level, 2)), scenarios_of(by_level)
    gaps = [
        stratified_mean(by_level[a] - by_level[b], strata, family=len(pairs) // 2) for a, b in pairs
    ]
    widest = max(gap.mean or 0.0 for gap in gaps)
    if all(gap.low is None for gap in gaps):
        return Estimate(widest)
    low, high = (max(gap[end] or gap.mean or 0.0 for gap in gaps) for end in (1, 2))
    return Estimate(widest, max(low, 0.0), high)


def _long_cells(runs: Runs) -> list[Cell]:
    return [cell for cell in cells_of(runs) if cell.complete and cell.key["seasons"] > 1]


def peak_seasons(runs: Runs) -> list[Row]:
    """Return the season of each agent's best score, and best lead over the baseline, luck removed.

    `change` is the last season's lead minus the first's, in SDs of the baseline policy's score.
    """
    rows = []
    for cell in _long_cells(runs):
        seasons = {s: cell.during(s, s) for s in range(1, cell.key["seasons"] + 1)}
        row = dict(cell.key)
        for name, metric in (("peak_season", "expected_score"), ("peak_z_season", _Z)):
            means = {season: one.estimate(metric).mean or 0.0 for season, one in seasons.items()}
            row[name] = max(means, key=means.__getitem__)
        last = cell.key["seasons"]
        rows.append(row | {"change": mean_of(differences(seasons[1], seasons[last], _Z))})
    return rows


def _season_ends(runs: Runs) -> Iterator[list[tuple[Cell, Cell]]]:
    """Yield, for each game configuration, every agent's first season and its last."""
    for _, group in groupby(_long_cells(runs), lambda cell: setting_of(cell.key)):
        yield [(c.during(1, 1), c.during(c.key["seasons"], c.key["seasons"])) for c in group]


def margins(runs: Runs) -> list[Row]:
    """Test how the margin between each two agents changes from the first season to the last.

    A margin is the luck-free points of `to` minus those of `from`. `difference` is the margin in
    the `last_season` minus that in the `first_season`. Holm's correction is within a configuration.
    """
    rows = []
    for ends in _season_ends(runs):
        family = []
        for one, other in combinations(ends, 2):
            first, last = (differences(one[i], other[i], "expected_score") for i in range(2))
            row = {"first_season": mean_of(first), "last_season": mean_of(last, may_jump=True)}
            if len(first):
                family.append(
                    Pair("agent", one[0], other[0]).describe()
                    | row
                    | _uncorrected(paired_test(last - first))
                )
        _correct([[row] for row in family if row["p"] is not None])
        rows += family
    return rows


def rank_reversals(runs: Runs) -> list[Row]:
    """Return the pairs of agents in which one leads in the first season and the other in the last.

    Leads are in SDs of the baseline's score. `clear` says that both leads are significant.
    """
    rows = []
    for ends in _season_ends(runs):
        for one, other in combinations(ends, 2):
            lead = mean_of(differences(other[0], one[0], _Z)).mean or 0.0
            early, late = (one, other) if lead > 0 else (other, one)
            first, last = (mean_of(differences(late[i], early[i], _Z)) for i in range(2))
            if (first.mean or 0.0) > 0 > (last.mean or 0.0):
                rows.append(
                    {name: one[0].key[name] for name in SETTING}
                    | {"early_leader": early[0].key["agent"], "late_leader": late[0].key["agent"]}
                    | {"first_season": first, "last_season": last}
                    | {"clear": excludes_zero(first) and excludes_zero(last)}
                )
    return rows
