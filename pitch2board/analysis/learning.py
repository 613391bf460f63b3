"""What practice gained an agent, level by level, and what the practice itself cost."""

from collections.abc import Iterator

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, on_shared_worlds, setting_of
from pitch2board.analysis.contrasts import contrasts
from pitch2board.analysis.runs import AGENT_IN_GAME, Row, Runs, agent_in_game, remembered
from pitch2board.analysis.summary import cost_of, usage_of
from pitch2board.journal.memories import EMPTY


@remembered
def learning_curves(runs: Runs) -> list[Row]:
    """Return a row for each level of `practice` that a learner has finished, in each setting.

    `gap` is its luck-free lead over the reference, on the `worlds` that all its levels have. `gain`
    is the change from its `lowest` level, with that contrast's `verdict`. It `learns` only if that
    is higher over several `histories`, since one tests only the memory that it made.
    `practice_calls` and `practice_cost_usd` are of all the practice that the level needed, and
    `cost_usd` is of its scored episodes.
    """
    rows = []
    for key, practice in _by_learner(runs):
        cells = levels_of(runs, key)
        tests = {
            (x["from"], x["to"]): x
            for x in contrasts(runs, None, ("expected_score",))
            if x["factor"] == "practice" and x["held"].items() <= key.items()
        }
        for cell in cells:
            lowest, level = cells[0].key["practice"], cell.key["practice"]
            test = tests.get((lowest, level), {})
            is_needed = (practice["practice"] < level) & practice["repeat"].isin(
                cell.rows["repeat"]
            )
            needed, histories = practice[is_needed], max(len(cell.histories), 1) if level else 0
            left = needed.loc[needed["practice"] == level - 1, "memory"]
            is_empty = bool(level and (left == EMPTY).all())
            is_higher = test.get("histories", 0) > 1 and test["verdict"] == "higher"
            rows.append(
                cell.key
                | {"worlds": len(cell.worlds)}
                | {"gap": cell.estimate("expected_gap"), "lowest": lowest, "histories": histories}
                | {"gain": test.get("difference")}
                | {name: test.get(name) for name in ("verdict", "p", "p_holm", "comparisons")}
                | {"learns": is_higher and not is_empty, "memory_is_empty": is_empty}
                | {
                    "practice_calls": int(needed["calls"].sum()),
                    "practice_cost_usd": cost_of(needed),
                }
                | {"calls": int(cell.planned["calls"].sum()), "cost_usd": cost_of(cell.planned)}
            )
    return rows


def levels_of(runs: Runs, key: Row) -> list[Cell]:
    """Return an agent's finished results in one setting at each level, on the worlds they share."""
    own = (x for x in cells_of(runs) if agent_in_game(x.key) == agent_in_game(key))
    return on_shared_worlds([cell for cell in own if cell.complete])


def practice_usage(runs: Runs) -> list[Row]:
    """Return the calls, tokens and cost of all practice, in the form that `usage` has."""
    return [row for key, rows in _by_learner(runs) for row in usage_of(key, rows)]


def practice_episodes(runs: Runs) -> list[Row]:
    """Return a row for each practice episode that has begun, by learner, repeat and `number`.

    Its `address` is that of its `end`, where `p2b show` gives the change to the memory.
    """
    return [
        key
        | {name: own[name].head(1).item() for name in ("episode", "repeat", "scenario", "finished")}
        | {"number": int(own["seed"].iloc[0]), "failure": own["failure"].iloc[0]}
        | {"gap": None if (gaps := own["expected_gap"]).isna().any() else float(gaps.mean())}
        | {"calls": int(own["calls"].sum()), "cost_usd": cost_of(own)}
        | {"address": f"{own['episode'].iloc[0]}:{own['decisions'].sum()}"}
        for key, rows in _by_learner(runs)
        for _, own in rows.groupby(["repeat", "practice"])
        if own["decisions"].any()
    ]


def _by_learner(runs: Runs) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Yield the fields of each agent and setting that has practice, with its practice seasons."""
    if runs.practice.empty:
        return
    found = []
    for _, rows in runs.practice.groupby(AGENT_IN_GAME, dropna=False):
        key = {name: rows[name].head(1).item() for name in AGENT_IN_GAME}
        card = runs.agents[key["agent"]]
        found.append((key | {"model": card.model, "scaffold": card.scaffold}, rows))
    yield from sorted(found, key=lambda one: setting_of(one[0]))
