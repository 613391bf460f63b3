"""Why an agent scored more or fewer league points than the baseline policy, `greedy`.

The points that rollouts credit to its decisions are summed by topic, such as line-ups or sales.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of, scenarios_of, tested
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import CAUSES, REFERENCE_CAUSES, WORLD, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate, stratified_rate
from pitch2board.vocabulary import Knowledge

_PRICES = {
    (Knowledge.TOLD, Knowledge.KEPT): "learning",
    (Knowledge.KEPT, Knowledge.ONCE): "forgetting",
}


@remembered
def accounts(runs: Runs) -> list[Row]:
    """Split each agent's lead over the baseline policy by kind of decision, in points a season.

    There is a row per agent and game configuration that `p2b explain` has analysed, covering
    `worlds` of the `played_worlds`. The lead, `gap`, is `accounted` (the sum of `causes`, such as
    line-ups) plus `chance`. `own_causes` are those parts before the baseline's are subtracted.
    `trading` is signings plus sales, as a sale may pay for a signing. `priced` is false if money
    was ignored, as version 2 did, and the part for `unspent` money is then zero.
    """
    return [
        cell.key
        | _split(explained.estimate, len(explained.values("accounted")))
        | {"played_worlds": len(cell.worlds), "priced": runs.priced}
        | _episodes([explained], [cell])
        | {"own_causes": {cause: _own_part(explained, cause) for cause in CAUSES}}
        for cell in cells_of(runs)
        if (explained := _explained(cell))
    ]


def contrast_accounts(runs: Runs, baseline: str | None = None) -> list[Row]:
    """Explain how changing one factor, such as the model, moves an agent's lead over `greedy`.

    Each row splits one such change by kind of decision (line-ups, sales and so on), in points a
    season, on the worlds played both ways. Episodes of different lengths are not compared, because
    a decision's effect is measured to the end of its episode and cannot be cut to fewer seasons.
    """
    rows = []
    for pair in pairs_of(runs, baseline):
        first, second = _explained(pair.first), _explained(pair.second)
        if first and second and pair.factor != "seasons":
            worlds = len(differences(first, second, "accounted"))
            split = _split(lambda x: tested(first, second, x).difference, worlds)  # noqa: B023
            split["played_worlds"] = len(differences(pair.first, pair.second, "expected_gap"))
            split["priced"] = runs.priced
            split |= _episodes([first, second], [pair.first, pair.second])
            rows += [pair.describe() | split] if split["worlds"] else []
    return rows


def _episodes(explained: list[Cell], played: list[Cell]) -> Row:
    """Count episodes, since a world counts as explained though some of its repeats are not."""
    both = {"episodes": explained, "played_episodes": played}
    return {name: sum(x.rows["episode"].nunique() for x in own) for name, own in both.items()}


def _own_part(cell: Cell, cause: str) -> float:
    gaps, theirs = cell.values(CAUSES[cause]), cell.values(REFERENCE_CAUSES[cause])
    own = mean_of(gaps + theirs).mean if gaps.to_numpy().any() or theirs.to_numpy().any() else 0.0
    return round(own or 0.0, 9) + 0.0  # drops floating-point noise, and the sign of -0.0


def _explained(cell: Cell) -> Cell | None:
    if (explained := cell.rows["accounted"].notna()).all():
        return cell
    return cell.only(cell.rows[explained]) if explained.any() else None


def _split(estimate: Callable[[str], Estimate], worlds: int) -> Row:
    return {
        "worlds": worlds,
        "gap": estimate("expected_gap"),
        "causes": {cause: estimate(column) for cause, column in CAUSES.items()},
        **{name: estimate(name) for name in ("trading", "accounted", "chance")},
    }


@remembered
def payback(runs: Runs, baseline: str | None = None) -> list[Row]:
    """Split each season's gap to the baseline agent by the season of the decisions that earned it.

    `points` were scored in season `paid`, thanks to the decisions of season `made`. For each
    `paid`, they add up to that season's `gap`, but for `chance`; `earlier` sums those made before.
    Money is left out, since its price belongs to no season. `handed_on` is what the money left
    after season `made` could still buy, in points, minus the baseline's. Only episodes of several
    seasons have rows, once `p2b explain` has run.
    """
    rows, baseline = [], baseline or runs.reference
    for pair in pairs_of(runs, baseline) if runs.seasons["paid"].notna().any() else ():
        if (pair.factor, pair.first.key["agent"]) != ("agent", baseline):
            continue
        gaps = (_paid_by_world(pair.second) - _paid_by_world(pair.first)).dropna()
        seasons = range(1, pair.first.key["seasons"] + 1) if len(gaps) else ()
        for paid in seasons:
            gap = gaps["score"].xs(paid, level="season")
            chance = gap - gaps[paid].groupby(WORLD).sum()
            earlier = gap - chance - gaps[paid].xs(paid, level="season") if paid > 1 else gap * 0
            parts = {"gap": gap, "earlier": earlier, "chance": chance}
            totals: Row = {name: mean_of(part, paid > 1) for name, part in parts.items()}
            totals |= {"against": baseline, "worlds": len(gap)}
            totals |= {"played_worlds": len(pair.second.worlds)}
            for made in seasons[:paid]:
                own = gaps.xs(made, level="season")
                row: Row = {"made": made, "paid": paid, "points": mean_of(own[paid], paid > 1)}
                row |= {"handed_on": mean_of(own["money"]) if runs.priced else None}
                rows.append(pair.second.key | row | totals)
    return rows


def _paid_by_world(cell: Cell) -> pd.DataFrame:
    """Return, by world and season, the score, the money left and the points paid in each one."""
    rows = cell.played.dropna(subset="paid").sort_values("season")
    seasons = range(1, cell.key["seasons"] + 1)
    table = pd.DataFrame(np.reshape(list(rows["paid"]), (-1, len(seasons))), rows.index, seasons)
    # The causes hold the change in the money's worth, and the points paid do not.
    money = (rows[list(CAUSES.values())].sum(axis=1) - table.sum(axis=1)).groupby(rows["episode"])
    table = table.assign(score=rows["expected_score"], money=money.cumsum().round(9) + 0.0)
    return table.groupby([rows[name] for name in (*WORLD, "season")]).mean()


def prices(runs: Runs) -> list[Row]:
    """Return the points a season that each agent loses by having to infer facts, or recall them.

    `learning` is its score when told the game's hidden facts, minus its score when shown only all
    the evidence so far. `forgetting` is that second score, minus its score when shown each clue
    only once, so it includes the work of keeping running totals. Match luck is averaged out.
    """
    rows = []
    for pair in pairs_of(runs):
        price = _PRICES.get((pair.first.key["knowledge"], pair.second.key["knowledge"]))
        if price and pair.first.key["agent"] != runs.reference:
            lost = differences(pair.second, pair.first, "expected_score")
            row = {"price_of": price, "points": mean_of(lost), "worlds": len(lost)}
            rows += [pair.describe()["held"] | row] if len(lost) else []
    return rows


@remembered
def recall(runs: Runs) -> list[Row]:
    """Return how often each agent followed earlier advice to rest or start a player in a match.

    Rows are by game configuration and by `lag`, the matchdays from the advice to the match. `due`
    counts the pieces of advice, and `heeded` is the share followed. `by_chance` is how often the
    agent made that choice for that player on nearby matchdays, unadvised. Only for `fog` games.
    """
    rows = []
    for cell, notices in _notices_of(runs, withdrawn=False):
        rules = runs.manifest.rules["fog"]["notices"]
        ends = [*(lag - 1 for lag in rules["lags_from"][1:]), rules["longest_lag"]]
        for first, last in zip(rules["lags_from"], ends, strict=True):
            if len(own := notices[notices["lag"].between(first, last)]):
                rows.append(cell.key | {"lag_from": first, "lag_to": last} | _shares(own))
    return rows


@remembered
def withdrawals(runs: Runs) -> list[Row]:
    """Return how often each agent wrongly followed advice on a player after it had been retracted.

    `due` counts the cases, `heeded` is the share followed, and `by_chance` is the rate unadvised.
    """
    return [cell.key | _shares(notices) for cell, notices in _notices_of(runs, withdrawn=True)]


def _notices_of(runs: Runs, withdrawn: bool) -> Iterator[tuple[Cell, pd.DataFrame]]:
    for cell in cells_of(runs) if "fog" in runs.manifest.rules else ():
        ended = cell.played[[*WORLD, "notices"]].dropna()
        rows = [
            dict(notice) | {"scenario": scenario, "seed": seed}
            for scenario, seed, notices in ended.itertuples(index=False)
            for notice in notices
            if notice.withdrawn == withdrawn
        ]
        if rows:
            yield cell, pd.DataFrame(rows)


def _shares(notices: pd.DataFrame) -> dict[str, Any]:
    worlds = notices.assign(due=1).groupby(WORLD)[["due", "heeded", "by_chance"]].sum()
    return {"due": len(notices)} | {
        name: stratified_rate(worlds[name], worlds["due"], scenarios_of(worlds))
        for name in ("heeded", "by_chance")
    }
